"""One kernel for each view, and one graph for all."""

from collections.abc import Iterator

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc.blocks.components import ComponentPull
from fastsc.blocks.kernels import kernel_space
from fastsc.blocks.penalties import simplex
from fastsc.blocks.products import gram, matmul
from fastsc.multiview.base import MultiView
from fastsc.pipeline.descent import Descending
from fastsc.pipeline.kernelized import Kernelized
from fastsc.pipeline.parameters import NonNegative, Positive


class OKMSC(Descending, Kernelized, MultiView):
    """One-step kernel multi-view clustering: ridge codes held near a graph of few components.

    Minimises ``trace((I - C) K (I - C).T) + alpha |C|^2 + beta |C - S|^2``, summed over the views,
    plus `gamma` times the `n_clusters` least eigenvalues of S's Laplacian. The rows of S, which is
    `representation_matrix_`, lie on the simplex with a zero diagonal. A round takes O(n^3) time.
    Reconstructed from a description of Zhang et al. 2020: the objective and defaults are ours.

    Parameters
    ----------
    n_clusters : int, default=8
    alpha : float, default=0.1
        Raise it for noisy data.
    beta : float, default=0.1
        Raise it to make the views agree more.
    gamma : float, default=0.01
        Raise it to push S harder towards `n_clusters` components.
    kernel, bandwidth, degree, coef0
        As in `fastsc.pipeline.Kernelized`, for each view.
    tol, max_iter
        As in `fastsc.pipeline.Descending`.
    """

    bandwidth: Positive = 1.0
    alpha: NonNegative = 0.1
    beta: Positive = 0.1
    gamma: NonNegative = 0.01

    _denser_graph = "raise alpha or lower gamma"

    def represent_views(self, views: list[Rows]) -> Array:
        self._descend(self._rounds(views))
        return self.representation_matrix_

    def _rounds(self, views: list[Rows]) -> Iterator[float]:
        # A view's best code is (K + beta S) (K + ridge I)^-1, so only the mean of the smoothers
        # K (K + ridge I)^-1 is needed: the mean code is linear in it.
        n, ridge = views[0].shape[0], self.alpha + self.beta
        smoother = np.zeros((n, n))
        for view, X in enumerate(views):
            U, s, _ = kernel_space(self._kernel(X, view))
            smoother += gram(U * (s / np.sqrt(s**2 + ridge))) / len(views)
        share, pull = self.beta / ridge, ComponentPull(min(n, self.n_clusters))
        C, push = smoother, np.zeros((n, n))
        while True:
            self.representation_matrix_ = S = simplex(zero_diagonal=True).prox(C - push)
            push = self.gamma / (4 * self.beta * len(views)) * pull.update((S + S.T) / 2)
            C = smoother + share * (S - matmul(S, smoother))
            data_term = ridge * smoother.trace() + self.beta * np.vdot(S, S - C - smoother)
            yield len(views) * data_term + self.gamma * pull.energy

    def _square_arrays(self) -> float:
        return 20
