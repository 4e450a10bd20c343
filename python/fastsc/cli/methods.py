"""From names and name=value pairs to estimators."""

import ast
import difflib
import importlib.util
import inspect
import json
from collections.abc import Iterable
from typing import Any

import click

import fastsc
from fastsc.cli.messages import show
from fastsc.pipeline.estimator import Estimator

_SPELLINGS = {"true": True, "false": False, "none": None, "null": None}
_OTHER_NAMES = {"auto": "SubspaceClustering", "4c": "FourC"}


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


def find_method(name: str) -> type[Estimator]:
    """Return the estimator of that name, in any letter case and with or without hyphens."""
    wanted = _plain(_OTHER_NAMES.get(name.lower(), name))
    # Looking here first spares importing every family, and PyTorch with them.
    for known in dir(fastsc):
        if known[0].isupper() and _plain(known) == wanted:
            return getattr(fastsc, known)
    classes = {_plain(known): cls for known, cls in fastsc.all_estimators().items()}
    if wanted in classes:
        return classes[wanted]
    near = [classes[known].__name__ for known in difflib.get_close_matches(wanted, classes)]
    hint = f" Did you mean {' or '.join(near)}?" if near else ""
    if not importlib.util.find_spec("torch"):
        hint += " The deep methods need PyTorch: pip install torch."
    raise ValueError(f"There is no method {name!r}.{hint} 'fastsc methods' lists them.")


def parse_settings(pairs: Iterable[str]) -> dict[str, Any]:
    """Return name=value pairs as parameters. A value is a Python literal, or else text."""
    settings = {}
    for pair in pairs:
        name, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise ValueError(f"--set takes NAME=VALUE, not {pair!r}.")
        try:
            value = ast.literal_eval(text)
        except (SyntaxError, ValueError):
            value = _SPELLINGS.get(text.lower(), text)
        settings[name.replace("-", "_")] = value
    return settings


def build(cls: type[Estimator], parameters: dict[str, Any]) -> Estimator:
    """Return an estimator with those parameters, or say which ones it has."""
    known = inspect.signature(cls).parameters
    for name in parameters.keys() - known.keys():
        if name == "n_clusters":
            raise ValueError(f"{cls.__name__} finds the number of clusters itself; leave out -k.")
        raise ValueError(f"{cls.__name__} has no parameter {name!r}. It has: {', '.join(known)}.")
    return cls(**parameters)


def _entry(cls: type[Estimator]) -> dict[str, Any]:
    parameters = inspect.signature(cls).parameters
    return {
        "name": cls.__name__,
        "family": cls.__module__.split(".")[1],
        "summary": inspect.cleandoc(cls.__doc__ or "").partition("\n")[0],
        "parameters": {name: parameter.default for name, parameter in parameters.items()},
    }


def describe(name: str | None, as_json: bool) -> None:
    """Print every method in a line, by family, or one method in full."""
    classes = [find_method(name)] if name else list(fastsc.all_estimators().values())
    entries = sorted(map(_entry, classes), key=lambda entry: (entry["family"], entry["name"]))
    if as_json:
        show(json.dumps(entries[0] if name else entries, default=str))
    elif name:
        defaults = (f"  --set {key}={value}" for key, value in entries[0]["parameters"].items())
        show("\n".join([inspect.getdoc(classes[0]) or "", "", "Defaults:", *defaults]))
    else:
        page = click.HelpFormatter(max_width=120)
        for family in dict.fromkeys(entry["family"] for entry in entries):
            with page.section(family):
                page.write_dl([(x["name"], x["summary"]) for x in entries if x["family"] == family])
        show(page.getvalue() + "\n'fastsc methods NAME' gives a method's parameters.")
