"""The list of estimators, read from the package's table of public names."""

from typing import TYPE_CHECKING

import fastsc

if TYPE_CHECKING:
    from fastsc.pipeline.estimator import Estimator


def all_estimators() -> dict[str, type["Estimator"]]:
    """Return every clustering estimator, by class name."""
    names: list[str] = vars(fastsc)["__all__"]
    return {name: getattr(fastsc, name) for name in names if name[0].isupper()}
