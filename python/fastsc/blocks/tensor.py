"""Thresholding the singular values of a stack of matrices, in the sense of the t-SVD."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from fastsc import _core
from fastsc._arrays import Array
from fastsc._runtime import block
from fastsc.blocks.penalties import Penalty


@block
def tensor_prox(matrices: Sequence[Array], penalty: Penalty, step: float = 1.0) -> Array:
    """Apply a penalty on singular values to each Fourier slice of the stacked matrices.

    The transform runs along the rows, so each frequency gives one slice of views by samples. With
    `nuclear` this is the proximal operator of the mean of the slices' nuclear norms. The result
    depends on the order of the columns. It has shape (views, rows, columns).

    >>> from fastsc.blocks import nuclear
    >>> tensor_prox([[[3.0, 0.0]], [[4.0, 0.0]]], nuclear(2.5)).round(6).tolist()
    [[[1.5, 0.0]], [[2.0, 0.0]]]
    """
    workers = _core.thread_count()
    spectra = [fft.rfft(matrix, workers=workers) for matrix in matrices]
    slices = np.stack([spectrum.T for spectrum in spectra], axis=1)
    # There are few views, so a slice's Gram matrix gives its singular values at little cost.
    squares, vectors = np.linalg.eigh(slices @ slices.conj().transpose(0, 2, 1))
    values = np.sqrt(np.maximum(squares, np.finfo(squares.dtype).tiny))
    weights = np.broadcast_to(np.flip(penalty.weight) * step, values.shape)
    shrunk = Penalty(penalty.shape, "entries", weights, penalty.p, penalty.epsilon).prox(values)
    if not shrunk.any():  # As in the first steps of a solver, whose threshold starts high.
        return np.zeros((len(matrices), *np.shape(matrices[0])), values.dtype)
    mixing = (vectors * (shrunk / values)[:, None]) @ vectors.conj().transpose(0, 2, 1)
    mixed = (mixing @ slices).transpose(1, 2, 0)
    return fft.irfft(mixed, np.shape(matrices[0])[1], workers=workers)
