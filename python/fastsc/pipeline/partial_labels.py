"""Reading the few labels that a user knows."""

from typing import Any

import numpy as np
import pandas as pd

from fastsc._arrays import Array


def check_partial_labels(labels: Any, n_rows: int, n_clusters: int | None) -> tuple[Array, Array]:
    """Return each row's class number, or -1, and the sorted classes that the numbers stand for.

    -1, NaN, None and the empty string mean unknown.

    >>> check_partial_labels(["b", None, "a", "b"], 4, 3)
    (array([ 1, -1,  0,  1]), array(['a', 'b'], dtype=object))
    """
    values = np.asarray(labels, object)
    if values.shape != (n_rows,):
        raise ValueError(
            f"partial_labels needs one entry for each of the {n_rows} rows, with -1 where the "
            f"label is unknown; got shape {values.shape}."
        )
    series = pd.Series(values)
    codes, classes = pd.factorize(series.mask(series.isin([-1, "-1", ""])), sort=True)
    if n_clusters is not None and len(classes) > n_clusters:
        raise ValueError(
            f"partial_labels names {len(classes)} classes, more than n_clusters={n_clusters}. "
            "Unknown labels must be -1, NaN or None."
        )
    return codes, np.asarray(classes, object)
