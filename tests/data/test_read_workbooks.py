"""Workbooks as other programs than openpyxl write them."""

import datetime as dt
import re
from zipfile import ZipFile

import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from stsemi.data.options import ReadOptions
from stsemi.data.read import read_dataset, read_table
from stsemi.errors import InputError

ROWS = [["x", "class"], *([n + 0.5, n % 2 == 1] for n in range(40))]
SHEET = "xl/worksheets/sheet1.xml"


def save(path, rows, cells=(), epoch=WINDOWS_EPOCH):
    book = Workbook()
    book.epoch = epoch
    for row in rows:
        book.active.append(row)
    for address in cells:
        book.active[address] = "stray"
    book.save(path)
    return path


def edit(path, member, old, new):
    with ZipFile(path) as book:
        files = {name: book.read(name).decode() for name in book.namelist()}
    files[member], count = re.subn(old, new, files.get(member, ""))
    assert count
    with ZipFile(path, "w") as book:
        for name, content in files.items():
            book.writestr(name, content)


@pytest.mark.parametrize(
    ("member", "old", "new"),
    [
        ("xl/styles.xml", r"<fill><patternFill ?/></fill>", "<fill/>"),
        (SHEET, r"<v>([01])</v>", lambda v: f"<v>{'true' if v[1] == '1' else 'false'}</v>"),
        (SHEET, r' r="\w+"', ""),
        (SHEET, "<v>0.5</v>", "<f>1/2</f><v>5.0000000000000001E-1</v>"),
    ],
    ids=["empty fill", "booleans as words", "no positions", "formula"],
)
def test_an_unusual_spelling_changes_nothing(tmp_path, member, old, new):
    edit(path := save(tmp_path / "t.xlsx", ROWS), member, old, new)
    data = read_dataset(path)
    assert data.X[:, 0].tolist() == [row[0] for row in ROWS[1:]]
    assert (data.classes, data.y.tolist()) == (("False", "True"), [0, 1] * 20)


def test_shared_strings_in_several_fonts(tmp_path):
    path = save(tmp_path / "t.xlsx", ROWS)
    link = '<Relationship Id="s" Type="x/sharedStrings" Target="words.xml"/>'
    edit(path, "xl/_rels/workbook.xml.rels", "(?=</Relationships>)", link)
    plain, rich = "<t>a_x0009_b</t>", "<r><t>i</t></r><r><t>ll</t></r><rPh><t>sound</t></rPh>"
    edit(path, "xl/words.xml", "^", f'<sst xmlns="x"><si>{plain}</si><si>{rich}</si></sst>')
    edit(path, SHEET, 't="b"', 't="s"')
    assert read_dataset(path).classes == ("a\tb", "ill")


@pytest.mark.parametrize("epoch", [WINDOWS_EPOCH, MAC_EPOCH])
def test_values_are_those_that_openpyxl_reads(tmp_path, epoch):
    row = [dt.datetime(2024, 2, 29, 8, 30), dt.time(8, 30), dt.timedelta(hours=30), -3, 1e-7, "038"]
    path = save(tmp_path / "t.xlsx", [list("abcdef"), row], epoch=epoch)
    expected = [str(cell.value) for cell in load_workbook(path).active[2]]
    assert [column[0] for column in read_table(path, ReadOptions(header=True)).columns] == expected


@pytest.mark.parametrize("address", ["XFD1", "XFD5", "XFD1048576"])
def test_a_stray_far_cell_is_not_part_of_the_table(tmp_path, address):
    table = read_table(save(tmp_path / "t.xlsx", ROWS, [address]), ReadOptions())
    assert (table.header, len(table.lines)) == (("x", "class"), 40)
    assert "stray cells" in table.notes[0]


def test_a_text_with_thousands_points_is_a_question(tmp_path):
    rows = [["x", "mass", "class"], *[[0.5, "3.750", "a"], [1.5, "950", "b"]] * 2]
    with pytest.raises(InputError, match="set `decimal`"):
        read_dataset(path := save(tmp_path / "t.xlsx", rows))
    assert read_dataset(path, ReadOptions(decimal=",")).X[0].tolist() == [0.5, 3750]


def test_a_filled_column_counts_however_far_it_is(tmp_path):
    path = save(tmp_path / "t.xlsx", [[x, *[None] * 50, label] for x, label in ROWS])
    assert read_dataset(path).y.tolist() == [0, 1] * 20
