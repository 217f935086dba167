"""Loading a config, with errors that name the key, and for a file also the line."""

import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from stsemi.errors import ConfigError, InputError, unknown_name
from stsemi.experiment.config import Config
from stsemi.experiment.yaml_file import Where, read_yaml
from stsemi.shipped import CONFIGS


class LoadedConfig(NamedTuple):
    config: Config
    #: Its file, unless it was given as a dict.
    path: Path | None
    #: Makes the error for a mistake at a key.
    error: Callable[[Where, object], ConfigError]

    @property
    def folder(self) -> Path:
        """Where its relative paths start."""
        return self.path.parent if self.path else Path()


def shipped_configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(CONFIGS.glob("*.yaml"))}


def load_config(
    given: str | os.PathLike[str] | Mapping[str, Any],
    repeats: int | None = None,
    name: str = "experiment",
) -> LoadedConfig:
    """Check a file, else the shipped config of that name, or a dict, by default called `name`."""
    lines: dict[Where, int] = {}
    if isinstance(given, Mapping):
        path, document = None, {"name": name, **given}
    elif isinstance(given, str | os.PathLike):
        document, lines = read_yaml(path := _find(os.fspath(given)))
        document = {"name": path.stem} | document
    else:
        raise InputError(f"`config` must be a name, a path or a dict, not {type(given).__name__}")
    error = partial(_located, path, document, lines)
    try:
        config = Config.model_validate(document | ({} if repeats is None else {"repeats": repeats}))
    except ValidationError as invalid:
        problems = [str(error(*_explain(problem))) for problem in invalid.errors()[:10]]
        raise ConfigError("\n".join(problems)) from None
    return LoadedConfig(config, path, error)


def _find(path_or_name: str) -> Path:
    path, shipped = Path(path_or_name), shipped_configs()
    if path.is_file():
        return path
    if path_or_name in shipped:
        return shipped[path_or_name]
    hint = f"the shipped config runs as {path.stem!r}"
    if path.stem not in shipped:
        hint = unknown_name("shipped config", path.stem, shipped)
    raise InputError(f"{path}: no such file; {hint}")


def _located(
    path: Path | None, value: Any, lines: dict[Where, int], where: Where, message: object
) -> ConfigError:
    key, line = "", ""
    for depth, step in enumerate(where, start=1):
        if not isinstance(value, dict | list):
            break
        key += f"[{step}]" if isinstance(step, int) else f".{step}"
        line = f", line {lines[where[:depth]]}" if where[:depth] in lines else line
        value = (value if isinstance(value, dict) else dict(enumerate(value))).get(step, value)
    place = f"{path}{line}" if path else ""
    return ConfigError(": ".join(filter(None, [place, key.lstrip("."), str(message)])))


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
