"""SSC and LRR in the feature space of a given kernel."""

from typing import Any

from fastsc._arrays import Rows
from fastsc.blocks.admm import Admm, AnyPenalty
from fastsc.blocks.kernels import kernel_features, kernel_space
from fastsc.blocks.penalties import l1, l21, nuclear, squares
from fastsc.linalg import Factored
from fastsc.pipeline.coded import Coded, Similarity
from fastsc.pipeline.kernelized import Kernelized
from fastsc.pipeline.parameters import Count, Positive
from fastsc.pipeline.regularized import Regularized
from fastsc.sparse.ssc import AboveOne, noise_weight


class KSSC(Kernelized, Regularized):
    """Kernel sparse subspace clustering, for clusters that are curved.

    `SSC` in its noise form, on the kernel's features. Each iteration takes O(n^3) time.

    Parameters
    ----------
    n_clusters : int, default=8
    alpha : float, default=20
        Above 1. Raise it for clean data or a graph that falls apart; lower it for noisy data.
    affine : bool, default=True
        Each code adds up to 1.
    kernel, bandwidth, degree, coef0
        As in `fastsc.pipeline.Kernelized`.
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Regularized`.

    References
    ----------
    Patel and Vidal, "Kernel sparse subspace clustering", ICIP 2014.

    Examples
    --------
    >>> import fastsc
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(200, noise=0.04, factor=0.4, random_state=0)
    >>> fastsc.metrics.accuracy(y, fastsc.KSSC(2, bandwidth=0.25).fit_predict(X))
    1.0
    """

    bandwidth: Positive = 1.0
    alpha: AboveOne = 20.0
    affine: bool = True

    _code_norm = "max"
    _denser_graph = "raise alpha or bandwidth"

    def data_term(self, X: Rows) -> AnyPenalty:
        return squares(noise_weight(X, self.alpha, self.affine))

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        return [l1(zero_diagonal=True)]

    def solver(self, X: Rows, **options: Any) -> Admm:
        return super().solver(kernel_features(self._kernel(X)), affine=self.affine, **options)


class KLRR(Kernelized, Coded):
    """Kernel low-rank representation, in closed form.

    Minimises ``|C|_* + lam trace((I - C) K (I - C).T) / 2``: eigenvalues of K under ``1 / lam`` are
    dropped. It takes one eigendecomposition, O(n^3).

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float, default=1
        Raise it for clean data or many clusters; lower it for noisy data.
    kernel, bandwidth, degree, coef0
        As in `fastsc.pipeline.Kernelized`.
    similarity, power, n_nonzero, mass, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Coded`.

    References
    ----------
    Xiao, Tan, Xu and Dong, "Robust kernel low-rank representation", TNNLS 2016.
    """

    lam: Positive = 1.0
    similarity: Similarity = "angular"

    def represent(self, X: Rows) -> Factored:
        U, s, _ = kernel_space(self._kernel(X))
        kept = 1 - 1 / (self.lam * s**2)
        rank = max(1, int((kept > 0).sum()))
        return Factored(U[:, :rank] * kept[:rank].clip(0), U[:, :rank].T)


class RKLRR(Kernelized, Regularized):
    """Robust kernel low-rank representation: `LRR` on the kernel's features.

    Minimises ``|C|_*`` plus `lam` times the sum of the rows' errors in feature space, so that
    outlying rows cost little. Each iteration takes O(n^3) time.

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float, default=1
        Raise it for clean data; lower it for noisy data.
    kernel, bandwidth, degree, coef0
        As in `fastsc.pipeline.Kernelized`.
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Regularized`.

    References
    ----------
    Xiao, Tan, Xu and Dong, "Robust kernel low-rank representation", TNNLS 2016.
    """

    lam: Positive = 1.0
    bandwidth: Positive = 1.0
    similarity: Similarity = "angular"
    n_nonzero: Count | None = 10

    def data_term(self, X: Rows) -> AnyPenalty:
        return l21(self.lam)

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        return [nuclear()]

    def solver(self, X: Rows, **options: Any) -> Admm:
        return super().solver(kernel_space(self._kernel(X)), affine=False, **options)
