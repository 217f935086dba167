import json
import os
import random
import sqlite3
import sys
from contextlib import closing

import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.tree import DecisionTreeClassifier

from stsemi import STDP
from stsemi.cli import main
from stsemi.experiment.load_config import load_config
from stsemi.experiment.plan import make_plan
from stsemi.experiment.result_files import read_result_files
from stsemi.experiment.write_results import planned_results


@pytest.mark.real_workers
def test_any_number_of_jobs_and_a_rerun_give_the_same_bytes(lab):
    lab.config(classifiers=["svm", "cart"], algorithms=["st-de", "tri-training"], repeats=2)
    assert "0 stored, 24 to compute" in lab.run_in_process().stderr
    first = lab.files()
    assert {"folds.csv", "summary.csv", "table.md", "table.tex", "manifest.json"} <= first.keys()
    assert "24 stored, 0 to compute" in lab.run_in_process().stderr
    assert lab.files() == first
    lab.run("--jobs", "2", "--out", "two")
    assert lab.files("two") == first

    folds, summary = (pd.read_csv(f"two/{name}.csv") for name in ("folds", "summary"))
    scores = folds.query("classifier == 'cart' and algorithm == 'st-de'").accuracy.to_numpy()
    by_repeat = scores.reshape(2, 3)
    assert summary.loc[0, ["mar", "sd_ar", "sd_between_repeats"]].tolist() == pytest.approx(
        [scores.mean(), by_repeat.std(axis=1, ddof=1).mean(), by_repeat.mean(axis=1).std(ddof=1)]
    )


@pytest.mark.real_workers
def test_the_in_process_executor_gives_the_same_bytes_as_a_worker(lab):
    lab.puppet()
    tuned = {"use": "st-dp", "params": {"percent": {"tune": [1, 5]}}}
    algorithms = ["st-de", "tri-training", tuned, {"use": "puppet.py:Puppet"}]
    lab.config(classifiers=["svm", "cart"], algorithms=algorithms, folds=2, trace=True)
    assert lab.run("--out", "worker").exit_code == 0
    assert os.getpid() not in lab.fitting_pids()

    def state():
        return list(sys.path), list(sys.meta_path), random.getstate()

    before = state()
    assert lab.run_in_process().exit_code == 0
    assert lab.fitting_pids()[-1] == os.getpid()
    assert lab.files() == lab.files("worker")
    assert state() == before


def test_only_what_is_missing_is_computed(lab):
    lab.config()
    lab.run()
    lab.config(algorithms=[{"name": "=NA", "use": "st-dp"}, "supervised"])
    assert "3 stored, 3 to compute" in lab.run().stderr
    assert b",'=NA," in lab.files()["folds.csv"]
    assert set(read_result_files(lab.folder / "results/c").folds.algorithm) == {"=NA", "supervised"}
    lab.config(algorithms=["supervised"])
    assert "0 stored, 3 to compute" in lab.run("--fresh").stderr
    assert b"=NA" not in lab.files()["folds.csv"]
    lab.config()
    assert "3 stored, 0 to compute" in lab.run().stderr


def test_sweeps_and_repeats_option(lab, no_figures):
    swept = {"use": "st-dp", "params": {"percent": {"sweep": [1, 5]}}}
    lab.config(algorithms=["supervised", swept], labeled_ratio={"sweep": [0.2, 1]})
    assert lab.run("--repeats", "2").exit_code == 0
    folds = read_result_files(lab.folder / "results/c-r2").folds
    assert set(folds.params) == {"", '{"percent": 1}', '{"percent": 5}'}
    assert folds.groupby("labeled_ratio").size().to_dict() == {0.2: 18, 1: 18}
    assert folds.query("labeled_ratio == 1").groupby(["repeat", "fold"]).accuracy.std().max() == 0


