"""Loading a config from YAML or a dict, with errors that name the key and the line.

An unquoted YAML value is interpreted by the type of its key. YAML 1.1 would decide by the value
alone: 010 would be 8, 1:30 would be 90, and a column called No would be False.

Where a key does not expect text, numbers are decimal, so `seed: 010` is 10. `true`, `yes` and `on`
are true, and their opposites are false. `null` is no value, except in a list of words such as
`classes: [null]`.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from importlib.machinery import PathFinder
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError

from stsemi.errors import ConfigError, InputError, unknown_name
from stsemi.experiment.config import Config
from stsemi.files import CONFIGS

MAX_BYTES = 100_000
#: Keys and values, with every alias counted as often as it is used.
MAX_NODES = 100_000
MAX_DEPTH = 50
#: A config gives one of these, which replaces both in a config that it extends.
_LABEL_AMOUNTS = ("labeled_ratio", "labels_per_class")

#: The keys that lead to a value, such as ("algorithms", 2, "params").
KeyPath = tuple[str | int, ...]

_DIGITS = r"[0-9]+(_[0-9]+)*"
_SCALAR_PATTERNS: list[tuple[str, Any]] = [
    ("|~|null|Null|NULL", lambda _: None),
    ("true|True|TRUE|yes|Yes|YES|on|On|ON", lambda _: True),
    ("false|False|FALSE|no|No|NO|off|Off|OFF", lambda _: False),
    (rf"[-+]?{_DIGITS}", int),
    ("0x[0-9a-fA-F]+", lambda text: int(text, 16)),
    (rf"[-+]?({_DIGITS}\.?|({_DIGITS})?\.{_DIGITS})([eE][-+]?[0-9]+)?", float),
    (r"[-+]?\.(inf|Inf|INF|nan|NaN|NAN)", lambda text: float(text.replace(".", ""))),
]


class _Unquoted(str):
    """An unquoted YAML scalar, not interpreted yet."""


class _Loader(yaml.SafeLoader):
    """Safe YAML that leaves unquoted values for `_interpreted`."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def construct_unquoted(self, node: Any) -> _Unquoted:
        return _Unquoted(self.construct_scalar(node))

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        tag = node.tag.replace("tag:yaml.org,2002:", "!!")
        if node.tag not in self.yaml_constructors:
            problem = f"unknown tag {tag!r}; remove it, or put the value in quotes if it is text"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
        try:
            return super().construct_object(node, deep)
        except (AttributeError, LookupError, ValueError):  # PyYAML does not check tagged values
            problem = f"{node.value!r:.60} is not a valid value for the tag {tag!r}; remove the tag"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark) from None


_Loader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile("<<$"), ["<"])
_Loader.add_implicit_resolver("!unquoted", re.compile(""), None)
_Loader.add_constructor("!unquoted", _Loader.construct_unquoted)


def _interpreted(value: Any, annotation: Any) -> Any:
    """What `_Loader` read, with numbers, booleans and nulls where `annotation` means them."""
    if isinstance(value, list):  # a config may give one item for a list, so the two share a type
        return [_interpreted(item, annotation) for item in value]
    types = list(_allowed_types(annotation))
    if isinstance(value, dict):
        return dict(_entry(key, item, types) for key, item in value.items())
    if not isinstance(value, _Unquoted):
        return value
    text = str(value)
    parsed = next((read(text) for form, read in _SCALAR_PATTERNS if re.fullmatch(form, text)), text)
    if str not in types or not text:
        return parsed
    if parsed is None:  # only in a list of words is "null" a word
        return text if tuple in types and NoneType not in types else None
    is_padded = type(parsed) is int and str(parsed) != text  # 007 is a name, not a column number
    return parsed if type(parsed) in types and not is_padded else text


def _entry(key: Any, value: Any, types: list[Any]) -> tuple[Any, Any]:
    for allowed in types:
        if get_origin(allowed) is dict:
            return str(key), _interpreted(value, get_args(allowed)[1])
        if field := getattr(allowed, "model_fields", {}).get(key):
            return str(key), _interpreted(value, field.annotation)
    if Any in types:  # inside a parameter's value, as in class_weight: {0: 1, 1: 5}
        return _interpreted(key, list[int | str]), _interpreted(value, Any)
    return str(key), _interpreted(value, Any)


