"""HC-MGAN: a tree whose every split is made by two generators that a classifier tells apart."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from fastsc.deep import layers
from fastsc.deep.centers import set_code_scale
from fastsc.deep.generative import growth
from fastsc.deep.generative.base import Generative
from fastsc.deep.hardware import to_numpy
from fastsc.deep.heads import RoutedClustering, reach
from fastsc.deep.loop import Objective, Run, Stage, Terms
from fastsc.deep.network import Architecture
from fastsc.deep.pretrained import Epochs
from fastsc.deep.tree import ClusterTree
from fastsc.pipeline.parameters import NonNegative, Positive

_WIDTH = 64
_ADAM = {"betas": (0.5, 0.999)}
_ROWS_FOR_START = 2000


class _Affine(nn.Module):
    """An affine map, plus an MLP that corrects it."""

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        super().__init__()
        self.plain = layers.zeroed(nn.Linear(n_inputs, n_outputs))
        widths = (n_inputs, _WIDTH, n_outputs)
        self.correction = layers.zeroed(layers.mlp(widths, layers.ACTIVATIONS["leaky"]))

    def forward(self, rows: Tensor) -> Tensor:
        """Return the mapped rows."""
        return self.plain(rows) + self.correction(rows)


class _Split(nn.Module):
    """Each child's generator, discriminator and classifier. A raw split shares the judges."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.generators = nn.ModuleList(_Affine(size, size) for _ in range(2))
        self.discriminators = nn.ModuleList(_Affine(size, 1) for _ in range(2))
        self.classifiers = nn.ModuleList(_Affine(size, 1) for _ in range(2))

    def turn(self, codes: Tensor) -> Tensor:
        """Return the mean of the classifiers' chances that each code is the first child's."""
        return torch.stack([each(codes) for each in self.classifiers]).sigmoid().mean(dim=0)


