"""What the kernel methods share: their parameters, and precomputed kernels as input."""

from typing import Any, Literal

import numpy as np
from sklearn.utils import Tags

from fastsc._arrays import Array, Rows, to_dense
from fastsc.blocks.kernels import (
    KernelFunction,
    KernelName,
    check_kernel,
    kernel_matrix,
    kernel_space,
)
from fastsc.blocks.products import matmul
from fastsc.pipeline.parameters import Count, NonNegative, Positive
from fastsc.pipeline.prepare import Prepared
from fastsc.pipeline.self_expressive import SelfExpressive


class Kernelized(SelfExpressive):
    """Base of the methods that see the rows through a kernel.

    Parameters
    ----------
    kernel : {"rbf", "linear", "poly", "precomputed"} or callable, default="rbf"
        "rbf" is ``exp(-|x - y|^2 / (2 sigma^2))``. "poly" is ``(x . y + coef0) ** degree``, on rows
        scaled to a mean squared length of 1. A callable is called once, as ``kernel(X, X)``, on the
        distinct rows in their own units. With "precomputed", `fit` takes the n x n kernel, and
        `predict` the kernel between the new and the fitted rows; negative eigenvalues are dropped.
    bandwidth : float, default=0.5 or 1, by method
        sigma, as a multiple of the median distance. Lower it for thin, curved clusters; raise it
        for noisy data.
    degree : int, default=2
    coef0 : float, default=1
    """

    kernel: KernelName | Literal["precomputed"] | KernelFunction = "rbf"
    bandwidth: Positive = 0.5
    degree: Count = 2
    coef0: NonNegative = 1.0

    def recover(self, X: Rows, C: Any) -> Array | None:
        return None

    def _kernel(self, X: Rows, view: int = 0, kernel: Any = None) -> Array:
        """Return the estimator's kernel, or the one named, between the prepared rows of a view."""
        kernel = self.kernel if kernel is None else kernel
        if callable(kernel):
            unit = self.unit_ * getattr(self, "view_units_", [1.0])[view]
            K = kernel_matrix(X.astype(np.float64) * unit, kernel)
            return K / K.diagonal().mean()
        name: Any = "linear" if kernel == "precomputed" else kernel
        return kernel_matrix(
            X, name, bandwidth=self.bandwidth, degree=self.degree, coef0=self.coef0
        )

    def _is_affine(self) -> bool:
        return self.kernel not in ("linear", "precomputed") or super()._is_affine()

    def _prepare(self, X: Rows) -> Prepared:
        prepared = super()._prepare(X)
        self.unit_ = prepared.unit
        return prepared

    def _square_arrays(self) -> float:
        return 12

    def _validate(self, X: Any, *, reset: bool) -> Rows:
        """Turn precomputed kernels into features, which the rest of the pipeline takes as rows."""
        X = super()._validate(X, reset=reset)
        if self.kernel != "precomputed":
            return X
        ends = np.cumsum(getattr(self, "view_widths_", [X.shape[1]]))
        kernels = np.hsplit(to_dense(X), ends[:-1])
        if reset:
            kernels = [check_kernel(K, "A precomputed kernel") for K in kernels]
            self.kernel_projections_ = [_projection(K) for K in kernels]
        return np.hstack(list(map(matmul, kernels, self.kernel_projections_)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags


def _projection(K: Array) -> Array:
    """Return the square matrix that takes kernel rows to features whose Gram matrix is K."""
    U, s, _ = kernel_space(K)
    return np.pad(U / s, ((0, 0), (0, len(K) - len(s))))
