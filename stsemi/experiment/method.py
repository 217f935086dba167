"""A recipe for an estimator, which any process can build."""

import inspect
from copy import deepcopy
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from stsemi.algorithms.learner import seed_unset


@dataclass(frozen=True)
class Part:
    """A class, as "module:Class", and the arguments to make it with."""

    use: str
    params: dict[str, Any]
    #: Whether the user named the class, which may then read their files.
    is_plugin: bool = False

    def load(self) -> Any:
        return resolve_name(self.use)

    def build(self, seed: int, **further: Any) -> Any:
        cls = self.load()
        # Stored parameters are shared between fits, so a method must get its own copy.
        arguments = deepcopy(self.params) | further
        if "random_state" in inspect.signature(cls).parameters:
            arguments.setdefault("random_state", seed)
        estimator = cls(**arguments)
        if hasattr(estimator, "get_params"):
            seed_unset(estimator, seed)
        return estimator


@dataclass(frozen=True)
class Method:
    """An algorithm, and the classifier that it takes through `estimator_param`, if any."""

    algorithm: Part
    classifier: Part | None = None
    estimator_param: str | None = None
    sees_all_labels: bool = False

    @property
    def plugins(self) -> tuple[str, ...]:
        return tuple(p.use for p in (self.algorithm, self.classifier) if p and p.is_plugin)

    def build(self, seed: int) -> Any:
        if self.classifier is None or self.estimator_param is None:
            return self.algorithm.build(seed)
        return self.algorithm.build(seed, **{self.estimator_param: self.classifier.build(seed)})


def base_parameter(cls: type) -> str | None:
    """The parameter through which `cls` takes its base classifier, by convention."""
    parameters = inspect.signature(cls).parameters
    return next((name for name in ("estimator", "base_estimator") if name in parameters), None)
