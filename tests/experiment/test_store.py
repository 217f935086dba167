import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from stsemi.errors import InputError
from stsemi.experiment import store
from stsemi.experiment.result_files import read_result_files
from stsemi.experiment.write_results import scores

RELEASED = Path(__file__).parent.parent / "released/4b72e8f"


def rows(folder):
    with closing(sqlite3.connect(folder / "store.sqlite")) as db:
        return {key: json.loads(record) for key, record in db.execute("SELECT * FROM fits")}


def test_the_store_of_format_1_opens_whole_and_survives_a_run(lab):
    folder = shutil.copytree(RELEASED / "small", lab.folder / "results/small")
    before = rows(folder)
    with closing(store.Store(folder)) as opened:
        records, times = opened.load(set(before)), opened.times()
    assert (len(records), len(times)) == (54, 9)
    assert (folder / "store.sqlite").read_bytes() == (RELEASED / "small/store.sqlite").read_bytes()
    ours, theirs = pd.DataFrame(map(scores, records.values())), pd.read_csv(folder / "folds.csv")
    for column in theirs.columns.intersection(ours.columns):
        assert sorted(ours[column].dropna()) == pytest.approx(sorted(theirs[column].dropna()))

    shutil.copy(RELEASED / "small.yaml", lab.folder)
    assert lab.run(config="small.yaml").exit_code == 0
    assert before.items() <= rows(folder).items()
    assert store.read_fit_times(folder).labeled_ratio.tolist() == [0.1] * 9
    with closing(sqlite3.connect(folder / "store.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (3,)


def test_the_store_of_format_2_opens_whole_and_survives_a_run(lab, no_figures):
    shutil.copytree(RELEASED.with_name("deaf0f6"), lab.folder, dirs_exist_ok=True)
    before = rows(folder := lab.folder / "small")
    with closing(store.Store(folder)) as opened:
        records = opened.load(set(before))
    assert len(records) == len(pd.read_csv(folder / "folds.csv"))
    assert all(before[key].items() <= vars(record).items() for key, record in records.items())
    assert lab.run("--out", "small", config="small.yaml").exit_code == 0
    assert before.items() <= rows(folder).items()


def test_a_folder_of_format_1_gets_blank_columns_and_keeps_its_failures(tmp_path):
    folder = shutil.copytree(RELEASED / "small", tmp_path / "small")
    manifest = json.loads((folder / "manifest.json").read_bytes())
    cell = {"dataset": "iris", "classifier": "knn", "algorithm": "st-dp", "params": ""}
    manifest["failed"] = [
        cell | {"labeled_ratio": 0.1, "noise": 0.0, "repeat": 1, "fold": 1, "error": "boom"}
    ]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    lines = (folder / "folds.csv").read_text().splitlines(keepends=True)
    lines.remove(next(line for line in lines if line.startswith("iris,knn,st-dp,0.1,0.0,,1,1,")))
    (folder / "folds.csv").write_text("".join(lines))
    files = read_result_files(folder)
    assert (files.config["protocol"], files.rounds) == ("inductive", None)
    assert files.folds[["pseudo_accuracy", "g_mean"]].isna().all(axis=None)
    assert files.summary().mar.isna().tolist() == [False] * 6 + [True, False, False]


def test_a_locked_store_is_called_locked(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_WAIT_SECONDS", 0)
    with closing(store.Store(tmp_path)) as first, closing(store.Store(tmp_path)) as second:
        with first.exclusive(), pytest.raises(OSError, match="holds its lock") as caught:
            second.delete(["key"])
        assert "full" not in str(caught.value)


@pytest.mark.parametrize("exists", [False, True])
def test_a_read_only_store_is_called_read_only(tmp_path, monkeypatch, exists):
    if exists:
        store.Store(tmp_path).close()
    # Permissions would not stop root.
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, **keys: connect(f"file:{path}?mode=ro", uri=True, **keys)
    )
    with pytest.raises(InputError, match=r"read-only, or use another `out`"):
        store.Store(tmp_path).delete(["key"])
