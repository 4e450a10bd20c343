"""SSC with an l1 norm whose weights are learned on the way."""

from typing import Literal

import numpy as np
from scipy import sparse

from fastsc._arrays import Array, Csr, Rows
from fastsc._runtime import Convergence, track
from fastsc.blocks.admm import Admm, Schedule
from fastsc.blocks.coders import elastic_net_codes
from fastsc.blocks.penalties import l1
from fastsc.blocks.products import gram
from fastsc.blocks.rows import normalize_rows
from fastsc.blocks.spectral import cut_graph
from fastsc.metrics.labels import accuracy
from fastsc.pipeline.parameters import Count, NonNegative, Positive
from fastsc.sparse.ssc import LASSO_STEPS, SSC, noise_weight, outlier_weight

_COUPLING_GROWTH, _CURVATURE_MARGIN = 1.03, 10
_STRUCTURE_GROWTH = 1.2


class RSSC(SSC):
    """Reweighted SSC: after each ADMM iteration, entry c of C gets the weight ``e2 / (|c| + e1)``.

    That approaches a logarithmic penalty, which is closer to the count of non-zeros. In the
    "outliers" form the errors are reweighted too. It runs on n x n arrays.

    Parameters
    ----------
    e1, e2 : float, default=0.1
        Lower `e1` or raise `e2` for sparser codes; for motion the authors use 1e-3 and 0.02. Both
        equal and huge give `SSC`, whose other parameters it has.

    References
    ----------
    Xu, Xu, Chen and Ruan, "Reweighted sparse subspace clustering", CVIU 2015.
    """

    e1: Positive = 0.1
    e2: Positive = 0.1

    def schedule(self, X: Rows) -> Schedule:
        # The iterates cycle until the coupling outgrows the penalty's curvature.
        settled = _CURVATURE_MARGIN * self.e2 / self.e1**2
        return (
            Schedule(self.alpha, _COUPLING_GROWTH, settled) if settled > self.alpha else Schedule()
        )

    def solve(self, solver: Admm, X: Rows) -> None:
        solver.step()
        solver.reweight(0, self.e2, self.e1)
        if self.form == "outliers":
            weight = outlier_weight(X, self.alpha, self.affine)
            solver.reweight(1, self.e2, self.e1 / weight)
        solver.solve(self.max_iter - 1)

    def _is_lasso(self) -> bool:
        return False


class S3C(SSC):
    """Structured SSC: alternates `SSC` with its cut, so that links across clusters cost more.

    Entry (i, j) has the l1 weight ``1 / nu + nu gamma theta[i, j]``, where theta is 1 for rows in
    different clusters and nu grows by a fifth each round. It stops when the labels stand still.

    Parameters
    ----------
    gamma : float, default=0.1
        Raise it to trust the last round's clusters more.
    structure : {"hard", "soft"}, default="hard"
        "soft" takes theta from the distances in the spectral embedding, on n x n arrays.
    n_rounds : int, default=10
        1 is `SSC`, whose other parameters it has.

    References
    ----------
    Li, You and Vidal, "Structured sparse subspace clustering: a joint affinity learning and
    subspace clustering framework", TIP 2017.
    """

    gamma: NonNegative = 0.1
    structure: Literal["hard", "soft"] = "hard"
    n_rounds: Count = 10

    def schedule(self, X: Rows) -> Schedule:
        return Schedule()  # A coupling that had grown would freeze the later rounds.

    def represent(self, X: Rows) -> Rows:
        solver = None if self._is_lasso() else self.solver(X)
        labels = np.zeros(X.shape[0], int)
        theta = np.zeros((1, 1))
        for done in track(range(self.n_rounds), "S3C", self.n_rounds):
            nu = _STRUCTURE_GROWTH**done
            if solver is None:
                C, convergence = self._lasso(X, labels, 1 / nu, nu * self.gamma)
            else:
                weights = 1 / nu + nu * self.gamma * theta if done else 1.0
                solver.set_penalty(0, l1(weights, zero_diagonal=True))
                C, convergence = solver.solve(self.max_iter).solution(), solver.convergence
            k = min(self.n_clusters, X.shape[0])
            cut = cut_graph(self.affinity(C), k, random_state=self.random_state)
            if accuracy(labels, cut.labels) == 1:
                break
            labels = cut.labels
            if self.structure == "soft":
                theta = np.maximum(1 - gram(normalize_rows(cut.embedding)), 0)
            elif solver is not None:
                theta = labels[:, None] != labels
        self._report(convergence, solver.residuals if solver else ())
        return C

    def _lasso(self, X: Rows, labels: Array, base: float, extra: float) -> tuple[Csr, Convergence]:
        """Solve for each cluster's rows at once: a weight on an atom is a shorter atom."""
        lam = noise_weight(X, self.alpha)
        blocks, endings = [], []
        for label in np.unique(labels):
            members = labels == label
            order = np.argsort(~members, kind="stable")  # Target i is then atom i.
            lengths = (1 / (base + extra * ~members[order])).astype(X.dtype)
            scaling = sparse.csr_array((lengths, order, np.arange(len(order) + 1)))
            codes, ending = elastic_net_codes(
                scaling @ X,
                lam,
                1.0,
                relative_gamma=False,
                targets=X[members],
                skip_own=True,
                tol=self.tol,
                max_iter=LASSO_STEPS * self.max_iter,
            )
            blocks.append(codes @ scaling)
            endings.append(ending)
        places = np.argsort(np.argsort(labels, kind="stable"))
        return sparse.vstack(blocks, "csr")[places], max(endings, key=lambda each: each.residual)

    def _is_lasso(self) -> bool:
        return super()._is_lasso() and self.structure == "hard"
