"""Networks for several views of the same rows. Each view has an autoencoder of its own."""

import itertools
import math
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from fastsc._arrays import Array
from fastsc.blocks.laplacians import neighbor_graph
from fastsc.deep import losses
from fastsc.deep.dec import DEC
from fastsc.deep.expressive.base import ExpressiveNetwork, Step
from fastsc.deep.expressive.coefficients import (
    FactoredCoefficients,
    SparseCoefficients,
    TrainedCoefficients,
)
from fastsc.deep.graph_layers import some_neighbors, sparse_tensors
from fastsc.deep.hardware import to_numpy
from fastsc.deep.loop import Run, Terms
from fastsc.deep.network import Architecture
from fastsc.deep.side_inputs import MultiView
from fastsc.pipeline.parameters import Count, NonNegative
from fastsc.pipeline.prepare import Prepared

_SAMPLED_ROWS = 256  # For the terms that compare all pairs of rows.
_ATTENTION_HEADS, _ATTENTION_LAYERS = 4, 2
_WEIGHT_DECAY = 1e-4


def _mean_over_pairs(measure: Any, parts: Any) -> Tensor:
    values = [measure(*pair) for pair in itertools.combinations(parts, 2)]
    return torch.stack(values).mean() if values else parts[0].new_zeros(())


class _ExpressiveViews(MultiView, ExpressiveNetwork):
    code_size: Count | None = 32

    _decodes_codes: ClassVar[bool] = False

    def _per_view(self, codes: Tensor) -> Tensor:
        return codes.unflatten(1, (self._n_views, -1))


class DMVSSC(_ExpressiveViews, SparseCoefficients):
    """One sparse C for all views, whose codes are also made to correlate.

    Rebuilt from a description of Tang et al. (2018), so the details are fastsc's. The other
    parameters are those of `ExpressiveNetwork` and `MultiView`.

    Parameters
    ----------
    n_clusters : int, default=8
    correlation_weight : float, default=0.1
        Of the mean canonical correlation between two views' codes.
    """

    correlation_weight: NonNegative = 0.1

    @property
    def _l1_ratio(self) -> float:
        return 1.0

    def _directions(self, Z: Tensor) -> Tensor:
        return losses.directions(Z, self._n_views)

    def _terms(self, run: Run, step: Step) -> Terms:
        views = self._per_view(step.codes).unbind(dim=1)
        correlation = _mean_over_pairs(losses.canonical_correlation, views)
        return {"correlation": self.correlation_weight * (1 - correlation)}


class AMVDSN(_ExpressiveViews):
    """Attention fuses the views' codes, row by row, into one code from which all views decode.

    One layer, shared by the views, gives what they have in common, and attention makes a consensus
    of that. Attention again joins the consensus and the views' own codes. Rebuilt from a
    description of Lu et al. (2021), so the details are fastsc's. The parameters are those of
    `ExpressiveNetwork` and `MultiView`.

    Attributes
    ----------
    view_weights_ : array of shape (n, views)
        Each view's share of each row's code, through the consensus and by itself.
    """

    code_size: Count | None = None

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        size = architecture.code_size
        scores = {name: nn.Linear(size, 1, bias=False) for name in ("consensus", "joint")}
        return {"shared": nn.Linear(size, size), **scores}

    def _fuse(self, run: Run, batch: Tensor) -> tuple[Tensor, Tensor]:
        heads, own = run.network.heads, self._per_view(run.network.encode(batch))
        common = heads.shared(own)
        first = heads.consensus(common.tanh()).softmax(dim=1)
        parts = torch.cat([(first * common).sum(dim=1, keepdim=True), own], dim=1)
        second = heads.joint(parts.tanh()).softmax(dim=1)
        return (second * parts).sum(dim=1), (second[:, :1] * first + second[:, 1:]).squeeze(2)

    def _encode(self, run: Run, batch: Tensor) -> Tensor:
        return self._fuse(run, batch)[0]

    def _rebuild(self, run: Run, Z: Tensor) -> Tensor:
        return run.network.decode(Z.repeat(1, self._n_views))

    def _terms(self, run: Run, step: Step) -> Terms:
        sizes = torch.stack([values.square().sum() for values in run.network.parameters()])
        return {"weights": _WEIGHT_DECAY * sizes.sum()}

    def _describe(self, run: Run, codes: Array) -> Array:
        self.view_weights_ = to_numpy(self._fuse(run, run.X)[1])
        return super()._describe(run, codes)

    def _spread(self, distinct: Prepared) -> None:
        super()._spread(distinct)
        self.view_weights_ = distinct.spread(self.view_weights_)


