"""From a config's `use:` to a class that every worker can import, and a fingerprint of its code."""

import hashlib
import inspect
import sys
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy
import scipy
import sklearn

from stsemi import __version__
from stsemi.errors import InputError, unknown_name
from stsemi.experiment.method import Part
from stsemi.experiment.sources import Snapshot, Source, is_ours, reachable

#: The libraries whose version can change a result.
LIBRARIES = {
    "numpy": numpy.__version__,
    "scikit-learn": sklearn.__version__,
    "scipy": scipy.__version__,
}
VERSIONS = {"stsemi": __version__, **LIBRARIES}
_distributions = cache(metadata.packages_distributions)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def own_fingerprint(module: str) -> str:
    """Changes with the code that one of stsemi's modules runs, and with the libraries."""
    return digest(LIBRARIES, _codes(reachable({}, [module])[0]))


class Plugins:
    """The classes that one config uses. Loading a user's class runs its file."""

    def __init__(self, folder: Path):
        self._folder = folder.resolve()
        self.snapshot = Snapshot(self._folder)
        self.fingerprints: dict[str, str] = {}

    def add_built_in(self, part: Part) -> Part:
        if part.use not in self.fingerprints:
            self.fingerprints[part.use] = own_fingerprint(part.use.partition(":")[0])
        return part

    def add(self, use: str) -> Part:
        """Load "package.module:Class" or "file.py:Class"."""
        module, _, attribute = use.rpartition(":")
        start, folders = {}, [self._folder]
        try:
            if module.endswith(".py"):
                path = (self._folder / module).resolve()
                # Its own name keeps v1/method.py apart from v2/method.py, and from any library.
                module = f"stsemi_file_{digest(module)[:12]}"
                start, folders = {module: Source(path, path.read_bytes())}, [path.parent, *folders]
            part = Part(f"{module}:{attribute}", {}, is_plugin=True)
            self._remember(reachable(start, [module], folders)[0], folders)
            cls = _class_in(Part(f"{module}:", {}).load(), attribute)
            # Running the file may have put more of its imports within reach.
            sources, libraries = reachable(start, [module], folders)
            self._remember(sources, folders)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"cannot load {use!r}: {self.snapshot.explain(error)}") from error
        ran = {name: self.snapshot.sources.get(name, source) for name, source in sources.items()}
        self.fingerprints[part.use] = digest(_codes(ran), _installed_code(cls, libraries))
        return part

    def _remember(self, sources: dict[str, Source], folders: list[Path]) -> None:
        for name, source in sources.items():
            if is_ours(name):
                continue
            known = self.snapshot.sources.setdefault(name, source)
            if known.path.resolve() != source.path.resolve():
                raise InputError(
                    f"{known.path} and {source.path} are both imported as {name!r}; rename one"
                )
        self.snapshot.folders += [f for f in folders if f not in self.snapshot.folders]
        self.snapshot.install()


def _class_in(module: Any, name: str) -> type:
    if not hasattr(module, name):
        classes = [key for key, value in vars(module).items() if inspect.isclass(value)]
        raise InputError(unknown_name("class", name, classes))
    cls = getattr(module, name)
    if not inspect.isclass(cls) or not (hasattr(cls, "fit") and hasattr(cls, "predict")):
        raise InputError(f"{name!r} is not a class with the methods fit and predict")
    return cls


def _codes(sources: dict[str, Source]) -> list[tuple[str, bytes]]:
    return sorted((name, source.code) for name, source in sources.items())


def _installed_code(cls: type, libraries: set[str]) -> object:
    """An installed library counts by its version, and the class's own file by its bytes."""
    versions = [(name, _versions(name)) for name in sorted(libraries)]
    home = getattr(sys.modules.get(cls.__module__), "__file__", None)
    is_installed = cls.__module__.partition(".")[0] in libraries
    return versions, Path(home).read_bytes() if home and is_installed else None


def _versions(library: str) -> list[str]:
    # A method may import a library only as it fits, so the module itself is the last resort.
    recorded = sorted(map(metadata.version, filter(None, _distributions().get(library, ()))))
    return recorded or [str(getattr(sys.modules.get(library), "__version__", ""))]
