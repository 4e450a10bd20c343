"""Rows that need no preparation: tables and images."""

import dataclasses
from typing import Any

from fastsc.apps import stored
from fastsc.apps.fitting import as_dataset, estimator, fit
from fastsc.apps.result import Result
from fastsc.io.dataset import Dataset
from fastsc.pipeline.estimator import Estimator


def cluster_table(
    table: Any, n_clusters: int | None = None, *, model: Estimator | None = None, **parameters: Any
) -> Result:
    """Cluster the rows of a matrix, a DataFrame or a list of views.

    A DataFrame's columns of ids, known classes and text are set aside, as those of a file are.

    Examples
    --------
    >>> from fastsc import apps, datasets
    >>> X, _ = datasets.make_subspaces(random_state=0)
    >>> apps.cluster_table(X, 3, random_state=0).n_clusters
    3
    """
    return _cluster(as_dataset(table, "table"), estimator(model, n_clusters, parameters))


def cluster_images(
    images: Any, n_clusters: int | None = None, *, model: Estimator | None = None, **parameters: Any
) -> Result:
    """Cluster aligned pictures of faces or objects by their pixels.

    `images` is a folder, or an array of n x height x width, with a last axis of 3 for colour.
    """
    data = dataclasses.replace(as_dataset(images, "images"), feature_names=None)
    chosen = estimator(model, n_clusters, parameters)
    if chosen.get_params().get("image_shape", ()) is None:
        chosen.set_params(image_shape=data.image_shape)
    return _cluster(data, chosen)


def _cluster(data: Dataset, model: Estimator) -> Result:
    result = fit(data, model, data.named(), [])
    stored.remember(model, data)
    return result
