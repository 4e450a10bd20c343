"""ENRC and ACeDeC: clusterings that each keep to their own directions of the code."""

import warnings
from dataclasses import field
from typing import Any

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor, nn

from fastsc._arrays import Array
from fastsc._runtime import execution
from fastsc.blocks.centers import kmeans, nearest_centers
from fastsc.deep import losses
from fastsc.deep.autoencoder import AutoencoderClustering
from fastsc.deep.centers import set_code_scale
from fastsc.deep.hardware import to_numpy
from fastsc.deep.loop import Run, Terms
from fastsc.pipeline.parameters import Count, NonNegative, check_value
from fastsc.projected.nrkmeans import NrKMeans

_CODE_SPREAD = 1.0
_START_ITERATIONS = 30
_FIRST_LOGIT = 3.0  # A direction starts with 95% of its weight in one of two clusterings.
_LEAST_WEIGHT = 1e-3  # A centre that has had no rows for this long, in halvings, starts again.


class ENRC(AutoencoderClustering):
    """Find several independent clusterings of the same rows, such as by shape and by colour.

    A learned rotation V and weights beta share out the code's directions among the clusterings.
    The loss is each clustering's k-means cost in its directions, plus the error in rebuilding the
    row from ``z V V'``, which keeps V near a rotation. Nr-K-Means on the pretrained codes gives the
    start. The other parameters are those of `Pretrained`.

    Parameters
    ----------
    n_clusters : int or tuple of int, default=(3, 3)
        The number of clusters in each clustering. A 1 takes up what no clustering explains.
    clustering_weight : float, default=1.0
        Raise it for tighter clusters, and lower it for better reconstructions.
    n_init : int, default=10
        Starts of Nr-K-Means, of which the best is kept.

    Attributes
    ----------
    labelings_ : array of shape (n, clusterings)
    labels_ : array of shape (n,)
        The first clustering.
    rotation_ : array of shape (code_size, code_size)
    subspace_weights_ : array of shape (clusterings, code_size)
        beta: how much of each column of ``embedding_ @ rotation_`` each clustering has.
    subspace_dims_ : list of arrays
        The columns of which each clustering has most.
    cluster_centers_ : list of arrays of shape (clusters, code_size)
        In the rotated code.

    References
    ----------
    Miklautz, Mautz, Altinigneli, Böhm and Plant, "Deep embedded non-redundant clustering",
    AAAI 2020.
    """

    n_clusters: Count | tuple[int, ...] = field(default=(3, 3), kw_only=False)
    clustering_weight: NonNegative = 1.0
    n_init: Count = 10
    code_size: Count | None = 20

    def predict_labelings(self, X: Any) -> Array:
        """Label each row in every clustering: (n, clusterings)."""
        with execution(self.n_jobs, self.verbose):
            return self._labelings(self._codes(self._validate(X, reset=False)))

    def _counts(self) -> list[int]:
        given = self.n_clusters
        counts = list(given) if isinstance(given, tuple | list) else [given]
        for count in counts or [0]:
            check_value("Each of n_clusters", count, Count)
        return counts

    def _fit(self, X: Array, **side_information: Any) -> None:
        if self.code_size and (count := len(self._counts())) > self.code_size:
            raise ValueError(f"{count} clusterings need a code_size of at least {count}.")
        super()._fit(X, **side_information)

    def _start(self, run: Run) -> None:
        codes, counts = set_code_scale(run, _CODE_SPREAD), self._counts()
        real = [s for s, count in enumerate(counts) if count > 1] or [0]
        start = NrKMeans(
            n_clusters=tuple(counts[s] for s in real),
            n_init=self.n_init,
            max_iter=_START_ITERATIONS,
            random_state=run.draw_seed(),
        )
        # A rough start will do, and the final clusterings are checked.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            start.fit(codes)
        # What separates no clusters goes to the single centres, or else is shared by all.
        logits = np.tile(_FIRST_LOGIT * np.equal(counts, 1)[:, None], codes.shape[1])
        owners = np.repeat(real, start.dimensions_)
        logits[:, : len(owners)] = _FIRST_LOGIT * (np.arange(len(counts))[:, None] == owners)
        rotation = start.rotation_
        centers = [np.tile(codes.mean(axis=0), (count, 1)) for count in counts]
        for s, found in zip(real, start.cluster_centers_, strict=True):
            centers[s][: len(found)] = found

        def on_device(values: Array) -> Tensor:
            return torch.tensor(values.astype(np.float32), device=run.X.device)

        run.state.update(
            rotation=nn.Parameter(on_device(rotation).contiguous()),
            logits=nn.Parameter(on_device(logits)),
            centers=[on_device(each @ rotation) for each in centers],
            weights=[on_device(np.ones(count)) for count in counts],
        )

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        batch, rotation = run.X.index_select(0, rows), run.state["rotation"]
        rotated = run.network.encode(self._augmented(run, batch)) @ rotation
        costs = [
            _kmeans_step(rotated, beta, centers, weights)
            for beta, centers, weights in zip(
                run.state["logits"].softmax(dim=0),
                run.state["centers"],
                run.state["weights"],
                strict=True,
            )
        ]
        # Not as a share of the variance: stretching one direction would then pay, and slice it.
        return {
            "reconstruction": losses.reconstruction(
                run.network.decode(rotated @ rotation.T), batch
            ),
            "clustering": self.clustering_weight * torch.stack(costs).mean(),
        }

    def _describe(self, run: Run, codes: Array) -> Array:
        self.rotation_ = to_numpy(run.state["rotation"])
        self.subspace_weights_ = to_numpy(run.state["logits"].softmax(dim=0))
        owners = self.subspace_weights_.argmax(axis=0)
        self.subspace_dims_ = [
            np.flatnonzero(owners == s) for s in range(len(run.state["centers"]))
        ]
        self.cluster_centers_ = []
        for scale, centers in zip(
            np.sqrt(self.subspace_weights_), run.state["centers"], strict=True
        ):
            start = to_numpy(centers) * scale
            fit = kmeans(codes @ self.rotation_ * scale, len(start), init=start, random_state=0)
            self.cluster_centers_.append(fit.centers[np.unique(fit.labels)] / scale)
        self.labelings_ = self._labelings(codes)
        return self.labelings_[:, 0].copy()

    def _labelings(self, codes: Array) -> Array:
        rotated = codes @ self.rotation_
        spaces = zip(np.sqrt(self.subspace_weights_), self.cluster_centers_, strict=True)
        return np.column_stack([nearest_centers(rotated * x, centers * x) for x, centers in spaces])

    def _assign(self, codes: Array) -> Array:
        return self._labelings(codes)[:, 0]


