"""Low-rank representation."""

from fastsc._arrays import Rows
from fastsc.blocks.admm import AnyPenalty
from fastsc.blocks.penalties import nuclear
from fastsc.pipeline.coded import Similarity
from fastsc.pipeline.parameters import Count, Positive
from fastsc.pipeline.regularized import Loss, Regularized, entry_weight, named_loss


class LRR(Regularized):
    """Low-rank representation: the codes of least rank that explain all but some outlying rows.

    Minimises ``|C|_* + lam loss(X - C @ X)``. It works in the row space of X, of dimension r, so an
    iteration takes O(n r^2) and `representation_matrix_` is factored. By default each row keeps
    its ten strongest "angular" links, and no n x n array is formed.

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float or None, default=None
        None is 1, or for the l1 loss ``2 / sqrt(d)``, and more if the rows are sparse. Raise it for
        clean data; lower it to move more of X into `error_`.
    loss : {"l21", "l1", "fro"}, default="l21"
        The sum of the rows' norms, for outlying rows; of the entries' magnitudes, for corrupted
        entries; or half the sum of squares, for dense noise. No code uses a corrupted row, so
        "angular" cannot place one: with "l1", prefer ``similarity="cosine"``.
    similarity, power, n_nonzero, mass, tol, max_iter, random_state, n_jobs, verbose
        As in `fastsc.pipeline.Regularized`, which also lists the attributes.

    References
    ----------
    Liu, Lin, Yan, Sun, Yu and Ma, "Robust recovery of subspace structures by low-rank
    representation", TPAMI 2013.

    Examples
    --------
    >>> import fastsc
    >>> X, y = fastsc.datasets.make_subspaces(n_clusters=3, random_state=0)
    >>> fastsc.metrics.accuracy(y, fastsc.LRR(3).fit_predict(X))
    1.0
    """

    lam: Positive | None = None
    loss: Loss = "l21"
    similarity: Similarity = "angular"
    n_nonzero: Count | None = 10

    def data_term(self, X: Rows) -> AnyPenalty:
        return named_loss(self.loss, self.lam or (entry_weight(X) if self.loss == "l1" else 1.0))

    def penalties(self, X: Rows) -> list[AnyPenalty]:
        return [nuclear()]
