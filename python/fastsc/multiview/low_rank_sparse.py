"""Multi-view methods whose codes are sparse and of low rank."""

from typing import Literal

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc.blocks.admm import Admm, AnyPenalty, Schedule
from fastsc.blocks.coupled import JOINT, Coupled, agreement
from fastsc.blocks.kernels import KernelFunction, KernelName, kernel_space
from fastsc.blocks.laplacians import laplacian, neighbor_graph
from fastsc.blocks.penalties import l1, nuclear, smoothness, squares
from fastsc.kernel.learned import LAKRSC
from fastsc.multiview.base import MultiView, sample_space
from fastsc.pipeline.kernelized import Kernelized
from fastsc.pipeline.parameters import Count, Fraction, NonNegative, Positive
from fastsc.pipeline.views import join_views
from fastsc.pipeline.workers import side_by_side

_SCHEDULE = Schedule(4)  # Near where balancing takes mu, on unit rows.


def _low_rank_and_sparse(rank_ratio: float) -> list[AnyPenalty]:
    return [l1(1 - rank_ratio, zero_diagonal=True), nuclear(rank_ratio)]


class MLRSSC(Kernelized, MultiView):
    """Multi-view low-rank sparse subspace clustering: a code for each view, pulled together.

    Minimises, summed over the views, ``rank_ratio |C|_* + (1 - rank_ratio) |C|_1 +
    lam |X - C @ X|^2 / 2`` with a zero diagonal, plus `coupling` times the codes' disagreement.
    Each iteration takes O(n^3) time for each view.

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float or None, default=10
        Raise it for clean data; lower it for noisy data. None demands an exact fit.
    rank_ratio : float, default=0.9
        Raise it for better connected clusters; lower it for sparser codes.
    coupling : float, default=0.3
        Raise it to make the views agree more.
    agreement : {"pairwise", "centroid"}, default="pairwise"
        The squared distances between all pairs of codes, or from each code to their mean.
    kernel : default="linear"
        With `bandwidth`, `degree` and `coef0`, as in `fastsc.pipeline.Kernelized`, for each view.
    tol : float, default=5e-3
        The codes then lie within about 1% of the optimum.
    similarity, power, n_nonzero, mass, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Regularized`.

    References
    ----------
    Brbic and Kopriva, "Multi-view low-rank sparse subspace clustering", Pattern Recognition 2018.

    Examples
    --------
    >>> import fastsc
    >>> X, y = fastsc.datasets.make_subspaces(120, n_clusters=3, random_state=0)
    >>> fastsc.metrics.accuracy(y, fastsc.MLRSSC(3).fit_predict([X[:, :15], X[:, 15:]]))
    1.0
    """

    lam: Positive | None = 10.0
    rank_ratio: Fraction = 0.9
    coupling: NonNegative = 0.3
    agreement: Literal["pairwise", "centroid"] = "pairwise"
    kernel: KernelName | Literal["precomputed"] | KernelFunction = "linear"
    tol: Positive = 5e-3
    max_iter: Count = 1000

    def represent_views(self, views: list[Rows]) -> list[Array]:
        if self._is_affine():
            spaces = [kernel_space(self._kernel(X, view)) for view, X in enumerate(views)]
        else:
            spaces = side_by_side(sample_space, views, "Views")
        loss = None if self.lam is None else squares(self.lam)
        # The distances between all pairs add up to len(views) times those from the mean.
        weight = self.coupling * (len(views) if self.agreement == "pairwise" else 1)
        joint = {2: agreement(weight)} if weight > 0 and len(views) > 1 else {}
        penalties = [*_low_rank_and_sparse(self.rank_ratio), *[JOINT] * len(joint)]
        solvers = [Admm(X, loss, penalties, schedule=_SCHEDULE, tol=self.tol) for X in spaces]
        together = Coupled(solvers, joint, threaded=True).solve(self.max_iter)
        self._report(together.convergence, together.residuals)
        return [solver.copies[0].copy() for solver in solvers]

    def _square_arrays(self) -> float:
        return MultiView._square_arrays(self)


class RLKMSC(MultiView, LAKRSC):
    """Robust low-rank kernel multi-view clustering: `LAKRSC` on each view, pulled together.

    Reconstructed from a description of Zhang et al. 2019: the objective and defaults are ours.

    Parameters
    ----------
    coupling : float, default=0.3
        The weight of the squared distances from each view's code to their mean. Raise it to make
        the views agree more.
    weights : default="equal"
        This and the other parameters are those of `LAKRSC`.
    """

    coupling: NonNegative = 0.3
    weights: Literal["rising", "equal"] = "equal"

    def represent_views(self, views: list[Rows]) -> list[Array]:
        return self._learn([self._kernel(X, view) for view, X in enumerate(views)], self.coupling)


class MVLRSC(MultiView):
    """Multi-view low-rank sparse consensus: one code for all views, smooth on their graphs.

    Minimises ``rank_ratio |C|_* + (1 - rank_ratio) |C|_1 + lam mean |X - C @ X|^2 / 2 +
    beta trace(C.T @ L @ C) / 2`` with a zero diagonal, where L is the mean Laplacian of the views'
    neighbour graphs. Each iteration takes O(n^3) time. Reconstructed from a description of Khan
    et al. 2023: the objective and defaults are ours.

    Parameters
    ----------
    n_clusters : int, default=8
    lam, rank_ratio
        As in `MLRSSC`.
    beta : float, default=0.1
        Raise it to give neighbours more similar codes.
    n_neighbors : int, default=5
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Regularized`.
    """

    lam: Positive = 10.0
    rank_ratio: Fraction = 0.9
    beta: NonNegative = 0.1
    n_neighbors: Count = 5
    tol: Positive = 1e-3
    max_iter: Count = 1000

    def represent_views(self, views: list[Rows]) -> Array:
        graph = sum(neighbor_graph(X, self.n_neighbors) for X in views) / len(views)
        penalties = [
            *_low_rank_and_sparse(self.rank_ratio),
            smoothness(laplacian(graph), self.beta),
        ]
        X = sample_space(join_views(views) / np.sqrt(len(views)))
        solver = Admm(X, squares(self.lam), penalties, tol=self.tol).solve(self.max_iter)
        self._report(solver.convergence, solver.residuals)
        return solver.copies[0].copy()

    def _square_arrays(self) -> float:
        return 14
