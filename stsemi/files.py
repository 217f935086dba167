"""Writing output files atomically, never over a user's work, and as private as their inputs.

A command calls `check_outputs` before its work, and again just before it writes. It passes the
`Writer` that it gets to `replacing` or `write_text`.

If the group or others cannot read an input, or cannot enter its folder, they get no permissions on
the output. Temporary files (.stsemi-*) of a killed command are removed by the next command that
writes to their folder, or after a day if they came from another machine.
"""

import hashlib
import os
import platform
import re
import shutil
import stat
import tempfile
import time
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import psutil

from stsemi.errors import InputError

_PACKAGE = Path(__file__).parent
#: The shipped configs, data sets and results are in the wheel, or at the top of a checkout.
_ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent

CONFIGS = _ROOT / "configs"
DATASETS = _ROOT / "datasets"
PUBLISHED = DATASETS / "published"
LEAGUE = _ROOT / "results" / "league"


#: The checksum, name and writer of each file written into the folder. It only ever permits a
#: replacement, so a folder that is copied without it loses no protection.
RECORD = ".written-by-stsemi"
_HOST = hashlib.sha256(platform.node().encode()).hexdigest()[:8]
_TEMPORARY_NAME = re.compile(
    r"\.stsemi-[0-9a-f]{32}(-(?P<host>[0-9a-f]{8})-(?P<pid>\d{1,9}))?(\..*)?"
)
_LONGEST_WRITE_SECONDS = 24 * 3600
_ESCAPED_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


class RecordedInput(NamedTuple):
    """A file that an earlier run read. It may have been moved or edited since."""

    #: A glob pattern for its name.
    pattern: str
    #: Its `checksum`, if that is known.
    sha256: str | None = None


InputFile = Path | RecordedInput


class Writer(NamedTuple):
    """The command that writes a file, and the inputs whose permissions limit that file's."""

    name: str
    inputs: tuple[Path, ...] = ()


def check_outputs(
    outputs: Iterable[Path],
    inputs: Iterable[InputFile] = (),
    *,
    writer: str = "stsemi",
    source: Path | None = None,
    force: bool = False,
    option: str = "`out`",
    own: Collection[Path] = (),
) -> Writer:
    """Raise `InputError` unless every one of `outputs` may be written. Nothing is changed.

    An output may never be one of `inputs`, under any name or link, nor anything but a regular
    file in a folder that can be written to. Without `force`, an existing one must be as the
    command `writer` wrote it, from the same file `source` if one is given, or among `own`, which
    the caller knows to be its own. Messages name `option` as the way to choose another path.
    """
    inputs = list(inputs)
    recorded = [file for file in inputs if isinstance(file, RecordedInput)]
    paths = [file for path in inputs if isinstance(path, Path) for file in files_of(path)]
    name, outputs = writer, list(outputs)
    if source and outputs:
        name += f" {_source_name(source, _real(outputs[0]).parent)}"
    for out in outputs:
        path = _real(out)
        folder = next(above for above in path.parents if os.path.lexists(above))
        if not folder.is_dir():
            raise InputError(f"{option} leads through {folder}, which is not a folder")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"the folder {folder} is read-only; choose another {option}")
        if not os.path.lexists(path):
            continue
        earlier = writers(path)
        is_own = out in own or name in earlier
        if path.exists():
            if not path.is_file():
                raise InputError(f"{out} is not a regular file; choose another {option}")
            same = next(filter(path.samefile, paths), None)
            if same or _is_shipped(path) or _has_content_of(path, recorded):
                raise InputError(
                    f"{option} would replace the input {same or out}, which is never overwritten"
                )
            if not is_own and any(fnmatchcase(path.name, file.pattern) for file in recorded):
                raise InputError(
                    f"judging by its name, {out} may be an input of the experiment, so it is "
                    f"never overwritten; choose another {option}"
                )
        if not (force or is_own):
            raise InputError(
                f"{out} exists, and {_origin(earlier, writer)}; choose another {option}, "
                "or replace it with `force=True`"
            )
    return Writer(name, tuple(paths))


def _origin(earlier: list[str], command: str) -> str:
    if not earlier:
        return "was changed or not created by stsemi"
    other = earlier[-1].partition(" ")[0]
    return f"is the output of stsemi {other}" + (" for another file" if other == command else "")


def _source_name(source: Path, folder: Path) -> str:
    """Identifies a source from `folder`, also after both are moved, without naming a folder."""
    source = source.resolve()
    if source.parent == folder:
        return source.name
    is_absolute = _is_shipped(source) or source.drive != folder.drive
    return path_checksum(source if is_absolute else Path(os.path.relpath(source, folder)))


def _is_shipped(path: Path) -> bool:
    is_config = path.parent == CONFIGS.resolve() and path.suffix == ".yaml"
    return is_config or path.is_relative_to(DATASETS.resolve())


def _has_content_of(path: Path, recorded: list[RecordedInput]) -> bool:
    known = {file.sha256 for file in recorded if file.sha256}
    return bool(known) and path.stat().st_size > 0 and checksum(path) in known


def files_of(path: Path) -> list[Path]:
    """The file at `path`, or the data files of a KEEL partition or of a folder of Parquet parts."""
    if not path.is_dir():
        return [path] if path.exists() else []
    return sorted(filter(Path.is_file, list(path.glob("*.[dD][aA][tT]")) or path.rglob("[!._]*")))


