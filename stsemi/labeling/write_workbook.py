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

from stsemi.data.read.table import error_at
from stsemi.data.read.workbook import sheet_member
from stsemi.files import replacing
from stsemi.labeling import workbook_ranges as ranges
from stsemi.labeling.cell_values import as_numbers, sheet_text
from stsemi.labeling.elements import attribute, element, value, with_value
from stsemi.labeling.filling import ERASE, KEEP, Filling

_ROW, _CELL, _FORMULA, _DIMENSION = map(element, ("row", "c", "f", "dimension"))
_CALCULATION = element("calcPr")
#: The last of the elements that the format puts ahead of calcPr.
_BEFORE_CALCULATION = element("(?:sheets|functionGroups|externalReferences|definedNames)")


def write_workbook_copy(filling: Filling, out: Path) -> None:
    """Write the workbook of `filling` to `out`, labeled."""
    with (
        ZipFile(filling.table.path) as source,
        replacing(out) as scratch,
        ZipFile(scratch, "w") as copy,
    ):
        sheet = sheet_member(source, filling.table.sheet)
        edits = dict.fromkeys(ranges.table_members(source, sheet), ranges.grow_table)
        edits |= {sheet: _filled_sheet, "xl/workbook.xml": _recalculating}
        for member in source.infolist():
            content = source.read(member)
            if edit := edits.get(member.filename):
                content = edit(content.decode(), filling).encode()
            copy.writestr(member, content)


def _recalculating(xml: str, filling: Filling) -> str:
    """Have formulas computed on load, as their stored values are from before the labels."""
    if not _CALCULATION.search(xml):
        *_, last = _BEFORE_CALCULATION.finditer(xml)
        xml = f"{xml[: last.end()]}<{last['prefix']}calcPr/>{xml[last.end() :]}"
    xml = _CALCULATION.sub(lambda found: with_value(found, "fullCalcOnLoad", 1), xml)
    return ranges.grow_filter_name(xml, filling)


def _rows(xml: str) -> Iterator[tuple[int, re.Match[str]]]:
    line = 0
    for row in _ROW.finditer(xml):
        line = int(value(row, "r") or line + 1)  # the format lets a row omit its number
        yield line, row


def _cells(row: re.Match[str]) -> dict[int, re.Match[str]]:
    cells, column = {}, 0
    for cell in _CELL.finditer(row["inner"] or ""):
        column = coordinate_to_tuple(at)[1] if (at := value(cell, "r")) else column + 1
        cells[column] = cell
    return cells


def _filled_sheet(xml: str, filling: Filling) -> str:
    table = filling.table
    places = [place + 1 for place in (filling.target, *filling.added_places())]
    target, source_at, confidence_at, guess_at = places
    rows, spellings = filling.example_rows(), filling.spellings()
    labels = {int(table.lines[at]): label for label, at in enumerate(rows) if at < len(table.lines)}
    numbers = as_numbers(spellings, None)
    examples = {labels[line]: _cells(row)[target] for line, row in _rows(xml) if line in labels}
    changes = dict(zip(table.lines.tolist(), filling.changes(), strict=True))

    pieces, done = [], 0
    for line, row in _rows(xml):
        if line not in changes and line != table.header_line:
            continue
        prefix, old = row["prefix"], _cells(row)
        styles = {column: attribute(old.get(column), "s") for column in places}
        new: dict[int, tuple[str, str]] = {}  # by column: attributes and content
        if change := changes.get(line):
            for column, label in ((target, change.label), (guess_at, change.guess)):
                if label == ERASE:
                    new[column] = styles[column], ""
                elif label in examples:
                    # A copy keeps the label's type, and a stored text cannot become a formula.
                    example = examples[label]
                    style = styles[column] or attribute(example, "s")
                    content = _FORMULA.sub("", example["inner"])
                    new[column] = style + attribute(example, "t"), content
                elif label != KEEP and (name := spellings[label]) in numbers:
                    new[column] = styles[column], f"<{prefix}v>{numbers[name]}</{prefix}v>"
                elif label != KEEP:
                    new[column] = _text(prefix, spellings[label], styles[column])
            new[source_at] = _text(prefix, change.source, styles[source_at])
            figure = change.confidence and f"<{prefix}v>{change.confidence}</{prefix}v>"
            new[confidence_at] = styles[confidence_at], figure
        else:
            style = attribute(old.get(min(target, filling.width)), "s")
            for place, name in filling.new_columns().items():
                new[place + 1] = _text(prefix, name, style)

        cells = {column: cell[0] for column, cell in old.items()}
        for column, (attributes, content) in new.items():
            at = f"{get_column_letter(column)}{line}"
            if _FORMULA.search(cells.get(column, "")):
                message = f"cell {at} would be filled, but holds a formula; clear it first"
                raise error_at(table.path, line, message)
            cells[column] = f'<{prefix}c r="{at}"{attributes}>{content}</{prefix}c>'
        attributes = (row["attributes"] or "").replace(attribute(row, "spans"), "")
        content = "".join(cells[column] for column in sorted(cells))
        pieces += [xml[done : row.start()], f"<{prefix}row{attributes}>{content}</{prefix}row>"]
        done = row.end()
    if size := _DIMENSION.search(pieces[0]):  # some readers stop at the stated size
        wider = with_value(size, "ref", ranges.widened(value(size, "ref"), filling))
        pieces[0] = pieces[0].replace(size[0], wider, 1)
    return "".join([*pieces, ranges.grow_filter(xml[done:], filling)])


def _text(prefix: str, text: str, style: str) -> tuple[str, str]:
    content = f"<{prefix}is><{prefix}t>{escape(sheet_text(text))}</{prefix}t></{prefix}is>"
    return (f'{style} t="inlineStr"', content) if text else (style, "")