class TALMSC(_ExpressiveViews, FactoredCoefficients):
    """A transformer mixes the views' codes, as tokens, into one code with a low-rank C.

    A contrastive term matches each row's codes across the views. Rebuilt from a description of Lin
    et al. (2025), so the details are fastsc's. The other parameters are those of
    `FactoredCoefficients` and `MultiView`.

    Parameters
    ----------
    n_clusters : int, default=8
    contrast_weight : float, default=0.1
    """

    contrast_weight: NonNegative = 0.1

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        size = architecture.code_size
        settings = (size, math.gcd(size, _ATTENTION_HEADS), 2 * size, 0.0)
        blocks = [
            nn.TransformerEncoderLayer(*settings, batch_first=True, norm_first=True)
            for _ in range(_ATTENTION_LAYERS)
        ]
        return {"transformer": nn.Sequential(*blocks)}

    def _encode(self, run: Run, batch: Tensor) -> Tensor:
        tokens = self._per_view(run.network.encode(batch))
        return run.network.heads.transformer(tokens).mean(dim=1)

    def _rebuild(self, run: Run, Z: Tensor) -> Tensor:
        return run.network.decode(Z.repeat(1, self._n_views))

    def _contrast(self, run: Run, rows: Tensor) -> Terms:
        views = self._per_view(run.network.encode(run.X[rows])).unbind(dim=1)
        return {"contrast": self.contrast_weight * _mean_over_pairs(losses.contrast, views)}

    def _terms(self, run: Run, step: Step) -> Terms:
        return super()._terms(run, step) | self._contrast(run, run.some_rows(_SAMPLED_ROWS))


class MvDSCN(_ExpressiveViews, TrainedCoefficients):
    """Two autoencoders for each view: one with a C of its own, one with a C that all share.

    The shared C, which is cut, is pulled towards each view's own. Those are pushed to differ, by
    their HSIC on 256 random rows at each step. The other parameters are those of
    `ExpressiveNetwork` and `MultiView`.

    Parameters
    ----------
    n_clusters : int, default=8
    consensus_weight, diversity_weight : float, default=0.01, 0.1

    Attributes
    ----------
    view_coefs_ : list of arrays of shape (n, n)

    References
    ----------
    Zhu, Yao, Wang, Hui, Du and Hu, "Multiview deep subspace clustering networks", IEEE Transactions
    on Cybernetics, 2024.
    """

    consensus_weight: NonNegative = 0.01
    diversity_weight: NonNegative = 0.1

    _square_arrays: ClassVar[int] = 9

    def _check_memory(self, n_rows: int, n_matrices: int = 1) -> None:
        super()._check_memory(n_rows, 1 + len(getattr(self, "view_widths_", ())))

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        return dict(zip(("encoder", "decoder"), architecture.modules(), strict=True))

    def _directions(self, Z: Tensor) -> Tensor:
        return losses.directions(Z, self._n_views)

    def _pretraining_loss(self, run: Run, rows: Tensor) -> Terms:
        heads, batch = run.network.heads, run.X[rows]
        own = losses.reconstruction(heads.decoder(heads.encoder(batch)), batch)
        return super()._pretraining_loss(run, rows) | {"views' reconstruction": own}

    def _first_coefficients(self, run: Run, U: Array) -> list[Tensor]:
        views = self._per_view(run.network.heads.encoder(run.X)).unbind(dim=1)
        first = super()._first_coefficients
        own = [first(run, to_numpy(losses.directions(view)))[0] for view in views]
        return first(run, U) + own

    def _terms(self, run: Run, step: Step) -> Terms:
        heads, shared = run.network.heads, self._dense(run)
        own = [self._dense(run, 1 + view) for view in range(self._n_views)]
        given, errors = [], []
        for Z, C in zip(self._per_view(heads.encoder(run.X)).unbind(dim=1), own, strict=True):
            U = losses.directions(Z)
            given.append(self._as_codes(Z, U, mixed := C @ U))
            unexplained = self.expression_weight * losses.unexplained(U, mixed)
            errors.append(unexplained + self._ridge(run, C))
        rebuilt = heads.decoder(torch.cat(given, dim=1))
        rows = run.some_rows(_SAMPLED_ROWS)
        centred = [C[rows] - C[rows].mean(dim=0) for C in own]
        dependence = _mean_over_pairs(losses.dependence, [C @ C.T for C in centred])
        gaps = torch.stack([(shared - C).abs().sum() for C in own]).mean() / len(shared)
        return {
            "coefficients": self._ridge(run, shared),
            "views' reconstruction": losses.reconstruction(rebuilt, run.X),
            "views' self-expression": torch.stack(errors).mean(),
            "consensus": self.consensus_weight * gaps,
            "dependence": self.diversity_weight * dependence,
        }

    def _describe(self, run: Run, codes: Array) -> Array:
        self.view_coefs_ = [to_numpy(self._dense(run, 1 + v)) for v in range(self._n_views)]
        return super()._describe(run, codes)

    def _spread(self, distinct: Prepared) -> None:
        super()._spread(distinct)
        self.view_coefs_ = [distinct.spread_codes(C) for C in self.view_coefs_]


