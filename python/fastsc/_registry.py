"""The list of estimators, read from the package's table of public names."""

import importlib.util
from typing import TYPE_CHECKING

import fastsc

if TYPE_CHECKING:
    from fastsc.pipeline.estimator import Estimator


def all_estimators() -> dict[str, type["Estimator"]]:
    """Return every clustering estimator, by class name; with PyTorch, the deep ones too."""
    packages = [fastsc, fastsc.deep] if importlib.util.find_spec("torch") else [fastsc]
    return {
        name: getattr(package, name)
        for package in packages
        for name in vars(package)["__all__"]
        if name[0].isupper()
    }
