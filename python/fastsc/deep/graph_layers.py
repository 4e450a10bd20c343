"""Layers that mix each node's features with its neighbours'. `edges` has the shape (2, m)."""

import torch
from scipy import sparse
from torch import Tensor, nn

from fastsc._arrays import Csr, Rows, as_rows
from fastsc.blocks.laplacians import normalized_adjacency
from fastsc.deep.hardware import to_numpy


def graph_filter(adjacency: Rows, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the edges and the weights of ``D^-1/2 (A + I) D^-1/2``."""
    return sparse_tensors(normalized_adjacency(adjacency), device)


def some_neighbors(graph: tuple[Tensor, Tensor], rows: Tensor, chances: Tensor) -> Tensor:
    """Draw a neighbour of each of `rows` by its weight, given a number from 0 to 1 for each.

    The edges must be sorted by their first end, and every node must have one.
    """
    (starts, ends), weights = graph
    totals = nn.functional.pad(weights.cpu().double().cumsum(dim=0), (1, 0))
    first, last = (torch.searchsorted(starts, rows + step).cpu() for step in (0, 1))
    drawn = torch.searchsorted(totals, totals[first].lerp(totals[last], chances.cpu().double()))
    return ends[(drawn - 1).clamp(first, last - 1).to(ends.device)]


def sparse_tensors(matrix: Rows, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the positions and the values of a sparse matrix's entries, row by row."""
    entries = matrix.tocsr().tocoo()
    edges = torch.stack([torch.tensor(ends, dtype=torch.int64) for ends in entries.coords])
    return edges.to(device), torch.tensor(entries.data, dtype=torch.float32, device=device)


def sparse_matrix(edges: Tensor, weights: Tensor, n_nodes: int) -> Csr:
    """Undo `sparse_tensors`."""
    entries = to_numpy(weights), tuple(to_numpy(edges))
    return as_rows(sparse.csr_array(entries, shape=(n_nodes, n_nodes)))


def propagate(features: Tensor, edges: Tensor, weights: Tensor) -> Tensor:
    """Return, for each node i, the weighted sum of the features of j over the edges (i, j).

    The edges must be sorted by i. After a dense layer, and with `graph_filter`'s weights, this is
    a graph convolution.
    """
    # A sparse product's gradient by the weights is dense, n x n. A bag's is as long as the edges.
    starts = torch.searchsorted(edges[0], torch.arange(len(features), device=edges.device))
    with torch.autocast(features.device.type, enabled=False):
        return nn.functional.embedding_bag(
            edges[1], features.float(), starts, mode="sum", per_sample_weights=weights.float()
        )


class GraphAttention(nn.Module):
    """``h'_i = sum_j a_ij W h_j``, a being the softmax over j of ``sigmoid(u W h_i + v W h_j)``."""

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        super().__init__()
        self.project = nn.Linear(n_inputs, n_outputs, bias=False)
        self.score = nn.Linear(n_outputs, 2, bias=False)

    def forward(self, features: Tensor, edges: Tensor) -> tuple[Tensor, Tensor]:
        """Return the new features, and the attention on each edge."""
        projected = self.project(features)
        own, other = self.score(projected).float().unbind(dim=1)
        weights = (own[edges[0]] + other[edges[1]]).sigmoid().exp()
        attention = weights / torch.zeros_like(own).index_add(0, edges[0], weights)[edges[0]]
        return propagate(projected, edges, attention), attention

    def mirror(self, features: Tensor, edges: Tensor, attention: Tensor) -> Tensor:
        """Decode, with the transposed weights and the same attention."""
        return propagate(features @ self.project.weight, edges, attention)
