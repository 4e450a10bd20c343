"""TreeVAE: a variational autoencoder whose latent variables form a tree that grows."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fastsc.deep import layers, losses
from fastsc.deep.centers import set_code_scale
from fastsc.deep.generative import growth
from fastsc.deep.generative.base import Variational, drawn
from fastsc.deep.generative.whitening import Whitening
from fastsc.deep.heads import RoutedClustering, reach
from fastsc.deep.loop import Objective, Run, Stage, Terms
from fastsc.deep.network import Architecture
from fastsc.deep.pretrained import Epochs, finite_codes
from fastsc.deep.tree import ClusterTree
from fastsc.pipeline.parameters import Positive

_WIDTH = 32
_FIRST_LOG_VARIANCE = -3.0


def _correction(n_inputs: int, n_outputs: int) -> nn.Module:
    return layers.zeroed(layers.mlp((n_inputs, _WIDTH, n_outputs)))


class _Node(nn.Module):
    """A latent Gaussian. Each part corrects a plain start: a child is at first its parent."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.transition = _correction(size, 2 * size)
        self.evidence = layers.zeroed(nn.Linear(size, 2 * size))
        self.decoder = _correction(size, size)

    def prior(self, parent: Tensor | None, like: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean and log-variance given the parent's sample; the root has none."""
        if parent is None:
            return torch.zeros_like(like), torch.zeros_like(like)
        shift, log_variance = self.transition(parent).chunk(2, dim=1)
        return parent + shift, log_variance.clamp(-6, 6) + _FIRST_LOG_VARIANCE

    def posterior(self, codes: Tensor, prior: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        """Return the precision-weighted merge of the prior with the estimate from the codes."""
        shift, log_variance = self.evidence(codes).chunk(2, dim=1)
        own, given = (-log_variance.clamp(-6, 6) - _FIRST_LOG_VARIANCE).exp(), (-prior[1]).exp()
        return (own * (codes + shift) + given * prior[0]) / (own + given), -(own + given).log()


class _Routers(nn.Module):
    """The logit of a split's first child: from the node's sample, and from the row's code."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.prior, self.posterior = nn.Linear(size, 1), nn.Linear(size, 1)


class TreeVAE(RoutedClustering, Variational):
    """A tree of latent Gaussians, in which each leaf is a cluster with a decoder of its own.

    The fullest leaf is split, and only the new subtree is trained, until there are `n_clusters`;
    then all is fine-tuned. Splits start at the borders of a flat clustering, and a leaf's decoder
    is a small network of its own before the pretrained one, so that a few epochs are enough. The
    other parameters are those of `Variational` and `Pretrained`.

    Parameters
    ----------
    n_clusters : int, default=8
    split_epochs : int, default=2

    References
    ----------
    Manduchi, Vandenhirtz, Ryser and Vogt, "Tree variational autoencoders", NeurIPS 2023.
    """

    split_epochs: Epochs = 2
    epochs: Epochs = 10
    noise: Positive = 3.0

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        size, n_splits = architecture.code_size, max(1, self.n_clusters - 1)
        return {
            "whitening": Whitening(size),
            "nodes": nn.ModuleList(_Node(size) for _ in range(2 * n_splits + 1)),
            "routers": nn.ModuleList(_Routers(size) for _ in range(n_splits)),
        }

    def _turns(self, heads: Any, codes: Tensor) -> Tensor:
        return torch.cat([each.posterior(codes) for each in heads.routers], dim=1).sigmoid()

    def _stages(self, run: Run) -> Sequence[Stage]:
        pretraining, last = super()._stages(run)
        subtree = [Objective(self._subtree_loss, self._subtree_parameters, self.learning_rate)]
        splits = [
            Stage(f"split {i}", self.split_epochs, subtree, last.batch_size, on_start=self._split)
            for i in range(1, self.n_clusters)
        ]
        return [pretraining, Stage("root", 0, [], on_start=self._plant), *splits, last]

    def _plant(self, run: Run) -> None:
        codes = set_code_scale(run, run.network.architecture.code_size**0.5)
        self._measure_noise(run)
        run.network.heads.whitening.learn(codes, codes.mean(axis=0))
        growth.plant(run, codes, self.n_clusters)

    @torch.no_grad()
    def _split(self, run: Run) -> None:
        heads, number = run.network.heads, len(run.state["splits"])
        split = growth.grow(run, finite_codes(run))
        for router in heads.routers[number].children():
            router.weight.copy_(split.weight)
            router.bias.copy_(split.bias)
        for child in heads.nodes[2 * number + 1 : 2 * number + 3]:
            child.decoder.load_state_dict(heads.nodes[split.node].decoder.state_dict())

    def _subtree_parameters(self, run: Run) -> Iterable[Tensor]:
        heads, last = run.network.heads, len(run.state["splits"]) - 1
        children = heads.nodes[2 * last + 1 : 2 * last + 3]
        return [*heads.routers[last].parameters(), *children.parameters()]

    def _subtree_loss(self, run: Run, rows: Tensor) -> Terms:
        tree, batch = ClusterTree(tuple(run.state["splits"])), run.X[rows]
        on_path = tree.holds[:, -2:].any(axis=1)
        return self._bound(run, run.network.embed(batch), batch, np.flatnonzero(on_path))

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        batch = run.X[rows]
        codes = run.network.encode(self._augmented(run, batch))
        return self._bound(run, codes, batch, np.arange(2 * len(run.state["splits"]) + 1))

    def _bound(self, run: Run, codes: Tensor, batch: Tensor, nodes: Iterable[int]) -> Terms:
        """Return the negative evidence bound's terms at those nodes, each by its chance."""
        heads, tree = run.network.heads, ClusterTree(tuple(run.state["splits"]))
        chances = reach(tree, self._turns(heads, codes))
        samples: dict[int, Tensor] = {}
        terms = dict.fromkeys(("reconstruction", "codes", "routers"), codes.new_zeros(()))

        def add(name: str, node: int, values: Tensor) -> None:
            terms[name] = terms[name] + chances[:, node] @ values / len(values)

        for node in map(int, nodes):
            prior = heads.nodes[node].prior(samples.get(tree.parents[node]), codes)
            posterior = heads.nodes[node].posterior(heads.whitening(codes), prior)
            Z = samples[node] = drawn(posterior[0], posterior[1], run.generator)
            add("codes", node, losses.gaussian_divergence(*posterior, *prior))
            if node in tree.splits:
                routers = heads.routers[tree.splits.index(node)]
                given = routers.prior(heads.whitening.undo(Z))
                add("routers", node, _turn_divergence(routers.posterior(codes), given))
            else:
                add("reconstruction", node, self._surprise(run, _leaf_code(heads, node, Z), batch))
        return terms

    def _draw(self, heads: Any, outputs: Tensor, generator: torch.Generator) -> Tensor:
        """Draw down each leaf's path, and keep draws by how likely the routers were to take it."""
        tree, size = self.routes_, self.embedding_.shape[1]
        latent = torch.empty(len(outputs), size)
        for output in outputs.unique().tolist():
            count = int((wanted := outputs == output).sum())
            path = np.flatnonzero(tree.holds[:, tree.leaves[output]])
            like, Z = torch.empty(count + 200 * len(tree.leaves), size), None
            for node, following in zip(path, [*path[1:], 0], strict=True):
                mean, log_variance = heads.nodes[node].prior(Z, like)
                Z = drawn(mean, log_variance, generator)
                if following:
                    logits = heads.routers[(following - 1) // 2].prior(heads.whitening.undo(Z))[
                        :, 0
                    ]
                    chances = (logits if following % 2 else -logits).sigmoid() + 1e-12
                    Z = Z[torch.multinomial(chances, len(Z), True, generator=generator)]
            latent[wanted] = _leaf_code(heads, int(node), Z)[:count]
        return latent


def _leaf_code(heads: Any, leaf: int, Z: Any) -> Tensor:
    return heads.whitening.undo(Z + heads.nodes[leaf].decoder(Z))


def _turn_divergence(posterior: Tensor, prior: Tensor) -> Tensor:
    q, p = (functional.logsigmoid(torch.cat([x, -x], dim=1)) for x in (posterior, prior))
    return (q.exp() * (q - p)).sum(dim=1)
