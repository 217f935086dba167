"""The local files that a user's method imports, opens or looks for, and whether they still match.

A file is known by its path from the config's folder, so a project can be moved.
"""

import hashlib
import os
import re
import sys
import sysconfig
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, wraps
from importlib.abc import MetaPathFinder
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import stsemi
from stsemi.experiment.sources import Snapshot, in_library

#: Each is "HOW:FROM:PATH", with what was found there. HOW is "content" or "listing", and
#: FROM is "cwd" for a path that the method gave as relative, else "config".
Reads = dict[str, str]

_ABSENT, _CHANGED = "absent", "changed during the run"
_WRITES = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
_NOT_LOCAL = [sys.prefix, sys.base_prefix, "/proc", "/sys", "/dev", "/etc", *stsemi.__path__]
#: A word of a shell's command, bare or quoted. The file after ">" is only written, and gives none.
_SHELL_WORD = re.compile(r""">+\s*[^\s;&|]+|"([^"]*)"|'([^']*)'|([^\s"';&|<>()=`]+)""")


def _look(how: str, path: Path) -> str:
    with suppress(OSError, ValueError):
        if how == "listing":
            names = sorted(entry.name for entry in path.iterdir() if entry.name != "__pycache__")
            return hashlib.sha256(repr(names).encode()).hexdigest()
        if path.is_file():  # reading a pipe would empty it
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        if path.exists():
            return "present"
    return _ABSENT


@cache
def _look_once(how: str, path: Path, version: object) -> str:
    return _look(how, path)


def matcher(root: Path) -> Callable[[Reads], bool]:
    """A test of whether reads would find the same today. It looks at each file once."""

    @cache
    def found(read: str) -> str:
        how, start, path = read.split(":", 2)
        return _look(how, Path(root if start == "config" else "", path))

    return lambda reads: all(found(read) == then for read, then in reads.items())


@dataclass
class _History:
    """What one method has done in this process. Any later fit may use what an earlier one read."""

    search_path: list[str] = field(default_factory=lambda: list(sys.path))
    modules: dict[str, ModuleType] = field(default_factory=dict)
    found: dict[tuple[str, Path], str] = field(default_factory=dict)
    written: set[Path] = field(default_factory=set)
    made_folders: set[Path] = field(default_factory=set)

    def note(self, how: str, path: Path, found: str) -> None:
        if self.found.setdefault((how, path), found) != found:
            self.found[how, path] = _CHANGED

    def is_output(self, path: Path) -> bool:
        return path in self.written or not self.made_folders.isdisjoint([path, *path.parents])


