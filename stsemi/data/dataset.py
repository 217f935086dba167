"""`Dataset`, the form in which the rest of the package receives data."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from stsemi.arrays import Bools, Floats, Ints
from stsemi.encoding import Kind
from stsemi.encoding.encoder import FreeText

KIND_WORDS = {"number": "numeric", "category": "nominal", "date": "date", "text": "text"}


@dataclass(frozen=True)
class Split:
    """One fold, as row numbers of the data set."""

    train: Ints
    test: Ints
    #: Which of `train` keep their label, where the data set's own partition fixes that.
    labeled: Bools | None = None
    #: The share of labeled rows of the partition folder that fixes `labeled`.
    labeled_ratio: float | None = None


@dataclass(frozen=True)
class Dataset:
    """Rows in the file's order. Nothing is imputed, encoded or scaled yet."""

    #: NaN is a missing value. A nominal column holds the index of each value in `levels`.
    X: Floats
    #: Each row's index in `classes`, or -1 where its label is blank.
    y: Ints
    #: The classes that occur, sorted.
    classes: tuple[str, ...]
    #: The name of each column of `X`.
    feature_names: tuple[str, ...]
    #: Which columns of `X` hold codes of categories, dates or texts.
    nominal: Bools
    #: Columns that are not used, each with the reason.
    left_out: dict[str, str] = field(default_factory=dict)
    #: What else the user should know about how the file was read.
    notes: tuple[str, ...] = ()
    #: A partition folder's own folds, or those of several folders in turn.
    splits: tuple[Split, ...] = ()
    #: The share of labeled rows, where a single partition folder fixes it.
    labeled_ratio: float | None = None
    #: By the name of each nominal feature, the values that its codes in `X` stand for.
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    #: Each row's group, counted from 0, where `groups` names a column.
    groups: Ints | None = None
    #: The nominal features whose levels are dates in ISO format or texts, each with its kind.
    rich: dict[str, Kind] = field(default_factory=dict)
    #: For each id column, by its name, each row's code, or -1 if missing.
    ids: dict[str, Ints] = field(default_factory=dict)

    @property
    def kinds(self) -> dict[str, Kind]:
        """How each feature is used, by its name."""
        pairs = zip(self.feature_names, self.nominal, strict=True)
        return {n: self.rich.get(n, "category" if nominal else "number") for n, nominal in pairs}

    def typed(self, rows: Floats) -> pd.DataFrame:
        """Rows of `X` as a DataFrame of numbers, categories, dates and strings."""
        table = pd.DataFrame(rows, columns=list(self.feature_names), copy=False)
        for name, kind in self.rich.items():
            levels = [*self.levels[name], ""]
            if kind == "date":
                values = np.array(levels, "M8[s]")
            else:
                values = np.array([FreeText(text) for text in levels], object)
            codes = table[name].fillna(-1).to_numpy(int)
            table[name] = pd.Series(values[codes], dtype=values.dtype)
        return table.astype({n: kind for n, kind in self.kinds.items() if kind == "category"})

    def spelled_out(self, rows: Floats) -> pd.DataFrame:
        """Like `typed`, but with the values of the categories instead of their codes."""
        table = self.typed(rows)
        for name in self.levels.keys() - self.rich.keys():
            table[name] = table[name].cat.set_categories(range(len(self.levels[name])))
            table[name] = table[name].cat.rename_categories(list(self.levels[name]))
        return table

    @classmethod
    def of_numbers(
        cls, X: Floats, y: Ints, classes: Iterable[object], names: Iterable[str] = ()
    ) -> Self:
        """A data set without nominal features. They are called x1, x2, ... unless named."""
        names = tuple(names) or tuple(f"x{number + 1}" for number in range(X.shape[1]))
        nominal = np.zeros(len(names), bool)
        return cls(X, y.astype(np.intp), tuple(map(str, classes)), names, nominal)

    @property
    def labeled_ratios(self) -> list[float]:
        """The shares of labeled rows that its partition folders fix."""
        ratios = {split.labeled_ratio or self.labeled_ratio for split in self.splits}
        return sorted(filter(None, ratios))

    @property
    def own_folds(self) -> int:
        """The number of folds in each of its partition folders, or 0."""
        return len(self.splits) // max(1, len(self.labeled_ratios))

    @property
    def distinct_rows(self) -> Ints:
        """Row indices with each observation once. A partition folder repeats it in every fold."""
        if self.splits:
            return np.union1d(self.splits[0].train, self.splits[0].test)
        return np.arange(len(self.y))
