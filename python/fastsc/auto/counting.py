"""Choosing the number of clusters, and telling whether there are any."""

from collections.abc import Sequence

import numpy as np

from fastsc._arrays import Array
from fastsc.auto.candidates import Graph, cut, neighbor_graphs, view_graphs
from fastsc.auto.covering import cover_with_flats
from fastsc.auto.generative import (
    FREE_UP_TO,
    can_model,
    fit_mixtures,
    flat_dimension,
    stand_apart,
    widest_flat,
)
from fastsc.auto.merging import DECISIVE_GAP, is_decisive
from fastsc.auto.mixture import Mixture
from fastsc.auto.partitions import rand_indices
from fastsc.auto.table import Table
from fastsc.auto.verdict import Count
from fastsc.blocks import normalize_rows
from fastsc.pipeline.workers import side_by_side

MIN_ROWS = 10
_ROWS_PER_CLUSTER = 4
_LIMITS = (50, 200)  # The second is searched for a wide gap, if the first seems too low.
_LOOSE_EIGENVALUE = 0.01
_GRID = (2, 3, 4, 5, 6, 8, 10, 12, 15, 19, 24, 30, 38, 48)
_RESOLUTION = 1.5  # Of the modularity: higher favours more clusters.
_COST_OF_DETAIL = 0.1  # Tiny clusters are near-copies, on which all graphs agree too easily.
_UNANIMOUS = 0.95
_FEW_GRAPHS = 4  # So few agree too easily.
_VISIBLE_GAP = 2
_LIKE_NOISE = 0.7
_NOISIER = 5  # How much thicker, in variance, a whole flat may be than its pieces.
_FREE_IF_CLEAR = 10  # In more dimensions, clusters seldom touch unseen by a clear graph.
_FEW_GAUSSIANS = 6  # EM finds few clusters more surely when it is not offered many.
_MAX_GAUSSIANS = 20
_BY_GAP = "log eigengap"


def _best(scores: dict[int, float]) -> int:
    return max(scores, key=scores.__getitem__)


