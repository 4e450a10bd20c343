"""Smaller and faster encoders for `predict`: pruned, and quantised to 8-bit integers."""

import copy
import functools
import logging
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from fastsc import _core
from fastsc._arrays import Array
from fastsc._optional import require
from fastsc._runtime import execution
from fastsc.deep import layers, losses
from fastsc.deep.autoencoder import AutoencoderClustering
from fastsc.deep.inputs import InputScaling
from fastsc.deep.loop import Objective, Run, Stage, Terms
from fastsc.deep.network import Architecture, Autoencoder, FittedAutoencoder
from fastsc.deep.pretrained import Epochs
from fastsc.pipeline.parameters import Range, check_value

Model = TypeVar("Model", bound=AutoencoderClustering)

_PURPOSE = "Compressing a model"
_CALIBRATION_ROWS, _ROWS_IN_A_PASS = 1024, 512
_LEARNING_RATE = 2e-3


@dataclass(frozen=True, eq=False, repr=False)
class CompressedEncoder:
    """An encoder as an ONNX graph, with its input scaling: a compressed model's `autoencoder_`."""

    architecture: Architecture
    scaling: InputScaling
    graph: Array
    """The bytes of the ONNX file. It takes `rows`, scaled and in float32."""

    def encode(self, rows: Array) -> Array:
        """Return the codes of scaled rows."""
        session = _session(self, _core.thread_count())
        blocks = np.array_split(rows, -(-len(rows) // _ROWS_IN_A_PASS))
        return np.concatenate([session.run(None, {"rows": block})[0] for block in blocks])

    def module(self, *custom: Any) -> Autoencoder:
        """Refuse: only the encoder is left, and not as a PyTorch module."""
        raise ValueError("A compressed model can only predict and transform. Use the original.")


@functools.lru_cache(maxsize=4)
def _session(encoder: CompressedEncoder, threads: int) -> Any:
    runtime = require("onnxruntime", "A compressed model")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return runtime.InferenceSession(encoder.graph.tobytes(), options, ["CPUExecutionProvider"])


class _Encoding(torch.nn.Module):
    def __init__(self, network: Autoencoder) -> None:
        super().__init__()
        self.network = network

    def forward(self, rows: Tensor) -> Tensor:
        return self.network.encode(rows)


def compress(model: Model, X: Any, *, prune: float = 0.25, epochs: int = 5) -> Model:
    """Return a copy of a fitted model whose encoder is pruned and quantised, and runs on the CPU.

    Torch-Pruning removes the hidden units of least magnitude. What is left is trained on X to give
    the old codes, and ONNX Runtime then rounds its weights and activations to 8 bits, with ranges
    from X. The copy can `predict`, `transform` and be saved; it has no decoder.

    Parameters
    ----------
    model : a fitted deep model that has `transform`
    X : rows or images like the fitted ones
    prune : float, default=0.25
        The share of each hidden layer to remove.
    epochs : int, default=5
    """
    if not isinstance(getattr(model, "autoencoder_", None), FittedAutoencoder) or not (
        hasattr(model, "transform") and layers.weighted_layers(model._module().encoder)
    ):
        raise ValueError(
            f"compress takes a fitted, uncompressed model that predicts through an encoder, which "
            f"this {type(model).__name__} is not."
        )
    check_value("prune", prune, Annotated[float, Range(0, 0.95)])
    check_value("epochs", epochs, Epochs)
    fitted = model.autoencoder_
    with execution(model.n_jobs, model.verbose), model._seeded() as generator:
        rows = fitted.scaling.apply(model._validate(X, reset=False))
        network = model._module()
        network.decoder = torch.nn.Identity()
        run = model._new_run(network, rows, generator)
        if prune:
            _prune(run, prune, epochs, model._batch_size(len(rows)))
        graph = _quantized(_Encoding(network).cpu().eval(), run.X[run.some_rows(_CALIBRATION_ROWS)])
    smaller: Any = copy.copy(model)
    smaller.autoencoder_ = CompressedEncoder(fitted.architecture, fitted.scaling, graph)
    return smaller


def _prune(run: Run, share: float, epochs: int, batch_size: int) -> None:
    pruning, network = require("torch_pruning", _PURPOSE), run.network
    targets = network.embed(run.X)
    parts = getattr(network.encoder, "parts", [network.encoder])
    examples = network.architecture.present(run.X[:2])
    widths = network.architecture.view_widths
    for part, example in zip(
        parts, examples.split(widths, 1) if widths else [examples], strict=True
    ):
        importance, last = (
            pruning.importance.MagnitudeImportance(),
            layers.weighted_layers(part)[-1],
        )
        pruning.pruner.BasePruner(
            part, example, importance, pruning_ratio=share, ignored_layers=[last]
        ).step()

    def loss(run: Run, rows: Tensor) -> Terms:
        return {"codes": losses.reconstruction(network.encode(run.X[rows]), targets[rows])}

    objective = Objective(loss, lambda run: network.parameters(), _LEARNING_RATE, decays=True)
    run.callbacks = ()
    run.train([Stage("recovering", epochs, [objective], batch_size)])


def _quantized(encoder: torch.nn.Module, sample: Tensor) -> Array:
    require("onnxscript", _PURPOSE)
    quantization, sample = require("onnxruntime.quantization", _PURPOSE), sample.cpu()
    batches = iter([{"rows": sample.numpy()}])
    reader = type("Reader", (), {"get_next": lambda self: next(batches, None)})()
    muted = logging.root.manager.disable
    logging.disable(logging.WARNING)  # Both libraries log advice that users cannot act on.
    try:
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            exact, rounded = Path(folder, "exact.onnx"), Path(folder, "rounded.onnx")
            shapes = ({0: torch.export.Dim.DYNAMIC},)
            settings: Any = {"input_names": ["rows"], "external_data": False, "verbose": False}
            torch.onnx.export(encoder, (sample,), exact, dynamic_shapes=shapes, **settings)
            # Seven bits of weight cannot overflow the 16-bit sums of processors without VNNI.
            quantization.quantize_static(
                exact,
                rounded,
                reader,
                per_channel=True,
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
            )
            return np.fromfile(rounded, np.uint8)
    finally:
        logging.disable(muted)