class EDMVAEDE(MultiView, DEC):
    """DEC for several views, with a reconstruction loss that gross outliers cannot dominate.

    Each view's codes are trained towards one target from all views, stay near those of their
    neighbours, and are kept from repeating the other views'. Rebuilt from a description of
    Daneshfar et al. (2025), so the details are fastsc's. The other parameters are those of `DEC`.

    Parameters
    ----------
    n_clusters : int, default=8
    delta : float, default=1.0
        A row's error r counts as ``(delta r^2 + r) / (1 + delta)``. Lower it against outliers.
    clustering_weight, graph_weight, diversity_weight : float, default=0.1
    """

    delta: NonNegative = 1.0
    clustering_weight: NonNegative = 0.1
    graph_weight: NonNegative = 0.1
    diversity_weight: NonNegative = 0.1

    def _derive(self, run: Run, **side_information: Any) -> None:
        run.fixed["graph"] = sparse_tensors(neighbor_graph(to_numpy(run.X)), run.X.device)

    def _autoencode(self, run: Run, rows: Tensor) -> tuple[Tensor, Tensor]:
        batch = run.X.index_select(0, rows)
        codes = run.network.encode(self._augmented(run, batch))
        gaps = (run.network.decode(codes) - batch).split(self.view_widths_, dim=1)
        sizes = torch.stack([gap.norm(dim=1) for gap in gaps])
        sizes = sizes * (self._n_views / batch.shape[1]) ** 0.5
        return codes, ((self.delta * sizes.square() + sizes) / (1 + self.delta)).mean()

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        codes, error = self._autoencode(run, rows)
        partners = some_neighbors(run.fixed["graph"], rows, run.uniform(len(rows)))
        gaps = losses.neighbor_gaps(codes, run.network.encode(run.X[partners]), codes.mean(dim=0))
        count = self._n_views
        pairs = zip(codes.chunk(count, 1), run.state["centers"].chunk(count, 1), strict=True)
        assignments = [losses.soft_assignment(Z * count**0.5, M * count**0.5) for Z, M in pairs]
        divergences = [losses.divergence(run.state["target"][rows], q) for q in assignments]
        views = [losses.directions(Z) for Z in codes.chunk(count, 1)]
        overlap = _mean_over_pairs(lambda A, B: (A.T @ B / len(A)).square().sum(), views)
        return {
            "reconstruction": error,
            "clustering": self.clustering_weight * torch.stack(divergences).mean(),
            "graph": self.graph_weight * gaps,
            "diversity": self.diversity_weight * overlap,
        }
