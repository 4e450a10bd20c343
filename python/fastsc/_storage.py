"""Saved models: a NumPy archive of arrays plus one JSON description. Loading runs no code."""

import dataclasses
import importlib
import json
import os
import zipfile
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from fastsc._arrays import Array
from fastsc._files import replacing
from fastsc.pipeline.estimator import Estimator

FORMAT_VERSION = 1
_DESCRIPTION = "fastsc_model"
_SEQUENCES: dict[str, type] = {"list": list, "tuple": tuple}


def _is_record(cls: Any) -> bool:
    """Whether instances are plain data. Estimators are dataclasses too."""
    named_tuple = isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_fields")
    return named_tuple or (isinstance(cls, type) and dataclasses.is_dataclass(cls))


def _class_name(cls: type) -> str:
    """Public classes go by their public name, which survives a move between modules."""
    package = "fastsc.deep" if cls.__module__.startswith("fastsc.deep.") else "fastsc"
    public = getattr(importlib.import_module(package), cls.__name__, None) is cls
    return f"{package if public else cls.__module__}:{cls.__qualname__}"


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    """Return JSON for `value`, a constant or [kind, content]. Arrays are moved to `arrays`."""

    def each(items: Iterable[Any]) -> list[Any]:
        return [_encode(item, arrays) for item in items]

    if isinstance(value, np.ndarray | np.generic):
        if value.dtype == object:
            return ["objects", each([value.shape, *value.ravel()])]
        key = next((key for key, held in arrays.items() if held is value), f"array{len(arrays)}")
        arrays[key] = np.asarray(value)
        return ["array" if isinstance(value, np.ndarray) else "scalar", key]
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if sparse.issparse(value):
        csr = value.tocsr()
        return ["csr", each([csr.data, csr.indices, csr.indptr, csr.shape])]
    if _is_record(type(value)):
        state = value._asdict() if hasattr(value, "_asdict") else vars(value)
        return ["record", each([_class_name(type(value)), state])]
    if isinstance(value, list | tuple):
        return ["list" if isinstance(value, list) else "tuple", each(value)]
    if isinstance(value, dict):
        return ["dict", each(value.items())]
    if isinstance(value, np.random.RandomState):
        return ["RandomState", each(value.get_state(legacy=True))]
    if isinstance(value, np.random.Generator) and type(value.bit_generator) is np.random.PCG64:
        return ["Generator", each([value.bit_generator.state])]
    raise TypeError(f"Cannot save {value!r}: a model file holds only data, never code.")


def _find_class(name: str, trusted: Mapping[str, type]) -> Any:
    module, _, attribute = name.partition(":")
    if attribute in trusted:
        return trusted[attribute]
    parts = module.split(".")
    if parts[0] != "fastsc" or any(part.startswith("__") for part in parts):
        raise ValueError(f"it holds the class {name}; if that is yours, pass it in `classes`")
    cls = getattr(importlib.import_module(module), attribute)
    if not (_is_record(cls) and cls.__module__.startswith("fastsc.")):
        raise ValueError(f"{name} is not a part of any model")
    return cls


def _decode(node: Any, arrays: Mapping[str, Array], trusted: Mapping[str, type]) -> Any:
    if not isinstance(node, list):
        return node
    kind, content = node
    if kind in ("array", "scalar"):
        return arrays[content] if kind == "array" else arrays[content][()]
    items = [_decode(item, arrays, trusted) for item in content]
    match kind:
        case "objects":
            return np.fromiter(items[1:], object).reshape(items[0])
        case "csr":
            matrix = sparse.csr_array(tuple(items[:3]), shape=items[3])
            matrix.check_format()
            return matrix
        case "record":
            cls = _find_class(items[0], trusted)
            if issubclass(cls, tuple):
                return cls(**items[1])
            record = object.__new__(cls)
            vars(record).update(items[1])
            return record
        case "dict":
            return dict(items)
        case "RandomState":
            state = np.random.RandomState()
            state.set_state(tuple(items))
            return state
        case "Generator":
            generator = np.random.default_rng()
            generator.bit_generator.state = items[0]
            return generator
    return _SEQUENCES[kind](items)


def save(model: Estimator, path: str | os.PathLike[str]) -> None:
    """Write an estimator, with all that it learned, to exactly `path`.

    The file appears whole or not at all. It may hold the fitted rows, which `predict` can need.
    """
    if not isinstance(model, Estimator):
        raise TypeError(
            f"save takes a fastsc estimator and then a path, got {type(model).__name__}."
        )
    arrays: dict[str, Any] = {}
    description = json.dumps({"version": FORMAT_VERSION, "model": _encode(model, arrays)})
    arrays[_DESCRIPTION] = np.array(description.encode())
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def load(path: str | os.PathLike[str], classes: Iterable[type] = ()) -> Any:
    """Read an estimator that `save` wrote. Name any estimator class of your own in `classes`."""
    with open(path, "rb") as file:
        try:
            if not zipfile.is_zipfile(file):
                raise ValueError("it is cut short, or is another kind of file")
            file.seek(0)
            arrays = np.load(file, allow_pickle=False)
            if _DESCRIPTION not in arrays:
                raise ValueError("it is an archive that fastsc.save did not write")
            description = json.loads(arrays[_DESCRIPTION].item())
            if (version := description["version"]) != FORMAT_VERSION:
                raise ValueError(
                    f"it has format version {version}, and this fastsc reads {FORMAT_VERSION}; "
                    "upgrade fastsc"
                )
            trusted = {cls.__qualname__: cls for cls in classes}
            model = _decode(description["model"], dict(arrays), trusted)
            if not isinstance(model, Estimator):
                raise ValueError("it holds no estimator")
        except Exception as error:  # Damage can surface in the zip, NumPy or JSON layer.
            raise ValueError(f"Cannot load {path} as a fastsc model: {error}.") from error
    return model