def _kmeans_step(codes: Tensor, beta: Tensor, centers: Tensor, weights: Tensor) -> Tensor:
    """Return a batch's k-means cost with the columns weighted by beta, and move the centres."""
    distances, nearest = ((codes[:, None] - centers).square() @ beta).min(dim=1)
    with torch.no_grad():
        members = (nearest == torch.arange(len(centers), device=codes.device)[:, None]).to(codes)
        counts = members.sum(dim=1)
        weights.mul_(0.5).add_(counts)
        centers += (members @ codes - counts[:, None] * centers) / weights[:, None]
        restarts = weights < _LEAST_WEIGHT
        centers.copy_(codes[distances.argmax()].where(restarts[:, None], centers))
        weights.masked_fill_(restarts, 1)
    return distances.mean()


class ACeDeC(ENRC):
    """Cluster in some directions of the code, and leave the others to what all clusters share.

    It is `ENRC` with the clusterings (`n_clusters`, 1). Variation that is no cluster, such as
    stroke width or light, has the shared directions to go to. ``subspace_dims_`` lists the
    clustered columns of ``embedding_ @ rotation_``, then the shared ones.

    Parameters
    ----------
    n_clusters : int, default=8
    clustering_weight : float, default=1.0

    References
    ----------
    Miklautz, Bauer, Mautz, Tschiatschek, Böhm and Plant, "Details (don't) matter: isolating
    cluster information in deep embedded spaces", IJCAI 2021.
    """

    n_clusters: Count = field(default=8, kw_only=False)

    def _counts(self) -> list[int]:
        return [self.n_clusters, 1]
