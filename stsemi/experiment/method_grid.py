"""The methods that a config compares: every algorithm × classifier × swept parameter."""

import inspect
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any, NamedTuple

from sklearn.base import clone
from sklearn.compose import ColumnTransformer

from stsemi.algorithms.base import SemiSupervisedClassifier
from stsemi.data.protocol import INNER_FOLDS
from stsemi.errors import InputError, unknown_name
from stsemi.experiment.cache_key import MethodLoader, check_estimator
from stsemi.experiment.config import (
    AlgorithmEntry,
    ClassifierEntry,
    is_tuned,
    json_value,
    sweep_values,
)
from stsemi.experiment.load_config import KeyPath, LoadedConfig
from stsemi.experiment.methods import (
    ALL_LABELS,
    EstimatorSpec,
    MethodSpec,
    base_parameter,
    built_in,
    parameters_of,
)
from stsemi.experiment.result_files import NO_CLASSIFIER
from stsemi.experiment.task import PackedMethod
from stsemi.experiment.user_code import is_stsemi_module


@dataclass(frozen=True)
class NamedMethod:
    """A method, and the names that it has in the tables."""

    classifier: str
    algorithm: str
    params: str
    method: MethodSpec
    packed: PackedMethod


class _Point(NamedTuple):
    """An entry at one point of its sweeps."""

    swept: dict[str, Any]
    #: A recipe for each combination of the tuned values, with these. One, if nothing is tuned.
    options: list[tuple[Any, dict[str, Any]]]


@dataclass(frozen=True)
class _Loaded:
    entry: ClassifierEntry
    where: KeyPath
    recipe: EstimatorSpec
    estimator_param: str | None = None

    @property
    def size(self) -> int:
        return prod(len(sweep_values(value)) for value in self.entry.params.values())

    @property
    def choices(self) -> int:
        return prod(len(value["tune"]) for value in self.entry.params.values() if is_tuned(value))

    def points(self, prefix: str = "") -> Iterator[_Point]:
        def prefixed(values: dict[str, Any]) -> dict[str, Any]:
            return {prefix + name: value for name, value in values.items()}

        for swept in self._grid("sweep"):
            options = []
            for tuned in self._grid("tune"):
                params = dict(
                    sorted((self.recipe.params | self.entry.params | swept | tuned).items())
                )
                options.append((replace(self.recipe, params=params), prefixed(tuned)))
            yield _Point(prefixed(swept), options)

    def _grid(self, key: str) -> Iterator[dict[str, Any]]:
        params = self.entry.params
        axes = {name: v[key] for name, v in params.items() if isinstance(v, dict) and key in v}
        return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


