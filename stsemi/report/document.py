"""Tables and sections as plain text, independent of any format. `render` writes them."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

#: How the built-in algorithms and classifiers are written in tables, figures and sentences.
PUBLISHED_NAMES = {
    "all-labels": "All labels",
    "auto": "Auto",
    "co-bagging": "Co-Bagging",
    "co-forest": "Co-Forest",
    "democratic": "Democratic-Co",
    "distill": "Distillation",
    "ebsa": "EBSA",
    "label-spreading": "Label spreading",
    "self-training": "Self-training",
    "setred": "SETRED",
    "snnrce": "SNNRCE",
    "st-de": "ST-DE",
    "st-dp": "ST-DP",
    "st-dp-cew": "ST-DP-CEW",
    "st-dp-nf": "ST-DP-NF",
    "st-dp-seg": "ST-DP-SEG",
    "st-fcm": "ST-FCM",
    "st-opf": "ST-OPF",
    "sttsc": "STTSC",
    "supervised": "Supervised",
    "tri-training": "Tri-training",
    "boosting": "Gradient boosting",
    "cart": "CART",
    "forest": "Random forest",
    "knn": "KNN",
    "logistic": "Logistic regression",
    "nb": "Naive Bayes",
    "svm": "SVM",
}


class Name(str):
    """A method's name as plain text, for which the user may also have written LaTeX."""

    latex: str | None

    def __new__(cls, text: str, latex: str | None = None) -> "Name":
        name = super().__new__(cls, text)
        name.latex = latex
        return name


def latex_of(text: str) -> str | None:
    return text.latex if isinstance(text, Name) else None


@dataclass(frozen=True)
class TextTable:
    """Every string is plain text, which each format escapes. Rows and columns count from 0."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    #: The (row, column) of each cell to mark: bold, or a star in a terminal.
    best: Collection[tuple[int, int]] = ()
    #: A heading above each column ("" for none); equal neighbors share one.
    groups: Sequence[str] = ()
    #: How many leading columns name the row. They are repeated when a wide table is cut up.
    label_columns: int = 1
    #: Further columns that hold words, and so are aligned left.
    text_columns: Collection[int] = ()
    #: Rows with a line above them.
    rules: Collection[int] = ()
    #: Rows that only annotate the row above, such as a published value.
    minor: Collection[int] = ()
    #: The gain over supervised learning in points, for each cell that HTML colors.
    gains: Mapping[tuple[int, int], float] = field(default_factory=dict)
    #: The basis of its LaTeX label and its file name.
    name: str = ""

    def is_text(self, column: int) -> bool:
        return column < self.label_columns or column in self.text_columns

    def all_notes(self, mark: str = "Bold") -> list[str]:
        return [f"{mark} marks the best.", *self.notes] if self.best else list(self.notes)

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
    #: The basis of its file name in `--format paper`. Without one, it gets no file.
    name: str = ""
    #: How many levels its heading is below the top headings.
    depth: int = 0


def side_by_side(tables: Sequence[TextTable], headings: Sequence[str]) -> TextTable:
    """Join tables with the same label column. A table may lack the last rows of the others."""
    longest = max(tables, key=lambda table: len(table.rows))
    if len(tables) == 1:
        return longest
    step = len(longest.header) - 1
    return replace(
        longest,
        header=[longest.header[0], *(name for table in tables for name in table.header[1:])],
        rows=[
            [label, *(c for t in tables for c in (t.rows[r][1:] if t.rows[r:] else [""] * step))]
            for r, (label, *_) in enumerate(longest.rows)
        ],
        notes=list(dict.fromkeys(note for table in tables for note in table.notes)),
        groups=["", *(heading for heading in headings for _ in range(step))],
        best={(r, c + n * step) for n, t in enumerate(tables) for r, c in t.best},
        gains={
            (r, c + n * step): gain
            for n, table in enumerate(tables)
            for (r, c), gain in table.gains.items()
        },
    )


def slug(name: str) -> str:
    """A form of `name` that is safe in a file name and in a LaTeX label."""
    return "-".join(re.findall(r"[a-z0-9]+(?:[._][a-z0-9]+)*", name.lower()))[:80]


def one_line(text: str) -> str:
    """Turn line breaks and control characters, which no format shows safely, into spaces."""
    return "".join(" " if unicodedata.category(c) in ("Cc", "Zl", "Zp") else c for c in text)


def group_starts(rows: Sequence[Sequence[str]], columns: int = 1) -> list[int]:
    """The rows whose first `columns` differ from those above, for a table's `rules`."""
    return [row for row in range(1, len(rows)) if rows[row][:columns] != rows[row - 1][:columns]]
