"""Finding the source files that a class imports, and importing them from a snapshot in memory.

A fit's key is a hash of the snapshot, and the workers run that same snapshot. So an edit during a
run cannot store a result under the wrong key, and a cluster needs no shared folder. Files that a
method opens only while it runs are tracked by `file_deps`.
"""

import ast
import re
import sys
import sysconfig
import traceback
from bdb import BdbQuit
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, resolve_name, spec_from_file_location
from pathlib import Path
from pkgutil import iter_modules
from types import CodeType, ModuleType
from typing import NamedTuple

from stsemi.errors import InputError

_PACKAGE = Path(__file__).parents[1]
_SYSTEM = [_PACKAGE, Path(sysconfig.get_path("stdlib"))]
#: The folders of an absolute path in a message. They may have spaces only if it is quoted.
_FOLDERS = re.compile(
    r"""(?<=['"])(?:[A-Za-z]:\\|/)[^'"\n]*[/\\]"""
    r"""|(?:(?<![^\s(\[{<>=:,;|`])|(?<=file://))(?:[A-Za-z]:\\|/(?!/))[^\s,;]*[/\\]"""
)


class Source(NamedTuple):
    path: Path
    code: bytes

    @property
    def is_package(self) -> bool:
        return self.path.name == "__init__.py"


class _MemoryLoader(SourceFileLoader):
    """Takes the code from a `Source`, and a package's data files from its folder as usual."""

    def __init__(self, name: str, source: Source):
        super().__init__(name, str(source.path))
        self._code = source.code

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self._code, self.path)


class Snapshot(MetaPathFinder):
    """Imports the user's modules from memory, never from a stale .pyc file."""

    def __init__(self, root: Path):
        #: The config's folder.
        self.root = root
        self.sources: dict[str, Source] = {}
        self.folders: list[Path] = []
        self._modules_before: dict[str, ModuleType] = {}

    @contextmanager
    def temporarily(self) -> Iterator[None]:
        """Restore `sys.path`, `sys.meta_path` and the user's imported modules after the block."""
        search_path, self._modules_before = list(sys.path), dict(sys.modules)
        try:
            yield
        finally:
            sys.path[:] = search_path
            sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
            for name in [*self.sources, *filter(self._is_newly_imported, list(sys.modules))]:
                sys.modules.pop(name, None)
            sys.modules.update({n: m for n, m in self._modules_before.items() if n in self.sources})
            self._modules_before = {}

    def _is_newly_imported(self, name: str) -> bool:
        """Whether the block imported this module from the user's folders, by a computed name."""
        if name.partition(".")[0] in self._modules_before:
            return False
        file = str(getattr(sys.modules[name], "__dict__", {}).get("__file__"))
        is_source = file.endswith(".py") and is_local(file)
        return is_source and any(map(Path(file).is_relative_to, self.folders))

    def add(self, sources: dict[str, Source], folders: list[Path]) -> None:
        """Add the user's modules among `sources`, and make them importable."""
        for name, source in sources.items():
            if is_stsemi_module(name):
                continue
            known = self.sources.setdefault(name, source)
            if known.path.resolve() != source.path.resolve():
                raise InputError(
                    f"{known.path} and {source.path} are both imported as {name!r}; rename one"
                )
        self.folders += [folder for folder in folders if folder not in self.folders]
        self.install()

    def install(self) -> None:
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        for name in self.sources.keys() & self._modules_before.keys():  # they may be outdated
            if sys.modules.get(name) is self._modules_before[name]:
                del sys.modules[name]
        # For a module whose name is computed while the method runs.
        sys.path += [str(folder) for folder in self.folders if str(folder) not in sys.path]

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if source := self.sources.get(name):
            return spec_from_file_location(name, source.path, loader=_MemoryLoader(name, source))
        return None


def describe_error(error: BaseException) -> str:
    """The error, with its line in the user's own file or notebook if it arose there."""
    message = f"{type(error).__name__}: {error}".removesuffix(": ")
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file, code = frame.f_globals.get("__file__"), frame.f_code
        if file == code.co_filename and is_local(file):
            return f"{message} ({Path(file).name}, line {line})"
        if frame.f_globals.get("__name__") == "__main__":
            return f"{message} ({code.co_qualname}, line {line})"
    return message


