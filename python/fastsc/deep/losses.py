"""The pieces that deep models build their losses from. Rows are samples, and Z holds codes."""

import torch
from torch import Tensor
from torch.nn import functional


def reconstruction(rebuilt: Tensor, rows: Tensor) -> Tensor:
    """Return the mean squared error. Of scaled rows, that is the share of variance lost."""
    return functional.mse_loss(rebuilt, rows)


def squared_distances(Z: Tensor, centers: Tensor) -> Tensor:
    """Return the squared distance from each row to each of a few centres."""
    return (Z[:, None] - centers).square().sum(dim=2)


def pairwise_squared_distances(Z: Tensor) -> Tensor:
    """Return the squared distances among many rows, through their Gram matrix."""
    Z = Z - Z.mean(dim=0)
    lengths = Z.square().sum(dim=1)
    return torch.addmm(lengths[:, None] + lengths, Z, Z.T, alpha=-2).clamp(min=0)


def soft_assignment(Z: Tensor, centers: Tensor) -> Tensor:
    """Return q, proportional to ``1 / (1 + squared distance)``, with rows that add up to 1."""
    kernel = (1 + squared_distances(Z, centers)).reciprocal()
    return kernel / kernel.sum(dim=1, keepdim=True)


def sharpened(q: Tensor) -> Tensor:
    """Return the target p, proportional to ``q ** 2`` over the cluster's size, detached."""
    weights = q.detach().square() / q.detach().sum(dim=0)
    return weights / weights.sum(dim=1, keepdim=True)


def divergence(p: Tensor, q: Tensor) -> Tensor:
    """Return the mean over rows of KL(p || q)."""
    return functional.kl_div(q.log(), p, reduction="batchmean")


def contrast(Z: Tensor, partners: Tensor, temperature: float = 0.5) -> Tensor:
    """Return the cross-entropy of finding each row's partner among all other rows, by cosine."""
    both = functional.normalize(torch.cat([Z, partners]))
    scores = (both @ both.T / temperature).fill_diagonal_(-torch.inf)
    return functional.cross_entropy(scores, torch.arange(len(both), device=Z.device).roll(len(Z)))


def balance(assignments: Tensor) -> Tensor:
    """Return the entropy of the mean assignment: log k if the clusters are used evenly."""
    shares = assignments.mean(dim=0)
    return -(shares * shares.clamp(min=torch.finfo(shares.dtype).tiny).log()).sum()


def self_expression(Z: Tensor, C: Tensor) -> Tensor:
    """Return ``|Z - C Z| ** 2 / 2``."""
    return (Z - C @ Z).square().sum() / 2


def smoothness(Z: Tensor, edges: Tensor, weights: Tensor) -> Tensor:
    """Return half the weighted sum of squared distances along `edges`, of shape (2, m)."""
    return weights @ (Z[edges[0]] - Z[edges[1]]).square().sum(dim=1) / 2


def edge_likelihood(Z: Tensor, edges: Tensor) -> Tensor:
    """Return ``-sum(log sigmoid(z_i . z_j))`` over `edges`, of shape (2, m)."""
    return -functional.logsigmoid((Z[edges[0]] * Z[edges[1]]).sum(dim=1)).sum()
