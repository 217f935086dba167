"""Writing output files: never over a user's work, whole or not at all, and with text as text.

A command calls `check_outputs` before its work, and again just before it writes. It then writes
through `replacing` or `write_text`, which note each file's checksum in its folder's `RECORD`, with
the writer for which it was checked.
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
from stsemi.shipped import CONFIGS

#: A line for each file written into the folder. It is only appended to, so neither a kill nor a
#: second writer can make it forget one.
RECORD = ".written-by-stsemi"
_SHIPPED = "shipped:"
_HOST = hashlib.sha256(platform.node().encode()).hexdigest()[:8]
_SCRATCH = re.compile(r"\.stsemi-[0-9a-f]{32}(-(?P<host>[0-9a-f]{8})-(?P<pid>\d{1,9}))?(\..*)?")
_LONGEST_WRITE_SECONDS = 24 * 3600
_ESCAPED_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
#: The writer that `check_outputs` last allowed for each file.
_writers: dict[Path, str] = {}


def check_outputs(
    outputs: Iterable[Path],
    inputs: Iterable[Path] = (),
    *,
    writer: str = "stsemi",
    source: Path | None = None,
    force: bool = False,
    option: str = "`out`",
    own: Collection[Path] = (),
) -> None:
    """Raise `InputError` unless every one of `outputs` may be written. Nothing is changed.

    An output may never be one of `inputs`, under any name or link, nor anything but a regular
    file in a folder that can be written to. Without `force`, an existing one must be as the
    command `writer` wrote it, from the same file `source` if one is given, or among `own`: those
    that the caller has recognised in another way. Messages name `option` as the way to choose
    another place.
    """
    inputs = [path for path in inputs if path.exists()]
    for out in outputs:
        path = _real(out)
        folder = next(above for above in path.parents if os.path.lexists(above))
        if not folder.is_dir():
            raise InputError(f"{option} leads through {folder}, which is no folder")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"the folder {folder} is read-only; choose another {option}")
        if path.exists():
            if same := next(filter(path.samefile, inputs), None):
                raise InputError(
                    f"{option} would replace the input {same}, which is never overwritten"
                )
            if not path.is_file():
                raise InputError(f"{out} is no regular file; choose another {option}")
        signed = f"{writer} {name_from(path.parent, source)}" if source else writer
        if os.path.lexists(path) and not (force or out in own or signed in (by := writers(path))):
            state = f"is the output of stsemi {by[-1]}" if by else "is not as stsemi wrote it"
            raise InputError(
                f"{out} exists, and {state}; choose another {option}, "
                "or replace it with `force=True`"
            )
        _writers[path] = signed


def writers(path: Path) -> list[str]:
    """Who wrote this file, under this name. There is none if it has been changed since."""
    try:
        start = _record_line(path.name, path, "")
        lines = _record(path.parent)
    except OSError:
        return []
    return [os.fsdecode(line.removeprefix(start)) for line in lines if line.startswith(start)]


def name_from(folder: Path, path: Path) -> str:
    """A file's name for a note in `folder`. It stays true when the project is moved."""
    start, path = folder.resolve(), path.resolve()
    if path.parent == CONFIGS.resolve():
        return _SHIPPED + path.name
    return Path(os.path.relpath(path, start) if path.drive == start.drive else path).as_posix()


def path_from(folder: Path, name: str) -> Path:
    """Undo `name_from`."""
    return CONFIGS / name.removeprefix(_SHIPPED) if name.startswith(_SHIPPED) else folder / name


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
            line = _record_line(path.name, scratch, _writers.get(_real(path), "stsemi"))
            if line not in _record(path.parent):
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


def _real(path: Path) -> Path:
    # realpath also sees through "new/..", where the folder does not exist yet.
    return Path(os.path.realpath(path.parent), path.name)


def _record(folder: Path) -> list[bytes]:
    return (folder / RECORD).read_bytes().splitlines() if (folder / RECORD).exists() else []


def _record_line(name: str, content: Path, writer: str) -> bytes:
    with content.open("rb") as file:
        return os.fsencode(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name}\t{writer}")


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
