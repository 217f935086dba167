"""Saying in plain words how some labeled rows differ from the rest."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stsemi.algorithms.trust.difference import are_clearer
from stsemi.arrays import Bools, Floats, Ints, Rows
from stsemi.encoding import MAX_CATEGORIES, Columns
from stsemi.encoding.columns import strings
from stsemi.encoding.text import WORD

#: A sign of a difference is worth a sentence from this z-score on.
CLEAR = 3.0
#: The commonest words of a text column, among which a telling one is looked for.
MAX_WORDS = 300


@dataclass(frozen=True)
class Reason:
    """A sentence in which the caller spells out a `{column}`, its `{value}` and a `{label}`."""

    text: str
    column: int = 0
    label: int = 0
    #: Whether it says what to do, and not what was found.
    is_advice: bool = False
    #: A category of the column, as the model was given it.
    value: str = ""


def in_words(
    reasons: Sequence[Reason],
    columns: Sequence[object],
    classes: Sequence[object],
    levels: Mapping[str, Sequence[str]] | None = None,
) -> str:
    """The reasons as one paragraph. `levels` spell the categories that were given as numbers."""

    def spelled(reason: Reason) -> str:
        name, value = columns[reason.column], reason.value
        if value and levels:
            value = levels[str(name)][int(value)]
        column = repr(name) if isinstance(name, str) else f"column {name}"
        text = reason.text.format(
            column=column, value=repr(value[:60]), label=repr(classes[reason.label])
        )
        return text[0].upper() + text[1:]

    return " ".join(map(spelled, reasons))


def describe(
    signs: dict[str, float], X: Rows, columns: Columns, scores: Floats, codes: Ints
) -> list[Reason]:
    """A sentence for each clear sign. The first rows of `X` and `scores` are the labeled ones."""
    clear = {sign for sign, size in signs.items() if size >= min(CLEAR, max(signs.values()))}
    n, reasons = len(codes), []
    if "classes" in clear:
        label = int((scores[:n].mean(axis=0) - scores[n:].mean(axis=0)).argmax())
        share = np.mean(codes == label)
        text = f"{share:.0%} of them are {{label}}, but blank rows look less like it."
        reasons.append(Reason(text, label=label))
    if clear & {"column", "columns", "axes"}:
        reasons.append(_telling_column(X, columns, n))
    if "ease" in clear and not reasons:
        kind = "clearer" if are_clearer(scores, n) else "harder"
        reasons.append(Reason(f"They are {kind} cases than the blank rows."))
    return reasons or [Reason("They lie in clumps, or are near copies of each other.")]


def _telling_column(X: Rows, columns: Columns, n: int) -> Reason:
    def size(trait: tuple[int, str, Bools]) -> float:
        has = trait[2]
        return abs(has[:n].mean() - has[n:].mean()) / (has.std() + 0.1)

    column, words, has = max(_traits(X, columns), key=size)
    value = ""
    if "{value}" in words:
        value = columns.category(column, int(columns.numbers(X)[has.argmax(), column]))
    return Reason(
        f"{words} in {has[:n].mean():.0%} of them, against {has[n:].mean():.0%} of blank rows.",
        column,
        value=value,
    )


def _traits(X: Rows, columns: Columns) -> Iterator[tuple[int, str, Bools]]:
    for column, (kind, cells) in enumerate(zip(columns.kinds, columns.numbers(X).T, strict=True)):
        yield column, "{column} is missing", np.isnan(cells)
        present = cells[~np.isnan(cells)]
        if kind == "category":
            values, counts = np.unique(present, return_counts=True)
            for value in values[np.argsort(-counts)[:MAX_CATEGORIES]]:
                yield column, "{column} is {value}", cells == value
        elif kind == "text":
            texts = strings(pd.DataFrame(X).iloc[:, column])
            yield from ((column, *trait) for trait in _text_traits(texts))
        elif len(present):
            above, below = ("after", "before") if kind == "date" else ("above", "below")
            yield column, f"{{column}} is {above} its median", cells > np.median(present)
            yield column, f"{{column}} is {below} its median", cells < np.median(present)
        if kind == "date":
            times = pd.to_datetime(cells, unit="s")
            yield column, "{column} is on a weekend", times.day_of_week >= 5
            for hour in range(0, 24, 6):
                words = f"{{column}} is between {hour}:00 and {hour + 6}:00"
                yield column, words, times.hour // 6 == hour // 6


def _text_traits(texts: list[str]) -> Iterator[tuple[str, Bools]]:
    lengths = np.array([len(text) for text in texts])
    yield "{column} is longer than its median", lengths > np.median(lengths)
    words = [dict.fromkeys(WORD.findall(text.casefold())) for text in texts]
    for word, _ in Counter(word for own in words for word in own).most_common(MAX_WORDS):
        yield f"{{column}} has the word {word!r}", np.array([word in own for own in words])
