"""GitHub's Markdown."""

import re

from tabulate import tabulate

from stsemi.report.markup import TextTable, one_line

#: Inline markup, and the characters that turn bare text into a link, a mention or an emoji.
_INLINE = re.compile(r"[\\`*_\[\]<>|~&$#@]|:(?=\S)|(?<=www)\.")
#: What would start a list or underline a heading at the start of a line.
_BLOCK = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))")


def escape(text: str) -> str:
    return _INLINE.sub(r"\\\g<0>", one_line(text).strip())


def heading(text: str, level: int) -> str:
    return f"{'#' * level} {escape(text)}"


def paragraph(text: str) -> str:
    return _BLOCK.sub(r"\1\\", escape(text))


def table(table: TextTable) -> str:
    columns = range(len(table.header))
    groups = table.groups or [""] * len(columns)
    header = [
        escape(f"{group}: {name}" if group else name)
        for group, name in zip(groups, table.header, strict=True)
    ]
    rows = [[_cell(table, row, column) for column in columns] for row in range(len(table.rows))]
    alignment = ["left" if table.is_text(column) else "right" for column in columns]
    grid = tabulate(
        rows or [[""] * len(columns)], header, "pipe", disable_numparse=True, colalign=alignment
    )
    notes = table.all_notes()
    parts = [paragraph(table.caption), grid, paragraph(" ".join(notes))]
    return "\n\n".join(part for part in parts if part)


def _cell(table: TextTable, row: int, column: int) -> str:
    text = escape(table.rows[row][column])
    if text and (row, column) in table.best:
        return f"**{text}**"
    return f"*{text}*" if text and row in table.minor else text
