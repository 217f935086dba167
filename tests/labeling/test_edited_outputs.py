"""What the user does in an output is read back, round after round and whatever saved the file."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stsemi.data.options import ReadOptions
from stsemi.data.read import read_dataset, read_table
from stsemi.data.read.added_columns import Origin, read_added_columns
from stsemi.data.read.target import find_target
from stsemi.data.read.to_dataset import to_dataset
from stsemi.errors import InputError
from stsemi.labeling.new_columns import NewColumns
from stsemi.labeling.pipeline import check_added_columns
from stsemi.labeling.write import OutputFile

RELEASED = Path(__file__).parents[1] / "released/4b72e8f/labeled.csv"
GIVEN, AUDIT, SUGGESTED, CORRECTED = Origin
OPTIONS = ReadOptions(target="kind")


def relabel(path, options=OPTIONS, answer=0, audit=(), suggest=(), hold=(), out=None):
    """Answer every blank row of `path` with `answer`. Return the output and what was written."""
    table, out = read_table(path, options), out or path.with_name(f"next-{path.name}")
    target = find_target(table, options)
    earlier = read_added_columns(table, target)
    check_added_columns(table, target, earlier)
    y, marks = to_dataset(table, options).y, earlier.origins.copy()
    marks[list(audit)], marks[list(suggest)] = AUDIT, SUGGESTED
    guess = np.broadcast_to(answer, y.shape)
    predicted = np.where((y < 0) & ~np.isin(np.arange(len(y)), hold), guess, -1)
    predicted[np.isin(marks, [AUDIT, SUGGESTED])] = -1
    columns = NewColumns(table, target, earlier, y)
    columns.fill(marks, predicted, guess, np.full(len(y), 0.75))
    OutputFile(out, path, None, options, force=True).write(columns, print)
    return out, columns


def read_back(path, options=OPTIONS):
    """Each row's label, or None, with its origin."""
    table = read_table(path, options)
    data = to_dataset(table, options)
    assert len(data.feature_names) == 2
    labels = [data.classes[label] if label >= 0 else None for label in data.y]
    origins = read_added_columns(table, find_target(table, options)).origins
    return list(zip(labels, origins, strict=True))


