"""VaDE: a variational autoencoder whose prior is a mixture of Gaussians."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from fastsc.deep import layers, losses
from fastsc.deep.centers import first_clusters, set_code_scale
from fastsc.deep.generative.base import Variational, drawn
from fastsc.deep.generative.whitening import Whitening
from fastsc.deep.loop import Run, Terms
from fastsc.deep.network import Architecture
from fastsc.pipeline.parameters import Positive

_FIRST_LOG_VARIANCE = -3.0


class MixturePrior(nn.Module):
    """A mixture of diagonal Gaussians."""

    def __init__(self, n_clusters: int, size: int) -> None:
        super().__init__()
        self.logits = nn.Parameter(torch.zeros(n_clusters))
        self.means = nn.Parameter(torch.zeros(n_clusters, size))
        self.log_variances = nn.Parameter(torch.zeros(n_clusters, size))

    def forward(self, Z: Tensor) -> Tensor:
        """Return the log of each row's posterior for each component."""
        distances = (Z[:, None] - self.means).square() * (-self.log_variances).exp()
        return (self.logits - (distances + self.log_variances).sum(dim=2) / 2).log_softmax(dim=1)

    @torch.no_grad()
    def learn(self, Z: Tensor, labels: Tensor) -> None:
        """Fit each component to the rows with its label. A small one leans to unit variance."""
        members = functional.one_hot(labels, len(self.means)).to(Z)
        sizes = members.sum(dim=0)[:, None]
        self.means.copy_(members.T @ Z / sizes.clamp(min=1))
        scatter = members.T @ (Z - self.means[labels]).square()
        self.log_variances.copy_(((scatter + 1) / (sizes + 1)).log())
        self.logits.copy_((sizes[:, 0] + 1).log())


class VaDE(Variational):
    """Variational deep embedding: each cluster is a Gaussian among the codes.

    The mixture starts from the clusters that `SubspaceClustering` finds in the pretrained codes,
    which are whitened within them. A row is labelled by its mean code. The other parameters are
    those of `Variational` and `Pretrained`.

    Parameters
    ----------
    n_clusters : int, default=8

    References
    ----------
    Jiang, Zheng, Tan, Tang and Zhou, "Variational deep embedding: an unsupervised and generative
    approach to clustering", IJCAI 2017.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> model = VaDE(2, pretrain_epochs=5, epochs=2, random_state=0)
    >>> model.fit(load_digits(n_class=2).images).sample(5, cluster=1).shape
    (5, 8, 8)
    """

    noise: Positive = 3.0

    _decays: ClassVar[bool] = True

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        size = architecture.code_size
        spread = layers.zeroed(layers.mlp((size, 4 * size, size)))
        return {
            "whitening": Whitening(size),
            "prior": MixturePrior(self.n_clusters, size),
            "spread": spread,
        }

    def _probabilities(self, heads: Any, codes: Tensor) -> Tensor:
        return heads.prior(heads.whitening(codes)).exp()

    def _start(self, run: Run) -> None:
        codes = set_code_scale(run, run.network.architecture.code_size**0.5)
        self._measure_noise(run)
        labels, centers = first_clusters(run, codes, self.n_clusters)
        heads = run.network.heads
        heads.whitening.learn(codes, centers[labels])
        heads.prior.learn(heads.whitening(run.tensor(codes)), run.tensor(labels, torch.int64))

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        batch, heads = run.X[rows], run.network.heads
        mean, prior = heads.whitening(run.network.encode(self._augmented(run, batch))), heads.prior
        log_variance = heads.spread(mean) + _FIRST_LOG_VARIANCE
        Z = drawn(mean, log_variance, run.generator)
        logs = prior(Z)
        each = losses.gaussian_divergence(
            mean[:, None], log_variance[:, None], prior.means, prior.log_variances
        )
        return {
            "reconstruction": self._surprise(run, heads.whitening.undo(Z), batch).mean(),
            "codes": (logs.exp() * each).sum(dim=1).mean(),
            "clusters": (logs.exp() * (logs - prior.logits.log_softmax(dim=0))).sum(dim=1).mean(),
        }

    def _draw(self, heads: Any, outputs: Tensor, generator: torch.Generator) -> Tensor:
        Z = drawn(heads.prior.means[outputs], heads.prior.log_variances[outputs], generator)
        return heads.whitening.undo(Z)