class FileTracker(MetaPathFinder):
    """Sees what methods read in a worker. There is one a process, for as long as it lives."""

    def __init__(self, snapshot: Snapshot, ignored: Sequence[Path] = ()):
        self._snapshot, self._root, self._cwd = snapshot, snapshot.root, Path.cwd()
        self._not_local = [Path(f) for f in _NOT_LOCAL if not self._root.is_relative_to(f)]
        self._not_local += [Path(sysconfig.get_path("stdlib")), *ignored]
        self._histories: dict[tuple[str, ...], _History] = defaultdict(_History)
        self._history: _History | None = None
        self._thread = threading.local()

    @contextmanager
    def tracking(self, foreign_code: tuple[str, ...]) -> Iterator[Reads]:
        """Yield a dict that, after the block, holds all that this code has read in this process.

        Each method imports its own copy of the local modules. Otherwise only the first to use a
        module would be seen to read it, or the files that it caches.
        """
        if not foreign_code:
            yield {}
            return
        if not self._histories:  # only now, since a hook slows every fit a little
            sys.addaudithook(self._audit)
        history, search_path, stat = self._histories[foreign_code], list(sys.path), os.stat
        shared = set(sys.modules)
        sys.modules.update(history.modules)
        sys.path[:] = history.search_path

        # exists() and is_file() raise no audit event, but they call this. So does a library that
        # then leaves the reading to compiled code.
        @wraps(stat)
        def noting_stat(path: Any, **options: Any) -> os.stat_result:
            if not _is_importing():
                self._note("content", path)
            return stat(path, **options)

        reads: Reads = {}
        self._history, os.stat = history, noting_stat
        try:
            yield reads
        finally:
            self._put_away(history, shared)
            self._history, os.stat = None, stat
            history.search_path, sys.path[:] = list(sys.path), search_path
        for (how, path), found in list(history.found.items()):
            if not history.is_output(_absolute(self._cwd / path)):
                reads[f"{how}:{self._place(path)}"] = found

    def _put_away(self, history: _History, shared: set[str]) -> None:
        for name in sys.modules.keys() - shared:
            attributes = getattr(sys.modules[name], "__dict__", {})
            file = attributes.get("__file__")
            places = [file] if file else attributes.get("__path__") or ()
            if name.partition(".")[0] in shared or not any(map(self._local, places)):
                continue
            # Neither a module from the snapshot nor a compiled one is seen being opened.
            if source := self._snapshot.sources.get(name):
                if source.code or not source.is_package:  # a plain folder has no file
                    history.note("content", source.path, hashlib.sha256(source.code).hexdigest())
            elif name not in history.modules:
                self._note("content", file)
            history.modules[name] = sys.modules[name]
        for name in history.modules:
            sys.modules.pop(name, None)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        """As the last finder, this is asked only for a module that is not there."""
        stem = name.rpartition(".")[2]
        for folder in sys.path if path is None else path:
            self._note("content", Path(folder, f"{stem}.py"))
            self._note("content", Path(folder, stem, "__init__.py"))

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if (history := self._history) is None:
            return
        match event, arguments:
            case "open", (path, _, flags) if flags & _WRITES:
                history.written.update(self._local(path))
            case "open", (path, *_):
                if _is_importing() and "__pycache__" in str(path) and self._local(path):
                    raise FileNotFoundError(path)  # Python then reads the source instead
                self._note("content", path)
            case ("os.remove", (path, -1)) | ("os.rename", (_, path, _, -1)):
                history.written.update(self._local(path))
            case "os.mkdir", (path, _, -1):
                history.made_folders.update(p for p in self._local(path) if not os.path.lexists(p))
            case "os.listdir" | "os.scandir", (path,) if not _is_importing():
                self._note("listing", path or ".")
            case "sqlite3.connect", (str(uri),) if uri.startswith("file:"):
                self._note("content", url2pathname(urlsplit(uri).path))
            case "sqlite3.connect" | "ctypes.dlopen", (path,):
                self._note("content", path)
            case "subprocess.Popen", (_, command, folder, _):
                self._note_command(command if isinstance(command, list) else [command], folder)
            case "os.system", command:
                self._note_command(command, None)

    def _note_command(self, arguments: Sequence[Any], folder: Any) -> None:
        """An argument may be a file, such as an R script, or a shell's command that names some."""
        for argument in map(os.fsdecode, arguments):
            for word in {argument, *map("".join, _SHELL_WORD.findall(argument))} - {""}:
                self._note("content", Path(os.fsdecode(folder or ""), word))

    def _note(self, how: str, given: Any) -> None:
        history = self._history
        if history is None or getattr(self._thread, "is_looking", False):
            return
        self._thread.is_looking = True
        try:
            if self._local(given):
                # ".." stays in the path, since after a link only the disk knows where it leads.
                path, found = Path(os.fsdecode(given)), _ABSENT
                with suppress(OSError, ValueError):
                    status = path.stat()
                    found = _look_once(how, path.absolute(), (status.st_size, status.st_mtime_ns))
                history.note(how, path if Path.cwd() == self._cwd else path.absolute(), found)
        finally:
            self._thread.is_looking = False

    def _local(self, given: object) -> list[Path]:
        """The absolute path, unless it is a descriptor or part of the system or an installation."""
        if not isinstance(given, str | bytes | os.PathLike):
            return []
        path = _absolute(os.fsdecode(given))
        return [] if in_library(path) or any(map(path.is_relative_to, self._not_local)) else [path]

    def _place(self, path: Path) -> str:
        if not path.is_absolute():
            return f"cwd:{path.as_posix()}"
        # A file that has only the home folder or the disk in common is no part of the project.
        common = next((f for f in (path, *path.parents) if self._root.is_relative_to(f)), None)
        if common and (common == self._root or not Path.home().is_relative_to(common)):
            path = os.path.relpath(common, self._root) / path.relative_to(common)
        return f"config:{path.as_posix()}"


def _absolute(path: str | Path) -> Path:
    return Path(os.path.normpath(Path(path).absolute()))


def _is_importing() -> bool:
    """Whether the import system made the call that is being noted."""
    caller = sys._getframe(1).f_back
    return caller is not None and "importlib" in caller.f_globals.get("__name__", "")
