"""How to make a method's estimator, in any process."""

import inspect
from copy import deepcopy
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from sklearn.base import clone

from stsemi.algorithms.learner import seed_unset


@dataclass(frozen=True)
class Recipe:
    """A class, its name as "module:Class" or an object to clone, and the parameters to set."""

    use: Any
    params: dict[str, Any]

    @property
    def is_object(self) -> bool:
        return not isinstance(self.use, str | type)

    def load(self) -> Any:
        """The class."""
        if self.is_object:
            return type(self.use)
        return resolve_name(self.use) if isinstance(self.use, str) else self.use

    def own_params(self) -> dict[str, Any]:
        """The parameters that an object comes with, nested ones included."""
        return parameters_of(self.use) if self.is_object else {}

    def build(self, seed: int, **further: Any) -> Any:
        cls = self.load()
        # Stored parameters are shared between fits, so a method must get its own copy.
        arguments = deepcopy(self.params) | further
        seeding = inspect.signature(cls).parameters.get("random_state")
        if seeding and self.own_params().get("random_state") in (None, seeding.default):
            arguments.setdefault("random_state", seed)
        if not self.is_object:
            estimator = cls(**arguments)
        elif hasattr(estimator := clone(self.use, safe=False), "set_params"):
            estimator.set_params(**arguments)
        else:
            vars(estimator).update(arguments)
        if hasattr(estimator, "get_params"):
            seed_unset(estimator, seed)
        return estimator


@dataclass(frozen=True)
class Method:
    """An algorithm, and the classifier that it takes through `estimator_param`, if any."""

    algorithm: Recipe
    classifier: Recipe | None = None
    estimator_param: str | None = None
    sees_all_labels: bool = False
    #: Whether it picks columns by name, and so gets its rows as a DataFrame.
    takes_frames: bool = False
    #: What tuning chooses from, if anything: each method with its tuned values as JSON.
    candidates: tuple[tuple[str, "Method"], ...] = ()

    def build(self, seed: int) -> Any:
        if self.classifier is None or self.estimator_param is None:
            return self.algorithm.build(seed)
        return self.algorithm.build(seed, **{self.estimator_param: self.classifier.build(seed)})


def parameters_of(estimator: Any) -> dict[str, Any]:
    return estimator.get_params() if hasattr(estimator, "get_params") else vars(estimator)


def base_parameter(cls: type) -> str | None:
    """The parameter through which `cls` takes its base classifier, by convention."""
    parameters = inspect.signature(cls).parameters
    return next((name for name in ("estimator", "base_estimator") if name in parameters), None)
