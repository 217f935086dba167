"""Writing labels into a copy of a workbook.

Only the cells in question are changed, in the XML of their sheet. Saving through openpyxl would
drop charts, and the stored values of all formulas.

Growing a sheet's Excel tables and filters over the added columns.

A column outside them is left behind when the user sorts the rows.

Finding elements in a workbook's XML as text, so that all around them can keep its bytes.
"""

import posixpath
import re
from collections.abc import Iterator
from html import unescape
from typing import IO
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from openpyxl.utils.cell import (
    column_index_from_string,
    coordinate_to_tuple,
    get_column_letter,
    range_boundaries,
)

from stsemi.data.read.excel import sheet_member
from stsemi.data.read.table import error_at
from stsemi.errors import InputError
from stsemi.labeling.new_columns import BLANK, SHEET_ROWS, Filling, as_numbers, sheet_text


def element(name: str) -> re.Pattern[str]:
    """Match an element that is never nested, with the groups prefix, attributes and inner."""
    return re.compile(
        rf"<(?P<prefix>(?:\w+:)?){name}(?P<attributes>\s[^>]*?)?"
        rf"(?:/>|>(?P<inner>.*?)</(?P=prefix){name}>)",
        re.DOTALL,
    )


def attribute(found: re.Match[str] | None, name: str) -> str:
    """An attribute as it is written, with the space before it, or nothing."""
    written = found and re.search(rf"""\s{name}=(["']).*?\1""", found["attributes"] or "")
    return written[0] if written else ""


def value(found: re.Match[str], name: str) -> str:
    """An attribute's value as it is written, or nothing."""
    return attribute(found, name)[len(name) + 3 : -1]


def with_value(found: re.Match[str], name: str, new: object) -> str:
    """The element with an attribute set."""
    xml, old = found[0], attribute(found, name)
    if old:
        return xml.replace(old, f' {name}="{new}"', 1)
    return re.sub(r"^<[\w:]+", rf'\g<0> {name}="{new}"', xml)


_TABLE, _COLUMNS, _COLUMN = map(element, ("table", "tableColumns", "tableColumn"))
_FILTER, _NAME = map(element, ("autoFilter", "definedName"))
_RANGE = re.compile(r"\$?[A-Z]+\$?(?P<top>\d+):\$?(?P<right>[A-Z]+)\$?\d+")


def table_members(book: ZipFile, sheet: str) -> list[str]:
    """The files of the Excel tables on the sheet whose file is `sheet`."""
    folder, name = posixpath.split(sheet)
    if (links := f"{folder}/_rels/{name}.rels") not in book.namelist():
        return []
    return [
        posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/")
        for link in ElementTree.fromstring(book.read(links))
        if link.attrib["Type"].endswith("/table")
    ]


def grow_table(xml: str, filling: Filling) -> str:
    """An Excel table's XML, grown if the added columns border on it."""
    table, columns = _TABLE.search(xml), _COLUMNS.search(xml)
    # The columns of a table that a query fills are the query's to declare.
    if not table or not columns or value(table, "tableType") not in ("", "worksheet"):
        return xml
    if not (names := _bordering(value(table, "ref"), filling)):
        return xml
    ids = [int(value(column, "id")) for column in _COLUMN.finditer(columns["inner"])]
    added = "".join(
        f'<{columns["prefix"]}tableColumn id="{number}" name={quoteattr(_coded(name))}/>'
        for number, name in enumerate(names, max(ids) + 1)
    )
    counted = with_value(columns, "count", len(ids) + len(names))
    xml = xml.replace(columns[0], counted.replace(columns["inner"], columns["inner"] + added))
    return grow_filter(_TABLE.sub(lambda found: _grown(found, filling), xml), filling)


def grow_filter(xml: str, filling: Filling) -> str:
    """The XML of a sheet or an Excel table, with its autofilter grown."""
    return _FILTER.sub(lambda found: _grown(found, filling), xml)


def grow_filter_name(xml: str, filling: Filling) -> str:
    """The workbook's XML, with the hidden name that repeats the sheet's filter range grown."""

    def grown(name: re.Match[str]) -> str:
        sheet, _, area = (name["inner"] or "").rpartition("!")
        title = unescape(sheet).strip("'").replace("''", "'")
        if value(name, "name") != "_xlnm._FilterDatabase" or title != filling.table.sheet:
            return name[0]
        return name[0].replace(f"!{area}<", f"!{_grown_range(area, filling)}<")

    return _NAME.sub(grown, xml)


def widened(area: str, filling: Filling) -> str:
    """A range such as A1:C9, reaching at least to the last added column."""
    if not (found := _RANGE.fullmatch(area)):
        return area
    last = max(column_index_from_string(found["right"]), max(filling.positions[1:]) + 1)
    return area[: found.start("right")] + get_column_letter(last) + area[found.end("right") :]


def _grown(found: re.Match[str], filling: Filling) -> str:
    area = value(found, "ref")
    return with_value(found, "ref", _grown_range(area, filling)) if area else found[0]


def _grown_range(area: str, filling: Filling) -> str:
    return widened(area, filling) if _bordering(area, filling) else area


def _bordering(area: str, filling: Filling) -> list[str]:
    """The names of the added columns, if they alone follow a range that starts at the header."""
    if not (found := _RANGE.fullmatch(area)):
        return []
    top, right = int(found["top"]), column_index_from_string(found["right"])
    names = {at: filling.names[at] for at in (*filling.positions[1:], *filling.new_names)}
    beyond = range(right, max(names) + 1)
    is_next = top == filling.table.header_line and set(beyond) <= set(names)
    return [names[place] for place in beyond] if is_next else []


def _coded(name: str) -> str:
    """A table's column names spell a line break as _x000a_."""
    return re.sub(r"[\x00-\x1f]", lambda control: f"_x{ord(control[0]):04x}_", name)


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
            edits = dict.fromkeys(table_members(source, sheet), grow_table)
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
    return grow_filter_name(xml, filling)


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
        wider = with_value(size, "ref", widened(value(size, "ref"), filling))
        pieces[0] = pieces[0].replace(size[0], wider, 1)
    return "".join([*pieces, grow_filter(xml[done:], filling)])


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