def _allowed_types(annotation: Any) -> Iterator[Any]:
    """The types that `annotation` allows, for a value or its items."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        yield from map(type, parts)
    elif origin in (None, dict):
        yield annotation
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            yield str  # a section may be just its name
    else:
        yield tuple if origin is list else origin
        for part in parts[:1] if origin is Annotated else parts:
            yield from _allowed_types(part)


def read_yaml(path: Path) -> tuple[dict[str, Any], dict[KeyPath, int]]:
    """The file's keys and values, and the line of each."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"the file is larger than a config's limit of {MAX_BYTES:,} bytes")
        loader = _Loader(path.read_bytes())
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise ValueError("a config needs the keys datasets, classifiers and algorithms")
        _check_nodes(root)
        return _interpreted(loader.construct_document(root), Config), dict(_lines(root, ()))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raise InputError(f"{path}{line}: not valid YAML: {problem}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML; save it as UTF-8 text ({error})") from None
    except RecursionError:
        raise InputError(f"{path}: nested past the limit of {MAX_DEPTH} levels") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None


def _check_nodes(root: yaml.Node) -> None:
    """Refuse duplicate keys, and aliases that expand past the limits, before anything is built."""
    pending, seen = [(root, 1)], 1
    while pending:
        node, depth = pending.pop()
        if isinstance(node, yaml.ScalarNode):
            continue
        children = node.value
        if isinstance(node, yaml.MappingNode):
            _check_keys([key for key, _ in node.value if isinstance(key, yaml.ScalarNode)])
            children = [child for pair in node.value for child in pair]
        seen += len(children)
        if seen > MAX_NODES:
            raise ValueError(f"its aliases expand past the limit of {MAX_NODES:,} values")
        if depth > MAX_DEPTH:
            raise ValueError(f"nested past the limit of {MAX_DEPTH} levels")
        pending += [(child, depth + 1) for child in children]


def _check_keys(keys: list[yaml.ScalarNode]) -> None:
    seen = set()
    for key in keys:
        if key.value in seen:
            raise yaml.MarkedYAMLError(
                problem=f"duplicate key {key.value!r}", problem_mark=key.start_mark
            )
        seen.add(key.value)


def _lines(node: yaml.Node, where: KeyPath) -> Iterator[tuple[KeyPath, int]]:
    for index, item in enumerate(() if isinstance(node, yaml.ScalarNode) else node.value):
        step, start, child = (
            (item[0].value, *item) if isinstance(item, tuple) else (index, item, item)
        )
        yield (*where, step), start.start_mark.line + 1
        yield from _lines(child, (*where, step))


class LoadedConfig(NamedTuple):
    config: Config
    #: Its file, unless it was given as a dict.
    path: Path | None
    #: Makes the error for a mistake at a key.
    error: Callable[[KeyPath, object], ConfigError]
    #: The files that it takes keys from through `extends`, the nearest first.
    extended: tuple[Path, ...] = ()

    @property
    def folder(self) -> Path:
        """The folder that its paths are relative to."""
        return self.path.parent if self.path else Path()


def shipped_configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CONFIGS.glob("*.yaml"))}


def load_config(
    given: str | os.PathLike[str] | Mapping[str, Any],
    repeats: int | None = None,
    name: str = "experiment",
) -> LoadedConfig:
    """Load a file, a shipped config or a dict. `name` is the default name for a dict."""
    lines: dict[KeyPath, int] = {}
    if isinstance(given, Mapping):
        path, document = None, {"name": name, **given}
    elif isinstance(given, str | os.PathLike):
        document, lines = read_yaml(path := _find(os.fspath(given)))
        document = {"name": path.stem} | document
    else:
        raise InputError(f"`config` must be a name, a path or a dict, not {type(given).__name__}")
    files = [_ConfigFile(path, document, lines)]
    while "extends" in files[-1].document:
        files.append(_extended(files))
    document, origins = _merged(files)

    def error(where: KeyPath, message: object) -> ConfigError:
        return origins.get(where[0] if where else "", files[0]).error(where, message)

    try:
        config = Config.model_validate(document | ({} if repeats is None else {"repeats": repeats}))
    except ValidationError as invalid:
        problems = [str(error(*_explain(problem))) for problem in invalid.errors()[:10]]
        raise ConfigError("\n".join(problems)) from None
    return LoadedConfig(config, path, error, tuple(file.path for file in files[1:] if file.path))


class _ConfigFile(NamedTuple):
    """One config's own keys, as written. A dict has no path and no lines."""

    path: Path | None
    document: dict[str, Any]
    lines: dict[KeyPath, int]

    @property
    def folder(self) -> Path:
        return self.path.parent if self.path else Path()

    def error(self, where: KeyPath, message: object) -> ConfigError:
        return _error_at(self.path, self.document, self.lines, where, message)


