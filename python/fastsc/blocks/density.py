"""Density: DBSCAN, and the dip test for more than one mode."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastsc import _core
from fastsc._arrays import Array, Rows, as_rows, to_dense
from fastsc._runtime import block


class DensityClusters(NamedTuple):
    """Each row's cluster or -1, and whether it is a core row."""

    labels: Array
    is_core: Array


class DipTest(NamedTuple):
    """The dip, the chance of one as large under a single mode, and the modal interval."""

    dip: float
    p_value: float
    modal_interval: tuple[float, float]


@block
def dbscan(X: Rows, eps: float, min_samples: int = 5) -> DensityClusters:
    """Cluster by density. A row is core if `min_samples` rows, itself included, are within `eps`.

    Clusters are components of core rows, numbered by their first core row. A border row joins the
    lowest-numbered one that it touches. Memory is O(n d), whatever `eps` is.

    >>> dbscan([[0.0], [1.0], [9.0], [10.0], [20.0]], eps=1, min_samples=2).labels.tolist()
    [0, 0, 1, 1, -1]
    """
    return DensityClusters(*_core.dbscan(as_rows(to_dense(X), np.float64), eps, min_samples))


@block
def dip_test(values: ArrayLike) -> DipTest:
    """Test whether 1-D values have a single mode (Hartigan and Hartigan, 1985).

    The dip is the largest gap between the empirical CDF and the nearest unimodal CDF: from 0 for
    constant values, or 1 / (2 n) for evenly spaced ones, to 0.25. Takes O(n log n) time.

    >>> dip_test([1] * 10 + [2] * 10).dip
    0.25
    """
    values = np.asarray(values, np.float64)
    if values.ndim != 1:
        raise ValueError(f"The dip test takes 1-D values, got shape {values.shape}.")
    return DipTest(*_core.dip_test(values))
