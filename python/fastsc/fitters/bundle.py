"""Several flats of one dimension, moved together by whole-matrix products."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fastsc._arrays import Array
from fastsc.blocks.neighbors import Metric, nearest_neighbors
from fastsc.blocks.products import matmul
from fastsc.pipeline.flats import Flat
from fastsc.pipeline.prepare import squared_lengths

_SPARE_NEIGHBORS = 3


def orthonormal(bases: Array) -> Array:
    """Return orthonormal rows that span those of each matrix in a stack."""
    return np.ascontiguousarray(np.linalg.qr(bases.transpose(0, 2, 1))[0].transpose(0, 2, 1))


@dataclass(frozen=True)
class Bundle:
    """Flat j is ``offsets[j] + t @ bases[j]``; `bases[j]` has orthonormal rows."""

    bases: Array
    offsets: Array

    @classmethod
    def around(cls, X: Array, seeds: Array, dimension: int, most: int, affine: bool) -> Self:
        """Fit a flat to each of the rows `seeds` and its neighbours, at `most` that many in all."""
        count = max(1, dimension + affine, min(dimension + _SPARE_NEIGHBORS, most))
        metric: Metric = "euclidean" if affine else "abs_dot"
        nearest = nearest_neighbors(X, min(count, len(X)), metric=metric, queries=X[seeds])
        patches = X[nearest.indices]
        offsets = patches.mean(axis=1) * affine
        patches -= offsets[:, None]
        weights = np.linalg.eigh(patches @ patches.transpose(0, 2, 1))[1][..., ::-1]
        return cls(orthonormal(weights[..., :dimension].transpose(0, 2, 1) @ patches), offsets)

    def take(self, chosen: Array | list[int]) -> Self:
        return type(self)(self.bases[chosen], self.offsets[chosen])

    def flats(self, origin: Array) -> list[Flat]:
        """Return them as the pipeline holds them, moved by `origin`."""
        pairs = zip(self.bases, self.offsets + origin, strict=True)
        return [Flat(np.ascontiguousarray(basis.T), offset) for basis, offset in pairs]

    def project(self, X: Array) -> tuple[Array, Array]:
        """Return each row's coordinates in each flat, and its squared distance to each."""
        k, dimension, d = self.bases.shape
        scores = matmul(X, self.bases.reshape(-1, d).T).reshape(len(X), k, dimension)
        squares = squared_lengths(X)[:, None]
        if self.offsets.any():
            scores -= np.einsum("jtd,jd->jt", self.bases, self.offsets)
            squares = squares + squared_lengths(self.offsets) - 2 * matmul(X, self.offsets.T)
        return scores, np.maximum(squares - np.einsum("ijt,ijt->ij", scores, scores), 0)

    def pulled(self, X: Array, scores: Array, weights: Array) -> Array:
        """Return each basis times the scatter of the rows, which count by `weights` (n x k)."""
        weighted = (scores * weights[..., None]).reshape(len(X), -1)
        return matmul(weighted.T, X).reshape(self.bases.shape)

    def refit(self, X: Array, scores: Array, weights: Array, affine: bool) -> Self:
        """Take one step of subspace iteration toward each flat's weighted PCA.

        It never raises the weighted squared distances, at a fraction of the cost of the PCA.
        """
        offsets = self.offsets
        if affine:
            shares = weights / np.maximum(weights.sum(axis=0), np.finfo(float).tiny)
            offsets = matmul(shares.T, X)
            scores = scores - np.einsum("ij,ijt->jt", shares, scores)
        return type(self)(orthonormal(self.pulled(X, scores, weights)), offsets)
