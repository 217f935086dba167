import csv
import json
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stsemi.data.options import ReadOptions
from stsemi.data.read import read_table
from stsemi.data.read.added_columns import read_added_columns
from stsemi.data.read.delimited import escape_formula, unescape_formula
from stsemi.data.read.target import read_target
from stsemi.errors import InputError
from stsemi.labeling.new_columns import NewColumns, as_numbers
from stsemi.labeling.write import OutputFile

OPTIONS = ReadOptions(target="kind")
TEXT = """Export of May

zip;card;size;count;remark;kind
00501;4111111111111111111;1.234,5;3;=1+1;+
10001;12;0,30000000000000004;NA;#N/A;b
20002;13;-2;5;"two
lines\x0b_x000D_";

Source: the ward
"""


def convert(path, name):
    table, out = read_table(path, OPTIONS), path.with_name(name)
    target = table.find("kind", "target")
    earlier, y = read_added_columns(table, target), read_target(table, target, OPTIONS)[1]
    columns, guess = NewColumns(table, target, earlier, y), np.zeros_like(y)
    columns.fill(earlier.origins, np.where(y < 0, guess, -1), guess, np.full(len(y), 0.75))
    output = OutputFile(out, path, None, OPTIONS, force=True)
    output.write(columns, print)
    return out, output.row_numbers(table).tolist()


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in.csv").write_text(TEXT)
    return tmp_path / "in.csv"


def test_a_workbook_gets_numbers_as_numbers_and_all_else_as_text(source):
    out, numbers = convert(source, "out.xlsx")
    sheet = openpyxl.load_workbook(out).active
    rows = list(sheet.values)
    assert numbers == [4, 5, 6]
    assert rows[3][:8] == ("00501", "4111111111111111111", 1234.5, 3, "=1+1", "+", "given", 1)
    assert rows[4][:5] == ("10001", "12", 0.1 + 0.2, "NA", "#N/A")
    assert rows[5][5:] == ("+", "predicted", 0.75, "+")
    assert (rows[0][0], rows[7][0]) == ("Export of May", "Source: the ward")
    assert {cell.data_type for row in sheet for cell in row} <= {"s", "n", "inlineStr"}
    assert read_table(out, OPTIONS).columns[4][2] == "two\nlines\x0b_x000D_"


def test_parquet_gets_a_type_for_each_column(source):
    out, numbers = convert(source, "out.parquet")
    frame = pd.read_parquet(out)
    assert numbers == [2, 3, 4]
    assert frame["zip"].tolist() == ["00501", "10001", "20002"]
    assert frame["size"].tolist() == [1234.5, 0.1 + 0.2, -2]
    assert frame["count"].isna().tolist() == [False, True, False]


def test_text_from_a_workbook_is_not_a_formula_in_csv(source):
    out, _ = convert(convert(source, "out.xlsx")[0], "back.csv")
    with out.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert rows[3][:6] == ["00501", "4111111111111111111", "1234.5", "3", "'=1+1", "'+"]
    assert rows[5][2] == "-2"


@pytest.mark.parametrize("name", ["out.xlsx", "out.parquet", "out.tsv", "out.tsv.gz"])
def test_the_output_can_be_labeled_again(source, name):
    table = read_table(convert(source, name)[0], OPTIONS)
    assert read_target(table, 5, OPTIONS)[1].tolist() == [0, 1, -1]
    assert table.header[5:] == ("kind", "kind_source", "kind_confidence", "kind_guess")


def test_a_text_that_a_sheet_would_cut_is_refused(source):
    source.write_text(TEXT.replace("=1+1", "a" * 40_000))
    with pytest.raises(InputError, match=r"starts with 'aaa.* longer than the 32,767"):
        convert(source, "out.xlsx")


def parquet_with(folder, value, kind):
    """A file whose column `v` holds `value` twice, and then a null."""
    columns = {"v": pa.array([value, value, None], kind), "kind": ["a", "b", None]}
    pq.write_table(pa.table(columns), folder / "in.parquet")
    return folder / "in.parquet"


END, NANOS = datetime(9999, 12, 31), 1_700_000_000_123_456_789
#: A value, its type, its text in CSV, and its cell in xlsx if that is not the same text.
TYPED = [
    (END, pa.timestamp("us"), "9999-12-31 00:00:00.000000", END),
    (NANOS, pa.timestamp("ns"), "2023-11-14 22:13:20.123456789", None),
    (0, pa.timestamp("ms", "Asia/Tokyo"), "1970-01-01 09:00:00.000+0900", None),
    (date(2024, 2, 29), pa.date32(), "2024-02-29", datetime(2024, 2, 29)),
    (date(1850, 1, 1), pa.date32(), "1850-01-01", None),
    (time(8, 30), pa.time64("us"), "08:30:00.000000", time(8, 30)),
    (timedelta(hours=26), pa.duration("s"), "1 days 02:00:00", timedelta(hours=26)),
    (5, pa.duration("ns"), "0 days 00:00:00.000000005", None),
    (Decimal("12.50"), pa.decimal128(9, 2), "12.50", 12.5),
    (Decimal("12345678901234567.89"), pa.decimal128(19, 2), "12345678901234567.89", None),
    (2**64 - 1, pa.uint64(), "18446744073709551615", None),
    (0.1, pa.float32(), "0.1", 0.1),
    (0.1 + 0.2, pa.float64(), "0.30000000000000004", 0.1 + 0.2),
    (np.inf, pa.float64(), "inf", None),
    (True, pa.bool_(), "True", True),
    ("123", pa.string(), "123", None),
    ("1,5", pa.dictionary(pa.int8(), pa.string()), "1,5", None),
    (b"abc", pa.binary(), "abc", None),
    ([0.5, None], pa.list_(pa.float32()), "[0.5, null]", None),
    ([("é", 1)], pa.map_(pa.string(), pa.int8()), '[["é", 1]]', None),
    (
        {"end": 253_402_300_800_000},
        pa.struct({"end": pa.timestamp("ms")}),
        json.dumps({"end": "10000-01-01 00:00:00.000"}),
        None,
    ),
]


