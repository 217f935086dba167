import subprocess
import sys

import pytest
from rich.cells import cell_len

from stsemi.api import write_tables_and_figures
from stsemi.experiment.result_files import read_result_files
from stsemi.report.score_tables import score_tables
from stsemi.report.wording import View
from stsemi.results import Results

WU = {"datasets": ["gauss50"], "classifiers": ["svm", "knn"], "blocks": "folds"}


def test_wus_layout_has_folds_then_mar_and_the_published_value(experiment):
    def score(fit):
        return 90 + fit["fold"] + (fit["algorithm"] == "st-dp") * (fit["classifier"] == "svm")

    (table,) = score_tables(experiment(**WU, published="wu2018", score=score))
    assert table.groups == ["", "SVM", "SVM", "KNN", "KNN"]
    assert table.rows[2:] == [
        ["3", "93.00", "94.00", "93.00", "93.00"],
        ["MAR", "92.00", "93.00", "92.00", "92.00"],
        ["SD-AR", "1.00", "1.00", "1.00", "1.00"],
        ["published", "92.85", "94.50", "83.60", "85.70"],
        ["difference", "-0.85", "-1.50", "+8.40", "+6.30"],
    ]
    assert table.best == {(3, 2), (3, 3), (3, 4)}


@pytest.mark.parametrize(
    "change",
    [
        {"published": None},
        {"labeled_ratio": 0.3},
        {"noise": 0.1},
        {"datasets": [{"name": "gauss50", "path": "mine.csv"}]},
        {"classifiers": [{"name": "svm", "use": "sklearn.svm:LinearSVC"}]},
    ],
)
def test_no_published_value_beside_another_experiment(experiment, change):
    assert "published" not in Results(experiment(**{**WU, "published": "wu2018", **change})).table()


def test_lius_layout_keeps_the_reference_out_of_the_contest(experiment):
    base = {"supervised": 50, "st-dp-cew": 60, "all-labels": 90}
    results = experiment(
        datasets=["bupa", "iris"],
        algorithms=list(base),
        published="liu2020",
        repeats=2,
        score=lambda fit: base[fit["algorithm"]] + fit["fold"] * fit["repeat"],
    )
    (table,) = score_tables(results)
    assert table.rows[:3] == [
        ["bupa", "53.00 ± 1.50", "63.00 ± 1.50", "93.00 ± 1.50"],
        ["published", "", "62.27", ""],
        ["difference", "", "+0.73", ""],
    ]
    assert table.rows[-1] == ["Mean", "53.00", "63.00", "93.00"]  # iris has no published value
    assert table.best == {(0, 2), (3, 2), (4, 2)}
    assert "Share of U that ST-DP-CEW kept: 63.0% (bupa), 63.0% (iris)." in table.notes
    assert not score_tables(results, View(["kappa"]))[0].minor


def test_a_failed_fit_is_a_hole_in_its_cell_and_in_the_mean(experiment):
    def score(fit):
        return None if (fit["dataset"], fit["algorithm"], fit["fold"]) == ("a", "st-dp", 2) else 70

    (table,) = score_tables(experiment(score=score))
    assert [row[2] for row in table.rows] == ["failed", "70.00 ± 0.00", "failed"]
    by_fold = score_tables(experiment(score=score, blocks="folds"))[0]
    assert [row[2] for row in by_fold.rows] == ["70.00", "failed", "70.00", "failed", "failed"]


@pytest.mark.parametrize("layout", [{}, {"blocks": "folds"}, {"noise": {"sweep": [0.0, 0.1]}}])
def test_every_fit_may_fail(experiment, layout):
    results = experiment(algorithms=["supervised", "st-dp-cew"], score=lambda fit: None, **layout)
    tables = score_tables(results)
    assert {cell for table in tables for row in table.rows for cell in row[1:]} == {"failed"}
    write_tables_and_figures(read_result_files(results.folder))
    assert all("failed" in (results.folder / f"table.{end}").read_text() for end in ("md", "tex"))


def test_a_sweep_has_a_row_a_point(experiment):
    results = experiment(
        labeled_ratio={"sweep": [0.1, 0.5]},
        noise={"sweep": [0.0, 0.2]},
        score=lambda fit: 100 * fit["labeled_ratio"] - 10 * fit["noise"],
    )
    table, _, mean = score_tables(results)
    assert table.header[0] == "share of labeled rows, noise in the features"
    assert mean.rows[1] == ["10%, 20%", "8.00", "8.00"]
    assert [(row[0], row[1][:5]) for row in table.rows] == [
        ("10%, 0%", "10.00"),
        ("10%, 20%", "8.00 "),
        ("50%, 0%", "50.00"),
        ("50%, 20%", "48.00"),
    ]


@pytest.mark.parametrize("blocks", ["folds", "datasets"])
def test_fifteen_algorithms_with_awkward_names_fit_a_terminal(experiment, awkward_names, blocks):
    algorithms = [*awkward_names, *"abcdef", "label-spreading"]
    results = experiment(datasets=awkward_names[-3:], algorithms=algorithms, blocks=blocks)
    assert max(map(cell_len, Results(results).table().splitlines())) <= 80


@pytest.mark.parametrize("module", ["results", "report.friedman.sources", "papers.cells"])
def test_tables_and_tests_need_no_slow_import(module):
    slow = "{'matplotlib', 'scipy.stats', 'sklearn'}"
    code = f"import sys, stsemi.{module}; sys.exit(bool({slow} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_sweeps_mean_table_counts_the_data_sets(experiment):
    *_, mean = score_tables(experiment(datasets="abc", noise={"sweep": [0.0, 0.2]}))
    assert "averaged over 3 data sets" in mean.caption
