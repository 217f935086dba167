"""The messages between a run and its workers: tasks to compute, and reports on them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from stsemi.data.protocol import Protocol
from stsemi.encoding import Scale


class Fold(NamedTuple):
    """Everything that determines one training set, its labels and its test set."""

    #: The data set's key in `Plan.data`.
    data: str
    protocol: Protocol
    repeat: int
    fold: int
    scale: Scale


class MemoryNeed(NamedTuple):
    """The bytes that a fit is known to allocate, and advice on how to need fewer."""

    size: int
    advice: str


class FitRequest(NamedTuple):
    """What a worker needs to know of a `Fit`. The method stays pickled until the fit starts."""

    key: str
    pickled_method: bytes
    user_code: tuple[str, ...]
    memory: MemoryNeed


class Task(NamedTuple):
    """Fits on the same fold. One worker prepares the fold once, and runs them in order."""

    fold: Fold
    fits: list[FitRequest]
    trace: bool


@dataclass(frozen=True)
class FitResult:
    """The result of one fit. The store keeps these fields as JSON, so their names are fixed."""

    #: The confusion matrix of the test set: true classes in rows, predictions in columns.
    confusion: list[list[int]]
    n_labeled: int
    n_unlabeled: int
    #: The number of unlabeled rows whose true class is known, and of those labeled correctly.
    n_hidden: int
    n_recovered: int
    #: The number of pseudo-labeled rows of each class, if the method has `labeled_iter_`.
    n_joined: list[int] | None
    seconds: float
    #: The checksums of the local files that a user's method read (see `file_deps`).
    reads: dict[str, str] = field(default_factory=dict)
    #: The values that tuning chose, as JSON.
    tuned: str = ""
    #: The number of final pseudo-labels whose true class is known, and of those that are correct.
    n_pseudo: int = 0
    n_pseudo_right: int = 0
    #: The result of `score_rounds`, if the fit was traced.
    rounds: list[dict[str, Any]] | None = None
    #: A checksum of the predictions for the test rows and the unlabeled rows.
    predictions: str = ""
    #: For a user's method, the id of the run that last computed or verified this fit.
    verified_by: str = ""
    #: The confusion matrix of the `n_hidden` rows.
    hidden_confusion: list[list[int]] = field(default_factory=list)
    #: The metrics that need the model's probabilities or decision values, by name.
    scores: dict[str, float] = field(default_factory=dict)


class Outcome(NamedTuple):
    """The end of a fit, with either a `result` or an `error`."""

    key: str
    result: FitResult | None = None
    error: str = ""
    warnings: tuple[str, ...] = ()
    #: If the error is an exception of the method, its traceback, without the machine's folders.
    traceback: str = ""


class Status(NamedTuple):
    """A progress message. It has no text when a fit starts, and no key if it is about the run."""

    key: str
    text: str


Event = Outcome | Status
