"""Published names, and the tables of data sets and parameters."""

import json
from pathlib import Path

import pytest
from sklearn.naive_bayes import GaussianNB

import stsemi
from stsemi.errors import unknown_name
from stsemi.experiment.methods import CLASSIFIERS, algorithms
from stsemi.experiment.result_files import read_result_files
from stsemi.report.document import PUBLISHED_NAMES
from stsemi.report.experiment import display_names
from stsemi.report.extra_tables import provenance
from stsemi.report.friedman.analysis import analyse
from stsemi.report.friedman.output import to_json

RELEASED = Path(__file__).parent.parent / "released"


def parameters(results):
    return {row[0]: row[-1] for row in provenance(results).tables[1].rows}


def test_every_built_in_has_a_published_name():
    assert {*algorithms(), *CLASSIFIERS} <= set(PUBLISHED_NAMES)


def test_whoever_types_a_published_name_is_told_the_one_to_type():
    names = list(algorithms())
    for name in names:
        assert f"did you mean {name!r}" in unknown_name("control", PUBLISHED_NAMES[name], names)


def test_a_name_from_the_config_comes_first(experiment):
    entries = [
        "st-dp-cew",
        {"name": "mine", "use": "st-dp"},
        {"name": "setred", "display": "Edited"},
        {"name": "st-fcm", "use": "own.py:Method"},
        "st-de",
        {"name": "ST-DE", "use": "own.py:Method"},
    ]
    shown = display_names(experiment(algorithms=entries), "algorithms")
    assert list(shown.values()) == ["ST-DP-CEW", "mine", "Edited", "st-fcm", "st-de", "ST-DE"]


def test_json_keeps_the_names_of_the_config(experiment):
    [test] = json.loads(to_json(analyse(experiment()).tests))
    assert test["title"] == "trial: knn"
    assert set(test["mean_ranks"]) == {"supervised", "st-dp"}


@pytest.mark.parametrize("release", ["4b72e8f", "deaf0f6"])
def test_earlier_results_give_their_parameters_and_no_checksums(release):
    results = read_result_files(RELEASED / release / "small")
    values = parameters(results)
    assert values["KNN"] == "n_neighbors: 3"
    assert values["Supervised"] == "none"
    assert values["ST-DP-CEW"] == "percent: 2; alpha: 0.05; accept: left"
    assert provenance(results).tables[0].header == ["Data set", "Rows", "Features", "Classes"]


def test_results_of_format_1_give_the_defaults_of_their_time(experiment):
    own = {"name": "mine", "use": "own.py:Method", "params": {"k": 2}}
    values = parameters(experiment(algorithms=["setred", own]))
    assert "pool: 0.25" in values["SETRED"]
    assert values["mine"] == "k: 2; the class's defaults (not recorded)"


def test_a_run_records_the_defaults_of_every_class(tmp_path):
    (tmp_path / "own.py").write_text(
        "from stsemi import Supervised\n"
        "class Own(Supervised):\n"
        "    def __init__(self, estimator=None, k=5, random_state=None):\n"
        "        self.estimator, self.k, self.random_state = estimator, k, random_state\n"
    )
    swept = {"name": "self-training", "params": {"share": {"sweep": [0.5, 1.0]}}}
    config = {
        "datasets": ["iris"],
        "classifiers": ["svm", "knn", GaussianNB()],
        "algorithms": [swept, {"use": f"{tmp_path / 'own.py'}:Own"}],
        "folds": 2,
    }
    stsemi.run(config, out=tmp_path / "run")
    assert parameters(read_result_files(tmp_path / "run")) == {
        "SVM": "C: 1; kernel: rbf; gamma: auto",
        "KNN": "n_neighbors: 3",
        "GaussianNB": "var_smoothing: 1e-09",
        "Self-training": "share: swept over 0.5 and 1",
        "Own": "k: 5",
    }
