"""ClusterGAN: a generator fed with a cluster and noise, and an encoder that recovers both."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fastsc.deep.augment import Augmentation
from fastsc.deep.generative.base import Generative
from fastsc.deep.loop import Objective, Run, Stage, Terms
from fastsc.deep.network import Architecture
from fastsc.deep.pretrained import Epochs
from fastsc.pipeline.parameters import Count, NonNegative, Positive

_NOISE_DEVIATION = 0.1
_GRADIENT_PENALTY = 10.0
_ADAM = {"betas": (0.5, 0.9)}


class ClusterGAN(Generative):
    """A Wasserstein GAN whose latent is a one-hot cluster beside a little Gaussian noise.

    The encoder learns to recover both from the fakes, and then labels the real rows. There is no
    pretraining, and results vary with the seed more than other models' do. A code is the noise
    followed by the cluster's logits. The other parameters are those of `Pretrained`.

    Parameters
    ----------
    n_clusters : int, default=8
    code_size : int, default=5
        The size of the noise.
    recovery_weight : float, default=10
    critic_steps : int, default=3

    References
    ----------
    Mukherjee, Asnani, Lin and Kannan, "ClusterGAN: latent space clustering in generative
    adversarial networks", AAAI 2019.
    """

    code_size: Count | None = 5
    recovery_weight: NonNegative = 10.0
    critic_steps: Count = 3
    epochs: Epochs = 100
    learning_rate: Positive = 1e-3
    encoder: Literal["auto", "mlp", "conv"] = "auto"
    decoder: nn.Module | None = field(default=None, init=False)
    augmentation: Literal["auto"] | Augmentation | None = field(default=None, init=False)
    pretrained: Any = field(default=None, init=False)
    pretrain_epochs: Epochs = field(default=0, init=False)
    pretrain_learning_rate: Positive = field(default=1e-3, init=False)
    patience: Count | None = field(default=None, init=False)

    _design: ClassVar[Mapping[str, Any]] = {"activation": "leaky"}

    def _usual_sizes(self, kind: str) -> tuple[int, ...]:
        return (128, 128) if kind == "mlp" else super()._usual_sizes(kind)

    def _architecture(self, n_features: int) -> Architecture:
        usual = super()._architecture(n_features)
        return replace(usual, code_size=usual.code_size + self.n_clusters)

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        return {"critic": replace(architecture, code_size=1).modules()[0]}

    def _probabilities(self, heads: Any, codes: Tensor) -> Tensor:
        return codes[:, -self.n_clusters :].softmax(dim=1)

    def _decode(self, codes: Any) -> Any:
        noise, logits = codes[:, : -self.n_clusters], codes[:, -self.n_clusters :]
        one_hot = logits == logits.max(axis=1, keepdims=True)
        return super()._decode(np.c_[noise, one_hot].astype(np.float32))

    def _stages(self, run: Run) -> Sequence[Stage]:
        def players(*modules: nn.Module) -> Any:
            return lambda run: nn.ModuleList(modules).parameters()

        network, rate = run.network, self.learning_rate
        game = [
            Objective(
                self._critic_loss, players(network.heads), rate, _ADAM, self.critic_steps, True
            ),
            Objective(self._loss, players(network.encoder, network.decoder), rate, _ADAM, 1, True),
        ]
        return [Stage("game", self.epochs, game, self._batch_size(len(run.X)))]

    def _latent(self, size: int, clusters: Tensor, generator: torch.Generator) -> Tensor:
        noise = torch.randn(len(clusters), size - self.n_clusters, generator=generator)
        one_hot = functional.one_hot(clusters, self.n_clusters)
        return torch.cat([_NOISE_DEVIATION * noise.to(clusters.device), one_hot], dim=1)

    def _fakes(self, run: Run, count: int) -> tuple[Tensor, Tensor]:
        size = run.network.architecture.code_size
        latent = self._latent(size, run.integers(self.n_clusters, count), run.generator)
        return run.network.decode(latent), latent

    def _judge(self, run: Run, rows: Tensor) -> Tensor:
        return run.network.heads.critic(run.network.architecture.present(rows))

    def _critic_loss(self, run: Run, rows: Tensor) -> Terms:
        real = run.X[run.integers(len(run.X), len(rows))]  # Each of the critic's steps sees others.
        with torch.no_grad():
            fake, _ = self._fakes(run, len(rows))
        between = real.lerp(fake, run.uniform(len(rows), 1)).requires_grad_()
        (slope,) = torch.autograd.grad(self._judge(run, between).sum(), between, create_graph=True)
        on_real, on_fake = self._judge(run, torch.cat([real, fake])).chunk(2)
        return {
            "critic": on_fake.mean() - on_real.mean(),
            "gradient": _GRADIENT_PENALTY * (slope.norm(dim=1) - 1).square().mean(),
        }

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        fake, latent = self._fakes(run, len(rows))
        codes, k = run.network.encode(fake), self.n_clusters
        error = functional.mse_loss(codes[:, :-k], latent[:, :-k])
        error = error + functional.cross_entropy(codes[:, -k:], latent[:, -k:])
        return {
            "generator": -self._judge(run, fake).mean(),
            "recovery": self.recovery_weight * error,
        }

    def _draw(self, heads: Any, outputs: Tensor, generator: torch.Generator) -> Tensor:
        return self._latent(self.embedding_.shape[1], outputs, generator)
