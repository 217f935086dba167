"""Fitting a table into a fixed width: wrap its cells, then split it into panels of columns."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from stsemi.report.document import TextTable, one_line

Measure = Callable[[str], float]
#: No name takes more than this share of the width; a longer one is wrapped.
_NAME_SHARE = 0.3
#: A heading no wider than this is the last to be wrapped.
_SHORT_NAME = "0" * 6
#: A line may end after a space, a hyphen within a word, an underscore or a slash between words.
_WORD = re.compile(r".+?(?:(?<=\w)-|_|(?<=\w\w)/(?!\d)|(?<!±) +|$)")


@dataclass(frozen=True)
class Layout:
    """Each cell as its lines, each column's width, and the columns of each panel."""

    header: list[list[str]]
    rows: list[list[list[str]]]
    widths: list[float]
    panels: list[list[int]]


def wrap(text: str, width: float, measure: Measure) -> list[str]:
    """Break `text` into lines of at most `width`, between words where that is possible."""
    lines = [""]
    for word in _WORD.findall(one_line(text)):
        for piece in [word] if measure(word.rstrip()) <= width else word:
            if lines[-1] and measure((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return [line.rstrip() for line in lines]


def lay_out(table: TextTable, width: float, gap: float, measure: Measure) -> Layout:
    """The layout with the fewest panels, and among those the least wrapping."""
    columns = range(len(table.header))
    longest_name = width * _NAME_SHARE
    whole, words, cells, cell_words = [], [], [], []
    for column in columns:
        body = [one_line(row[column]) for row in table.rows]
        head = one_line(table.header[column])
        whole.append(measure(head))
        words.append(_longest_word([head], measure))
        cells.append(max(map(measure, body), default=0))
        cell_words.append(_longest_word(body, measure))
    # Words in a table get whatever room the other columns leave.
    text_columns = [column for column in columns if table.is_text(column)]
    taken = sum(max(words[c], cells[c]) + gap for c in columns if c not in text_columns)
    room = (
        _width_cap([max(whole[c], cells[c]) + gap for c in text_columns], width + gap - taken) - gap
    )
    longest_text = max(room, min(longest_name, width / 2 / max(table.label_columns, 1)))

    def widths(heads: list[float], bodies: list[float]) -> list[float]:
        return [
            min(max(heads[c], cells[c]), longest_text)
            if c in text_columns
            else min(max(heads[c], bodies[c]), longest_name)
            for c in columns
        ]

    short = [max(words[c], min(whole[c], measure(_SHORT_NAME))) for c in columns]
    choices = [(widths(h, b), b) for b in (cells, cell_words) for h in (whole, short, words)]
    chosen, bodies = min(choices, key=lambda choice: len(_panels(table, choice[0], width, gap)))
    # Numbers wrap alike in all columns, also where a long heading leaves them room.
    limits = [chosen[c] if c in text_columns else min(chosen[c], bodies[c]) for c in columns]
    return Layout(
        header=[wrap(table.header[c], chosen[c], measure) for c in columns],
        rows=[[wrap(row[c], limits[c], measure) for c in columns] for row in table.rows],
        widths=chosen,
        panels=_panels(table, chosen, width, gap),
    )


def _longest_word(texts: list[str], measure: Measure) -> float:
    return max((measure(w.rstrip()) for text in texts for w in _WORD.findall(text)), default=0)


def _width_cap(wanted: list[float], room: float) -> float:
    """The largest cap on each of `wanted` under which they fit into `room` together."""
    for index, size in enumerate(sorted(wanted)):
        share = room // (len(wanted) - index)
        if size > share:
            return share
        room -= size
    return max(wanted, default=0)


def _panels(table: TextTable, widths: list[float], width: float, gap: float) -> list[list[int]]:
    """Fill panels from the left, and keep a group whole if any panel can hold it."""

    def fits(columns: list[int]) -> bool:
        return sum(widths[column] + gap for column in columns) - gap <= width

    labels = list(range(table.label_columns))
    panels = [labels]
    for _, group in table.spans(range(table.label_columns, len(widths))):
        for piece in [group] if fits(labels + group) else [[column] for column in group]:
            if panels[-1] != labels and not fits(panels[-1] + piece):
                panels.append(labels)
            panels[-1] = panels[-1] + piece
    return panels
