"""Sparse subspace clustering by orthogonal matching pursuit."""

from fastsc._arrays import Csr, Rows
from fastsc.blocks.affinity import symmetrize
from fastsc.blocks.coders import omp_codes
from fastsc.pipeline.parameters import Count, NonNegative
from fastsc.pipeline.self_expressive import SelfExpressive


class SSCOMP(SelfExpressive):
    """Sparse subspace clustering with greedy codes (orthogonal matching pursuit).

    Strong where clusters really are subspaces, as faces under changing light are, and weak on
    curved or blob-shaped clusters. Time is O(n^2 d n_nonzero) and memory O(n d).

    Parameters
    ----------
    n_clusters : int, default=8
    n_nonzero : int, default=10
        The most rows in a code. Set it near the subspaces' dimension; more links fit the noise.
    tol : float, default=1e-6
        A code ends once its residual is this short. Raise it to the noise level, if that is known.
    random_state, n_jobs, verbose
        As in `fastsc.pipeline.Estimator`. Attributes are those of `fastsc.pipeline.SelfExpressive`.

    References
    ----------
    You, Robinson and Vidal, "Scalable sparse subspace clustering by orthogonal matching pursuit",
    CVPR 2016.
    """

    n_nonzero: Count = 10
    tol: NonNegative = 1e-6

    _denser_graph = "raise n_nonzero or lower tol"

    def represent(self, X: Rows) -> Csr:
        return omp_codes(X, self.n_nonzero, tol=self.tol)

    def affinity(self, C: Rows) -> Csr:
        return symmetrize(C, "l2")
