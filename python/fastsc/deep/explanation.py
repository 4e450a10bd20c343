"""A clustering in plain terms: separating directions, flats, rules, and the features that count."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from fastsc._arrays import Array
from fastsc.blocks.products import matmul
from fastsc.deep.autoencoder import AutoencoderClustering
from fastsc.deep.hardware import to_numpy, torch_threads
from fastsc.deep.rules import Rule, find_rules
from fastsc.linalg.svd import truncated_svd
from fastsc.projected.flats import FlatCluster, fit_flat, group_rows, principal_axes
from fastsc.projected.readable import Scaling, format_direction
from fastsc.projected.subkmeans import separating_directions

_MOST_DIMENSIONS = 100
_VARIANCE_IN_FLAT = 0.9
_MOST_ROWS_DIFFERENTIATED = 200
_FEATURES_SHOWN = 5


@dataclass(frozen=True, eq=False)
class LinearSpace:
    """The columns themselves or, of more than 100, the leading principal components."""

    mean: Array | None = None
    components: Array | None = None

    @classmethod
    def of(cls, X: Array) -> Self:
        """Fit the space to the rows X."""
        if X.shape[1] <= _MOST_DIMENSIONS:
            return cls()
        mean = X.mean(axis=0)
        return cls(mean, truncated_svd(X - mean, min(_MOST_DIMENSIONS, len(X)), tol=0.05).Vt)

    def project(self, X: Array) -> Array:
        """Return the rows' coordinates."""
        return X if self.components is None else matmul(X - self.mean, self.components.T)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Why each cluster is one, in the space in which it was found. Print it for a summary.

    Attributes
    ----------
    space_names : list of str
        The space's coordinates: columns of X, principal components or a network's codes.
    rotation : array of shape (dimensions, m)
        The orthonormal directions u0, u1, ... that separate the clusters, the best first.
    local_subspaces : list of FlatCluster
        The flat with 90% of each cluster's variance, and the `equations` that its rows meet.
    rules : list of Rule
        A box for each cluster, on at most three of the u.
    feature_importance : array of shape (clusters, n_features)
        Each feature's share in moving the cluster's rows along the u: the mean length of the
        derivative, times the feature's standard deviation.
    """

    space_names: list[str]
    feature_names: list[str]
    rotation: Array
    local_subspaces: list[FlatCluster]
    rules: list[Rule]
    feature_importance: Array

    def lines(self, clusters: Sequence[int], numbers: Sequence[int]) -> list[str]:
        """Describe those clusters under those numbers, after the directions in their rules."""
        axes = sorted({int(axis) for cluster in clusters for axis in self.rules[cluster].axes})
        lines = [f"u{j} = {format_direction(self.rotation[:, j], self.space_names)}" for j in axes]
        for cluster, number in zip(clusters, numbers, strict=True):
            flat, shares = self.local_subspaces[cluster], self.feature_importance[cluster]
            top = np.argsort(-shares, kind="stable")[:_FEATURES_SHOWN]
            lines += [
                f"Cluster {number}: {flat.size} rows near a flat of dimension {flat.dimension}",
                f"  Rule: {self.rules[cluster]}",
                f"  Features: {', '.join(f'{self.feature_names[j]} {shares[j]:.1%}' for j in top)}",
            ]
        return lines

    def __repr__(self) -> str:
        clusters = range(len(self.rules))
        return "\n".join(self.lines(clusters, clusters))


def explain_linear(space: LinearSpace, X: Array, labels: Array, names: list[str]) -> Explanation:
    """Explain labels by directions among the columns."""
    points = space.project(X)
    rotation = _rotation(points, labels)
    weights = rotation if space.components is None else space.components.T @ rotation
    effect = np.linalg.norm(weights, axis=1) * (X / (np.abs(X).max() or 1)).std(axis=0)
    space_names = names if space.components is None else _numbered("pc", points)
    return _explain(
        points, labels, rotation, np.tile(effect, (labels.max() + 1, 1)), space_names, names
    )


def explain_codes(
    model: AutoencoderClustering, X: Array, labels: Array, names: list[str]
) -> Explanation:
    """Explain labels by directions among a fitted network's codes."""
    codes, network = model._codes(X), model._module().requires_grad_(False)
    rotation = _rotation(codes, labels)
    scaled = model.autoencoder_.scaling.apply(X)
    effects = []
    with torch_threads(), torch.enable_grad():
        for members in group_rows(labels):
            some = members[:: len(members) // _MOST_ROWS_DIFFERENTIATED + 1]
            rows = torch.tensor(scaled[some], device=network.code_gain.device, requires_grad=True)
            squares = torch.zeros_like(rows)
            for total in network.encode(rows).sum(dim=0) @ torch.tensor(rotation).to(rows):
                squares += torch.autograd.grad(total, rows, retain_graph=True)[0].square()
            effects.append(to_numpy(squares.sqrt().mean(dim=0)))
    effect = np.array(effects) * scaled.std(axis=0)
    return _explain(codes, labels, rotation, effect, _numbered("z", codes), names)


def feature_names(model: Any, X: Array) -> list[str]:
    """Return the names of the columns that a model was fitted to, or else x0, x1, ..."""
    return list(map(str, getattr(model, "feature_names_in_", _numbered("x", X))))


def _numbered(prefix: str, points: Array) -> list[str]:
    return [f"{prefix}{j}" for j in range(points.shape[1])]


def _rotation(points: Array, labels: Array) -> Array:
    """Return Sub-K-Means' directions: those in which the scatter within is less than the total."""
    groups = group_rows(labels)
    centers = np.array([points[rows].mean(axis=0, dtype=np.float64) for rows in groups])
    sizes = np.array([len(rows) for rows in groups])
    spread = np.sqrt(sizes)[:, None] * (centers - np.average(centers, axis=0, weights=sizes))
    return separating_directions(spread)[1].T


def _explain(
    points: Array,
    labels: Array,
    rotation: Array,
    effect: Array,
    space_names: list[str],
    names: list[str],
) -> Explanation:
    scaling, flats = Scaling.of(points, None), []
    for members in group_rows(labels):
        own = scaling.apply(points[members])
        held = np.r_[0, principal_axes(own - own.mean(axis=0))[0].cumsum()]
        dimension = int(np.searchsorted(held, _VARIANCE_IN_FLAT * held[-1]))
        flats.append(fit_flat(points, members, dimension, scaling, space_names))
    totals = effect.sum(axis=1, keepdims=True)
    shares = effect / np.where(totals, totals, 1)
    return Explanation(
        space_names, names, rotation, flats, find_rules(points @ rotation, labels), shares
    )
