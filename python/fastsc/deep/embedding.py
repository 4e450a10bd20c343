"""Rows from pretrained networks, for images and for texts."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fastsc._arrays import Array
from fastsc._optional import require
from fastsc._runtime import execution, track
from fastsc.deep.hardware import Precision, choose_device, to_numpy, torch_threads, wants_bfloat16
from fastsc.deep.resnet import resnet18
from fastsc.io.dataset import Dataset
from fastsc.io.loading import load
from fastsc.io.pictures import read_picture
from fastsc.pipeline.parameters import Count, check_value

_PURPOSE = "Embedding with a pretrained model"
_USUAL_SIDE = 224
_LARGE_MODEL = 10**7  # Weights. Every pretrained network is large enough to gain from bfloat16.


def embed(
    data: Any,
    model: str | os.PathLike[str],
    *,
    image_size: int | None = None,
    batch_size: int = 32,
    device: str = "auto",
    precision: Precision = "auto",
    n_jobs: int | None = None,
    verbose: bool | None = None,
) -> Array:
    """Return a float32 row of a pretrained network's features for each image or text.

    Parameters
    ----------
    data : array, list or path
        Images as (n, height, width[, channels]), or as a list of `Path`s; texts, as a list of
        `str`; or a folder of either, in the order of `fastsc.io.load`'s `ids`. Pixels run from 0 to
        255 if any is above 1, and else from 0 to 1; others are stretched to that range.
    model : str or path
        A name on the Hugging Face hub, which is downloaded once, or a folder. For images, timm's
        ResNet-18 or a vision model of `transformers`; for texts, one of `sentence-transformers`. No
        code from the model is run, and weights must be safetensors.
    image_size : int or None, default=None
        The side of the square that the network sees; by default its own. Lower it for speed. Each
        image's shorter side is scaled to it, and the middle is kept.
    device, precision, n_jobs, verbose : as for the deep estimators
    """
    check_value("batch_size", batch_size, Count)
    check_value("image_size", image_size, Count | None)
    check_value("precision", precision, Precision)
    if isinstance(data, str | os.PathLike):
        data = load(data)
    if isinstance(data, Dataset):
        data = _sources(data)
    items = data if isinstance(data, np.ndarray) and data.ndim > 1 else list(data)
    if not len(items):
        raise ValueError("There are no images or texts to embed.")
    where = choose_device(device)
    halved = wants_bfloat16(precision, where, _LARGE_MODEL)
    with execution(n_jobs, verbose), torch_threads(), torch.no_grad():
        if isinstance(items[0], str):
            # Texts of like lengths go together, so that little is padding.
            order = np.argsort([len(text) for text in items], kind="stable")
            features = _text_features(str(model), where)
        else:
            items, order = _as_pictures(items), np.arange(len(items))
            features = _image_features(str(model), where, image_size)
        batches = np.array_split(order, -(-len(order) // batch_size))
        with torch.autocast(where.type, torch.bfloat16, enabled=halved):
            found = [
                features([items[i] for i in rows]).float().cpu()
                for rows in track(batches, "Embedding", len(batches))
            ]
    return to_numpy(torch.cat(found))[np.argsort(order)]


def _sources(data: Dataset) -> Any:
    """Return what `embed` takes of a `Dataset`: its files, its texts, or its stack of images."""
    if data.sources is not None:
        return data.sources
    if data.image_shape is None:
        raise ValueError("Only images and texts can be embedded, and these data are neither.")
    return np.asarray(data.X).reshape(-1, *data.image_shape)


def _as_pictures(items: Any) -> Any:
    """Return paths as they are, and arrays with their values from 0 to 1."""
    if isinstance(items[0], os.PathLike):
        return items
    images = np.asarray(items, np.float32)
    if images.ndim not in (3, 4) or images.shape[3:] not in ((), (1,), (3,)):
        raise ValueError(f"Images must be (n, height, width[, 1 or 3]), got shape {images.shape}.")
    low, high = float(images.min()), float(images.max())
    if not np.isfinite([low, high]).all():
        raise ValueError("The images contain NaN or infinity.")
    if low < 0 or high > 255:
        return (images - low) / (high - low or 1)
    return images / 255 if high > 1 else images


def _file(model: str, name: str) -> Path:
    """Return one of a model's files, from its folder or from the hub."""
    if Path(model).is_dir():
        return Path(model, name)
    hub = require("huggingface_hub", _PURPOSE)
    try:
        return Path(hub.hf_hub_download(model, name))
    except (OSError, ValueError, hub.errors.EntryNotFoundError) as error:
        raise ValueError(
            f"{model!r} is not a folder, and the model hub did not give its {name}: {error}"
        ) from error