def _extended(files: list[_ConfigFile]) -> _ConfigFile:
    """The config that the last of `files` extends."""
    child, given = files[-1], files[-1].document["extends"]
    try:
        if not isinstance(given, str | os.PathLike):
            raise InputError(f"must be a shipped config's name or one path, not {given!r:.60}")
        path = _find(os.fspath(given), child.folder)
        if any(file.path and file.path.samefile(path) for file in files):
            raise InputError(f"this leads back to {path}, and a config cannot extend itself")
    except InputError as error:
        raise child.error(("extends",), error) from None
    return _ConfigFile(path, *read_yaml(path))


def _merged(files: list[_ConfigFile]) -> tuple[dict[str, Any], dict[str | int, _ConfigFile]]:
    """The keys of the first config and of those that it extends, and the file of each key."""
    document: dict[str, Any] = {}
    origins: dict[str | int, _ConfigFile] = {}
    for file in files:
        skipped = {"extends", *document}
        if file is not files[0]:
            skipped |= {"name", "title"}  # they describe the other experiment
        if any(document.get(key) is not None for key in _LABEL_AMOUNTS):
            skipped.update(_LABEL_AMOUNTS)
        protocol = file.document.get("protocol", "inductive")
        if document.get("protocol", protocol) != protocol:
            skipped.add("folds")
        for key in file.document:
            if key not in skipped:
                document[key], origins[key] = file.document[key], file
                if file.folder.resolve() != files[0].folder.resolve():
                    document[key] = _with_absolute_paths(file, key, document[key])
    return document, origins


def _with_absolute_paths(file: _ConfigFile, key: str, value: Any) -> Any:
    """A key's value for a config in another folder, so that its paths name the same files."""
    folder = file.folder.resolve()
    if isinstance(value, list):
        return [_with_absolute_paths(file, key, item) for item in value]
    if isinstance(value, dict) and key in ("datasets", "classifiers", "algorithms", "metrics"):
        paths = value.keys() & {"path", "use"}
        return value | {name: _with_absolute_paths(file, name, value[name]) for name in paths}
    if key == "path" and isinstance(value, str):
        return str(folder / value)
    if key in ("use", "metrics") and isinstance(value, str) and ":" in value:
        module = value.rpartition(":")[0]
        if module.endswith(".py"):
            return str(folder / value)
        if PathFinder.find_spec(module.partition(".")[0], [str(folder)]):
            raise ConfigError(
                f"{file.path}: {value!r} cannot be imported by a config in another folder; write "
                "it as 'file.py:Name', or put both configs in one folder"
            )
    return value


def _find(path_or_name: str, folder: Path = Path()) -> Path:
    path, shipped = folder / path_or_name, shipped_configs()
    if path.is_file():
        return path
    if path_or_name in shipped:
        return shipped[path_or_name]
    hint = f"the shipped config runs as {path.stem!r}"
    if path.stem not in shipped:
        hint = unknown_name("shipped config", path.stem, shipped)
    raise InputError(f"{path}: no such file; {hint}")


def _error_at(
    path: Path | None, value: Any, lines: dict[KeyPath, int], where: KeyPath, message: object
) -> ConfigError:
    key, line = "", ""
    for depth, step in enumerate(where, start=1):
        if not isinstance(value, dict | list):
            break
        key += f"[{step}]" if isinstance(step, int) else f".{step}"
        line = f", line {lines[where[:depth]]}" if where[:depth] in lines else line
        value = (value if isinstance(value, dict) else dict(enumerate(value))).get(step, value)
    location = f"{path}{line}" if path else ""
    return ConfigError(": ".join(filter(None, [location, key.lstrip("."), str(message)])))


def _explain(problem: Any) -> tuple[KeyPath, str]:
    where, context = problem["loc"], problem.get("ctx", {})
    if problem["type"] == "value_error":
        message = str(context["error"])
        unknown_key = re.match(r"unknown key '(.*?)'", message)
        return (*where, *(unknown_key.groups() if unknown_key else ())), message
    if problem["type"] == "literal_error":
        valid = re.findall(r"'(.*?)'", context["expected"])
        return where, unknown_name("value", problem["input"], valid)
    if problem["type"] == "missing":
        return where, "this key is required"
    return where, f"{problem['msg']}; got {problem['input']!r:.60}"
