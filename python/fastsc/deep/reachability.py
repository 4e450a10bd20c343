"""Density-connected distances, and the clusters that they make stable."""

import heapq
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.sparse.csgraph import connected_components

from fastsc._arrays import Array
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.blocks.products import matmul
from fastsc.deep.tree import ClusterTree

_ENTRIES_IN_A_TILE = 2**22


def _spanning_edges(X: Array, core: Array) -> Array:
    """Return edges, in two rows, that hold a minimum spanning tree of mutual reachability.

    In each of Borůvka's rounds, every component but the largest takes its shortest way out.
    """
    n = len(X)
    X = X - X.mean(axis=0)
    lengths, floors = torch.tensor(np.square(X).sum(axis=1)), torch.tensor(core**2)
    edges, components = np.empty((2, 0), int), np.arange(n)
    nearest, reach = np.arange(n), np.zeros(n)
    while components.any():
        is_small = components != np.bincount(components).argmax()
        # A row's nearest outsider stays so until the two are joined.
        stale = np.flatnonzero(is_small & (components[nearest] == components))
        owners = torch.tensor(components)
        for rows in np.array_split(stale, len(stale) * n // _ENTRIES_IN_A_TILE + 1):
            tile = (
                torch.from_numpy(matmul(-2 * X[rows], X.T)).add_(lengths).add_(lengths[rows, None])
            )
            tile.clamp_(min=floors).masked_fill_(owners == owners[rows, None], torch.inf)
            reach[rows], nearest[rows] = (part.numpy() for part in tile.min(dim=1))
        small = np.flatnonzero(is_small)
        small = small[np.argsort(np.maximum(reach, core**2)[small], kind="stable")]
        best = small[np.unique(components[small], return_index=True)[1]]
        edges = np.hstack([edges, [best, nearest[best]]])
        graph = sparse.coo_array((np.ones(edges.shape[1]), tuple(edges)), (n, n))
        components = connected_components(graph, directed=False)[1]
    return edges


def reachability_linkage(X: Array, min_samples: int) -> Array:
    """Return SciPy's linkage matrix for single linkage on mutual reachability.

    That is the largest of two rows' distance and each one's distance to its `min_samples`-th
    nearest row, itself included. Takes O(n² d) time and O(n d) memory.
    """
    n, count = len(X), min(min_samples, len(X)) - 1
    core = (
        nearest_neighbors(X, count).values[:, -1].astype(X.dtype) if count else np.zeros(n, X.dtype)
    )
    a, b = _spanning_edges(X, core)
    heights = np.maximum.reduce([np.linalg.norm(X[a] - X[b], axis=1), core[a], core[b]])
    sets, top, merges = hierarchy.DisjointSet(range(n)), list(range(n)), list[tuple[float, ...]]()
    for edge in np.argsort(heights, kind="stable"):
        i, j = sets[int(a[edge])], sets[int(b[edge])]
        if sets.merge(i, j):
            merges.append((top[i], top[j], heights[edge], sets.subset_size(i)))
            top[sets[i]] = n + len(merges) - 1
    return np.array(merges, np.float64)


def _layout(linkage: Array) -> tuple[Array, Array, Array]:
    """Return each node's children, size, and first place when each node's rows lie side by side."""
    n = len(linkage) + 1
    children = np.vstack([np.full((n, 2), -1), linkage[:, :2]]).astype(int)
    sizes, starts = np.r_[np.ones(n), linkage[:, 3]].astype(int), np.zeros(2 * n - 1, int)
    for node in range(2 * n - 2, n - 1, -1):
        left, right = children[node]
        starts[left], starts[right] = starts[node], starts[node] + sizes[left]
    return children, sizes, starts


@dataclass(frozen=True)
class Connectivity:
    """The height at which a linkage joins any two rows: the largest gap between their places."""

    places: Array
    gaps: Array
    """``gaps[p]`` lies between the places p - 1 and p."""

    @classmethod
    def of(cls, linkage: Array) -> "Connectivity":
        """Lay out the rows of a linkage."""
        n = len(linkage) + 1
        children, _, starts = _layout(linkage)
        gaps = np.zeros(n + 1, np.float32)
        gaps[starts[children[n:, 1]]] = linkage[:, 2]
        return cls(starts[:n], gaps)

    def among(self, rows: Array) -> Array:
        """Return the distances among distinct rows, in O(n + len(rows)²) time."""
        order = np.argsort(self.places[rows])
        steps = np.r_[
            np.float32(0), np.maximum.reduceat(self.gaps, self.places[rows[order]] + 1)[:-1]
        ]
        upper = np.maximum.accumulate(np.triu(np.broadcast_to(steps, (len(rows),) * 2), 1), axis=1)
        ranks = np.argsort(order)
        return (upper + upper.T)[ranks][:, ranks]


def stable_clusters(linkage: Array, min_size: int) -> tuple[ClusterTree, Array]:
    """Return the tree above the most stable clusters, and each row's leaf in it or -1.

    A node lasts until it splits into two of at least `min_size` rows. Its stability is
    ``size * (1 / that height - 1 / the parent's)``, and disjoint nodes of the greatest sum stay.
    """
    n = len(linkage) + 1
    children, sizes, starts = _layout(linkage)
    heights = np.r_[np.zeros(n), linkage[:, 2]]
    density = 1 / np.maximum(heights, 1e-6 * heights[-1] or 1)
    end = np.arange(2 * n - 1)  # Where each node really splits, or else falls apart.
    best_below = np.zeros(2 * n - 1)
    is_kept = np.ones(2 * n - 1, bool)
    for node in range(n, 2 * n - 1):
        large = [child for child in children[node] if sizes[child] >= max(min_size, 2)]
        if len(large) == 1:
            end[node] = end[large[0]]
        elif large:
            for child in large:
                stability = sizes[child] * (density[end[child]] - density[node])
                is_kept[child] = stability >= best_below[end[child]]
                best_below[node] += max(stability, best_below[end[child]])

    nodes, splits = [2 * n - 2], []
    waiting = [(0, 0)] if best_below[end[-1]] > 0 else []
    while waiting:
        splits.append(heapq.heappop(waiting)[1])
        for child in children[end[nodes[splits[-1]]]]:
            if not is_kept[child]:
                heapq.heappush(waiting, (-end[child], len(nodes)))  # Higher splits come first.
            nodes.append(child)
    tree, by_place = ClusterTree(tuple(splits)), np.full(n, -1, np.int32)
    for label, node in enumerate(np.array(nodes)[tree.leaves]):
        by_place[starts[node] : starts[node] + sizes[node]] = label
    return tree, by_place[starts[:n]]
