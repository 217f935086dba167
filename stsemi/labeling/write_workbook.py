"""Writing labels into a copy of a workbook.

Only the cells in question are changed, in the XML of their sheet. Saving through openpyxl would
drop charts, and the stored values of all formulas.
"""

import re
from collections.abc import Iterator
from typing import IO
from xml.sax.saxutils import escape
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter, range_boundaries

from stsemi.data.read.table import error_at
from stsemi.data.read.workbook import sheet_member
from stsemi.errors import InputError
from stsemi.labeling import workbook_ranges as ranges
from stsemi.labeling.cell_values import SHEET_ROWS, as_numbers, sheet_text
from stsemi.labeling.elements import attribute, element, value, with_value
from stsemi.labeling.filling import BLANK, Filling

_ROW, _CELL, _FORMULA, _DIMENSION = map(element, ("row", "c", "f", "dimension"))
_CALCULATION = element("calcPr")
#: The last of the elements that the format puts ahead of calcPr.
_BEFORE_CALCULATION = element("(?:sheets|functionGroups|externalReferences|definedNames)")

#: A cell's style attribute, its type attribute, and its content.
_Cell = tuple[str, str, str]


def write_workbook_copy(filling: Filling, stream: IO[bytes]) -> None:
    """Write the workbook of `filling` to `stream`, labeled."""
    try:
        with ZipFile(filling.table.path) as source, ZipFile(stream, "w") as copy:
            sheet = sheet_member(source, filling.table.sheet)
            edits = dict.fromkeys(ranges.table_members(source, sheet), ranges.grow_table)
            edits |= {sheet: _filled_sheet, "xl/workbook.xml": _recalculating}
            for member in source.infolist():
                content = source.read(member)
                if edit := edits.get(member.filename):
                    content = edit(content.decode(), filling).encode()
                copy.writestr(member, content)
    except InputError:
        raise
    except (BadZipFile, ZlibError, SyntaxError, LookupError, ValueError, RuntimeError) as error:
        # Reading the table does not touch every part of a workbook, so damage may only show here.
        raise filling.table.error(
            f"this workbook cannot be copied ({error}); open it in a spreadsheet and save it "
            "again, or end `out` in .csv or .parquet"
        ) from None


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
    target, source_at, confidence_at, guess_at = (position + 1 for position in filling.positions)
    written = dict(zip(table.lines.tolist(), filling.written.rows(), strict=True))
    classes, formula_ranges = _class_cells(xml, filling), _formula_ranges(xml, filling)

    pieces, done = [], 0
    for line, row in _rows(xml):
        if line not in written and line != table.header_line:
            continue
        prefix, old = row["prefix"], _cells(row)
        if line in written:
            label, source, confidence, guess = written[line]
            new = {} if label is None else {target: classes[label]}
            new[source_at] = _text(prefix, source)
            new[confidence_at] = _number(prefix, confidence)
            new[guess_at] = classes[guess]
        else:
            style = attribute(old.get(min(target, filling.width)), "s")
            new = {at + 1: _text(prefix, name, style) for at, name in filling.new_names.items()}

        cells = {column: cell[0] for column, cell in old.items()}
        for column, (style, kind, content) in new.items():
            at = f"{get_column_letter(column)}{line}"
            areas = [area for area, lines in formula_ranges[column] if line in lines]
            if areas or _FORMULA.search(cells.get(column, "")):
                cause = f"is part of the formula in {areas[0]}" if areas else "holds a formula"
                advice = "replace the formula by its values, or end `out` in .csv or .parquet"
                message = f"cell {at} would be filled, but {cause}; {advice}"
                raise error_at(table.path, line, message)
            style = attribute(old.get(column), "s") or style
            cells[column] = f'<{prefix}c r="{at}"{style}{kind}>{content}</{prefix}c>'
        attributes = (row["attributes"] or "").replace(attribute(row, "spans"), "")
        content = "".join(cells[column] for column in sorted(cells))
        pieces += [xml[done : row.start()], f"<{prefix}row{attributes}>{content}</{prefix}row>"]
        done = row.end()
    if size := _DIMENSION.search(pieces[0]):  # some readers stop at the stated size
        wider = with_value(size, "ref", ranges.widened(value(size, "ref"), filling))
        pieces[0] = pieces[0].replace(size[0], wider, 1)
    return "".join([*pieces, ranges.grow_filter(xml[done:], filling)])


def _class_cells(xml: str, filling: Filling) -> dict[int, _Cell]:
    """The cell to write for each of the filling's `examples`, and for a blank."""
    lines, examples = filling.table.lines, filling.examples
    prefix, numbers = next(_rows(xml))[1]["prefix"], as_numbers(list(examples.values()), None)
    cells = {
        row: _number(prefix, str(numbers[name])) if name in numbers else _text(prefix, name)
        for row, name in {BLANK: "", **examples}.items()
    }
    # A copy of a given cell keeps the label's type, and a stored text cannot become a formula.
    given = {int(lines[row]): row for row in examples if row < len(lines)}
    for line, row in _rows(xml):
        if line in given and (cell := _cells(row).get(filling.target + 1)) and cell["inner"]:
            content = _FORMULA.sub("", cell["inner"])
            cells[given[line]] = attribute(cell, "s"), attribute(cell, "t"), content
    return cells


def _formula_ranges(xml: str, filling: Filling) -> dict[int, list[tuple[str, range]]]:
    """For each column that is written, the ranges that formulas cover there, with their rows.

    An array formula, a spill or a data table is stored only in the first cell of its range.
    """
    found: dict[int, list[tuple[str, range]]] = {at + 1: [] for at in filling.positions}
    for formula in _FORMULA.finditer(xml):
        if area := value(formula, "ref"):
            left, top, right, bottom = range_boundaries(area)
            for column, areas in found.items():
                if (left or column) <= column <= (right or column):
                    areas.append((area, range(top or 1, (bottom or SHEET_ROWS) + 1)))
    return found


def _text(prefix: str, text: str, style: str = "") -> _Cell:
    content = f'<{prefix}t xml:space="preserve">{escape(sheet_text(text))}</{prefix}t>'
    return (
        (style, ' t="inlineStr"', f"<{prefix}is>{content}</{prefix}is>") if text else ("", "", "")
    )


def _number(prefix: str, text: str) -> _Cell:
    return "", "", text and f"<{prefix}v>{text}</{prefix}v>"
