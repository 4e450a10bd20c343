"""SDCN and AGCN: a graph network beside an autoencoder, both trained on DEC's target."""

import itertools
from dataclasses import field
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fastsc._arrays import Array
from fastsc.deep import losses
from fastsc.deep.centers import kmeans_centers, set_code_scale
from fastsc.deep.graph_layers import propagate
from fastsc.deep.hardware import to_numpy
from fastsc.deep.heads import regress
from fastsc.deep.loop import Run, Terms
from fastsc.deep.network import Architecture, EncoderKind
from fastsc.deep.pretrained import Epochs, finite
from fastsc.deep.side_inputs import OnGraph
from fastsc.pipeline.parameters import Count, NonNegative, Positive

_CODE_SPREAD, _FIRST_SHARPNESS = 4.0, 4.0


class SDCN(OnGraph):
    """Structural deep clustering: each graph layer also reads the autoencoder's layer before it.

    The graph network ends in a softmax, which gives the labels. It and the codes' soft assignment
    are both trained towards DEC's target. An epoch of fine-tuning is one step on all rows, in time
    and memory linear in them. There is no `predict`. The other parameters are those of `Pretrained`
    and `OnGraph`.

    Parameters
    ----------
    n_clusters : int, default=8
    clustering_weight, graph_weight : float, default=0.1
        Of the divergence from the target, for the codes and for the graph network.

    Attributes
    ----------
    confidence_ : array of shape (n,)

    References
    ----------
    Bo, Wang, Shi, Zhu, Lu and Cui, "Structural deep clustering network", WWW 2020.
    """

    n_clusters: Count = field(default=8, kw_only=False)
    clustering_weight: NonNegative = 0.1
    graph_weight: NonNegative = 0.1
    epochs: Epochs = 100
    learning_rate: Positive = 1e-3
    encoder: Literal["auto"] | EncoderKind | nn.Module = field(default="mlp", init=False)
    decoder: nn.Module | None = field(default=None, init=False)
    kernel_sizes: tuple[int, ...] | None = field(default=None, init=False)

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        if architecture.kind != "mlp":
            raise ValueError(f"{type(self).__name__} needs an MLP, and `pretrained` is not one.")
        widths = (architecture.n_features, *architecture.hidden_sizes, architecture.code_size)
        hidden = nn.ModuleList(nn.Linear(*pair, bias=False) for pair in itertools.pairwise(widths))
        return {"hidden": hidden, "last": nn.Linear(widths[-1], self.n_clusters)}

    def _tuning_batch_size(self, n_rows: int) -> None:
        return None

    def _start(self, run: Run) -> None:
        codes = set_code_scale(run, _CODE_SPREAD)
        centers = run.state["centers"] = nn.Parameter(kmeans_centers(run, codes, self.n_clusters))
        # From random weights, the softmax can lose a cluster before it has learned of it.
        with torch.no_grad():
            present, features = self._features(run)
            target = losses.sharpened(losses.soft_assignment(present, centers))
        regress(run.network.heads.last, features, _FIRST_SHARPNESS * target)

    def _join(self, run: Run, layer: int, own: Tensor, given: Tensor) -> Tensor:
        """Return the next graph layer's input, from the last one's output and the encoder's."""
        return (own + given) / 2

    def _last_input(self, run: Run, outputs: list[Tensor], codes: Tensor) -> Tensor:
        return self._join(run, len(outputs) - 1, outputs[-1], codes)

    def _forward(self, run: Run) -> tuple[Tensor, Tensor]:
        """Return the codes, and the graph network's logits."""
        codes, features = self._features(run)
        return codes, propagate(run.network.heads.last(features), *run.fixed["graph"])

    def _features(self, run: Run) -> tuple[Tensor, Tensor]:
        """Return the codes, and the input of the last graph layer."""
        network, graph = run.network, run.fixed["graph"]
        given = features = run.X
        outputs: list[Tensor] = []
        for layer, weights in enumerate(network.heads.hidden):
            if layer:
                features = self._join(run, layer - 1, outputs[-1], given)
            with network.precision(run.X):
                given = network.encoder[2 * layer : 2 * layer + 2](given).float()
                outputs.append(propagate(weights(features), *graph).relu())
        codes = given * network.code_gain
        return codes, self._last_input(run, outputs, codes)

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        codes, logits = self._forward(run)
        q = losses.soft_assignment(codes, run.state["centers"])
        target = losses.sharpened(q)
        divergence = functional.kl_div(logits.log_softmax(dim=1), target, reduction="batchmean")
        return {
            "reconstruction": losses.reconstruction(run.network.decode(codes), run.X),
            "clustering": self.clustering_weight * losses.divergence(target, q),
            "graph": self.graph_weight * divergence,
        }

    def _describe(self, run: Run, codes: Array) -> Array:
        shares = finite(self._forward(run)[1].softmax(dim=1))
        self.confidence_ = shares.max(axis=1)
        return np.unique(shares.argmax(axis=1), return_inverse=True)[1].astype(np.int32)


class AGCN(SDCN):
    """SDCN in which each node weighs the two networks at each layer, and then all the layers.

    The parameters are those of `SDCN`.

    Attributes
    ----------
    attention_ : array of shape (n, layers + 1)
        Each node's weights, of unit length, on the graph layers and on the code.

    References
    ----------
    Peng, Liu, Jia and Hou, "Attention-driven graph clustering network", ACM Multimedia 2021.
    """

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        sizes = (*architecture.hidden_sizes, architecture.code_size, architecture.code_size)
        return super()._heads(architecture) | {
            "sources": nn.ModuleList(nn.Linear(2 * size, 2) for size in sizes[:-2]),
            "scales": nn.Linear(sum(sizes), len(sizes)),
            "last": nn.Linear(sum(sizes), self.n_clusters),
        }

    def _join(self, run: Run, layer: int, own: Tensor, given: Tensor) -> Tensor:
        weights = _attention(run.network.heads.sources[layer], [own, given])
        return weights[:, :1] * own + weights[:, 1:] * given

    def _last_input(self, run: Run, outputs: list[Tensor], codes: Tensor) -> Tensor:
        parts = [*outputs, codes]
        weights = _attention(run.network.heads.scales, parts)
        run.fixed["attention"] = weights.detach()
        return torch.cat([weights[:, i, None] * part for i, part in enumerate(parts)], dim=1)

    def _describe(self, run: Run, codes: Array) -> Array:
        labels = super()._describe(run, codes)
        self.attention_ = to_numpy(run.fixed["attention"])
        return labels


def _attention(scores: nn.Module, parts: list[Tensor]) -> Tensor:
    logits = functional.leaky_relu(scores(torch.cat(parts, dim=1)))
    return functional.normalize(logits.softmax(dim=1))
