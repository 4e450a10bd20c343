"""The base of the models that pretrain an autoencoder and then shape its codes into clusters."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
import torch
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from torch import Tensor, nn

import fastsc
from fastsc._arrays import Array
from fastsc._runtime import execution
from fastsc.blocks.rows import find_copies
from fastsc.deep import losses
from fastsc.deep.augment import Warp
from fastsc.deep.estimator import DeepEstimator
from fastsc.deep.hardware import choose_device, to_numpy, torch_threads, wants_bfloat16
from fastsc.deep.inputs import InputScaling, ScalingKind, flatten_images
from fastsc.deep.layers import as_images, as_rows
from fastsc.deep.loop import Objective, Run, Stage, Terms
from fastsc.deep.network import Architecture, Autoencoder, EncoderKind, FittedAutoencoder
from fastsc.pipeline.parameters import Count, Positive, Range, check_value

Epochs: TypeAlias = Annotated[int, Range(0)]

_HIDDEN_SIZES = {
    "mlp": (256, 128),
    "conv": (16, 32),
    "resnet18": (16, 32, 64),
    "custom": (256, 128),
}
_BATCH_SIZES = (32, 256)
_BATCHES_IN_AN_EPOCH = 16  # Few rows get smaller batches, so that an epoch still makes progress.


class AutoencoderClustering(ClassNamePrefixFeaturesOutMixin, TransformerMixin, DeepEstimator):
    """Pretrains an autoencoder, fine-tunes it on a model's own loss, and labels the codes.

    A model writes `_start`, `_loss`, `_end_epoch`, `_describe` and `_assign`, as far as it has a
    use for them. An `nn.Parameter` that it puts in `run.state` is trained with the network.

    Parameters
    ----------
    encoder : {"mlp", "conv", "resnet18"} or torch.nn.Module, default="mlp"
        A module is copied. It gets (batch, features), or (batch, channels, height, width).
    decoder : torch.nn.Module or None, default=None
        None mirrors a built-in encoder, and is an MLP for any other.
    hidden_sizes : tuple of int or None, default=None
        The layers' widths: by default (256, 128), or (16, 32) channels for "conv".
    code_size : int, default=10
        Raise it if `reconstruct` loses what tells the clusters apart.
    scaling : {"auto", "global", "columns", "rows", "local"}, default="auto"
        "global" keeps the columns' relative sizes, and "columns" makes them equal. "rows" removes
        each row's brightness and contrast, and "local" an image's around each pixel. "auto" is
        "local" for images and else "global".
    augmentation : "auto", callable or None, default="auto"
        Changes that must not change a row's cluster; see `fastsc.deep.augment`. "auto" slightly
        shifts, turns and zooms images, and leaves other rows alone.
    pretrained : FittedAutoencoder, path or None, default=None
        Another model's `autoencoder_`, or its saved file. It takes the place of pretraining, and
        brings its own architecture and scaling.
    pretrain_epochs, epochs : int, default=60, 40
        The most epochs of pretraining and of fine-tuning.
    pretrain_learning_rate, learning_rate : float, default=2e-3, 1e-3
    patience : int or None, default=10
        Pretraining ends when its loss has not fallen by 1% in this many epochs. None never does.
    batch_size : int or None, default=None
        None is a sixteenth of the rows, but from 32 to 256.

    Attributes
    ----------
    labels_ : array of shape (n,)
    n_clusters_ : int
    embedding_ : array of shape (n, code_size)
    autoencoder_ : FittedAutoencoder
    """

    encoder: EncoderKind | nn.Module = "mlp"
    decoder: nn.Module | None = None
    hidden_sizes: tuple[int, ...] | None = None
    code_size: Count = 10
    scaling: Literal["auto"] | ScalingKind = "auto"
    augmentation: Literal["auto"] | Callable[[Tensor, torch.Generator], Tensor] | None = "auto"
    pretrained: FittedAutoencoder | str | os.PathLike[str] | None = None
    pretrain_epochs: Epochs = 60
    epochs: Epochs = 40
    pretrain_learning_rate: Positive = 2e-3
    learning_rate: Positive = 1e-3
    patience: Count | None = 10
    batch_size: Count | None = None

    def transform(self, X: Any) -> Array:
        """Return the code of each row or image."""
        with execution(self.n_jobs, self.verbose):
            return self._codes(self._validate(X, reset=False))

    def predict(self, X: Any) -> Array:
        """Return the cluster of each row or image."""
        with execution(self.n_jobs, self.verbose):
            return self._assign(self._codes(self._validate(X, reset=False)))

    def reconstruct(self, X: Any) -> Array:
        """Return what the decoder makes of each row's code, in the shape and the units of X."""
        with execution(self.n_jobs, self.verbose):
            rows = self._validate(X, reset=False)
            rebuilt = self.autoencoder_.scaling.undo(self._decode(self._codes(rows)), rows)
        shape = flatten_images(X)[1] or rows.shape[1:]
        return rebuilt.reshape(-1, *shape)

    def _start(self, run: Run) -> None:
        """Set up `run.state` from the pretrained codes."""

    def _loss(self, run: Run, rows: Tensor) -> Terms:
        """Return the fine-tuning loss of the batch with these row numbers."""
        raise NotImplementedError

    def _end_epoch(self, run: Run) -> None:
        """Update `run.state` after an epoch of fine-tuning."""

    def _describe(self, run: Run, codes: Array) -> Array:
        """Set the model's own fitted attributes, and return the labels of the final codes."""
        raise NotImplementedError

    def _assign(self, codes: Array) -> Array:
        """Label codes by the fitted attributes."""
        raise NotImplementedError

    def _counts(self) -> Sequence[int | None]:
        """The clusters asked for in each clustering. None is left to the model."""
        return [getattr(self, "n_clusters", None)]

    def _fit(self, X: Array) -> None:
        with self._seeded() as generator:
            network, scaling, rows = self._prepare(X, generator)
            self._check_distinct(rows)
            n_weights = sum(values.numel() for values in network.parameters())
            network.in_bfloat16 = wants_bfloat16(
                self.precision, choose_device(self.device), n_weights
            )
            run = self._new_run(network, rows, generator)
            run.fixed["origin"] = torch.tensor(-scaling.mean / scaling.unit).to(run.X)
            self._train(run)
            network.in_bfloat16 = False
            self.autoencoder_ = FittedAutoencoder.of(network, scaling)
            self.embedding_ = finite_codes(run)
            self.labels_ = self._describe(run, self.embedding_)
        self.n_clusters_ = int(self.labels_.max()) + 1
        labelings = getattr(self, "labelings_", self.labels_[:, None])
        for labels, wanted in zip(labelings.T, self._counts(), strict=True):
            self._warn_if_collapsed(labels, wanted)

    def _check_distinct(self, rows: Array) -> None:
        """Copies' codes differ by rounding, which must not be what fills the clusters."""
        distinct = len(np.unique(find_copies(rows)[0]))
        if distinct < (least := max(2, *(count or 0 for count in self._counts()))):
            raise ValueError(
                f"X has only {distinct} distinct rows (n_samples={len(rows)}), and "
                f"{type(self).__name__} needs {least}: at least 2, and one for each cluster."
            )

    def _prepare(
        self, X: Array, generator: torch.Generator
    ) -> tuple[Autoencoder, InputScaling, Array]:
        """Return the network to train, the scaling, and the scaled rows."""
        if self.pretrained is not None:
            given = self._given_autoencoder(X.shape[1])
            return given.module(*self._custom_modules()), given.scaling, given.scaling.apply(X)
        automatic: ScalingKind = "local" if self.image_shape_ else "global"
        kind = automatic if self.scaling == "auto" else self.scaling
        scaling, rows = InputScaling.learn(X, kind, self.image_shape_)
        return self._new_network(rows, generator), scaling, rows

    def _new_network(self, X: Array, generator: torch.Generator) -> Autoencoder:
        custom = self._custom_modules()
        kind: Any = self.encoder if custom[0] is None else "custom"
        if kind == "resnet18" and not self.image_shape_:
            raise ValueError('encoder="resnet18" takes images: give image_shape.')
        hidden = _HIDDEN_SIZES[kind] if self.hidden_sizes is None else tuple(self.hidden_sizes)
        for size in hidden:
            check_value("Each of hidden_sizes", size, Count)

        def build(code_size: int) -> Autoencoder:
            architecture = Architecture(kind, X.shape[1], self.image_shape_, hidden, code_size)
            return Autoencoder(architecture, generator, *custom)

        network = build(self.code_size)
        if kind == "custom":  # Its output, not `code_size`, is what the decoder must take.
            network = build(network.embed(torch.from_numpy(X[:2])).shape[1])
        return network

    def _custom_modules(self) -> tuple[nn.Module | None, nn.Module | None]:
        return None if isinstance(self.encoder, str) else self.encoder, self.decoder

    def _given_autoencoder(self, n_features: int) -> FittedAutoencoder:
        given: Any = self.pretrained
        if not isinstance(given, FittedAutoencoder):
            given = getattr(fastsc.load(given), "autoencoder_", None)
        if given is None:
            raise ValueError(f"The model in {self.pretrained} has no autoencoder.")
        if (width := given.architecture.n_features) != n_features:
            raise ValueError(f"X has {n_features} features, but `pretrained` takes {width}.")
        if (given.architecture.kind == "custom") == isinstance(self.encoder, str):
            raise ValueError("Give a module as `encoder` if and only if `pretrained` had one.")
        self.image_shape_: tuple[int, ...] | None = (
            self.image_shape_ or given.architecture.image_shape
        )
        return given

    def _stages(self, run: Run) -> Sequence[Stage]:
        pretraining = Objective(
            self._pretraining_loss, self._parameters, self.pretrain_learning_rate
        )
        epochs = self.pretrain_epochs if self.pretrained is None else 0
        return [
            Stage(
                "pretraining", epochs, [pretraining], self._batch_size(len(run.X)), self.patience
            ),
            Stage(
                "fine-tuning",
                self.epochs,
                [Objective(self._loss, self._parameters, self.learning_rate)],
                self._tuning_batch_size(len(run.X)),
                on_start=self._start,
                on_epoch=self._end_epoch,
            ),
        ]

    def _batch_size(self, n_rows: int) -> int:
        return self.batch_size or int(np.clip(n_rows // _BATCHES_IN_AN_EPOCH, *_BATCH_SIZES))

    def _tuning_batch_size(self, n_rows: int) -> int:
        return self._batch_size(n_rows)

    def _parameters(self, run: Run) -> Iterable[Tensor]:
        own = (value for value in run.state.values() if isinstance(value, nn.Parameter))
        return [*run.network.parameters(), *own]

    def _augmentation(self) -> Any:
        if self.augmentation != "auto":
            return self.augmentation
        return Warp() if self.image_shape_ else None

    def _augmented(self, run: Run, batch: Tensor) -> Tensor:
        """Return a random variant of each scaled row, or the rows if there is no augmentation."""
        if (change := self._augmentation()) is None:
            return batch
        if not self.image_shape_:
            return change(batch, run.generator)
        origin = run.fixed["origin"]  # The mean image must move with the rest.
        return as_rows(change(as_images(batch - origin, self.image_shape_), run.generator)) + origin

    def _autoencode(self, run: Run, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Return a batch's codes after augmentation, and the error in rebuilding the originals."""
        batch = run.X.index_select(0, rows)
        codes = run.network.encode(self._augmented(run, batch))
        return codes, losses.reconstruction(run.network.decode(codes), batch)

    def _pretraining_loss(self, run: Run, rows: Tensor) -> Terms:
        return {"reconstruction": self._autoencode(run, rows)[1]}

    def _module(self) -> Autoencoder:
        return self.autoencoder_.module(*self._custom_modules()).to(choose_device(self.device))

    def _codes(self, X: Array) -> Array:
        with torch_threads():
            network = self._module()
            rows = torch.from_numpy(self.autoencoder_.scaling.apply(X))
            codes = to_numpy(network.embed(rows.to(network.code_gain.device)))
        if not np.isfinite(codes).all():
            raise ValueError(
                "X has values so far beyond the fitted ones that their codes overflow."
            )
        return codes

    def _decode(self, codes: Array) -> Array:
        """Return the scaled rows that the codes stand for."""
        with torch_threads(), torch.no_grad():
            network = self._module()
            blocks = torch.split(torch.tensor(codes, device=network.code_gain.device), 1024)
            return to_numpy(torch.cat([network.decode(block).cpu() for block in blocks]))

    def _summary_lines(self) -> list[str]:
        lines = super()._summary_lines()
        for stage, curves in self.history_.items():
            last = ", ".join(f"{term} {values[-1]:.3g}" for term, values in curves.items())
            lines.append(f"After {max(map(len, curves.values()))} epochs of {stage}: {last}")
        return lines

    @property
    def _n_features_out(self) -> int:
        return self.embedding_.shape[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def finite_codes(run: Run) -> Array:
    """Return the codes of all rows, as the core takes them."""
    codes = to_numpy(run.network.embed(run.X))
    if not np.isfinite(codes).all():
        raise FloatingPointError("Training diverged: the codes overflow. Lower the learning rate.")
    return codes
