"""Tables and sections as plain text, before any format. `stsemi.report.render` writes them out."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby


@dataclass(frozen=True)
class TextTable:
    """Every string is plain text, which each format escapes. Rows and columns count from 0."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    #: The (row, column) of each cell to mark: bold, or a star in a terminal.
    best: Collection[tuple[int, int]] = ()
    #: A heading above each column ("" for none); equal neighbours share one.
    groups: Sequence[str] = ()
    #: How many leading columns name the row. They are repeated when a wide table is cut up.
    label_columns: int = 1
    #: Further columns that hold words, and so are aligned left.
    text_columns: Collection[int] = ()
    #: Rows with a line above them.
    rules: Collection[int] = ()
    #: Rows that only annotate the row above, such as a published value.
    minor: Collection[int] = ()

    def is_text(self, column: int) -> bool:
        return column < self.label_columns or column in self.text_columns

    def all_notes(self, mark: str = "Bold") -> list[str]:
        return [f"{mark} marks the best."] * bool(self.best) + list(self.notes)

    def spans(self, columns: Sequence[int]) -> list[tuple[str, list[int]]]:
        """Each run of `columns` under one group heading, with that heading."""
        runs = groupby(columns, lambda column: self.groups[column] if self.groups else "")
        return [(group, list(run)) for group, run in runs]


@dataclass(frozen=True)
class Section:
    """A heading ("" for none), then paragraphs, then tables."""

    heading: str
    paragraphs: Sequence[str] = ()
    tables: Sequence[TextTable] = ()


def one_line(text: str) -> str:
    """Turn line breaks and control characters, which no format shows safely, into spaces."""
    return "".join(" " if unicodedata.category(c) in ("Cc", "Zl", "Zp") else c for c in text)


def group_starts(rows: Sequence[Sequence[str]], columns: int = 1) -> list[int]:
    """The rows whose first `columns` differ from those above, for a table's `rules`."""
    return [row for row in range(1, len(rows)) if rows[row][:columns] != rows[row - 1][:columns]]
