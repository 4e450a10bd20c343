"""Tables as people save them give the clean table's values, or a message that names the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest
from fastsc import io
from numpy.testing import assert_allclose, assert_array_equal

N = 12
RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(size=N), RNG.uniform(10, 90, N), RNG.uniform(1e3, 9e4, N)]).round(2)
IDS = [f"s{row}" for row in range(N)]
CLASSES = list("ab" * (N // 2))
NAMES = ["height", "weight", "income"]


def table(separator=",", number="{:.2f}".format):
    rows = [["sample", *NAMES, "species"]]
    rows += [[i, *map(number, x), c] for i, x, c in zip(IDS, X, CLASSES, strict=True)]
    return [separator.join(row) for row in rows]


def european(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


@pytest.fixture
def load(tmp_path):
    def write_and_load(lines, name="table.csv", **options):
        text = lines if isinstance(lines, str) else "\n".join(lines) + "\n"
        (tmp_path / name).write_bytes(text.encode(options.pop("saved_as", "utf-8")))
        return io.load(tmp_path / name, **options)

    return write_and_load


def assert_clean(data):
    assert_allclose(data.X, X)
    assert list(data.ids) == IDS
    assert list(data.truth) == CLASSES
    assert [name.lower() for name in data.feature_names] == NAMES


HEADER, *BODY = CLEAN = table()
SAVED = {
    "clean": CLEAN,
    "semicolons": table(";"),
    "tabs": table("\t"),
    "spaces": table("   "),
    "bars": table("|"),
    "space after comma": table(", "),
    "decimal commas": table(";", lambda x: f"{x:.2f}".replace(".", ",")),
    "decimal commas and tabs": table("\t", european),
    "decimal commas in quotes": table(",", lambda x: f'"{european(x)}"'),
    "thousands points": table(";", european),
    "thousands commas": table(",", '"{:,.2f}"'.format),
    "typographic minus": table(",", lambda x: f"{x:.2f}".replace("-", "\N{MINUS SIGN}")),
    "brackets": table(",", lambda x: f"({-x:.2f})" if x < 0 else f"{x:.2f}"),
    "byte-order mark": ["\ufeff" + HEADER, *BODY],
    "windows line ends": "\r\n".join(CLEAN),
    "mac line ends": "\r".join(CLEAN),
    "title": ["Measurements, spring 2024", "", *CLEAN],
    "padded title": ["Measurements,,,,", ",,,,", *CLEAN],
    "export details": ["Rows,12", "Exported by,lab", *CLEAN],
    "separator line": ["sep=;", *table(";")],
    "group names": [",Body,,Money,", *CLEAN],
    "units": [HEADER, ",m,kg,EUR,", *BODY],
    "rule under the header": [HEADER, ",-,-,-,", *BODY],
    "empty rows": ["", HEADER, "", *BODY[:3], "  ", ",,,,", *BODY[3:], "", ",,,,"],
    "comments": ["# made by a script", HEADER, *BODY[:3], "# a, b, c, d, e, f, g", *BODY[3:]],
    "header as a comment": ["# " + HEADER, *BODY],
    "trailing separator": [line + "," for line in CLEAN],
    "totals": [*CLEAN, "Total," + ",".join(map(str, X.sum(axis=0))) + ","],
    "totals without a name": [*CLEAN, "," + ",".join(map(str, X.sum(axis=0))) + ","],
    "capitals": [HEADER.upper(), *BODY],
    "quotes": ['"' + line + '"' for line in table('","')],
    "R row names": [HEADER.removeprefix("sample,"), *BODY],
    "remarks": [HEADER + ",remarks", *(line + ',"one, two\nthree"' for line in BODY)],
    "code fence": ["```csv", *CLEAN, "```"],
}


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_give_the_clean_table(load, form):
    assert_clean(load(SAVED[form]))


def test_summary_names_all_that_was_left_out(load):
    lines = ["A title", HEADER + ",town", *(line + ",Oslo" for line in BODY), "Total,1,2,3"]
    summary = load([*lines[:4], "", *lines[4:]]).summary()
    for fact in ("12 rows with 3 features", "above the data: row 1", "empty: row 5", "row 16"):
        assert fact in summary
    assert all(name in summary for name in ("Ids: sample", "only: species", "numbers: town"))


@pytest.mark.parametrize(
    "save",
    [
        lambda M, path: np.savetxt(path, M),
        lambda M, path: np.savetxt(path, M, delimiter=","),
        lambda M, path: np.savetxt(path, M, header=" ".join(f"c{j}" for j in range(M.shape[1]))),
        lambda M, path: pd.DataFrame(M).to_csv(path),
        lambda M, path: pd.DataFrame(M).to_csv(path, index=False),
        lambda M, path: pd.DataFrame(M).to_csv(path, header=False),
        lambda M, path: pd.DataFrame(M).to_csv(path, sep=";", decimal=",", header=False),
        lambda M, path: pd.DataFrame(M).to_csv(path, sep=" ", decimal=",", header=False),
        lambda M, path: pd.DataFrame(M, columns=400 + 2.5 * np.arange(M.shape[1])).to_csv(path),
    ],
)
@pytest.mark.parametrize("shape", [(30, 2), (5, 3), (200, 7), (8, 300)])
def test_matrices_from_numpy_and_pandas_come_back_whole(tmp_path, save, shape):
    M = np.random.default_rng(shape).normal(size=shape)
    save(M, tmp_path / "matrix.txt")
    assert_allclose(io.load(tmp_path / "matrix.txt").X, M, rtol=1e-12)


def test_wavelengths_are_a_header(load):
    M = np.random.default_rng(1).random((20, 10)).round(3)
    wavelengths = [400.1, 409.8, 420.3, 430, 441.2, 450, 459, 471, 480, 492.5]
    data = load([",".join(map(str, row)) for row in [wavelengths, *M]])
    assert_allclose(data.X, M)
    assert data.feature_names[1] == "409.8"


def test_a_first_row_that_may_be_either_is_refused(load):
    lines = ["1,2,3", "3,1,2", "2,2,1", "1,3,1", "3,3,2", "2,1,1"]
    with pytest.raises(io.ReadError, match=r"row 1 .*`header=1`.*`header=0`"):
        load(lines)
    assert load(lines, header=0).n_rows == 6
    assert load(lines, header=1).n_rows == 5


def test_an_open_decimal_mark_is_refused(load):
    lines = ["a;b", "1,234;5,678", "2,345;6,789"]
    with pytest.raises(io.ReadError, match="decimal"):
        load(lines)
    assert load(lines, decimal=",").X[0, 0] == 1.234
    assert load(lines, decimal=".").X[0, 0] == 1234


@pytest.mark.parametrize("row", [0, 5, N - 1])
@pytest.mark.parametrize("cell", ["about 3", "#DIV/0!", "inf"])
def test_a_bad_cell_is_named_by_row_and_column(load, row, cell):
    body = BODY.copy()
    body[row] = f"s{row},1,{cell},3,a"
    lines = ["Title", "", HEADER, *body]
    with pytest.raises(io.ReadError, match=f"row {row + 4}, column 'weight' holds '{cell}'"):
        load(lines)
    assert_allclose(load(lines, skip_row=row + 4).X, np.delete(X, row, axis=0))


@pytest.mark.parametrize("gaps", ["NA,NA,NA", ",,", "1,,", "n/a,?,-"])
def test_rows_with_gaps_are_kept(load, gaps):
    data = load([HEADER, f"first,{gaps},a", *BODY])
    assert data.ids[0] == "first"
    assert np.isnan(data.X[0, 1:]).all()
    assert "the first in row 2" in data.summary()


def test_a_slipped_row_is_refused(load):
    with pytest.raises(io.ReadError, match="row 14 has more cells"):
        load([*CLEAN, "x,1,2,5,3,a"])
    with pytest.raises(io.ReadError, match="line 122"):
        load([HEADER, *BODY * 10, "x,1,2,5,3,a"])


@pytest.mark.parametrize("ids", [["007", "010", "3"], ["NA", "null", "#12"], ["é", "挨", "=1+1"]])
def test_ids_stay_as_typed(load, ids):
    data = load(["a,b,PatientID", *(f"{j}.5,2.5,{name}" for j, name in enumerate(ids))])
    assert list(data.ids) == ids
    assert data.id_name == "PatientID"
    assert data.X.shape == (3, 2)


def test_numbered_ids_and_classes_are_not_features(load):
    lines = ["run,a,b,Class", *(f"{100 + i},{x[0]},{x[1]},{i % 3}" for i, x in enumerate(X))]
    data = load(lines)
    assert_allclose(data.X, X[:, :2])
    assert_array_equal(data.truth, np.arange(N) % 3)
    assert load(lines, keep=["RUN", "class"]).X.shape == (N, 4)
    assert list(load(lines, drop="a", truth=1).truth[:2]) == [100, 101]


def test_coordinates_named_x_and_y_are_features(load):
    assert load(["x,y", "3,1", "5,1", "2,2", "9,2"]).X.shape == (4, 2)


def test_unnamed_classes_get_a_warning(load):
    lines = [f"{x[0]},{x[1]},{i % 2}" for i, x in enumerate(X)]
    with pytest.warns(UserWarning, match="looks like classes.*`truth=3`"):
        load(lines)
    assert load(lines, truth=3).X.shape == (N, 2)
    assert load(lines, keep=3).X.shape == (N, 3)


def test_classes_of_several_words_between_spaces(load):
    data = load([f"{i}.5 {i % 7}.25 {'one' if i < 80 else 'two more words'}" for i in range(90)])
    assert data.X.shape == (90, 2)
    assert list(data.truth[[0, -1]]) == ["one", "two more words"]


def test_transposing_exchanges_ids_and_names(load):
    data = load(CLEAN, transpose=True)
    assert_allclose(data.X, X.T)
    assert (list(data.ids), list(data.feature_names)) == (NAMES, IDS)


def test_a_column_of_texts(load):
    lines = ["id,body", 'a,"Red apples, and red pears"', "b,The green apples", "c,"]
    with pytest.raises(io.ReadError, match="`text=COLUMN`"):
        load(lines)
    data = load(lines, text="Body")
    assert list(data.feature_names) == ["apples", "green", "pears", "red"]
    assert data.X.toarray().tolist() == [[1, 0, 1, 2], [1, 1, 0, 0], [0, 0, 0, 0]]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_need_their_name(load, encoding):
    lines = ["Mesures d'été", *CLEAN]
    with pytest.raises(io.ReadError, match="`encoding="):
        load(lines, saved_as=encoding)
    assert_clean(load(lines, saved_as=encoding, encoding=encoding))


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ("", {}, "empty"),
        ("\n\n", {}, "no data"),
        ([HEADER], {}, "no rows"),
        (CLEAN, {"truth": "kind"}, "no column 'kind'.*sample, height"),
        (CLEAN, {"sheet": "a"}, "`sheet` does not apply"),
        (CLEAN, {"name": "table.docx"}, r"\.docx files cannot be read"),
    ],
)
def test_refusals_name_the_cause(load, lines, options, message):
    with pytest.raises(io.ReadError, match=message):
        load(lines, **options)


def frame():
    return pd.DataFrame(X, pd.Index(IDS, name="sample"), NAMES).assign(species=CLASSES)


def test_gzip(tmp_path):
    (tmp_path / "T.TSV.GZ").write_bytes(gzip.compress("\n".join(table("\t")).encode()))
    assert_clean(io.load(tmp_path / "T.TSV.GZ"))


def test_excel(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["Made in spring."]}).to_excel(
            book, sheet_name="About", index=False
        )
        frame().to_excel(book, sheet_name="Data", startrow=2, startcol=1)
        book.sheets["Data"]["B1"] = "A title"
    assert_clean(io.load(path))
    with pd.ExcelWriter(path, mode="a") as book:
        frame()[:5].to_excel(book, sheet_name="More")
    with pytest.raises(io.ReadError, match=r"About, Data, More.*`sheet=NAME`"):
        io.load(path)
    assert io.load(path, sheet="more").n_rows == 5


def test_parquet(tmp_path):
    frame().assign(when=pd.Timestamp("2024-01-31")).to_parquet(tmp_path / "a.parquet")
    assert_clean(io.load(tmp_path / "a.parquet"))
    pd.DataFrame({"id": IDS, "vector": list(X)}).to_parquet(tmp_path / "b.parquet")
    assert_allclose(io.load(tmp_path / "b.parquet").X, X)


def test_edges_follow_the_ids(load, tmp_path):
    nodes, path = load(CLEAN), tmp_path / "edges.csv"
    path.write_text("source;target;weight\ns3;s1;0,5\n\ns1;s2;2\ns2;s1;2\n")
    expected = np.zeros((N, N))
    expected[[1, 3, 1, 2], [3, 1, 2, 1]] = 0.5, 0.5, 2, 2
    assert_array_equal(io.load_edges(path, nodes).toarray(), expected)
    path.write_text("s1 s2\ns1 nobody\n")
    with pytest.raises(io.ReadError, match="row 2 names the node 'nobody'"):
        io.load_edges(path, nodes)


def test_edges_by_row_number(tmp_path):
    nodes, path = io.Dataset(X), tmp_path / "edges.txt"
    for text in (f"0 {N - 1}\n", f"# from one\n1\t{N}\n"):
        path.write_text(text)
        assert io.load_edges(path, nodes)[0, N - 1] == 1
    path.write_text("1 2\n")
    with pytest.raises(io.ReadError, match="from 0 or 1"):
        io.load_edges(path, nodes)


@pytest.mark.parametrize("cell", ["#DIV/0!", "about 0.13"])
def test_a_spoilt_first_cell_does_not_make_its_row_a_header(tmp_path, cell):
    path = tmp_path / "data.csv"
    path.write_text(f"{cell},-3.96,1280.85,0.01\n" + "0.5,7.25,-20.5,0.12\n1.5,2.5,9.5,0.3\n" * 5)
    with pytest.raises(io.ReadError, match=r"row 1.* may be column names or data"):
        io.load(path)
