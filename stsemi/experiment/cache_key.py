"""Loading a config's estimators, pickling them for the workers, and hashing their code.

The hash is part of each fit's key in the store, so an edited method is computed again.

The user's classes and functions are pickled by value, so that a worker runs them as they are in
this process. This process must never unpickle them: cloudpickle would tie the live class to a
frozen copy of its globals.
"""

import dis
import hashlib
import inspect
import io
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from importlib import import_module, metadata
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, NoneType
from typing import Any, TypeVar

import cloudpickle
import numpy
import scipy
import sklearn
from sklearn.base import clone

from stsemi import __version__
from stsemi.errors import InputError, unknown_name
from stsemi.experiment.config import json_value
from stsemi.experiment.methods import EstimatorSpec, MethodSpec, built_in
from stsemi.experiment.user_code import (
    Snapshot,
    Source,
    describe_error,
    is_local,
    is_stsemi_module,
    reachable,
)

#: The libraries whose version can change a result.
LIBRARIES = {
    "numpy": numpy.__version__,
    "scikit-learn": sklearn.__version__,
    "scipy": scipy.__version__,
}
VERSIONS = {"stsemi": __version__, **LIBRARIES}
_distributions = cache(metadata.packages_distributions)

_Cached = type(cache(len))
#: Types that have no importable name, but are not pickled by value either.
_INTERPRETER_TYPES = [value for value in vars(types).values() if isinstance(value, type)]
#: Attributes that Python adds to a class or module. They can differ for the same code.
_IGNORED = {"__dict__", "__weakref__", "__doc__", "__firstlineno__", "__slotnames__"}
_IGNORED |= {"_abc_impl", "__annotations__", "__annotations_cache__", "__warningregistry__"}
_IGNORED |= {"__builtins__", "__loader__", "__spec__", "__cached__"}
# From Python 3.14, a function computes the annotations. It refers to the whole namespace.
_IGNORED |= {"__annotate__", "__annotate_func__", "__conditional_annotations__"}


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def package_fingerprint(module: str) -> str:
    """A hash of one of stsemi's modules, of all that it imports, and of the library versions."""
    return digest(LIBRARIES, _sorted_code(reachable({}, [module])[0]))