def cells(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def edited_output(folder, a="a", b="b"):
    """An output of ten rows that was edited in every way, and what it should be read as."""
    rows = {"x": np.tile([1.5, 2.25, 0.5], 4)[:10], "n": [3, 4] * 5, "kind": [a, b, *[""] * 8]}
    pd.DataFrame(rows).to_csv(folder / "in.csv", index=False)
    table = cells(relabel(folder / "in.csv", audit=[5, 6], suggest=[7, 8], hold=[9])[0])
    a, b = table.kind[2], ({a, b} - {table.kind[2]}).pop()
    table.loc[[3, 5, 7, 9], "kind"] = b, a, a, a
    table.loc[4, "kind_source"] = "Given"
    return table, [GIVEN] * 3 + [CORRECTED] * 2 + [AUDIT] * 2 + [SUGGESTED] * 2 + [CORRECTED]


IS_LABELED = [True, True, False, True, True, True, False, True, False, True]


def test_each_kind_of_row_is_written_as_documented(tmp_path):
    table, _ = edited_output(tmp_path)
    table.to_csv(tmp_path / "edited.csv", index=False)
    out, _ = relabel(tmp_path / "edited.csv", answer=1)
    assert [line.split(",", 2)[2] for line in out.read_text().splitlines()] == [
        "kind,kind_source,kind_confidence,kind_guess",
        *["a,given,1.000,", "b,given,1.000,", "b,predicted,0.750,b"],
        *["b,given,1.000,a", "a,given,1.000,a"],
        *["a,audit,1.000,", ",audit,,"],
        *["a,suggested,1.000,a", ",suggested,0.750,b", "a,given,1.000,a"],
    ]


def as_arff(table, path):
    kinds = {"kind": "{a,b}", "kind_guess": "{a,b}", "kind_source": "string"}
    head = "".join(f"@attribute {name} {kinds.get(name, 'real')}\n" for name in table)
    path.write_text(f"{head}@data\n{table.replace('', '?').to_csv(index=False, header=False)}")


SAVES = {
    "plain.csv": lambda t, p: t.to_csv(p, index=False),
    "moved.tsv": lambda t, p: t[t.columns[::-1]].to_csv(p, index=False, sep="\t"),
    "quoted.csv": lambda t, p: t.to_csv(p, index=False, quoting=csv.QUOTE_ALL),
    "commas.csv": lambda t, p: p.write_text(t.to_csv(index=False, sep=";").replace(".", ",")),
    "short.csv": lambda t, p: t.replace("1.000", "1").to_csv(p, index=False),
    "bare.csv": lambda t, p: t.to_csv(p, index=False, header=False),
    "book.xlsx": lambda t, p: t.to_excel(p, index=False),
    "bare.xlsx": lambda t, p: t.to_excel(p, index=False, header=False),
    "arrow.parquet": lambda t, p: t.replace("", None).to_parquet(p, index=False),
    "weka.arff": as_arff,
}


@pytest.mark.parametrize("name", SAVES)
def test_edits_are_known_in_later_rounds_however_the_file_was_saved(tmp_path, name):
    table, marks = edited_output(tmp_path)
    expected = list(zip(np.where(IS_LABELED, table.kind, None), marks, strict=True))
    path, options = tmp_path / name, ReadOptions(target=3) if "bare" in name else OPTIONS
    SAVES[name](table[::-1], path)
    for answer in (1, 0, 1):
        assert read_back(path, options) == expected[::-1]
        path, _ = relabel(path, options, answer)
    assert len(read_table(path, options).header) == 6


@pytest.mark.parametrize(
    ("a", "b", "saved"),
    [
        ("1", "2", lambda cell: cell and f"{float(cell)}"),
        ("1.0", "-1.0", lambda cell: cell.removesuffix(".0")),
        ("true", "false", str.upper),
        ("=x", "@y", lambda cell: cell.lstrip("'")),
        ("=x", "+y", str),
        ("Yes", "yes", str),
        ("038", "38", str),
        ("a", "b", lambda cell: cell or "NA"),
    ],
)
def test_a_guess_that_a_spreadsheet_reformatted_is_not_a_correction(tmp_path, a, b, saved):
    table, marks = edited_output(tmp_path, a, b)
    table.assign(kind_guess=table.kind_guess.map(saved)).to_csv(tmp_path / "e.csv", index=False)
    labels, found = zip(*read_back(tmp_path / "e.csv"), strict=True)
    assert ([label is not None for label in labels], list(found)) == (IS_LABELED, marks)


def test_a_new_class_can_be_typed_over_a_prediction(tmp_path):
    table, _ = edited_output(tmp_path)
    table.loc[2, "kind"] = "c"
    table.to_csv(tmp_path / "e.csv", index=False)
    assert read_back(tmp_path / "e.csv")[2] == ("c", CORRECTED)


def test_renaming_a_class_turns_no_prediction_into_a_label(tmp_path):
    table, _ = edited_output(tmp_path)
    table.replace({"kind": {"a": "apple"}}).to_csv(tmp_path / "e.csv", index=False)
    assert read_back(tmp_path / "e.csv")[:3] == [("apple", GIVEN), ("b", GIVEN), (None, GIVEN)]


def test_without_guesses_the_labels_that_are_replaced_are_reported(tmp_path):
    table, marks = edited_output(tmp_path)
    table.drop(columns="kind_guess").to_csv(tmp_path / "e.csv", index=False)
    out, columns = relabel(tmp_path / "e.csv")
    assert columns.replaced_rows().tolist() == [3]
    assert [mark for _, mark in read_back(out)] == [*marks[:3], GIVEN, *marks[4:]]


def test_a_deleted_confidence_column_comes_back(tmp_path):
    table, marks = edited_output(tmp_path)
    table.drop(columns="kind_confidence").to_csv(tmp_path / "e.csv", index=False)
    out, columns = relabel(tmp_path / "e.csv")
    assert list(cells(out))[3:] == ["kind_source", "kind_guess", "kind_confidence"]
    assert ([mark for _, mark in read_back(out)], len(columns.replaced_rows())) == (marks, 0)


@pytest.mark.parametrize("own", [{"kind_guess": "a"}, {"kind_source": "lab", "kind_confidence": 1}])
def test_the_users_own_columns_are_not_written_over(tmp_path, own):
    edited_output(tmp_path)
    cells(tmp_path / "in.csv").assign(**own).to_csv(tmp_path / "e.csv", index=False)
    with pytest.raises(InputError, match="rename them"):
        relabel(tmp_path / "e.csv")


@pytest.fixture
def long_output(tmp_path):
    rng = np.random.default_rng(0)
    rows = {"x": rng.normal(size=200), "n": rng.normal(size=200), "kind": [*"abba", *[""] * 196]}
    pd.DataFrame(rows).to_csv(tmp_path / "in.csv", index=False)
    return cells(relabel(tmp_path / "in.csv", answer=(rng.random(200) < 0.3).astype(int))[0])


def test_rows_sorted_without_the_added_columns_are_refused(tmp_path, long_output):
    own = ["x", "n", "kind"]
    long_output[own] = long_output[own].sort_values("x").to_numpy()
    long_output.to_csv(tmp_path / "e.csv", index=False)
    with pytest.raises(InputError, match="sorted without the added columns"):
        relabel(tmp_path / "e.csv")


def test_many_corrections_are_accepted(tmp_path, long_output):
    long_output.loc[4:43, "kind"] = long_output.kind_guess[4:44].map({"a": "b", "b": "a"})
    long_output.to_csv(tmp_path / "e.csv", index=False)
    assert (relabel(tmp_path / "e.csv")[1].earlier.origins == CORRECTED).sum() == 40


def test_an_output_of_the_release_keeps_its_labels_and_its_way_to_confirm(tmp_path):
    table, options = cells(RELEASED), ReadOptions(target="diagnosis")
    was_given = (table.diagnosis_source == "given").to_numpy()
    assert np.array_equal(read_dataset(RELEASED).y >= 0, was_given)
    table.loc[[0, 1], "diagnosis_source"] = "", "given"
    table.to_csv(tmp_path / "e.csv", index=False)
    out, columns = relabel(tmp_path / "e.csv", options)

    lost = table.index[(table.diagnosis_source == "predicted") & (table.diagnosis != "benign")]
    assert columns.replaced_rows().tolist() == lost.tolist()
    assert list(cells(out)) == [*table, "diagnosis_guess"]
    _, later = relabel(out, options)
    assert np.flatnonzero(later.earlier.origins).tolist() == [0, 1]
    assert np.array_equal(later.y >= 0, was_given | (later.earlier.origins == CORRECTED))
    assert read_dataset(out).feature_names == read_dataset(RELEASED).feature_names


def test_an_arff_output_of_the_release_declares_the_new_values(tmp_path):
    (tmp_path / "e.arff").write_text(
        "@attribute x real\n@attribute kind {a,b}\n@attribute kind_source {given, predicted}\n"
        "@attribute kind_confidence real\n@data\n1,a,given,1.000\n2,b,given,1.000\n"
        "1,b,predicted,0.6\n"
    )
    assert relabel(tmp_path / "e.arff", audit=[2])[0].read_text().splitlines()[2:] == [
        "@attribute kind_source {given, predicted, audit, suggested}",
        *["@attribute kind_confidence real", "@attribute kind_guess {a, b}", "@data"],
        *["1,a,given,1.000,?", "2,b,given,1.000,?", "1,?,audit,?,?"],
    ]


def test_a_declared_question_mark_is_guessed_and_corrected_like_any_class(tmp_path):
    (tmp_path / "in.arff").write_text(
        "@attribute x real\n@attribute n real\n@attribute kind {'?', b, unlabeled}\n@data\n"
        "1.5,1,'?'\n2.5,3,b\n1.5,2,?\n0.5,2,?\n3.5,1,unlabeled\n"
    )
    out, _ = relabel(tmp_path / "in.arff", hold=[4])
    out.write_text(out.read_text().replace("1.5,2,'?',", "1.5,2,b,"))
    assert read_back(out)[4] == (None, GIVEN)
    later = read_back(relabel(out)[0])
    assert later[:4] == [("?", GIVEN), ("b", GIVEN), ("b", CORRECTED), (None, GIVEN)]


def test_in_a_file_without_names_a_column_after_the_added_ones_stays_the_users(tmp_path):
    (tmp_path / "e.csv").write_text("1.5,a,given,1,7\n2.5,b,given,1,8\n1.5,b,predicted,0.6,7\n")
    out, _ = relabel(tmp_path / "e.csv", ReadOptions(target=2, header=False))
    assert out.read_text().splitlines()[2] == "1.5,a,predicted,0.750,7,a"


@settings(max_examples=30, deadline=None)
@given(st.lists(st.sampled_from(["x", "x\ny", "x\r\n\r\ny", None]), max_size=6), st.booleans())
def test_row_numbers_are_a_spreadsheets(tmp_path_factory, notes, is_hinted):
    notes = ["x", "x", *notes]
    rows = [f'{n},"{note}",a' if note else "" for n, note in enumerate(notes, 2)]
    path = tmp_path_factory.getbasetemp() / "rows.csv"
    hint = "sep=,\n" if is_hinted else ""
    path.write_bytes((hint + "\n".join(["row,note,kind", *rows])).encode())
    table = read_table(path, OPTIONS)
    assert table.row_numbers(table.lines).tolist() == list(map(int, table.columns[0]))
