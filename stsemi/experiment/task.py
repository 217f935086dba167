"""The units of work, and what comes back from them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from stsemi.encoding import Scale
from stsemi.experiment.method import Method


@dataclass(frozen=True)
class Fold:
    """Everything that decides one training part and its test rows."""

    data: str  # the data set's checksum
    seed: int
    repeat: int
    fold: int
    folds: int
    noise: float
    noise_kind: str
    scale: Scale


class Fit(NamedTuple):
    key: str
    method: Method
    labeled_ratio: float


class Task(NamedTuple):
    """Fits on one fold. One worker does them in turn, and they share the fold's tree."""

    fold: Fold
    fits: list[Fit]


@dataclass(frozen=True)
class Record:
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


class Outcome(NamedTuple):
    """Either `record` or `error` is set."""

    key: str
    record: Record | None = None
    error: str = ""
    warnings: tuple[str, ...] = ()


class Status(NamedTuple):
    """Where a long fit has got to."""

    key: str
    text: str


Event = Outcome | Status
