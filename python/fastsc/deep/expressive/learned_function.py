"""Models that learn C as a function of two rows, and so take any number of rows and new ones."""

import copy
from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fastsc._arrays import Array, Csr
from fastsc._runtime import draw_seed, execution
from fastsc.auto.partitions import indicators, matching_names
from fastsc.blocks.affinity import symmetrize
from fastsc.blocks.centers import kmeans, nearest_centers
from fastsc.blocks.neighbors import Metric, nearest_neighbors
from fastsc.blocks.spectral import cut_graph
from fastsc.deep import layers
from fastsc.deep.augment import Augmentation
from fastsc.deep.autoencoder import AutoencoderClustering
from fastsc.deep.centers import first_clusters
from fastsc.deep.hardware import to_numpy, torch_threads
from fastsc.deep.inputs import ScalingKind
from fastsc.deep.loop import Run, Stage, Terms
from fastsc.deep.network import Architecture, EncoderKind
from fastsc.deep.pretrained import Epochs, finite, finite_codes
from fastsc.pipeline.parameters import Count, Positive

_WIDTH = 128
_L1_RATIO = 0.9
_MOST_KEYS = 2000
_ROWS_IN_A_PASS = 4096
_KEPT_PER_LANDMARK = 5  # Rows held for `partial_fit`.
_EPOCHS_PER_BATCH = 2


class CoefficientFunction(nn.Module):
    """``c_ij = soft(u(x_i) . v(x_j), b) * scale``, for unit rows.

    u and v each join a row to an MLP's output, which starts at zero: so c starts as a thresholded
    cosine, and training, which the paper gives 100,000 steps, only has to correct that. Unless
    `signed`, negative coefficients are dropped.
    """

    def __init__(self, width: int, signed: bool) -> None:
        super().__init__()
        self.signed = signed
        self.query, self.key = (layers.zeroed(layers.mlp((width, _WIDTH, width))) for _ in "uv")
        self.threshold = nn.Parameter(torch.tensor(0.5))
        self.log_scale = nn.Parameter(torch.zeros(()))

    def queries(self, U: Tensor) -> Tensor:
        """Return u of each row."""
        return functional.normalize(U + self.query(U * U.shape[1] ** 0.5) / U.shape[1] ** 0.5)

    def keys(self, U: Tensor) -> Tensor:
        """Return v of each row."""
        return functional.normalize(U + self.key(U * U.shape[1] ** 0.5) / U.shape[1] ** 0.5)

    def forward(self, U: Tensor, atoms: Tensor, is_own: Tensor) -> Tensor:
        """Return the coefficients of the rows U on the `atoms`, zero where `is_own`."""
        products = (self.queries(U) @ self.keys(atoms).T).masked_fill(is_own, 0)
        if not self.signed:
            return (products - self.threshold).relu() * self.log_scale.exp()
        return products.sign() * (products.abs() - self.threshold).relu() * self.log_scale.exp()

    @torch.no_grad()
    def calibrate(self, U: Tensor, atoms: Tensor, is_own: Tensor, count: int) -> None:
        """Start with about `count` coefficients in a row, of the size that rebuilds it best."""
        cosines = (U @ atoms.T).masked_fill(is_own, 0)
        cosines = cosines.abs() if self.signed else cosines
        self.threshold.copy_(cosines.topk(min(count + 1, len(atoms))).values[:, -1].median())
        self.log_scale.zero_()
        mixed = self(U, atoms, is_own) @ atoms
        self.log_scale.copy_((U.norm() / mixed.norm().clamp(min=1e-3)).clamp(min=1e-3).log())

    def loss(self, U: Tensor, atoms: Tensor, is_own: Tensor, gamma: float) -> Tensor:
        """Return the mean of ``|u - c @ atoms|^2 / 2`` plus the elastic net of c over `gamma`."""
        C = self(U, atoms, is_own)
        penalty = _L1_RATIO * C.abs().sum() + (1 - _L1_RATIO) / 2 * C.square().sum()
        return ((U - C @ atoms).square().sum() / 2 + penalty / gamma) / len(U)

    @torch.no_grad()
    def largest(self, U: Tensor, atoms: Tensor, count: int) -> Csr:
        """Return each row's `count` largest |coefficients|, up to a factor, through the core."""
        queries = torch.cat([self.queries(block) for block in U.split(_ROWS_IN_A_PASS)])
        keys = torch.cat([self.keys(block) for block in atoms.split(_ROWS_IN_A_PASS)])
        metric: Metric = "abs_dot" if self.signed else "dot"
        found = nearest_neighbors(
            finite(keys), min(count, len(atoms)), metric=metric, queries=finite(queries)
        )
        sizes = abs(found.values) if self.signed else found.values
        # A row with little above the threshold gets one of its own, or it would have no links.
        floor = np.minimum(float(self.threshold), sizes[:, -1:] - 1e-3)
        return found.graph(sizes - floor, len(atoms))