def checksum(path: Path) -> str:
    """SHA-256 of a file without its carriage returns, which git may add or remove."""
    total = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            total.update(block.replace(b"\r", b""))
    return total.hexdigest()


def path_checksum(path: Path) -> str:
    """Recorded in place of a path, which would tell others the names of the user's folders."""
    return hashlib.sha256(os.fsencode(path.as_posix())).hexdigest()


def writers(path: Path) -> list[str]:
    """The commands that wrote this file, according to `RECORD`; none if it was changed since."""
    with suppress(OSError):
        if path.is_file() and (lines := _record(path.parent)):
            start = _record_line(path.name, path, "")
            return [os.fsdecode(line[len(start) :]) for line in lines if line.startswith(start)]
    return []


@contextmanager
def replacing(path: Path, writer: Writer | None = None) -> Iterator[Path]:
    """Yield a temporary path with `path`'s suffix, which replaces `path` if the block succeeds.

    The file keeps its permissions, as far as the writer's inputs allow them. Temporary files that
    killed commands left beside it are removed.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(path.parent)
    temporary = path.with_name(_temporary_name() + path.suffix)
    inputs = writer.inputs if writer else ()
    try:
        temporary.touch(0o600)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if writer:
            with suppress(OSError):  # another user's record costs only a `force` next time
                _add_to_record(path, temporary, writer)
        with suppress(OSError):  # the file is new, or its group is not one of ours
            if os.name == "posix":
                os.chown(temporary, -1, path.stat().st_gid)
        with suppress(OSError):  # a file system without permissions
            mode = path.stat().st_mode if path.exists() else _default_mode(temporary)
            temporary.chmod(mode & _allowed_mode(temporary, inputs))
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """Yield a private temporary folder. If this process is killed, a later call removes it."""
    folder = Path(tempfile.gettempdir(), _temporary_name())
    _remove_abandoned(folder.parent)
    folder.mkdir(0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def write_text(path: Path, text: str, writer: Writer | None = None) -> None:
    """Replace `path` atomically with UTF-8 text."""
    with replacing(path, writer) as temporary:
        temporary.write_bytes(text.encode())


def limit_permissions(path: Path, writer: Writer) -> None:
    """For a file that is written in place: create it, and limit its permissions to the inputs'."""
    with suppress(OSError):  # whoever writes the file reports that
        if not path.exists():
            path.touch()
        path.chmod(path.stat().st_mode & _allowed_mode(path, writer.inputs))


def _default_mode(temporary: Path) -> int:
    """The mode of a new file in this folder. Reading the umask would change it for all threads."""
    probe = temporary.with_suffix(".mode")
    probe.touch()
    try:
        return probe.stat().st_mode
    finally:
        probe.unlink()


def _allowed_mode(output: Path, inputs: Iterable[Path]) -> int:
    """A mask without the group's or others' permissions, unless they can read every input."""
    mask, group, above = 0o7777, output.stat().st_gid, set(_real(output).parents)
    for path in map(Path.resolve, inputs):
        if _is_shipped(path):
            continue
        # A readable file in a private folder is private too, unless the output is also in it.
        folders = [(folder, stat.S_IXOTH) for folder in path.parents if folder not in above]
        for part, others_bit in [(path, stat.S_IROTH), *folders]:
            with suppress(FileNotFoundError):
                status = part.stat()
                for_group = status.st_mode & others_bit << 3
                if not (for_group and status.st_mode & others_bit):
                    mask &= 0o770 if for_group and status.st_gid == group else 0o700
    return mask


def _real(path: Path) -> Path:
    # realpath also sees through "new/..", where the folder does not exist yet.
    return Path(os.path.realpath(path.parent), path.name)


def _record(folder: Path) -> list[bytes]:
    return (folder / RECORD).read_bytes().splitlines() if (folder / RECORD).exists() else []


def _record_line(name: str, content: Path, writer: str) -> bytes:
    with content.open("rb") as file:
        return os.fsencode(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name}\t{writer}")


def _add_to_record(path: Path, content: Path, writer: Writer) -> None:
    """Only appends, so that neither a kill nor a second writer can make it forget a file."""
    line = _record_line(path.name, content, writer.name)
    if line not in _record(path.parent):
        limit_permissions(path.parent / RECORD, writer)
        with (path.parent / RECORD).open("ab") as record:
            record.write(line + b"\n")


def _temporary_name() -> str:
    return f".stsemi-{uuid.uuid4().hex}-{_HOST}-{os.getpid()}"


def _remove_abandoned(folder: Path) -> None:
    for path in folder.glob(".stsemi-*"):
        with suppress(OSError):
            if (name := _TEMPORARY_NAME.fullmatch(path.name)) and not _may_be_in_use(path, name):
                (shutil.rmtree if path.is_dir() else os.remove)(path)


def _may_be_in_use(temporary: Path, name: re.Match[str]) -> bool:
    if name["host"] == _HOST and not psutil.pid_exists(int(name["pid"])):
        return False
    if temporary.is_dir():  # a run may take any time
        return True
    return bool(name["pid"]) and time.time() - temporary.stat().st_mtime < _LONGEST_WRITE_SECONDS


def escape_cell(text: str) -> str:
    """Put an apostrophe before a CSV cell that a spreadsheet would run as a formula."""
    return f"'{text}" if text.startswith(_ESCAPED_STARTS) else text


def unescape_cell(text: str) -> str:
    """Undo `escape_cell`."""
    return text.removeprefix("'")
