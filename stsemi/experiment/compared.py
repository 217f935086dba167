"""The methods that a config compares: every algorithm × classifier × swept parameter."""

import inspect
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

from sklearn.base import clone
from sklearn.compose import ColumnTransformer

from stsemi.algorithms.base import SemiSupervisedClassifier
from stsemi.errors import InputError, unknown_name
from stsemi.experiment.config import (
    AlgorithmEntry,
    ClassifierEntry,
    described,
    is_sweep,
    sweep_values,
)
from stsemi.experiment.config_file import LoadedConfig
from stsemi.experiment.method import Method, Recipe, base_parameter, parameters_of
from stsemi.experiment.plugins import Plugins, check_estimator
from stsemi.experiment.registry import ALL_LABELS, built_in
from stsemi.experiment.results import NO_CLASSIFIER
from stsemi.experiment.sources import is_ours
from stsemi.experiment.task import PackedMethod
from stsemi.experiment.yaml_file import Where


@dataclass(frozen=True)
class NamedMethod:
    """A method, and the names that it has in the tables."""

    classifier: str
    algorithm: str
    params: str
    method: Method
    packed: PackedMethod


@dataclass(frozen=True)
class _Loaded:
    entry: ClassifierEntry
    where: Where
    recipe: Recipe
    estimator_param: str | None = None

    @property
    def size(self) -> int:
        return prod(len(sweep_values(value)) for value in self.entry.params.values())

    def points(self, prefix: str = "") -> Iterator[tuple[Recipe, dict[str, Any]]]:
        """The recipe at each point of its sweeps, with the swept values."""
        params = self.entry.params
        for values in product(*map(sweep_values, params.values())):
            chosen = dict(zip(params, values, strict=True))
            swept = {prefix + name: chosen[name] for name in params if is_sweep(params[name])}
            in_order = dict(sorted((self.recipe.params | chosen).items()))
            yield replace(self.recipe, params=in_order), swept


class ComparedMethods:
    """Loads and checks a config's classes. It can be counted before it is listed."""

    def __init__(self, loaded: LoadedConfig, plugins: Plugins):
        self._error, self._plugins = loaded.error, plugins
        self.notes: list[str] = []
        self._classifiers = self._load_all("classifier", loaded.config.classifiers)
        self._algorithms = self._load_all("algorithm", loaded.config.algorithms)

    def count(self) -> int:
        classifiers = sum(loaded.size for loaded in self._classifiers)
        return sum(a.size * (classifiers if a.estimator_param else 1) for a in self._algorithms)

    def __iter__(self) -> Iterator[NamedMethod]:
        bases: list[tuple[str, Recipe | None, dict[str, Any]]] = []
        for classifier in self._classifiers:
            for recipe, swept in classifier.points("classifier."):
                self._tried(classifier, Method(recipe))
                bases.append((classifier.entry.name, recipe, swept))
        for algorithm in self._algorithms:
            own_bases = bases if algorithm.estimator_param else [(NO_CLASSIFIER, None, {})]
            for (recipe, swept), (name, base, base_swept) in product(algorithm.points(), own_bases):
                sees_all = algorithm.entry.use == ALL_LABELS
                method = Method(recipe, base, algorithm.estimator_param, sees_all)
                point = described(swept | base_swept)
                params = json.dumps(point, sort_keys=True, ensure_ascii=False) if point else ""
                yield NamedMethod(
                    name, algorithm.entry.name, params, *self._tried(algorithm, method)
                )

    def _load_all(self, kind: str, entries: list[Any]) -> list[_Loaded]:
        return [self._load(kind, entry, (f"{kind}s", at)) for at, entry in enumerate(entries)]

    def _load(self, kind: str, entry: ClassifierEntry, where: Where) -> _Loaded:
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

    def _recipe(self, kind: str, use: Any) -> Recipe:
        if not isinstance(use, str):
            check_estimator(use, described(use))
            try:  # what an object has learned is no part of the method
                return Recipe(clone(use, safe=False), {})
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

    def _estimator_param(self, entry: AlgorithmEntry, recipe: Recipe, where: Where) -> str | None:
        name = entry.estimator_param or base_parameter(recipe.load())
        if name is None:
            if not is_ours(recipe.load().__module__):
                self.notes.append(
                    f"{entry.name} has no parameter 'estimator' or 'base_estimator', so it runs "
                    "without a base classifier. If it takes one, name it with 'estimator_param'."
                )
            return None
        self._check_parameter(recipe, name, (*where, "estimator_param"))
        if name in entry.params:
            message = "the base classifier comes from 'classifiers', not from 'params'"
            raise self._error((*where, "params", name), message)
        if (own := recipe.own_params().get(name)) is not None:
            self.notes.append(
                f"{entry.name} keeps its own {name}, {described(own)}, so it runs once, under the "
                f"classifier {NO_CLASSIFIER!r}. With {name}=None it takes each of 'classifiers'."
            )
            return None
        return name

    def _check_parameter(self, recipe: Recipe, name: str, where: Where) -> None:
        parameters = inspect.signature(recipe.load()).parameters
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        if name not in (valid := [*parameters, *recipe.own_params()]) and not takes_any:
            raise self._error(where, unknown_name("parameter", name, valid))

    def _tried(self, loaded: _Loaded, method: Method) -> tuple[Method, PackedMethod]:
        """Build and pack the method once, so that a mistake shows before any fit."""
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
        method = replace(method, takes_frames=any(isinstance(v, ColumnTransformer) for v in held))
        try:
            return method, self._plugins.pack(method)
        except Exception as error:
            raise self._error(
                loaded.where,
                f"it cannot be sent to the worker processes: {error}. Make that object inside "
                "fit, or put the class in a file and write {'use': 'file.py:Class'}",
            ) from error
