"""The command line, as a user runs it."""

import csv
import io
import json
import subprocess
import sys
import warnings
from typing import NamedTuple

import anndata
import fastsc
import numpy as np
import pandas as pd
import pytest
from app_problems import counted_cells, stripes, texts
from distributed import LocalCluster
from fastsc.cli import main
from fastsc.cli.methods import find_method, parse_settings
from fastsc.metrics import accuracy
from PIL import Image


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        with warnings.catch_warnings():
            warnings.simplefilter("default")
            with pytest.raises(SystemExit) as stop:
                main(line.split())
        return Outcome(stop.value.code, *capfd.readouterr())

    return run


@pytest.fixture
def table(tmp_path):
    """Write data.csv: three subspaces, with ids and known classes."""
    X, y = fastsc.datasets.make_subspaces(n_clusters=3, random_state=0)
    frame = pd.DataFrame(X).add_prefix("f").assign(species=np.array(["ash", "elm", "oak"])[y])
    frame.insert(0, "sample", [f"{row:04}" for row in range(len(y))])
    frame.to_csv(tmp_path / "data.csv", index=False)
    return frame


def read(path):
    return pd.read_csv(path, dtype={"sample": str})


def test_cluster_says_what_it_read_and_keeps_the_ids(run, table):
    status, out, err = run("cluster data.csv -k 3 -o labels.csv")
    labels = read("labels.csv")
    assert status == 0
    assert labels["sample"].tolist() == table["sample"].tolist()
    assert accuracy(table.species, labels.label) == 1
    assert f"Read {len(table)} rows with {table.shape[1] - 2} features" in err
    assert "for scoring only: species" in err
    assert "accuracy 1.000" in out


def test_json_is_all_of_stdout_and_k_is_chosen(run, table):
    status, out, err = run("cluster data.csv --json -q")
    record = json.loads(out)
    assert (status, err) == (0, "")
    assert record["n_clusters"] == 3
    assert accuracy(table.species, record["labels"]) == record["scores"]["accuracy"] == 1


@pytest.mark.parametrize("suffix", ["npy", "npz"])
def test_arrays_in_and_out(run, suffix):
    X, y = fastsc.datasets.make_subspaces(n_clusters=3, random_state=0)
    (np.save if suffix == "npy" else np.savez)(f"data.{suffix}", X)
    status, out, _ = run(f"cluster data.{suffix} -k 3 -m ensc -o - -o labels.npy")
    printed = pd.read_csv(io.StringIO(out))
    assert status == 0
    assert printed.row.tolist() == list(range(1, len(y) + 1))
    assert printed.label.tolist() == np.load("labels.npy").tolist()
    assert accuracy(y, printed.label) == 1


def test_predict_matches_columns_by_name(run, table):
    assert run("cluster data.csv -k 3 -o labels.csv --save model.npz").status == 0
    table.iloc[::7, ::-1].assign(extra=1.5).to_csv("new.csv", index=False)
    status, out, err = run("predict model.npz new.csv")
    assert status == 0
    assert read(io.StringIO(out)).label.tolist() == read("labels.csv").label[::7].tolist()
    assert "unknown to the model: extra" in err

    table.drop(columns="f3").to_csv("short.csv", index=False)
    assert "lack columns that the model needs: f3" in run("predict model.npz short.csv").err
    assert "is an input" in run("predict model.npz new.csv -o model.npz").err


def test_compare_scores_each_method(run, table):
    status, out, _ = run("compare data.csv -k 3 -m ensc,lsr --set gamma=20 --json -o all.csv")
    assert status == 0
    assert [(row["method"], row["accuracy"]) for row in json.loads(out)] == [
        ("EnSC", 1),
        ("LSR", 1),
    ]
    assert list(read("all.csv")) == ["sample", "EnSC", "LSR"]
    assert "ARI with EnSC" in run("compare data.csv -k 3 -m ensc,lsr --drop species").out


def test_every_estimator_is_listed_and_found(run):
    estimators = fastsc.all_estimators()
    assert {entry["name"] for entry in json.loads(run("methods --json").out)} == set(estimators)
    assert all(find_method(name.upper()) is cls for name, cls in estimators.items())
    assert "--set l1_ratio=" in run("methods ensc").out


