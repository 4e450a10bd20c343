"""Multi-VAE: one cluster variable that all views share, and a Gaussian that each has alone."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from fastsc.deep import layers, losses
from fastsc.deep.centers import kmeans_centers, set_code_scale
from fastsc.deep.generative.base import Variational, drawn
from fastsc.deep.heads import point_at
from fastsc.deep.loop import Run, Terms
from fastsc.deep.network import Architecture
from fastsc.deep.side_inputs import MultiView
from fastsc.pipeline.parameters import NonNegative

_TEMPERATURE = 0.67
_FIRST_LOG_VARIANCE = -3.0
_GUESS_WIDTH = 256
_HIDDEN_SHARE = 0.4  # Of the views, when learning to guess their codes from the others.


class MultiVAE(MultiView, Variational):
    """A variational autoencoder for views: each decodes from the shared cluster and its own style.

    The information in either variable is held to a capacity, which rises over the first half of
    training. `clean` fills in a row's missing views, through a small network that guesses their
    codes from the others'. The other parameters are those of `Variational` and `MultiView`.

    Parameters
    ----------
    n_clusters : int, default=8
    capacity : float, default=10
        The nats in each view's style.
    capacity_weight : float, default=3

    References
    ----------
    Xu, Ren, Tang, Pu, Zhu, Zeng and He, "Multi-VAE: learning disentangled view-common and
    view-peculiar visual representations for multi-view clustering", ICCV 2021.
    """

    capacity: NonNegative = 10.0
    capacity_weight: NonNegative = 3.0

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        count = len(architecture.view_widths)
        size = architecture.code_size * count
        return {
            "clusters": nn.Linear(size, self.n_clusters),
            "centers": nn.Linear(self.n_clusters, size, bias=False),
            "spread": layers.zeroed(nn.Linear(size, size)),
            "guess": layers.mlp((size + count, _GUESS_WIDTH, _GUESS_WIDTH, size)),
        }

    def _probabilities(self, heads: Any, codes: Tensor) -> Tensor:
        return heads.clusters(codes).softmax(dim=1)

    def _start(self, run: Run) -> None:
        heads = run.network.heads
        codes = set_code_scale(run, (2 * heads.spread.in_features) ** 0.5)
        self._measure_noise(run)
        centers = kmeans_centers(run, codes, self.n_clusters)
        point_at(heads.clusters, centers, 10 / heads.spread.in_features)
        heads.centers.weight.data.copy_(centers.T)

    def _guess(self, heads: Any, codes: Tensor, is_hidden: Tensor) -> Tensor:
        """Return the codes, with those of the hidden views guessed from the others."""
        entries = is_hidden.repeat_interleave(codes.shape[1] // self._n_views, dim=1)
        guessed = heads.guess(torch.cat([codes.masked_fill(entries, 0), is_hidden], dim=1))
        return torch.where(entries, guessed, codes)

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        batch, heads = run.X[rows], run.network.heads
        codes = run.network.encode(self._augmented(run, batch))
        logs = heads.clusters(codes).log_softmax(dim=1)
        gumbel = -(-run.uniform(*logs.shape).clamp(min=1e-10).log()).log()
        cluster = ((logs + gumbel) / _TEMPERATURE).softmax(dim=1)
        style = codes - heads.centers(logs.exp())
        log_variance = heads.spread(codes) + _FIRST_LOG_VARIANCE
        latent = heads.centers(cluster) + drawn(style, log_variance, run.generator)

        by_view = (x.unflatten(1, (self._n_views, -1)) for x in (style, log_variance))
        in_styles = losses.gaussian_divergence(*by_view, *style.new_zeros(2)).mean(dim=0)
        in_cluster = (logs.exp() * logs).sum(dim=1).mean() + (most := math.log(self.n_clusters))
        share = min(1, 2 * (run.epoch + 1) / self.epochs)
        is_hidden = run.uniform(len(rows), self._n_views) < _HIDDEN_SHARE
        guessed = self._guess(heads, codes.detach(), is_hidden)
        return {
            "reconstruction": self._surprise(run, latent, batch).mean(),
            "styles": self.capacity_weight * (in_styles - share * self.capacity).abs().sum(),
            "clusters": self.capacity_weight * self._n_views * (in_cluster - share * most).abs(),
            "guess": (guessed - codes.detach()).square().mean(),
        }

    def _likeliest(self, network: Any, known: Tensor, gaps: Tensor) -> Tensor:
        is_hidden = torch.stack([x.all(dim=1) for x in gaps.split(self.view_widths_, dim=1)], dim=1)
        return self._guess(network.heads, super()._likeliest(network, known, gaps), is_hidden)

    def _draw(self, heads: Any, outputs: Tensor, generator: torch.Generator) -> Tensor:
        centers = heads.centers.weight.T[outputs]
        return drawn(centers, torch.zeros_like(centers), generator)