class MethodGrid:
    """Loads and checks a config's classes. It can be counted before it is listed."""

    def __init__(self, loaded: LoadedConfig, plugins: MethodLoader):
        self._error, self._plugins = loaded.error, plugins
        self.notes: list[str] = []
        self._classifiers = self._load_all("classifier", loaded.config.classifiers)
        self._algorithms = self._load_all("algorithm", loaded.config.algorithms)
        for algorithm in self._algorithms:
            if algorithm.entry.use == ALL_LABELS and loaded.config.protocol == "transductive":
                message = "would be given the labels that 'protocol: transductive' scores it on"
                raise self._error(algorithm.where, f"{ALL_LABELS} {message}; leave it out")

    def count(self) -> int:
        """The combinations of algorithm, classifier and parameters, swept or tuned."""
        return sum(points * choices for points, choices in self._sizes())

    def fits(self) -> int:
        """The most fits on one fold, with those that tuning makes."""
        return sum(n * (1 + INNER_FOLDS * choices * (choices > 1)) for n, choices in self._sizes())

    def _sizes(self) -> Iterator[tuple[int, int]]:
        bases = [(base.size, base.choices) for base in self._classifiers]
        for algorithm in self._algorithms:
            for size, choices in bases if algorithm.estimator_param else [(1, 1)]:
                yield algorithm.size * size, algorithm.choices * choices

    def __iter__(self) -> Iterator[NamedMethod]:
        bases, no_base = [], (NO_CLASSIFIER, _Point({}, [(None, {})]))
        for classifier in self._classifiers:
            for point in classifier.points("classifier."):
                self._packed(classifier, [("", MethodSpec(recipe)) for recipe, _ in point.options])
                bases.append((classifier.entry.name, point))
        for algorithm in self._algorithms:
            param, sees_all = algorithm.estimator_param, algorithm.entry.use == ALL_LABELS
            for point, (name, base) in product(algorithm.points(), bases if param else [no_base]):
                candidates = [
                    (_as_json(tuned | base_tuned), MethodSpec(recipe, base_recipe, param, sees_all))
                    for recipe, tuned in point.options
                    for base_recipe, base_tuned in base.options
                ]
                params = _as_json(point.swept | base.swept)
                yield NamedMethod(
                    name, algorithm.entry.name, params, *self._packed(algorithm, candidates)
                )

    def _load_all(self, kind: str, entries: list[Any]) -> list[_Loaded]:
        return [self._load(kind, entry, (f"{kind}s", at)) for at, entry in enumerate(entries)]

    def _load(self, kind: str, entry: ClassifierEntry, where: KeyPath) -> _Loaded:
        try:
            recipe = self._recipe(kind, entry.use)
        except InputError as error:
            raise self._error(where, error) from None
        for name in entry.params:
            self._check_parameter(recipe, name, (*where, "params", name))
        if isinstance(entry, AlgorithmEntry):
            return _Loaded(entry, where, recipe, self._estimator_param(entry, recipe, where))
        if entry.name == NO_CLASSIFIER:
            raise self._error(where, f"the name {NO_CLASSIFIER!r} stands for no classifier")
        if not hasattr(recipe.load(), "get_params"):
            message = "a classifier is cloned, so it needs get_params: inherit from BaseEstimator"
            raise self._error(where, message)
        return _Loaded(entry, where, recipe)

    def _recipe(self, kind: str, use: Any) -> EstimatorSpec:
        if not isinstance(use, str):
            check_estimator(use, json_value(use))
            try:  # what an object has learned is no part of the method
                return EstimatorSpec(clone(use, safe=False), {})
            except Exception as error:
                raise InputError(f"it cannot be cloned: {error}") from error
        if ":" in use:
            return self._plugins.load(use)
        if "." in use:
            raise InputError(
                f"{use!r} names no class: write {{use: 'file.py:Class'}} or "
                "{use: 'package.module:Class'}"
            )
        return built_in(kind, use)

    def _estimator_param(
        self, entry: AlgorithmEntry, recipe: EstimatorSpec, where: KeyPath
    ) -> str | None:
        name = entry.estimator_param or base_parameter(recipe.load())
        if name is None:
            if not is_stsemi_module(recipe.load().__module__):
                self.notes.append(
                    f"{entry.name} has no parameter 'estimator' or 'base_estimator', so it runs "
                    "without a base classifier. If it takes one, name it with 'estimator_param'."
                )
            return None
        self._check_parameter(recipe, name, (*where, "estimator_param"))
        if name in entry.params:
            message = "the base classifier comes from 'classifiers', not from 'params'"
            raise self._error((*where, "params", name), message)
        if (own := recipe.object_params().get(name)) is not None:
            self.notes.append(
                f"{entry.name} keeps its own {name}, {json_value(own)}, so it runs once, under the "
                f"classifier {NO_CLASSIFIER!r}. With {name}=None it takes each of 'classifiers'."
            )
            return None
        return name

    def _check_parameter(self, recipe: EstimatorSpec, name: str, where: KeyPath) -> None:
        parameters = inspect.signature(recipe.load()).parameters
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        if name not in (valid := [*parameters, *recipe.object_params()]) and not takes_any:
            raise self._error(where, unknown_name("parameter", name, valid))

    def _tried(self, loaded: _Loaded, method: MethodSpec) -> MethodSpec:
        """Build the method once, so that a mistake shows before any fit."""
        try:
            estimator = method.build(seed=0)
            if isinstance(estimator, SemiSupervisedClassifier):
                estimator.check_parameters()
        except (Exception, SystemExit) as error:
            hint = ""
            if "required" in str(error) and isinstance(loaded.entry, AlgorithmEntry):
                hint = "; if that is the base classifier, name it with 'estimator_param'"
            raise self._error((*loaded.where, "params"), f"{error}{hint}") from None
        parts = [estimator, method.classifier.build(seed=0)] if method.classifier else [estimator]
        held = [value for part in parts for value in parameters_of(part).values()]
        return replace(method, takes_frames=any(isinstance(v, ColumnTransformer) for v in held))

    def _packed(
        self, loaded: _Loaded, candidates: list[tuple[str, MethodSpec]]
    ) -> tuple[MethodSpec, PackedMethod]:
        """The only candidate, or a method that chooses among them."""
        tried = tuple((tuned, self._tried(loaded, method)) for tuned, method in candidates)
        method = tried[0][1]
        if len(tried) > 1:
            takes_frames = any(candidate.takes_frames for _, candidate in tried)
            method = replace(method, takes_frames=takes_frames, candidates=tried)
        try:
            return method, self._plugins.pack(method)
        except Exception as error:
            raise self._error(
                loaded.where,
                f"it cannot be sent to the worker processes: {error}. Make that object inside "
                "fit, or put the class in a file and write {'use': 'file.py:Class'}",
            ) from error


def _as_json(values: dict[str, Any]) -> str:
    return json.dumps(json_value(values), sort_keys=True, ensure_ascii=False) if values else ""
