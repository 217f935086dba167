"""The schema of an experiment's config, as pydantic models."""

import os
import re
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from itertools import islice, product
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
    StrictBool,
    StrictInt,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.protocol import LabelSampling, NoiseKind, NoiseRows, Protocol, ProtocolKind
from stsemi.encoding import Scale
from stsemi.errors import unknown_name

#: In the manifest, for data or groups that came from no file.
IN_MEMORY = "<memory>"
MAX_FITS = 1_000_000
_MAX_DEFAULT_NAME_LENGTH = 40
#: The types of y in (X, y). They tell such a pair from a tuple of two entries.
_Labels = list | np.ndarray | pd.Series


def is_sweep(value: object) -> bool:
    return isinstance(value, dict) and "sweep" in value


def is_tuned(value: object) -> bool:
    return isinstance(value, dict) and "tune" in value


def sweep_values(value: Any) -> list[Any]:
    """The values that a setting takes: a sweep's, or its only one."""
    return value["sweep"] if is_sweep(value) else [value]


def json_value(value: Any) -> Any:
    """A value for the result files: JSON, with any other object as a line of text."""
    value = _python_value(value)
    if isinstance(value, dict):
        return {str(key): json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_value(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    text = getattr(value, "__qualname__", None) or repr(value)
    return " ".join(re.sub(r" at 0x\w+", "", text).split())


def _python_value(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if isinstance(value, np.generic) else value


def _valid_values(value: Any) -> Any:
    if not (is_sweep(value) or is_tuned(value)):
        return value
    key = "sweep" if is_sweep(value) else "tune"
    points, min_length = value[key], 1 if is_sweep(value) else 2
    if isinstance(points, list | tuple | range | np.ndarray):
        points = list(islice(points, MAX_FITS + 1))  # a range may not fit into memory
        if len(points) > MAX_FITS:
            raise ValueError(f"{key!r} has more values than the limit of {MAX_FITS:,} fits")
    is_list = isinstance(points, list) and not any(is_sweep(p) or is_tuned(p) for p in points)
    if len(value) > 1 or not is_list or len(points) < min_length:
        raise ValueError(f"write it as {{{key}: [value, value, ...]}}")
    if len({repr(p) if isinstance(p, list | dict) else p for p in json_value(points)}) < len(
        points
    ):
        raise ValueError(f"a value appears twice in {key!r}")
    return {key: [point.item() if isinstance(point, np.generic) else point for point in points]}


def _setting(check: Callable[[Any], Any], optional: bool = True) -> AfterValidator:
    return AfterValidator(partial(_check_setting, check=check, optional=optional))


def _check_setting(value: Any, *, check: Callable[[Any], Any], optional: bool = True) -> Any:
    """Apply `check` to a setting's value, or to each value of its sweep."""
    if isinstance(value, dict) and value and not is_sweep(value):
        raise ValueError(unknown_name("key", next(iter(value)), ["sweep"]))
    if isinstance(value, list):
        for point in value:  # suggest a sweep only if that would be valid
            check(point)
        raise ValueError(f"for several values, write {{sweep: {value}}}")
    if value is None and optional:
        return None
    points = list(map(check, sweep_values(value)))
    return {"sweep": points} if is_sweep(value) else points[0]


def _fraction(point: Any, allow_zero: bool = False) -> float:
    is_number = isinstance(point, int | float) and not isinstance(point, bool)
    if not is_number or not 0 <= point <= 1 or (point == 0 and not allow_zero):
        span = "from 0 to 1" if allow_zero else "above 0 and at most 1"
        raise ValueError(f"must be a fraction {span} (10% is 0.1), not {point!r}")
    return float(point)


def _count(point: Any, minimum: int = 1) -> int:
    if type(point) is not int or point < minimum:
        raise ValueError(f"must be a whole number from {minimum}, not {point!r}")
    return point


def _label_counts(value: Any) -> Any:
    """One count, a sweep of counts, or a count for each class by its name."""
    if isinstance(value, dict) and value and not any(isinstance(v, list) for v in value.values()):
        counts = {}
        for name, count in value.items():
            try:
                counts[str(name)] = _count(_python_value(count))
            except ValueError as error:
                raise ValueError(f"the count for the class {str(name)!r} {error}") from None
        return counts
    return _check_setting(value, check=_count)


def _printable(name: str) -> str:
    if not name.strip() or not name.isprintable() or len(name) > 200:
        raise ValueError("a name must be one line of at most 200 printable characters")
    return name


def _entries(given: Any) -> list[Any]:
    """Normalize one entry or several to a list, and give each object a distinct name."""
    is_pair = isinstance(given, tuple) and any(isinstance(part, _Labels) for part in given)
    many = given if isinstance(given, list | tuple) and not is_pair else [given]
    entries = list(map(_as_dict, many))
    unnamed = [e for e in entries if isinstance(e, dict) and "name" not in e and _default_names(e)]
    plain, full = ([_default_names(entry)[index] for entry in unnamed] for index in (0, 1))
    for index, (entry, name, text) in enumerate(zip(unnamed, plain, full, strict=True)):
        if plain.count(name) > 1:
            is_distinct = full.count(text) == 1 and len(text) <= _MAX_DEFAULT_NAME_LENGTH
            name = text if is_distinct else f"{name} {plain[: index + 1].count(name)}"
        entry["name"] = name
    return entries


def _as_dict(entry: Any) -> Any:
    if isinstance(entry, dict):
        return dict(entry)
    if isinstance(entry, pd.DataFrame | np.ndarray | tuple | Dataset):
        return {"data": entry}
    if isinstance(entry, os.PathLike):
        return {"path": entry}
    return {"use": entry} if hasattr(entry, "fit") else entry


def _default_names(entry: dict[str, Any]) -> tuple[str, ...]:
    """The name of the entry's object, if it has one, and a longer one that may tell two apart."""
    if not isinstance(use := entry.get("use", ""), str):
        return (use if isinstance(use, type) else type(use)).__name__, str(json_value(use))
    return ("data", "data") if "data" in entry else ()


Name = Annotated[str, AfterValidator(_printable)]
Sweepable = Annotated[Any, AfterValidator(_valid_values), PlainSerializer(json_value)]
_Share = Annotated[Sweepable, _setting(partial(_fraction, allow_zero=True), optional=False)]
#: Declaring the keys as text keeps a class name in a config file as typed, such as `No` or `01`.
_ByClass = Annotated[dict[str, Any] | Any, AfterValidator(_valid_values)]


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
        given = {key: _python_value(value) for key, value in given.items()}
        return cls._defaults(given) | given

    @classmethod
    def _defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Values for the keys that were left out, where they follow from the others."""
        return {}


class DatasetEntry(_Section, ReadOptions):
    """A catalog data set by `name`, a file or partition folder by `path`, `data` in memory,
    or an `openml` id.
    """

    name: Name
    #: A list holds KEEL partition folders with different shares of labeled rows.
    path: str | list[str] | None = None
    data: Any = Field(None, exclude=True, repr=False)
    openml: Annotated[StrictInt, Field(ge=1)] | None = None

    @property
    def is_user_data(self) -> bool:
        return any(source is not None for source in (self.path, self.data, self.openml))

    @classmethod
    def _defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        if isinstance(given.get("path"), list | tuple):
            if not given["path"] or "name" not in given:
                raise ValueError("a list in 'path' needs at least one folder, and a 'name'")
            return {}
        if "openml" in given:
            return {"name": f"openml-{given['openml']}"}
        return {"name": PurePath(str(given["path"])).stem} if "path" in given else {}

    @property
    def paths(self) -> list[str]:
        return [self.path] if isinstance(self.path, str) else self.path or []

    @field_validator("path", mode="before")
    @classmethod
    def _paths_as_text(cls, path: Any) -> Any:
        return list(map(_python_value, path)) if isinstance(path, list | tuple) else path

    @field_validator("groups", mode="wrap")
    @classmethod
    def _column_or_codes(cls, groups: Any, as_column: Callable[[Any], Any]) -> Any:
        """A value for each row becomes a tuple of codes."""
        if not pd.api.types.is_list_like(groups):
            return as_column(groups)
        if np.ndim(groups) != 1 or pd.isna(values := np.asarray(groups, object)).any():
            raise ValueError(
                "must be a column's name, or hold one value for each row, none missing"
            )
        return tuple(pd.factorize(values)[0].tolist())

    @field_serializer("groups")
    def _without_codes(self, groups: Any) -> Any:
        return IN_MEMORY if isinstance(groups, tuple) else groups

    @model_validator(mode="after")
    def _options_need_a_file(self) -> Self:
        if isinstance(self.groups, tuple) and self.data is None:
            raise ValueError("'groups' must name one column; a value for each row needs 'data'")
        if sum(source is not None for source in (self.path, self.data, self.openml)) > 1:
            raise ValueError("give only one of 'path', 'data' and 'openml'")
        if not self.is_user_data and (extra := sorted(self.model_fields_set - {"name", "path"})):
            raise ValueError(f"{extra[0]!r} applies only to a data set with a 'path'")
        return self


class ClassifierEntry(_Section):
    """`use` is a built-in name, `package.module:Class`, `file.py:Class`, a class or an object."""

    name: Name
    use: Annotated[Any, PlainSerializer(json_value)]
    params: dict[str, Sweepable] = {}
    #: What tables and figures call it: as plain text, and as LaTeX that is used as written.
    display: Name | None = None
    latex: Name | None = None

    @classmethod
    def _defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        if "use" in given:
            return {"name": str(given["use"]).rpartition(":")[2]}
        if ":" in str(given.get("name")):
            raise ValueError(f"only the key 'use' runs code: write {{use: {given['name']!r}}}")
        return {"use": given.get("name")}


class AlgorithmEntry(ClassifierEntry):
    estimator_param: str | None = None


class MetricEntry(_Section):
    """`use` is `file.py:function`, `package.module:function` or a function."""

    use: Annotated[Any, PlainSerializer(json_value)]
    name: str
    better: Literal["higher", "lower"] | None = None

    @classmethod
    def _defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        use = given.get("use")
        if not (callable(use) or (isinstance(use, str) and ":" in use)):
            raise ValueError(
                "name a function of your own, as 'file.py:function' or {use: 'file.py:function'}; "
                "the built-in metrics are always computed"
            )
        name = use.rpartition(":")[2] if isinstance(use, str) else getattr(use, "__name__", "")
        return {"name": name}

    @field_validator("name")
    @classmethod
    def _column_name(cls, name: str) -> str:
        if not name.isidentifier():
            raise ValueError("give the metric a 'name' of letters, digits and underscores")
        return name


def _metric_entries(given: Any) -> list[Any]:
    entries = given if isinstance(given, list | tuple) else [given]
    return [entry if isinstance(entry, dict) else {"use": entry} for entry in entries]


class Config(_Section):
    name: Name
    title: Name | None = None
    published: Literal["wu2018", "liu2020"] | None = None
    datasets: Annotated[list[DatasetEntry], BeforeValidator(_entries), Field(min_length=1)]
    classifiers: Annotated[list[ClassifierEntry], BeforeValidator(_entries), Field(min_length=1)]
    algorithms: Annotated[list[AlgorithmEntry], BeforeValidator(_entries), Field(min_length=1)]
    protocol: ProtocolKind = "inductive"
    folds: StrictInt = 10
    repeats: Annotated[StrictInt, Field(ge=1)] = 1
    labels_per_class: Annotated[_ByClass, AfterValidator(_label_counts)] = None
    labeled_ratio: Annotated[Sweepable, _setting(_fraction)] = 0.1
    label_sampling: LabelSampling = "stratified"
    unlabeled_ratio: _Share = 1.0
    unseen_classes: Annotated[Sweepable, _setting(partial(_count, minimum=0), optional=False)] = 0
    noise: _Share = 0.0
    noise_kind: NoiseKind = "features"
    noise_rows: NoiseRows = "training"
    duplicates: Literal["auto", "anywhere", "together"] = "auto"
    scale: Scale = "standard"
    seed: Annotated[StrictInt, Field(ge=0)] = 0
    blocks: Literal["folds", "datasets"] | None = None
    timeout: Annotated[float, Field(gt=0, le=1e7, strict=True)] | None = None
    trace: StrictBool = False
    metrics: Annotated[list[MetricEntry], BeforeValidator(_metric_entries)] = []

    @classmethod
    def _defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        folds = {"folds": 1} if given.get("protocol") == "transductive" else {}
        return folds | ({} if given.get("labels_per_class") is None else {"labeled_ratio": None})

    def protocols(self, own_folds: int = 0) -> list[Protocol]:
        """A protocol for each sweep point. A data set's `own_folds` are the default, if any."""
        values = {field.name: sweep_values(getattr(self, field.name)) for field in fields(Protocol)}
        if isinstance(counts := values["labels_per_class"][0], dict):
            values["labels_per_class"] = [tuple(sorted(counts.items()))]
        if own_folds and "folds" not in self.model_fields_set:
            values["folds"] = [own_folds]
        return [Protocol(*point) for point in product(*values.values())]

    @field_validator("folds")
    @classmethod
    def _folds_suit_the_protocol(cls, folds: int, others: ValidationInfo) -> int:
        if others.data.get("protocol") == "transductive" and folds != 1:
            raise ValueError("'protocol: transductive' has no folds; 'repeats' counts its draws")
        if others.data.get("protocol") == "inductive" and folds < 2:
            raise ValueError("must be at least 2; for no test part, use 'protocol: transductive'")
        return folds

    @field_validator("labeled_ratio")
    @classmethod
    def _ratio_or_count(cls, ratio: Any, others: ValidationInfo) -> Any:
        counts = others.data
        if "labels_per_class" in counts and (ratio is None) == (counts["labels_per_class"] is None):
            raise ValueError("give either 'labeled_ratio' or 'labels_per_class'")
        return ratio

    @field_validator("label_sampling")
    @classmethod
    def _random_needs_a_ratio(cls, sampling: str, others: ValidationInfo) -> str:
        if sampling == "random" and others.data.get("labels_per_class"):
            raise ValueError("'random' ignores the classes, so it needs 'labeled_ratio'")
        return sampling

    @field_validator("name")
    @classmethod
    def _folder_name(cls, name: str) -> str:
        if re.search(r"[/\\:]", name) or not name.strip(". ") or len(name.encode()) > 200:
            raise ValueError(f"{name!r} must be usable as one folder's name, without / \\ or :")
        return name

    @field_validator("datasets", "classifiers", "algorithms", "metrics")
    @classmethod
    def _distinct_names(cls, entries: list[Any]) -> list[Any]:
        seen = set()
        for entry in entries:
            if entry.name in seen:
                raise ValueError(f"the name {entry.name!r} appears twice; give each its own 'name'")
            seen.add(entry.name)
        return entries
