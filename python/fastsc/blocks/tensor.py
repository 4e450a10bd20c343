"""Thresholding the singular values of a stack of matrices, in the sense of the t-SVD."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from fastsc import _core
from fastsc._arrays import Array, float_dtype
from fastsc._runtime import block
from fastsc.blocks.penalties import Penalty

_CACHED_ENTRIES = 2**15


@block
def tensor_prox(matrices: Sequence[Array], penalty: Penalty, step: float = 1.0) -> list[Array]:
    """Apply a penalty on singular values to each Fourier slice of the stacked matrices.

    The transform runs along the rows, so each frequency gives one slice of views by samples. With
    `nuclear` this is the proximal operator of the mean of the slices' nuclear norms. The result
    depends on the order of the columns.

    >>> from fastsc.blocks import nuclear
    >>> np.round(tensor_prox([[[3.0, 0.0]], [[4.0, 0.0]]], nuclear(2.5)), 6).tolist()
    [[[1.5, 0.0]], [[2.0, 0.0]]]
    """
    workers, (n, width) = _core.thread_count(), np.shape(matrices[0])
    kind = np.result_type(float_dtype(*matrices), np.complex64)
    slices = np.empty((width // 2 + 1, len(matrices), n), kind)
    for view, matrix in enumerate(matrices):
        slices[:, view] = fft.rfft(matrix, workers=workers).T
    bands = np.array_split(slices, min(len(slices), 1 + slices.size // _CACHED_ENTRIES))
    # There are few views, so a slice's Gram matrix gives its singular values at little cost.
    grams = np.concatenate([band @ band.conj().transpose(0, 2, 1) for band in bands])
    squares, vectors = np.linalg.eigh(grams)
    values = np.sqrt(np.maximum(squares, np.finfo(squares.dtype).tiny))
    weights = np.broadcast_to(np.flip(penalty.weight) * step, values.shape)
    shrunk = Penalty(penalty.shape, "entries", weights, penalty.p, penalty.epsilon).prox(values)
    if not shrunk.any():  # As in the first steps of a solver, whose threshold starts high.
        return [np.zeros((n, width), values.dtype) for _ in matrices]
    mixing = (vectors * (shrunk / values)[:, None]) @ vectors.conj().transpose(0, 2, 1)
    for band, mixers in zip(bands, np.array_split(mixing, len(bands)), strict=True):
        band[:] = mixers @ band
    return [fft.irfft(part, width, workers=workers) for part in slices.transpose(1, 2, 0)]
