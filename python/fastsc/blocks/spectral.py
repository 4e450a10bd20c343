"""From an affinity to an embedding and labels."""

import warnings
from typing import NamedTuple

from fastsc import _core
from fastsc._arrays import Array, Rows, as_rows
from fastsc._runtime import Convergence, Seed, block, draw_seed, execution

_CROWDED = "The graph's leading eigenvalues are almost equal, so its clusters are poorly defined."


class Spectrum(NamedTuple):
    """The top eigenvectors of a normalised affinity, in columns, and their falling eigenvalues."""

    vectors: Array
    values: Array
    convergence: Convergence


class Cut(NamedTuple):
    """A spectral clustering. Nodes that the graph cannot place have a zero `embedding` row."""

    labels: Array
    embedding: Array
    eigenvalues: Array
    n_components: int
    convergence: Convergence

    def warn_if_unsound(self, remedy: str) -> None:
        """Warn if the graph fell apart, giving the `remedy`, or if the solver stopped short."""
        self.convergence.warn_if_short("The eigensolver", _CROWDED)
        if self.n_components > (n_clusters := len(self.eigenvalues)) > 1:
            warnings.warn(
                f"The affinity graph has {self.n_components} connected components, more than the "
                f"{n_clusters} clusters asked for, so it does not say which belong together. "
                f"Raise n_clusters, or {remedy}.",
                stacklevel=3,
            )


@block
def graph_spectrum(W: Rows, k: int, *, tol: float = 1e-4, random_state: Seed = 0) -> Spectrum:
    """Return `spectral_embedding`'s vectors with their eigenvalues. It never warns."""
    vectors, values, convergence = _core.spectral_embedding(
        as_rows(W), k, tol, draw_seed(random_state)
    )
    return Spectrum(vectors, values, Convergence(*convergence))


@block
def cut_graph(
    W: Rows, n_clusters: int, *, n_init: int = 20, tol: float = 1e-4, random_state: Seed = 0
) -> Cut:
    """Return `spectral_clustering`'s labels with what led to them. It never warns."""
    labels, embedding, values, n_components, convergence = _core.spectral_clustering(
        as_rows(W), n_clusters, n_init, tol, draw_seed(random_state)
    )
    return Cut(labels, embedding, values, n_components, Convergence(*convergence))


def spectral_embedding(
    W: Rows, k: int, *, tol: float = 1e-4, random_state: Seed = 0, n_jobs: int | None = None
) -> Array:
    """Return the top `k` eigenvectors of ``D^-1/2 W D^-1/2``, the first included.

    A block method finds repeated eigenvalues, which a good affinity has. Nodes without edges get
    zero rows. Of more than `k` connected components, the largest give the vectors.

    Parameters
    ----------
    W : array or sparse matrix of shape (n, n)
        Symmetric and non-negative.
    k : int
    tol : float
        The residual ``|A v - value v|`` to reach, down to 1e-7. The solver goes further by itself
        where eigenvalues crowd. From 1e-5 up it works in single precision.

    Returns
    -------
    array of shape (n, k), with orthonormal columns by falling eigenvalue.
    """
    with execution(n_jobs):
        spectrum = graph_spectrum(W, k, tol=tol, random_state=random_state)
    spectrum.convergence.warn_if_short("The eigensolver", _CROWDED)
    return spectrum.vectors


def spectral_clustering(
    W: Rows, n_clusters: int, *, n_init: int = 20, random_state: Seed = 0, n_jobs: int | None = None
) -> Array:
    """Label the nodes of a symmetric, non-negative affinity by k-means on its unit embedding rows.

    Nodes without edges join the largest cluster. So do tiny components, when there are more
    components than clusters; if sizeable ones are left over too, a warning says so.

    >>> W = [[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]]
    >>> a, b, c, d = spectral_clustering(W, 2)
    >>> bool(a == b != c == d)
    True
    """
    with execution(n_jobs):
        cut = cut_graph(W, n_clusters, n_init=n_init, random_state=random_state)
    cut.warn_if_unsound("give the graph more edges")
    return cut.labels
