"""The protocols, tuning and traces, from a config to the files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_iris

import stsemi
from stsemi.cli import main
from stsemi.errors import InputError
from stsemi.experiment.load_config import load_config
from stsemi.experiment.plan import make_plan
from stsemi.experiment.result_files import CELL, read_result_files

BASE = {"datasets": ["iris"], "classifiers": ["knn"], "algorithms": ["supervised", "st-dp"]}
X, Y = load_iris(return_X_y=True)


def command(*arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"protocol": "transductive", "folds": 5}, "folds: 'protocol: transductive' has no folds"),
        ({"folds": 1}, "folds: must be at least 2"),
        ({"labels_per_class": 3, "labeled_ratio": 0.1}, "either 'labeled_ratio' or 'labels_per"),
        ({"labeled_ratio": None}, "either 'labeled_ratio' or 'labels_per"),
        ({"labels_per_class": {"sweep": [1, 0.5]}}, "whole number from 1, not 0.5"),
        ({"noise": {"tune": [0.1, 0.2]}}, "unknown key 'tune'"),
        ({"protocol": "transductive", "algorithms": "all-labels"}, "leave it out"),
        ({"algorithms": {"use": "st-dp", "params": {"percent": {"tune": [1]}}}}, "write it as"),
        (
            {"algorithms": {"use": "st-dp", "params": {"percent": {"tune": [1, -1]}}}},
            "percent must",
        ),
        ({"datasets": {"data": (X, Y), "groups": range(10)}}, "10 values, for 150 rows"),
        ({"datasets": {"data": (X, Y), "groups": [None] * 150}}, "none missing"),
        ({"datasets": {"path": "a.csv", "groups": ["a", "b"]}}, "must name one column"),
    ],
)
def test_contradictions_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        make_plan(load_config(BASE | keys))


@pytest.mark.parametrize(("count", "warnings"), [(1, 1), (2, 0), ({"sweep": [5, 1]}, 1)])
def test_too_few_labels_to_tune_are_noted_before_any_fit(count, warnings):
    tuned = {"use": "st-dp", "params": {"percent": {"tune": [1, 5]}}}
    plan = make_plan(load_config(BASE | {"algorithms": [tuned], "labels_per_class": count}))
    assert sum("iris: some fits have too few labels" in note for note in plan.notes) == warnings


def test_draws_by_class_with_a_failed_cell_reach_every_report(lab):
    tuned = {"use": "st-dp", "display": "Mine", "params": {"percent": {"tune": [1, 5]}}}
    config = BASE | {
        "datasets": [{"data": (X, Y), "groups": [f"p{row % 50}" for row in range(150)]}],
        "algorithms": ["supervised", tuned],
        "protocol": "transductive",
        "labels_per_class": {"sweep": [1, 10]},
        "repeats": 3,
        "trace": True,
    }
    with pytest.warns(match="too few labels to tune"):
        results = stsemi.run(config, out="out", jobs=1)
    folds = results.folds.query("labels_per_class == 10")
    assert folds[["fold", "n_labeled", "n_test"]].to_numpy().tolist() == [[1, 30, 120]] * 6
    assert folds.accuracy.tolist() == pytest.approx(folds.transductive_accuracy.tolist())
    assert [list(json.loads(cell or "{}")) for cell in folds.tuned] == [["percent"]] * 3 + [[]] * 3
    summary = results.summary.set_index(["algorithm", "labels_per_class"])
    assert summary.mar.isna().tolist() == [True, False, False, False]
    assert summary.sd_ar["st-dp", 10] == pytest.approx(folds.accuracy[:3].std())
    assert len(results.times.merge(results.summary, on=CELL)) == len(results.times) == 3
    assert len(results.rounds.query("round == 0").merge(folds, on=[*CELL, "repeat"])) == 6
    assert results.manifest["config"]["datasets"][0]["groups"] == "<memory>"
    assert pd.read_csv("out/folds.csv").labeled_ratio.isna().all()
    assert "Mine" in command("report", "out", "--format", "markdown")


def test_trace_can_be_turned_on_and_off(lab):
    lab.config()
    lab.run()
    plain = lab.files()
    lab.config(trace=True)
    assert "3 to compute" in lab.run().stderr
    assert lab.files()["folds.csv"] == plain["folds.csv"]
    files = read_result_files(Path("results/c"))
    ends = files.rounds.groupby("fold").last()
    assert ends.accuracy.tolist() == files.folds.accuracy.tolist()
    assert ends.labeled.tolist() == [sum(json.loads(b).values()) for b in ends.balance] == [100] * 3
    lab.config()
    assert "0 to compute" in lab.run().stderr
    assert lab.files() == plain


def test_a_users_own_rounds_file_is_kept(lab):
    lab.config(trace=True)
    lab.write("results/c/rounds.csv", "mine")
    assert lab.run().exit_code == 2
    assert lab.files() == {"rounds.csv": b"mine"}


def test_all_labels_has_the_share_of_noise_in_all_its_labels():
    keys = {"algorithms": ["supervised", "all-labels"], "noise": 0.2, "noise_rows": "labeled"}
    few, every = make_plan(load_config(BASE | keys)).fits[:2]
    assert (few.fold.protocol.noise_rows, every.fold.protocol.noise_rows) == ("labeled", "training")
    assert every.names()["noise"] == 0.2


def test_check_counts_duplicate_rows_and_a_key_keeps_them_together(lab):
    lab.write("d.csv", "x,y\n" + "".join(f"{n % 10 / 4},{'ab'[n % 2]}\n" for n in range(20)))
    keys = {"datasets": [{"path": "d.csv", "target": "y"}], "folds": 10}
    lab.config(**keys | {"folds": 20})
    assert "duplicate in training: 20 of 20; 'duplicates: together'" in lab.run("--check").stdout
    lab.config(**keys, duplicates="together")
    assert "duplicate in training: 0 of 20\n" in lab.run("--check").stdout


def repeated_patients():
    """Each of 100 patients, whose labels are random, in three rows."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(100, 5)), columns=list("abcde"))
    frame["label"] = rng.choice(["x", "y"], 100)
    frame["patient"] = [f"P{number:03}" for number in range(100)]
    return frame.loc[rng.permutation(np.arange(300) % 100)].reset_index(drop=True)


