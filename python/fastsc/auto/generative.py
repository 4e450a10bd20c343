"""When a mixture of blobs and flats explains the data, it is the better judge of them.

Graphs fail where subspaces cross, blobs touch or outliers bridge them; a mixture is then close to
the best possible. On other data it is badly wrong, so it must first pass a test of fit.
"""

from collections.abc import Iterable

import numpy as np

from fastsc._arrays import Array
from fastsc.auto.candidates import Graph, cut, neighbor_graphs
from fastsc.auto.mixture import Mixture, MixtureFitter
from fastsc.auto.table import Table
from fastsc.auto.views import View
from fastsc.blocks import nearest_neighbors, normalize_rows
from fastsc.pipeline.flats import is_white

FREE_UP_TO = 20  # Dimensions in which free covariances are affordable, and subspaces may crowd.
_MAX_TIED = 0.2
_MAX_BACKGROUND = 0.35
_MAX_CROWDING = 0.08
_HOPELESS_CROWDING = 0.15
_DIP = 0.6  # The density between two blobs, relative to that of the fainter.
_CLIFF = 30
_NEIGHBOR = 4
_MAX_PRUNING = 4e7  # Rows times the squares of clusters and dimensions: about a second.
_MAX_WORK = 2e7  # Rows times clusters times dimensions: the size of EM's arrays.


def can_model(table: Table, k: int) -> bool:
    """Whether the values are continuous, as a density needs, and the problem is small enough."""
    if table.mostly_zero or table.plain.scores.size * k > _MAX_WORK:
        return False
    ordered = np.sort(table.rows[:500], axis=0)
    run = max(2, int(_MAX_TIED * len(ordered)))
    return len(table) >= 10 * k and not (ordered[run:] == ordered[:-run]).any()


def _starting_graphs(rows: Array, n_vectors: int, seed: int) -> list[Graph]:
    """Return the graphs that EM starts from: of angles, and of distances."""
    angles = neighbor_graphs(normalize_rows(rows), "abs_dot", [10], n_vectors, seed)
    distances = neighbor_graphs(rows, "euclidean", [10], n_vectors, seed)
    return [*(angles if rows.shape[1] > 1 else ()), *distances]


def _spacing(rows: Array) -> float:
    return float(np.log(nearest_neighbors(rows, _NEIGHBOR).values[:, -1] + 1e-12).mean())


def _crowding(fitter: MixtureFitter, mixture: Mixture, rng: np.random.Generator) -> float:
    """Return the log of how much nearer rows are to their neighbours than the mixture's draws are.

    Structure that the mixture misses, such as a curve, packs the real rows more tightly.
    """
    _, means, axes, variances, _ = mixture.gaussians
    counts = np.bincount(mixture.labels[mixture.inliers], minlength=mixture.n_clusters)
    draws = [
        mean + (rng.standard_normal((count, len(mean))) * np.sqrt(spectrum)) @ basis.T
        for count, mean, basis, spectrum in zip(counts, means, axes, variances, strict=True)
    ]
    return _spacing(np.vstack(draws)) - _spacing(fitter.rows[mixture.inliers])


def flat_dimension(rows: Array) -> float:
    """Return where the rows' spectrum falls off a cliff onto white noise; infinity if nowhere."""
    if len(rows) <= _NEIGHBOR or rows.shape[1] < 2:
        return np.inf
    energies = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False)[: len(rows) - 1] ** 2
    energies += 1e-9 * energies[0]
    drops = energies[:-1] / energies[1:]
    dimension = int(drops.argmax()) + 1
    thin = drops.max() >= _CLIFF and is_white(energies[dimension:], len(rows))
    return dimension if thin else np.inf


def widest_flat(rows: Array, mixture: Mixture) -> float:
    """Return the largest dimension of the mixture's clusters; infinity unless all are thin."""
    labels = np.where(mixture.inliers, mixture.labels, -1)
    return max(flat_dimension(rows[labels == label]) for label in range(mixture.n_clusters))


