"""From a config's `use:` to a class that every worker can import, and a fingerprint of its code."""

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
from stsemi.experiment.method import Method, Recipe
from stsemi.experiment.objects import digest, pack
from stsemi.experiment.sources import Snapshot, Source, explain, is_ours, reachable
from stsemi.experiment.task import PackedMethod

#: The libraries whose version can change a result.
LIBRARIES = {
    "numpy": numpy.__version__,
    "scikit-learn": sklearn.__version__,
    "scipy": scipy.__version__,
}
VERSIONS = {"stsemi": __version__, **LIBRARIES}
_distributions = cache(metadata.packages_distributions)


def own_fingerprint(module: str) -> str:
    """Changes with the code that one of stsemi's modules runs, and with the libraries."""
    return digest(LIBRARIES, _codes(reachable({}, [module])[0]))


class Plugins:
    """The classes that one config uses. Loading a user's class runs its file."""

    def __init__(self, folder: Path):
        self._folder = folder.resolve()
        self.snapshot = Snapshot(self._folder)
        self._fingerprints: dict[str, str] = {}
        self._own = cache(own_fingerprint)

    def load(self, use: str) -> Recipe:
        """Load "package.module:Class" or "file.py:Class"."""
        module, _, attribute = use.rpartition(":")
        start, folders = {}, [self._folder]
        try:
            if module.endswith(".py"):
                path = (self._folder / module).resolve()
                # Its own name keeps v1/method.py apart from v2/method.py, and from any library.
                module = f"stsemi_file_{digest(module)[:12]}"
                start, folders = {module: Source(path, path.read_bytes())}, [path.parent, *folders]
            recipe = Recipe(f"{module}:{attribute}", {})
            self._remember(reachable(start, [module], folders)[0], folders)
            cls = _class_in(Recipe(f"{module}:", {}).load(), attribute)
            # Running the file may have put more of its imports within reach.
            sources, libraries = reachable(start, [module], folders)
            self._remember(sources, folders)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"cannot load {use!r}: {explain(error)}") from error
        ran = {name: self.snapshot.sources.get(name, source) for name, source in sources.items()}
        homes = {cls.__module__} if cls.__module__.partition(".")[0] in libraries else set()
        self._fingerprints[recipe.use] = digest(_codes(ran), _installed_code(libraries, homes))
        return recipe

    def pack(self, method: Method) -> PackedMethod:
        """The method for the workers, with a fingerprint of its parameters and all its code."""
        packed = pack(method)
        recipes = filter(None, [method.algorithm, method.classifier])
        uses = [recipe.use for recipe in recipes if isinstance(recipe.use, str)]
        plugins = [use for use in uses if use in self._fingerprints]
        built_in = {use.partition(":")[0] for use in uses if use not in plugins}
        modules = packed.modules | packed.homes
        libraries = {name.partition(".")[0] for name in modules}
        libraries -= {"", "stsemi", *sys.stdlib_module_names}
        homes = {name for name in packed.homes if name.partition(".")[0] in libraries}
        code = (
            [self._own(name) for name in sorted({*built_in, *filter(is_ours, modules)})],
            [self._fingerprints[use] for use in plugins],
            _installed_code(libraries, homes),
        )
        foreign = (*plugins, *sorted(packed.own_code | homes))
        return PackedMethod(packed.pickled, digest(packed.digest, code), foreign)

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
    if not inspect.isclass(cls := getattr(module, name)):
        raise InputError(f"{name!r} is not a class")
    check_estimator(cls, name)
    return cls


def check_estimator(estimator: object, name: object) -> None:
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise InputError(f"{name!r} is not a class or object with the methods fit and predict")


def _codes(sources: dict[str, Source]) -> list[tuple[str, bytes]]:
    return sorted((name, source.code) for name, source in sources.items())


def _installed_code(libraries: set[str], homes: set[str]) -> object:
    """An installed library counts by its version, and the module of a class by its bytes."""
    files = [getattr(sys.modules.get(home), "__file__", None) for home in sorted(homes)]
    codes = [Path(file).read_bytes() for file in files if str(file).endswith(".py") and file]
    return [(name, _versions(name)) for name in sorted(libraries)], codes


def _versions(library: str) -> list[str]:
    # A method may import a library only as it fits, so the module itself is the last resort.
    recorded = sorted(map(metadata.version, filter(None, _distributions().get(library, ()))))
    return recorded or [str(getattr(sys.modules.get(library), "__version__", ""))]
