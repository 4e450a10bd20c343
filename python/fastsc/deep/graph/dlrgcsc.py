"""DLRGCSC: low-rank self-expression on graph-smoothed codes of spectra and their patches."""

import math
from typing import ClassVar

import torch
from torch import Tensor, nn

from fastsc._arrays import Array
from fastsc.deep import layers, losses
from fastsc.deep.expressive.base import Step
from fastsc.deep.expressive.coefficients import FactoredCoefficients
from fastsc.deep.graph_layers import propagate
from fastsc.deep.hardware import to_numpy
from fastsc.deep.loop import Run, Terms
from fastsc.deep.network import Architecture
from fastsc.deep.side_inputs import OnGraph

_SPECTRUM_CHANNELS, _SPECTRUM_CODE = (4, 8), 16


class DLRGCSC(OnGraph, FactoredCoefficients):
    """Writes each code on the graph-smoothed codes, Z ~ C A Z, with C of low rank.

    For hyperspectral patches, (n, height, width, bands), one autoencoder sees the patch, and a
    second, with convolutions along the bands, its middle pixel. Of other input, the second sees the
    whole row. Rebuilt from a description of Han et al. (2022), so the details are fastsc's. The
    parameters are those of `FactoredCoefficients` and `OnGraph`.
    """

    _decodes_codes: ClassVar[bool] = False
    _decodes_mixture: ClassVar[bool] = False
    _kept_per_cluster: ClassVar[float] = 0.5  # Smoothing leaves only noise in weak directions.
    _most_links: ClassVar[int] = 30
    _merges_copies: ClassVar[bool] = False

    def _spectra(self, rows: Tensor) -> Tensor:
        if self.image_shape_ is None or self._has_pictures:
            return rows[:, None]
        height, width = self.image_shape_[:2]
        return layers.as_images(rows, self.image_shape_)[:, None, :, height // 2, width // 2]

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        shape = self._spectra(torch.empty(1, architecture.n_features)).shape[1:]
        pair = layers.conv_autoencoder(shape, _SPECTRUM_CHANNELS, _SPECTRUM_CODE)
        return dict(zip(("encoder", "decoder"), pair, strict=True))

    def _encode(self, run: Run, batch: Tensor) -> Tensor:
        spectral = run.network.heads.encoder(self._spectra(batch))
        return torch.cat([run.network.encode(batch), spectral], dim=1)

    def _directions(self, Z: Tensor) -> Tensor:
        parts = Z[:, :-_SPECTRUM_CODE], Z[:, -_SPECTRUM_CODE:]
        return torch.cat([losses.directions(part) for part in parts], dim=1) / math.sqrt(2)

    def _rebuild(self, run: Run, Z: Tensor) -> Tensor:
        return run.network.decode(Z[:, :-_SPECTRUM_CODE])

    def _spectral_error(self, run: Run, codes: Tensor, rows: Tensor) -> Terms:
        rebuilt = run.network.heads.decoder(codes[:, -_SPECTRUM_CODE:])
        return {"spectra": losses.reconstruction(rebuilt, self._spectra(run.X[rows]))}

    def _pretraining_loss(self, run: Run, rows: Tensor) -> Terms:
        codes, error = self._autoencode(run, rows)
        return {"reconstruction": error} | self._spectral_error(run, codes, rows)

    def _first_coefficients(self, run: Run, U: Array) -> list[Tensor]:
        smooth = propagate(run.tensor(U), *run.fixed["graph"])
        return super()._first_coefficients(run, to_numpy(smooth))

    def _mix(self, run: Run, U: Tensor) -> Tensor:
        return super()._mix(run, propagate(U, *run.fixed["graph"]))

    def _terms(self, run: Run, step: Step) -> Terms:
        rows = torch.arange(len(run.X), device=run.X.device)
        return super()._terms(run, step) | self._spectral_error(run, step.codes, rows)
