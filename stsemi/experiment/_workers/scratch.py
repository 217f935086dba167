"""A run's temporary folder, which the next run removes if this one could not."""

import platform
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

# A lock may not reach another machine that shares the temporary folder.
_PREFIX = f"stsemi-{platform.node().encode().hex()[:64]}-"


class Scratch:
    """Its owner holds a lock, which ends with the process. SQLite's works on every system."""

    def __init__(self) -> None:
        for mark in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/locked"):
            with suppress(sqlite3.Error):
                with closing(_connect(mark.parent)) as lock:
                    lock.execute("BEGIN EXCLUSIVE")
                shutil.rmtree(mark.parent, ignore_errors=True)
        self.folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
        self._lock = _connect(self.folder)
        with suppress(sqlite3.Error):  # a file system without locks
            self._lock.execute("BEGIN EXCLUSIVE")
            (self.folder / "locked").touch()

    def close(self) -> None:
        self._lock.close()
        shutil.rmtree(self.folder, ignore_errors=True)


def _connect(folder: Path) -> sqlite3.Connection:
    return sqlite3.connect(folder / "lock", timeout=0, check_same_thread=False)
