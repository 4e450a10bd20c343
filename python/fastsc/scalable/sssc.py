"""Scalable sparse subspace clustering."""

from typing import Annotated

import numpy as np

from fastsc._arrays import Array, Rows, as_rows
from fastsc._runtime import draw_seed
from fastsc.blocks.blockwise import draw_rows, map_rows
from fastsc.blocks.products import gram, matmul
from fastsc.linalg import row_space
from fastsc.pipeline.parameters import Count, Positive, Range
from fastsc.pipeline.prepare import Prepared, squared_lengths
from fastsc.pipeline.subspace import SubspaceEstimator
from fastsc.scalable.landmarks import require_landmarks
from fastsc.sparse.ssc import SSC


def classify_by_ridge(X: Rows, atoms: Rows, labels: Array, ridge: float) -> Array:
    """Code each row on the atoms, and return the j with the least ``|x - c_j D_j| / |c_j|``.

    Atoms labelled -1 take part in the code, but win no row.
    """
    U, s, Vt = row_space(atoms)
    clusters = np.unique(labels[labels >= 0])
    # With z = x V, cluster j's share of the code is z @ coder_j and its fit is c_j @ (U_j s).
    # Both lie in the span of U_j, so an orthonormal basis of that keeps every length.
    coders, fits = [], []
    for cluster in clusters:
        triangle = np.asarray(np.linalg.qr(U[labels == cluster], mode="r"))
        coders.append((triangle * (s / (s * s + ridge))).T)
        fits.append(triangle * s)
    grams = [gram(fit) for fit in fits]

    def classify(rows: Rows) -> Array:
        z, lengths = matmul(rows, Vt.T), squared_lengths(rows)
        ratios = np.empty((len(clusters), len(z)))
        for ratio, coder, fit, G in zip(ratios, coders, fits, grams, strict=True):
            codes = matmul(z, coder)
            change = matmul(codes, G)
            change -= matmul(z, 2 * fit.T)
            residuals = np.maximum(lengths + np.einsum("ij,ij->i", codes, change), 0)
            ratio[:] = residuals / np.maximum(squared_lengths(codes), 1e-100)
        return clusters[ratios.argmin(axis=0)]

    return map_rows(classify, X, 3 * len(s), "Coding")


class SSSC(SubspaceEstimator):
    """Scalable SSC: `SSC` on a random sample, and ridge codes on that sample for the other rows.

    A row x outside the sample D gets the code ``c = x D' (D D' + ridge I)^-1``, and joins the
    cluster j with the least ``|x - c_j D_j| / |c_j|``. Time and memory are linear in n. A cluster
    with too few rows in the sample to span its subspace is lost.

    Parameters
    ----------
    n_clusters : int, default=8
    n_landmarks : int, default=1000
        Rows in the sample. Raise it for many or small clusters.
    alpha : float, default=20
        As in `SSC`.
    ridge : float, default=1e-6
        Raise it for noisy rows with about as many columns as there are landmarks.
    random_state, n_jobs, verbose
        As in `fastsc.pipeline.Estimator`.

    Attributes
    ----------
    landmark_indices_ : array of shape (n_landmarks,)
        The sample's row numbers. The others are those of `fastsc.pipeline.SubspaceEstimator`.

    References
    ----------
    Peng, Zhang and Yi, "Scalable sparse subspace clustering", CVPR 2013.

    Examples
    --------
    >>> import fastsc
    >>> X, y = fastsc.datasets.make_subspaces(3000, n_clusters=3, random_state=0)
    >>> fastsc.metrics.accuracy(y, fastsc.SSSC(3, n_landmarks=200, random_state=0).fit_predict(X))
    1.0
    """

    n_landmarks: Count = 1000
    alpha: Annotated[float, Range(1, include_low=False)] = 20.0
    ridge: Positive = 1e-6

    def _cluster(self, prepared: Prepared, n_clusters: int) -> Array:
        X, seed = prepared.rows, draw_seed(self.random_state)
        require_landmarks(self.n_landmarks, n_clusters)
        chosen = draw_rows(X.shape[0], self.n_landmarks, np.random.default_rng(seed))
        atoms = as_rows(X[chosen])
        sample_labels = SSC(n_clusters, alpha=self.alpha, random_state=seed).fit_predict(atoms)
        self.landmark_indices_ = prepared.kept[chosen]
        if len(chosen) == X.shape[0]:
            return sample_labels
        labels = classify_by_ridge(X, atoms, sample_labels, self.ridge)
        labels[chosen] = sample_labels
        return labels
