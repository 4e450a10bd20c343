"""The report: one HTML page that needs no other file, no network and no scripts."""

import base64
import io
import os
import warnings
from collections.abc import Callable, Iterator
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from fastsc._files import replacing
from fastsc._optional import require
from fastsc.apps.result import Result
from fastsc.plot import clusters, fits, networks, regions, scenes
from fastsc.plot.drawing import NothingToDraw, colours

_INCHES = (6.0, 4.5)
_DOTS_PER_INCH = 130
_MOST_CLUSTERS = 100
_MOST_OUTLIERS = 15
_MARKERS_EACH = 8
_EXAMPLES_EACH = 3


class _Picture(NamedTuple):
    title: str
    caption: str
    draw: Callable[..., Any]
    kinds: tuple[str, ...] = ()
    """The kinds of data that it suits; none for all."""


_SCENES = ("photo", "hyperspectral")
_NAMED_FEATURES = ("table", "documents", "cells")
_PICTURES = (
    _Picture("Photograph", "As it was read.", scenes.scene, ("photo",)),
    _Picture("Scene", "Three of the bands, in false colour.", scenes.scene, ("hyperspectral",)),
    _Picture("Map", "Each pixel in the colour of its cluster.", scenes.overlay, _SCENES),
    _Picture("Spectra", "The mean of each cluster.", scenes.spectra, ("hyperspectral",)),
    _Picture("Tracks", "Each point's path, with a dot at its end.", scenes.tracks, ("motion",)),
    _Picture(
        "Typical images",
        "The members of each cluster that are most like its mean.",
        clusters.typical_images,
        ("images",),
    ),
    _Picture("Boxes", "Dense regions, on the two columns that bound most rows.", regions.boxes),
    _Picture("Flats", "The line or plane that each cluster lies on.", regions.flats),
    _Picture(
        "Embedding",
        "Rows that the method found alike lie together. Distances between groups mean little.",
        fits.embedding,
    ),
    _Picture(
        "Marking features",
        "Red is higher in the cluster than in the other rows, and blue is lower.",
        clusters.markers,
        _NAMED_FEATURES,
    ),
    _Picture(
        "Known classes",
        "How the clusters share out each class. The classes had no part in the fit.",
        clusters.confusion,
    ),
    _Picture(
        "Affinity",
        "Dark blocks on the diagonal are clusters. Ink outside them joins two clusters.",
        fits.affinity,
    ),
    _Picture(
        "Evidence for the number of clusters",
        "A well-supported number has the top score or, among eigenvalues, a step just after it.",
        fits.cluster_count,
    ),
    _Picture(
        "Bases",
        "The directions in which each cluster's rows lie.",
        clusters.basis,
        ("table", "images"),
    ),
    _Picture("Convergence", "How the solver closed in on its answer.", fits.convergence),
    _Picture(
        "Reconstructions",
        "What the network keeps of an image. What it drops cannot decide a cluster.",
        networks.reconstructions,
        ("images",),
    ),
    _Picture("Samples", "New images that the model drew.", networks.samples, ("images",)),
    _Picture("Tree", "Earlier splits are higher. Under each leaf is its size.", networks.tree),
    _Picture("Losses", "Each term of the loss, as training went on.", networks.losses),
)


def report(result: Result, path: str | os.PathLike[str]) -> None:
    """Write a page with a result's pictures, the choices made, its markers and its outliers.

    `result` comes from a function of `fastsc.apps`, such as `cluster_table`.
    """
    if not isinstance(result, Result):
        raise TypeError(
            "A report needs the data too. Give it fastsc.apps.cluster_table(X, model=estimator)."
        )
    jinja2 = require("jinja2", "The report")
    source = resources.files("fastsc.plot").joinpath("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    page = template.render(
        result=result,
        name=result.data.files[0].resolve().name
        if result.data.files
        else f"the {result.data.noun}",
        method=type(result.model).__name__,
        parameters=result.model.get_params(),
        unassigned=np.count_nonzero(result.row_labels < 0),
        pictures=list(_pictures(result)),
        clusters=_clusters(result),
        outliers=_outliers(result),
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="xmlcharrefreplace")


def _pictures(result: Result) -> Iterator[tuple[_Picture, str]]:
    """Yield each picture that applies, with its PNG in base 64."""
    for picture in _PICTURES:
        if picture.kinds and result.data.kind not in picture.kinds:
            continue
        figure, png = Figure(_INCHES, _DOTS_PER_INCH, layout="constrained"), io.BytesIO()
        try:
            picture.draw(result, ax=figure.add_subplot())
        except NothingToDraw:
            continue
        with warnings.catch_warnings():
            # The tables spell out any name whose letters the plots' font lacks.
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
            figure.savefig(png, format="png")
        yield picture, base64.b64encode(png.getvalue()).decode()


def _row_name(result: Result, row: int) -> str:
    return f"row {row + 1}" if result.data.ids is None else str(result.data.ids[row])


def _clusters(result: Result) -> list[dict[str, Any]]:
    markers = result.markers(_MARKERS_EACH) if result.data.kind in _NAMED_FEATURES else None
    found = []
    for label in np.flatnonzero(result.sizes)[:_MOST_CLUSTERS]:
        central = result.typical(label, 0 if result.data.scene_shape else _EXAMPLES_EACH)
        own = [] if markers is None else markers[markers.cluster == label].itertuples()
        found.append(
            {
                "label": label,
                "colour": "#" + bytes((255 * colours(label)).astype(np.uint8)).hex(),
                "size": result.sizes[label],
                "markers": list(own),
                "examples": [_row_name(result, row) for row in central],
            }
        )
    return found


def _outliers(result: Result) -> list[dict[str, Any]]:
    scores = result.per_row().get("outlier_score")
    if scores is None or not np.nanmax(scores) > np.nanmin(scores):
        return []
    worst = np.argsort(-scores, kind="stable")[: min(_MOST_OUTLIERS, len(scores) // 5)]
    return [
        {"name": _row_name(result, row), "label": result.row_labels[row], "score": scores[row]}
        for row in worst[~np.isnan(scores[worst])]
    ]