class HCMGAN(RoutedClustering, Generative):
    """Hierarchical clustering with multi-generator GANs.

    Each row has a weight in each node. The heaviest leaf is split: two generators together imitate
    its rows, and a classifier that learns to tell them apart shares out its weights. Each round of
    refinement then trains a GAN on each child. The paper's GANs draw images, for hours; these draw
    the codes of a pretrained autoencoder, and start from a Gaussian on each side of a flat
    clustering's border. The other parameters are those of `Pretrained`;
    `epochs` is for each split and round.

    Parameters
    ----------
    n_clusters : int, default=8
    refinements : int, default=1
    separation_weight : float, default=1.0
        Of the classifier's cross-entropy in the generators' loss.

    References
    ----------
    de Mello, Assunção and Murai, "Top-down deep clustering with multi-generator GANs", AAAI 2022.
    """

    refinements: Epochs = 1
    separation_weight: NonNegative = 1.0
    epochs: Epochs = 5
    learning_rate: Positive = 2e-3

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        splits = (_Split(architecture.code_size) for _ in range(max(1, self.n_clusters - 1)))
        return {"splits": nn.ModuleList(splits)}

    def _turns(self, heads: Any, codes: Tensor) -> Tensor:
        return torch.cat([split.turn(codes) for split in heads.splits], dim=1)

    def _stages(self, run: Run) -> Sequence[Stage]:
        stages = [self._pretraining(run), Stage("root", 0, [], on_start=self._plant)]
        for split in range(1, self.n_clusters):
            for round_ in range(1 + self.refinements):
                players = [
                    Objective(
                        partial(loss, raw=not round_), own, self.learning_rate, _ADAM, 1, True
                    )
                    for loss, own in [(self._judges_loss, _judges), (self._makers_loss, _makers)]
                ]
                name = f"split {split}" + (f", refinement {round_}" if round_ else "")
                start = self._reweigh if round_ else self._split
                size = self._batch_size(len(run.X))
                on_epoch = None if round_ else _share_judges
                stages.append(Stage(name, self.epochs, players, size, None, start, None, on_epoch))
        return stages

    def _plant(self, run: Run) -> None:
        codes = set_code_scale(run, run.network.architecture.code_size**0.5)
        run.state["codes"] = run.tensor(codes)
        growth.plant(run, codes, self.n_clusters)

    @torch.no_grad()
    def _weights(self, run: Run) -> Tensor:
        tree = ClusterTree(tuple(run.state["splits"]))
        return reach(tree, self._turns(run.network.heads, run.state["codes"])) + 1e-12

    def _reweigh(self, run: Run) -> None:
        run.state["weights"] = self._weights(run)[:, -2:].T.contiguous()

    @torch.no_grad()
    def _split(self, run: Run) -> None:
        start = growth.grow(run, to_numpy(run.state["codes"]))
        run.state["weights"] = self._weights(run)[:, start.node].repeat(2, 1)
        own, split = _real(run, 0, _ROWS_FOR_START), _present(run)
        for classifier in split.classifiers:
            classifier.plain.weight.copy_(start.weight)
            classifier.plain.bias.copy_(start.bias)
        is_first = split.turn(own)[:, 0] > 0.5
        for generator, side in zip(split.generators, (own[is_first], own[~is_first]), strict=True):
            side = side if len(side) else own
            _, values, axes = torch.linalg.svd((side - side.mean(dim=0)).cpu(), full_matrices=False)
            root = axes.T @ (values[:, None] * axes) / len(side) ** 0.5
            generator.plain.weight.copy_(root)
            generator.plain.bias.copy_(side.mean(dim=0))

    def _fakes(self, run: Run, count: int) -> list[Tensor]:
        size = run.state["codes"].shape[1]
        return [generator(run.normal(count, size)) for generator in _present(run).generators]

    def _judges_loss(self, run: Run, rows: Tensor, raw: bool) -> Terms:
        split = _present(run)
        with torch.no_grad():
            fakes = self._fakes(run, len(rows))
        errors = []
        for child, fake in enumerate(fakes):
            judge = split.discriminators[0 if raw else child]
            errors.append(_error(judge(_real(run, child, len(rows))), judge(fake)))
        return {"discriminator": errors[0] + errors[1], "classifier": _confusion(split, fakes, raw)}

    def _makers_loss(self, run: Run, rows: Tensor, raw: bool) -> Terms:
        split, fakes = _present(run), self._fakes(run, len(rows))
        verdicts = [split.discriminators[0 if raw else i](fake) for i, fake in enumerate(fakes)]
        return {
            "generators": functional.softplus(-torch.cat(verdicts)).mean(),
            "separation": self.separation_weight * _confusion(split, fakes, raw),
        }

    def _draw(self, heads: Any, outputs: Tensor, generator: torch.Generator) -> Tensor:
        latent = torch.randn(len(outputs), self.embedding_.shape[1], generator=generator)
        if not self.routes_.splits:
            raise ValueError("With one cluster, HCMGAN has trained no generator.")
        for output in outputs.unique().tolist():
            split, child = divmod(int(self.routes_.leaves[output]) - 1, 2)
            wanted = outputs == output
            latent[wanted] = heads.splits[split].generators[child](latent[wanted])
        return latent


def _present(run: Run) -> Any:
    return run.network.heads.splits[len(run.state["splits"]) - 1]


def _judges(run: Run) -> Iterable[Tensor]:
    return [*_present(run).discriminators.parameters(), *_present(run).classifiers.parameters()]


def _makers(run: Run) -> Iterable[Tensor]:
    return _present(run).generators.parameters()


def _share_judges(run: Run) -> None:
    for pair in (_present(run).discriminators, _present(run).classifiers):
        pair[1].load_state_dict(pair[0].state_dict())


def _real(run: Run, child: int, count: int) -> Tensor:
    """Draw codes by their weights in that child."""
    totals = run.state["weights"][child].cumsum(dim=0)
    places = torch.searchsorted(totals, run.uniform(count) * totals[-1])
    return run.state["codes"][places.clamp(max=len(totals) - 1)]


def _error(first: Tensor, second: Tensor) -> Tensor:
    """Return the cross-entropy of logits that should be high for `first` and low for `second`."""
    return functional.softplus(-first).mean() + functional.softplus(second).mean()


def _confusion(split: Any, fakes: list[Tensor], raw: bool) -> Tensor:
    classifiers = split.classifiers[: 1 if raw else 2]
    return torch.stack([_error(*map(each, fakes)) for each in classifiers]).mean()
