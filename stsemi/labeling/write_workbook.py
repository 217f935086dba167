"""Writing labels into a copy of a workbook.

Only the cells in question are changed, in the XML of their sheet. Saving through openpyxl would
drop charts, and the stored values of all formulas.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape
from zipfile import ZipFile

from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter

from stsemi.data.table import error_at
from stsemi.data.workbook import sheet_member
from stsemi.files import replacing
from stsemi.labeling.filling import ERASE, KEEP, Filling


def _element(name: str) -> re.Pattern[str]:
    return re.compile(
        rf"<(?P<prefix>(?:\w+:)?){name}(?P<attributes>\s[^>]*?)?"
        rf"(?:/>|>(?P<inner>.*?)</(?P=prefix){name}>)",
        re.DOTALL,
    )


_ROW, _CELL, _FORMULA, _DIMENSION = map(_element, ("row", "c", "f", "dimension"))


def write_workbook_copy(filling: Filling, out: Path) -> None:
    """Write the workbook of `filling` to `out`, labeled."""
    with (
        ZipFile(filling.table.path) as source,
        replacing(out) as scratch,
        ZipFile(scratch, "w") as copy,
    ):
        sheet = sheet_member(source, filling.table.sheet)
        for member in source.infolist():
            content = source.read(member)
            if member.filename == sheet:
                content = _filled_sheet(content.decode(), filling).encode()
            copy.writestr(member, content)


def _attribute(element: re.Match[str] | None, name: str) -> str:
    """An attribute as it is written, with the space before it, or nothing."""
    found = element and re.search(rf"""\s{name}=(["']).*?\1""", element["attributes"] or "")
    return found[0] if found else ""


def _reference(element: re.Match[str]) -> str:
    return _attribute(element, "r")[4:-1]


def _rows(xml: str) -> Iterator[tuple[int, re.Match[str]]]:
    line = 0
    for row in _ROW.finditer(xml):
        line = int(_reference(row) or line + 1)  # the format lets a row omit its number
        yield line, row


def _cells(row: re.Match[str]) -> dict[int, re.Match[str]]:
    cells, column = {}, 0
    for cell in _CELL.finditer(row["inner"] or ""):
        column = coordinate_to_tuple(at)[1] if (at := _reference(cell)) else column + 1
        cells[column] = cell
    return cells


def _filled_sheet(xml: str, filling: Filling) -> str:
    table = filling.table
    places = [place + 1 for place in (filling.target, *filling.added_places())]
    target, source_at, confidence_at, guess_at = places
    labels = {int(table.lines[row]): label for label, row in enumerate(filling.example_rows())}
    examples = {labels[line]: _cells(row)[target] for line, row in _rows(xml) if line in labels}
    changes = dict(zip(table.lines.tolist(), filling.changes(), strict=True))

    pieces, done = [], 0
    for line, row in _rows(xml):
        if line not in changes and line != table.header_line:
            continue
        prefix, old = row["prefix"], _cells(row)
        styles = {column: _attribute(old.get(column), "s") for column in places}
        new: dict[int, tuple[str, str]] = {}  # by column: attributes and content
        if change := changes.get(line):
            for column, label in ((target, change.label), (guess_at, change.guess)):
                if label == ERASE:
                    new[column] = styles[column], ""
                elif label != KEEP:
                    # A copy keeps the label's type, and a stored text cannot become a formula.
                    example = examples[label]
                    style = styles[column] or _attribute(example, "s")
                    content = _FORMULA.sub("", example["inner"])
                    new[column] = style + _attribute(example, "t"), content
            new[source_at] = _text(prefix, change.source, styles[source_at])
            figure = change.confidence and f"<{prefix}v>{change.confidence}</{prefix}v>"
            new[confidence_at] = styles[confidence_at], figure
        else:
            for place, name in filling.new_columns().items():
                new[place + 1] = _text(prefix, name, styles[target])

        cells = {column: cell[0] for column, cell in old.items()}
        for column, (attributes, content) in new.items():
            at = f"{get_column_letter(column)}{line}"
            if _FORMULA.search(cells.get(column, "")):
                message = f"cell {at} would be filled, but holds a formula; clear it first"
                raise error_at(table.path, line, message)
            cells[column] = f'<{prefix}c r="{at}"{attributes}>{content}</{prefix}c>'
        attributes = (row["attributes"] or "").replace(_attribute(row, "spans"), "")
        content = "".join(cells[column] for column in sorted(cells))
        pieces += [xml[done : row.start()], f"<{prefix}row{attributes}>{content}</{prefix}row>"]
        done = row.end()
    pieces[0] = _DIMENSION.sub(lambda size: _widened(size[0], max(places)), pieces[0], count=1)
    return "".join([*pieces, xml[done:]])


def _text(prefix: str, text: str, style: str) -> tuple[str, str]:
    content = f"<{prefix}is><{prefix}t>{escape(text)}</{prefix}t></{prefix}is>"
    return (f'{style} t="inlineStr"', content) if text else (style, "")


def _widened(dimension: str, columns: int) -> str:
    """Make the sheet's stated size cover `columns`, since some readers stop there."""

    def corner(found: re.Match[str]) -> str:
        line, column = coordinate_to_tuple(found[0])
        return f"{get_column_letter(max(column, columns))}{line}"

    return re.sub(r"(?<=:)[A-Z]+\d+", corner, dimension)
