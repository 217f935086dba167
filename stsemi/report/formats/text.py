"""Plain text for a terminal of 80 columns."""

from collections.abc import Sequence
from itertools import zip_longest

from rich.cells import cell_len

from stsemi.report.formats.layout import Layout, fold, lay_out
from stsemi.report.markup import TextTable

WIDTH = 80
#: Between two columns: a place for the star, and a space.
_GAP = 2


def heading(text: str, level: int) -> str:
    lines = fold(text, WIDTH, cell_len)
    return "\n".join([*lines, ("=" if level <= 2 else "-") * max(map(cell_len, lines))])


def paragraph(text: str) -> str:
    return "\n".join(fold(text, WIDTH, cell_len))


def table(table: TextTable) -> str:
    layout = lay_out(table, WIDTH - 1, _GAP, cell_len)  # the last column's star takes one
    panels = "\n\n".join(_panel(table, layout, columns) for columns in layout.panels)
    notes = table.all_notes("*")
    parts = [paragraph(table.caption), panels, "\n".join(map(paragraph, notes))]
    return "\n\n".join(part for part in parts if part)


def _panel(table: TextTable, layout: Layout, columns: list[int]) -> str:
    def width(run: Sequence[int]) -> int:
        return int(sum(layout.widths[column] + _GAP for column in run)) - _GAP

    def lines(cells: list[list[str]], row: int | None = None) -> list[str]:
        padded = []
        for column in columns:
            texts = []
            for place in range(max(len(cells[c]) for c in columns)):
                text = cells[column][place] if place < len(cells[column]) else ""
                star = "*" if place == 0 and (row, column) in table.best else " "
                padding = " " * (width([column]) - cell_len(text))
                texts.append(
                    text + star + padding if table.is_text(column) else padding + text + star
                )
            padded.append(texts)
        return [" ".join(line) for line in zip(*padded, strict=True)]

    output = []
    if table.groups:
        spans = [(group, width(run)) for group, run in table.spans(columns)]
        for line in zip_longest(*(fold(*span, cell_len) for span in spans), fillvalue=""):
            centred = (
                text.center(size - cell_len(text) + len(text))
                for text, (_, size) in zip(line, spans, strict=True)
            )
            output.append("  ".join(centred))
        output.append("  ".join(("-" if group else " ") * size for group, size in spans))
    height = max(len(layout.header[column]) for column in columns)
    output += lines([[""] * (height - len(cell)) + cell for cell in layout.header])
    for row, cells in enumerate(layout.rows):
        if row == 0 or row in table.rules:
            output.append("-" * width(columns))
        elif row - 1 in table.minor and row not in table.minor:
            output.append("")
        output += lines(cells, row)
    return "\n".join(line.rstrip() for line in output)
