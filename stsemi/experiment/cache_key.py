"""From a config's `use:` to a class that every worker can import, and a fingerprint of its code.

Sending a method's objects to the workers, and telling when they have changed.

The user's own classes and functions go by value, so that a worker runs what this process holds,
wherever it was defined. This process must never unpickle them: cloudpickle would tie the live
class to a frozen copy of its globals.
"""

import dis
import hashlib
import inspect
import io
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, cached_property, lru_cache
from importlib import metadata
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, NoneType
from typing import Any, NamedTuple, TypeVar

import cloudpickle
import numpy
import scipy
import sklearn

from stsemi import __version__
from stsemi.errors import InputError, unknown_name
from stsemi.experiment.methods import EstimatorSpec, MethodSpec
from stsemi.experiment.task import PackedMethod
from stsemi.experiment.user_code import (
    Snapshot,
    Source,
    explain,
    is_local,
    is_stsemi_module,
    reachable,
)

_Cached = type(cache(len))
#: They have no importable name, and yet are not sent by value.
_INTERPRETER_TYPES = [value for value in vars(types).values() if isinstance(value, type)]
#: What Python adds to a class or a module. It differs between two runs of the same code.
_INCIDENTAL = {"__dict__", "__weakref__", "__doc__", "__firstlineno__", "__slotnames__"}
_INCIDENTAL |= {"_abc_impl", "__annotations__", "__annotations_cache__", "__warningregistry__"}
_INCIDENTAL |= {"__builtins__", "__loader__", "__spec__", "__cached__"}
# From Python 3.14, a function computes the annotations. It refers to the whole namespace.
_INCIDENTAL |= {"__annotate__", "__annotate_func__", "__conditional_annotations__"}


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


class Packed(NamedTuple):
    pickled: bytes
    #: Of the values and the code, without what `pickled` also holds: files, lines and ids.
    digest: str
    #: The classes and functions that go by value.
    own_code: set[str]
    #: The modules that a worker must import, and of them those that define a class or function.
    modules: set[str]
    homes: set[str]


@contextmanager
def local_modules_by_value() -> Iterator[None]:
    """Within this, `pack` treats the user's imported files like the cells of a notebook."""
    places = {name: _place(module) for name, module in list(sys.modules.items())}
    local = {name: place for name, place in places.items() if is_local(place)}
    compiled = {n.partition(".")[0] for n, p in local.items() if p.endswith((".so", ".pyd"))}
    with ExitStack() as stack:
        for name in local.keys() - {"__main__"}:
            module = sys.modules[name]
            is_due = module.__name__ == name and name.partition(".")[0] not in compiled
            if is_due and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def pack(value: object) -> Packed:
    pickler = _Pickler(file := io.BytesIO())
    pickler.dump(value)
    walk = _Walk(pickler)
    return Packed(file.getvalue(), walk.digest(value), walk.own_code, walk.modules, walk.homes)


