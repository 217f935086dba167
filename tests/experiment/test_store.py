import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from stsemi.errors import InputError
from stsemi.experiment import store
from stsemi.experiment.outputs import scores

RELEASED = Path(__file__).parent.parent / "released/4b72e8f"


def rows(folder):
    with closing(sqlite3.connect(folder / "store.sqlite")) as db:
        return {key: json.loads(record) for key, record in db.execute("SELECT * FROM fits")}


def test_the_store_of_format_1_opens_whole_and_survives_a_run(lab):
    folder = shutil.copytree(RELEASED / "small", lab.folder / "results/small")
    before = rows(folder)
    with closing(store.Store(folder)) as opened:
        records, times = opened.records(set(before)), opened.times()
    assert (len(records), len(times)) == (54, 9)
    ours, theirs = pd.DataFrame(map(scores, records.values())), pd.read_csv(folder / "folds.csv")
    for column in ours.columns.drop(["pseudo_accuracy", "g_mean"]):
        assert sorted(ours[column].dropna()) == pytest.approx(sorted(theirs[column].dropna()))

    shutil.copy(RELEASED / "small.yaml", lab.folder)
    assert lab.run(config="small.yaml").exit_code == 0
    assert before.items() <= rows(folder).items()


def test_a_locked_store_is_called_locked(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_WAIT_SECONDS", 0)
    with closing(store.Store(tmp_path)) as first, closing(store.Store(tmp_path)) as second:
        with first.exclusive(), pytest.raises(OSError, match="holds its lock") as caught:
            second.forget(["key"])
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
        store.Store(tmp_path).forget(["key"])
