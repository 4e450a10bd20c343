"""The base of the networks that write each code as a combination of the others, Z ~ C Z."""

import math
from collections.abc import Callable
from dataclasses import field
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from fastsc._arrays import Array, Rows, to_dense
from fastsc._runtime import execution, require_memory
from fastsc.blocks.affinity import keep_largest, symmetrize
from fastsc.blocks.postprocess import subspace_affinity
from fastsc.blocks.products import gram
from fastsc.blocks.rows import find_copies
from fastsc.blocks.spectral import Cut, cut_graph
from fastsc.deep import losses
from fastsc.deep.expressive.ridge_step import express
from fastsc.deep.hardware import to_numpy
from fastsc.deep.loop import Run, Terms
from fastsc.deep.network import EncoderKind
from fastsc.deep.pretrained import Epochs, Pretrained, finite
from fastsc.linalg import truncated_svd
from fastsc.pipeline.parameters import Count, NonNegative, Positive, PositiveFraction
from fastsc.pipeline.prepare import Prepared

_STEPS_BETWEEN_SOLVES = 25
_RANK_PER_CLUSTER = 16  # Directions beyond these count for next to nothing under the usual `lam`.
_LEAST_LAM = 1e-3


class Step(NamedTuple):
    """What a step of fine-tuning has computed, for a model's own terms to use."""

    codes: Tensor
    directions: Tensor
    """The codes as C sees them."""
    rebuilt: Tensor | None


