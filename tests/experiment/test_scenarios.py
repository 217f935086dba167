"""Less unlabeled data, unseen classes, other samples of labels, and sweeps over KEEL folders."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stsemi
from stsemi.data.dataset import Dataset
from stsemi.data.protocol import Protocol
from stsemi.errors import InputError
from stsemi.experiment.evaluate import PreparedFold
from stsemi.experiment.export_splits import export_splits
from stsemi.experiment.load_config import load_config
from stsemi.experiment.plan import make_plan
from stsemi.experiment.task import Fold
from stsemi.papers.published import PaperRuns, add_published_values
from stsemi.report.experiment import read_experiment
from stsemi.report.wording import protocol as caption

Y = np.arange(160) % 4
DATA = Dataset.of_numbers(
    np.random.default_rng(0).normal(size=(160, 2)) + 9 * Y[:, None], Y, "abcd"
)
DATASETS = st.sampled_from([DATA, replace(DATA, groups=np.arange(160) // 5)])
PROTOCOLS = st.builds(
    lambda kind, **fields: replace(kind, **fields),
    st.sampled_from([Protocol(folds=4), Protocol(folds=1, protocol="transductive")]),
    seed=st.integers(0, 99),
    label_sampling=st.sampled_from(["stratified", "random", "biased"]),
    unseen_classes=st.integers(0, 2),
)
BASE = {"datasets": ["iris"], "classifiers": ["knn"], "algorithms": ["supervised", "st-dp"]}
quick = settings(max_examples=40, deadline=None)


def labeled(split):
    return split.train[split.labeled].tolist()


def plan_of(**keys):
    return make_plan(load_config(BASE | keys))


def run(folder, **keys):
    stsemi.run(BASE | keys, out=folder, jobs=1)
    return read_experiment(folder)


@quick
@given(DATASETS, PROTOCOLS, st.floats(0, 1), st.floats(0, 1))
def test_a_larger_share_of_u_only_adds_rows(dataset, protocol, a, b):
    shares = [*sorted([a, b]), 1]
    less, more, full = (replace(protocol, unlabeled_ratio=s).split(dataset, 1, 1) for s in shares)
    assert labeled(less) == labeled(more) == labeled(full)
    assert less.test.tolist() == full.test.tolist()
    assert set(less.train) <= set(more.train) <= set(full.train)
    assert (~less.labeled).sum() == round(shares[0] * (~full.labeled).sum())


@quick
@given(DATASETS, PROTOCOLS, st.sampled_from(["features", "labels"]))
def test_a_row_has_the_same_noise_at_every_share_of_u(dataset, protocol, kind):
    full = replace(protocol, noise=0.5, noise_kind=kind)
    part = replace(full, unlabeled_ratio=0.3)
    big, small = full.split(dataset, 1, 1), part.split(dataset, 1, 1)
    X, y = full.training_rows(dataset, big, 1, 1)
    kept = np.isin(big.train, small.train)
    np.testing.assert_equal(part.training_rows(dataset, small, 1, 1), (X[kept], y[kept]))
    test = part.test_rows(dataset, small, 1, 1)
    assert np.array_equal(test, full.test_rows(dataset, big, 1, 1))
    assert protocol.is_transductive or np.array_equal(test, dataset.X[small.test])
    assert set(y) <= {-1, *protocol.seen_classes(dataset, 1)}


@quick
@given(DATASETS, PROTOCOLS)
def test_unseen_classes_are_only_in_u(dataset, protocol):
    seen, usual = protocol.seen_classes(dataset, 1), replace(protocol, unseen_classes=0)
    assert len(seen) == 4 - protocol.unseen_classes
    assert set(replace(protocol, unseen_classes=2).seen_classes(dataset, 1)) <= set(seen)
    for split, before in zip(protocol.splits(dataset, 1), usual.splits(dataset, 1), strict=True):
        assert set(Y[labeled(split)]) | set(Y[split.test]) <= set(seen)
        assert split.train.tolist() == before.train.tolist()
        if protocol.label_sampling != "random":
            assert labeled(split) == [row for row in labeled(before) if Y[row] in seen]


@quick
@given(DATASETS, PROTOCOLS, st.floats(0.001, 0.3))
def test_every_sample_has_two_classes_and_more_labels_only_add(dataset, protocol, ratio):
    few, many = (replace(protocol, labeled_ratio=r).split(dataset, 1, 1) for r in (ratio, 0.3))
    assert len(set(Y[labeled(few)])) >= 2
    assert set(labeled(few)) <= set(labeled(many))


def test_random_labels_ignore_the_classes():
    splits = Protocol(folds=4, label_sampling="random").splits(DATA, 1)
    assert {len(labeled(split)) for split in splits} == {12}
    assert any(np.ptp(np.bincount(Y[labeled(split)], minlength=4)) > 1 for split in splits)


def test_biased_labels_are_one_end_of_each_class():
    line = replace(DATA, X=np.c_[DATA.X[:, 0], np.ones(160), np.full(160, np.nan)])
    for split in Protocol(folds=4, label_sampling="biased").splits(line, 1):
        for code in range(4):
            rows = split.train[Y[split.train] == code]
            rows = rows[np.argsort(line.X[rows, 0])]
            assert set(labeled(split)) & set(rows) in (set(rows[:3]), set(rows[-3:]))


@pytest.mark.parametrize("protocol", [Protocol(), Protocol(folds=1, protocol="transductive")])
def test_withheld_rows_do_not_affect_the_scaling(protocol):
    fold = Fold("", replace(protocol, unlabeled_ratio=0.2), 1, 1, "standard")
    given_rows = np.isin(np.arange(160), fold.protocol.split(DATA, 1, 1).train)
    changed = replace(DATA, X=np.where(given_rows[:, None], DATA.X, 1e6))
    method = plan_of().fits[0].method
    first, second = (PreparedFold(data, fold).rows(method)[0] for data in (DATA, changed))
    assert np.array_equal(first, second)


def test_pseudo_labels_of_unseen_classes_are_wrong(tmp_path):
    algorithms = ["self-training", "all-labels"]
    keys = {"datasets": [DATA], "algorithms": algorithms, "folds": 2, "trace": True}
    results = run(tmp_path, **keys, unseen_classes={"sweep": [0, 1]})
    own = results.folds.query("algorithm == 'self-training'")
    assert own.groupby("unseen_classes").pseudo_labeled.min().tolist() == [100, 100]
    assert own.query("unseen_classes == 0").pseudo_accuracy.min() > 80
    assert own.query("unseen_classes == 1").pseudo_accuracy.max() < 73  # 20 of the 74 are unseen
    assert results.rounds.query("unseen_classes == 1").admitted_wrong.sum() >= 40
    reference = results.folds.query("algorithm == 'all-labels' and unseen_classes == 1")
    assert reference[["n_labeled", "n_test"]].to_numpy().tolist() == [[60, 60]] * 2
    assert reference.transductive_accuracy.isna().all()


def test_transductive_rows_that_are_withheld_are_predicted(tmp_path):
    tuned = {"name": "st-dp", "params": {"percent": {"tune": [2, 5]}}}
    keys = {"datasets": [DATA], "protocol": "transductive", "algorithms": [tuned], "trace": True}
    keys |= {"unlabeled_ratio": {"sweep": [0, 0.5, 1]}}
    results = run(tmp_path / "out", **keys)
    assert results.folds[["n_test", "accuracy"]].to_numpy().tolist() == [[144, 100]] * 3
    assert results.rounds.groupby("unlabeled_ratio").labeled.max().tolist() == [16, 88, 160]
    assert (results.rounds.accuracy == 100).all()
    assert results.times.unlabeled_ratio.tolist() == [0, 0.5, 1]

    export_splits(plan_of(**keys), tmp_path / "splits")
    table = pd.read_csv(tmp_path / "splits/data.splits.csv")
    assert list(table)[:3] == ["labeled_ratio", "unlabeled_ratio", "repeat"]
    roles = table.query("unlabeled_ratio == 0.5").role.value_counts().to_dict()
    assert roles == {"labeled": 16, "unlabeled": 72, "test": 72}


def test_a_count_for_each_class(tmp_path):
    rows = [f"{i},{['no', 'yes', '01'][i % 3]}" for i in np.random.default_rng(0).permutation(60)]
    (tmp_path / "d.csv").write_text("\n".join(["x,outcome", *rows]))
    (tmp_path / "c.yaml").write_text(
        "datasets: [{path: d.csv, target: outcome, keep: [x]}]\nclassifiers: [knn]\nfolds: 2\n"
        "algorithms: [supervised]\nlabels_per_class: {yes: 5, no: 2, 01: 1}\n"
    )
    source = make_plan(load_config(tmp_path / "c.yaml")).sources[0]
    split = source.protocols[0].split(source.dataset, 1, 1)
    assert np.bincount(source.dataset.y[labeled(split)]).tolist() == [1, 2, 5]
    stsemi.run(tmp_path / "c.yaml", out=tmp_path / "out", jobs=1)
    results = read_experiment(tmp_path / "out")
    assert json.loads(results.folds.labels_per_class[0]) == {"yes": 5, "no": 2, "01": 1}
    assert "labels per class: 5 of yes, 2 of no and 1 of 01" in caption(results)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"unlabeled_ratio": 0.25}, "25% of the unlabeled rows"),
        ({"unseen_classes": 1}, "1 unseen class,"),
        ({"label_sampling": "biased"}, "labels from one side of each class"),
    ],
)
def test_a_scenario_is_in_the_caption_and_is_not_the_papers_protocol(tmp_path, keys, words):
    paper = {"name": "liu-table1", "published": "liu2020", "scale": "none", "datasets": ["glass"]}
    results = run(tmp_path, **paper, **keys, algorithms=["st-dp"])
    assert words in caption(results)
    assert not PaperRuns([results]).results
    assert "Liu" not in (tmp_path / "table.md").read_text("utf-8")
    usual = {"unlabeled_ratio": 1.0, "unseen_classes": 0, "label_sampling": "stratified"}
    results = replace(results, manifest=results.manifest | {"config": results.config | usual})
    assert PaperRuns([results]).results
    assert add_published_values(results).published.accuracies


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"unlabeled_ratio": 25}, "from 0 to 1"),
        ({"unlabeled_ratio": None}, "from 0 to 1"),
        ({"unseen_classes": 0.5}, "whole number from 0"),
        ({"unseen_classes": {"sweep": [1, 2]}}, "it has 3 classes, and at least two"),
        ({"unseen_classes": 1, "folds": 150}, "has no test rows"),
        ({"label_sampling": "biassed"}, "biased"),
        ({"label_sampling": "random", "labels_per_class": 3}, "needs 'labeled_ratio'"),
        ({"datasets": [DATA], "labels_per_class": {"e": 1}}, "unknown class 'e'"),
        ({"datasets": [DATA], "labels_per_class": {"a": 1}}, "a count for the class 'b'"),
        ({"datasets": [DATA], "labels_per_class": {"a": 0}}, "class 'a' must be a whole number"),
        ({"unseen_classes": ["setosa"]}, "must be a whole number from 0, not 'setosa'"),
        ({"unseen_classes": [0, 1]}, "for several values"),
        (
            {"datasets": [DATA], "labels_per_class": {"a": 1, "b": 50, "c": 1, "d": 1}},
            "is 50, but the class 'b' has only 36",
        ),
    ],
)
def test_impossible_values_are_refused_before_any_fit(keys, message):
    with pytest.raises(InputError, match=message):
        plan_of(**keys)


def keel_folder(parent, percent, folds=2):
    folder = parent / f"toy-ssl{percent}"
    folder.mkdir()
    header = "@relation toy\n@attribute x real\n@attribute class {a, b}\n@data\n"
    for fold in range(1, folds + 1):
        rows = [(20 * (i % 2) + i / 4, "ab"[i % 2]) for i in range(40)]
        train, test = (rows[:20], rows[20:]) if fold == 1 else (rows[20:], rows[:20])
        hidden = [(x, y if i < percent / 5 else "unlabeled") for i, (x, y) in enumerate(train)]
        for part, content in {"tra": hidden, "trs": train, "tst": test}.items():
            text = header + "".join(f"{x}, {y}\n" for x, y in content)
            (folder / f"{folder.name}-{folds}-{fold}{part}.dat").write_text(text)
    return folder


def test_keel_folders_make_one_sweep(tmp_path):
    folders = [keel_folder(tmp_path, percent) for percent in (40, 10)]
    keys = {"datasets": [{"name": "toy", "path": folders}]}
    results = run(tmp_path / "all", **keys, labeled_ratio={"sweep": [0.1, 0.4]})
    assert results.folds.groupby("labeled_ratio").n_labeled.agg(list).tolist() == [[2] * 4, [8] * 4]
    assert results.config["datasets"][0]["path"] == ["toy-ssl40", "toy-ssl10"]
    alone = run(tmp_path / "one", datasets=[folders[0]], labeled_ratio=0.4).folds
    assert alone.accuracy.tolist() == results.folds.query("labeled_ratio == 0.4").accuracy.tolist()

    for ratio in (0.1, 0.2):
        with pytest.raises(InputError, match=r"must be \{sweep: \[0.1, 0.4\]\}"):
            plan_of(**keys, labeled_ratio=ratio)
    with pytest.raises(InputError, match="'label_sampling' must be left out"):
        plan_of(datasets=[folders[1]], label_sampling="biased")
    for other, message in [
        (folders[0], "also has 40% labeled rows"),
        (keel_folder(tmp_path, 20, folds=3), "it has 3 folds"),
        (keel_folder(tmp_path, 100), "all its rows have a label"),
        (tmp_path / "absent", "not a folder"),
    ]:
        with pytest.raises(InputError, match=message):
            plan_of(datasets=[{"name": "toy", "path": [folders[0], other]}])