@pytest.mark.parametrize(("value", "kind", "text", "cell"), TYPED, ids=[str(t[1]) for t in TYPED])
def test_a_parquet_value_is_kept_in_every_format(tmp_path, value, kind, text, cell):
    path = parquet_with(tmp_path, value, kind)
    assert pq.read_table(convert(path, "out.parquet")[0])["v"] == pq.read_table(path)["v"]
    with convert(path, "out.csv")[0].open(encoding="utf-8-sig") as file:
        assert [row[0] for row in csv.reader(file)] == ["v", text, text, ""]
    sheet = openpyxl.load_workbook(convert(path, "out.xlsx")[0]).active
    assert (sheet["A2"].value, sheet["A4"].value) == (cell or text, None)


@pytest.mark.parametrize(
    ("value", "kind", "out", "message"),
    [
        (b"\xff", pa.binary(), "out.csv", "'v' has values of the type binary"),
        ([b"\xff"], pa.list_(pa.binary()), "out.xlsx", "'v' has values of the type list"),
        (2**62, pa.timestamp("ms"), "out.csv", "'v' has values of the type timestamp"),
        ("a\0b", pa.string(), "out.csv", r"cannot hold the character .*U\+0000"),
        ("😀" * 20_000, pa.string(), "out.xlsx", "longer than the 32,767"),
    ],
    ids=["bytes", "nested bytes", "far future", "NUL", "emoji"],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, value, kind, out, message):
    with pytest.raises(InputError, match=message):
        convert(parquet_with(tmp_path, value, kind), out)
    assert not (tmp_path / out).exists()


def test_pandas_periods_are_written_by_name(tmp_path):
    months = pd.period_range("2020-01", periods=3, freq="M")
    pd.DataFrame({"v": months, "kind": ["a", "b", None]}).to_parquet(tmp_path / "in.parquet")
    assert pd.read_csv(convert(tmp_path / "in.parquet", "out.csv")[0])["v"][0] == "2020-01"


def test_a_workbooks_types_are_kept_in_parquet(tmp_path):
    values = [
        datetime(9999, 12, 31, 1, 2, 3),
        timedelta(hours=26),
        time(8, 30),
        True,
        "123",
        7,
        0.5,
    ]
    book = openpyxl.Workbook()
    for row in [[*"abcdefg", "kind"], [*values, 1], [*values, 2], [None] * 6 + [1.5]]:
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    rows = pq.read_table(convert(tmp_path / "in.xlsx", "out.parquet")[0]).to_pylist()
    assert [(v, type(v)) for v in list(rows[0].values())[:8]] == [
        (v, type(v)) for v in (*values, 1)
    ]
    assert list(rows[2].values()) == [None] * 6 + [1.5, 1, "predicted", 0.75, 1]


def test_a_row_of_totals_keeps_its_position(tmp_path):
    (tmp_path / "in.csv").write_text("sep=,\nn,x,kind\np,1,a\nq,2,b\n\nr,3,\nTotal,6,\n")
    out, numbers = convert(tmp_path / "in.csv", "out.tsv")
    assert numbers == [2, 3, 5]
    assert out.read_text().splitlines()[5] == "Total\t6\t\t\t\t"


def test_repeated_names_are_refused_for_parquet(tmp_path):
    (tmp_path / "in.csv").write_text("x,x,kind\n1,2,a\n3,4,b\n5,6,\n")
    with pytest.raises(InputError, match="several columns are called 'x'"):
        convert(tmp_path / "in.csv", "out.parquet")


def test_only_our_own_apostrophes_are_removed(tmp_path):
    texts = ["=1+1", "'=1+1", "'90s", "''", "'-5", "+44 20", "'+ve"]
    frame = pd.DataFrame({"=v": texts, "'w": texts, "kind": ["+ve", "'tis", *[None] * 5]})
    frame.assign(x=range(7), y=1.5, z=2).to_csv(tmp_path / "in.csv", index=False)
    path = tmp_path / "in.csv"
    for name in ("1.parquet", "2.csv", "3.xlsx", "4.tsv", "5.parquet"):
        path, _ = convert(path, name)
    pd.testing.assert_frame_equal(pd.read_parquet(path).iloc[:2, :3], frame[:2])
    assert pd.read_parquet(path)["=v"].tolist() == texts


@given(st.text("'=+-@\t5a ", max_size=5))
def test_escaping_can_be_undone(cell):
    assert unescape_formula(escape_formula(cell)) == cell


@pytest.mark.parametrize(
    "values", [["1.1", "1.10"], ["+4930123"], ["12E3"], ["0.1234567890123456789012"], ["1e+999"]]
)
def test_codes_are_not_converted_to_numbers(values):
    assert as_numbers(values, ".") == {}


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(".,"))
def test_any_float_is_a_number(size, mark):
    cell = repr(size).replace(".", mark)
    assert as_numbers([cell], mark) == {cell: size}
