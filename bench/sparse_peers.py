"""Time the sparse coders and the eigensolver beside their peers, and check that they agree.

    python bench/sparse_peers.py [lasso] [omp] [eigenvectors] [large] [accuracy]

Each job writes its table in docs/benchmarks.md.
"""

import functools
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import fastsc
import harness
import numpy as np
from fastsc import blocks
from scipy import sparse
from scipy.linalg import subspace_angles
from scipy.sparse.linalg import eigsh
from sklearn.decomposition import PCA
from sklearn.linear_model import orthogonal_mp
from sklearn.manifold import spectral_embedding
from threadpoolctl import threadpool_info

PAGE = "benchmarks.md"
GAMMA, L1_RATIO, ATOMS = 50, 0.9, 10


@functools.cache
def unit_rows(name: str, columns: int) -> Any:
    pixels, _ = harness.fashion() if name == "Fashion" else harness.load("mnist_test", None)
    pca = PCA(columns, svd_solver="covariance_eigh")
    return blocks.normalize_rows(pca.fit_transform(pixels.astype(np.float32)))


def held_out(name: str, n_targets: int) -> tuple[Any, Any]:
    """Return atoms and other rows to code, since SPAMS cannot keep a row out of its own code."""
    X = unit_rows(name, 200)
    n_atoms = min(10_000, len(X) - 1000)
    return X[:n_atoms], np.resize(X[n_atoms:], (n_targets, 200))


def spams_kernels() -> str:
    """Name the kernels of SPAMS's own OpenBLAS, which takes slow ones on processors it lacks."""
    own = (each for each in threadpool_info() if "spams" in each["filepath"])
    return ", ".join(each["architecture"] for each in own if "architecture" in each)


def kkt_violation(atoms: Any, targets: Any, C: Any) -> float:
    atoms, C = atoms.astype(float), C.toarray().astype(float)
    pull = GAMMA * (targets - C @ atoms) @ atoms.T - (1 - L1_RATIO) * C
    return np.where(C != 0, abs(pull - L1_RATIO * np.sign(C)), abs(pull) - L1_RATIO).max()


def compared(ours: float, theirs: float) -> list[str]:
    return [f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}x"]


def lasso_row(name: str) -> list[object]:
    import spams

    atoms, targets = held_out(name, 2000)
    ours, codes = harness.timed(
        lambda: blocks.elastic_net_codes(
            atoms, GAMMA, L1_RATIO, relative_gamma=False, targets=targets
        )
    )
    weights = {"lambda1": L1_RATIO / GAMMA, "lambda2": (1 - L1_RATIO) / GAMMA}
    theirs, peer = harness.timed(lambda: spams.lasso(targets.T, D=atoms.T, **weights), 1)
    C = codes.coefficients
    violations = [kkt_violation(atoms, targets, each) for each in (C, peer.T)]
    assert violations[0] < 1e-3
    assert abs(C - peer.T).mean() < 1e-2 * abs(C).mean()
    return [name, len(atoms), *compared(ours, theirs), *(f"{each:.0e}" for each in violations)]


def lasso() -> None:
    rows = [lasso_row(name) for name in ("Fashion", "MNIST")]
    peer = f"spams.lasso ({spams_kernels()})"
    header = ["data", "atoms", "fastsc", peer, "gain", "KKT, fastsc", "KKT, SPAMS"]
    harness.publish(PAGE, "lasso", header, rows)


def omp_row(name: str) -> list[object]:
    import spams

    atoms, targets = held_out(name, 10_000)
    ours, C = harness.timed(lambda: blocks.omp_codes(atoms, ATOMS, targets=targets))
    # Unless eps and lambda1 are given, SPAMS returns empty codes in some processes.
    theirs, peer = harness.timed(lambda: spams.omp(targets.T, atoms.T, L=ATOMS, eps=0, lambda1=0))
    assert peer.nnz == C.nnz
    errors = [np.linalg.norm(targets - each @ atoms, axis=1).mean() for each in (C, peer.T)]
    textbook = orthogonal_mp(atoms.T, targets[:20].T, n_nonzero_coefs=ATOMS).T
    assert abs(C[:20] - textbook).max() < 1e-3
    return [name, len(atoms), *compared(ours, theirs), *(f"{each:.3f}" for each in errors)]


