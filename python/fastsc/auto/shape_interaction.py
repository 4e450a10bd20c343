"""Graphs for data of very low rank, such as tracked points of a few rigid motions.

There, neighbours cross wherever subspaces meet, but the rows of the left singular vectors still
part them: the robust shape interaction matrix of Ji, Salzmann and Li (2015).
"""

import numpy as np

from fastsc.auto.candidates import analyse, cut
from fastsc.auto.components import components
from fastsc.auto.table import Table
from fastsc.auto.verdict import Verdict
from fastsc.blocks import gram, normalize_rows

_MAX_DIMENSION = 4  # Of one cluster, its offset included.
_MAX_RANK = 20
_MAX_ENERGY_BEYOND = 5e-5
_MAX_ROWS = 4000  # The graphs are dense.
_VOTERS = 3


def has_very_low_rank(table: Table, k: int) -> bool:
    """Whether `k` flats of a few dimensions could hold nearly all the variance."""
    rank = _MAX_DIMENSION * k
    possible = rank <= _MAX_RANK and rank < min(table.rows.shape) / 2 and len(table) <= _MAX_ROWS
    return possible and not table.few_dimensions and table.energy_beyond(rank) < _MAX_ENERGY_BEYOND


def cut_by_shape(table: Table, k: int, seed: int) -> Verdict:
    """Try each rank, and keep the one whose cut is cleanest for its eigengap."""
    X = table.rows.astype(np.float64)
    homogeneous = np.c_[np.full(len(X), np.linalg.norm(X) / np.sqrt(len(X))), X]
    rank = _MAX_DIMENSION * k
    scores, energies, _ = components(homogeneous, 2 * rank)
    U = (scores / np.sqrt(energies)).astype(np.float32)
    candidates = []
    for used in range(min(k + 1, len(energies)), min(rank, len(energies)) + 1):
        affinity = gram(normalize_rows(U[:, :used]))
        np.maximum(affinity, 0, out=affinity)
        affinity *= affinity
        affinity *= affinity
        graph = analyse(f"shape interaction, rank {used}", affinity, k + 1, seed)
        candidates.append(cut(graph, k, seed, spare=False))
    candidates.sort(key=lambda c: -np.diff(c.graph.eigenvalues)[-1] / (c.leakage + 1e-3))
    best = candidates[0]
    reason = f"took the cleanest of {len(candidates)} shape interaction graphs, as the rank is low"
    voters = candidates[:_VOTERS]
    return Verdict(
        best.labels, best.embedding, best.graph.affinity, reason, voters, len(candidates)
    )
