"""Deep models whose input is more than one matrix: several views, or a graph beside the rows."""

import os
from dataclasses import field, replace
from typing import Any, Literal, Self

import numpy as np
from torch import nn

from fastsc._arrays import Array, Rows, to_dense
from fastsc._runtime import require_memory
from fastsc.blocks.laplacians import check_adjacency, neighbor_graph
from fastsc.deep.graph_layers import graph_filter
from fastsc.deep.hardware import to_numpy
from fastsc.deep.inputs import InputScaling
from fastsc.deep.loop import Run
from fastsc.deep.network import Architecture, EncoderKind
from fastsc.deep.pretrained import Pretrained
from fastsc.pipeline.parameters import Count
from fastsc.pipeline.views import ViewsInput, is_mostly_zero

_LEAST_SPREAD = 0.5  # Of a view's median spread, so that nearly constant columns are not blown up.


class MultiView(Pretrained, ViewsInput):
    """Takes a list of views, and gives each an MLP autoencoder with a code of `code_size`.

    With ``scaling="auto"`` the views weigh alike, and so do a view's columns unless it is mostly
    zeros, as word counts are.
    """

    encoder: Literal["auto"] | EncoderKind | nn.Module = field(default="mlp", init=False)
    decoder: nn.Module | None = field(default=None, init=False)
    kernel_sizes: tuple[int, ...] | None = field(default=None, init=False)
    backbone: str | os.PathLike[str] | None = field(default=None, init=False)

    @property
    def _n_views(self) -> int:
        return len(self.view_widths_)

    def _validate(self, X: Any, *, reset: bool) -> Rows:
        rows = super()._validate(X, reset=reset)
        require_memory(12 * rows.shape[0] * rows.shape[1], "Making the views dense", "LMVSC")
        return to_dense(rows)

    def _scale(self, X: Array) -> tuple[InputScaling, Array]:
        if self.scaling != "auto":
            return super()._scale(X)
        scaling, rows = InputScaling.learn(X, "global", None)
        units = []
        for given, view in zip(self._split(X), self._split(rows), strict=True):
            spreads = view.std(axis=0) if view.any() else np.ones(view.shape[1], view.dtype)
            least = _LEAST_SPREAD * np.median(spreads[spreads > 0])
            unit = np.ones_like(spreads) if is_mostly_zero(given) else np.maximum(spreads, least)
            units.append(
                unit * np.linalg.norm(spreads / unit) * (self._n_views / X.shape[1]) ** 0.5
            )
        unit = np.concatenate(units)
        return replace(scaling, unit=scaling.unit * unit), rows / unit

    def _architecture(self, n_features: int) -> Architecture:
        return replace(super()._architecture(n_features), view_widths=tuple(self.view_widths_))

    def _in_given_form(self, rows: Array) -> Any:
        views = self._split(rows)
        scaled = [view * unit for view, unit in zip(views, self.view_units_, strict=True)]
        return scaled if len(scaled) > 1 else super()._in_given_form(rows)


class OnGraph(Pretrained):
    """Takes a graph beside the rows, and holds its filter as ``run.fixed["graph"]``.

    Parameters
    ----------
    n_neighbors : int, default=10
        Without `adjacency`, each row is linked to this many nearest ones.
    """

    n_neighbors: Count = 10

    def fit(self, X: Any, y: Any = None, *, adjacency: Any = None) -> Self:
        """Cluster the rows of X, which are the nodes of `adjacency`. `y` is ignored."""
        return self._run_fit(X, adjacency=adjacency)

    def _derive(self, run: Run, **side_information: Any) -> None:
        if (given := side_information["adjacency"]) is None:
            links = neighbor_graph(to_numpy(run.X), self.n_neighbors)
        else:
            links = check_adjacency(given, len(run.X))
        run.fixed["graph"] = graph_filter(links, run.X.device)
