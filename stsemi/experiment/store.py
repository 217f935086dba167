"""The SQLite store of finished fits, from which a run resumes."""

import json
import sqlite3
from collections.abc import Container, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pandas as pd

from stsemi.errors import InputError
from stsemi.experiment.result_files import CELL
from stsemi.experiment.task import FitResult

FILE_NAME = "store.sqlite"
FORMAT_VERSION = 3
_APPLICATION_ID = int.from_bytes(b"stsm")
#: Format 1, which a new store starts from too.
_SCHEMA = [
    "CREATE TABLE fits (key TEXT PRIMARY KEY, record TEXT NOT NULL)",
    "CREATE TABLE times (dataset TEXT, classifier TEXT, algorithm TEXT, seconds REAL)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    "PRAGMA user_version = 1",
]
#: Applied before the first write, so that reading changes nothing. Old rows get NULL.
_TO_FORMAT_2 = [
    "ALTER TABLE times ADD COLUMN labeled_ratio",
    "ALTER TABLE times ADD COLUMN labels_per_class",
    "ALTER TABLE times ADD COLUMN noise",
    "ALTER TABLE times ADD COLUMN params",
    "PRAGMA user_version = 2",
]
_TO_FORMAT_3 = [
    "ALTER TABLE times ADD COLUMN unlabeled_ratio",
    "ALTER TABLE times ADD COLUMN unseen_classes",
    "PRAGMA user_version = 3",
]
_TIME_COLUMNS = [*CELL, "seconds"]
_WAIT_SECONDS = 120


class Store:
    """Results by key, and the mean fit times of the latest run. Concurrent runs may share it."""

    def __init__(self, folder: Path):
        self._path = folder / FILE_NAME
        with self._translating_errors():
            self._db = sqlite3.connect(self._path, timeout=_WAIT_SECONDS, isolation_level=None)
            if self._is_new():
                with self.exclusive():
                    pass
            self._check()

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """A transaction on an up-to-date store, during which no other run writes to it."""
        with self._translating_errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            for statement in _SCHEMA if self._is_new() else ():
                self._db.execute(statement)
            for version, upgrade in enumerate([_TO_FORMAT_2, _TO_FORMAT_3], start=1):
                for statement in upgrade if self._pragma("user_version") == version else ():
                    self._db.execute(statement)
            yield

    def load(self, keys: Container[str]) -> dict[str, FitResult]:
        with self._translating_errors():
            rows = self._db.execute("SELECT key, record FROM fits").fetchall()
        try:
            return {key: FitResult(**json.loads(record)) for key, record in rows if key in keys}
        except (TypeError, ValueError) as error:
            raise self._damaged(error) from None

    def save(self, results: dict[str, FitResult]) -> None:
        rows = [(key, json.dumps(vars(result))) for key, result in results.items()]
        with self.exclusive():
            self._db.executemany("INSERT OR REPLACE INTO fits VALUES (?, ?)", rows)

    def delete(self, keys: Iterable[str]) -> None:
        with self.exclusive():
            self._db.executemany("DELETE FROM fits WHERE key = ?", [(key,) for key in keys])

    def save_times(self, times: pd.DataFrame) -> None:
        with self.exclusive():
            self._db.execute("DELETE FROM times")
            columns, placeholders = ", ".join(_TIME_COLUMNS), ", ".join("?" * len(_TIME_COLUMNS))
            rows = times[_TIME_COLUMNS].to_numpy().tolist()
            self._db.executemany(f"INSERT INTO times ({columns}) VALUES ({placeholders})", rows)

    def times(self) -> pd.DataFrame | None:
        with self._translating_errors():
            rows = self._db.execute("SELECT * FROM times")
            times = pd.DataFrame(list(rows), columns=[column[0] for column in rows.description])
        times = times.reindex(columns=_TIME_COLUMNS)
        return times.fillna({"unlabeled_ratio": 1.0, "unseen_classes": 0}) if len(times) else None

    def _pragma(self, name: str) -> int | str:
        return self._db.execute(f"PRAGMA {name}").fetchone()[0]

    def _is_new(self) -> bool:
        return self._pragma("schema_version") == 0 and self._pragma("user_version") == 0

    def _check(self) -> None:
        if self._pragma("application_id") != _APPLICATION_ID:
            raise self._damaged("it is another program's database")
        if (version := self._pragma("user_version")) not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{self._path} has format version {version}, from a newer stsemi; this one reads "
                f"version {FORMAT_VERSION}. It was left untouched: upgrade, or use another `out`."
            )
        if (problem := self._pragma("quick_check(1)")) != "ok":
            raise self._damaged(problem)

    def _damaged(self, cause: object) -> InputError:
        return InputError(
            f"{self._path} is damaged or not a store ({cause}). It was left untouched: move it "
            "away to compute everything again, or use another `out`."
        )

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
                raise self._damaged(error) from None
            if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")):
                raise InputError(
                    f"cannot write {self._path}: {error}. Check that it and its folder are not "
                    "read-only, or use another `out`."
                ) from None
            advice = "If the disk is full, make room"
            if "BUSY" in name or "LOCK" in name:
                advice = "Another program holds its lock, or the file system has no locks"
            raise OSError(
                f"cannot write {self._path}: {error}. {advice}. The fits stored so far are safe, "
                "and the same run resumes from them."
            ) from None


def read_fit_times(folder: Path) -> pd.DataFrame | None:
    """The mean seconds of one fit in each cell, if the store is there.

    A store of format 1 has them by data set, classifier and algorithm, with the rest missing.
    """
    if not (folder / FILE_NAME).is_file():
        return None
    with closing(Store(folder)) as store:
        return store.times()
