"""The base of the models that pretrain an autoencoder and then shape its codes into clusters."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

import fastsc
from fastsc._arrays import Array
from fastsc.deep import losses
from fastsc.deep.augment import Noise, Warp
from fastsc.deep.estimator import DeepEstimator
from fastsc.deep.hardware import choose_device, to_numpy, torch_threads, wants_bfloat16
from fastsc.deep.inputs import InputScaling, ScalingKind, is_picture
from fastsc.deep.layers import as_images, as_rows
from fastsc.deep.loop import Objective, Run, Stage, Terms
from fastsc.deep.network import Architecture, Autoencoder, EncoderKind, FittedAutoencoder
from fastsc.pipeline.parameters import Count, Positive, Range, check_value

Epochs: TypeAlias = Annotated[int, Range(0)]

_HIDDEN_SIZES = {
    "mlp": (256, 128),
    "conv": (16, 32),
    "maps": (16,),
    "volumes": (8, 16),
    "resnet18": (16, 32, 64),
    "custom": (256, 128),
}
_WIDEST_AUTOMATIC_CODE = 256
_BATCH_SIZES = (32, 256)
_BATCHES_IN_AN_EPOCH = 16  # Few rows get smaller batches, so that an epoch still makes progress.


class Pretrained(DeepEstimator):
    """Pretrains an autoencoder, fine-tunes it on a model's own loss, and labels the rows.

    A model writes `_start`, `_loss`, `_end_epoch`, `_describe` and `_heads`, as far as it has a
    use for them. An `nn.Parameter` that it puts in `run.state` is trained with the network.

    Parameters
    ----------
    encoder : {"auto", "mlp", "conv", "maps", "volumes", "resnet18"} or torch.nn.Module
        "auto" is the model's own choice for images, and else "mlp". "maps" is "conv" whose last
        maps are the code, and "volumes" is that in three dimensions, for patches of spectra.
        A module is copied. It gets (batch, features), or (batch, channels, height, width).
    decoder : torch.nn.Module or None, default=None
        None mirrors a built-in encoder, and is an MLP for any other.
    hidden_sizes : tuple of int or None, default=None
        The layers' widths: by default (256, 128), or (16, 32) channels for "conv".
    kernel_sizes : tuple of odd int or None, default=None
        One for each convolution; by default 3.
    code_size : int or None, default=10
        Raise it if `reconstruct` loses what tells the clusters apart. None is ten for each cluster,
        up to 256.
    scaling : {"auto", "global", "columns", "rows", "local", "unit"}, default="auto"
        "global" keeps the columns' relative sizes, and "columns" makes them equal. "rows" removes
        each row's brightness and contrast, and "local" an image's around each pixel. "unit"
        keeps only each row's direction. "auto" is "local" for pictures and else "global".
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

    encoder: Literal["auto"] | EncoderKind | nn.Module = "auto"
    decoder: nn.Module | None = None
    hidden_sizes: tuple[int, ...] | None = None
    kernel_sizes: tuple[int, ...] | None = None
    code_size: Count | None = 10
    scaling: Literal["auto"] | ScalingKind = "auto"
    augmentation: Literal["auto"] | Callable[[Tensor, torch.Generator], Tensor] | None = "auto"
    pretrained: FittedAutoencoder | str | os.PathLike[str] | None = None
    pretrain_epochs: Epochs = 60
    epochs: Epochs = 40
    pretrain_learning_rate: Positive = 2e-3
    learning_rate: Positive = 1e-3
    patience: Count | None = 10
    batch_size: Count | None = None

    _image_encoder: ClassVar[EncoderKind] = "mlp"
    _picture_scaling: ClassVar[ScalingKind] = "local"
    _decodes_codes: ClassVar[bool] = True
    """Whether `embedding_` is what the decoder takes."""
    _decays: ClassVar[bool] = False
    """Whether the learning rate of fine-tuning falls to zero."""
    _design: ClassVar[Mapping[str, Any]] = {}
    """The fields of `Architecture` in which the model departs from the usual."""

    def _heads(self, architecture: Architecture) -> dict[str, nn.Module]:
        """Return the model's further modules. They are trained as ``run.network.heads``."""
        return {}

    def _derive(self, run: Run, **side_information: Any) -> None:
        """Put in `run.fixed` what the losses need of the input."""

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

    def _counts(self) -> Sequence[int | None]:
        """The clusters asked for in each clustering. None is left to the model."""
        return [getattr(self, "n_clusters", None)]

    def _fit(self, X: Array, **side_information: Any) -> None:
        with self._seeded() as generator:
            network, scaling, rows = self._prepare(X, generator)
            self._require_distinct_rows(rows, max(count or 0 for count in self._counts()))
            network.heads.update(self._heads(network.architecture))
            run = self._begin(network, scaling, rows, generator)
            self._derive(run, **side_information)
            self._train(run)
            network.eval().in_bfloat16 = False
            self._keep(network, scaling)
            with torch.no_grad():
                self.embedding_ = self._final_codes(run)
                self.labels_ = self._describe(run, self.embedding_)
        self.n_clusters_ = int(self.labels_.max()) + 1
        labelings = getattr(self, "labelings_", self.labels_[:, None])
        for labels, wanted in zip(labelings.T, self._counts(), strict=True):
            self._warn_if_collapsed(labels, wanted)

    def _begin(
        self, network: Autoencoder, scaling: InputScaling, rows: Array, generator: torch.Generator
    ) -> Run:
        n_weights = sum(values.numel() for values in network.parameters())
        network.in_bfloat16 = wants_bfloat16(self.precision, choose_device(self.device), n_weights)
        run = self._new_run(network, rows, generator)
        run.fixed["origin"] = run.tensor(-scaling.mean / scaling.unit)
        return run

    def _keep(self, network: Autoencoder, scaling: InputScaling) -> None:
        self.autoencoder_ = FittedAutoencoder.of(network, scaling)

    def _final_codes(self, run: Run) -> Array:
        return finite_codes(run)

    def _prepare(
        self, X: Array, generator: torch.Generator
    ) -> tuple[Autoencoder, InputScaling, Array]:
        """Return the network to train, the scaling, and the scaled rows."""
        if self.pretrained is not None:
            given = self._given_autoencoder(X.shape[1])
            return given.module(*self._custom_modules()), given.scaling, given.scaling.apply(X)
        scaling, rows = self._scale(X)
        return self._new_network(rows, generator), scaling, rows

    def _scale(self, X: Array) -> tuple[InputScaling, Array]:
        automatic: ScalingKind = self._picture_scaling if self._has_pictures else "global"
        kind = automatic if self.scaling == "auto" else self.scaling
        return InputScaling.learn(X, kind, self.image_shape_)

    @property
    def _has_pictures(self) -> bool:
        return is_picture(self.image_shape_)

    def _architecture(self, n_features: int) -> Architecture:
        kind: Any = self.encoder if isinstance(self.encoder, str) else "custom"
        if kind == "auto":
            kind = self._image_encoder if self.image_shape_ else "mlp"
        if kind in ("resnet18", "volumes") and not self.image_shape_:
            raise ValueError(f'encoder="{kind}" takes images: give image_shape.')
        hidden = self._usual_sizes(kind) if self.hidden_sizes is None else tuple(self.hidden_sizes)
        for size in hidden:
            check_value("Each of hidden_sizes", size, Count)
        kernels = None if self.kernel_sizes is None else tuple(self.kernel_sizes)
        for size in kernels or ():
            check_value("Each of kernel_sizes", size, Count)
        if kernels and (len(kernels) != len(hidden) or not all(size % 2 for size in kernels)):
            raise ValueError(f"kernel_sizes needs an odd number for each of the widths {hidden}.")
        code_size = self.code_size or min(10 * (self._counts()[0] or 10), _WIDEST_AUTOMATIC_CODE)
        sizes = hidden, code_size, kernels
        return Architecture(kind, n_features, self.image_shape_, *sizes, **self._design)

    def _usual_sizes(self, kind: str) -> tuple[int, ...]:
        return _HIDDEN_SIZES[kind]

    def _new_network(self, X: Array, generator: torch.Generator) -> Autoencoder:
        custom, architecture = self._custom_modules(), self._architecture(X.shape[1])
        network = Autoencoder(architecture, generator, *custom)
        if architecture.kind in ("custom", "maps", "volumes"):  # These decide the code's size.
            code_size = network.embed(torch.from_numpy(X[:2])).shape[1]
            network = Autoencoder(replace(architecture, code_size=code_size), generator, *custom)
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
        if not given.architecture.decodes and self._design.get("decodes", True):
            raise ValueError(f"{type(self).__name__} needs a decoder, and `pretrained` has none.")
        if given.architecture.view_widths != self._architecture(n_features).view_widths:
            raise ValueError("`pretrained` was fitted to other views than those of X.")
        if (given.architecture.kind == "custom") == isinstance(self.encoder, str):
            raise ValueError("Give a module as `encoder` if and only if `pretrained` had one.")
        self.image_shape_ = self.image_shape_ or given.architecture.image_shape
        return given

    def _stages(self, run: Run) -> Sequence[Stage]:
        return [self._pretraining(run), self._fine_tuning(run)]

    def _pretraining(self, run: Run) -> Stage:
        objective = Objective(self._pretraining_loss, self._parameters, self.pretrain_learning_rate)
        epochs = self.pretrain_epochs if self.pretrained is None else 0
        batch_size = self._batch_size(len(run.X))
        return Stage("pretraining", epochs, [objective], batch_size, self.patience)

    def _fine_tuning(self, run: Run) -> Stage:
        return Stage(
            "fine-tuning",
            self.epochs,
            [Objective(self._loss, self._parameters, self.learning_rate, decays=self._decays)],
            self._tuning_batch_size(len(run.X)),
            on_start=self._start,
            on_epoch=self._end_epoch,
        )

    def _batch_size(self, n_rows: int) -> int:
        return self.batch_size or int(np.clip(n_rows // _BATCHES_IN_AN_EPOCH, *_BATCH_SIZES))

    def _tuning_batch_size(self, n_rows: int) -> int | None:
        return self._batch_size(n_rows)

    def _parameters(self, run: Run) -> Iterable[Any]:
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

    def _variants(self, run: Run, batch: Tensor) -> Tensor:
        """As `_augmented`, for losses that need a change: rows without any get noise."""
        if self._augmentation() is None:
            return Noise()(batch, run.generator)
        return self._augmented(run, batch)

    def _encode(self, run: Run, batch: Tensor) -> Tensor:
        return run.network.encode(batch)

    def _twins(self, run: Run, rows: Tensor) -> Tensor:
        """Return the codes of one variant of the rows, and under them those of another."""
        return self._encode(run, self._variants(run, run.X.index_select(0, rows.repeat(2))))

    def _autoencode(self, run: Run, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Return a batch's codes after augmentation, and the error in rebuilding the originals."""
        batch = run.X.index_select(0, rows)
        codes = self._encode(run, self._augmented(run, batch))
        return codes, losses.reconstruction(run.network.decode(codes), batch)

    def _pretraining_loss(self, run: Run, rows: Tensor) -> Terms:
        return {"reconstruction": self._autoencode(run, rows)[1]}

    def _module(self) -> Autoencoder:
        return self.autoencoder_.module(*self._custom_modules()).to(choose_device(self.device))

    def _decode(self, codes: Array) -> Array:
        """Return the scaled rows that the codes stand for."""
        with torch_threads(), torch.no_grad():
            network = self._module()
            blocks = torch.split(torch.tensor(codes, device=network.code_gain.device), 1024)
            return to_numpy(torch.cat([network.decode(block).cpu() for block in blocks]))

    def _in_given_form(self, rows: Array) -> Any:
        """Return rows in the units of X as users give them: as images, or as a list of views."""
        return rows.reshape(-1, *self.image_shape_ or rows.shape[1:])

    def _summary_lines(self) -> list[str]:
        lines = super()._summary_lines()
        for stage, curves in self.history_.items():
            last = ", ".join(f"{term} {values[-1]:.3g}" for term, values in curves.items())
            lines.append(f"After {max(map(len, curves.values()))} epochs of {stage}: {last}")
        return lines


def finite_codes(run: Run) -> Array:
    """Return the codes of all rows, as the core takes them."""
    return finite(run.network.embed(run.X))


def finite(codes: Tensor) -> Array:
    """Return codes as the core takes them."""
    values = to_numpy(codes)
    if not np.isfinite(values).all():
        raise FloatingPointError("Training diverged: the codes overflow. Lower the learning rate.")
    return values
