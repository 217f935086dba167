"""Saying in plain words how some labeled rows differ from the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stsemi.algorithms.trust.difference import are_clearer
from stsemi.arrays import Bools, Floats, Ints
from stsemi.encoding import MAX_CATEGORIES

#: A sign of a difference is worth a sentence from this z-score on.
CLEAR = 3.0


@dataclass(frozen=True)
class Reason:
    """A sentence that may name a `{column}` and a `{label}`, which only the caller can spell."""

    text: str
    column: int = 0
    label: int = 0


def in_words(
    reasons: Sequence[Reason], columns: Sequence[object], classes: Sequence[object]
) -> str:
    """The reasons as one paragraph."""
    names = [repr(name) if isinstance(name, str) else f"column {name}" for name in columns]
    sentences = (
        r.text.format(column=names[r.column], label=repr(classes[r.label])) for r in reasons
    )
    return " ".join(sentence[0].upper() + sentence[1:] for sentence in sentences)


def describe(
    signs: dict[str, float], X: Floats, nominal: Bools, scores: Floats, codes: Ints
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
        reasons.append(_telling_column(X, nominal, n))
    if "ease" in clear and not reasons:
        kind = "clearer" if are_clearer(scores, n) else "harder"
        reasons.append(Reason(f"They are {kind} cases than the blank rows."))
    return reasons or [Reason("They lie in clumps, or are near copies of each other.")]


def _telling_column(X: Floats, nominal: Bools, n: int) -> Reason:
    def size(trait: tuple[int, str, Bools]) -> float:
        has = trait[2]
        return abs(has[:n].mean() - has[n:].mean()) / (has.std() + 0.1)

    column, words, has = max(_traits(X, nominal), key=size)
    return Reason(
        f"{words} in {has[:n].mean():.0%} of them, against {has[n:].mean():.0%} of blank rows.",
        column,
    )


def _traits(X: Floats, nominal: Bools) -> Iterator[tuple[int, str, Bools]]:
    for column, cells in enumerate(X.T):
        yield column, "{column} is missing", np.isnan(cells)
        present = cells[~np.isnan(cells)]
        if nominal[column]:
            values, counts = np.unique(present, return_counts=True)
            for value in values[np.argsort(-counts)[:MAX_CATEGORIES]]:
                yield column, "One value of {column} occurs", cells == value
        elif len(present):
            yield column, "{column} is above its median", cells > np.median(present)
            yield column, "{column} is below its median", cells < np.median(present)
