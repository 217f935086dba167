"""The check behind `make reproduce` can fail."""

import runpy
from pathlib import Path

import pandas as pd
import pytest

from stsemi.experiment.results import METRICS

ROOT = Path(__file__).parent.parent
differences = runpy.run_path(str(ROOT / "scripts/compare_results.py"))["differences"]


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