class _LearnedFunction(AutoencoderClustering):
    """Trains a `CoefficientFunction` on the directions of the codes from `offset_`."""

    n_clusters: Count = field(default=8, kw_only=False)
    gamma: Positive = 200.0
    n_nonzero: Count = 10

    _decays: ClassVar[bool] = True
    _signed: ClassVar[bool] = False  # Clusters on opposite sides of the mean must not be linked.

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        return {"function": CoefficientFunction(architecture.code_size, self._signed)}

    def _links(self, codes: Array, atoms: Array) -> Csr:
        """Return the fitted function's largest |coefficients| of the codes on those atoms."""
        given = (functional.normalize(torch.tensor(x - self.offset_)) for x in (codes, atoms))
        count = min(self.n_nonzero, max(2, len(atoms) // (2 * self.n_clusters)))
        with torch_threads():
            return self._fitted_heads().function.largest(*given, count)

    def _function_loss(self, run: Run, codes: Tensor, atoms: Tensor, is_own: Tensor) -> Tensor:
        U, V = (functional.normalize(x - run.state["offset"]) for x in (codes, atoms))
        return run.network.heads.function.loss(U, V, is_own, self.gamma)

    def _calibrate(self, run: Run, codes: Tensor, atoms: Tensor) -> None:
        rows = run.some_rows(_MOST_KEYS)
        U, V = (functional.normalize(codes[x] - run.state["offset"]) for x in (rows, atoms))
        run.network.heads.function.calibrate(U, V, rows[:, None] == atoms, 3 * self.n_nonzero)


class SENet(_LearnedFunction):
    """Self-expressive network: learns the function that gives a sparse code's coefficients.

    A query and a key network are trained so that their soft-thresholded products rebuild each unit
    row from the others under an elastic net. There is no autoencoder. Time is O(n) in training and
    O(n^2) in the search for each row's largest coefficients; memory is O(n). `predict` is a vote of
    the fitted rows, which the model keeps.

    Parameters
    ----------
    n_clusters : int, default=8
    gamma : float, default=200
        The weight of the error against the penalty. Lower it for sparser codes.
    n_nonzero : int, default=10
        The links that each row keeps.
    epochs : int, default=30

    Attributes
    ----------
    affinity_matrix_ : sparse matrix of shape (n, n)

    References
    ----------
    Zhang, You, Vidal and Li, "Learning a self-expressive network for subspace clustering",
    CVPR 2021.
    """

    encoder: Literal["auto"] | EncoderKind | nn.Module = field(default="auto", init=False)
    decoder: nn.Module | None = field(default=None, init=False)
    hidden_sizes: tuple[int, ...] | None = field(default=None, init=False)
    kernel_sizes: tuple[int, ...] | None = field(default=None, init=False)
    code_size: Count | None = field(default=None, init=False)
    augmentation: Literal["auto"] | Augmentation | None = field(default=None, init=False)
    pretrained: Any = field(default=None, init=False)
    pretrain_epochs: Epochs = field(default=0, init=False)
    pretrain_learning_rate: Positive = field(default=1e-3, init=False)
    patience: Count | None = field(default=None, init=False)
    scaling: Literal["auto"] | ScalingKind = "unit"
    epochs: Epochs = 30

    _signed: ClassVar[bool] = True
    _design: ClassVar[Mapping[str, Any]] = {"decodes": False}

    def _architecture(self, n_features: int) -> Architecture:
        return replace(super()._architecture(n_features), kind="none", code_size=n_features)

    def _start(self, run: Run) -> None:
        run.state["offset"] = run.X.new_zeros(run.X.shape[1])
        run.state["atoms"] = run.some_rows(_MOST_KEYS)
        self._calibrate(run, run.X, run.state["atoms"])

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        atoms = run.state["atoms"]
        is_own = rows[:, None] == atoms
        return {"self-expression": self._function_loss(run, run.X[rows], run.X[atoms], is_own)}

    def _describe(self, run: Run, codes: Array) -> Array:
        self.offset_ = to_numpy(run.state["offset"])
        self.atoms_, source = np.unique(codes, axis=0, return_inverse=True)
        links = self._links(self.atoms_, self.atoms_)
        links.setdiag(0)
        links.eliminate_zeros()
        cut = cut_graph(W := symmetrize(links, "l2"), self.n_clusters, random_state=run.draw_seed())
        cut.warn_if_unsound("raise n_nonzero")
        self.atom_labels_, self.affinity_matrix_ = cut.labels, W[source][:, source]
        return cut.labels[source]

    def _assign(self, codes: Array) -> Array:
        votes = self._links(codes, self.atoms_) @ np.eye(self.n_clusters)[self.atom_labels_]
        return votes.argmax(axis=1).astype(np.int32)


class MiniBatchDSC(_LearnedFunction):
    """Deep subspace clustering in time and memory linear in the rows, with `partial_fit`.

    An autoencoder is pretrained. Then SENet's function learns to write each code on a few
    landmarks, while the encoder learns codes that can be so written. `SubspaceClustering` parts the
    codes, each landmark takes the clusters of the rows that use it, and a row's landmarks vote on
    its label. The method is fastsc's own. The other parameters are those of `Pretrained`.

    Parameters
    ----------
    n_clusters : int, default=8
    n_landmarks : int, default=1000
        At most a third of the rows.
    gamma : float, default=200
        The weight of the error against the penalty. Lower it for sparser codes.
    n_nonzero : int, default=10
        The landmarks that each row keeps.
    expression_weight : float, default=0.01
        How hard the codes are pulled to their landmarks. Far more breaks clusters into pieces.

    Attributes
    ----------
    landmarks_ : array of shape (landmarks, code_size)
    """

    n_landmarks: Count = 1000
    expression_weight: Positive = 0.01
    code_size: Count | None = 20
    pretrain_epochs: Epochs = 30
    epochs: Epochs = 5

    _picture_scaling: ClassVar[ScalingKind] = "global"

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Go on training with one more batch. Clusters keep their numbers; `labels_` is X's.

        The model holds five scaled rows for each landmark, drawn evenly from all that it has seen.
        They are trained on again with the batch, and give the new landmarks and clusters.
        """
        if not hasattr(self, "labels_"):
            return self.fit(X)
        with execution(self.n_jobs, self.verbose):
            rows = self.autoencoder_.scaling.apply(self._validate(X, reset=False))
            draft = copy.copy(self)  # A batch that fails leaves the model as it was.
            draft._update(rows)
        self.__dict__.update(vars(draft), random_state=self.random_state)
        return self

    def _update(self, rows: Array) -> None:
        self.random_state = draw_seed(self.random_state) + self.n_seen_
        known = np.concatenate([self.kept_rows_, rows])
        with self._seeded() as generator:
            network = self._module()
            network.heads = self._fitted_heads()
            run = self._begin(network, self.autoencoder_.scaling, known, generator)
            earlier = self._assign(finite_codes(run))
            # Each row seen so far has drawn a priority, and those with the lowest are kept.
            priorities = np.r_[self.kept_priorities_, to_numpy(run.uniform(len(rows)))]
            kept = self._keep_rows(known, priorities, self.n_seen_ + len(rows))
            run.fixed["candidates"] = run.tensor(kept, torch.int64)
            stage = replace(self._fine_tuning(run), epochs=min(self.epochs, _EPOCHS_PER_BATCH))
            run.train([replace(stage, on_start=self._choose_landmarks)])
            network.eval().in_bfloat16 = False
            self._keep(network, self.autoencoder_.scaling)
            codes = finite_codes(run)
            labels, _ = self._cut(run, codes, kept)
        self.cluster_names_ = matching_names(labels, earlier[kept], self.n_clusters).astype(
            np.int32
        )
        self.embedding_ = codes[-len(rows) :]
        self.labels_ = self._assign(self.embedding_)

    def _keep_rows(self, rows: Array, priorities: Array, n_seen: int) -> Array:
        kept = np.argsort(priorities)[: _KEPT_PER_LANDMARK * self.n_landmarks]
        self.kept_rows_, self.kept_priorities_, self.n_seen_ = rows[kept], priorities[kept], n_seen
        return kept

    def _choose_landmarks(self, run: Run) -> None:
        """Take the rows nearest to the centres of a brief k-means."""
        codes = run.tensor(finite_codes(run))
        run.state["offset"] = codes.mean(dim=0)
        rows = run.fixed.get("candidates", run.some_rows(20 * self.n_landmarks))
        points = to_numpy(functional.normalize(codes[rows] - run.state["offset"]))
        count = min(len(rows), max(min(self.n_landmarks, len(rows) // 3), 4 * self.n_clusters))
        centers = kmeans(points, count, n_init=1, max_iter=5, random_state=run.draw_seed()).centers
        run.state["atoms"] = rows[np.unique(nearest_centers(centers, points))]
        run.state["atom codes"] = codes[run.state["atoms"]]

    def _start(self, run: Run) -> None:
        self._choose_landmarks(run)
        self._calibrate(run, run.network.embed(run.X), run.state["atoms"])

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        codes, error = self._autoencode(run, rows)
        is_own = rows[:, None] == run.state["atoms"]
        expression = self._function_loss(run, codes, run.state["atom codes"], is_own)
        return {"reconstruction": error, "self-expression": self.expression_weight * expression}

    def _fine_tuning(self, run: Run) -> Stage:
        return replace(super()._fine_tuning(run), on_step=self._follow_encoder)

    def _follow_encoder(self, run: Run) -> None:
        """Encode a tenth of the landmarks again: all of them would cost more than the batch."""
        atoms = run.state["atoms"]
        some = run.integers(len(atoms), len(atoms) // 10 + 1).unique()
        run.state["atom codes"][some] = run.network.embed(run.X[atoms[some]])

    def _cut(self, run: Run, codes: Array, rows: Array | slice) -> tuple[Array, Csr]:
        """Return those rows' clusters and shares. Each landmark takes the clusters that use it."""
        self.offset_ = to_numpy(run.state["offset"])
        self.landmarks_ = codes[to_numpy(run.state["atoms"])]
        labels = first_clusters(run, codes[rows], self.n_clusters)[0]
        shares = self._shares(codes[rows])
        uses = shares.T @ indicators(labels, self.n_clusters)
        self.landmark_votes_ = uses / np.maximum(uses.sum(axis=1, keepdims=True), 1e-12)
        return labels, shares

    def _shares(self, codes: Array) -> Csr:
        links = self._links(codes, self.landmarks_)
        return (links / np.maximum(links.sum(axis=1), 1e-12)[:, None]).tocsr()

    def _describe(self, run: Run, codes: Array) -> Array:
        self._keep_rows(to_numpy(run.X), to_numpy(run.uniform(len(codes))), len(codes))
        _, shares = self._cut(run, codes, slice(None))
        self.cluster_names_ = np.arange(self.n_clusters, dtype=np.int32)
        return self._vote(shares)

    def _assign(self, codes: Array) -> Array:
        return self._vote(self._shares(codes))

    def _vote(self, shares: Csr) -> Array:
        return self.cluster_names_[(shares @ self.landmark_votes_).argmax(axis=1)]
