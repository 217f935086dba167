"""Starting from a table without labels, or with labels of one class."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import stsemi
from stsemi.cli import main

_rng = np.random.default_rng(0)
TRUTH = pd.Series(_rng.choice(["cat", "dog"], 100))
BARE = pd.DataFrame({"kg": _rng.normal(5 + 20 * (TRUTH == "dog")), "age": _rng.normal(size=100)})
BARE = BARE.round(2)
STARTS = {
    "no column": BARE,
    "empty column": BARE.assign(kind=np.nan),
    "column of None": BARE.assign(kind=None),
    "no categories": BARE.assign(kind=pd.Categorical([None] * 100)),
    "one class": BARE.assign(kind=TRUTH.where((TRUTH == "cat") & (TRUTH.index < 20))),
}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    return CliRunner().invoke(main, shlex.split(command.removeprefix("stsemi ")))


def report(command):
    result = run(command)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def save(table, name):
    getattr(table, "to_" + name.split(".")[1].replace("xlsx", "excel"))(name, index=False)


def read(name):
    return getattr(pd, "read_" + name.split(".")[1].replace("xlsx", "excel"))(name)


@pytest.mark.parametrize("start", ["no column", "empty column", "one class"])
@pytest.mark.parametrize(
    ("source", "out"),
    [
        ("in.csv", "out.csv"),
        ("in.xlsx", "out.xlsx"),
        ("in.parquet", "out.parquet"),
        ("in.csv", "out.parquet"),
        ("in.parquet", "out.xlsx"),
    ],
)
def test_the_first_audit_can_be_filled_in_and_labeled(start, source, out):
    save(STARTS[start], source)
    first = report(f"label {source} --target kind --out {out} --audit 20 --format json")
    table = read(out)
    is_audit = table.kind_source == "audit"
    assert first["audit"]["waiting"] == (np.flatnonzero(is_audit) + 2).tolist()
    assert (is_audit.sum(), first["counts"]["filled"], first["estimate"]) == (20, 0, None)
    assert table.kind.count() == STARTS[start].get("kind", pd.Series()).count()
    assert table[list(BARE)].equals(BARE)

    save(table.assign(kind=table.kind.astype(object).mask(is_audit, TRUTH)), out)
    second = report(first["commands"]["again"])
    assert second["basis"] == {"kind": "audit", "rows": 20, "borrowed": 0}
    assert second.keys() == first.keys()
    assert read(out.replace("out", "out-2")).kind.tolist() == TRUTH.tolist()


@pytest.mark.parametrize("declaration", ["@attribute kind {cat, dog}\n", ""])
def test_an_arff_file_without_labels(declaration):
    rows = (BARE.assign(kind="?") if declaration else BARE).to_csv(index=False, header=False)
    header = f"@relation pets\n@attribute kg real\n@attribute age real\n{declaration}@data\n"
    Path("in.arff").write_text(header + rows)
    first = report("label in.arff --target kind --out out.arff --audit 20 --format json")
    header, rows = Path("out.arff").read_text().split("@data\n")
    rows = [
        row.replace("?", kind, 1) if "audit" in row else row
        for row, kind in zip(rows.splitlines(), TRUTH, strict=True)
    ]
    Path("out.arff").write_text(f"{header}@data\n" + "\n".join(rows))
    assert report(first["commands"]["again"])["basis"]["rows"] == 20


@pytest.mark.parametrize("start", STARTS)
def test_the_first_audit_of_a_frame(start):
    first = stsemi.label(STARTS[start], "kind", audit=20)
    assert "Drew 20 of the" in repr(first)
    table = first.table
    table.loc[table.kind_source == "audit", "kind"] = TRUTH
    assert stsemi.label(table, "kind").table.kind.tolist() == TRUTH.tolist()


@pytest.mark.parametrize("start", ["no column", "empty column", "one class"])
def test_without_an_audit_the_refusal_suggests_one(start):
    save(STARTS[start], "in.csv")
    result = run("label in.csv --target kind --out out.csv")
    assert (result.exit_code, "--audit" in result.stderr) == (2, True), result.stderr
    assert not Path("out.csv").exists()


def test_an_audit_that_is_still_blank_is_asked_for():
    table = stsemi.label(BARE, "kind", audit=20).table
    with pytest.raises(stsemi.InputError, match="Label the 20 blank rows marked 'audit'"):
        stsemi.label(table, "kind")
    assert len(stsemi.label(table, "kind", audit=5).report["audit"]["waiting"]) == 25


def test_a_misspelled_target_does_not_become_a_new_column():
    with pytest.raises(stsemi.InputError, match="did you mean 'kind'"):
        stsemi.label(STARTS["one class"], "knid", audit=20)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_name_on_another_header_line_does_not_become_a_new_column(suffix):
    lines = [[None, None, "kind"], ["kg", "age", "Response"], *STARTS["one class"].to_numpy()]
    table = pd.DataFrame(lines)
    (table.to_csv if suffix == "csv" else table.to_excel)(f"in.{suffix}", index=False, header=False)
    result = run(f"label in.{suffix} --target kind --out out.csv --audit 20 --header 2")
    assert (result.exit_code, "--header" in result.stderr) == (2, True), result.output


def test_suggestions_need_a_model():
    with pytest.raises(stsemi.InputError, match="Leave out `suggest`"):
        stsemi.label(BARE, "kind", audit=20, suggest=5)