def stand_apart(rows: Array, mixture: Mixture) -> bool:
    """Whether the rows thin out between any two clusters that touch. Those of one shape don't."""
    shared = mixture.memberships[:-1] @ mixture.memberships[:-1].T
    means, labels = mixture.gaussians.means, np.where(mixture.inliers, mixture.labels, -1)
    for a, b in np.argwhere(np.triu(shared, 1) > 0.2):
        line = means[b] - means[a]
        places = (rows[(labels == a) | (labels == b)] - means[a]) @ line / (line @ line + 1e-30)
        counts = (np.abs(places[:, None] - [0, 1, 0.35, 0.5, 0.65]) < 0.15).sum(axis=0)
        if counts[2:].min() >= _DIP * counts[:2].min():
            return False
    return True


def _is_sound(mixture: Mixture) -> bool:
    """Whether most rows are in clusters, each with rows enough for its dimension."""
    sizes, _, _, _, dimensions = mixture.gaussians
    enough = (sizes >= 2 * dimensions + _NEIGHBOR).all()
    return bool(enough and mixture.inliers.mean() > 1 - _MAX_BACKGROUND)


def _fits(fitter: MixtureFitter, mixture: Mixture, rng: np.random.Generator) -> bool:
    # On a thin flat, it does not matter how the rows are spread within it.
    return (
        _crowding(fitter, mixture, rng) < _MAX_CROWDING
        or widest_flat(fitter.rows, mixture) < np.inf
    )


def _from_too_many(fitter: MixtureFitter, sizes: range, seed: int) -> Iterable[Mixture]:
    """Yield mixtures of the given sizes, pruned from a cut of each graph into too many pieces."""
    for graph in _starting_graphs(fitter.rows, 2 * sizes[-1] + 2, seed):
        pieces = min(2 * sizes[-1] + 1, len(graph.eigenvalues) - 1)
        for mixture in fitter.prune(cut(graph, pieces, seed, 1, spare=False).labels):
            if mixture.n_clusters in sizes:
                yield fitter.settle(mixture)
            if mixture.n_clusters <= sizes[0]:
                break


def fit_mixtures(rows: Array, start: Array, sizes: range, seed: int) -> list[Mixture]:
    """Return mixtures with the given numbers of clusters, best first, or none if the best misfits.

    EM starts from the partition `start`, and from finer cuts of the rows' graphs.
    """
    fitter, rng = MixtureFitter(rows), np.random.default_rng(seed)
    affordable = (
        rows.shape[1] <= FREE_UP_TO and rows.size * rows.shape[1] * sizes[-1] ** 2 <= _MAX_PRUNING
    )
    if not affordable:
        # Each round is dear here, and the graphs are seldom far off, so look before going on.
        first = fitter.refine(start, iterations=2)
        if not _is_sound(first) or _crowding(fitter, first, rng) > _HOPELESS_CROWDING:
            return []
    mixtures = [fitter.refine(start), *(_from_too_many(fitter, sizes, seed) if affordable else ())]
    mixtures = [each for each in mixtures if each.n_clusters in sizes and _is_sound(each)]
    mixtures.sort(key=lambda mixture: -mixture.evidence)
    return mixtures if mixtures and _fits(fitter, mixtures[0], rng) else []


def best_mixture(table: Table, start: Array, k: int, seed: int) -> tuple[Mixture, View] | None:
    """Return a mixture of `k` clusters that fits the table, and the view in which it does."""
    if not can_model(table, k):
        return None
    sizes, points, signal = range(k, k + 1), table.points, table.signal
    # The centres of k blobs span k - 1 dimensions, and many more of noise would drown them.
    if signal and signal.rows.shape[1] < k and points.rows.shape[1] > FREE_UP_TO:
        found = fit_mixtures(signal.rows, start, sizes, seed)
        if found and stand_apart(signal.rows, found[0]):
            return found[0], signal
    found = fit_mixtures(points.rows, start, sizes, seed)
    return (found[0], points) if found else None
