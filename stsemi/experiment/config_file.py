"""Reading a config file, with errors that name the file, the line and the key."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from stsemi.errors import ConfigError, InputError, unknown_name
from stsemi.experiment.config import Config
from stsemi.experiment.scalars import Loader, interpreted
from stsemi.shipped import CONFIGS

MAX_BYTES = 100_000
#: Keys and values, with every alias counted as often as it is used.
MAX_NODES = 100_000
MAX_DEPTH = 50

Where = tuple[str | int, ...]


@dataclass(frozen=True)
class ConfigFile:
    path: Path
    config: Config
    _root: yaml.Node

    def error(self, where: Where, message: object) -> InputError:
        """The error for a mistake at a key, such as ("algorithms", 2, "params")."""
        return ConfigError(_located(self.path, self._root, where, str(message)))


def shipped_configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CONFIGS.glob("*.yaml"))}


def load_config(path_or_name: str, repeats: int | None = None) -> ConfigFile:
    """Read a config file, or else the shipped config of that name."""
    path = Path(path_or_name)
    if not path.is_file():
        shipped = shipped_configs()
        if path_or_name not in shipped:
            hint = f"the shipped config runs as {path.stem!r}"
            if path.stem not in shipped:
                hint = unknown_name("shipped config", path.stem, shipped)
            raise InputError(f"{path}: no such file; {hint}")
        path = shipped[path_or_name]
    root, document = _parse(path)
    overrides = {} if repeats is None else {"repeats": repeats}
    try:
        config = Config.model_validate({"name": path.stem} | document | overrides)
    except ValidationError as error:
        problems = [_located(path, root, *_explain(problem)) for problem in error.errors()[:10]]
        raise InputError("\n".join(problems)) from None
    return ConfigFile(path, config, root)


def _parse(path: Path) -> tuple[yaml.Node, dict[str, Any]]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"the file is larger than a config's limit of {MAX_BYTES:,} bytes")
        loader = Loader(path.read_bytes())
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise ValueError("a config needs the keys datasets, classifiers and algorithms")
        _check_nodes(root)
        return root, interpreted(loader.construct_document(root))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raise InputError(f"{path}{line}: not valid YAML: {problem}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML; save it as UTF-8 text ({error})") from None
    except RecursionError:
        raise InputError(f"{path}: nested past the limit of {MAX_DEPTH} levels") from None
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None


def _check_nodes(root: yaml.Node) -> None:
    """Refuse duplicate keys, and aliases that expand past the limits, before anything is built."""
    waiting, seen = [(root, 1)], 1
    while waiting:
        node, depth = waiting.pop()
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
        waiting += [(child, depth + 1) for child in children]


def _check_keys(keys: list[yaml.ScalarNode]) -> None:
    seen = set()
    for key in keys:
        if key.value in seen:
            raise yaml.MarkedYAMLError(
                problem=f"duplicate key {key.value!r}", problem_mark=key.start_mark
            )
        seen.add(key.value)


def _explain(problem: Any) -> tuple[Where, str]:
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


def _located(path: Path, node: yaml.Node, where: Where, message: str) -> str:
    key, line = "", ""
    for step in where:
        if isinstance(node, yaml.SequenceNode):
            children = {place: (child, child) for place, child in enumerate(node.value)}
        elif isinstance(node, yaml.MappingNode):
            children = {name.value: (name, child) for name, child in node.value}
        else:
            break
        key += f"[{step}]" if isinstance(step, int) else f".{step}"
        if step in children:
            start, node = children[step]
            line = f", line {start.start_mark.line + 1}"
    return f"{path}{line}: " + ": ".join(filter(None, [key.lstrip("."), message]))
