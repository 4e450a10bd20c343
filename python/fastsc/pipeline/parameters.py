"""Types for estimators' parameters, and the check of values against them."""

import functools
import math
import numbers
import types
import typing
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np


@dataclass(frozen=True)
class Range:
    """The finite numbers from `low` to `high`; annotate `float` or `int` with it."""

    low: float
    high: float = math.inf
    include_low: bool = True

    def __contains__(self, value: float) -> bool:
        above = value >= self.low if self.include_low else value > self.low
        return above and value <= self.high and math.isfinite(value)

    def __str__(self) -> str:
        low = f"{'at least' if self.include_low else 'above'} {self.low:g}"
        return low if self.high == math.inf else f"{low} and at most {self.high:g}"


Count: TypeAlias = Annotated[int, Range(1)]
Positive: TypeAlias = Annotated[float, Range(0, include_low=False)]
NonNegative: TypeAlias = Annotated[float, Range(0)]
Fraction: TypeAlias = Annotated[float, Range(0, 1)]
PositiveFraction: TypeAlias = Annotated[float, Range(0, 1, include_low=False)]

_PLAIN: dict[Any, tuple[Any, str]] = {
    int: (numbers.Integral, "an integer"),
    float: (numbers.Real, "a number"),
    bool: (bool | np.bool_, "True or False"),
    types.NoneType: (types.NoneType, "None"),
    Any: (object, "anything"),
    tuple: (tuple | list, "a tuple"),
}


def _allows(hint: Any, value: Any) -> tuple[bool, str]:
    """Return whether the type hint admits the value, and the hint in words."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        allowed, words = _allows(arguments[0], value)
        return allowed and value in arguments[1], f"{words} {arguments[1]}"
    if origin is Literal:
        allowed = any(isinstance(value, type(option)) and value == option for option in arguments)
        return allowed, " or ".join(map(repr, arguments))
    if origin in (typing.Union, types.UnionType):
        results = [_allows(option, value) for option in arguments]
        return any(allowed for allowed, _ in results), " or ".join(words for _, words in results)
    kind = origin or hint
    classes, words = _PLAIN.get(kind) or (kind, f"a {kind.__name__}")
    return isinstance(value, classes) and not (kind in (int, float) and type(value) is bool), words


@functools.cache
def _hints(cls: type) -> dict[str, Any]:
    return typing.get_type_hints(cls, include_extras=True)


def check_value(name: str, value: Any, hint: Any) -> None:
    """Raise a ValueError that names the parameter, if its type hint does not admit the value."""
    allowed, words = _allows(hint, value)
    if not allowed:
        raise ValueError(f"{name} must be {words}; got {value!r}.")


def check_parameters(estimator: Any) -> None:
    """Check each of an estimator's parameters against its annotation."""
    cls: type = type(estimator)
    for name, value in estimator.get_params(deep=False).items():
        check_value(f"{cls.__name__}'s {name}", value, _hints(cls).get(name, Any))


def option_index(name: str, value: str, options: Any) -> int:
    """Return the position of `value` in a Literal that lists one of the core's enumerations."""
    check_value(name, value, options)
    return typing.get_args(options).index(value)
