"""DSCNet with one more thing that shapes its codes: a wider branch, a graph, or the density."""

import math
from dataclasses import replace
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from fastsc._runtime import require_memory
from fastsc.blocks.laplacians import neighbor_graph
from fastsc.deep import losses
from fastsc.deep.expressive.base import ExpressiveNetwork, Step
from fastsc.deep.graph_layers import sparse_tensors
from fastsc.deep.hardware import to_numpy
from fastsc.deep.layers import as_rows
from fastsc.deep.loop import Run, Terms
from fastsc.deep.network import Architecture
from fastsc.pipeline.parameters import Count, NonNegative

_WIDE_CHANNELS = 2
_ROWS_FOR_MEDIAN = 300


class ODSC(ExpressiveNetwork):
    """DSCNet with a second, overcomplete encoder, which keeps the detail that the first drops.

    For images, that branch doubles their size twice; for other rows, it is a layer twice as wide.
    Its output is pooled to the code's shape, and added to the code. The parameters are those of
    `ExpressiveNetwork`.

    References
    ----------
    Valanarasu and Patel, "Overcomplete deep subspace clustering networks", WACV 2021.
    """

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        width, shape = architecture.n_features, architecture.image_shape
        if architecture.kind != "maps" or not shape:
            require_memory(32 * width**2, f"ODSC on {width} columns", "DSCNet")
            wide = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU())
            return {"wide": wide, "pool": nn.AdaptiveMaxPool1d(architecture.code_size)}
        wide = nn.Sequential()
        for depth in (math.prod(shape[2:]), _WIDE_CHANNELS):
            wide.extend([nn.ConvTranspose2d(depth, _WIDE_CHANNELS, 2, 2), nn.ReLU(inplace=True)])
        reach = 4 * 2 ** len(architecture.hidden_sizes)
        to_code = nn.Conv2d(_WIDE_CHANNELS, architecture.hidden_sizes[-1], 1)
        return {"wide": wide, "pool": nn.Sequential(nn.MaxPool2d(reach, ceil_mode=True), to_code)}

    def _encode(self, run: Run, batch: Tensor) -> Tensor:
        network = run.network
        is_maps = isinstance(network.heads.pool, nn.Sequential)
        given = network.architecture.present(batch) if is_maps else batch
        return network.encode(batch) + as_rows(network.heads.pool(network.heads.wide(given)))


class LRDSC(ExpressiveNetwork):
    """DSCNet that keeps neighbouring rows close among the codes, for hyperspectral patches.

    Patches of shape (n, height, width, bands) get convolutions in three dimensions. Rebuilt from a
    description of Zeng et al. (2019), so the details are fastsc's.

    Parameters
    ----------
    n_clusters : int, default=8
    n_neighbors : int, default=5
    graph_weight : float, default=1.0
    """

    n_neighbors: Count = 5
    graph_weight: NonNegative = 1.0

    def _architecture(self, n_features: int) -> Architecture:
        usual = super()._architecture(n_features)
        if self.encoder == "auto" and self.image_shape_ and not self._has_pictures:
            return replace(usual, kind="volumes")
        return usual

    def _derive(self, run: Run, **side_information: Any) -> None:
        links = neighbor_graph(to_numpy(run.X), self.n_neighbors)
        run.fixed["graph"] = sparse_tensors(links / links.sum(), run.X.device)

    def _terms(self, run: Run, step: Step) -> Terms:
        return {
            "graph": self.graph_weight * losses.smoothness(step.directions, *run.fixed["graph"])
        }


class DPSC(ExpressiveNetwork):
    """DSCNet that keeps each row as central or as remote among the codes as it is in X.

    The term is the KL divergence between the two Gaussian kernel densities at the rows.
    Rebuilt from a description of Zhou et al. (2019), so the details are fastsc's.

    Parameters
    ----------
    n_clusters : int, default=8
    density_weight : float, default=10.0
    """

    density_weight: NonNegative = 10.0

    _square_arrays: ClassVar[int] = 6

    def _derive(self, run: Run, **side_information: Any) -> None:
        run.fixed["density"] = density(run.X)

    def _terms(self, run: Run, step: Step) -> Terms:
        logs = density(step.codes).log()
        divergence = functional.kl_div(logs, run.fixed["density"], reduction="sum")
        return {"density": self.density_weight * divergence}


def density(rows: Tensor) -> Tensor:
    """Return the kernel density at each row, adding up to 1. The width is the median distance."""
    distances = losses.pairwise_squared_distances(rows)
    step = max(1, len(rows) // _ROWS_FOR_MEDIAN)
    width = distances[::step, ::step].detach().median().clamp(min=1e-12)
    totals = torch.exp(distances / (-2 * width)).sum(dim=1)
    return totals / totals.sum()