def omp() -> None:
    rows = [omp_row(name) for name in ("Fashion", "MNIST")]
    peer = f"spams.omp ({spams_kernels()})"
    header = ["data", "atoms", "fastsc", peer, "gain", "residual, fastsc", "residual, SPAMS"]
    harness.publish(PAGE, "omp", header, rows)


def eigenvectors() -> None:
    found = blocks.nearest_neighbors(unit_rows("Fashion", 50), 10)
    W = blocks.symmetrize(found.graph(np.ones_like(found.values)))
    scale = sparse.diags_array(W.sum(axis=1) ** -0.5)
    A = (scale @ W @ scale).tocsr()
    A64, W64 = A.astype(float), W.astype(float)
    ours, vectors = harness.timed(lambda: fastsc.spectral_embedding(W, 10), 5)
    peers = {
        "SciPy `eigsh`, float32": lambda: eigsh(A, 10, which="LA", tol=1e-4)[1],
        "SciPy `eigsh`, float64": lambda: eigsh(A64, 10, which="LA", tol=1e-4)[1],
        "scikit-learn `spectral_embedding`, LOBPCG": lambda: (
            np.sqrt(W.sum(axis=1))[:, None]
            * spectral_embedding(
                W64, n_components=10, eigen_solver="lobpcg", eigen_tol=1e-4, drop_first=False
            )
        ),
    }
    rows = []
    for name, call in peers.items():
        theirs, peer = harness.timed(call, 1 if "LOBPCG" in name else 5)
        angle = subspace_angles(vectors, peer).max()
        assert angle < 0.1
        rows.append([name, *compared(ours, theirs), f"{angle:.0e}"])
    header = ["peer", "fastsc", "peer's time", "gain", "largest angle between the answers"]
    harness.publish(PAGE, "eigenvectors", header, rows)


def fit_alone(path: Path) -> tuple[float, Any, float]:
    X = np.load(path)
    seconds, labels = harness.timed(lambda: fastsc.EnSC(10, random_state=0).fit_predict(X), 1)
    return seconds, labels, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def large() -> None:
    # The process starts before the data is prepared, so its peak memory is that of the fit.
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(int).result()
        np.save(path := Path(folder, "X.npy"), unit_rows("Fashion", 200)[:60_000])
        seconds, labels, gib = pool.submit(fit_alone, path).result()
    score = 100 * fastsc.metrics.accuracy(harness.fashion()[1][:60_000], labels)
    row = [f"{seconds:.1f} s", f"{gib:.2f} GiB", f"{score:.1f}"]
    harness.publish(PAGE, "large", ["time", "peak memory of the process", "accuracy %"], [row])


def accuracy() -> None:
    def measure(name: str) -> tuple[float, float]:
        X, y = harness.load(name)
        model = fastsc.EnSC(len(np.unique(y)), random_state=0)
        seconds, labels = harness.timed(lambda: model.fit_predict(X), 1)
        return 100 * fastsc.metrics.accuracy(y, labels), seconds

    results = {name: measure(name) for name in harness.SUITE}
    results["**mean**"] = np.mean(list(results.values()), axis=0)
    rows = [
        [name, f"{score:.1f}", f"{seconds:.2f} s"] for name, (score, seconds) in results.items()
    ]
    harness.publish(PAGE, "accuracy", ["data", "accuracy %", "time"], rows)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (large, lasso, omp, eigenvectors, accuracy)}
    for name in sys.argv[1:] or jobs:
        jobs[name]()
