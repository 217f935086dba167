"""The units of work, and what comes back from them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from stsemi.data.protocol import Protocol
from stsemi.encoding import Scale


class Fold(NamedTuple):
    """Everything that decides one training part, its labels and its test rows."""

    #: The data set's key in the plan.
    data: str
    protocol: Protocol
    repeat: int
    fold: int
    scale: Scale


class PackedMethod(NamedTuple):
    #: The `MethodSpec`, which only a worker unpickles.
    pickled: bytes
    #: Changes with anything in the method that a result depends on.
    fingerprint: str
    #: Names the code in it that is not built in. If there is any, it is a user's method.
    user_code: tuple[str, ...]


class MemoryNeed(NamedTuple):
    """The memory that a fit is known to allocate, and how to need less."""

    size: int
    way_out: str


class Fit(NamedTuple):
    key: str
    method: PackedMethod
    need: MemoryNeed
    #: It is no part of the key, as it changes no result.
    trace: bool = False


class Task(NamedTuple):
    """Fits on one fold. One worker does them in turn, and prepares the fold once."""

    fold: Fold
    fits: list[Fit]


@dataclass(frozen=True)
class FitResult:
    """A finished fit, as the store keeps it."""

    #: Test rows by true class (rows) and predicted class (columns).
    confusion: list[list[int]]
    n_labeled: int
    n_unlabeled: int
    #: Of the unlabeled rows whose label was hidden: how many there were, and were labeled right.
    n_hidden: int
    n_recovered: int
    #: How many unlabeled rows were trained on under each class, if the method tells.
    n_joined: list[int] | None
    seconds: float
    #: The local files that a user's method had read, as `reads.Reads`.
    reads: dict[str, str] = field(default_factory=dict)
    #: The values that tuning chose, as JSON.
    tuned: str = ""
    #: Of the pseudo-labels finally trained on: how many can be checked, and are right.
    n_pseudo: int = 0
    n_pseudo_right: int = 0
    #: As from `scored_rounds`, if the fit was traced.
    rounds: list[dict[str, Any]] | None = None
    #: A checksum of the predictions for the test rows and the unlabeled rows.
    predictions: str = ""
    #: For a user's method, the id of the run that last computed or verified this fit.
    verified_by: str = ""


class Outcome(NamedTuple):
    """Either `record` or `error` is set."""

    key: str
    record: FitResult | None = None
    error: str = ""
    warnings: tuple[str, ...] = ()


class Status(NamedTuple):
    """Where a long fit has got to."""

    key: str
    text: str


Event = Outcome | Status
