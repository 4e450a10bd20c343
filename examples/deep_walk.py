"""Walk one set of images from k-means to deep clustering, to see what each step adds.

    python examples/deep_walk.py [FILE_OR_FOLDER]

The images need known classes, which serve only for scoring. Without a file, it takes five of
scikit-learn's handwritten digits. Writes deep_walk.png.
"""

import sys
import time
from typing import Any

import fastsc
from fastsc import deep, plot
from matplotlib.figure import Figure
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.metrics import normalized_mutual_info_score
from sklearn.pipeline import make_pipeline

if sys.argv[1:]:
    data = fastsc.io.load(sys.argv[1], kind="images")
    X, y, shape = data.X, data.truth, data.image_shape
else:
    (X, y), shape = load_digits(n_class=5, return_X_y=True), (8, 8)
k = len(set(y))
figure = Figure((16, 13), layout="constrained")
panels = iter(figure.subplots(3, 4).ravel())
print(f"{len(X)} images, {k} clusters\n{'step':<14}{'NMI':>5}{'seconds':>9}")


def step(name: str, model: Any) -> Any:
    """Fit and score a model, and draw the space in which it clusters."""
    start = time.perf_counter()
    model.fit(X)
    seconds = time.perf_counter() - start
    fitted = model[-1] if hasattr(model, "steps") else model
    score = normalized_mutual_info_score(y, fitted.labels_)
    print(f"{name:<14}{score:>5.2f}{seconds:>9.1f}", flush=True)
    if hasattr(model, "steps"):
        space = model[0].transform(X)
    elif isinstance(model, KMeans) or not hasattr(model, "transform"):
        space = X
    else:
        space = model.transform(X)
    plot.embedding(fitted, space, ax=next(panels)).set_title(f"{name}: NMI {score:.2f}")
    return model


step("k-means", KMeans(k, n_init=10, random_state=0))
step("PCA, k-means", make_pipeline(PCA(10, random_state=0), KMeans(k, n_init=10, random_state=0)))
step("Sub-K-Means", fastsc.SubKMeans(n_clusters=k, random_state=0))
first = step("autoencoder", deep.AEKMeans(k, image_shape=shape, random_state=0))

# The later steps start from that autoencoder, so their times leave out the pretraining.
shared = {"pretrained": first.autoencoder_, "random_state": 0}
dec = step("DEC", deep.DEC(k, **shared))
idec = step("IDEC", deep.IDEC(k, **shared))
ect = step("DeepECT", deep.DeepECT(k, max_leaves=2 * k, **shared))
hybrid = step("HybridSC", deep.HybridSC(k, deep=deep.ACeDeC(**shared), random_state=0))

plot.reconstructions(dec, X, ax=next(panels)).set_title("DEC drifts from its decoder")
plot.reconstructions(idec, X, ax=next(panels)).set_title("IDEC goes on training it")
plot.losses(idec, ax=next(panels))
plot.tree(ect, X, ax=next(panels)).set_title("DeepECT's tree")
figure.savefig("deep_walk.png", dpi=90)
print(hybrid.summary())
