"""ORCLUS: k flats, found by merging many small clusters."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

import numpy as np

from fastsc._arrays import Array
from fastsc._runtime import draw_seed, execution, require_memory, track
from fastsc.blocks.products import matmul
from fastsc.pipeline.parameters import Count, Range
from fastsc.projected.flats import FlatEstimator, group_rows, principal_axes
from fastsc.projected.mixture import Gaussian, assign
from fastsc.projected.readable import Scaling, drop_empty_clusters

_SEEDS_PER_CLUSTER = 30
_BLOCK_ENTRIES = 2**21
_MERGE_WORK = 3e7  # Pairs times d^3 in a round. Past it, only clusters near each other may merge.
_LEAST_PARTNERS = 6
_TRIAL_DIMENSIONS = (1, 2, 3, 4, 6, 9, 14, 20)
_TRIAL_ROWS = 3000
_TRIALS_WITHOUT_GAIN = 4
_LEAST_SEARCH_WIDTH = 24
_LEAST_IMPROVEMENT = 1.01


def _centred_groups(X: Array, labels: Array) -> tuple[list[Array], Array]:
    """Return the centred rows and the mean of each cluster that has rows."""
    groups = [X[members] for members in group_rows(labels) if len(members)]
    means = np.array([rows.mean(axis=0) for rows in groups])
    for rows, mean in zip(groups, means, strict=True):
        rows -= mean
    return groups, means


@dataclass(frozen=True, eq=False)
class Flats:
    """The centre of each cluster, and its strong directions: (clusters, columns, dimension)."""

    means: Array
    bases: Array

    @classmethod
    def of(cls, X: Array, labels: Array, dimension: int) -> Self:
        """Fit the clusters that have rows, with no matrix of all pairs of columns."""
        groups, means = _centred_groups(X, labels)
        bases = np.zeros((*means.shape, dimension))
        for rows, basis in zip(groups, bases, strict=True):
            strong = principal_axes(rows)[1][:dimension]
            basis[:, : len(strong)] = strong.T
        return cls(means, bases)

    def nearest(self, X: Array) -> tuple[Array, float]:
        """Return each row's nearest flat, and the sum of squared distances to those."""
        k, d, r = self.bases.shape
        stacked = np.concatenate([self.means[:, :, None], self.bases], axis=2)
        offsets = np.einsum("kd,kdr->rk", self.means, stacked)
        weights = stacked.transpose(1, 2, 0).reshape(d, -1)
        labels, total = [], float(np.vdot(X, X))
        for rows in np.array_split(X, -(-len(X) * k * (r + 1) // _BLOCK_ENTRIES)):
            products = matmul(rows, weights).reshape(len(rows), r + 1, k)
            along = products[:, 1:] - offsets[1:]
            distances = offsets[0] - 2 * products[:, 0] - np.einsum("nrk,nrk->nk", along, along)
            labels.append(distances.argmin(axis=1))
            total += distances.min(axis=1).sum()
        return np.concatenate(labels), total


@dataclass(eq=False)
class Moments:
    """Each cluster's count, mean and scatter: all that merging needs."""

    counts: Array
    means: Array
    scatters: Array

    @classmethod
    def of(cls, X: Array, labels: Array) -> Self:
        """Measure the clusters that have rows."""
        groups, means = _centred_groups(X, labels)
        counts = np.array([len(rows) for rows in groups], np.float64)
        return cls(counts, means, np.array([rows.T @ rows for rows in groups]))

    def union_scatters(self, a: int, others: Array) -> Array:
        """Return the scatter of cluster `a` joined with each of the `others`."""
        gaps = self.means[others] - self.means[a]
        weights = self.counts[a] * self.counts[others] / (self.counts[a] + self.counts[others])
        between = (weights[:, None] * gaps)[:, :, None] * gaps[:, None, :]
        return self.scatters[others] + self.scatters[a] + between

    def merge_costs(self, a: int, others: Array, n_weak: int) -> Array:
        """Return the variance of each union in its `n_weak` weakest directions."""
        eigenvalues = np.linalg.eigvalsh(self.union_scatters(a, others))
        return eigenvalues[:, :n_weak].sum(axis=1) / (self.counts[a] + self.counts[others])

    def merged(self, target: int, n_weak: int) -> Self:
        """Merge the cheapest pairs until `target` clusters are left. This uses up the moments."""
        k, d = self.means.shape
        n_partners = max(_LEAST_PARTNERS, int(_MERGE_WORK / (k * d**3)))
        alive = np.ones(k, bool)
        costs = np.full((k, k), np.inf)

        def price(a: int) -> None:
            others = np.flatnonzero(alive & (np.arange(k) != a))
            gaps = np.linalg.norm(self.means[others] - self.means[a], axis=1)
            others = others[np.argsort(gaps, kind="stable")[:n_partners]]
            others = others[np.isinf(costs[a, others])]
            costs[a, others] = costs[others, a] = self.merge_costs(a, others, n_weak)

        for a in range(k if k > target else 0):
            price(a)
        for _ in range(k - target):
            a, b = divmod(int(costs.argmin()), k)
            self.scatters[a] = self.union_scatters(a, np.array([b]))[0]
            self.means[a] = np.average(self.means[[a, b]], axis=0, weights=self.counts[[a, b]])
            self.counts[a] += self.counts[b]
            alive[b] = False
            costs[[a, b]] = costs[:, [a, b]] = np.inf
            price(a)
        return type(self)(self.counts[alive], self.means[alive], self.scatters[alive])

    def flats(self, dimension: int) -> Flats:
        """Return each cluster's strongest directions."""
        return Flats(self.means, np.linalg.eigh(self.scatters)[1][:, :, ::-1][:, :, :dimension])


class ORCLUS(FlatEstimator):
    """Part the rows into k flats of one dimension, as linear equations.

    From many small clusters, it alternates between assigning each row to its nearest flat and
    merging the pairs whose union is flattest. Every row gets a cluster: for noise, use FourC.
    With over 24 columns it merges within the principal components that k flats can span. Finding
    those takes O(n d min(n, d)) time, and each merge the cube of their number.

    Parameters
    ----------
    n_clusters : int, default=8
    subspace_dim : int or "auto", default="auto"
        The dimension of each flat. "auto" takes the one whose flats compress the rows best.
    alpha : float, default=0.5
        The share of the clusters left after each round. Higher is slower and more careful.
    standardize : bool, default=True
        Give each column unit variance first.
    n_init : int, default=3
        Runs, of which the flattest is kept.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    clusters_ : list of FlatCluster
        As in FourC.
    subspace_dim_ : int

    References
    ----------
    Aggarwal and Yu, "Finding generalized projected clusters in high dimensional spaces",
    SIGMOD 2000.

    Examples
    --------
    >>> from fastsc.datasets import make_correlation_clusters
    >>> X, y, _ = make_correlation_clusters(dimensions=(2, 2), noise_share=0, random_state=0)
    >>> ORCLUS(n_clusters=2, random_state=0).fit(X).subspace_dim_
    2
    """

    n_clusters: Count = field(default=8, kw_only=False)
    subspace_dim: Annotated[int, Range(0)] | Literal["auto"] = "auto"
    alpha: Annotated[float, Range(0, 0.95, include_low=False)] = 0.5
    standardize: bool = True
    n_init: Count = 3

    def predict(self, X: Any) -> Array:
        """Label each row with its nearest flat."""
        with execution(self.n_jobs, self.verbose):
            rows = self._validate(X, reset=False)
            return self.flats_.nearest(self.scaling_.apply(rows))[0].astype(np.int32)

    def _fit(self, X: Array) -> None:
        n, d = X.shape
        self._require_rows(X, self.n_clusters)
        if self.subspace_dim != "auto" and self.subspace_dim >= d:
            raise ValueError(f"subspace_dim={self.subspace_dim} must be below n_features={d}.")
        dimension = self.subspace_dim
        seeds = min(n, _SEEDS_PER_CLUSTER * self.n_clusters)
        highest = _TRIAL_DIMENSIONS[-1] if dimension == "auto" else dimension
        width = min(d, self._search_width(highest))
        require_memory(32.0 * seeds * width**2, f"ORCLUS with {self.n_clusters} clusters")
        self.scaling_ = Scaling.of(X, "std" if self.standardize else None)
        rows = self.scaling_.apply(X)
        rng = np.random.default_rng(draw_seed(self.random_state))
        view = rows
        if d > _LEAST_SEARCH_WIDTH:
            view = matmul(rows, principal_axes(rows - rows.mean(axis=0))[1][:width].T)
        if dimension == "auto":
            r, tried = self._choose_dimension(rows, view, rng)
        else:
            r = tried = dimension
        self.subspace_dim_ = r
        # Flats may be found more surely at another dimension than their own: lines, as blobs.
        searches = [r] * self.n_init + [tried] * (tried != r)
        starts = track(searches, "ORCLUS", len(searches))
        runs = [Flats.of(rows, self._run(view, searched, rng), r) for searched in starts]
        flats = min(runs, key=lambda run: run.nearest(rows)[1])
        self.labels_, used = drop_empty_clusters(flats.nearest(rows)[0])
        self.flats_ = Flats(flats.means[used], flats.bases[used])
        dimensions = [self.subspace_dim_] * len(used)
        if dimension == "auto":  # A line among planes is described as a line.
            own = (Gaussian.of(rows[group]).dimension for group in group_rows(self.labels_))
            dimensions = [min(r or d, self.subspace_dim_) for r in own]
        self._fit_flats(X, dimensions, self.scaling_)
        self._warn_if_fewer(X, self.n_clusters)

    def _search_width(self, dimension: int) -> int:
        """The principal components that k flats span. More would add only noise and cost."""
        return max(_LEAST_SEARCH_WIDTH, self.n_clusters * (dimension + 1))

    def _run(self, X: Array, dimension: int, rng: np.random.Generator) -> Array:
        """Return labels, from the leading columns of X."""
        X = np.ascontiguousarray(X[:, : self._search_width(dimension)])
        dimension = min(dimension, X.shape[1] - 1)
        (n, d), k = X.shape, self.n_clusters
        count = first_count = min(n, _SEEDS_PER_CLUSTER * k)
        flats = Flats(X[rng.choice(n, count, replace=False)], np.empty((count, d, 0)))
        while True:
            count = max(k, int(count * self.alpha))
            # The weak directions fall from d as geometrically as the clusters do.
            progress = np.log(first_count / count) / np.log(first_count / k) if count > k else 1
            n_weak = round(d * ((d - dimension) / d) ** progress)
            flats = Moments.of(X, flats.nearest(X)[0]).merged(count, n_weak).flats(d - n_weak)
            if count == k:
                return flats.nearest(X)[0]

    def _choose_dimension(self, X: Array, view: Array, rng: np.random.Generator) -> tuple[int, int]:
        """Return the dimension of the best flats, and that of the trial which found them."""
        size = max(_TRIAL_ROWS, _SEEDS_PER_CLUSTER * self.n_clusters)
        if len(X) > size:
            sample = rng.choice(len(X), size, replace=False)
            X, view = X[sample], view[sample]
        standard = Scaling.of(X, "std").apply(X)
        best, tried, most, failures = 0, 0, 0.0, 0
        for dimension in [0, *(r for r in _TRIAL_DIMENSIONS if r < X.shape[1])]:
            groups = group_rows(self._run(view, dimension, rng))
            flats = [Gaussian.of(standard[rows]) for rows in groups if len(rows)]
            failures += 1
            if (gain := assign(standard, flats, 0)[1]) > _LEAST_IMPROVEMENT * most:
                best = max(flat.dimension or 0 for flat in flats)
                tried, most, failures = dimension, gain, 0
            if failures == _TRIALS_WITHOUT_GAIN:
                break
            if best == dimension and all(flat.dimension for flat in flats):
                break  # Each cluster is flat, and none needs more directions than it had.
        return best, tried
