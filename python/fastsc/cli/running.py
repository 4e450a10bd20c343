"""What each command does."""

import dataclasses
import functools
import inspect
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import fastsc
from fastsc import apps, io
from fastsc._optional import require
from fastsc.apps import stored
from fastsc.apps.networks import takes_edges
from fastsc.apps.result import Result
from fastsc.cli import outputs as files
from fastsc.cli.messages import one_line, show, spelled, tell
from fastsc.cli.methods import build, find_method, parse_settings
from fastsc.io.dataset import Dataset
from fastsc.io.writing import label_table
from fastsc.pipeline.estimator import Estimator

_APPLICATIONS = {
    "table": "cluster_table",
    "images": "cluster_images",
    "documents": "cluster_documents",
    "cells": "cluster_cells",
    "genes": "cluster_genes",
    "motion": "segment_motion",
    "hyperspectral": "segment_cube",
    "photo": "segment_photo",
}
_ONE_ON_STDOUT = "Only one table, or else --json, can go to stdout."
_CLASSICS = ("EnSC", "SSCOMP", "LSR", "TSC")


@dataclasses.dataclass
class _Job:
    """A data set with the application that suits it."""

    data: Dataset
    application: Callable[..., Result]
    side_information: dict[str, Any]
    edges_are_optional: bool = False

    def run(self, model: Estimator | None, parameters: dict[str, Any]) -> Result:
        """Fit `model`, or the application's own with those parameters."""
        if self.edges_are_optional and model and not takes_edges(model):
            tell(f"Warning: {type(model).__name__} cannot use the file's edges.")
            return apps.cluster_table(self.data, model=model)
        return self.application(self.data, model=model, **self.side_information, **parameters)


def _progress(quiet: bool) -> Callable[[str], None]:
    return (lambda text: None) if quiet else tell


def _open(
    file: Path,
    embed: str | None,
    edges: Path | None,
    mask: str | None,
    no_data: float | None,
    **reading: Any,
) -> _Job:
    data = io.load(file, **reading)
    if (mask or no_data is not None) and data.kind != "hyperspectral":
        raise ValueError("--mask and --no-data apply to a hyperspectral cube only.")
    if embed:
        if edges:
            raise ValueError("--embed and --edges cannot be combined.")
        return _Job(data, functools.partial(apps.cluster_embedded, embed=embed), {})
    if edges:
        if data.scene_shape or data.kind == "motion":
            raise ValueError(f"--edges does not apply to {data.kind} data.")
        encoding = {"encoding": reading["encoding"]} if reading["encoding"] else {}
        return _Job(data, apps.find_communities, {"edges": io.load_edges(edges, data, **encoding)})
    if data.edges is not None and data.kind == "table":
        data.notes.append(f"Edges: {len(data.edges):,}, from the same file.")
        return _Job(data, apps.find_communities, {"edges": data.edges}, edges_are_optional=True)
    side: dict[str, Any] = {} if no_data is None else {"no_data": no_data}
    if mask:
        side["mask"] = io.load_array(mask, beside=file)
        data.files += [Path(mask)] if Path(mask).is_file() else []
    return _Job(data, getattr(apps, _APPLICATIONS[data.kind]), side)


def _parameters(n_clusters: int | None, seed: int, jobs: int | None, quiet: bool) -> dict[str, Any]:
    common = {"random_state": seed, "n_jobs": jobs, "verbose": False if quiet else None}
    return common if n_clusters is None else {**common, "n_clusters": n_clusters}


def _refuse_gaps(data: Dataset, settings: dict[str, Any]) -> None:
    """The estimator would refuse too, but without the row and column, or the option to give."""
    if (
        data.scene_shape
        or isinstance(data.X, list | np.memmap)
        or settings.get("missing") == "impute"
    ):
        return
    values = data.X.data if sparse.issparse(data.X) else data.X
    if values.size and np.isnan(values.min()):
        where = next((x for x in data.notes if x.startswith("Missing")), "Some values are NaN.")
        raise ValueError(f"{where} Fill them in, or let --set missing=impute do it.")