def test_a_removed_sweep_leaves_no_figure(lab):
    lab.config(labeled_ratio={"sweep": [0.2, 1]})
    lab.write("results/c/sweep-mine.pdf", "mine")
    lab.run()
    assert "sweep-knn.pdf" in lab.files()
    lab.config(labeled_ratio=0.2)
    lab.run()
    assert [name for name in lab.files() if "sweep" in name] == ["sweep-mine.pdf"]


def test_exported_splits_are_the_runners(lab):
    tree = {"use": "cart", "params": {"random_state": 0}}
    lab.config(datasets=["moons"], classifiers=[tree], repeats=2, scale="none")
    lab.run()
    CliRunner().invoke(main, ["splits", "c.yaml", "--out", "s"])
    data = pd.read_csv("s/moons.data-r2.csv")
    split = pd.read_csv("s/moons.splits.csv").query("repeat == 2 and fold == 3")
    rows = data.iloc[split.row - 1].assign(role=split.role.to_numpy())
    train, test = rows[rows.role != "test"], rows[rows.role == "test"]
    model = STDP(DecisionTreeClassifier(min_samples_split=10, random_state=0))
    model.fit(train.iloc[:, :2], train["class"].where(train.role == "labeled", -1))
    correct = (model.predict(test.iloc[:, :2]) == test["class"]).sum()
    assert correct == pd.read_csv("results/c/folds.csv").n_correct.iloc[-1]


def test_exported_splits_never_replace_their_data(lab):
    rows = "x,class\n" + "".join(f"{n % 7}.5,{'ab'[n % 2]}\n" for n in range(20))
    lab.write("own.data.csv", rows)
    lab.config(datasets=[{"name": "own", "path": "own.data.csv"}])
    result = CliRunner().invoke(main, ["splits", "c.yaml", "--out", "."])
    assert "would replace the input own.data.csv" in result.stderr
    assert (lab.folder / "own.data.csv").read_text() == rows


def test_users_files_are_kept(lab):
    lab.config()
    lab.write("out/summary.csv", "mine")
    assert "not created by stsemi" in lab.run("--out", "out").stderr
    (lab.folder / "out/summary.csv").rename("out/notes.csv")
    assert lab.run("--out", "out", "--fresh").exit_code == 0
    assert lab.files("out")["notes.csv"] == b"mine"
    assert str(lab.folder) not in json.dumps(read_result_files(lab.folder / "out").manifest)


def test_the_manifest_is_not_replaced_without_its_folds(lab, monkeypatch):
    def full_disk(path, table):
        raise OSError("no space left")

    lab.config()
    lab.run()
    before = lab.files()
    lab.config(algorithms=[{"name": "renamed", "use": "st-dp"}])
    monkeypatch.setattr("stsemi.experiment.write_results.write_csv", full_disk)
    assert lab.run().exit_code == 1
    assert lab.files() == before


def test_a_newer_or_damaged_store_is_left_untouched(lab):
    lab.config()
    lab.run()
    store = lab.folder / "results/c/store.sqlite"
    good = store.read_bytes()
    with closing(sqlite3.connect(store)) as db:
        db.execute("PRAGMA user_version = 99")
    for content, message in [
        (store.read_bytes(), "from a newer stsemi"),
        (b"not a database, but long enough to look like one" * 9, "damaged"),
        (good[:4096] + bytes(len(good) - 4096), "damaged"),
        (good.replace(b'"confusion"', b'"confusioo"'), "damaged"),
    ]:
        store.write_bytes(content)
        result = lab.run()
        assert (result.exit_code, store.read_bytes()) == (2, content)
        assert message in result.stderr


def test_the_manifest_keeps_an_infinite_parameter(lab):
    lab.config(classifiers=[{"use": "knn", "params": {"p": float("inf")}}])
    manifest = planned_results(lab.folder, make_plan(load_config("c.yaml"))).manifest
    assert json.dumps(manifest["config"]["classifiers"][0]["params"]) == '{"p": Infinity}'
