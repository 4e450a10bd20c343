"""Self-expression among the codes of a graph attention autoencoder."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import field, replace
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn

from fastsc._arrays import Array
from fastsc.deep import layers, losses
from fastsc.deep.augment import Augmentation
from fastsc.deep.expressive.coefficients import SelfSupervised
from fastsc.deep.graph_layers import GraphAttention
from fastsc.deep.hardware import to_numpy
from fastsc.deep.inputs import InputScaling
from fastsc.deep.loop import Run, Stage, Terms
from fastsc.deep.network import Architecture, Autoencoder, EncoderKind
from fastsc.deep.pretrained import Epochs
from fastsc.deep.side_inputs import OnGraph
from fastsc.pipeline.parameters import Count, NonNegative, Positive

_EULER_FREQUENCY = 1.1 * math.pi
_EDGE_SHARPNESS = 2.0


class _Attention(nn.Module):
    """Layers of graph attention, and a decoder that reuses their weights and attention."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(GraphAttention(*pair) for pair in itertools.pairwise(widths))

    def forward(self, features: Tensor, edges: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Return each layer's output and attention. As in GATE, only attention is non-linear."""
        outputs, attentions = [], []
        for layer in self.layers:
            features, attention = layer(features, edges)
            outputs.append(features)
            attentions.append(attention)
        return outputs, attentions

    def decode(self, codes: Tensor, edges: Tensor, attentions: Sequence[Tensor]) -> Tensor:
        """Return the features that the codes stand for."""
        layer: Any
        for layer, attention in zip(self.layers[::-1], attentions[::-1], strict=True):
            codes = layer.mirror(codes, edges, attention)
        return codes


class _AttentionNetwork(OnGraph, SelfSupervised):
    """All rows at once, in pretraining too: an epoch is one step."""

    edge_weight: NonNegative = 1.0
    hidden_sizes: tuple[int, ...] | None = (256, 64)
    pretrain_epochs: Epochs = 60
    pretrain_learning_rate: Positive = 2e-3
    epochs: Epochs = 20
    encoder: Literal["auto"] | EncoderKind | nn.Module = field(default="mlp", init=False)
    decoder: nn.Module | None = field(default=None, init=False)
    kernel_sizes: tuple[int, ...] | None = field(default=None, init=False)
    code_size: Count | None = field(default=None, init=False)
    augmentation: Literal["auto"] | Augmentation | None = field(default=None, init=False)
    pretrained: Any = field(default=None, init=False)
    batch_size: Count | None = field(default=None, init=False)

    _kept_per_cluster: ClassVar[float] = 0.5  # Smoothing leaves only noise in weak directions.
    _most_links: ClassVar[int] = 100
    _merges_copies: ClassVar[bool] = False

    def _architecture(self, n_features: int) -> Architecture:
        usual = super()._architecture(n_features)
        if not usual.hidden_sizes:
            raise ValueError("hidden_sizes needs at least one width: the last is the code's.")
        return replace(usual, kind="none", decodes=False)

    def _keep(self, network: Autoencoder, scaling: InputScaling) -> None:
        pass  # The layers are of no use without the graph.

    def _pretraining(self, run: Run) -> Stage:
        return replace(super()._pretraining(run), batch_size=None)

    def _pass(self, run: Run, features: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        with run.network.precision(features):
            return run.network.heads.attention(features, run.fixed["graph"][0])

    def _rebuilding(
        self, run: Run, features: Tensor, Z: Tensor, given: Tensor, attentions: list[Tensor]
    ) -> Terms:
        """Return the errors in rebuilding the features from `given`, and the edges from Z."""
        edges = run.fixed["graph"][0]
        with run.network.precision(features):
            rebuilt = run.network.heads.attention.decode(given, edges, attentions)
        unlikely = losses.edge_likelihood(_EDGE_SHARPNESS * losses.directions(Z), edges)
        return {
            "reconstruction": losses.reconstruction(rebuilt, features),
            "edges": self.edge_weight * unlikely / edges.shape[1],
        }


class SGCMC(_AttentionNetwork):
    """Graph attention on the rows and on their Euler transform, with one self-supervised C.

    The second view maps each value to a point on a circle, so that no outlier can be large. One
    autoencoder serves both. The other parameters are those of `ExpressiveNetwork`, `SelfSupervised`
    and `OnGraph`.

    Parameters
    ----------
    n_clusters : int, default=8
    edge_weight, agreement_weight : float, default=1.0, 0.1

    References
    ----------
    Xia, Wang, Gao, Zhang and Gao, "Self-supervised graph convolutional network for multi-view
    clustering", IEEE Transactions on Multimedia, 2022.
    """

    agreement_weight: NonNegative = 0.1

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        widths = (2 * architecture.n_features, *architecture.hidden_sizes)
        classifier = layers.zeroed(nn.Linear(widths[-1], self.n_clusters))
        return {"attention": _Attention(widths), "classifier": classifier}

    def _derive(self, run: Run, **side_information: Any) -> None:
        super()._derive(run, **side_information)
        circle = euler_transform(run.X - run.fixed["origin"])
        circle = circle - circle.mean(dim=0)
        run.fixed["views"] = [run.X.repeat(1, 2), circle / circle.std().clamp(min=1e-6)]

    def _encode(self, run: Run, batch: Tensor) -> Tensor:
        return torch.cat([self._pass(run, view)[0][-1] for view in run.fixed["views"]], dim=1)

    def _directions(self, Z: Tensor) -> Tensor:
        return losses.directions(Z, 2)

    def _pretraining_loss(self, run: Run, rows: Tensor) -> Terms:
        return self._both_views(run, None)[0]

    def _both_views(self, run: Run, C: Tensor | None) -> tuple[Terms, list[Tensor]]:
        found, directions = [], []
        for view in run.fixed["views"]:
            (*_, Z), attentions = self._pass(run, view)
            U, given, terms = losses.directions(Z), Z, {}
            if C is not None:
                given = self._as_codes(Z, U, mixed := C @ U)
                terms["self-expression"] = self.expression_weight * losses.unexplained(U, mixed)
            found.append(terms | self._rebuilding(run, view, Z, given, attentions))
            directions.append(U)
        means = {name: (found[0][name] + found[1][name]) / 2 for name in found[0]}
        means["agreement"] = self.agreement_weight * losses.self_expression(*directions)
        return means, directions

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        terms, directions = self._both_views(run, C := self._dense(run))
        logits = map(run.network.heads.classifier, directions)
        return terms | {"coefficients": self._ridge(run, C)} | self._label_terms(run, logits, C)


def euler_transform(rows: Tensor) -> Tensor:
    """Return the cosine and sine parts of ``exp(1.1 i pi x) / sqrt(2)``, each row in [0, 1]."""
    low, high = rows.aminmax(dim=1, keepdim=True)
    angles = _EULER_FREQUENCY * (rows - low) / (high - low).clamp(min=1e-12)
    return torch.cat([angles.cos(), angles.sin()], dim=1) * 0.5**0.5


class MSGA(_AttentionNetwork):
    """Graph attention with a C at every layer, mixed by learned weights and self-supervised.

    Rebuilt from a description of Wang et al. (2021), so the details are fastsc's. The other
    parameters are those of `ExpressiveNetwork`, `SelfSupervised` and `OnGraph`.

    Parameters
    ----------
    n_clusters : int, default=8
    edge_weight : float, default=1.0

    Attributes
    ----------
    layer_weights_ : array of shape (layers,)
    """

    def _check_memory(self, n_rows: int, n_matrices: int = 1) -> None:
        super()._check_memory(n_rows, len(self.hidden_sizes or (0,)))

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        sizes = architecture.hidden_sizes
        classifiers = (layers.zeroed(nn.Linear(size, self.n_clusters)) for size in sizes)
        attention = _Attention((architecture.n_features, *sizes))
        return {"attention": attention, "classifiers": nn.ModuleList(classifiers)}

    def _encode(self, run: Run, batch: Tensor) -> Tensor:
        return self._pass(run, batch)[0][-1]

    def _pretraining_loss(self, run: Run, rows: Tensor) -> Terms:
        (*_, Z), attentions = self._pass(run, run.X)
        return self._rebuilding(run, run.X, Z, Z, attentions)

    def _first_coefficients(self, run: Run, U: Array) -> list[Tensor]:
        outputs, first = self._pass(run, run.X)[0], super()._first_coefficients
        run.state["layer logits"] = nn.Parameter(run.X.new_zeros(len(outputs)))
        return [first(run, to_numpy(losses.directions(Z)))[0] for Z in outputs]

    def _mean(self, run: Run) -> Tensor:
        weights = run.state["layer logits"].softmax(dim=0)
        return torch.stack([w * self._dense(run, i) for i, w in enumerate(weights)]).sum(dim=0)

    def _matrix(self, run: Run) -> Array:
        return to_numpy(self._mean(run))

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        outputs, attentions = self._pass(run, run.X)
        directions, errors = [losses.directions(Z) for Z in outputs], []
        for layer, U in enumerate(directions):
            mixed = (C := self._dense(run, layer)) @ U
            unexplained = self.expression_weight * losses.unexplained(U, mixed)
            errors.append(unexplained + self._ridge(run, C))
        Z, heads = outputs[-1], run.network.heads.classifiers
        terms = self._rebuilding(run, run.X, Z, self._as_codes(Z, U, mixed), attentions)
        logits = (head(U) for head, U in zip(heads, directions, strict=True))
        terms["self-expression"] = torch.stack(errors).mean()
        return terms | self._label_terms(run, logits, self._mean(run))

    def _describe(self, run: Run, codes: Array) -> Array:
        self.layer_weights_ = to_numpy(run.state["layer logits"].softmax(dim=0))
        return super()._describe(run, codes)
