import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import stsemi
from stsemi.cli import main
from stsemi.errors import InputError


def month(seed, n=120, shift=0.0):
    """Sorted by class, with a counter that starts anew each month."""
    rng, kind = np.random.default_rng(seed), np.repeat(["low", "high"], [2 * n // 3, n // 3])
    x = (rng.normal(size=n) + 9 * (kind == "high") + shift).round(2)
    site, paid = rng.choice(["north", "south"], n), rng.random(n) < 0.5
    return pd.DataFrame({"n": range(n), "x": x, "site": site, "paid": paid, "kind": kind})


OLD, NEW = month(0), month(1, 90)
BARE = NEW.drop(columns="kind")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    OLD.to_csv("old.csv", index=False)
    BARE.to_csv("new.csv", index=False)


def run(words):
    return CliRunner().invoke(main, shlex.split(words.removeprefix("stsemi ")))


def label(file="new.csv", out="out.csv", more=""):
    return run(f"label {file} --target kind --learn-from old.csv --out {out} --format json {more}")


def report(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def read(name):
    return {".csv": pd.read_csv, ".xlsx": pd.read_excel}.get(Path(name).suffix, pd.read_parquet)(
        name
    )


@pytest.mark.parametrize("has_target", [False, True])
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_another_file_is_filled_whatever_its_format_and_order(suffix, has_target):
    new = BARE.iloc[:, ::-1].assign(extra="a", **({"kind": np.nan} if has_target else {}))
    getattr(new, "to_excel" if suffix == "xlsx" else f"to_{suffix}")(f"new.{suffix}", index=False)
    result = label(f"new.{suffix}", f"out.{suffix}")
    found, out = report(result), read(f"out.{suffix}")
    assert out.kind.tolist() == out.kind_guess.tolist() == NEW.kind.tolist()
    assert out.iloc[:, :5].equals(new.iloc[:, :5])
    assert found["basis"] == {"kind": "given", "rows": 120, "borrowed": 120}
    assert found["counts"]["blank"] == 90
    assert "left out 'n': a row number" in result.stderr
    assert "left out 'extra': not in old.csv" in result.stderr


def test_each_file_keeps_its_decimal_mark_and_spellings():
    new = BARE.assign(paid=BARE.paid.astype(str).str.upper()).rename(columns={"x": "X"})
    new.to_csv("comma.csv", sep=";", decimal=",", index=False)
    assert report(label("comma.csv", "a.csv")) == report(label())


def test_an_arff_file_gets_the_target_declared():
    head = "@relation r\n@attribute x real\n@attribute site {north, south}\n"
    rows = BARE.drop(columns="n").to_csv(index=False, header=False)
    Path("new.arff").write_text(f"{head}@attribute paid {{True, False}}\n@data\n{rows}")
    report(label("new.arff", "out.arff", "--suggest 2"))
    assert "@attribute kind {high, low}" in Path("out.arff").read_text()
    report(label("out.arff", "out.csv"))
    assert read("out.csv").kind.tolist() == NEW.kind.tolist()


def test_drift_withholds_the_estimate_until_the_new_file_is_audited():
    new = month(2, shift=3)
    new.assign(site="east").drop(columns="kind").to_csv("new.csv", index=False)
    result = label(out="out.xlsx")
    first = report(result)
    assert first["estimate"] is None
    assert first["withheld"].startswith("The labeled rows are not representative of this")
    assert "'site' has new values in 120 rows: 'east'" in result.stderr

    waiting = report(run(first["commands"]["audit"]))["audit"]["waiting"]
    out = read("out.xlsx")
    is_audit = out.kind_source == "audit"
    assert waiting == (np.flatnonzero(is_audit) + 2).tolist()
    out.assign(kind=out.kind.mask(is_audit, new.kind)).to_excel("out.xlsx", index=False)
    second = report(run(first["commands"]["again"]))
    assert second["basis"] == {"kind": "audit", "rows": 50, "borrowed": 0}
    right = (read("out-2.xlsx").kind == new.kind)[~is_audit].mean()
    assert second["estimate"]["low"] <= right <= second["estimate"]["high"]


def test_shares_are_of_the_filled_table():
    old = OLD.assign(kind=OLD.kind.where(OLD.index % 2 == 0))
    found = stsemi.label(BARE, "kind", learn_from=old).report
    assert found["counts"]["blank"] == 90
    assert found["classes"]["high"]["share"]["value"] == pytest.approx(1 / 3, abs=0.02)


def test_a_few_rows_are_filled_without_an_estimate():
    done = stsemi.label(BARE.iloc[[0, -1]], "kind", learn_from=OLD)
    assert done.table.kind.tolist() == ["low", "high"]
    assert done.report["estimate"] is done.report["basis"] is None
    assert "Too few rows are blank" in done.report["withheld"]


def test_predictions_are_not_learned_from_and_suspect_labels_name_their_file():
    is_predicted = OLD.index % 2 == 1
    old = OLD.assign(
        kind=OLD.kind.mask(is_predicted, "wrong").mask(OLD.index == 4, "loww"),
        kind_source=np.where(is_predicted, "predicted", "given"),
    )
    old.to_csv("old.csv", index=False)
    found = report(label())
    assert list(found["classes"]) == ["high", "low", "loww"]
    assert [found["doubtful"][0][key] for key in ("file", "row")] == ["old.csv", 6]


def test_correcting_the_only_prediction_of_a_class_counts():
    first = stsemi.label(BARE.iloc[:61], "kind", learn_from=OLD).table
    first.loc[60, "kind"] = "low"
    second = stsemi.label(first, "kind", learn_from=OLD).table
    assert second.loc[60, ["kind", "kind_source", "kind_guess"]].tolist() == [
        "low",
        "given",
        "high",
    ]


@pytest.mark.parametrize("dtype", [int, bool, "category"])
def test_a_frame_gets_labels_of_the_learned_type(dtype):
    old = OLD.assign(kind=(OLD.kind == "high").astype(dtype))
    new = BARE.set_axis(BARE.index[::-1])
    table = stsemi.label(new, "kind", learn_from=old, suggest=1).table
    filled = (table.kind_source == "predicted").to_numpy()
    assert table.index.equals(new.index)
    expected = (NEW.kind == "high").astype(dtype)[filled]
    assert list(map(str, table.kind[filled].tolist())) == list(map(str, expected.tolist()))


@pytest.mark.parametrize(
    ("new", "out", "message"),
    [
        (BARE.drop(columns="x"), "out.csv", "features in old.csv are missing here: 'x'"),
        (BARE.assign(x=BARE.x.astype(str).mask(BARE.n == 7, "?!")), "out.csv", "new.csv, line 9"),
        (NEW.assign(kind=np.where(NEW.n == 7, "NA", "")), "out.csv", "new.csv, line 9: is 'NA'"),
        (BARE.assign(kind_guess="mine"), "out.csv", "rename them"),
        (BARE, "old.csv --force", "never overwritten"),
    ],
)
def test_bad_input_is_refused(new, out, message):
    new.to_csv("new.csv", index=False)
    result = label(out=out)
    assert result.exit_code == 2
    assert message in result.stderr
    assert read("old.csv").equals(OLD)


def test_learn_from_must_be_a_frame():
    with pytest.raises(InputError, match="`learn_from` must be a DataFrame"):
        stsemi.label(BARE, "kind", learn_from="old.csv")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("Jahr", [2010, 2011], 2012), ("week", [1, 2], 3), ("t", ["2024-Q1", "2024-Q2"], "2024-Q3")],
)
def test_a_column_that_only_tracks_time_is_named_and_left_out(name, old, new):
    learned = OLD.assign(**{name: old * 60})
    done = stsemi.label(BARE.assign(**{name: new}), "kind", learn_from=learned)
    assert "a period of time" in done.report["left_out"][name]
    assert done.table.kind_confidence.median() > 0.9


def test_a_few_rows_of_a_later_year_keep_their_confidence():
    old = OLD.assign(year=[2010, 2011] * 60)
    done = stsemi.label(BARE.iloc[[0, -1]].assign(year=2014), "kind", learn_from=old)
    assert done.table.kind_confidence.min() > 0.9


def test_two_digit_years_continue_those_of_the_other_table():
    days = pd.date_range(f"{pd.Timestamp.now().year}-09-01", periods=180)
    table = pd.DataFrame({"due": days.strftime("%d/%m/%y"), "off": days.day_of_week >= 5})
    done = stsemi.label(table[["due"]][130:], "off", learn_from=table[:120])
    assert done.table.off.tolist() == table.off[130:].tolist()


def test_durations_and_vectors_are_joined_from_text_and_from_types():
    def typed(frame):
        wait = pd.to_timedelta(frame.x.abs().round(1), unit="D").dt.round("s")
        return frame.assign(x=wait, vector=[[x, 1.0] for x in frame.x])

    written = typed(BARE).astype({"x": str}).assign(vector=lambda frame: frame.vector.map(str))
    first, second = (stsemi.label(t, "kind", learn_from=typed(OLD)) for t in (typed(BARE), written))
    assert first.table.kind.tolist() == NEW.kind.tolist()
    assert first.table.kind_confidence.equals(second.table.kind_confidence)
    with pytest.raises(InputError, match="'vector' does not hold lists of 2 numbers"):
        stsemi.label(written.assign(vector=1.5), "kind", learn_from=typed(OLD))
