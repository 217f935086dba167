"""Writing output files: never over a user's work, whole or not at all, and with text as text.

A command calls `check_outputs` before its work, and again just before it writes. It then writes
through `replacing` or `write_text`, which note each file's checksum in its folder's `RECORD`.
"""

import hashlib
import os
import platform
import re
import shutil
import time
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from stsemi.errors import InputError

#: A line for each file written into the folder. It is only appended to, so neither a kill nor a
#: second writer can make it forget one.
RECORD = ".written-by-stsemi"
#: An experiment's results, which only a run of its own config may take for its own output.
_RESULTS = ("manifest.json", "folds.csv")
_HOST = hashlib.sha256(platform.node().encode()).hexdigest()[:8]
_SCRATCH = re.compile(r"\.stsemi-[0-9a-f]{32}(-(?P<host>[0-9a-f]{8})-(?P<pid>\d{1,9}))?(\..*)?")
_LONGEST_WRITE_SECONDS = 24 * 3600
_ESCAPED_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def check_outputs(
    outputs: Iterable[Path],
    inputs: Iterable[Path] = (),
    *,
    force: bool = False,
    option: str = "`out`",
    own: Collection[Path] = (),
) -> None:
    """Raise `InputError` unless every one of `outputs` may be written. Nothing is changed.

    An output may never be one of `inputs`, under any name or link, nor anything but a regular
    file in a folder that can be written to. Without `force`, an existing one must be as stsemi
    wrote it, or among `own`: those that the caller has recognised in another way. Messages name
    `option` as the way to choose another place.
    """
    sources = [path for path in inputs if path.exists()]
    for out in outputs:
        # realpath also sees through "new/..", where the folder does not exist yet.
        path = Path(os.path.realpath(out.parent), out.name)
        folder = next(above for above in path.parents if os.path.lexists(above))
        if not folder.is_dir():
            raise InputError(f"{option} leads through {folder}, which is no folder")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"the folder {folder} is read-only; choose another {option}")
        if path.exists():
            if source := next(filter(path.samefile, sources), None):
                raise InputError(
                    f"{option} would replace the input {source}, which is never overwritten"
                )
            if not path.is_file():
                raise InputError(f"{out} is no regular file; choose another {option}")
        if force or out in own or not os.path.lexists(path):
            continue
        way_out = f"choose another {option}, or replace it with `force=True`"
        if not is_as_written(path):
            raise InputError(f"{out} exists, and is not as stsemi wrote it; {way_out}")
        if path.name in _RESULTS:
            raise InputError(f"{out} holds results; {way_out}")


def is_as_written(path: Path) -> bool:
    """Whether stsemi wrote this file, under this name, and nobody has changed it since."""
    try:
        return _record_line(path.name, path) in _record(path.parent)
    except OSError:
        return False


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path with `path`'s suffix, which replaces `path` if the block succeeds.

    The file keeps its permissions. Scratch files that killed commands left beside it are removed.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(path.parent)
    scratch = path.with_name(f".stsemi-{uuid.uuid4().hex}-{_HOST}-{os.getpid()}{path.suffix}")
    try:
        scratch.touch(0o600 if path.exists() else 0o666)  # a private file stays so on the way
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        with suppress(OSError):  # another user's record costs only a `force` next time
            if (line := _record_line(path.name, scratch)) not in _record(path.parent):
                with (path.parent / RECORD).open("ab") as record:
                    record.write(line + b"\n")
        with suppress(OSError):  # the file is new, or its file system has no permissions
            shutil.copymode(path, scratch)
            if os.name == "posix":
                os.chown(scratch, -1, path.stat().st_gid)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Replace `path` atomically with UTF-8 text."""
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())


def _record(folder: Path) -> list[bytes]:
    return (folder / RECORD).read_bytes().splitlines() if (folder / RECORD).exists() else []


def _record_line(name: str, content: Path) -> bytes:
    with content.open("rb") as file:
        return os.fsencode(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name}")


def _remove_abandoned(folder: Path) -> None:
    for path in folder.glob(".stsemi-*"):
        with suppress(OSError):
            if (name := _SCRATCH.fullmatch(path.name)) and not _may_be_in_use(path, name):
                path.unlink()


def _may_be_in_use(scratch: Path, name: re.Match[str]) -> bool:
    if name["host"] == _HOST and not psutil.pid_exists(int(name["pid"])):
        return False
    return bool(name["pid"]) and time.time() - scratch.stat().st_mtime < _LONGEST_WRITE_SECONDS


def escape_cell(text: str) -> str:
    """Put an apostrophe before a CSV cell that a spreadsheet would run as a formula."""
    return f"'{text}" if text.startswith(_ESCAPED_STARTS) else text


def unescape_cell(text: str) -> str:
    """Undo `escape_cell`."""
    return text.removeprefix("'")
