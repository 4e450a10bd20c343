"""Layers that mix each node's features with its neighbours'. `edges` has the shape (2, m)."""

import torch
from torch import Tensor, nn

from fastsc._arrays import Rows
from fastsc.blocks.laplacians import normalized_adjacency


def graph_filter(adjacency: Rows) -> tuple[Tensor, Tensor]:
    """Return the edges and the weights of ``D^-1/2 (A + I) D^-1/2``."""
    entries = normalized_adjacency(adjacency).tocoo()
    edges = torch.stack([torch.tensor(ends, dtype=torch.int64) for ends in entries.coords])
    return edges, torch.tensor(entries.data, dtype=torch.float32)


def propagate(features: Tensor, edges: Tensor, weights: Tensor) -> Tensor:
    """Return, for each node i, the weighted sum of the features of j over the edges (i, j).

    After a dense layer, and with `graph_filter`'s weights, this is a graph convolution.
    """
    shape = (len(features),) * 2
    with torch.autocast(features.device.type, enabled=False):
        matrix = torch.sparse_coo_tensor(edges, weights.float(), shape, check_invariants=False)
        return torch.sparse.mm(matrix, features.float())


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
