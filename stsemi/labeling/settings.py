"""The options that say how a table is labeled."""

from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from stsemi.algorithms.auto import SAMPLINGS
from stsemi.algorithms.suggest import MAX_SUGGESTIONS
from stsemi.errors import InputError
from stsemi.experiment.registry import ALL_LABELS, built_in, make_algorithm

AUTO = "auto"
MAX_SEED = 2**32 - 1

#: For each option: the types that it accepts, the plain type that is stored, and how to say so.
_TYPES: dict[str, tuple[Any, type, str]] = {
    "algorithm": (str, str, "the name of an algorithm"),
    "classifier": (str | None, str, "the name of a classifier"),
    "seed": (Integral, int, "an integer"),
    "min_confidence": (Real, float, "a number from 0 to 1"),
    "suggest": (Integral, int, "a whole number of rows"),
    "audit": (Integral, int, "a whole number of rows"),
    "balanced": (bool | np.bool_, bool, "True or False"),
    "text_model": (str | Path | None, str, "the name or the folder of a model"),
    "sampling": (str, str, " or ".join(map(repr, SAMPLINGS))),
}


@dataclass(frozen=True)
class Settings:
    """The options of `stsemi label`. A wrong type or value raises `InputError`."""

    algorithm: str = AUTO
    classifier: str | None = None
    seed: int = 0
    min_confidence: float = 0.0
    suggest: int = 0
    audit: int = 0
    balanced: bool = False
    text_model: str | Path | None = None
    sampling: str = "unknown"

    def __post_init__(self) -> None:
        self._check_types()
        self._check_values()
        self._check_algorithm()

    def _check_types(self) -> None:
        for name, (accepted, plain, expected) in _TYPES.items():
            value = getattr(self, name)
            # To Python, True is also an integer.
            if not isinstance(value, accepted) or (isinstance(value, bool) and plain is not bool):
                raise InputError(f"`{name}` must be {expected}, not {type(value).__name__}")
            if value is not None:  # The report holds the settings, and JSON has no NumPy types.
                object.__setattr__(self, name, plain(value))

    def _check_values(self) -> None:
        if self.sampling not in SAMPLINGS:
            raise InputError(f"`sampling` must be {_TYPES['sampling'][2]}, not {self.sampling!r}")
        if not 0 <= self.seed <= MAX_SEED:
            raise InputError(f"`seed` must be an integer from 0 to {MAX_SEED}")
        if not 0 <= self.min_confidence <= 1:
            raise InputError("`min_confidence` must be a number from 0 to 1")
        if self.audit < 0:
            raise InputError("`audit` is a number of rows, and cannot be negative")
        if not 0 <= self.suggest <= MAX_SUGGESTIONS:
            raise InputError(f"`suggest` takes at least 0 and at most {MAX_SUGGESTIONS:,} rows")

    def _check_algorithm(self) -> None:
        name = self.algorithm
        if name == ALL_LABELS:
            raise InputError(f"{name} needs the labels that are missing; try supervised or auto")
        built_in("algorithm", name)
        if self.classifier is not None:
            built_in("classifier", self.classifier)
            if "estimator" not in make_algorithm(name, self.classifier).get_params():
                raise InputError(
                    f"{name} takes no classifier; leave out `classifier`, or choose another "
                    "`algorithm`"
                )
        if self.balanced and name != AUTO:
            raise InputError(f"`balanced` works only with {AUTO}; leave out `algorithm`")
        if self.text_model is not None and name != AUTO:
            raise InputError(f"`text_model` works only with {AUTO}; leave out `algorithm`")
