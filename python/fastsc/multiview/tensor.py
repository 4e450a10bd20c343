"""Multi-view methods whose codes, stacked, form a tensor of low rank."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc.blocks.admm import Admm, AnyPenalty, Schedule, working_dtype
from fastsc.blocks.affinity import symmetrize
from fastsc.blocks.coupled import JOINT, Coupled, joint_row_norms
from fastsc.blocks.laplacians import hypergraph_laplacian
from fastsc.blocks.penalties import Penalty, l21, nuclear, smoothness
from fastsc.blocks.products import matmul
from fastsc.blocks.sylvester import solve_smooth
from fastsc.blocks.tensor import tensor_prox
from fastsc.multiview.base import MultiView, sample_space
from fastsc.pipeline.parameters import Count, NonNegative, Positive
from fastsc.pipeline.rounds import run_rounds
from fastsc.pipeline.workers import side_by_side

_SCHEDULE = Schedule(1e-4, 2)


class _Stacked(MultiView):
    """Links two rows by the mean size of the views' codes, whose signs may differ."""

    def affinity(self, C: Any) -> Rows:
        if self.similarity == "magnitude":
            C = sum(map(np.abs, self.view_representations_)) / len(self.view_representations_)
            np.fill_diagonal(C, 0)  # Rows that are nearly orthogonal code mostly themselves.
        return super().affinity(C)


class TSVDMSC(_Stacked):
    """t-SVD multi-view subspace clustering: the views' codes form a tensor of low tubal rank.

    Minimises the tensor nuclear norm of the codes (see `fastsc.blocks.tensor_prox`) plus `lam`
    times the sum over rows of the norm of their errors in all views. Each iteration takes
    O(n^2 min(n, d)) time for each view.

    The norm takes a Fourier transform over the samples, so the result depends on their order. The
    published scores are for rows sorted by class, and shuffled rows score lower.

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float, default=0.05
        Raise it for clean data; lower it for noisy data.
    tol : float, default=1e-4
    max_iter : int, default=200
    similarity, power, n_nonzero, mass, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Coded`.

    References
    ----------
    Xie, Tao, Zhang, Liu, Zhang and Qu, "On unifying multi-view self-representations for clustering
    by tensor multi-rank minimization", IJCV 2018.
    """

    lam: Positive = 0.05
    tol: Positive = 1e-4
    max_iter: Count = 200

    def represent_views(self, views: list[Rows]) -> list[Array]:
        solvers, penalty = side_by_side(self._solver, views, "Views"), self._tensor_penalty()
        joint = {
            0: lambda codes, mus: tensor_prox(codes, penalty, 1 / mus[0]),
            len(solvers[0].copies) - 1: joint_row_norms(self.lam),
        }
        together = Coupled(solvers, joint).solve(self.max_iter)
        self._report(together.convergence, together.residuals)
        return [solver.copies[0].copy() for solver in solvers]

    def _tensor_penalty(self) -> Penalty:
        return nuclear()

    def _view_penalties(self, X: Rows) -> list[AnyPenalty]:
        return []

    def _solver(self, X: Rows) -> Admm:
        loss = replace(JOINT, is_spectral=True)  # Blind to rotations, so E stays in the row space.
        penalties = [JOINT, *self._view_penalties(X)]
        return Admm(sample_space(X), loss, penalties, schedule=_SCHEDULE, tol=self.tol)


class HNLR(TSVDMSC):
    """`TSVDMSC` with a nonconvex rank, and codes that are smooth on each view's hypergraph.

    Each singular value s costs ``1 - exp(-s / epsilon)``, and each view adds
    ``beta trace(C.T @ L @ C) / 2``. An iteration takes O(n^3) time for each view. Reconstructed
    from a description of Wang et al. 2022: the objective and defaults are ours.

    Parameters
    ----------
    epsilon : float, default=1
        Raise it to come nearer to the nuclear norm.
    beta : float, default=0.1
        Raise it to give neighbours more similar codes.
    n_neighbors : int, default=5
        The other parameters are those of `TSVDMSC`. As there, the order of the rows matters.
    """

    epsilon: Positive = 1.0
    beta: NonNegative = 0.1
    n_neighbors: Count = 5

    def _tensor_penalty(self) -> Penalty:
        return Penalty("laplace", "singular_values", epsilon=self.epsilon)

    def _view_penalties(self, X: Rows) -> list[AnyPenalty]:
        if self.beta == 0:
            return []
        return [smoothness(hypergraph_laplacian(X, self.n_neighbors), self.beta)]


class HMRMSC(_Stacked):
    """Multi-view clustering with a weighted tensor rank, and hypergraphs rebuilt from the codes.

    Minimises ``|E|_21 + beta trace(C.T @ L @ C) + rank_weight wTNN(J) + coupling |C - J|^2 / 2``
    with ``X = C @ X + E`` in each view. In wTNN, each singular value weighs ten times the one
    before. An iteration takes O(n^3) time for each view. As in `TSVDMSC`, the order of the rows
    matters.

    Parameters
    ----------
    n_clusters : int, default=8
    beta : float, default=2
        Raise it to give neighbours more similar codes.
    rank_weight : float, default=2
        Raise it to make the views agree more.
    coupling : float, default=1.6
    n_neighbors : int, default=2
    tol : float, default=1e-3
    max_iter : int, default=50
    similarity, power, n_nonzero, mass, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Coded`.

    References
    ----------
    Cai et al. 2023, with the code at github.com/bingly/HMRMSC.
    """

    beta: NonNegative = 2.0
    rank_weight: NonNegative = 2.0
    coupling: Positive = 1.6
    n_neighbors: Count = 2
    tol: Positive = 1e-3
    max_iter: Count = 50

    def represent_views(self, views: list[Rows]) -> list[Array]:
        J, ending, history = run_rounds(self._rounds(views), "HMRMSC", self.tol, self.max_iter)
        self._report(ending, history)
        return [C - np.diag(C.diagonal()) for C in J]

    def _rounds(self, views: list[Rows]) -> Iterator[tuple[list[Array], float]]:
        dtype = working_dtype(self.tol)
        spaces = [(U.astype(dtype), s.astype(dtype)) for U, s, _ in map(sample_space, views)]
        X = np.hstack([U * s for U, s in spaces])
        ends = np.cumsum([len(s) for _, s in spaces])[:-1]
        E, Y, mu = np.zeros_like(X), np.zeros_like(X), 1.0
        J = codes = [np.zeros((len(X), len(X)), dtype)] * len(views)
        penalty = nuclear(self.rank_weight / self.coupling * 10.0 ** np.arange(len(views)))
        while True:
            parts = zip(spaces, np.hsplit(X - E + Y / mu, ends), codes, J, strict=True)
            codes = [self._code(U, s, mu, *rest) for (U, s), *rest in parts]
            J = tensor_prox(codes, penalty)
            misfit = X - np.hstack(list(map(matmul, codes, np.hsplit(X, ends))))
            E = l21().prox(misfit + Y / mu, 1 / mu)
            Y += mu * (misfit - E)
            mu = min(2 * mu, 1e10)
            yield J, float(np.linalg.norm(misfit - E) / np.linalg.norm(X))

    def _code(self, U: Array, s: Array, mu: float, target: Array, C: Array, J: Array) -> Array:
        """Return one view's next code, smooth on the hypergraph of its last."""
        L = hypergraph_laplacian(symmetrize(C), self.n_neighbors) if C.any() else C
        right = matmul(target * (mu * s), U.T) + self.coupling * J
        return solve_smooth(2 * self.beta * L, U, mu * s**2, self.coupling, right)
