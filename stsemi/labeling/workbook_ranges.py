"""Growing a sheet's Excel tables and filters over the added columns.

A column outside them is left behind when the user sorts the rows.
"""

import posixpath
import re
from html import unescape
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr
from zipfile import ZipFile

from openpyxl.utils.cell import column_index_from_string, get_column_letter

from stsemi.labeling.elements import element, value, with_value
from stsemi.labeling.filling import Filling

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
