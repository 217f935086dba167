"""Lets the fits on one fold do equal work once: a tree, a kernel matrix, a classifier's fit."""

import hashlib
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator


class _Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


Result = TypeVar("Result", bound=_Sized)

#: Room for the largest kernel matrix, and for smaller results beside it.
_MAX_BYTES = 300e6


class _Entry(NamedTuple):
    result: Any
    seconds: float


class Shelf:
    """Results by key. Past its size, it forgets the least recently used."""

    def __init__(self) -> None:
        #: How long earlier fits took over the results that the latest fit was given.
        self.spared_seconds = 0.0
        self._entries: dict[Hashable, _Entry] = {}
        self._counted: set[Hashable] = set()
        self._nbytes = 0

    @contextmanager
    def lent(self) -> Iterator[None]:
        """For the length of one fit, `shared` keeps its results here."""
        self.spared_seconds, self._counted = 0.0, set()
        token = _shelf.set(self)
        try:
            yield
        finally:
            _shelf.reset(token)

    def get(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        if (entry := self._entries.pop(key, None)) is None:
            started = time.perf_counter()
            entry = _Entry(compute(), time.perf_counter() - started)
            self._nbytes += entry.result.nbytes
        elif key not in self._counted:
            self.spared_seconds += entry.seconds
        self._counted.add(key)
        self._entries[key] = entry
        while self._nbytes > _MAX_BYTES:
            self._nbytes -= self._entries.pop(next(iter(self._entries))).result.nbytes
        return entry.result


_shelf: ContextVar[Shelf | None] = ContextVar("shelf", default=None)


def is_sharing() -> bool:
    return _shelf.get() is not None


def shared(compute: Callable[[], Result], *inputs: NDArray | Hashable) -> Result:
    """`compute()`, or its earlier result for equal `inputs`, which the caller must not change.

    The inputs name the work and all that it depends on. Arrays among them hold numbers.
    """
    if (shelf := _shelf.get()) is None:
        return compute()
    key = tuple(_digest(part) if isinstance(part, np.ndarray) else part for part in inputs)
    return shelf.get(key, compute)


def settings(estimator: BaseEstimator) -> str | None:
    """An unfitted classifier as an input to `shared`, or None if a parameter is no plain value."""
    parameters = vars(estimator)
    is_plain = all(isinstance(value, str | int | float | None) for value in parameters.values())
    return f"{type(estimator)}{parameters}" if is_plain else None


def _digest(array: NDArray) -> Hashable:
    return array.shape, array.dtype, hashlib.sha256(np.ascontiguousarray(array).data).digest()
