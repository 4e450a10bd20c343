"""Counting thin flats, by covering the rows with them.

A graph cuts a plane into sectors as readily as it parts two subspaces that lie close. Where every
row lies on some flat, up to one level of white noise, the flats themselves give the number.
"""

from typing import NamedTuple

import numpy as np

from fastsc._arrays import Array
from fastsc.auto.candidates import cut, neighbor_graphs
from fastsc.auto.generative import flat_dimension
from fastsc.blocks import normalize_rows
from fastsc.blocks.neighbors import Metric

_FEWEST_ROWS = 12
_NEIGHBORS = 7
_ROUNDS, _REFITS = 4, 6
_ROWS_IN_A_LATER_PIECE = 30
_DEVIATIONS = 5  # Of a squared residual, within which a row lies on a flat.
_ABOVE_NOISE = 1.5  # How far a direction's energy must pass the largest that noise gives.
_MOST_LEVERAGE = 0.7  # A row with more spans a direction by itself, and is a stray.
_LEAST_THIN, _LEAST_COVERED, _LEAST_NEW = 0.25, 0.97, 0.5


class _Flat(NamedTuple):
    dimension: int
    members: Array


def _noise_variance(rows: Array, pieces: list[Array]) -> float | None:
    """Return the variance, in one direction, around the pieces that are thin; None if few are."""
    variances = []
    for piece in pieces:
        if (dimension := flat_dimension(own := rows[piece])) < np.inf:
            energies = np.linalg.svd(own - own.mean(axis=0), compute_uv=False) ** 2
            freedom = (len(own) - 1 - dimension) * (rows.shape[1] - dimension)
            variances.append(energies[int(dimension) :].sum() / freedom)
    if len(variances) < max(2, _LEAST_THIN * len(pieces)):
        return None
    return max(float(np.median(variances)), 1e-10 * float(rows.var()))


def _rank(values: Array, n: int, d: int, noise: float) -> int:
    return int(np.count_nonzero(values**2 > _ABOVE_NOISE * noise * (n**0.5 + d**0.5) ** 2))


def _grow(rows: Array, members: Array, is_free: Array, noise: float) -> _Flat | None:
    """Fit a flat to some rows, take in all that lie on it, and repeat."""
    d, flat = rows.shape[1], None
    for _ in range(_REFITS):
        if len(members) < _FEWEST_ROWS:
            return None
        mean = rows[members].mean(axis=0)
        U, s, Vt = np.linalg.svd(rows[members] - mean, full_matrices=False)
        r = _rank(s, len(U), d, noise)
        if (is_stray := np.square(U[:, :r]).sum(axis=1) > _MOST_LEVERAGE).any():
            members = members[~is_stray]
            continue
        if not 0 < r <= min(d, len(members)) / 2:
            return None
        centred = rows - mean
        along = centred @ Vt[:r].T
        residuals = np.einsum("ij,ij->i", centred, centred) - np.square(along).sum(axis=1)
        doubt = 1 + 1 / len(U) + np.square(along / s[:r]).sum(axis=1).clip(max=1)
        reach = noise * doubt * (d - r + _DEVIATIONS * (2 * (d - r)) ** 0.5)
        flat = _Flat(r, np.flatnonzero(is_free & (residuals < reach)))
        if np.array_equal(flat.members, members):
            break
        members = flat.members
    return flat


def _pieces(rows: Array, chosen: Array, count: int, seed: int) -> list[Array]:
    """Cut the chosen rows into `count` pieces by angle, and again by distance."""
    found = []
    forms: dict[Metric, Array] = {
        "abs_dot": normalize_rows(rows[chosen]),
        "euclidean": rows[chosen],
    }
    for metric, points in forms.items():
        (graph,) = neighbor_graphs(points, metric, [_NEIGHBORS], count + 1, seed)
        labels = cut(graph, count, seed, 1, spare=False).labels
        found += [chosen[labels == label] for label in range(count)]
    return [piece for piece in found if len(piece) >= _FEWEST_ROWS]


def _merged_sizes(rows: Array, flats: list[_Flat], noise: float) -> list[int]:
    """Return the flats' sizes, once each patch has joined the flat that it is a part of."""
    whole: list[_Flat] = []
    for flat in sorted(flats, key=lambda flat: -flat.dimension):
        for place, other in enumerate(whole):
            both = rows[members := np.r_[other.members, flat.members]]
            values = np.linalg.svd(both - both.mean(axis=0), compute_uv=False)
            if _rank(values, len(both), rows.shape[1], noise) <= other.dimension:
                whole[place] = other._replace(members=members)
                break
        else:
            whole.append(flat)
    return sorted((len(flat.members) for flat in whole), reverse=True)


def cover_with_flats(rows: Array, guess: int, seed: int) -> list[int]:
    """Return the sizes, falling, of thin flats that hold nearly all rows; none if no flats do."""
    rows, is_free = rows.astype(np.float64), np.ones(len(rows), bool)
    count = min(guess + guess // 2 + 1, len(rows) // (2 * _FEWEST_ROWS))
    pieces = _pieces(rows, np.flatnonzero(is_free), count, seed) if count > 1 else []
    if (noise := _noise_variance(rows, pieces)) is None:
        return []
    found = []
    for _ in range(_ROUNDS):
        grown = (_grow(rows, piece, is_free, noise) for piece in pieces)
        flats = [flat for flat in grown if flat is not None]
        # A piece that mixes two flats gives their sum, so lower dimensions go first.
        for flat in sorted(flats, key=lambda flat: (flat.dimension, -len(flat.members))):
            new = flat.members[is_free[flat.members]]
            is_pure = not any(_lies_within(other, flat) for other in flats)
            if is_pure and len(new) >= max(_FEWEST_ROWS, _LEAST_NEW * len(flat.members)):
                is_free[new] = False
                found.append(flat._replace(members=new))
        if len(left := np.flatnonzero(is_free)) < 2 * _FEWEST_ROWS:
            break
        pieces = [left, *_pieces(rows, left, max(2, len(left) // _ROWS_IN_A_LATER_PIECE), seed)]
    return _merged_sizes(rows, found, noise) if is_free.mean() <= 1 - _LEAST_COVERED else []


def _lies_within(inner: _Flat, outer: _Flat) -> bool:
    """Whether a flat of a lower dimension holds a sizeable part of the other's rows."""
    if inner.dimension >= outer.dimension - 1:  # A patch of a sphere has one dimension fewer.
        return False
    shared = len(np.intersect1d(inner.members, outer.members, assume_unique=True))
    return shared >= max(_FEWEST_ROWS, 0.8 * len(inner.members))
