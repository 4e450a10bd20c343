"""Elastic-net codes of wide rows that are nearly orthogonal, where a code uses hundreds of atoms.

An active set pays for each atom with a pass over those before it. ADMM on the Gram matrix pays the
same for any number, in matrix products.
"""

import numpy as np
from scipy import linalg

from fastsc._arrays import Array, Rows
from fastsc._runtime import Convergence, track
from fastsc.blocks.products import gram, matmul

_COUPLING = 0.5  # As a share of a row's mean squared length.
_RELAXATION = 1.8
_STEPS_BETWEEN_CHECKS = 10
_ROUNDING = 30  # Units in the last place that a gradient's entries may be off by.


def dense_elastic_net(
    X: Rows, gamma: float, l1_ratio: float, relative_gamma: bool, tol: float, max_iter: int
) -> tuple[Array, Convergence]:
    """Code each row on the others, with the objective and tolerance of `elastic_net_codes`."""
    G, n = gram(X), X.shape[0]
    lengths = G.diagonal().copy()
    mu = _COUPLING * float(lengths.mean())
    largest = abs(G - np.diag(lengths)).max(axis=1, keepdims=True)
    threshold = (largest if relative_gamma else np.full_like(largest, l1_ratio)) / gamma
    ridge = threshold * ((1 - l1_ratio) / l1_ratio)
    allowed = np.maximum(tol * threshold, _ROUNDING * np.finfo(G.dtype).eps * lengths.max())
    # The step on the squared error is I + (V - I) @ pull, for the point V that it starts from.
    pull = (mu * linalg.solve(G + mu * np.eye(n), np.eye(n), assume_a="pos")).astype(
        G.dtype, order="C"
    )

    codes, violations = np.zeros_like(G), np.zeros_like(threshold)
    rows = np.flatnonzero(largest > 0)
    Z, state, done = codes[rows], codes[rows], 0
    for done in track(range(1, max_iter + 1), "Dense codes", max_iter):
        own = np.arange(len(rows)), rows
        V = 2 * Z - state
        V[own] -= 1
        V = matmul(V, pull)
        V[own] += 1
        V -= Z
        V *= _RELAXATION
        state += V
        reach = threshold[rows] / mu
        np.subtract(state, np.clip(state, -reach, reach, out=V), out=Z)
        Z *= mu / (mu + ridge[rows])
        Z[own] = 0
        if done % _STEPS_BETWEEN_CHECKS == 0 or done == max_iter:
            slope = G[rows] - matmul(Z, G) - ridge[rows] * Z
            slope = abs(slope - threshold[rows] * np.sign(Z)) - threshold[rows] * (Z == 0)
            slope[own] = 0
            codes[rows], violations[rows] = Z, slope.max(axis=1, keepdims=True)
            is_open = (violations > allowed)[rows, 0]
            rows, Z, state = rows[is_open], Z[is_open], state[is_open]
            if not len(rows):
                break
    worst = float(np.max(violations / threshold.clip(np.finfo(G.dtype).tiny)))
    return codes, Convergence(done, worst, not len(rows))
