"""Multi-view methods that code rows on a few anchors, in time and memory linear in n."""

from collections.abc import Iterator

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc._runtime import draw_seed
from fastsc.blocks.centers import kmeans
from fastsc.blocks.penalties import simplex
from fastsc.blocks.products import gram, matmul
from fastsc.blocks.quadratic import simplex_qp
from fastsc.linalg import polar, truncated_svd
from fastsc.multiview.base import MultiViewPartition, first_labels
from fastsc.pipeline.descent import Descending
from fastsc.pipeline.parameters import Count, NonNegative, Positive
from fastsc.pipeline.prepare import squared_lengths

# Anchors need only cover the data, so k-means sees this many rows for each, for this many rounds.
_ROWS_PER_ANCHOR, _ANCHOR_ROUNDS = 100, 20


class LMVSC(MultiViewPartition):
    """Large-scale multi-view subspace clustering: each view coded on its own k-means anchors.

    Each row x gets the z on the simplex that minimises ``|x - z @ anchors|^2 + alpha |z|^2``.
    k-means on the top singular vectors of the codes side by side gives the labels. Time is
    O(n d m) for m anchors.

    Parameters
    ----------
    n_clusters : int, default=8
    n_anchors : int or None, default=None
        None is ``max(50, 2 * n_clusters)``. Raise it for curved clusters. At most half the rows.
    alpha : float, default=1
        Relative to the rows' mean squared distance from their mean. Raise it for noisy data; lower
        it for sparser codes.

    Attributes
    ----------
    anchors_ : list of arrays of shape (m, d)
        In the scaled views (see `fastsc.multiview.base.MultiViewPartition`).
    view_representations_ : list of arrays of shape (n, m)

    References
    ----------
    Kang, Zhou, Zhao, Shao, Han and Xu, "Large-scale multi-view subspace clustering in linear
    time", AAAI 2020.
    """

    n_anchors: Count | None = None
    alpha: Positive = 1.0

    def _label(self, views: list[Rows]) -> Array:
        rng = np.random.default_rng(draw_seed(self.random_state))
        n, k = views[0].shape[0], self.n_clusters
        count = max(k, min(self.n_anchors or max(50, 2 * k), n // 2))
        sample = rng.permutation(n)[: _ROWS_PER_ANCHOR * count]
        self.anchors_ = [
            kmeans(X[sample], count, n_init=1, max_iter=_ANCHOR_ROUNDS, random_state=rng).centers
            for X in views
        ]
        self.view_representations_ = list(map(self._codes, views, self.anchors_))
        U, s, _ = truncated_svd(np.hstack(self.view_representations_), k)
        self.embedding_ = U * (s > 1e-6 * s[0])  # Vectors of no weight are arbitrary.
        return kmeans(self.embedding_, k, random_state=rng).labels

    def _codes(self, X: Rows, anchors: Array) -> Array:
        mean = np.asarray(X.mean(axis=0, dtype=np.float64))
        spread = max(squared_lengths(X).mean(dtype=np.float64) - mean @ mean, 1e-12)
        # Weights that add up to 1 do not see a shift, and the centred products keep their digits.
        centred = anchors - mean
        products = matmul(X, centred.T.astype(X.dtype)) - centred @ mean
        return simplex_qp(gram(centred) + self.alpha * spread * np.eye(len(anchors)), products)


class ESPMVSC(Descending, MultiViewPartition):
    """Anchors, one shared code and the partition, all learned together.

    Minimises ``sum_v a_v^2 |X_v - Z @ A_v|^2 + lam |Z - F @ M|^2``. The anchors A and the centres M
    have orthonormal rows, a and the rows of Z lie on the simplex, and F marks each row's cluster. A
    round takes O(n d m) time for m anchors. Reconstructed from a description of Cheng et al. 2024:
    the objective and defaults are ours.

    Parameters
    ----------
    n_clusters : int, default=8
    n_anchors : int or None, default=None
        At least `n_clusters`, which None stands for.
    lam : float, default=0.1
        Raise it to hold the codes nearer to their cluster's centre.
    tol, max_iter
        As in `fastsc.pipeline.Descending`.

    Attributes
    ----------
    embedding_ : array of shape (n, m)
        Z.
    view_weights_ : array of shape (n_views,)
        a.
    """

    n_anchors: Count | None = None
    lam: NonNegative = 0.1
    tol: Positive = 1e-4

    def _label(self, views: list[Rows]) -> Array:
        self._descend(self._rounds(views))
        return self.labels_

    def _rounds(self, views: list[Rows]) -> Iterator[float]:
        n, k = views[0].shape[0], self.n_clusters
        m = self.n_anchors or k
        if not k <= m <= n:
            raise ValueError(f"n_anchors={m} must lie between n_clusters={k} and the {n} rows.")
        labels = first_labels(views, k, self.random_state)
        Z = np.eye(m)[labels if m == k else first_labels(views, m, self.random_state)]
        energies = np.array([squared_lengths(X).sum(dtype=np.float64) for X in views])
        weights = np.full(len(views), 1 / len(views))
        while True:
            scores = [_anchor_scores(X, Z) for X in views]
            centres = polar(matmul(np.eye(k)[labels].T, Z))
            pull = sum(a**2 * S for a, S in zip(weights, scores, strict=True))
            Z = simplex().prox((pull + self.lam * centres[labels]) / (weights @ weights + self.lam))
            labels = matmul(Z, centres.T).argmax(axis=1)
            misfits = energies + np.vdot(Z, Z) - [2 * np.vdot(Z, S) for S in scores]
            misfits = np.maximum(misfits, 1e-12 * n)
            weights = 1 / misfits / np.sum(1 / misfits)
            self.labels_, self.embedding_, self.view_weights_ = labels, Z, weights
            yield weights**2 @ misfits + self.lam * np.sum((Z - centres[labels]) ** 2)


def _anchor_scores(X: Rows, Z: Array) -> Array:
    """Return X's products with the best orthonormal anchors, as if zero columns made room."""
    return matmul(X, polar(matmul(Z.T.astype(X.dtype), X)).T).astype(np.float64)
