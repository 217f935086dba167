"""What an experiment's config may say."""

import os
import re
from collections.abc import Callable
from dataclasses import fields
from itertools import product
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StrictInt,
    field_validator,
    model_validator,
)

from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.protocol import NoiseKind, Protocol
from stsemi.encoding import Scale
from stsemi.errors import unknown_name

_LONGEST_DEFAULT_NAME = 40
#: What the y of (X, y) can be, and no entry can.
_Labels = list | np.ndarray | pd.Series


def is_sweep(value: object) -> bool:
    return isinstance(value, dict) and "sweep" in value


def sweep_values(value: Any) -> list[Any]:
    """The values that a setting takes: a sweep's, or its only one."""
    return value["sweep"] if is_sweep(value) else [value]


def described(value: Any) -> Any:
    """A value for the result files: JSON, with any other object as a line of text."""
    value = _plain(value)
    if isinstance(value, dict):
        return {str(key): described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [described(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    text = getattr(value, "__qualname__", None) or repr(value)
    return " ".join(re.sub(r" at 0x\w+", "", text).split())


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if isinstance(value, np.generic) else value


def _valid_sweep(value: Any) -> Any:
    if not is_sweep(value):
        return value
    points = value["sweep"]
    points = list(points) if isinstance(points, tuple | range | np.ndarray) else points
    if len(value) > 1 or not isinstance(points, list) or not points:
        raise ValueError("write a sweep as {sweep: [value, value, ...]}")
    if len({repr(p) if isinstance(p, list | dict) else p for p in described(points)}) < len(points):
        raise ValueError("a value appears twice in the sweep")
    return {"sweep": [point.item() if isinstance(point, np.generic) else point for point in points]}


def _fractions(allow_zero: bool) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if isinstance(value, dict) and value and not is_sweep(value):
            raise ValueError(unknown_name("key", next(iter(value)), ["sweep"]))
        if isinstance(value, list):
            raise ValueError(f"for several values, write {{sweep: {value}}}")
        for point in sweep_values(value):
            is_number = isinstance(point, int | float) and not isinstance(point, bool)
            if not is_number or not 0 <= point <= 1 or (point == 0 and not allow_zero):
                span = "from 0 to 1" if allow_zero else "above 0 and at most 1"
                raise ValueError(f"must be a fraction {span} (10% is 0.1), not {point!r}")
        points = [float(point) for point in sweep_values(value)]
        return {"sweep": points} if is_sweep(value) else points[0]

    return check


def _printable(name: str) -> str:
    if not name.strip() or not name.isprintable() or len(name) > 200:
        raise ValueError("a name must be one line of at most 200 printable characters")
    return name


def _entries(given: Any) -> list[Any]:
    """A list of entries from one or many, in which each object has its key and a name."""
    is_pair = isinstance(given, tuple) and any(isinstance(part, _Labels) for part in given)
    many = given if isinstance(given, list | tuple) and not is_pair else [given]
    entries = list(map(_keyed, many))
    unnamed = [e for e in entries if isinstance(e, dict) and "name" not in e and _names(e)]
    plain, full = ([_names(entry)[at] for entry in unnamed] for at in (0, 1))
    for at, (entry, name, text) in enumerate(zip(unnamed, plain, full, strict=True)):
        if plain.count(name) > 1:
            tells_apart = full.count(text) == 1 and len(text) <= _LONGEST_DEFAULT_NAME
            name = text if tells_apart else f"{name} {plain[: at + 1].count(name)}"
        entry["name"] = name
    return entries


def _keyed(entry: Any) -> Any:
    if isinstance(entry, dict):
        return dict(entry)
    if isinstance(entry, pd.DataFrame | np.ndarray | tuple | Dataset):
        return {"data": entry}
    if isinstance(entry, os.PathLike):
        return {"path": entry}
    return {"use": entry} if hasattr(entry, "fit") else entry


def _names(entry: dict[str, Any]) -> tuple[str, ...]:
    """The name of the entry's object, if it has one, and a longer one that may tell two apart."""
    if not isinstance(use := entry.get("use", ""), str):
        return (use if isinstance(use, type) else type(use)).__name__, str(described(use))
    return ("data", "data") if "data" in entry else ()


Name = Annotated[str, AfterValidator(_printable)]
Sweepable = Annotated[Any, AfterValidator(_valid_sweep), PlainSerializer(described)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, given: Any) -> Any:
        if isinstance(given, str):
            given = {"name": given}
        if not isinstance(given, dict):
            raise ValueError(f"must be a name, or keys with values, not {given!r}")
        for key in given:
            if key not in cls.model_fields:
                hint = "; a parameter goes under 'params'" if "params" in cls.model_fields else ""
                raise ValueError(unknown_name("key", key, cls.model_fields) + hint)
        given = {key: _plain(value) for key, value in given.items()}
        return cls._implied(given) | given

    @classmethod
    def _implied(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Values for the keys that were left out, where they follow from the others."""
        return {}


class DatasetEntry(_Section, ReadOptions):
    """A catalog data set by `name`, a file or partition folder by `path`, or `data` in memory."""

    name: Name
    path: str | None = None
    data: Any = Field(None, exclude=True, repr=False)

    @property
    def is_users(self) -> bool:
        return self.path is not None or self.data is not None

    @classmethod
    def _implied(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"name": PurePath(str(given["path"])).stem} if "path" in given else {}

    @model_validator(mode="after")
    def _options_need_a_file(self) -> Self:
        if self.path is not None and self.data is not None:
            raise ValueError("give either 'path' or 'data'")
        if not self.is_users and (extra := sorted(self.model_fields_set - {"name", "path"})):
            raise ValueError(f"{extra[0]!r} applies only to a data set with a 'path'")
        return self


class ClassifierEntry(_Section):
    """`use` is a built-in name, `package.module:Class`, `file.py:Class`, a class or an object."""

    name: Name
    use: Annotated[Any, PlainSerializer(described)]
    params: dict[str, Sweepable] = {}

    @classmethod
    def _implied(cls, given: dict[str, Any]) -> dict[str, Any]:
        if "use" in given:
            return {"name": str(given["use"]).rpartition(":")[2]}
        if ":" in str(given.get("name")):
            raise ValueError(f"only the key 'use' runs code: write {{use: {given['name']!r}}}")
        return {"use": given.get("name")}


class AlgorithmEntry(ClassifierEntry):
    estimator_param: str | None = None


class Config(_Section):
    name: Name
    title: Name | None = None
    published: Literal["wu2018", "liu2020"] | None = None
    datasets: Annotated[list[DatasetEntry], BeforeValidator(_entries), Field(min_length=1)]
    classifiers: Annotated[list[ClassifierEntry], BeforeValidator(_entries), Field(min_length=1)]
    algorithms: Annotated[list[AlgorithmEntry], BeforeValidator(_entries), Field(min_length=1)]
    folds: Annotated[StrictInt, Field(ge=2)] = 10
    repeats: Annotated[StrictInt, Field(ge=1)] = 1
    labeled_ratio: Annotated[Sweepable, AfterValidator(_fractions(allow_zero=False))] = 0.1
    noise: Annotated[Sweepable, AfterValidator(_fractions(allow_zero=True))] = 0.0
    noise_kind: NoiseKind = "features"
    scale: Scale = "standard"
    seed: Annotated[StrictInt, Field(ge=0)] = 0
    blocks: Literal["folds", "datasets"] | None = None
    timeout: Annotated[float, Field(gt=0, le=1e7, strict=True)] | None = None

    def protocols(self, own_folds: int = 0) -> list[Protocol]:
        """One for each point of the sweeps. A data set's `own_folds` are the default, if any."""
        values = {field.name: sweep_values(getattr(self, field.name)) for field in fields(Protocol)}
        if own_folds and "folds" not in self.model_fields_set:
            values["folds"] = [own_folds]
        return [Protocol(*point) for point in product(*values.values())]

    @field_validator("name")
    @classmethod
    def _folder_name(cls, name: str) -> str:
        if re.search(r"[/\\:]", name) or not name.strip(". ") or len(name.encode()) > 200:
            raise ValueError(f"{name!r} must be usable as one folder's name, without / \\ or :")
        return name

    @field_validator("datasets", "classifiers", "algorithms")
    @classmethod
    def _distinct_names(cls, entries: list[Any]) -> list[Any]:
        seen = set()
        for entry in entries:
            if entry.name in seen:
                raise ValueError(f"the name {entry.name!r} appears twice; give each its own 'name'")
            seen.add(entry.name)
        return entries