class ExpressiveNetwork(Pretrained):
    """Fine-tunes an autoencoder on all rows at once, decoding from C Z, and then cuts C's graph.

    Z is centred and scaled to unit rows first, so no weight depends on the units of X, and the loss
    cannot be lowered by shrinking Z. C is the minimiser of ``|Z - C Z|^2 + lam |C|^2``, solved
    every 25 steps. A model changes that through `_renew`, `_mix` and `_matrix`, and adds terms to
    the loss in `_terms`. Memory is O(n^2), and there is no `predict`: for either, see
    `MiniBatchDSC`. The other parameters are those of `Pretrained`, where an epoch of fine-tuning
    is one step.

    Parameters
    ----------
    n_clusters : int, default=8
    lam : float, "steps" or None, default=None
        Raise it for noisy data. None is the squared singular value of Z at four for each cluster.
        "steps" is the largest over `epochs`: the ridge that so few gradient steps on C amount to.
    expression_weight : float, default=1.0
        Of the share of Z that C Z leaves unexplained, against that of X which is not rebuilt.
    postprocess : {"largest", "subspace"} or None, default="largest"
        How C becomes a graph: by each row's `n_nonzero` highest entries; as in the papers, by
        `fastsc.blocks.subspace_affinity`; or, with None, as ``|C| + |C.T|``.
    n_nonzero : int or None, default=None
        None is half the mean cluster size, from 2 to 8.
    mass, subspace_dim, power : float or None, int, float, default=None, 10, 3.5
        For "subspace". None is 0.4 less 0.01 for each cluster after the first, and at least 0.1.

    Attributes
    ----------
    representation_matrix_, affinity_matrix_ : array or sparse matrix of shape (n, n)
    """

    n_clusters: Count = field(default=8, kw_only=False)
    lam: Positive | Literal["steps"] | None = None
    expression_weight: NonNegative = 1.0
    postprocess: Literal["largest", "subspace"] | None = "largest"
    n_nonzero: Count | None = None
    mass: PositiveFraction | None = None
    subspace_dim: Count = 10
    power: Positive = 3.5
    code_size: Count | None = None
    augmentation: Literal["auto"] | Callable[[Tensor, torch.Generator], Tensor] | None = None
    pretrain_epochs: Epochs = 30
    epochs: Epochs = 50
    learning_rate: Positive = 3e-4

    _image_encoder: ClassVar[EncoderKind] = "maps"
    _square_arrays: ClassVar[int] = 4
    """The n x n arrays of float32 at the fit's peak."""
    _kept_per_cluster: ClassVar[float] = 4
    """Directions that the automatic `lam` shrinks by less than half."""
    _most_links: ClassVar[int] = 8
    _decodes_mixture: ClassVar[bool] = True
    _merges_copies: ClassVar[bool] = True

    def without_network(self, X: Any) -> Array:
        """Return the labels that this model's post-processing gives ridge codes of the rows X.

        The rows are scaled as the network's input is. The gap to `labels_` is what training adds.
        """
        model = type(self)(**self.get_params(deep=False))
        with execution(self.n_jobs, self.verbose):
            distinct = _distinct(model._validate(X, reset=True))
            self._check_memory(len(distinct.kept))
            rows = torch.from_numpy(model._scale(distinct.rows)[1])
            C = gram(self._ridge_factor(to_numpy(losses.directions(rows)))[0])
            return distinct.spread(self._cut(self._affinity(C)).labels)

    def _terms(self, run: Run, step: Step) -> Terms:
        """Return the model's own terms of the loss."""
        return {}

    def _renew(self, run: Run, U: Array) -> None:
        """Bring C up to date with the codes."""
        run.state["factor"] = run.tensor(self._ridge_factor(U)[0])

    def _mix(self, run: Run, U: Tensor) -> Tensor:
        """Return C U, for a C that is not the ridge solution."""
        raise NotImplementedError

    def _matrix(self, run: Run) -> Rows:
        """Return C, for the core."""
        return gram(to_numpy(run.state["factor"]))

    def _usual_sizes(self, kind: str) -> tuple[int, ...]:
        return (256,) if kind == "mlp" else super()._usual_sizes(kind)

    def _directions(self, Z: Tensor) -> Tensor:
        return losses.directions(Z)

    def _rebuild(self, run: Run, Z: Tensor) -> Tensor:
        return run.network.decode(Z)

    def _ridge_factor(self, U: Array) -> tuple[Array, float]:
        """Return B, where ridge self-expression is ``B @ B.T``, and the `lam` of it."""
        rank = min(*U.shape, _RANK_PER_CLUSTER * self.n_clusters)
        left, values, _ = truncated_svd(U, rank, tol=0.05)
        kept = min(math.ceil(self._kept_per_cluster * self.n_clusters), (rank + 1) // 2)
        if self.lam == "steps":
            lam = max(float(values[0]) ** 2 / max(self.epochs, 1), _LEAST_LAM)
        else:
            lam = self.lam or max(float(values[kept - 1]) ** 2, _LEAST_LAM)
        return left * (values / np.sqrt(values**2 + lam)), lam

    def _tuning_batch_size(self, n_rows: int) -> None:
        return None

    @torch.no_grad()
    def _present_codes(self, run: Run) -> Array:
        return finite(self._directions(self._encode(run, run.X)))

    def _start(self, run: Run) -> None:
        self._renew(run, self._present_codes(run))

    def _end_epoch(self, run: Run) -> None:
        if run.epoch % _STEPS_BETWEEN_SOLVES == 0 or run.epoch == self.epochs or run.stopped:
            self._renew(run, self._present_codes(run))

    def _autoencode(self, run: Run, rows: Tensor) -> tuple[Tensor, Tensor]:
        batch = run.X.index_select(0, rows)
        codes = self._encode(run, self._augmented(run, batch))
        return codes, losses.reconstruction(self._rebuild(run, codes), batch)

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        Z = self._encode(run, run.X)
        U, missed, given = self._express(run, Z)
        terms = {"self-expression": self.expression_weight * missed}
        if not self._design.get("decodes", True):
            return terms | self._terms(run, Step(Z, U, None))
        rebuilt = self._rebuild(run, given)
        terms["reconstruction"] = losses.reconstruction(rebuilt, run.X)
        return terms | self._terms(run, Step(Z, U, rebuilt))

    def _express(self, run: Run, Z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return Z's directions U, the share of them that C U misses, and C Z for the decoder."""
        if "factor" in run.state:
            return express(Z, run.state["factor"])
        mixed = self._mix(run, U := self._directions(Z))
        given = self._as_codes(Z, U, mixed) if self._decodes_mixture else Z
        return U, losses.unexplained(U, mixed), given

    @staticmethod
    def _as_codes(Z: Tensor, U: Tensor, mixed: Tensor) -> Tensor:
        """Return C Z for the decoder: Z without the part of its directions U that C misses."""
        lengths = (Z.detach() - Z.detach().mean(dim=0)).norm(dim=1, keepdim=True)
        return torch.addcmul(Z, lengths, mixed - U)

    def _final_codes(self, run: Run) -> Array:
        return finite(self._encode(run, run.X))

    def _affinity(self, C: Rows) -> Rows:
        k, links = self.n_clusters, np.array(to_dense(C))
        own = links.diagonal().copy()
        np.fill_diagonal(links, 0)
        if self.postprocess == "subspace":
            # A row's link to itself counts, as in the papers, but must not use up its share.
            np.fill_diagonal(links, np.minimum(own, links.max(axis=1)))
            mass = self.mass or max(0.4 - (k - 1) / 100, 0.1)
            return subspace_affinity(links, self.subspace_dim * k + 1, mass=mass, power=self.power)
        if self.postprocess is None:
            return symmetrize(links)
        count = self.n_nonzero or int(np.clip(len(links) / k / 2, 2, self._most_links))
        # Clusters on opposite sides of the mean code express each other, with negative weights.
        return symmetrize(keep_largest(links.clip(min=0, out=links), count))

    def _cut(self, W: Rows, run: Run | None = None) -> Cut:
        seed = self.random_state if run is None else run.draw_seed()
        return cut_graph(W, self.n_clusters, random_state=seed)

    def _present_labels(self, run: Run) -> Array:
        return self._cut(self._affinity(self._matrix(run)), run).labels

    def _describe(self, run: Run, codes: Array) -> Array:
        self.representation_matrix_ = self._matrix(run)
        self.affinity_matrix_ = self._affinity(self.representation_matrix_)
        cut = self._cut(self.affinity_matrix_, run)
        cut.warn_if_unsound("raise n_nonzero or mass")
        return cut.labels

    def _check_memory(self, n_rows: int, n_matrices: int = 1) -> None:
        work = f"{type(self).__name__} on {n_rows} rows"
        require_memory(4 * self._square_arrays * n_matrices * n_rows**2, work, "MiniBatchDSC")

    def _fit(self, X: Array, **side_information: Any) -> None:
        self._check_memory(len(X))
        if not self._merges_copies:
            super()._fit(X, **side_information)
            return
        distinct = _distinct(X)
        super()._fit(distinct.rows, **side_information)
        self._spread(distinct)

    def _spread(self, distinct: Prepared) -> None:
        """Hand each copy the results of the row that stood for it."""
        self.labels_, self.embedding_ = map(distinct.spread, (self.labels_, self.embedding_))
        self.representation_matrix_ = distinct.spread_codes(self.representation_matrix_)
        self.affinity_matrix_ = distinct.spread_affinity(self.affinity_matrix_)


def _distinct(X: Array) -> Prepared:
    """Copies would express one another, and each group of them would be a cluster."""
    kept, source = np.unique(find_copies(X)[0], return_inverse=True)
    return Prepared(X if len(kept) == len(X) else X[kept], kept, source, np.ones(len(X)))
