"""What every deep estimator shares: the loop's parameters, images as input, and checkpoints."""

import hashlib
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning

import fastsc
from fastsc._arrays import Array, Rows
from fastsc._runtime import draw_seed
from fastsc.deep.checkpoint import Checkpoint
from fastsc.deep.hardware import Precision, choose_device, to_numpy, torch_threads
from fastsc.deep.inputs import check_image_shape, flatten_images
from fastsc.deep.loop import HOOKS, Run, Stage
from fastsc.pipeline.estimator import Estimator

# These may change between a checkpoint and its resumption.
_FREE_PARAMETERS = {
    "callbacks",
    "checkpoint_dir",
    "device",
    "epochs",
    "n_jobs",
    "resume",
    "verbose",
}
_COLLAPSED_SHARE = 0.98


class DeepEstimator(Estimator):
    """Base of the deep models. A subclass writes `_stages`, and a `_fit` that calls `_train`.

    Parameters
    ----------
    image_shape : (height, width[, channels]) or None, default=None
        Says that the rows are images. X of shape (n, height, width[, channels]) says so itself.
    backbone : str, path or None, default=None
        A pretrained model, as `embed` takes it. The network then sees its features of the images or
        texts, and not those themselves. To try several models, call `embed` once instead.
    device : str, default="auto"
        "auto" is CUDA, else MPS, else the CPU.
    precision : {"auto", "float32", "bfloat16"}, default="auto"
        Of the layers in training. "auto" is bfloat16 where the hardware has it.
    checkpoint_dir : path or None, default=None
        A folder in which to keep the fit's state after each epoch.
    resume : bool, default=True
        Go on from the checkpoint there. One from other data or parameters is refused.
    callbacks : list, default=()
        Objects with any of the methods `on_start`, `on_step` and `on_epoch`, which get the `Run`.

    Attributes
    ----------
    history_ : dict
        ``history_[stage][term]`` is that loss term's mean in each epoch.
    image_shape_ : tuple or None
    """

    image_shape: tuple[int, ...] | None = None
    backbone: str | os.PathLike[str] | None = None
    device: str = "auto"
    precision: Precision = "auto"
    checkpoint_dir: str | os.PathLike[str] | None = None
    resume: bool = True
    callbacks: tuple[Any, ...] = ()

    _keeps_sparse: ClassVar[bool] = False

    def _stages(self, run: Run) -> Sequence[Stage]:
        """List the stages. Only their hooks may change `run`, since a resumed fit skips some."""
        raise NotImplementedError

    def _validate(self, X: Any, *, reset: bool) -> Rows:
        if self.backbone is None:
            return validate_images(self, super()._validate, X, reset=reset)
        if self.image_shape and getattr(X, "ndim", 0) == 2:
            X = np.asarray(X).reshape(-1, *check_image_shape(self.image_shape, X.shape[1]))
        self.image_shape_: tuple[int, ...] | None = None
        features = fastsc.deep.embed(X, self.backbone, device=self.device, precision=self.precision)
        return super()._validate(features, reset=reset)

    @contextmanager
    def _seeded(self) -> Iterator[torch.Generator]:
        """Yield the fit's generator. Layers that draw from PyTorch's own get a seeded stand-in."""
        device, seed = choose_device(self.device), draw_seed(self.random_state)
        gpus = [device] if device.type == "cuda" else []
        with torch_threads(), torch.random.fork_rng(gpus), torch.enable_grad():
            torch.default_generator.manual_seed(seed ^ 1)
            for gpu in gpus:
                with torch.cuda.device(gpu):
                    torch.cuda.manual_seed(seed ^ 1)
            yield torch.Generator().manual_seed(seed)

    def _new_run(self, network: torch.nn.Module, rows: Array, generator: torch.Generator) -> Run:
        """Move the network and the scaled rows to the device."""
        for callback in self.callbacks:
            if not any(hasattr(callback, hook) for hook in HOOKS):
                raise ValueError(f"The callback {callback!r} has none of {', '.join(HOOKS)}.")
        device = choose_device(self.device)
        return Run(network.to(device), torch.from_numpy(rows).to(device), generator, self.callbacks)

    def _train(self, run: Run) -> None:
        """Go through the stages, and set `history_`."""
        run.train(self._stages(run), self._checkpoint(run))
        self.history_ = {
            stage: {term: np.array(values) for term, values in curves.items()}
            for stage, curves in run.history.items()
        }

    def _checkpoint(self, run: Run) -> Checkpoint | None:
        if self.checkpoint_dir is None:
            return None
        fit = {
            name: re.sub(" at 0x[0-9a-fA-F]+", "", repr(value))  # Addresses differ by process.
            for name, value in self.get_params(deep=False).items()
            if name not in _FREE_PARAMETERS
        }
        fit["X"] = f"{self.image_shape_} {_digest(run.X)}"
        fit["adjacency"] = " ".join(map(_digest, run.fixed.get("graph", ())))
        return Checkpoint(Path(self.checkpoint_dir, f"{type(self).__name__}.pt"), fit, self.resume)

    def _warn_if_collapsed(self, labels: Array, wanted: int | None) -> None:
        """Warn of empty clusters, or of one that took all rows. None lets the model choose k."""
        sizes = np.bincount(labels[labels >= 0], minlength=1)
        found, share = np.count_nonzero(sizes), sizes.max() / len(labels)
        if wanted != 1 and (found < (wanted or 2) or share > _COLLAPSED_SHARE):
            warnings.warn(
                f"{type(self).__name__}'s clustering collapsed: it has {found} of "
                f"{wanted or 'at least 2'} clusters, and the largest holds {share:.0%} of the "
                "rows. X may have fewer groups, or far outliers; if not, pretrain longer or lower "
                "the learning rate.",
                ConvergenceWarning,
                stacklevel=5,
            )


def _digest(values: torch.Tensor) -> str:
    return f"{tuple(values.shape)} {hashlib.sha256(to_numpy(values.contiguous()).data).hexdigest()}"


def validate_images(model: Any, validate: Any, X: Any, *, reset: bool) -> Rows:
    """Return X as rows that `validate` has checked, keeping track of the model's `image_shape_`."""
    rows, shape = flatten_images(X)
    known = model.image_shape if reset else getattr(model, "image_shape_", None)
    if shape and known and (*shape, 1)[:3] != (*known, 1)[:3]:
        raise ValueError(f"X holds images of shape {shape}, but the model's have shape {known}.")
    rows = validate(rows, reset=reset)
    if reset:
        shape = shape if known is None else known
        model.image_shape_ = None if shape is None else check_image_shape(shape, rows.shape[1])
    return rows
