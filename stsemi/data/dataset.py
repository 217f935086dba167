"""A data set in the one form that the rest of the package reads."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from stsemi.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Split:
    """One fold, as row numbers of the data set."""

    train: Ints
    test: Ints
    #: Which of `train` keep their label, where the data set's own partition fixes that.
    labeled: Bools | None = None


@dataclass(frozen=True)
class Dataset:
    """Rows in the file's order. Nothing is imputed, encoded or scaled yet."""

    #: NaN is a missing value. A nominal column holds each value's place among its sorted values.
    X: Floats
    #: Each row's place in `classes`, or -1 where its label is blank.
    y: Ints
    #: The classes that occur, sorted.
    classes: tuple[str, ...]
    #: The name of each column of `X`.
    feature_names: tuple[str, ...]
    #: Which columns of `X` hold categories.
    nominal: Bools
    #: Columns that are not used, each with the reason.
    left_out: dict[str, str] = field(default_factory=dict)
    #: What else the user should know about how the file was read.
    notes: tuple[str, ...] = ()
    #: A partition folder's own folds.
    splits: tuple[Split, ...] = ()
    #: The share of labeled rows, where a partition folder fixes it.
    labeled_ratio: float | None = None
    #: By the name of each nominal feature, the values that its places in `X` stand for.
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    #: Each row's group, counted from 0, where `groups` names a column.
    groups: Ints | None = None

    def typed(self, rows: Floats) -> pd.DataFrame:
        """Rows of `X` as a table with the features' names, in which nominal ones are categories."""
        table = pd.DataFrame(rows, columns=list(self.feature_names), copy=False)
        return table.astype(dict.fromkeys(table.columns[self.nominal], "category"))

    def spelled_out(self, rows: Floats) -> pd.DataFrame:
        """Like `typed`, with the nominal features' own values in place of their numbers."""
        table = self.typed(rows)
        for name, levels in self.levels.items():
            table[name] = table[name].cat.set_categories(range(len(levels)))
            table[name] = table[name].cat.rename_categories(list(levels))
        return table

    @classmethod
    def of_numbers(
        cls, X: Floats, y: Ints, classes: Iterable[object], names: Iterable[str] = ()
    ) -> Self:
        """A data set without nominal features. They are called x1, x2, ... unless named."""
        names = tuple(names) or tuple(f"x{number + 1}" for number in range(X.shape[1]))
        return cls(
            X, y.astype(np.intp), tuple(map(str, classes)), names, np.zeros(len(names), bool)
        )

    @property
    def distinct_rows(self) -> Ints:
        """Each observation once. A partition folder holds it once for every fold."""
        if self.splits:
            return np.union1d(self.splits[0].train, self.splits[0].test)
        return np.arange(len(self.y))
