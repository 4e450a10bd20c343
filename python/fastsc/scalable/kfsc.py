"""k-factorisation subspace clustering."""

import numpy as np

from fastsc._arrays import Array, Rows, as_rows, to_dense
from fastsc._runtime import Convergence, draw_seed, track
from fastsc.blocks.blockwise import draw_rows, map_rows
from fastsc.blocks.centers import kmeans
from fastsc.blocks.neighbors import nearest_neighbors
from fastsc.blocks.products import gram, matmul
from fastsc.linalg import row_space, truncated_svd
from fastsc.pipeline.parameters import Count, Fraction, NonNegative, Positive
from fastsc.pipeline.prepare import Prepared, squared_lengths
from fastsc.pipeline.subspace import SubspaceEstimator

_DEFAULT_DIMENSION = 5
_START_RIDGE = 1e-5
_START_ENTRIES = 2**25  # Of the dense sample on which k-means finds the start.
_DICTIONARY_STEPS = 5
_MOST_ATOMS_FOR_LAPACK = 200
_TRIAL_ROUNDS, _STEADY_ROUNDS = 20, 5
_RANK_CUTOFF = 1e-3  # Atoms that differ by less add no direction to a span.
_MAX_VANISHED, _MAX_RESTARTS = 0.1, 10


def _start(X: Rows, k: int, dim: int, rng: np.random.Generator) -> Array:
    """Return k x dim x d atoms: a basis of the rows nearest to each k-means centre."""
    sample = X[draw_rows(X.shape[0], max(k, _START_ENTRIES // X.shape[1]), rng)]
    centers = kmeans(sample, k, n_init=1, max_iter=30, random_state=rng).centers
    nearest = nearest_neighbors(X, dim, metric="dot", queries=centers).indices
    return np.array([np.linalg.qr(to_dense(X[rows]).T)[0].T for rows in nearest])


def _norm_of_gram(G: Array) -> Array:
    is_large = G.ndim == 2 and len(G) > _MOST_ATOMS_FOR_LAPACK
    largest = truncated_svd(G, 1, tol=1e-4).s[0] if is_large else np.linalg.eigvalsh(G)[..., -1]
    return np.maximum(largest, np.finfo(G.dtype).eps)


class Factorization:
    """The state of ``min |X - sum_j C_j D_j|^2 / 2 + lam * (sum of the norms of C_j's rows)``.

    `atoms` is k x dim x d. `codes` is k x dim x n, so that each cluster's codes are contiguous.
    """

    def __init__(self, X: Rows, atoms: Array, lam: float, momentum: float) -> None:
        self._X, self.lam, self._momentum = X, lam, momentum
        k, dim, d = atoms.shape
        self.atoms = atoms.copy()
        self._D = self.atoms.reshape(k * dim, d)
        U, s, Vt = row_space(self._D)
        coder = matmul(U * (s / (s * s + _START_RIDGE)), Vt).astype(X.dtype)
        self._C = as_rows(matmul(coder, X.T))
        self.codes = self._C.reshape(k, dim, -1)
        self._moves = np.zeros_like(self.codes)
        self._norms = np.zeros((k, X.shape[0]), X.dtype)
        self._steps = np.zeros(k)
        self._energy = float(squared_lengths(X).sum(dtype=np.float64))
        self.objectives = [self._energy / 2]  # That of zero codes; then one for each round.

    def run(self, max_iter: int, tol: float) -> Convergence:
        """Go on until the objective is steady, or `max_iter` rounds have been done in all."""
        rounds = range(len(self.objectives) - 1, max_iter)
        for _ in track(rounds, "Factorising", len(rounds)):
            if self._unsteadiness() <= tol:
                break
            self._update_codes()
            self._update_atoms()
        change = self._unsteadiness()
        return Convergence(len(self.objectives) - 1, change, change <= tol)

    def changes(self) -> Array:
        """Return the objective's relative change in each round."""
        return np.abs(np.diff(self.objectives)) / self.objectives[1:]

    def _unsteadiness(self) -> float:
        return float(self.changes()[-_STEADY_ROUNDS:].max()) if len(self.objectives) > 1 else np.inf

    def vanished(self) -> float:
        """Return the share of rows whose whole code is zero."""
        return float(np.mean(~self._norms.any(axis=0)))

    def _update_codes(self) -> None:
        k, dim, _ = self.codes.shape
        G = gram(self._D).reshape(k, dim, k * dim)
        steps = 1 / _norm_of_gram(self.atoms @ self.atoms.transpose(0, 2, 1))
        targets = matmul(self._D, self._X.T).reshape(self.codes.shape)
        # Block proximal gradient converges if the extrapolation shrinks as the step changes.
        pushes = self._momentum * np.sqrt(np.minimum(self._steps / steps, 1))
        for j, (code, move) in enumerate(zip(self.codes, self._moves, strict=True)):
            move *= float(pushes[j])
            code += move
            new = targets[j]
            new -= matmul(G[j], self._C)
            new *= steps[j]
            new += code
            norms = np.sqrt(squared_lengths(new.T))
            self._norms[j] = np.maximum(norms - self.lam * steps[j], 0)
            new *= self._norms[j] / np.maximum(norms, 1e-30)
            move += new
            move -= code
            code[:] = new
        self._steps = steps

    def _update_atoms(self) -> None:
        D, G, targets = self._D, gram(self._C), matmul(self._C, self._X)
        step = 1 / _norm_of_gram(G)
        for _ in range(_DICTIONARY_STEPS):
            D += step * (targets - matmul(G, D))
            D /= np.sqrt(np.maximum(squared_lengths(D), 1))[:, None]
        fit = self._energy + np.sum(D * (matmul(G, D) - 2 * targets), dtype=np.float64)
        self.objectives.append(float(fit / 2 + self.lam * self._norms.sum(dtype=np.float64)))


def _nearest_span(X: Rows, atoms: Array) -> Array:
    """Return the block of atoms whose span is nearest to each row."""
    k, dim, d = atoms.shape
    _, values, bases = np.linalg.svd(atoms, full_matrices=False)
    bases *= (values > _RANK_CUTOFF * values[:, :1])[:, :, None]

    def nearest(rows: Rows) -> Array:
        scores = matmul(rows, bases.reshape(k * dim, d).T).reshape(-1, dim)
        return squared_lengths(scores).reshape(-1, k).argmax(axis=1)

    return map_rows(nearest, X, k * dim)


class KFSC(SubspaceEstimator):
    """k-factorisation subspace clustering: learns a few atoms for each cluster, with no graph.

    Minimises ``|X - sum_j C_j D_j|^2 / 2 + lam * sum_j sum_i |C_j[i]|`` for unit rows, where D_j
    has `subspace_dim` rows of length at most 1. The penalty makes each row use few of the D_j, and
    the row joins the D_j whose span is nearest. Time and memory are linear in n.

    Parameters
    ----------
    n_clusters : int, default=8
    subspace_dim : int or None, default=None
        Atoms for each cluster, at least the subspaces' dimension: 15 to 30 suit images. None is 5.
        At most one less than the number of columns are used.
    lam : float, default=0.5
        Raise it to make rows choose one cluster. It is halved while over 10% of codes vanish.
    momentum : float, default=0.95
        At 0 the objective never rises, but takes more rounds to fall.
    max_samples : int or None, default=10000
        The atoms are learned from this many random rows. None uses all.
    n_init : int, default=3
        Starts. Each runs for 20 rounds, and the one with the least objective goes on.
    max_iter : int, default=200
    tol : float, default=1e-4
        Stops once a round lowers the objective by less than this share, five times running.
    random_state, n_jobs, verbose
        As in `fastsc.pipeline.Estimator`.

    Attributes
    ----------
    dictionary_ : array of shape (n_clusters, subspace_dim, d)
    lam_ : float
        The weight that was used.
    n_iter_ : int
    residual_history_ : array
        The objective's relative change in each round. The other attributes are those of
        `fastsc.pipeline.SubspaceEstimator`.

    References
    ----------
    Fan, "Large-scale subspace clustering via k-factorization", KDD 2021.

    Examples
    --------
    >>> import fastsc
    >>> X, y = fastsc.datasets.make_subspaces(3000, n_clusters=3, random_state=0)
    >>> fastsc.metrics.accuracy(y, fastsc.KFSC(3, random_state=0).fit_predict(X))
    1.0
    """

    subspace_dim: Count | None = None
    lam: Positive = 0.5
    momentum: Fraction = 0.95
    max_samples: Count | None = 10_000
    n_init: Count = 3
    max_iter: Count = 200
    tol: NonNegative = 1e-4

    def _cluster(self, prepared: Prepared, n_clusters: int) -> Array:
        X, rng = prepared.rows, np.random.default_rng(draw_seed(self.random_state))
        n, d = X.shape
        chosen = draw_rows(n, max(self.max_samples or n, n_clusters), rng)
        sample = as_rows(X[chosen], np.float32)
        dim = max(1, min(self.subspace_dim or _DEFAULT_DIMENSION, d - 1, len(chosen) // n_clusters))
        state = self._best_start(sample, n_clusters, dim, rng)
        convergence = state.run(self.max_iter, self.tol)
        convergence.warn_if_short(type(self).__name__)
        self.n_iter_, self.residual_history_ = convergence.iterations, state.changes()
        self.dictionary_, self.lam_ = state.atoms, state.lam
        return _nearest_span(X, state.atoms)

    def _best_start(self, X: Rows, k: int, dim: int, rng: np.random.Generator) -> Factorization:
        starts = [_start(X, k, dim, rng) for _ in range(self.n_init)]
        for lam in self.lam / 2.0 ** np.arange(_MAX_RESTARTS):
            states = [Factorization(X, atoms, float(lam), self.momentum) for atoms in starts]
            for state in states:
                state.run(min(_TRIAL_ROUNDS, self.max_iter), self.tol)
            best = min(states, key=lambda state: state.objectives[-1])
            if best.vanished() <= _MAX_VANISHED:
                break
        return best
