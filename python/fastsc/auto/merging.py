"""Choosing among candidates without labels, and merging the chosen."""

from collections.abc import Sequence

import numpy as np

from fastsc._arrays import Array, Rows
from fastsc.auto.candidates import Candidate, cut, neighbor_graphs, vectors_for
from fastsc.auto.components import components
from fastsc.auto.partitions import indicators, mutual_information, rand_indices
from fastsc.auto.table import Table
from fastsc.auto.transforms import weigh_by_rarity
from fastsc.auto.verdict import Verdict
from fastsc.blocks import kmeans, matmul, normalize_rows

_VOTING_SHARE = 1 / 3
_HEARD_SHARE, _FADE = 0.6, 2  # When the voters disagree, more are heard, ever more faintly.
DECISIVE_GAP = 8
_DECISIVE_SHARE = 1 / 4
_SMALLEST_SHARE = 1 / 12  # Of the mean cluster size; anything smaller may be a few stray rows.
_AGREEING, _UNANIMOUS = 0.7, 0.95
_TOPIC_ROUNDS = 10
_MAX_FUSED_NEIGHBORS = 300


def merit(partitions: Sequence[Array], *measures: Sequence[float] | Array) -> Array:
    """Score partitions by their agreement with the rest and by further measures, higher better.

    Each criterion alone can be fooled, and they have no common unit, so their z-scores are added.
    """
    criteria = np.array([mutual_information(partitions).mean(axis=1), *measures], np.float64)
    criteria -= criteria.mean(axis=1, keepdims=True)
    return (criteria / (criteria.std(axis=1, keepdims=True) + 1e-6)).sum(axis=0)


def stability(voters: Sequence[Candidate]) -> float:
    """Return the mean adjusted Rand index between two of the candidates."""
    if len(voters) < 2:
        return 1.0
    pairs = np.triu_indices(len(voters), 1)
    return float(rand_indices([voter.labels for voter in voters])[pairs].mean())


def is_decisive(candidate: Candidate, k: int) -> bool:
    """Whether the graph falls apart into exactly `k` sizeable pieces."""
    smallest = np.bincount(candidate.labels, minlength=k).min()
    sizeable = smallest >= _SMALLEST_SHARE * len(candidate.labels) / k
    return bool(sizeable and candidate.graph.gap(k) >= DECISIVE_GAP)


def _best_first(candidates: Sequence[Candidate]) -> list[Candidate]:
    scores = merit(
        [candidate.labels for candidate in candidates],
        [np.log(candidate.balance + 1e-3) for candidate in candidates],
        [-np.log(candidate.leakage + 1e-3) for candidate in candidates],
        [candidate.graph.reciprocity for candidate in candidates],
    )
    return [candidates[index] for index in np.argsort(-scores, kind="stable")]


def _vote(voters: Sequence[Candidate], k: int, seed: int) -> tuple[Array, Array]:
    """Cluster the voters' stacked indicator vectors spectrally."""
    stacked = np.hstack([indicators(voter.labels, k) for voter in voters])
    stacked /= np.sqrt(np.maximum(stacked.sum(axis=0), 1))
    embedding = normalize_rows(components(stacked, 2 * k).scores[:, :k])
    return kmeans(embedding, k, n_init=5, random_state=seed).labels, embedding


def _fuse(voters: Sequence[Candidate], k: int, seed: int, fade: float = 0) -> tuple[Array, Array]:
    """Cut a wide neighbour graph of the voters' embeddings laid side by side.

    Unlike a vote, this can find a border that every voter missed: rows that they all keep close
    stay together, wherever each of them had to cut. With `fade`, later voters weigh less, down to
    ``exp(-fade)``, so that no one place in the ranking decides much.
    """
    weights = np.exp(-fade * np.linspace(0, 1, len(voters), dtype=np.float32) ** 2)
    stacked = np.hstack([w * voter.embedding for w, voter in zip(weights, voters, strict=True)])
    rows = normalize_rows(components(stacked, 4 * k).scores)
    count = np.clip(len(rows) // k, 5, _MAX_FUSED_NEIGHBORS)
    (graph,) = neighbor_graphs(rows, "dot", [count], vectors_for(k, len(rows)), seed)
    fused = cut(graph, k, seed, n_init=30)
    return fused.labels, fused.embedding


def _nearest_topics(rows: Rows, labels: Array, k: int) -> Array:
    """Move each unit row to the cluster whose other rows' mean direction is nearest, repeatedly.

    This hears the rare words that the leading components leave out.
    """
    own = np.arange(len(labels)), labels
    for _ in range(_TOPIC_ROUNDS):
        sums = rows.T @ indicators(labels, k)
        products, squares = matmul(rows, sums), (sums**2).sum(axis=0)
        cosines = products / np.sqrt(squares + 1e-9)
        others = squares[labels] - 2 * products[own] + 1
        cosines[own] = (products[own] - 1) / np.sqrt(np.maximum(others, 1e-6))
        moved = cosines.argmax(axis=1)
        if len(np.unique(moved)) < k:
            break
        labels, own = moved, (own[0], moved)
    return labels


def merge(table: Table, candidates: Sequence[Candidate], k: int, seed: int) -> Verdict:
    """Merge the decisive candidates if there are enough, and otherwise the best."""
    by_gap = sorted(candidates, key=lambda candidate: -candidate.graph.gap(k))
    apart = [candidate for candidate in by_gap if is_decisive(candidate, k)]
    decisive = len(apart) >= (1 if table.few_dimensions else _DECISIVE_SHARE * len(candidates))
    ranked = by_gap if decisive or table.holds_counts else _best_first(candidates)
    voters = ranked[: max(1, round(_VOTING_SHARE * len(ranked)))]
    # A few graphs may fall apart by chance, so they yield to the best if those agree.
    if decisive or (apart and not table.holds_counts and stability(voters) < _AGREEING):
        voters = apart
        labels, embedding = _vote(voters, k, seed)
        reason = f"they fall apart into exactly {k} pieces"
    elif table.holds_counts:  # Topics differ much in size, so merit's taste for balance misleads.
        voters = by_gap
        labels, embedding = _vote(voters, k, seed)
        labels = _nearest_topics(normalize_rows(weigh_by_rarity(table.rows)(table.rows)), labels, k)
        reason = "the rows are sparse counts; then moved each row to its nearest topic"
    else:
        if table.few_dimensions or stability(voters) >= _UNANIMOUS:
            labels, embedding = _vote(voters, k, seed)
        else:
            labels, embedding = _fuse(ranked[: 1 + int(_HEARD_SHARE * len(ranked))], k, seed, _FADE)
        reason = "they cut cleanly and evenly, and agree with the rest"
    affinity = sum(voter.graph.affinity for voter in voters) / len(voters)
    reason = f"merged {len(voters)} of {len(candidates)} graphs, because {reason}"
    return Verdict(labels, embedding, affinity, reason, voters, len(candidates), decisive)