def portable_traceback(error: BaseException) -> str:
    """The error's traceback, with each file named relative to where it was imported from."""
    search_path = {*map(Path, sys.path), _PACKAGE.parent}

    def relative(match: re.Match[str]) -> str:
        path = Path(match[0])
        roots = [folder for folder in path.parents if folder in search_path]
        return path.relative_to(roots[0]).as_posix() if roots else path.name

    text = "".join(traceback.format_exception(error))
    return without_folders(re.sub(r'(?<=  File ").+(?=", line )', relative, text))


def without_folders(message: str) -> str:
    """Reduce each absolute path to its file name, for a text that goes into the result files."""
    return _FOLDERS.sub("", message)


def is_debugger_quit(error: BaseException) -> bool:
    """Whether the error comes from quitting pdb, which calls `sys.exit` from Python 3.14."""
    modules = [
        frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)
    ]
    return isinstance(error, BdbQuit) or (isinstance(error, SystemExit) and "pdb" in modules)


def is_local(file: str) -> bool:
    """Whether a file is the user's own, and not part of Python, a library or stsemi."""
    path = Path(file)
    return path.is_absolute() and not (in_library(path) or any(map(path.is_relative_to, _SYSTEM)))


def is_stsemi_module(module: str) -> bool:
    return module.partition(".")[0] == "stsemi"


def reachable(
    start: dict[str, Source], names: Sequence[str], folders: Sequence[Path] = ()
) -> tuple[dict[str, Source], set[str]]:
    """Follow the imports of `start` and the modules `names`, without running anything.

    Returns the source files of stsemi and of the user, and the names of the installed libraries.
    """
    found, libraries, seen = dict(start), set(), set(start)
    pending = [*names, *(name for item in start.items() for name in _imports(*item))]
    while pending:
        name = pending.pop()
        if name in seen:
            continue
        seen.add(name)
        if source := _locate(name, folders):
            found[name] = source
            pending += _imports(name, source)
            if name == "stsemi":  # its __init__ imports the estimators lazily
                algorithms = iter_modules([str(_PACKAGE / "algorithms")], "stsemi.algorithms.")
                pending += [module.name for module in algorithms]
            elif "." in name and not is_stsemi_module(name):
                pending.append(name.rpartition(".")[0])
        else:
            libraries.add(name.partition(".")[0])
    return found, libraries - found.keys() - {"stsemi"} - sys.stdlib_module_names


def _locate(name: str, folders: Sequence[Path]) -> Source | None:
    top, *submodules = name.split(".")
    spec = None if is_stsemi_module(name) else PathFinder.find_spec(top, [str(f) for f in folders])
    if (
        spec is None or spec.origin is None
    ):  # a namespace package does not hide an installed package
        on_sys_path = _importable(top)
        if on_sys_path is not None and (spec is None or on_sys_path.origin):
            if not is_stsemi_module(name) and _is_installed(on_sys_path):
                return None
            spec = on_sys_path
    if spec is None:
        return None
    if spec.submodule_search_locations is None:
        module = Path(spec.origin or "")
        return (
            Source(module, module.read_bytes())
            if module.suffix == ".py" and not submodules
            else None
        )
    for folder in spec.submodule_search_locations:
        location = Path(folder, *submodules)
        for path in (location / "__init__.py", location.with_name(f"{location.name}.py")):
            if path.is_file():
                return Source(path, path.read_bytes())
        if location.is_dir():
            return Source(location / "__init__.py", b"")
    return None


def _importable(top: str) -> ModuleSpec | None:
    try:
        return find_spec(top)
    except (ImportError, ValueError):
        return None


def _is_installed(spec: ModuleSpec) -> bool:
    location = Path(spec.origin or next(iter(spec.submodule_search_locations or ()), ""))
    return in_library(location) or spec.name in sys.stdlib_module_names


def in_library(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


@cache
def _imports(name: str, source: Source) -> tuple[str, ...]:
    package = name if source.is_package else name.rpartition(".")[0]
    return tuple(filter(None, _imported_names(ast.parse(source.code, source.path), package)))


def _imported_names(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=aliases):
                yield from (alias.name for alias in aliases)
            case ast.ImportFrom(module=module, names=aliases, level=level) if package or not level:
                origin = resolve_name("." * level + (module or ""), package)
                yield origin
                yield from (f"{origin}.{alias.name}" for alias in aliases)
            case ast.Call(func=function, args=[ast.Constant(value=str(module)), *_]):
                if ast.unparse(function).endswith(("import_module", "__import__")):
                    yield resolve_name(module, package) if package else module.lstrip(".")
