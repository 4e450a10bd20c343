"""Importing the packages that only some features need."""

import importlib
from typing import Any

# Module: the package that provides it, and the extra of fastsc that installs that package.
_PROVIDERS = {
    "anndata": ("anndata", "cells"),
    "dask": ("dask[array,distributed]", "dask"),
    "distributed": ("dask[array,distributed]", "dask"),
    "h5py": ("h5py", "hdf5"),
    "huggingface_hub": ("huggingface-hub", "embed"),
    "jinja2": ("jinja2", "plot"),
    "matplotlib": ("matplotlib", "plot"),
    "onnxruntime": ("onnxruntime", "compress"),
    "onnxscript": ("onnxscript", "compress"),
    "PIL": ("pillow", "images"),
    "pyarrow": ("pyarrow", "parquet"),
    "python_calamine": ("python-calamine", "excel"),
    "safetensors": ("safetensors", "embed"),
    "sentence_transformers": ("sentence-transformers", "embed"),
    "skimage": ("scikit-image", "images"),
    "spectral": ("spectral", "envi"),
    "torch": ("torch", "deep"),
    "torch_pruning": ("torch-pruning", "compress"),
    "transformers": ("transformers", "embed"),
}


def require(module: str, purpose: str) -> Any:
    """Import a module, or raise an ImportError that says how to install it."""
    top = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package, extra = _PROVIDERS[top]
        raise ImportError(
            f"{purpose} needs {package}. Run: pip install {package} "
            f'(or, in a clone of fastsc, pip install ".[{extra}]").'
        ) from error
