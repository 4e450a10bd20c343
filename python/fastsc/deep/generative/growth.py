"""Where the generative trees split next, and how each split starts.

Halving the fullest leaf by 2-means cuts through classes, and a tree never mends that. So the splits
start along the borders of one flat clustering, and training moves them from there.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.cluster import hierarchy
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from fastsc._arrays import Array
from fastsc.deep.centers import first_clusters
from fastsc.deep.hardware import to_numpy
from fastsc.deep.loop import Run


class Split(NamedTuple):
    """The node that was split, and the logit of its first child as ``codes @ weight + bias``."""

    node: int
    weight: Tensor
    bias: Tensor


def plant(run: Run, codes: Array, n_clusters: int) -> None:
    """Start a tree of one node, which is the home of all the flat clusters."""
    labels, centers = first_clusters(run, codes, n_clusters)
    run.state.update(splits=[], homes=[0] * n_clusters)
    run.state.update(labels=run.tensor(labels, torch.int64), centers=run.tensor(centers))


def grow(run: Run, codes: Array) -> Split:
    """Split the fullest leaf that holds several flat clusters, by Ward's linkage of those."""
    centers, homes = to_numpy(run.state["centers"]), np.array(run.state["homes"])
    # The centres count as rows, so that no side is empty.
    points = np.concatenate([codes, centers]).astype(float)
    labels = np.r_[to_numpy(run.state["labels"]), np.arange(len(centers))]
    node = int((np.bincount(homes[labels]) * (np.bincount(homes) > 1)).argmax())
    inside, own = homes[labels] == node, np.flatnonzero(homes == node)
    first_child = 2 * len(run.state["splits"]) + 1
    homes[own] = first_child + 1
    homes[own[hierarchy.to_tree(hierarchy.ward(centers[own])).left.pre_order()]] = first_child
    border = LogisticRegression(solver="liblinear", intercept_scaling=10, random_state=0)
    border.fit(points[inside], homes[labels[inside]] == first_child)
    run.state["homes"] = homes.tolist()
    run.state["splits"].append(node)
    return Split(node, run.tensor(border.coef_), run.tensor(border.intercept_))
