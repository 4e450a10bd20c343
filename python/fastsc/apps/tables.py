"""Rows that need no preparation: tables and images."""

import dataclasses
from typing import Any

import fastsc
from fastsc._arrays import as_rows
from fastsc.apps import stored
from fastsc.apps.fitting import as_dataset, estimator, fit, placed
from fastsc.apps.result import Result
from fastsc.apps.scaling import side_by_side
from fastsc.fusion.estimator import Fusing
from fastsc.io.dataset import Dataset
from fastsc.pipeline.estimator import Estimator
from fastsc.pipeline.views import ViewsInput, typical_length


def cluster_table(
    table: Any,
    n_clusters: int | None = None,
    *,
    model: Estimator | None = None,
    scheduler: str | None = None,
    **parameters: Any,
) -> Result:
    """Cluster the rows of a matrix, a DataFrame or a list of views.

    A DataFrame's columns of ids, known classes and text are set aside, as those of a file are.
    `scheduler` is the address of a Dask scheduler to do the work.

    Examples
    --------
    >>> from fastsc import apps, datasets
    >>> X, _ = datasets.make_subspaces(random_state=0)
    >>> apps.cluster_table(X, 3, random_state=0).n_clusters
    3
    """
    return _cluster(as_dataset(table, "table"), estimator(model, n_clusters, parameters), scheduler)


def cluster_images(
    images: Any, n_clusters: int | None = None, *, model: Estimator | None = None, **parameters: Any
) -> Result:
    """Cluster aligned pictures of faces or objects by their pixels.

    `images` is a folder, or an array of n x height x width, with a last axis of 3 for colour.
    """
    data = dataclasses.replace(as_dataset(images, "images"), feature_names=None)
    chosen = estimator(model, n_clusters, parameters)
    # SketchSSCTV's image_shape is the grid that the rows form, not the shape of each.
    if getattr(chosen, "image_shape", ()) is None and not isinstance(chosen, fastsc.SketchSSCTV):
        chosen.set_params(image_shape=data.image_shape)
    return _cluster(data, chosen)


def _cluster(data: Dataset, model: Estimator, scheduler: str | None = None) -> Result:
    rows, steps, units = data.named(), [], None
    if isinstance(rows, list) and not isinstance(model, Fusing | ViewsInput):
        units = [typical_length(as_rows(view)) for view in rows]
        rows = side_by_side(rows, units)
        steps.append(f"Scaled the views alike and joined them, for {type(model).__name__}.")
    with placed(rows, scheduler, model) as blocks:
        result = fit(data, model, blocks, steps)
    stored.remember(model, data, view_units=units)
    return result
