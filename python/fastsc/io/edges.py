"""An edge list, as a graph over the rows of a table."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from fastsc._arrays import Array
from fastsc.io.dataset import Dataset
from fastsc.io.layout import is_comment, trimmed
from fastsc.io.loading import reading
from fastsc.io.numbers import find_decimal, is_text, to_number
from fastsc.io.options import Options, ReadError
from fastsc.io.tables import choose_separator, open_text, split_lines


def load_edges(
    path: str | os.PathLike[str], nodes: Dataset, *, encoding: str = Options.encoding
) -> sparse.csr_array:
    """Read lines of two nodes and an optional weight as a symmetric adjacency matrix.

    Nodes are named by the ids of `nodes`, or by row number if it has none: from 0 if a node 0
    occurs, from 1 if a node n does. A header is skipped. What was read is added to `nodes.notes`.
    """
    path = Path(path)
    path.stat()
    with reading(path):
        separator = choose_separator(path, Options(encoding=encoding))
        with open_text(path, encoding) as file:
            rows = (trimmed(cells) for cells in split_lines(file, separator))
            lines = {n: row for n, row in enumerate(rows, 1) if row and not is_comment(row)}
        if short := [number for number, cells in lines.items() if len(cells) < 2]:
            raise ReadError(f"row {short[0]} does not name two nodes.")
        known = set() if nodes.ids is None else set(map(str, nodes.ids))
        first = min(lines)
        if all(is_text(cell) and cell.strip() not in known for cell in lines[first][:2]):
            del lines[first]
        if not lines:
            raise ReadError("it has a header but no edges.")
        names = np.array([[cell.strip() for cell in cells[:2]] for cells in lines.values()])
        ends = _row_numbers(names, nodes)
        if (ends < 0).any():
            edge, end = np.argwhere(ends < 0)[0]
            raise ReadError(
                f"row {list(lines)[edge]} names the node {str(names[edge, end])!r}, "
                "which is not in the table."
            )
        weights = _weights(lines)
    how = "row number" if nodes.ids is None else nodes.id_name
    nodes.notes.append(f"Edges: {len(ends):,} from {path.name}, between nodes named by {how}.")
    nodes.files.append(path)
    return adjacency(ends, nodes.n_rows, weights)


def adjacency(ends: Array, n_nodes: int, weights: Array | None = None) -> sparse.csr_array:
    """Return the symmetric matrix of edges given as pairs of row numbers."""
    if ends.shape[1:] != (2,) or not np.isin(ends, np.arange(n_nodes)).all():
        raise ReadError(f"Edges must be pairs of row numbers from 0 to {n_nodes - 1}.")
    weights = np.ones(len(ends)) if weights is None else weights
    directed = sparse.csr_array((weights, ends.T.astype(np.int64)), (n_nodes, n_nodes))
    return directed.maximum(directed.T)


def _row_numbers(names: Array, nodes: Dataset) -> Array:
    """Return the row of each named node, or -1."""
    if nodes.ids is not None:
        ids = pd.Index(nodes.ids).astype(str)
        if not ids.is_unique:
            raise ReadError(f"the table has the id {ids[ids.duplicated()][0]!r} twice.")
        return ids.get_indexer(names.ravel()).reshape(names.shape)
    numbers = pd.to_numeric(names.ravel(), errors="coerce")
    ends = pd.RangeIndex(nodes.n_rows + 1).get_indexer(numbers).reshape(names.shape)
    from_zero, from_one = (ends == 0).any(), (ends == nodes.n_rows).any()
    if from_zero == from_one and (ends >= 0).all():
        raise ReadError("it is unclear whether its nodes count from 0 or 1. Give the table ids.")
    return ends - int(from_one and not from_zero)


def _weights(lines: dict[int, list[str]]) -> Array | None:
    cells = [row[2] if len(row) > 2 else "1" for row in lines.values()]
    if all(map(is_text, set(cells))):
        return None  # A type of link, not a weight.
    decimal = find_decimal(set(cells), points_are_usual=True)
    weights = np.array([to_number(cell, decimal) for cell in cells], float)
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        raise ReadError(
            f"row {list(lines)[bad[0]]} has the weight {cells[bad[0]]!r}; it must be 0 or more."
        )
    return weights