def _text_features(model: str, device: torch.device) -> Callable[[Sequence[str]], Tensor]:
    if "max_position_embeddings" not in (config := _file(model, "config.json").read_text()):
        raise ValueError(f"The data are texts, but {model} is {_kind(config)}, not a text encoder.")
    encoder = require("sentence_transformers", _PURPOSE).SentenceTransformer(
        model, device=str(device), model_kwargs={"use_safetensors": True}
    )
    return lambda texts: encoder.encode(
        texts, batch_size=len(texts), convert_to_tensor=True, show_progress_bar=False
    )


def _kind(config: str) -> str:
    fields = json.loads(config)
    return f"a {fields.get('architecture') or fields.get('model_type')} model"


def _image_network(model: str) -> tuple[Callable[[Tensor], Tensor], nn.Module, dict[str, Any]]:
    """Return the function from pixels to features, its module, and how to prepare the pixels."""
    config = json.loads(text := _file(model, "config.json").read_text())
    if config.get("architecture") == "resnet18":  # timm itself needs torchvision.
        network = resnet18(3, config["num_classes"])
        tensors = require("safetensors.torch", _PURPOSE)
        network.load_state_dict(tensors.load_file(_file(model, "model.safetensors")))
        network.fc = nn.Identity()
        usual = config["pretrained_cfg"]
        return network, network, usual | {"side": usual["input_size"][-1]}
    if "num_channels" not in config:
        raise ValueError(
            f"The data are images, but {model} is {_kind(text)}. Use a vision model of "
            "transformers, such as facebook/dinov2-small, or timm/resnet18.a1_in1k."
        )
    loader = require("transformers", _PURPOSE).AutoModel
    network = loader.from_pretrained(model, use_safetensors=True, trust_remote_code=False)
    usual = json.loads(_file(model, "preprocessor_config.json").read_text())
    size = usual.get("crop_size") or usual.get("size") or _USUAL_SIDE
    side = min(size.values()) if isinstance(size, dict) else size

    def features(pixels: Tensor) -> Tensor:
        hidden = network(pixel_values=pixels).last_hidden_state
        return hidden[:, 0] if hidden.ndim == 3 else hidden.mean(dim=(2, 3))

    return features, network, {"mean": usual["image_mean"], "std": usual["image_std"], "side": side}


def _image_features(model: str, device: torch.device, side: int | None) -> Callable[[Any], Tensor]:
    features, network, usual = _image_network(model)
    network.eval().to(device)
    side = side or usual["side"]
    mean, std = (
        torch.tensor(usual[name], device=device)[:, None, None] for name in ("mean", "std")
    )

    def square(item: Any) -> Tensor:
        image = read_picture(Path(item), side) / 255 if isinstance(item, os.PathLike) else item
        pixels = torch.tensor(np.atleast_3d(image), dtype=torch.float32).permute(2, 0, 1)
        short = min(pixels.shape[1:])
        top, left = ((size - short) // 2 for size in pixels.shape[1:])
        middle = pixels[None, :, top : top + short, left : left + short]
        resized = functional.interpolate(middle, (side, side), mode="bicubic", antialias=True)
        return resized.clamp(0, 1).expand(1, 3, side, side)

    return lambda items: features((torch.cat(list(map(square, items))).to(device) - mean) / std)
