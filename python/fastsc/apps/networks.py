"""Communities in a network whose nodes have attributes."""

import inspect
import os
from typing import Any

import numpy as np
from scipy import sparse

from fastsc._arrays import Csr
from fastsc.apps.fitting import as_dataset, estimator, fit
from fastsc.apps.result import Result
from fastsc.io.dataset import Dataset
from fastsc.io.edges import adjacency, load_edges
from fastsc.pipeline.estimator import Estimator


def find_communities(
    attributes: Any,
    edges: Any,
    n_clusters: int | None = None,
    *,
    model: Estimator | None = None,
    **parameters: Any,
) -> Result:
    """Group the nodes of a network by their attributes and their links together.

    `attributes` has a row for each node. `edges` is the path of an edge list, an array of pairs of
    row numbers from 0, or a sparse adjacency matrix. Links count in both directions.
    """
    data = as_dataset(attributes, getattr(attributes, "kind", "table"))
    chosen = estimator(model, n_clusters, parameters)
    if not takes_edges(chosen):
        raise ValueError(f"{type(chosen).__name__} cannot use edges. The default method can.")
    return fit(data, chosen, data.X, [], adjacency=_links(edges, data))


def takes_edges(model: Estimator) -> bool:
    """Return whether the model's `fit` can be given a graph."""
    return "adjacency" in inspect.signature(model.fit).parameters


def _links(edges: Any, nodes: Dataset) -> Csr:
    if isinstance(edges, str | os.PathLike):
        return load_edges(edges, nodes)
    if sparse.issparse(edges):
        directed = sparse.csr_array(edges)
        return directed.maximum(directed.T)
    return adjacency(np.asarray(edges), nodes.n_rows)
