"""The check behind `make reproduce` can fail."""

import runpy
from io import BytesIO
from pathlib import Path

import pandas as pd
import pytest

from stsemi.experiment.metrics import METRICS
from stsemi.experiment.result_files import CELL

ROOT = Path(__file__).parent.parent
SCRIPT = runpy.run_path(str(ROOT / "scripts/compare_results.py"))
differences = SCRIPT["differences"]


@pytest.mark.parametrize(
    ("file", "column", "change", "count"),
    [
        ("folds.csv", "n_correct", 2, 0),
        ("folds.csv", "n_correct", 3, 1),
        ("folds.csv", "accuracy", -1.5, 1),
        ("folds.csv", "kappa", 3, 0),
        *[("folds.csv", metric, -5, 1) for metric in METRICS],
        *[("folds.csv", metric, float("nan"), 1) for metric in METRICS],
        ("folds.csv", "transductive_accuracy", 1.5, 1),
        ("summary.csv", "sd_ar", 0.3, 1),
        ("summary.csv", "repeats", 1, 1),
        ("folds.csv", "n_labeled", 1, 1),
        ("folds.csv", "fold", 50, 1),
        ("summary.csv", "mar", 0.2, 0),
        ("summary.csv", "mar", 0.3, 1),
        ("summary.csv", "mar", float("nan"), 1),
    ],
)
def test_tolerance(file, column, change, count):
    path = ROOT / "results/table3" / file
    table = pd.read_csv(path)
    table[column] = table.get(column, 50.0)
    before = table.to_csv(index=False).encode()
    table.loc[0, column] += change
    changed = table.to_csv(index=False).encode()
    assert len(list(differences(file, changed, before))) == count


def test_formats_are_compared_in_the_columns_that_both_have():
    old = (ROOT / "tests/released/4b72e8f/small/folds.csv").read_bytes()
    new = pd.read_csv(BytesIO(old)).assign(labels_per_class="", g_mean=1, tuned="")
    assert not list(differences("folds.csv", new.to_csv(index=False).encode(), old))
    new.loc[0, "n_labeled"] += 1
    assert len(list(differences("folds.csv", new.to_csv(index=False).encode(), old))) == 1


@pytest.mark.parametrize(("wrong", "differs"), [(101, False), (110, True)])
def test_rounds_are_compared_by_their_error_rates(wrong, differs):
    header = ",".join([*CELL, "proposed", "proposed_wrong", "admitted", "admitted_wrong"])
    row = "a,b,c,0.1,,0,1,0,,2000,300,1000"
    ours, theirs = (f"{header}\n{row},{n}\n".encode() for n in (wrong, 100))
    assert SCRIPT["rounds_differ"](ours, theirs) == differs


def test_rounds_of_an_older_format_are_compared_in_the_columns_that_both_have():
    counts = {"proposed": [9], "proposed_wrong": 3, "admitted": 8, "admitted_wrong": 2}
    new = pd.DataFrame(dict.fromkeys(CELL, "x") | counts)
    old = new.drop(columns=CELL[-2]).to_csv(index=False).encode()
    assert not SCRIPT["rounds_differ"](new.to_csv(index=False).encode(), old)
    assert SCRIPT["rounds_differ"](new.assign(admitted_wrong=3).to_csv(index=False).encode(), old)


def test_another_split_is_a_difference():
    table = pd.read_csv(ROOT / "results/table3/folds.csv")
    a, b = (table.assign(split=split).to_csv(index=False).encode() for split in ("01", "1"))
    assert len(list(differences("folds.csv", a, b))) == len(table)
    assert not list(differences("folds.csv", a, a))