def _best_third(values: Sequence[float]) -> float:
    return float(np.sort(values)[-max(1, len(values) // 3) :].mean())


def _probe(table: Table, limit: int, seed: int) -> list[Graph]:
    """Return graphs of each view, whose spectra can tell up to `limit` clusters."""
    n_rows = len(table)
    counts = [10, 20] if table.few_dimensions else [10 if n_rows >= 1000 else 7]
    counts = [min(count, n_rows // 3) for count in counts]
    found = side_by_side(
        lambda view: list(view_graphs(view, counts, limit + 1 + limit // 6, seed)),
        list(table.views(limit // 4)),
        "Counting clusters",
    )
    return [graph for each in found for graph in each]


def _gaps(graphs: Sequence[Graph], limit: int) -> dict[int, float]:
    """Score each count by its eigengaps. Of two that are beyond doubt, the finer wins."""
    return {
        k: float(np.log([min(graph.gap(k), 2 * DECISIVE_GAP) for graph in graphs]).mean() + k / 1e4)
        for k in range(2, limit + 1)
    }


def _falls_apart(graphs: Sequence[Graph], k: int, seed: int) -> bool:
    wide = [graph for graph in graphs if graph.gap(k) >= DECISIVE_GAP]
    return 2 * sum(is_decisive(cut(graph, k, seed, 1), k) for graph in wide) >= len(graphs)


def _quality(graphs: Sequence[Graph], k: int, seed: int) -> tuple[float, float]:
    """Return how well the graphs cut into `k` clusters, and how far they agree on them."""
    cuts = [cut(graph, k, seed, n_init=1) for graph in graphs]
    modularities = [
        1 - each.leakage - _RESOLUTION * ((np.bincount(each.labels) / len(each.labels)) ** 2).sum()
        for each in cuts
    ]
    indices = rand_indices([each.labels for each in cuts])
    agreement = _best_third((indices.sum(axis=1) - 1) / max(1, len(cuts) - 1))
    return _best_third(modularities) + agreement - _COST_OF_DETAIL * float(np.log(k)), agreement


def _by_quality(graphs: Sequence[Graph], gaps: dict[int, float], seed: int) -> Count:
    """Try a coarse grid and the widest gaps, then the counts around the best."""
    results: dict[int, tuple[float, float]] = {}

    def best_with(counts: Sequence[int]) -> int:
        new = sorted(set(counts) & gaps.keys() - results.keys())
        found = side_by_side(lambda k: _quality(graphs, k, seed), new, "Comparing counts")
        results.update(zip(new, found, strict=True))
        return max(results, key=results.__getitem__)

    widest = sorted(gaps, key=lambda k: -k * gaps[k])[:2]
    k = best_with([*_GRID, *widest, _best(gaps)])
    k = best_with([k - 1, k + 1, round(0.9 * k), round(1.1 * k)])
    scores = {count: results[count][0] for count in sorted(results)}
    clear = results[k][1] >= _UNANIMOUS and k == _best(gaps) and len(graphs) > _FEW_GRAPHS
    return Count(k, scores, "modularity plus agreement", "clear" if clear else "unclear")


def _is_like_noise(graph: Graph, k: int, seed: int) -> bool:
    """Whether the graph is as hard to cut as that of a featureless cloud of the same extent."""
    assert graph.view is not None
    rows, metric = graph.view.rows, graph.view.metric
    cloud = np.random.default_rng(seed).uniform(-(3**0.5), 3**0.5, rows.shape) * rows.std(axis=0)
    cloud = (cloud + rows.mean(axis=0)).astype(rows.dtype)
    cloud = cloud if metric == "euclidean" else normalize_rows(cloud)
    (null,) = neighbor_graphs(cloud, metric, [graph.n_neighbors], k + 1, seed)
    return bool(graph.eigenvalues[:k].sum() > _LIKE_NOISE * null.eigenvalues[:k].sum())


def _credible(rows: Array, mixtures: Sequence[Mixture]) -> Mixture | None:
    """Return the best mixture if its clusters stand apart, or else the fewest thin flats.

    BIC alone would cut up any flat whose rows are not Gaussian.
    """
    best = mixtures[0]
    if stand_apart(rows, best):
        return best
    allowed = min(best.gaussians.dimensions.max(), flat_dimension(rows) - 1)
    noise = _NOISIER * np.median(best.gaussians.variances[:, -1])
    for mixture in sorted(mixtures, key=lambda mixture: mixture.n_clusters):
        as_thin = mixture.gaussians.variances[:, -1].max() <= noise
        if as_thin and mixture.inliers.mean() > 0.9 and widest_flat(rows, mixture) <= allowed:
            return mixture
    return None


def _by_mixture(table: Table, count: Count, graph: Graph, seed: int) -> Count | None:
    """Return the count of a mixture of blobs and flats, if one fits."""
    least = count.k if count.clarity == "clear" else 1
    most = min(count.k + _FEW_GAUSSIANS, _MAX_GAUSSIANS, len(table) // 15)
    if most <= least or not can_model(table, most):
        return None
    widest = _FREE_IF_CLEAR if count.clarity == "clear" else FREE_UP_TO
    view = next((v for v in (table.points, table.signal) if v and v.rows.shape[1] <= widest), None)
    if view is None:
        return None
    for limit in sorted({min(most, least - 1 + _FEW_GAUSSIANS), most}):
        start = cut(graph, min(count.k, limit), seed).labels
        mixtures = fit_mixtures(view.rows, start, range(least, limit + 1), seed)
        chosen = _credible(view.rows, mixtures) if mixtures else None
        if chosen is not None and (chosen.n_clusters < limit or limit == most):
            scores = {each.n_clusters: each.evidence / len(table) for each in reversed(mixtures)}
            if chosen is not mixtures[0]:  # Finer ones only cut its flats up.
                scores = {k: score for k, score in scores.items() if k <= chosen.n_clusters}
            scores = {k: float(scores[k]) for k in sorted(scores)}
            return Count(chosen.n_clusters, scores, "BIC per row", "clear")
    return None


def _by_flats(table: Table, count: Count, seed: int) -> Count | None:
    """Return the count of thin flats that cover the rows, unless the graphs fall into more."""
    if table.few_dimensions or not can_model(table, 2):
        return None
    sizes = cover_with_flats(table.points.rows, count.k, seed)
    if len(sizes) < (count.k if count.measure == _BY_GAP else 2):
        return None
    shares = dict(enumerate((np.cumsum(sizes) / len(table)).tolist(), 1))
    return Count(len(sizes), shares, "share of rows on thin flats", "clear")


def _by_graphs(graphs: Sequence[Graph], limit: int, seed: int) -> Count:
    gaps = _gaps(graphs, limit)
    if not _falls_apart(graphs, k := _best(gaps), seed):
        return _by_quality(graphs, gaps, seed)
    # One piece may stand far off, while the others part less sharply but as surely.
    finer = {other: gap for other, gap in gaps.items() if other > k}
    if finer and len(graphs) > _FEW_GRAPHS and max(finer.values()) > np.log(_VISIBLE_GAP):
        closer = _by_quality(graphs, finer, seed)
        if closer.clarity == "clear":
            return closer
    return Count(k, gaps, _BY_GAP, "clear")


def choose_count(table: Table, seed: int) -> Count:
    """Return the number of clusters that a table of at least `MIN_ROWS` rows shows."""
    limit, further = (min(most, len(table) // _ROWS_PER_CLUSTER) for most in _LIMITS)
    graphs = _probe(table, limit, seed)
    count = _by_graphs(graphs, limit, seed)
    loose = np.median([graph.eigenvalues[limit] for graph in graphs]) < _LOOSE_EIGENVALUE
    if further > limit and count.clarity != "clear" and (loose or count.k >= 0.9 * limit):
        more = _probe(table, further, seed)
        gaps = {k: gap for k, gap in _gaps(more, further).items() if k > limit}
        if max(gaps.values()) > np.log(_VISIBLE_GAP):
            return _by_quality(more, gaps, seed)
    if covered := _by_flats(table, count, seed):
        return covered
    # A mixture tells apart flats that cross and blobs that touch, which a graph cannot.
    modelled = _by_mixture(table, count, graphs[-1], seed)
    if count.clarity == "clear":
        return modelled if modelled and modelled.k > count.k else count
    if modelled and modelled.k > 1:
        return modelled
    if all(_is_like_noise(graph, count.k, seed) for graph in (graphs[0], graphs[-1])):
        return (modelled or count)._replace(k=1, clarity="no clusters")
    return count