class MethodLoader:
    """Loads the estimators of one config. Loading a user's class runs its file."""

    def __init__(self, folder: Path):
        self.snapshot = Snapshot(folder.resolve())
        #: For each imported "module:Class", a hash of the code that it depends on.
        self._fingerprints: dict[str, str] = {}
        self._package_fingerprint = cache(package_fingerprint)

    def load(self, kind: str, use: Any) -> EstimatorSpec:
        """The "classifier" or "algorithm" that a config's `use` names or holds."""
        if not isinstance(use, str):
            _check_estimator(use, json_value(use))
            try:  # cloning drops the fitted attributes, which must not change the fingerprint
                return EstimatorSpec(clone(use, safe=False), {})
            except Exception as error:
                raise InputError(f"it cannot be cloned: {error}") from error
        if ":" in use:
            return EstimatorSpec(self._import(use, _class_in)[0], {})
        if "." in use:
            raise InputError(
                f"{use!r} names no class: write {{use: 'file.py:Class'}} or "
                "{use: 'package.module:Class'}"
            )
        return built_in(kind, use)

    def load_function(self, use: str) -> Callable:
        """The function that "file.py:function" or "package.module:function" names."""
        return self._import(use, _function_in)[1]

    def serialize(self, method: MethodSpec) -> MethodSpec:
        """The method with its `pickled`, `fingerprint` and `user_code` set."""
        pickler = _Pickler(file := io.BytesIO())
        pickler.dump(method)
        hasher = _ObjectHasher(pickler)
        objects = hasher.digest(method)

        # A class that is given by its name is not in the pickle.
        specs = filter(None, [method.algorithm, method.classifier])
        names = [spec.use for spec in specs if isinstance(spec.use, str)]
        imported = [name for name in names if name in self._fingerprints]
        modules = hasher.modules | hasher.defining_modules
        libraries = {name.partition(".")[0] for name in modules}
        libraries -= {"", "stsemi", *sys.stdlib_module_names}
        modules |= {name.partition(":")[0] for name in names if name not in imported}
        installed = {m for m in hasher.defining_modules if m.partition(".")[0] in libraries}
        fingerprint = digest(
            objects,
            [self._package_fingerprint(name) for name in sorted(filter(is_stsemi_module, modules))],
            [self._fingerprints[name] for name in imported],
            _installed_code(libraries, installed),
        )
        user_code = (*imported, *sorted(hasher.by_value | installed))
        return replace(
            method, pickled=file.getvalue(), fingerprint=fingerprint, user_code=user_code
        )

    def _import(self, use: str, find: Callable[[ModuleType, str], Any]) -> tuple[str, Any]:
        """Import a class or function from the snapshot. Return its importable name, and itself."""
        module, _, attribute = use.rpartition(":")
        start, folders = {}, [self.snapshot.root]
        try:
            if module.endswith(".py"):
                path = (self.snapshot.root / module).resolve()
                # A unique name keeps v1/method.py apart from v2/method.py, and from any library.
                module = f"stsemi_file_{digest(module)[:12]}"
                start, folders = {module: Source(path, path.read_bytes())}, [path.parent, *folders]
            self.snapshot.add(reachable(start, [module], folders)[0], folders)
            found = find(import_module(module), attribute)
            # The file may have extended sys.path, so that more of its imports can now be found.
            sources, libraries = reachable(start, [module], folders)
            self.snapshot.add(sources, folders)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"cannot load {use!r}: {describe_error(error)}") from error
        executed = {name: self.snapshot.sources.get(name, sources[name]) for name in sources}
        origin = getattr(found, "__module__", None) or module
        installed = {origin} if origin.partition(".")[0] in libraries else set()
        name = f"{module}:{attribute}"
        self._fingerprints[name] = digest(
            _sorted_code(executed), _installed_code(libraries, installed)
        )
        return name, found


def _class_in(module: ModuleType, name: str) -> type:
    if not hasattr(module, name):
        classes = [key for key, value in vars(module).items() if inspect.isclass(value)]
        raise InputError(unknown_name("class", name, classes))
    if not inspect.isclass(cls := getattr(module, name)):
        raise InputError(f"{name!r} is not a class")
    _check_estimator(cls, name)
    return cls


def _function_in(module: ModuleType, name: str) -> Callable:
    functions = {key: value for key, value in vars(module).items() if callable(value)}
    if name not in functions:
        raise InputError(unknown_name("function", name, functions))
    return functions[name]


def _check_estimator(estimator: object, name: object) -> None:
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise InputError(f"{name!r} is not a class or object with the methods fit and predict")


@contextmanager
def local_modules_by_value() -> Iterator[None]:
    """Pickle the user's imported modules by value within the block, like a notebook's cells."""
    paths = {name: _module_path(module) for name, module in list(sys.modules.items())}
    local = {name: path for name, path in paths.items() if is_local(path)}
    compiled = {n.partition(".")[0] for n, p in local.items() if p.endswith((".so", ".pyd"))}
    with ExitStack() as stack:
        for name in local.keys() - {"__main__"}:
            module = sys.modules[name]
            is_eligible = module.__name__ == name and name.partition(".")[0] not in compiled
            if is_eligible and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


