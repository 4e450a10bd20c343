"""Least-squares regression."""

from fastsc._arrays import Array, Rows
from fastsc.blocks.coders import ridge_codes
from fastsc.pipeline.coded import Coded
from fastsc.pipeline.parameters import Count, Positive


class LSR(Coded):
    """Least-squares regression: dense ridge codes, in closed form.

    For independent subspaces and up to some ten thousand rows. Minimises
    ``|X - C @ X|^2 + lam |C|^2``. Time is O(n^2 min(n, d)) and memory O(n^2).

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float, default=0.1
        Raise it for noisy data; lower it for clean data whose subspaces lie close.
    zero_diagonal : bool, default=True
        Whether a row is kept out of its own code.
    similarity, power, n_nonzero, mass, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Coded`, which also lists the attributes.

    References
    ----------
    Lu, Min, Zhao, Zhu, Huang and Yan, "Robust and efficient subspace segmentation via least squares
    regression", ECCV 2012.
    """

    lam: Positive = 0.1
    zero_diagonal: bool = True
    n_nonzero: Count | None = 10

    def represent(self, X: Rows) -> Array:
        return ridge_codes(X, self.lam, zero_diagonal=self.zero_diagonal)

    def _square_arrays(self) -> float:
        return 4
