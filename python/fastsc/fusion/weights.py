"""How much each view should count, judged without labels."""

import itertools

import numpy as np

from fastsc._arrays import Array
from fastsc.blocks.laplacians import neighbor_graph
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.blocks.spectral import graph_spectrum

_SAMPLE_ROWS = 1500
_MAX_NEIGHBORS = 50
# An overlap counts from this many standard deviations above chance.
_SIGNIFICANT = 5
# The overlap above chance, as a multiple of chance, at which a view has half the full weight.
_HALF_WEIGHT = 1.0
_SLOW_MODES = 5


def _neighborhoods(scores: Array, present: Array, rng: np.random.Generator) -> Array:
    """Link each present row to its nearest ones, with a random order deciding ties."""
    (rows,) = np.nonzero(present)
    count = min(len(rows) // 5, _MAX_NEIGHBORS)
    links = np.zeros((len(present), len(present)), bool)
    if count > 0:
        rows = rng.permutation(rows)
        links[rows[:, None], rows[nearest_neighbors(scores[rows], count).indices]] = True
    return links


def _lift(first: Array, second: Array, shared: Array) -> float:
    """Return how far two views' links coincide beyond chance, less what luck could give."""
    n = int(shared.sum())
    counts = [np.count_nonzero(links[shared] & shared) for links in (first, second)]
    chance = counts[0] * counts[1] / max(1, n * (n - 1))
    if chance == 0:
        return 0.0
    # Hubs, rows that many choose, can coincide by luck, and bring many links at once.
    hubs = [links[shared].sum(axis=0)[shared].var() for links in (first, second)]
    variance = 2 * chance + hubs[0] * hubs[1] / n
    excess = np.count_nonzero(first & second) - chance - _SIGNIFICANT * np.sqrt(variance)
    return max(0.0, excess / chance)


def _structure(scores: Array, rng: np.random.Generator) -> float:
    """Return how much more easily the rows' graph is cut than that of a Gaussian of their shape."""
    if len(scores) < 4 * _SLOW_MODES:
        return 0.0
    gaussian = rng.standard_normal(scores.shape, np.float32) * scores.std(axis=0)
    gaps = [
        1.001 - graph_spectrum(neighbor_graph(rows, 10), _SLOW_MODES, tol=1e-3).values[1:]
        for rows in (gaussian, scores)
    ]
    return max(0.0, float(np.log(gaps[0] / gaps[1]).max()))


def weigh_views(scores: list[Array], present: Array, rng: np.random.Generator) -> Array:
    """Return weights that add up to 1, from each view's principal scores.

    A view counts as far as its neighbours are also another view's. If no two views agree, those
    count that show the most structure of their own.
    """
    if len(scores) == 1:
        return np.ones(1)
    sample = rng.permutation(len(present))[:_SAMPLE_ROWS]
    scores, present = [each[sample] for each in scores], present[sample].T
    present = present & [[np.ptp(each, axis=0).any()] for each in scores]
    links = [_neighborhoods(each, rows, rng) for each, rows in zip(scores, present, strict=True)]
    lifts = np.zeros((len(scores), len(scores)))
    for u, v in itertools.combinations(range(len(scores)), 2):
        lifts[u, v] = lifts[v, u] = _lift(links[u], links[v], present[u] & present[v])
    weights = lifts.max(axis=1) / (lifts.max(axis=1) + _HALF_WEIGHT)
    if not weights.any():
        weights = np.array(
            [_structure(s[rows], rng) for s, rows in zip(scores, present, strict=True)]
        )
        weights *= weights >= weights.max() / 2
    return weights / weights.sum() if weights.any() else np.full(len(scores), 1 / len(scores))
