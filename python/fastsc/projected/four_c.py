"""4C: density-connected clusters of correlated rows."""

from typing import Annotated, Literal

import numpy as np

from fastsc import _core
from fastsc._arrays import Array, as_rows
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.blocks.products import matmul
from fastsc.linalg import row_space
from fastsc.pipeline.parameters import Count, Positive, PositiveFraction, Range
from fastsc.projected.flats import FlatEstimator, group_rows
from fastsc.projected.mixture import Gaussian, assign, complete_flats
from fastsc.projected.radius import DEFAULT_MIN_SAMPLES, Trials, best_radius
from fastsc.projected.readable import Scaling, drop_empty_clusters

# With many columns a row costs the cube of its neighbours, so the automatic radius holds fewer.
_MANY_COLUMNS = 24
_MOST_WIDE_NEIGHBORS = 64
_RADIUS_STEP = 1.25


class FourC(FlatEstimator):
    """Find clusters that lie on lines, planes and higher flats, as linear equations.

    PCA of each row's neighbourhood gives its strong directions. Two rows are neighbours if each is
    near the other along those, and DBSCAN does the rest. It needs no cluster count and leaves noise
    out. It suits up to a few dozen columns; memory is linear in the rows.

    Parameters
    ----------
    eps : float or "auto", default="auto"
        The radius of a neighbourhood, in the units of X: well above the clusters' thickness, and
        below the gaps between them. "auto" standardises the columns and tries radii on a sample of
        the rows. It grows each cluster over all the rows that meet its equations, which joins the
        pieces of flats that cross, and keeps the radius whose flats compress the rows best.
    min_samples : int or None, default=None
        Aligned neighbours that make a row core. None is 10; with "auto", 1 in 200 rows if more.
    max_dimension : int or None, default=None
        The most strong directions of a core row. None is one below the number of columns that
        vary; with "auto" it allows them all, so clusters that are not flat are found as well.
    delta : float, default=0.1
        A direction is strong from this share of the largest local variance. Raise it for thicker
        clusters.
    kappa : float, default=20
        Squared distances along weak directions count this many times. Raise it to part clusters
        that cross.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        -1 is noise.
    clusters_ : list of FlatCluster
        With `members`, `dimension`, `mean`, `basis`, `residual` and `equations`.
    local_dimensions_ : ndarray of shape (n_samples,)
    core_sample_indices_ : ndarray
        With "auto", these are of the sample, and a row has its nearest sampled row's dimension.
    eps_, min_samples_, scale_
        What was used. `eps_` applies to ``X / scale_``.

    References
    ----------
    Böhm, Kailing, Kröger and Zimek, "Computing clusters of correlation connected objects",
    SIGMOD 2004.

    Examples
    --------
    >>> t = np.linspace(0, 1, 200)
    >>> FourC().fit(np.column_stack([t, 3 - 0.5 * t])).clusters_[0].dimension
    1
    """

    eps: Positive | Literal["auto"] = "auto"
    min_samples: Count | None = None
    max_dimension: Count | None = None
    delta: PositiveFraction = 0.1
    kappa: Annotated[float, Range(1)] = 20.0

    def _fit(self, X: Array) -> None:
        varying = X.min(axis=0) < X.max(axis=0)
        if self.eps == "auto":
            varying[0] |= not varying.any()
            scaling = Scaling.of(X, "std")
            self.scale_ = scaling.scale
            dimensions = self._fit_automatic(as_rows(scaling.apply(X)[:, varying]))
        else:
            scaling = Scaling.of(X, None)
            self.scale_ = np.ones(X.shape[1])
            self.eps_, self.min_samples_ = self.eps, self.min_samples or DEFAULT_MIN_SAMPLES
            most = self.max_dimension or max(0, int(varying.sum()) - 1)
            dimensions = self._fit_given(as_rows(X, np.float64), most)
        self._fit_flats(X, dimensions, scaling)

    def _fit_given(self, X: Array, max_dimension: int) -> list[int]:
        """Run 4C itself, and return the commonest dimension among each cluster's cores."""
        self.labels_, is_core, self.local_dimensions_ = _core.four_c(
            X, self.eps_, self.min_samples_, max_dimension, self.delta, self.kappa
        )
        self.core_sample_indices_ = np.flatnonzero(is_core)
        local = self.local_dimensions_[is_core]
        return [
            int(np.bincount(local[rows]).argmax()) for rows in group_rows(self.labels_[is_core])
        ]

    def _fit_automatic(self, X: Array) -> list[int]:
        """Try radii on a sample, label all rows by the best flats, and return their dimensions."""
        trials = Trials.of(X, self.min_samples)
        rows, count, d = trials.rows, trials.min_samples, X.shape[1]
        most = self.max_dimension or d
        most_neighbors = _MOST_WIDE_NEIGHBORS if d > _MANY_COLUMNS else len(rows) // 3
        low = float(np.quantile(trials.reach(count), 0.2))
        high = float(np.median(trials.reach(max(most_neighbors, 2 * count))))

        # 4C is blind to rotations, and wide rows span no more dimensions than there are of them.
        spanned = matmul(rows, row_space(rows).Vt.T) if d > 2 * len(rows) and rows.any() else rows

        def attempt(eps: float) -> tuple[tuple[list[Gaussian], int], Array, Array]:
            labels, is_core, local = _core.four_c(spanned, eps, count, most, self.delta, self.kappa)
            return complete_flats(rows, labels, count, most), is_core, local

        self.eps_ = best_radius(
            low, high, _RADIUS_STEP, lambda eps: assign(rows, *attempt(eps)[0])[1]
        )
        self.min_samples_ = self.min_samples or round(count * trials.weight)
        (flats, n_noise), is_core, local = attempt(self.eps_)
        self.labels_, used = drop_empty_clusters(assign(X, flats, n_noise)[0])
        self.core_sample_indices_ = trials.indices[is_core]
        self.local_dimensions_ = local[nearest_neighbors(rows, 1, queries=X).indices[:, 0]]
        return [flats[c].dimension or d for c in used]
