"""Sparse codes under a low-rank kernel that is learned with them."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc.blocks.admm import Admm, AnyPenalty
from fastsc.blocks.coupled import JOINT, Coupled, agreement
from fastsc.blocks.kernels import kernel_features, refine_kernel
from fastsc.blocks.penalties import Penalty, l1, squares
from fastsc.blocks.products import gram
from fastsc.pipeline.coded import Coded
from fastsc.pipeline.kernelized import Kernelized
from fastsc.pipeline.parameters import Count, NonNegative, Positive, PositiveFraction
from fastsc.sparse.ssc import AboveOne, noise_weight


class LRKSC(Kernelized, Coded):
    """Low-rank kernel subspace clustering: `KSSC` with a kernel ``H = B @ B.T`` that it learns.

    Adds ``rank_weight |B|_* + kernel_weight |K - H|^2 / 2`` to KSSC's objective, and alternates
    between C and H. Each iteration takes O(n^3) time.

    Parameters
    ----------
    n_clusters : int, default=8
    alpha, affine
        As in `KSSC`.
    rank_weight : float, default=1
        Raise it to drop more of the kernel's small eigenvalues, as noisy data need.
    kernel_weight : float, default=1000
        Lower it to let H move further from K. At infinity this is KSSC.
    n_rounds : int, default=2
        Updates of H. The codes are solved again after each, in at most `max_iter` steps.
    kernel, bandwidth, degree, coef0
        As in `fastsc.pipeline.Kernelized`.
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Regularized`.

    Attributes
    ----------
    learned_kernels_ : list of arrays
        H, between the distinct rows; one for each view.

    References
    ----------
    Ji, Reid, Garg, Li and Salzmann, "Adaptive low-rank kernel subspace clustering", 2017.
    """

    bandwidth: Positive = 1.0
    alpha: AboveOne = 20.0
    affine: bool = True
    rank_weight: NonNegative = 1.0
    kernel_weight: Positive = 1000.0
    n_rounds: Count = 2
    tol: Positive = 1e-3
    max_iter: Count = 1000

    _code_norm = "max"
    _denser_graph = "raise alpha or bandwidth"

    def represent(self, X: Rows) -> Array:
        return self._learn([self._kernel(X)])[0]

    def _rank_penalty(self, weight: float, n: int) -> Penalty:
        """The penalty on H's eigenvalues, which are the squares of B's singular values."""
        return Penalty("lp", weight=weight, p=0.5)

    def _target(self, K: Array, H: Array) -> Array:
        """What the next H is held near."""
        return K

    def _learn(self, kernels: Sequence[Array], coupling: float = 0) -> list[Array]:
        """Return the codes of each kernel. `coupling` pulls them towards their mean."""
        joint = {1: agreement(coupling)} if coupling > 0 and len(kernels) > 1 else {}
        penalties: list[AnyPenalty] = [l1(zero_diagonal=True), *[JOINT] * len(joint)]
        weights, solvers = [], []
        for features in map(kernel_features, kernels):
            weights.append(noise_weight(features, self.alpha, self.affine))
            loss = squares(weights[-1])
            solvers.append(Admm(features, loss, penalties, affine=self.affine, tol=self.tol))
        together = Coupled(solvers, joint)
        penalty = self._rank_penalty(self.rank_weight / self.kernel_weight, len(kernels[0]))
        learned = list(kernels)
        together.solve(self.max_iter)
        for _ in range(self.n_rounds):
            for view, (K, solver) in enumerate(zip(kernels, solvers, strict=True)):
                target, weight = self._target(K, learned[view]), weights[view] / self.kernel_weight
                features = refine_kernel(target, solver.copies[0], weight, penalty)
                solver.set_data(features)
                learned[view] = gram(features)
            together.solve(self.max_iter)
        self.learned_kernels_ = learned
        self._report(together.convergence, together.residuals)
        return [solver.copies[0].copy() for solver in solvers]


class SchattenKSC(LRKSC):
    """`LRKSC` with the sum of B's singular values to the power `p`, which is nearer to its rank.

    Reconstructed from a description of Bai et al. 2022: the objective and defaults are ours.

    Parameters
    ----------
    p : float, default=0.5
        In (0, 1]. Lower it to spare the large singular values. 1 is `LRKSC`, which lists the rest.
    """

    p: PositiveFraction = 0.5

    def _rank_penalty(self, weight: float, n: int) -> Penalty:
        return Penalty("lp", weight=weight, p=self.p / 2)


class LAKRSC(SchattenKSC):
    """`SchattenKSC` with weighted singular values, and a kernel misfit that ignores wild entries.

    The misfit is the correntropy loss ``sum z^2 (1 - exp(-(K - H)^2 / (2 z^2)))``. Reconstructed
    from a description of Xue et al. 2020: the objective and defaults are ours.

    Parameters
    ----------
    misfit_scale : float, default=1
        z, as a multiple of the standard deviation of K's entries. Lower it to distrust more of K.
    weights : {"rising", "equal"}, default="rising"
        "rising" gives singular value i the weight ``2 i / (n + 1)``, sparing the large ones.
        The other parameters are those of `SchattenKSC`.
    """

    misfit_scale: Positive = 1.0
    weights: Literal["rising", "equal"] = "rising"

    def _rank_penalty(self, weight: float, n: int) -> Penalty:
        shares = 2 * np.arange(1, n + 1) / (n + 1) if self.weights == "rising" else 1
        return Penalty("lp", weight=weight * shares, p=self.p / 2)

    def _target(self, K: Array, H: Array) -> Array:
        misfit, scale = K - H, self.misfit_scale * K.std() or 1
        return H + misfit * np.exp(-((misfit / scale) ** 2) / 2)
