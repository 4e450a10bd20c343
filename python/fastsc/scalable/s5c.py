"""Selective sampling-based scalable sparse subspace clustering."""

import numpy as np
from scipy import sparse

from fastsc._arrays import Array, Csr, Rows, as_rows, to_dense
from fastsc._runtime import draw_seed, track
from fastsc.blocks.coders import Codes, elastic_net_codes
from fastsc.blocks.products import matmul
from fastsc.pipeline.parameters import Count, NonNegative, PositiveFraction
from fastsc.pipeline.prepare import Prepared
from fastsc.pipeline.self_expressive import SelfExpressive
from fastsc.scalable.landmarks import require_landmarks

_LANDMARKS_PER_CLUSTER, _TRIES_PER_LANDMARK = 20, 2


class S5C(SelfExpressive):
    """Selective-sampling SSC: lasso codes on a small dictionary, grown where it codes badly.

    Each try codes a random row on the dictionary, and adds the other row most correlated with the
    residual if that correlation exceeds `lam`. Then each row x gets the code c on the dictionary D
    that minimises ``lam |c|_1 + |x - c @ D|^2 / 2``. Time and memory are linear in n.

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float, default=1/16
        Under 1. Lower it for clean data or a graph that falls apart; raise it for noisy data.
    n_landmarks : int or None, default=None
        The most rows in the dictionary; None is 20 for each cluster. Raise it with the subspaces'
        dimension. From the number of rows up, all are used, which is `SSC`.
    tol : float, default=1e-4
    max_iter : int, default=10000
        As in `EnSC`.
    random_state, n_jobs, verbose
        As in `fastsc.pipeline.Estimator`.

    Attributes
    ----------
    landmark_indices_ : array
        The dictionary's row numbers. The others are those of `fastsc.pipeline.SelfExpressive`.

    References
    ----------
    Matsushima and Brbic, "Selective sampling-based scalable sparse subspace clustering", NeurIPS
    2019.

    Examples
    --------
    >>> import fastsc
    >>> X, y = fastsc.datasets.make_subspaces(3000, n_clusters=3, random_state=0)
    >>> fastsc.metrics.accuracy(y, fastsc.S5C(3, random_state=0).fit_predict(X))
    1.0
    """

    lam: PositiveFraction = 1 / 16
    n_landmarks: Count | None = None
    tol: NonNegative = 1e-4
    max_iter: Count = 10_000

    _denser_graph = "lower lam"

    def represent(self, X: Rows) -> Csr:
        n = X.shape[0]
        chosen = self.landmark_indices_ = self._grow_dictionary(X)
        # With the dictionary's rows first, row i is atom i, and can be kept from coding itself.
        order = np.r_[chosen, np.setdiff1d(np.arange(n), chosen)]
        C, convergence = self._code(X[order], X[chosen], skip_own=True)
        self._report(convergence)
        C = C[np.argsort(order)]
        return as_rows(sparse.csr_array((C.data, chosen[C.indices], C.indptr), shape=(n, n)))

    def _cluster(self, prepared: Prepared, n_clusters: int) -> Array:
        labels = super()._cluster(prepared, n_clusters)
        self.landmark_indices_ = prepared.kept[self.landmark_indices_]
        return labels

    def _code(self, rows: Rows, atoms: Rows, *, skip_own: bool) -> Codes:
        return elastic_net_codes(
            atoms,
            1 / self.lam,
            1.0,
            relative_gamma=False,
            targets=rows,
            skip_own=skip_own,
            tol=self.tol,
            max_iter=self.max_iter,
        )

    def _grow_dictionary(self, X: Rows) -> Array:
        n, size = X.shape[0], self.n_landmarks or _LANDMARKS_PER_CLUSTER * self.n_clusters
        require_landmarks(size, self.n_clusters)
        if size >= n:
            return np.arange(n)
        rng = np.random.default_rng(draw_seed(self.random_state))
        tries = rng.integers(n, size=_TRIES_PER_LANDMARK * size)
        chosen: list[int] = []
        for row in track(tries, "Growing the dictionary", len(tries)):
            residual = to_dense(X[[row]])
            if others := [atom for atom in chosen if atom != row]:
                atoms = X[others]
                residual -= to_dense(self._code(X[[row]], atoms, skip_own=False)[0] @ atoms)
            correlations = np.abs(matmul(X, residual.T)[:, 0])
            correlations[[row, *chosen]] = 0
            if correlations.max() > self.lam:
                chosen.append(int(correlations.argmax()))
            if len(chosen) == size:
                break
        if not chosen:
            raise ValueError(f"No two rows have a cosine above lam={self.lam}. Lower lam.")
        return np.array(chosen)
