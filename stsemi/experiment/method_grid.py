"""Expanding a config into its methods: every algorithm × classifier × swept value."""

import inspect
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

from sklearn.compose import ColumnTransformer

from stsemi.algorithms.base import SemiSupervisedClassifier
from stsemi.data.protocol import INNER_FOLDS
from stsemi.errors import InputError, unknown_name
from stsemi.experiment.cache_key import MethodLoader
from stsemi.experiment.config import AlgorithmEntry, ClassifierEntry, json_value
from stsemi.experiment.load_config import KeyPath, LoadedConfig
from stsemi.experiment.methods import (
    ALL_LABELS,
    EstimatorSpec,
    MethodSpec,
    base_parameter,
    parameters_of,
)
from stsemi.experiment.result_files import NO_CLASSIFIER
from stsemi.experiment.user_code import is_stsemi_module

#: The prefix of a base classifier's parameters in the result files.
_BASE = "classifier."


class MethodGrid:
    """Loads and checks a config's estimators. Its methods can be counted before they are listed.

    Each pair of algorithm and classifier is a template: a `MethodSpec` whose parameters may still
    be {"sweep": [...]} or {"tune": [...]}.
    """

    def __init__(self, loaded: LoadedConfig, loader: MethodLoader):
        self._config, self._error, self._loader = loaded.config, loaded.error, loader
        self.notes: list[str] = []
        self._classifiers = [
            self._load_classifier(entry, ("classifiers", index))
            for index, entry in enumerate(self._config.classifiers)
        ]
        self._algorithms = [
            self._load_algorithm(entry, ("algorithms", index))
            for index, entry in enumerate(self._config.algorithms)
        ]
        #: By section and name, the values of the parameters that the config leaves out.
        self.defaults = {
            "classifiers": _defaults(self._config.classifiers, self._classifiers),
            "algorithms": _defaults(
                self._config.algorithms, [method.algorithm for method in self._algorithms]
            ),
        }

    def size(self) -> tuple[int, int]:
        """The number of parameter combinations, and the most fits per fold, tuning included."""
        n_combinations = n_fits = 0
        for template, _ in self._templates():
            swept, tuned = (prod(map(len, _axes(template, k).values())) for k in ("sweep", "tune"))
            n_combinations += swept * tuned
            n_fits += swept * (1 + INNER_FOLDS * tuned if tuned > 1 else 1)
        return n_combinations, n_fits

    def methods(self) -> list[MethodSpec]:
        # Each classifier is first tried alone, so that an error names its entry in the config.
        for index, classifier in enumerate(self._classifiers):
            list(self._expand(MethodSpec(classifier), ("classifiers", index)))
        return [method for pair in self._templates() for method in self._expand(*pair)]

    def _templates(self) -> Iterator[tuple[MethodSpec, KeyPath]]:
        for index, algorithm in enumerate(self._algorithms):
            where = ("algorithms", index)
            if algorithm.estimator_param is None:
                yield replace(algorithm, classifier_name=NO_CLASSIFIER), where
                continue
            for entry, classifier in zip(self._config.classifiers, self._classifiers, strict=True):
                yield replace(algorithm, classifier=classifier, classifier_name=entry.name), where

    def _expand(self, template: MethodSpec, where: KeyPath) -> Iterator[MethodSpec]:
        """A method for each combination of the swept values, checked and serialized."""
        for swept in _grid(template, "sweep"):
            candidates = tuple(
                self._checked(_with_values(template, swept, tuned), where)
                for tuned in _grid(template, "tune")
            )
            method = candidates[0]
            if len(candidates) > 1:
                takes_frames = any(candidate.takes_frames for candidate in candidates)
                method = replace(method, takes_frames=takes_frames, candidates=candidates)
            try:
                method = self._loader.serialize(method)
            except Exception as error:
                raise self._error(
                    where,
                    f"it cannot be sent to the worker processes: {error}. Create that object "
                    "inside fit, or put the class in a file and write {'use': 'file.py:Class'}",
                ) from error
            yield replace(
                method,
                algorithm_name=template.algorithm_name,
                classifier_name=template.classifier_name,
                swept=_as_json(swept),
            )

    def _checked(self, method: MethodSpec, where: KeyPath) -> MethodSpec:
        """Build the method once, to report invalid parameters early and to set `takes_frames`."""
        try:
            estimator = method.build(seed=0)
            if isinstance(estimator, SemiSupervisedClassifier):
                estimator.check_parameters()
        except (Exception, SystemExit) as error:
            hint = ""
            if "required" in str(error) and where[0] == "algorithms":
                hint = "; if that is the base classifier, name it with 'estimator_param'"
            raise self._error((*where, "params"), f"{error}{hint}") from None
        parts = [estimator, method.classifier.build(seed=0)] if method.classifier else [estimator]
        values = [value for part in parts for value in parameters_of(part).values()]
        return replace(method, takes_frames=any(isinstance(v, ColumnTransformer) for v in values))

    def _load_classifier(self, entry: ClassifierEntry, where: KeyPath) -> EstimatorSpec:
        spec = self._load("classifier", entry, where)
        if entry.name == NO_CLASSIFIER:
            raise self._error(where, f"the name {NO_CLASSIFIER!r} is reserved for no classifier")
        if not hasattr(spec.load(), "get_params"):
            message = "a classifier is cloned, so it needs get_params: inherit from BaseEstimator"
            raise self._error(where, message)
        return spec

    def _load_algorithm(self, entry: AlgorithmEntry, where: KeyPath) -> MethodSpec:
        spec, sees_all_labels = self._load("algorithm", entry, where), entry.use == ALL_LABELS
        if sees_all_labels and self._config.protocol == "transductive":
            message = "would be given the labels that 'protocol: transductive' scores it on"
            raise self._error(where, f"{ALL_LABELS} {message}; leave it out")
        parameter = self._estimator_param(entry, spec, where)
        return MethodSpec(spec, None, parameter, sees_all_labels, algorithm_name=entry.name)

    def _load(self, kind: str, entry: ClassifierEntry, where: KeyPath) -> EstimatorSpec:
        try:
            spec = self._loader.load(kind, entry.use)
        except InputError as error:
            raise self._error(where, error) from None
        for name in entry.params:
            self._check_parameter(spec, name, (*where, "params", name))
        # The entry's order is kept, since a tie in tuning goes to the first candidate.
        defaults = {name: value for name, value in spec.params.items() if name not in entry.params}
        return replace(spec, params=entry.params | defaults)

    def _estimator_param(
        self, entry: AlgorithmEntry, spec: EstimatorSpec, where: KeyPath
    ) -> str | None:
        """The parameter that takes each of the config's classifiers, if the algorithm uses them."""
        name = entry.estimator_param or base_parameter(spec.load())
        if name is None:
            if not is_stsemi_module(spec.load().__module__):
                self.notes.append(
                    f"{entry.name} has no parameter 'estimator' or 'base_estimator', so it runs "
                    "without a base classifier. If it takes one, name it with 'estimator_param'."
                )
            return None
        self._check_parameter(spec, name, (*where, "estimator_param"))
        if name in entry.params:
            message = "the base classifier comes from 'classifiers', not from 'params'"
            raise self._error((*where, "params", name), message)
        if (own := spec.object_params().get(name)) is not None:
            self.notes.append(
                f"{entry.name} keeps its own {name}, {json_value(own)}, so it runs once, under the "
                f"classifier {NO_CLASSIFIER!r}. With {name}=None it takes each of 'classifiers'."
            )
            return None
        return name

    def _check_parameter(self, spec: EstimatorSpec, name: str, where: KeyPath) -> None:
        parameters = inspect.signature(spec.load()).parameters
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        if name not in (valid := [*parameters, *spec.object_params()]) and not takes_any:
            raise self._error(where, unknown_name("parameter", name, valid))


