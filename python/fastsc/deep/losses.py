"""The pieces that deep models build their losses from. Rows are samples, and Z holds codes."""

from typing import Any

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


def self_expression(Z: Tensor, mixed: Tensor) -> Tensor:
    """Return the share of ``|Z| ** 2`` that `mixed`, which is ``C Z``, leaves unexplained."""
    return (Z - mixed).square().sum() / Z.square().sum().clamp(min=1e-12)


def unexplained(U: Tensor, mixed: Tensor) -> Tensor:
    """Return `self_expression` of unit rows, which need no passes for their length."""
    return functional.mse_loss(mixed, U, reduction="sum") / len(U)


def smoothness(Z: Tensor, edges: Tensor, weights: Tensor) -> Tensor:
    """Return half the weighted sum of squared distances along `edges`, of shape (2, m)."""
    return weights @ (Z[edges[0]] - Z[edges[1]]).square().sum(dim=1) / 2


def neighbor_gaps(Z: Tensor, partners: Tensor, mean: Tensor) -> Tensor:
    """Return the squared distances from codes to their partners, as a share of those by chance."""
    return self_expression(Z - mean, partners - mean) / 2


def edge_likelihood(Z: Tensor, edges: Tensor) -> Tensor:
    """Return ``-sum(log sigmoid(z_i . z_j))`` over `edges`, of shape (2, m)."""
    return -functional.logsigmoid((Z[edges[0]] * Z[edges[1]]).sum(dim=1)).sum()


def directions(Z: Tensor, n_views: int = 1) -> Tensor:
    """Return centred codes of unit length, to which each of `n_views` equal parts adds alike."""
    parts = Z.unflatten(1, (n_views, -1))
    unit = _CentredUnit.apply(parts).flatten(1)  # type: ignore[no-untyped-call]
    return unit if n_views == 1 else unit * n_views**-0.5


def centred_unit(Z: Tensor) -> tuple[Tensor, Tensor]:
    """Return the centred codes at unit length, and the lengths that they had."""
    U = Z - Z.mean(dim=0)
    lengths = torch.linalg.vector_norm(U, dim=-1, keepdim=True).clamp(min=1e-12)
    return U.div_(lengths), lengths


def through_centred_unit(
    slope: Tensor, U: Tensor, lengths: Tensor, out: Tensor | None = None
) -> Tensor:
    """Return the gradient in Z, from that in U."""
    along = torch.einsum("...d,...d->...", U, slope)[..., None]
    across = torch.addcmul(slope, U, along, value=-1, out=out).div_(lengths)
    return across.sub_(across.mean(dim=0))


class _CentredUnit(torch.autograd.Function):
    """Codes are wide, and autograd would pass over them a dozen times for this gradient."""

    @staticmethod
    def forward(context: Any, Z: Tensor) -> Tensor:
        context.save_for_backward(*(found := centred_unit(Z)))
        return found[0]

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> Tensor:
        return through_centred_unit(slopes[0], *context.saved_tensors)


def residuals(Z: Tensor, bases: Tensor) -> Tensor:
    """Return each row's squared distance to each subspace. `bases` is (k, d, rank), orthonormal."""
    along = torch.einsum("nd,kdr->nkr", Z, bases).square().sum(dim=2)
    return Z.square().sum(dim=1, keepdim=True) - along


def crossing(C: Tensor, labels: Tensor) -> Tensor:
    """Return the mean over rows of the sum of |C| between different clusters."""
    return (C.abs() * (labels[:, None] != labels)).sum() / len(C)


def dependence(A: Tensor, B: Tensor) -> Tensor:
    """Return the linear HSIC of two centred Gram matrices, scaled to lie from 0 to 1."""
    return functional.cosine_similarity(A.flatten(), B.flatten(), dim=0)


def canonical_correlation(A: Tensor, B: Tensor, ridge: float = 1e-3) -> Tensor:
    """Return the mean canonical correlation. `ridge` is a share of the mean variance."""

    def whitened(Z: Tensor) -> Tensor:
        Z = Z - Z.mean(dim=0)
        scatter = Z.T @ Z
        floor = ridge * scatter.diagonal().mean() + 1e-12
        root = torch.linalg.cholesky(scatter + floor * torch.eye(len(scatter), device=Z.device))
        return torch.linalg.solve_triangular(root, Z.T, upper=False)

    return torch.linalg.svdvals(whitened(A) @ whitened(B).T).mean()


def gaussian_divergence(
    mean: Tensor, log_variance: Tensor, prior_mean: Tensor, prior_log_variance: Tensor
) -> Tensor:
    """Return the KL divergence of diagonal Gaussians from their priors, over the last axis."""
    log_ratio = log_variance - prior_log_variance
    offset = (mean - prior_mean).square() * (-prior_log_variance).exp()
    return (log_ratio.exp() + offset - 1 - log_ratio).sum(dim=-1) / 2