def test_settings_are_literals_and_never_code():
    pairs = ["a=1e-3", "b=false", "c=auto", "max-iter=(1, 2)", "e=print(1)"]
    expected = {"a": 0.001, "b": False, "c": "auto", "max_iter": (1, 2), "e": "print(1)"}
    assert parse_settings(pairs) == expected


def test_demo_beats_k_means(run):
    record = json.loads(run("demo --json").out)
    assert (record["n_rows"], record["n_clusters"]) == (1797, 10)
    assert record["scores"]["accuracy"] > 0.8


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cluster absent.csv", "does not exist"),
        ("cluster data.csv -k 0", "-k"),
        ("cluster data.csv -k 3 -m enscc", "Did you mean EnSC"),
        ("cluster data.csv -m ensc", "give -k"),
        ("cluster data.csv -k 3 --set gama=1", "no parameter 'gama'"),
        ("cluster data.csv -k 3 -m ensc --set gamma=-1", "gamma"),
        ("cluster data.csv -k 3 -m ensc --set gamma=high", "gamma"),
        ("cluster data.csv -k 5000 -m ensc", "fewer than"),
        ("cluster data.csv --truth kind", "no column 'kind'"),
        ("cluster data.csv -o data.csv", "is an input"),
        ("cluster data.csv -o link.csv", "is an input"),
        ("cluster data.csv -o a.csv --markers a.csv", "two outputs"),
        ("cluster data.csv -o nowhere/labels.csv", "no folder"),
        ("cluster data.csv -o labels.xlsx", "end its name in"),
        ("cluster data.csv -o map.png", "only a cube or a photograph"),
        ("cluster data.csv -o - --json", "stdout"),
        ("cluster data.csv --no-data 0", "cube only"),
        ("compare data.csv -k 3 -o - --json", "stdout"),
        ("predict data.csv data.csv", "as a fastsc model"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(run, table, tmp_path, line, cause):
    (tmp_path / "link.csv").symlink_to("data.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, out, err = run(f"{line} -q")
    assert status != 0
    assert out == ""
    assert err.startswith("Error: ")
    assert err.count("\n") == 1
    assert cause in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_formulas_and_control_codes_stay_text(run, table):
    table.loc[:3, "sample"] = ["=1+1", "@SUM(A1)", "-5", 'a,"b"']
    table.rename(columns={"f0": "=f\x1b[2J"}).to_csv("data.csv", index=False)
    _, out, err = run("cluster data.csv -k 3 -m ensc -o labels.csv")
    with open("labels.csv", newline="") as file:
        ids = [row[0] for row in csv.reader(file)]
    assert ids[1:5] == ["'=1+1", "'@SUM(A1)", "-5", 'a,"b"']
    assert "\x1b" not in out + err


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "fastsc", "cluster", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--report" in done.stdout
    assert "numpy" not in done.stderr


def test_a_cube_gives_a_map(run):
    cube, classes = stripes()
    known = np.where(np.arange(30)[:, None] < 25, classes + 1, 0)
    np.savez("scene.npz", cube=cube, gt=known)
    record = json.loads(run("cluster scene.npz -k 3 --mask gt -o map.png -o map.csv --json").out)
    pixels = pd.read_csv("map.csv")
    assert record["scores"]["kappa"] > 0.99
    assert (pixels.label == -1).tolist() == (pixels.y >= 25).tolist()
    with Image.open("map.png") as image:
        assert (image.size, len(image.getcolors())) == ((45, 30), 4)


def test_a_column_of_texts_gives_topics(run):
    documents, topics = texts()
    pd.DataFrame({"body": documents}).to_csv("posts.csv", index=False)
    run("cluster posts.csv --text body -k 2 -o labels.csv --markers terms.csv --save model.npz")
    assert accuracy(topics, read("labels.csv").label) == 1
    assert {"comet", "dough"} <= set(read("terms.csv").feature)
    again = run("predict model.npz posts.csv --text body").out
    assert read(io.StringIO(again)).label.tolist() == read("labels.csv").label.tolist()


def test_a_folder_of_images_is_scored_by_its_subfolders(run, tmp_path):
    rng = np.random.default_rng(0)
    for name in ("cups", "pots"):
        (tmp_path / "all" / name).mkdir(parents=True)
        pattern = rng.uniform(0, 200, (12, 10))
        for number in range(20):
            pixels = (pattern + rng.uniform(0, 50, pattern.shape)).astype(np.uint8)
            Image.fromarray(pixels).save(tmp_path / "all" / name / f"{number}.png")
    record = json.loads(run("cluster all -k 2 --json --save model.npz").out)
    assert (record["scores"]["accuracy"], record["ids"][0]) == (1, "cups/0.png")
    again = json.loads(run("predict model.npz all/pots --json").out)
    assert again["labels"] == record["labels"][20:]


def test_cells_and_genes_are_labelled_in_a_new_h5ad_file(run):
    cells, types = counted_cells()
    cells.write_h5ad("cells.h5ad")
    run("cluster cells.h5ad -k 3 -o by_cell.h5ad")
    run("cluster by_cell.h5ad -k 3 --transpose -o both.h5ad")
    written = anndata.read_h5ad("both.h5ad")
    assert accuracy(types, written.obs["fastsc"]) == 1
    assert accuracy(np.arange(60) // 20, written.var["fastsc"]) == 1
    assert (written.X != cells.X).nnz == 0


def test_an_edge_list_names_nodes_by_id(run, table):
    pairs = [
        ids.iloc[[i, i - 1]] for _, ids in table.groupby("species")["sample"] for i in range(90)
    ]
    np.savetxt("links.txt", pairs, "%s")
    record = json.loads(run("cluster data.csv -k 3 --edges links.txt --json").out)
    assert record["scores"]["accuracy"] > 0.98
    assert "Edges: 270 from links.txt" in record["notes"][-1]
    assert "is an input" in run("cluster data.csv --edges links.txt -o links.txt").err


@pytest.mark.parametrize("method", ["auto", "ensc"])
def test_any_method_takes_a_file_of_views(run, method):
    X, y = fastsc.datasets.make_subspaces(random_state=0)
    np.savez("views.npz", X1=X[:, :12], X2=1000 * X[:, 12:], y=y)
    fitted = json.loads(run(f"cluster views.npz -k 3 -m {method} --json --save model.npz").out)
    assert fitted["scores"]["accuracy"] > 0.98
    assert json.loads(run("predict model.npz views.npz --json").out)["scores"]["accuracy"] > 0.98


def test_a_gap_is_located_and_can_be_filled(run, table):
    table.loc[4, "f2"] = np.nan
    table.to_csv("data.csv", index=False)
    assert "row 6, column 'f2'" in run("cluster data.csv -k 3 -q").err
    filled = json.loads(run("cluster data.csv -k 3 --set missing=impute --json").out)
    assert filled["scores"]["accuracy"] == 1


def test_every_grouping_is_written(run):
    grid = np.array([[a, b] for a in (0, 5, 10) for b in (0, 8)] * 5)
    np.save("grid.npy", grid)
    run("cluster grid.npy -m NrKMeans --set n_clusters=3,2 -o labels.csv")
    labels = read("labels.csv")
    assert accuracy(grid[:, 0], labels.label) == accuracy(grid[:, 1], labels.label_2) == 1


def test_a_scheduler_fits_and_predicts(run, table):
    no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    settings = {"host": "127.0.0.1", "protocol": "tcp", "scheduler_kwargs": no_dashboard}
    with LocalCluster(n_workers=1, processes=False, silence_logs=50, **settings) as cluster:
        there = f"--scheduler {cluster.scheduler_address} --json"
        fitted = json.loads(run(f"cluster data.csv -k 3 --save model.npz {there}").out)
        again = json.loads(run(f"predict model.npz data.csv {there}").out)
        assert "default method" in run(f"cluster data.csv -k 3 -m ensc {there}").err
        assert cluster.scheduler.n_tasks > 0
    assert fitted["scores"]["accuracy"] == 1
    assert again["labels"] == fitted["labels"]
