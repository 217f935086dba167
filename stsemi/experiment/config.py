"""What an experiment's config may say."""

import re
from collections.abc import Callable
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StrictInt,
    field_validator,
    model_validator,
)

from stsemi.data.options import ReadOptions
from stsemi.encoding import Scale
from stsemi.errors import unknown_name


def is_sweep(value: object) -> bool:
    return isinstance(value, dict) and "sweep" in value


def sweep_values(value: Any) -> list[Any]:
    """The values that a setting takes: a sweep's, or its only one."""
    return value["sweep"] if is_sweep(value) else [value]


def _valid_sweep(value: Any) -> Any:
    if is_sweep(value):
        points = value["sweep"]
        if len(value) > 1 or not isinstance(points, list) or not points:
            raise ValueError("write a sweep as {sweep: [value, value, ...]}")
        if len({repr(p) if isinstance(p, list | dict) else p for p in points}) < len(points):
            raise ValueError("a value appears twice in the sweep")
    return value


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


def _one_or_many(value: object) -> object:
    return [value] if isinstance(value, str | dict) else value


Name = Annotated[str, AfterValidator(_printable)]
Sweepable = Annotated[JsonValue, AfterValidator(_valid_sweep)]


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
        return cls._implied(given) | given

    @classmethod
    def _implied(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Values for the keys that were left out, where they follow from the others."""
        return {}


class DatasetEntry(_Section, ReadOptions):
    """A catalog data set by `name`, or a file or partition folder by `path`."""

    name: Name
    path: str | None = None

    @classmethod
    def _implied(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"name": PurePath(str(given["path"])).stem} if "path" in given else {}

    @model_validator(mode="after")
    def _options_need_a_file(self) -> Self:
        if self.path is None and (extra := sorted(self.model_fields_set - {"name", "path"})):
            raise ValueError(f"{extra[0]!r} applies only to a data set with a 'path'")
        return self


class ClassifierEntry(_Section):
    """`use` is a built-in name, `package.module:Class` or `file.py:Class`."""

    name: Name
    use: str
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
    datasets: Annotated[list[DatasetEntry], BeforeValidator(_one_or_many), Field(min_length=1)]
    classifiers: Annotated[
        list[ClassifierEntry], BeforeValidator(_one_or_many), Field(min_length=1)
    ]
    algorithms: Annotated[list[AlgorithmEntry], BeforeValidator(_one_or_many), Field(min_length=1)]
    folds: Annotated[StrictInt, Field(ge=2)] = 10
    repeats: Annotated[StrictInt, Field(ge=1)] = 1
    labeled_ratio: Annotated[Sweepable, AfterValidator(_fractions(allow_zero=False))] = 0.1
    noise: Annotated[Sweepable, AfterValidator(_fractions(allow_zero=True))] = 0.0
    noise_kind: Literal["features", "labels"] = "features"
    scale: Scale = "standard"
    seed: Annotated[StrictInt, Field(ge=0)] = 0
    blocks: Literal["folds", "datasets"] | None = None
    timeout: Annotated[float, Field(gt=0, le=1e7, strict=True)] | None = None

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
