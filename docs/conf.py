"""Sphinx's settings. `make docs` writes the manual to build/docs."""

from collections.abc import Iterator
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any

import fastsc

project = "fastsc"
release = installed_version(project)
extensions = ["myst_parser", "sphinx.ext.autosummary", "sphinx.ext.napoleon", "sphinx_click"]
html_theme = "furo"
templates_path = ["templates"]
myst_heading_anchors = 3
smartquotes = False  # They would turn an option's two hyphens into a dash.
default_role = "code"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
autodoc_member_order = "bysource"
autosummary_ignore_module_all = False
autosummary_imported_members = True  # Lazy packages hide their `__all__` from dir().
# Types are prose, such as "array of shape (n, n_clusters)", and must not become links.
napoleon_use_param = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]

HEADERS = Path(__file__).resolve().parents[1] / "cpp" / "include"


def header_sections() -> Iterator[str]:
    """The headers document themselves, so the C++ reference lists them whole."""
    for header in sorted(HEADERS.glob("fastsc/*/*.hpp")):
        code = header.read_text().removeprefix("#pragma once\n\n")
        yield f"\n## `<{header.relative_to(HEADERS).as_posix()}>`\n\n```cpp\n{code}```\n"


def base_sections() -> Iterator[str]:
    """Estimators leave shared parameters to bases that no package exports."""
    estimators = set(fastsc.all_estimators().values())
    exported = estimators | {getattr(fastsc.pipeline, name) for name in fastsc.pipeline.__all__}
    bases = {base for estimator in estimators for base in estimator.__mro__} - exported
    for base in sorted(bases, key=lambda base: base.__name__):
        if base.__module__.startswith("fastsc.") and not base.__name__.startswith("_"):
            yield f"\n.. autoclass:: {base.__module__}.{base.__name__}()\n   :show-inheritance:\n"


def complete(_app: Any, page: str, source: list[str]) -> None:
    sections = {"reference/cpp": header_sections, "reference/bases": base_sections}
    if page in sections:
        source[0] += "".join(sections[page]())


def setup(app: Any) -> None:
    app.connect("source-read", complete)
