"""The binary tree of clusters that the hierarchical models share."""

import functools
from dataclasses import dataclass

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fastsc._arrays import Array
from fastsc.pipeline.parameters import Count, check_value


@dataclass(frozen=True)
class ClusterTree:
    """A binary tree, given by the order in which its nodes were split.

    Node 0 is the root, and splitting the node ``splits[i]`` made the nodes 2i + 1 and 2i + 2.

    >>> tree = ClusterTree((0, 2))
    >>> tree.leaves.tolist(), tree.cut(2).tolist()
    ([1, 3, 4], [0, 1, 1])
    """

    splits: tuple[int, ...] = ()

    @property
    def n_nodes(self) -> int:
        """The number of nodes, leaves included."""
        return 2 * len(self.splits) + 1

    @property
    def leaves(self) -> Array:
        """The nodes that were never split, in ascending order."""
        return np.delete(np.arange(self.n_nodes), self.splits)

    @property
    def parents(self) -> Array:
        """Each node's parent; -1 for the root."""
        return np.r_[-1, np.repeat(self.splits, 2)].astype(int)

    @property
    def siblings(self) -> Array:
        """Each node's sibling; -1 for the root."""
        return np.r_[-1, (np.arange(self.n_nodes - 1) ^ 1) + 1]

    @property
    def holds(self) -> Array:
        """A matrix whose entry (a, b) says that node b is node a or lies under it."""
        return _descent(self).copy()

    def split(self, leaf: int) -> "ClusterTree":
        """Return the tree with two new nodes under that one."""
        return ClusterTree((*self.splits, int(leaf)))

    def prune(self, leaf: int) -> tuple["ClusterTree", Array]:
        """Return the tree without that leaf, and the old number of each of its nodes.

        The leaf's sibling takes their parent's place.
        """
        undone, sibling = (leaf - 1) // 2, self.siblings[leaf]
        old = np.delete(np.arange(self.n_nodes), [leaf, sibling])
        old[self.splits[undone]] = sibling
        new = {int(node): place for place, node in enumerate(old)}
        splits = self.splits[:undone] + self.splits[undone + 1 :]
        return ClusterTree(tuple(new[node] for node in splits)), old

    def cut(self, n_clusters: int) -> Array:
        """Return each leaf's cluster when only the first ``n_clusters - 1`` splits are made."""
        check_value("n_clusters", n_clusters, Count)
        if n_clusters > (most := len(self.splits) + 1):
            raise ValueError(f"The tree has {most} leaves, too few for {n_clusters} clusters.")
        tops = ClusterTree(self.splits[: n_clusters - 1]).leaves
        return self.holds[np.ix_(tops, self.leaves)].argmax(axis=0).astype(np.int32)


@functools.lru_cache(maxsize=4)  # Training asks for it at every step.
def _descent(tree: ClusterTree) -> Array:
    holds = np.eye(tree.n_nodes, dtype=bool)
    for node, parent in enumerate(tree.parents[1:], 1):
        holds[:, node] |= holds[:, parent]
    return holds


class Hierarchical:
    """For estimators with a `tree_`, and `leaf_labels_`: each row's place in its leaves, or -1."""

    tree_: ClusterTree
    leaf_labels_: Array

    def labels_at(self, n_clusters: int) -> Array:
        """Return the fitted rows' labels with the tree cut into that many clusters. Cuts nest."""
        check_is_fitted(self)
        return np.append(self.tree_.cut(n_clusters), np.int32(-1))[self.leaf_labels_]
