"""CLIQUE: clusters of dense grid cells, described by interval rules."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from fastsc import _core
from fastsc._arrays import Array
from fastsc._runtime import require_memory
from fastsc.pipeline.parameters import Count, PositiveFraction, Range
from fastsc.projected.overlapping import ClusterList, OverlappingEstimator, Ragged

_OUTSIDE = 255
_BOXES_SHOWN = 3


@dataclass(frozen=True, eq=False)
class Grid:
    """The intervals of each column, and the fitted rows' place in them."""

    edges: Array
    bins: Array
    names: list[str]

    def place(self, X: Array) -> Array:
        """Return the interval of each entry of X."""
        bins = np.empty(X.shape, np.uint8)
        for j, edges in enumerate(self.edges):
            with np.errstate(over="ignore"):  # What float32 cannot hold is outside anyway.
                column = X[:, j].astype(edges.dtype)
            inside = (edges[0] <= column) & (column <= edges[-1])
            bins[:, j] = np.where(inside, np.searchsorted(edges[1:-1], column, "right"), _OUTSIDE)
        return bins

    def format_interval(self, j: int, first: int, last: int) -> str:
        """Write the intervals `first` to `last` of column `j` as a condition."""
        edges = self.edges[j]
        low, high = (str(edges[k]).removesuffix(".0") for k in (first, last + 1))
        return f"{low} <= {self.names[j]} {'<=' if last + 2 == len(edges) else '<'} {high}"


@dataclass(frozen=True, eq=False, repr=False)
class GridCluster:
    """A connected set of dense cells on the columns `dimensions`, with `size` rows.

    `cells` holds the interval numbers of each cell. The cluster is `maximal` if none on more
    columns projects into it.
    """

    dimensions: Array
    size: int
    maximal: bool
    cells: Array
    grid: Grid

    @property
    def members(self) -> Array:
        """The ascending numbers of its rows."""
        return self._rows_in(self.grid.bins)

    @property
    def boxes(self) -> Array:
        """The boxes whose union it is, largest first: (boxes, dimensions, low and high)."""
        first, last = self._cover()
        edges = self.grid.edges
        return np.stack([edges[self.dimensions, first], edges[self.dimensions, last + 1]], axis=-1)

    @property
    def rule(self) -> str:
        """The boxes as a condition, which holds for its members and for no other fitted row."""
        return " or ".join(self._conditions())

    def __repr__(self) -> str:
        return f"GridCluster(dimensions={self.dimensions.tolist()}, size={self.size})"

    def _rows_in(self, bins: Array) -> Array:
        return _core.rows_in_cells(bins, self.dimensions, self.cells.ravel())

    def _cover(self) -> Array:
        width = len(self.dimensions)
        return np.reshape(_core.cover_with_boxes(self.cells.ravel(), width), (2, -1, width))

    def _conditions(self) -> list[str]:
        boxes = [
            " and ".join(map(self.grid.format_interval, self.dimensions, first, last))
            for first, last in zip(*self._cover(), strict=True)
        ]
        return boxes if len(boxes) == 1 else [f"({box})" for box in boxes]


@dataclass(frozen=True, eq=False, repr=False)
class GridClusters(ClusterList[GridCluster]):
    """CLIQUE's clusters."""

    cells: Ragged
    grid: Grid

    def _make(self, i: int) -> GridCluster:
        axes = self.dimensions.row(i)
        cells = self.cells.row(i).reshape(-1, len(axes))
        return GridCluster(axes, int(self.sizes[i]), bool(self.maximal[i]), cells, self.grid)


class CLIQUE(OverlappingEstimator):
    """Find overlapping clusters on subsets of the columns, as interval rules.

    Each column's range is cut into equal intervals. A unit is one interval on each column of a
    subspace, and a cluster is a connected set of dense units. Time is linear in the rows and in
    the dense units; a cluster on q columns implies 2^q subspaces.

    Parameters
    ----------
    n_intervals : int, default=10
        Intervals per column, at most 255. Raise it for narrower clusters.
    density_threshold : float or "auto", default="auto"
        The share of the rows that makes a unit dense. Lower it to find smaller or wider clusters.
        "auto" takes the threshold whose main clusters compress the rows best; if that search would
        explode, it stops at fewer columns and sets `truncated_`.
    prune : bool, default=False
        Drop subspaces of low coverage at each level. Faster, but it can lose real clusters.
    max_dimension : int or None, default=None
        The most columns in a subspace.
    max_units : int, default=1_000_000
        A search with more dense units is refused.

    Attributes
    ----------
    clusters_ : sequence of GridCluster
        Every cluster, with `dimensions`, `members`, `size`, `boxes`, `rule` and `maximal`.
    main_clusters_ : list of GridCluster
        The first `n_clusters_` of them: far denser than chance, and mostly disjoint.
    labels_ : ndarray of shape (n_samples,)
        A row's main cluster of most columns, then most rows; -1 if it is in none.
    membership_ : sparse array of shape (n_samples, len(clusters_))
    edges_ : ndarray of shape (n_features, n_intervals + 1)
    density_threshold_ : float
    constant_columns_ : ndarray
        The columns that were skipped.

    References
    ----------
    Agrawal, Gehrke, Gunopulos and Raghavan, "Automatic subspace clustering of high dimensional
    data for data mining applications", SIGMOD 1998.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(size=(1000, 6))
    >>> X[:400, [1, 4]] = rng.uniform(0.42, 0.47, size=(400, 2))
    >>> CLIQUE().fit(X).clusters_[0].dimensions.tolist()
    [1, 4]
    """

    n_intervals: Annotated[int, Range(2, 255)] = 10
    density_threshold: PositiveFraction | Literal["auto"] = "auto"
    prune: bool = False
    max_dimension: Count | None = None
    max_units: Count = 1_000_000

    _frame_columns: ClassVar[tuple[str, ...]] = ("size", "columns", "main", "maximal", "rule")

    def predict(self, X: Any) -> Array:
        """Label each row with the first main cluster whose rule it meets, or -1."""
        X = self._validate(X, reset=False)
        bins = self.clusters_.grid.place(X)
        labels = np.full(len(X), -1, np.int32)
        for label in reversed(range(self.n_clusters_)):
            labels[self.clusters_[label]._rows_in(bins)] = label
        return labels

    def _fit(self, X: Array) -> None:
        work = f"CLIQUE with n_intervals={self.n_intervals}"
        require_memory(X.size * (1 + self.n_intervals / 4), work, "PROCLUS")
        threshold = None if self.density_threshold == "auto" else self.density_threshold
        depth = self.max_dimension or X.shape[1]
        found = _core.clique(X, self.n_intervals, threshold, self.prune, depth, self.max_units)
        self.labels_, self.n_clusters_, self.truncated_, self.density_threshold_ = found[:4]
        dimensions, sizes, maximal, cells, edges, bins = found[4:]
        self.edges_ = edges.astype(X.dtype)
        self.constant_columns_ = np.flatnonzero(bins[0] == _OUTSIDE)
        grid = Grid(self.edges_, bins, self._column_names())
        self.clusters_ = GridClusters(Ragged(*dimensions), sizes, maximal, Ragged(*cells), grid)

    def _describe(self, cluster: GridCluster) -> str:
        boxes = cluster._conditions()
        hidden = [f"{len(boxes) - _BOXES_SHOWN} more"] if len(boxes) > _BOXES_SHOWN else []
        return " or ".join(boxes[:_BOXES_SHOWN] + hidden)

    def _records(self) -> list[tuple[Any, ...]]:
        return [(*r, c.rule) for r, c in zip(super()._records(), self.clusters_, strict=True)]
