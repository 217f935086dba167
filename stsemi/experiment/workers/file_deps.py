"""File dependencies of a user's method: the local modules that it imports and the files it opens.

Python's audit events report both. They do not report what compiled code or another program reads,
so `Runner` also verifies stored fits by recomputing a sample of them. A file that the method writes
is not a dependency, unless it is opened with "r+" or "a+".

Paths are recorded relative to the config's folder, so that a project can be moved. A file
outside the project is recorded by a hash of its path, to keep this machine's paths out of a store.
"""

import hashlib
import os
import sys
import sysconfig
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import stsemi
from stsemi.experiment.user_code import Snapshot, in_library

#: The checksum of each file, by "BASE:PATH". BASE is "cwd" if the method opened a relative path,
#: "config" for another file of the project, and "outside" where PATH is only a hash.
FileChecksums = dict[str, str]

_ABSENT, _CHANGED = "absent", "changed during the run"
_WRITE_FLAGS = os.O_WRONLY | os.O_TRUNC | os.O_EXCL
_NOT_LOCAL = [sys.prefix, sys.base_prefix, "/proc", "/sys", "/dev", "/etc", *stsemi.__path__]


def _checksum(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file():  # reading a pipe would empty it
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return _ABSENT


def unchanged_files_check(root: Path) -> Callable[[FileChecksums], bool]:
    """A function that tells whether the files still have these checksums. It reads each once.

    A file outside the project cannot be found from its hash, and is left to the verification.
    """

    @cache
    def current(name: str) -> str:
        base, _, path = name.partition(":")
        return _checksum(Path(root if base == "config" else "", path))

    return lambda reads: all(
        checksum != _CHANGED if name.startswith("outside:") else checksum == current(name)
        for name, checksum in reads.items()
    )


@dataclass
class _FileUsage:
    """The files that a method has used in this process, as a fit may reuse earlier reads."""

    search_path: list[str] = field(default_factory=lambda: list(sys.path))
    modules: dict[str, ModuleType] = field(default_factory=dict)
    checksums: dict[Path, str] = field(default_factory=dict)
    written: set[Path] = field(default_factory=set)
    created_folders: set[Path] = field(default_factory=set)

    def add(self, path: Path, checksum: str) -> None:
        if self.checksums.setdefault(path, checksum) != checksum:
            self.checksums[path] = _CHANGED

    def is_output(self, path: Path) -> bool:
        return path in self.written or not self.created_folders.isdisjoint(path.parents)


class FileTracker:
    """Records the local files that methods read in this process."""

    #: The tracker and the usage of the fit that is running, if its method is a user's.
    active: ClassVar[tuple["FileTracker", _FileUsage] | None] = None

    def __init__(self, snapshot: Snapshot, ignored: Sequence[Path] = ()):
        self._snapshot, self._root, self._cwd = snapshot, snapshot.root, Path.cwd()
        self._not_local = [Path(f) for f in _NOT_LOCAL if not self._root.is_relative_to(f)]
        self._not_local += [Path(sysconfig.get_path("stdlib")), *ignored]
        self._usages: dict[tuple[str, ...], _FileUsage] = defaultdict(_FileUsage)
        self._cached_checksum = cache(lambda path, size, modified: _checksum(path))
        self._thread = threading.local()

    @contextmanager
    def tracking(self, user_code: tuple[str, ...]) -> Iterator[FileChecksums]:
        """Yield a dict that, after the block, holds all that this code has read in this process.

        Each method imports its own copy of the local modules. Otherwise only the first to use a
        module would be seen to read it, or the files that it caches.
        """
        if not user_code:
            yield {}
            return
        _install_audit_hook()
        usage = self._usages[user_code]
        search_path, shared_modules = list(sys.path), set(sys.modules)
        sys.modules.update(usage.modules)
        sys.path[:] = usage.search_path
        reads: FileChecksums = {}
        FileTracker.active = self, usage
        try:
            yield reads
        finally:
            FileTracker.active = None
            self._unload_local_modules(usage, shared_modules)
            usage.search_path, sys.path[:] = list(sys.path), search_path
        for path, checksum in list(usage.checksums.items()):
            if not usage.is_output(_absolute(self._cwd / path)):
                reads[self._portable_name(path)] = checksum

    def on_audit_event(self, usage: _FileUsage, event: str, arguments: tuple[Any, ...]) -> None:
        match event, arguments:
            case "open", (path, _, flags) if flags & _WRITE_FLAGS:
                usage.written.update(self._local(path))
            case "open", (path, *_):
                if Path(str(path)).match("__pycache__/*.pyc") and self._local(path):
                    # Bytecode may be outdated, and Python now reads the source instead.
                    raise FileNotFoundError(path)
                self._record(usage, path)
            case ("os.remove", (path, -1)) | ("os.rename", (_, path, _, -1)):
                usage.written.update(self._local(path))
            case "os.mkdir", (path, _, -1):
                usage.created_folders.update(p for p in self._local(path) if not p.exists())

    def _unload_local_modules(self, usage: _FileUsage, shared_modules: set[str]) -> None:
        """Move the local modules that the fit imported from `sys.modules` to its usage."""
        for name in sys.modules.keys() - shared_modules:
            attributes = getattr(sys.modules[name], "__dict__", {})
            file = attributes.get("__file__")
            paths = [file] if file else attributes.get("__path__") or ()
            if name.partition(".")[0] in shared_modules or not any(map(self._local, paths)):
                continue
            # Importing from the snapshot, or importing a compiled module, raises no "open" event.
            if source := self._snapshot.sources.get(name):
                if source.code or not source.is_package:  # a namespace package has no file
                    usage.add(source.path, hashlib.sha256(source.code).hexdigest())
            elif name not in usage.modules:
                self._record(usage, file)
            usage.modules[name] = sys.modules[name]
        for name in usage.modules:
            sys.modules.pop(name, None)

    def _record(self, usage: _FileUsage, opened: Any) -> None:
        if getattr(self._thread, "is_hashing", False) or not self._local(opened):
            return
        # ".." stays in the path, since its meaning depends on symbolic links.
        path, checksum = Path(os.fsdecode(opened)), _ABSENT
        self._thread.is_hashing = True  # which opens the file too
        try:
            with suppress(OSError, ValueError):
                stat = path.stat()
                checksum = self._cached_checksum(path.absolute(), stat.st_size, stat.st_mtime_ns)
        finally:
            self._thread.is_hashing = False
        usage.add(path if Path.cwd() == self._cwd else path.absolute(), checksum)

    def _local(self, given: object) -> list[Path]:
        """The absolute path, unless it is a descriptor or part of the system or an installation."""
        if not isinstance(given, str | bytes | os.PathLike):
            return []
        path = _absolute(os.fsdecode(given))
        return [] if in_library(path) or any(map(path.is_relative_to, self._not_local)) else [path]

    def _portable_name(self, path: Path) -> str:
        if not path.is_absolute():
            return f"cwd:{path.as_posix()}"
        # A file that has only the home folder or the disk in common is not part of the project.
        common = next((f for f in (path, *path.parents) if self._root.is_relative_to(f)), None)
        if common and (common == self._root or not Path.home().is_relative_to(common)):
            relative = os.path.relpath(common, self._root) / path.relative_to(common)
            return f"config:{relative.as_posix()}"
        return f"outside:{hashlib.sha256(bytes(path)).hexdigest()}"


@cache
def _install_audit_hook() -> None:
    """Install it once, and only when needed: a hook slows every fit, and cannot be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if active := FileTracker.active:
            tracker, usage = active
            tracker.on_audit_event(usage, event, arguments)

    sys.addaudithook(hook)


def _absolute(path: str | Path) -> Path:
    return Path(os.path.normpath(Path(path).absolute()))