def _defaults(entries: Sequence[ClassifierEntry], specs: list[EstimatorSpec]) -> dict[str, Any]:
    defaults = {}
    for entry, spec in zip(entries, specs, strict=True):
        parameters, own = inspect.signature(spec.load()).parameters.values(), spec.object_params()
        values = {
            p.name: own.get(p.name, p.default) for p in parameters if p.default is not p.empty
        }
        unset = {name: v for name, v in (values | spec.params).items() if name not in entry.params}
        defaults[entry.name] = json_value(unset)
    return defaults


def _axes(template: MethodSpec, key: str) -> dict[str, list[Any]]:
    """The values of each parameter that is written as {key: values}."""
    base = template.classifier.params if template.classifier else {}
    params = template.algorithm.params | {_BASE + name: value for name, value in base.items()}
    return {name: v[key] for name, v in params.items() if isinstance(v, dict) and key in v}


def _grid(template: MethodSpec, key: str) -> list[dict[str, Any]]:
    axes = _axes(template, key)
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def _with_values(template: MethodSpec, swept: dict[str, Any], tuned: dict[str, Any]) -> MethodSpec:
    """The template at one point of its grids, without its names."""
    values = swept | tuned

    def filled(spec: EstimatorSpec, prefix: str = "") -> EstimatorSpec:
        params = sorted(spec.params.items())  # so that their order changes no fingerprint
        return EstimatorSpec(spec.use, {name: values.get(prefix + name, v) for name, v in params})

    return MethodSpec(
        filled(template.algorithm),
        filled(template.classifier, _BASE) if template.classifier else None,
        template.estimator_param,
        template.sees_all_labels,
        tuned=_as_json(tuned),
    )


def _as_json(values: dict[str, Any]) -> str:
    return json.dumps(json_value(values), sort_keys=True, ensure_ascii=False) if values else ""