class _Pickler(cloudpickle.Pickler):
    """Also pickles by value what cloudpickle cannot: caches, and circular imports."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, ModuleType):
            if obj.__name__ in cloudpickle.list_registry_pickle_by_value():
                return ModuleType, (obj.__name__,), _namespace(obj)
        elif isinstance(obj, cached_property):
            return cached_property, (obj.func,), {"attrname": obj.attrname}
        elif isinstance(obj, _Cached):
            module = obj.__module__
            if module == "__main__" or module in cloudpickle.list_registry_pickle_by_value():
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


class _ObjectHasher:
    """Hashes the values and code that a pickler sends, and collects the names that it meets.

    The pickle itself cannot be hashed, since it also holds file names, line numbers and ids.
    """

    def __init__(self, pickler: _Pickler):
        self._pickler = pickler
        # By id. The value is kept too, so that its id is not reused.
        self._seen: dict[int, tuple[object, str]] = {}
        #: The classes and functions that are pickled by value.
        self.by_value: set[str] = set()
        #: The modules that the code imports or refers to.
        self.modules: set[str] = set()
        #: The modules of the classes and functions that are pickled by name.
        self.defining_modules: set[str] = set()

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
                self.defining_modules.add(value.__module__)
                return [name]
            self.by_value.add(name)
            if isinstance(value, type):
                return name, type(value), value.__bases__, sorted(_namespace(value).items())
            return name, *self._function(value)
        if reduced is NotImplemented:
            if isinstance(value, ModuleType):
                self.modules.add(value.__name__)
            reducer = self._pickler.dispatch_table.get(type(value))
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):  # the name of a global, such as a compiled function
            self.modules.add(module := getattr(value, "__module__", None) or type(value).__module__)
            return module, reduced
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _function(self, function: FunctionType) -> Iterable[object]:
        used = {}
        for instruction in _instructions(function.__code__):
            if (
                instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME")
                and instruction.argval in function.__globals__
            ):
                used[instruction.argval] = function.__globals__[instruction.argval]
            elif instruction.opname == "IMPORT_NAME":
                self.modules.add(instruction.argval)
        defaults = function.__defaults__, function.__kwdefaults__
        return function.__code__, defaults, function.__closure__, vars(function), used


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _namespace(owner: type | ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(owner).items() if name not in _IGNORED}


def _module_path(module: object) -> str:
    """A module's file, or a namespace package's folder. `getattr` could trigger a lazy import."""
    attributes = vars(module) if type(module) is ModuleType else {}
    return str(attributes.get("__file__") or next(iter(attributes.get("__path__") or ()), ""))


def _sorted_code(sources: dict[str, Source]) -> list[tuple[str, bytes]]:
    return sorted((name, source.code) for name, source in sources.items())


def _installed_code(libraries: set[str], defining_modules: set[str]) -> object:
    """What identifies installed code: the libraries' versions, and the source of the modules."""
    files = [getattr(sys.modules.get(name), "__file__", None) for name in sorted(defining_modules)]
    sources = [Path(file).read_bytes() for file in files if file and file.endswith(".py")]
    return [(name, _versions(name)) for name in sorted(libraries)], sources


def _versions(library: str) -> list[str]:
    # The metadata comes first, since a method may not import the library until it is fitted.
    recorded = sorted(map(metadata.version, filter(None, _distributions().get(library, ()))))
    return recorded or [str(getattr(sys.modules.get(library), "__version__", ""))]


def code_used(spec: EstimatorSpec, snapshot: Snapshot) -> tuple[dict[str, str], str]:
    """For the manifest: the versions of the outside libraries that an estimator uses, and a hash
    of the user's own code in it, or "" if there is none.
    """
    with local_modules_by_value():
        hasher = _ObjectHasher(_Pickler(io.BytesIO()))
        objects = hasher.digest(spec)
    modules = hasher.modules | hasher.defining_modules
    code: list[object] = [objects] if hasher.by_value else []
    if isinstance(spec.use, str):
        module = spec.use.partition(":")[0]
        modules.add(module)
        if module in snapshot.sources and is_local(str(snapshot.sources[module].path)):
            start = {module: snapshot.sources[module]}
            sources, libraries = reachable(start, [module], snapshot.folders)
            modules |= libraries
            files = [
                snapshot.sources.get(n, s) for n, s in sources.items() if is_local(str(s.path))
            ]
            code += sorted(file.code.replace(b"\r\n", b"\n") for file in files)
    outside = {name.partition(".")[0] for name in modules}
    outside -= {"", "stsemi", "numpy", "scipy", "sklearn", *sys.stdlib_module_names}
    names = [name for top in outside for name in _distributions().get(top, ()) if name]
    return {name: metadata.version(name) for name in sorted(names)}, digest(*code) if code else ""