class _Pickler(cloudpickle.Pickler):
    """Adds what cloudpickle cannot send by value: caches, and modules that import each other."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, ModuleType):
            if obj.__name__ in cloudpickle.list_registry_pickle_by_value():
                return ModuleType, (obj.__name__,), _namespace(obj)
        elif isinstance(obj, cached_property):
            return cached_property, (obj.func,), {"attrname": obj.attrname}
        elif isinstance(obj, _Cached):
            home = obj.__module__
            if home == "__main__" or home in cloudpickle.list_registry_pickle_by_value():
                return _cached, (obj.__wrapped__, obj.cache_parameters())
        try:
            return super().reducer_override(obj)
        except NameError:
            # From Python 3.14, an annotation may use a name that only a type checker imports.
            if not isinstance(obj, FunctionType):
                raise
            return super().reducer_override(_without_annotations(obj))


def _without_annotations(function: FunctionType) -> FunctionType:
    bare = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    for name in ("module", "name", "qualname", "doc", "defaults", "kwdefaults", "dict"):
        setattr(bare, f"__{name}__", getattr(function, f"__{name}__"))
    return bare


def _cached(function: Callable, parameters: dict[str, Any]) -> Callable:
    return lru_cache(**parameters)(function)


class _Walk:
    """Visits all that the pickler sends."""

    def __init__(self, pickler: _Pickler):
        self._pickler = pickler
        # By id. The value is kept too, so that no other can get its id.
        self._seen: dict[int, tuple[object, str]] = {}
        self.own_code: set[str] = set()
        self.modules: set[str] = set()
        self.homes: set[str] = set()

    def digest(self, value: Any, depth: int = 0) -> str:
        if type(value) in (NoneType, bool, int, float, str):
            return repr(value)
        if type(value) is bytes:
            return hashlib.sha256(value).hexdigest()
        if id(value) not in self._seen:
            self._seen[id(value)] = value, f"back to depth {depth}"
            parts = [self.digest(part, depth + 1) for part in self._parts(value)]
            ordered = sorted(parts) if isinstance(value, set | frozenset) else parts
            self._seen[id(value)] = value, digest(type(value).__name__, ordered)
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> Iterable[object]:
        if type(value) in (list, tuple, set, frozenset):
            return value
        if type(value) is dict:
            return value.items()
        if isinstance(value, TypeVar):  # which cloudpickle gives a random id
            return [value.__name__]
        if isinstance(value, CodeType):
            shape = value.co_argcount, value.co_kwonlyargcount, value.co_flags
            names = value.co_names, value.co_varnames, value.co_freevars
            return value.co_code, value.co_exceptiontable, value.co_consts, shape, names
        reduced = self._pickler.reducer_override(value)
        if isinstance(value, type | FunctionType):
            name = f"{value.__module__}:{value.__qualname__}"
            if reduced is NotImplemented or value in _INTERPRETER_TYPES:
                self.homes.add(value.__module__)
                return [name]
            self.own_code.add(name)
            if isinstance(value, type):
                return name, type(value), value.__bases__, sorted(_namespace(value).items())
            return name, *self._function(value)
        if reduced is NotImplemented:
            if isinstance(value, ModuleType):
                self.modules.add(value.__name__)
            reducer = self._pickler.dispatch_table.get(type(value))
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):  # the name of a global, such as a compiled function
            self.modules.add(home := getattr(value, "__module__", None) or type(value).__module__)
            return home, reduced
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _function(self, function: FunctionType) -> Iterable[object]:
        used = {}
        for step in _instructions(function.__code__):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in function.__globals__:
                used[step.argval] = function.__globals__[step.argval]
            elif step.opname == "IMPORT_NAME":
                self.modules.add(step.argval)
        defaults = function.__defaults__, function.__kwdefaults__
        return function.__code__, defaults, function.__closure__, vars(function), used


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _namespace(owner: type | ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(owner).items() if name not in _INCIDENTAL}


def _place(module: object) -> str:
    """A module's file, or a plain folder's path. `getattr` could wake a lazy module."""
    attributes = vars(module) if type(module) is ModuleType else {}
    return str(attributes.get("__file__") or next(iter(attributes.get("__path__") or ()), ""))


#: The libraries whose version can change a result.
LIBRARIES = {
    "numpy": numpy.__version__,
    "scikit-learn": sklearn.__version__,
    "scipy": scipy.__version__,
}
VERSIONS = {"stsemi": __version__, **LIBRARIES}
_distributions = cache(metadata.packages_distributions)


def package_fingerprint(module: str) -> str:
    """Changes with the code that one of stsemi's modules runs, and with the libraries."""
    return digest(LIBRARIES, _codes(reachable({}, [module])[0]))


class MethodLoader:
    """The classes that one config uses. Loading a user's class runs its file."""

    def __init__(self, folder: Path):
        self._folder = folder.resolve()
        self.snapshot = Snapshot(self._folder)
        self._fingerprints: dict[str, str] = {}
        self._own = cache(package_fingerprint)

    def load(self, use: str) -> EstimatorSpec:
        """Load "package.module:Class" or "file.py:Class"."""
        module, _, attribute = use.rpartition(":")
        start, folders = {}, [self._folder]
        try:
            if module.endswith(".py"):
                path = (self._folder / module).resolve()
                # Its own name keeps v1/method.py apart from v2/method.py, and from any library.
                module = f"stsemi_file_{digest(module)[:12]}"
                start, folders = {module: Source(path, path.read_bytes())}, [path.parent, *folders]
            recipe = EstimatorSpec(f"{module}:{attribute}", {})
            self._remember(reachable(start, [module], folders)[0], folders)
            cls = _class_in(EstimatorSpec(f"{module}:", {}).load(), attribute)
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

    def pack(self, method: MethodSpec) -> PackedMethod:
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
            [self._own(name) for name in sorted({*built_in, *filter(is_stsemi_module, modules)})],
            [self._fingerprints[use] for use in plugins],
            _installed_code(libraries, homes),
        )
        foreign = (*plugins, *sorted(packed.own_code | homes))
        return PackedMethod(packed.pickled, digest(packed.digest, code), foreign)

    def _remember(self, sources: dict[str, Source], folders: list[Path]) -> None:
        for name, source in sources.items():
            if is_stsemi_module(name):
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
