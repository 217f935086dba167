import json
import zlib
from contextlib import contextmanager, nullcontext
from itertools import product
from unittest.mock import Mock

import pandas as pd
import pytest
from hypothesis import settings

from stsemi.experiment import runner
from stsemi.experiment.metrics import METRICS
from stsemi.experiment.result_files import CELL, FOLD_COLUMNS, read_result_files, write_csv
from stsemi.experiment.workers import process
from stsemi.papers.published import add_published_values

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "real_workers: the fits run in worker processes")


@pytest.fixture
def in_process():
    """A context manager within which fits run in the test's own process."""

    @contextmanager
    def patched():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(
                runner, "run_in_pool", lambda plan, tasks, **_: runner.run_in_process(plan, tasks)
            )
            # The command starts its first worker before it reads the config.
            patch.setattr(process, "start_worker", Mock)
            yield

    return patched


@pytest.fixture(autouse=True)
def in_process_by_default(request, in_process):
    with nullcontext() if request.node.get_closest_marker("real_workers") else in_process():
        yield


def _entry(entry):
    entry = {"name": entry} if isinstance(entry, str) else entry
    return {"use": entry["name"], "params": {}, **entry}


def _values(setting):
    return setting["sweep"] if isinstance(setting, dict) else [setting]


def _points(classifier, algorithm):
    swept = {f"classifier.{name}": value for name, value in classifier["params"].items()}
    swept = {k: v["sweep"] for k, v in (swept | algorithm["params"]).items() if isinstance(v, dict)}
    points = [dict(zip(swept, values, strict=True)) for values in product(*swept.values())]
    return [json.dumps(point, sort_keys=True) if point else "" for point in points]


def arbitrary_score(fit):
    return 60 + zlib.crc32(repr(fit).encode()) % 3000 / 100


def write_experiment(
    folder,
    datasets=("a", "b"),
    classifiers=("knn",),
    algorithms=("supervised", "st-dp"),
    score=arbitrary_score,
    **settings,
):
    """Write a result folder without fitting. `score(fit)` gives a score, or None for a failure."""
    config = {
        "name": folder.name, "title": None, "published": None, "folds": 3, "repeats": 1,
        "labeled_ratio": 0.1, "noise": 0.0, "noise_kind": "features", "scale": "none", "seed": 0,
        "blocks": "datasets", **settings,
        "datasets": [{"name": d} if isinstance(d, str) else d for d in datasets],
        "classifiers": [_entry(entry) for entry in classifiers],
        "algorithms": [_entry(entry) for entry in algorithms],
    }  # fmt: skip
    names = [entry["name"] for entry in config["datasets"]]
    methods = [
        (classifier["name"], algorithm["name"], params)
        for algorithm in config["algorithms"]
        for classifier in (
            [_entry("none")] if algorithm["use"] == "label-spreading" else config["classifiers"]
        )
        for params in _points(classifier, algorithm)
    ]
    rows, failed = [], []
    for dataset, (classifier, algorithm, params), ratio, noise, repeat, fold in product(
        names,
        methods,
        _values(config["labeled_ratio"]),
        _values(config["noise"]),
        range(1, config["repeats"] + 1),
        range(1, config["folds"] + 1),
    ):
        values = [dataset, classifier, algorithm, ratio, "", noise, 1.0, 0, params]
        cell = dict(zip(CELL, values, strict=True))
        fit = {**cell, "repeat": repeat, "fold": fold}
        if (value := score(fit)) is None:
            failed.append({**fit, "error": "ValueError: <no> luck"})
        else:
            counts = {"n_labeled": 20, "n_test": 100, "n_correct": round(value), "tuned": ""}
            rows.append({**fit, **counts, **dict.fromkeys(METRICS, float(value))})
    folds = pd.DataFrame(rows, columns=FOLD_COLUMNS).astype(dict.fromkeys(METRICS, float))
    write_csv(folder / "folds.csv", folds)
    data = {"sha256": "ab" * 32, "rows": 300, "features": 4, "classes": ["x", "y"]}
    manifest = {
        "format_version": 1,
        "config": config,
        "data": {name: {**data, "folds": config["folds"]} for name in names},
        "versions": {"stsemi": "0.1.0", "scikit-learn": "1.6.0"},
        "failed": failed,
    }
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return add_published_values(read_result_files(folder))


@pytest.fixture
def experiment(tmp_path):
    """Makes the results of an experiment called `name`, in a folder under `tmp_path`."""
    return lambda name="trial", **options: write_experiment(tmp_path / name, **options)


@pytest.fixture
def awkward_names():
    return [
        "<script>alert(1)</script>", r"\input{x}$a_b^c$ 100% & #1 ~", "a|b *c* [d](e) `f`",
        "(Müller) Łódź", "_数据集 данные", "[x]--y", "W" * 90, "red\x1b[31m\nline",
    ]  # fmt: skip