def cluster(
    *,
    method: str | None,
    n_clusters: int | None,
    settings: tuple[str, ...],
    seed: int,
    jobs: int | None,
    outputs: tuple[Path, ...],
    report: Path | None,
    markers: Path | None,
    save: Path | None,
    scheduler: str | None,
    as_json: bool,
    quiet: bool,
    **source: Any,
) -> None:
    """Run `fastsc cluster`."""
    parameters = _parameters(n_clusters, seed, jobs, quiet) | parse_settings(settings)
    chosen = build(find_method(method or "auto"), parameters)
    model = chosen if method else None  # An application may have a default of its own.
    job = _open(**source)
    _progress(quiet)(job.data.summary())
    _refuse_gaps(job.data, parameters)
    if model and "n_clusters" not in parameters and getattr(model, "n_clusters", None):
        raise ValueError(f"{type(model).__name__} needs the number of clusters: give -k.")
    if save:
        stored.check_storable(job.data, model, bool(job.side_information))
    if scheduler:
        if job.application is not apps.cluster_table:
            raise ValueError("--scheduler applies to a table only (see --as).")
        job.side_information["scheduler"] = scheduler
    deliver = _Delivery(outputs, as_json, quiet, report, markers, save)
    deliver.check(job.data)
    deliver(lambda: job.run(model, {} if model else parameters))


def demo(*, outputs: tuple[Path, ...], report: Path | None, as_json: bool, quiet: bool) -> None:
    """Run `fastsc demo`."""
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    notes = ["Handwritten digits of 8 x 8 pixels, by Alpaydin and Kaynak, from scikit-learn."]
    data = Dataset(X, "images", truth=y, image_shape=(8, 8), notes=notes)
    _progress(quiet)(data.summary())
    deliver = _Delivery(outputs, as_json, quiet, report)
    deliver.check(data)
    deliver(lambda: apps.cluster_images(data, **_parameters(10, 0, None, quiet)))
    if not report:
        _progress(quiet)("For pictures, run: fastsc demo --report demo.html")


def predict(
    *,
    model: Path,
    file: Path,
    outputs: tuple[Path, ...],
    scheduler: str | None,
    as_json: bool,
    quiet: bool,
    **reading: Any,
) -> None:
    """Run `fastsc predict`."""
    fitted = fastsc.load(model)
    data = stored.load_like(fitted, file, reading)
    data.files.append(model)
    _progress(quiet)(data.summary())
    deliver = _Delivery(outputs or (() if as_json else (files.STDOUT,)), as_json, quiet)
    deliver.check(data)
    deliver(lambda: apps.predict(fitted, data, scheduler=scheduler))


@dataclasses.dataclass
class _Delivery:
    """Where a result goes."""

    outputs: tuple[Path, ...]
    as_json: bool
    quiet: bool
    report: Path | None = None
    markers: Path | None = None
    save: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return list(filter(None, [*self.outputs, self.markers, self.save, self.report]))

    def check(self, data: Dataset) -> None:
        """Refuse before the fit whatever would fail after it."""
        files.check_places(self.paths, data.files)
        files.check_labels(self.outputs, data)
        files.check_suffix(self.markers, files.TABLE_SUFFIXES)
        files.check_suffix(self.report, (".html", ".htm"))
        if self.save == files.STDOUT or (self.as_json and files.STDOUT in self.paths):
            raise ValueError(_ONE_ON_STDOUT)
        for module in ("matplotlib", "jinja2") if self.report else ():
            require(module, "The report")

    def __call__(self, work: Callable[[], Result]) -> None:
        start = time.perf_counter()
        result = work()
        seconds = time.perf_counter() - start
        progress = _progress(self.quiet)
        for path in self.outputs:
            files.put_labels(result, path)
        if self.save:
            fastsc.save(result.model, self.save)
        if self.markers:
            files.put_table(result.markers(), self.markers)
        if not self.as_json:
            (progress if files.STDOUT in self.paths else show)(result.summary())
        if self.report:
            progress("Drawing the report.")
            fastsc.plot.report(result, self.report)
        written = [str(path) for path in self.paths if path != files.STDOUT]
        if self.as_json:
            show(json.dumps(_record(result) | {"seconds": seconds, "files": written}, default=str))
        elif written or not self.paths:
            kept = f"Wrote {', '.join(written)}." if written else "-o labels.csv keeps the labels."
            progress(f"Took {seconds:.2g} s. {kept}")


