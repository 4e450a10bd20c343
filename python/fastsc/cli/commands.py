"""The commands and their options. Each imports its work only when it runs."""

import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from fastsc.io.options import Kind

_INPUT = click.Path(exists=True, path_type=Path)
_OUTPUT = click.Path(dir_okay=False, allow_dash=True, path_type=Path)


def _together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _column(name: str, text: str, multiple: bool = False) -> Callable[[Any], Any]:
    return click.option(name, metavar="COLUMN", multiple=multiple, help=text)


_reading = _together(
    _column("--truth", "Known classes, only to score by: a column, a variable or a file."),
    click.option(
        "--as",
        "kind",
        type=click.Choice(typing.get_args(Kind)),
        metavar="KIND",
        help=f"What the rows are, if the file does not tell: {', '.join(typing.get_args(Kind))}.",
    ),
    click.option("--transpose", is_flag=True, help="Cluster the columns (of cells, the genes)."),
    _column("--id", "The column that names the rows."),
    _column("--text", "Cluster the texts in this column."),
    _column("--drop", "Leave a column out. Repeatable.", multiple=True),
    _column("--keep", "Use a column that looks like ids or classes. Repeatable.", multiple=True),
    click.option(
        "--header", type=click.IntRange(0), metavar="ROW", help="The row of names; 0 for none."
    ),
    click.option(
        "--skip-row",
        type=click.IntRange(1),
        metavar="ROW",
        multiple=True,
        help="Leave a row out. Repeatable.",
    ),
    click.option("--separator", metavar="CHAR", help="Between cells: a character, tab or space."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--encoding", metavar="NAME", help="Of text that is not UTF-8, such as cp1252."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option(
        "--key", metavar="NAME", multiple=True, help="The variable with the data. Repeat for views."
    ),
    click.option(
        "--image-size",
        type=click.IntRange(1),
        metavar="PIXELS",
        help="The longer side of a folder's images, once shrunk.  [default: 48]",
    ),
)
_side_information = _together(
    click.option(
        "--embed",
        metavar="MODEL",
        help="Of images or texts: cluster a pretrained model's features.",
    ),
    click.option("--edges", type=_INPUT, metavar="FILE", help="An edge list over the rows."),
    click.option("--mask", metavar="FILE", help="Of a cube: cluster only where this is not 0."),
    click.option("--no-data", type=float, metavar="VALUE", help="Of a cube: marks empty pixels."),
)
_fitting = _together(
    click.option(
        "-k",
        "--clusters",
        "n_clusters",
        type=click.IntRange(1),
        metavar="K",
        help="The number of clusters.  [default: chosen from the data]",
    ),
    click.option(
        "--set", "settings", metavar="NAME=VALUE", multiple=True, help="A parameter. Repeatable."
    ),
    click.option(
        "--seed", type=click.IntRange(0), metavar="N", default=0, help="Of all random choices."
    ),
    click.option("--jobs", type=int, metavar="N", help="Threads.  [default: every core]"),
)
_method = click.option("-m", "--method", metavar="NAME", help="A name from `fastsc methods`.")
_output = click.option(
    "-o",
    "--output",
    "outputs",
    type=_OUTPUT,
    multiple=True,
    help="Write the labels: .csv, .tsv, .npy, .h5ad, .png (of a scene), or - for stdout.",
)
_scheduler = click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
_report = click.option("--report", type=_OUTPUT, help="Write an HTML page with pictures.")
_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
_quiet = click.option("-q", "--quiet", is_flag=True, help="Show no progress, only warnings.")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="fastsc")
def fastsc() -> None:
    """Cluster high-dimensional data, with no tuning.

    \b
    fastsc demo --report demo.html
    fastsc cluster data.csv -k 5 -o labels.csv --report report.html
    """


@fastsc.command()
@click.argument("file", type=_INPUT)
@_method
@_fitting
@_scheduler
@_output
@_report
@click.option("--markers", type=_OUTPUT, help="Write each cluster's marking features as CSV.")
@click.option("--save", type=_OUTPUT, help="Write the model, for `fastsc predict`.")
@_json
@_quiet
@_side_information
@_reading
def cluster(**arguments: Any) -> None:
    """Cluster the rows of a file, or the images or texts of a folder.

    FILE may be CSV, TSV, Excel, Parquet, NPY, NPZ, MATLAB, HDF5, Matrix Market, h5ad, an ENVI cube,
    a photograph, or a folder of images, texts or 10x output. A COLUMN is a name or a number from 1.
    """
    from fastsc.cli import running

    running.cluster(**arguments)


@fastsc.command()
@click.argument("model", type=_INPUT)
@click.argument("file", type=_INPUT)
@_output
@_json
@_quiet
@_scheduler
@_reading
def predict(**arguments: Any) -> None:
    """Label new rows with a model from `fastsc cluster --save`.

    Named columns are matched by name. Without -o or --json, the labels go to stdout.
    """
    from fastsc.cli import running

    running.predict(**arguments)


@fastsc.command()
@click.argument("file", type=_INPUT)
@click.option(
    "-m",
    "--method",
    "--methods",
    "methods",
    metavar="NAME[,NAME]",
    multiple=True,
    help="The methods to run.  [default: the automatic one and four classics]",
)
@_fitting
@click.option("-o", "--output", type=_OUTPUT, help="Write a column of labels for each method.")
@_json
@_quiet
@_side_information
@_reading
def compare(**arguments: Any) -> None:
    """Run several methods on one file, side by side.

    With known classes, each is scored. Without, each is compared with the first. A --set applies to
    the methods that have the parameter.
    """
    from fastsc.cli import running

    running.compare(**arguments)


@fastsc.command()
@click.argument("name", required=False)
@_json
def methods(name: str | None, as_json: bool) -> None:
    """List the methods, or describe one with its parameters."""
    from fastsc.cli.methods import describe

    describe(name, as_json)


@fastsc.command()
@_output
@_report
@_json
@_quiet
def demo(**arguments: Any) -> None:
    """Cluster scikit-learn's bundled handwritten digits."""
    from fastsc.cli import running

    running.demo(**arguments)
