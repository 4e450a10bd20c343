"""What the methods that weigh kernels share."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc.blocks.kernels import KernelFunction, KernelName, kernel_bank
from fastsc.blocks.quadratic import simplex_qp
from fastsc.multiview.base import MultiView
from fastsc.pipeline.descent import Descending
from fastsc.pipeline.kernelized import Kernelized
from fastsc.pipeline.parameters import check_value

_BANK_SIZE = 12


class MultiKernel(Descending, Kernelized, MultiView):
    """Base of the methods that learn a mix ``sum_p w[p] K[p]`` of kernels, with w on the simplex.

    X is a matrix or a list of views, and each kernel is taken of each view.

    Parameters
    ----------
    kernel : "bank", a kernel, a list of kernels, or "precomputed", default="bank"
        "bank" is the twelve of `fastsc.blocks.kernel_bank`. A kernel is a name or a callable, as
        in `fastsc.pipeline.Kernelized`. With "precomputed", X is a list of n x n kernels.
    tol, max_iter
        As in `fastsc.pipeline.Descending`.

    Attributes
    ----------
    kernel_weights_ : array
        w, view by view.
    """

    kernel: KernelName | Literal["bank", "precomputed"] | KernelFunction | tuple[Any, ...] = "bank"  # type: ignore[assignment]

    def represent_views(self, views: list[Rows]) -> Array:
        kernels = np.empty((self._kernel_count(), *[views[0].shape[0]] * 2))
        for slot, K in zip(kernels, self._kernels(views), strict=True):
            slot[:] = K
        self.kernel_weights_ = np.full(len(kernels), 1 / len(kernels))
        self._descend(self._rounds(kernels, views))
        return self.representation_matrix_

    def _rounds(self, kernels: Array, views: list[Rows]) -> Iterator[float]:
        """Update `representation_matrix_` and `kernel_weights_`, and yield the objective."""
        raise NotImplementedError

    def _mix(self, matrices: Array) -> Array:
        return np.tensordot(self.kernel_weights_, matrices, 1)

    def _reweigh(self, H: Array, b: Array | None = None) -> None:
        """Set the weights to the minimiser of ``w @ H @ w - 2 b @ w``."""
        self.kernel_weights_ = simplex_qp(H, np.zeros((1, len(H))) if b is None else b[None])[0]

    def _chosen(self) -> list[Any]:
        if not isinstance(self.kernel, list | tuple):
            return [self.kernel]
        for each in self.kernel or [None]:
            check_value("Each kernel in a list", each, KernelName | KernelFunction)
        return list(self.kernel)

    def _kernel_count(self) -> int:
        return len(self.view_widths_) * (
            _BANK_SIZE if self.kernel == "bank" else len(self._chosen())
        )

    def _kernels(self, views: list[Rows]) -> Iterator[Array]:
        for view, X in enumerate(views):
            if self.kernel == "bank":
                yield from kernel_bank(X)
            else:
                yield from (self._kernel(X, view, kernel) for kernel in self._chosen())

    def _square_arrays(self) -> float:
        return 4 * self._kernel_count() + 24

    def _summary_lines(self) -> list[str]:
        weights = ", ".join(f"{weight:.2f}" for weight in self.kernel_weights_)
        return [*super()._summary_lines(), f"Kernel weights: {weights}"]