def _record(result: Result) -> dict[str, Any]:
    data = result.data
    return {
        "method": type(result.model).__name__,
        "kind": data.kind,
        "n_rows": data.n_rows,
        "n_features": sum(view.shape[1] for view in data.views),
        "n_clusters": result.n_clusters,
        "sizes": result.sizes.tolist(),
        "scores": result.scores(),
        "notes": [spelled(note) for note in data.notes],
        "summary": result.summary(),
        "ids": None if data.ids is None else data.ids.tolist(),
        "labels": result.row_labels.tolist(),
    }


def compare(
    *,
    methods: tuple[str, ...],
    n_clusters: int | None,
    settings: tuple[str, ...],
    seed: int,
    jobs: int | None,
    output: Path | None,
    as_json: bool,
    quiet: bool,
    **source: Any,
) -> None:
    """Run `fastsc compare`."""
    names = [name for group in methods for name in group.split(",")] or ["auto", *_CLASSICS]
    classes = list(dict.fromkeys(map(find_method, names)))
    given = parse_settings(settings)
    known = {cls: inspect.signature(cls).parameters for cls in classes}
    for name in given.keys() - {name for names in known.values() for name in names}:
        raise ValueError(f"None of these methods has a parameter {name!r}.")
    job, progress = _open(**source), _progress(quiet)
    progress(job.data.summary())
    _refuse_gaps(job.data, given)
    files.check_places([output], job.data.files)
    files.check_suffix(output, files.TABLE_SUFFIXES)
    if as_json and output == files.STDOUT:
        raise ValueError(_ONE_ON_STDOUT)

    parameters = _parameters(n_clusters, seed, jobs, quiet) | given
    if "n_clusters" not in parameters and any("n_clusters" in names for names in known.values()):
        chosen = job.run(None, _parameters(None, seed, jobs, quiet)).n_clusters
        progress(f"Chose {chosen} clusters from the data. -k sets another number.")
        parameters["n_clusters"] = chosen
    rows: list[dict[str, Any]] = []
    labels: dict[str, Any] = {}
    for cls in classes:
        progress(f"Running {cls.__name__}.")
        model = cls(**{name: value for name, value in parameters.items() if name in known[cls]})
        start = time.perf_counter()
        try:
            result = job.run(model, {})
        except (MemoryError, ValueError) as error:
            tell(f"Warning: {cls.__name__} failed: {one_line(error)}")
            rows.append({"method": cls.__name__, "error": one_line(error)})
            continue
        row = {"clusters": result.n_clusters, "seconds": time.perf_counter() - start}
        labels[cls.__name__] = result.row_labels
        first = next(iter(labels))
        agreement = {f"ARI with {first}": adjusted_rand_score(labels[first], result.row_labels)}
        rows.append({"method": cls.__name__, **row, **(result.scores() or agreement)})
    if not labels:
        raise ValueError("Every method failed.")
    if output:
        files.put_table(label_table(job.data, labels), output)
    table = pd.DataFrame([row for row in rows if "error" not in row])
    text = json.dumps(rows) if as_json else table.to_string(index=False, float_format="%.3f")
    (progress if output == files.STDOUT else show)(text)