def test_copied_rows_do_not_inflate_a_score_by_default(lab):
    frame = repeated_patients()
    frame.to_csv("d.csv", index=False)
    arrays = frame[list("abcde")].to_numpy(), frame["label"].to_numpy()
    datasets = [{"path": "d.csv", "target": "label"}, arrays]
    config = {"datasets": datasets, "classifiers": "knn", "algorithms": "all-labels"}
    assert "200 of 300 rows repeat" in " ".join(make_plan(load_config(config)).notes)
    results = stsemi.run(config, jobs=1)
    assert results.summary.mar.max() < 65
    assert "duplicates kept together" in " ".join(results.table().split())
    anywhere = config | {"datasets": [arrays], "duplicates": "anywhere"}
    assert stsemi.run(anywhere, jobs=1).summary.mar.min() > 85


def test_a_shipped_data_set_keeps_the_papers_folds():
    data = stsemi.load_dataset("banknote")
    datasets = ["banknote", data, (data.X, data.y)]
    inputs = make_plan(load_config(BASE | {"datasets": datasets})).sources
    assert [source.dataset.groups is None for source in inputs] == [True, True, False]


def test_a_repeated_id_is_refused_until_the_config_decides():
    def plan(frame, **keys):
        entry = {"data": frame, "target": "label", **keys}
        return make_plan(load_config(BASE | {"datasets": [entry]}))

    frame = repeated_patients()
    frame["a"] += np.random.default_rng(1).normal(0, 0.01, 300)
    few = frame.assign(patient=np.arange(300) % 12)
    for table in (frame, few):
        with pytest.raises(InputError, match=r"'groups: patient'.*'drop: patient'"):
            plan(table)
    assert plan(frame, groups="patient").sources[0].dataset.groups.max() == 99
    assert plan(frame, drop="patient").sources[0].dataset.groups is None
    assert plan(frame.drop_duplicates("patient")).sources[0].dataset.groups is None

    # Other groups are enough only if they keep each patient's rows together.
    patient = pd.factorize(frame.patient)[0]
    assert (
        plan(frame.assign(site=patient % 11), groups="site").sources[0].dataset.groups.max() == 10
    )
    with pytest.raises(InputError, match="'groups: patient'"):
        plan(frame.assign(site=np.arange(300) % 11), groups="site")

    frame = frame.drop(columns="patient")
    names = [chr(65 + i // 26 % 2) + "nn" + chr(97 + i % 26) for i in patient]
    codes = [f"M{i // 2}" for i in patient]
    by_code = frame.assign(mouse=codes, label=np.where(patient // 2 % 2, "x", "y"))
    for name, table in [
        ("user", frame.assign(user=patient)),
        ("patient_nbr", frame.assign(patient_nbr=patient)),
        ("patient", frame.assign(patient=names)),
        ("mouse", by_code),
    ]:
        with pytest.raises(InputError, match=f"'groups: {name}'"):
            plan(table)
    for feature in ({"patient": patient % 2}, {"product": [f"M{i % 29}" for i in range(300)]}):
        assert feature.keys() <= set(plan(frame.assign(**feature)).sources[0].dataset.feature_names)


def test_splits_exports_groups_draws_and_noise(lab):
    frame = pd.DataFrame(X).assign(patient=np.arange(150) // 5, y=Y).rename(columns="c{}".format)
    frame.to_csv("d.csv", index=False)
    dataset = {"path": "d.csv", "target": "cy", "groups": "cpatient"}
    noise = {"noise": 0.5, "noise_kind": "labels", "noise_rows": "labeled"}
    lab.config(datasets=[dataset], protocol="transductive", folds=1, labels_per_class=4, **noise)
    command("splits", "c.yaml", "--out", "s")
    data, splits, noisy = (pd.read_csv(f"s/d.{name}.csv") for name in ("data", "splits", "noise"))
    assert "cpatient" not in data
    assert splits.role.value_counts().to_dict() == {"unlabeled": 135, "labeled": 12, "unscored": 3}
    assert splits.set_index("row").role[noisy.row].tolist() == ["labeled"] * 6
    assert (noisy["class"] != Y[noisy.row - 1] + 1).all()
