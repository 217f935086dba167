import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stsemi.data.options import ReadOptions
from stsemi.data.read import read_table
from stsemi.data.read.provenance import origins
from stsemi.data.read.target import read_target
from stsemi.errors import InputError
from stsemi.labeling.cell_values import as_numbers
from stsemi.labeling.copy import output_numbers, write_copy
from stsemi.labeling.filling import Filling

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
    numbers, y = output_numbers(table, OPTIONS, out), read_target(table, target, OPTIONS)[1]
    guess, confidence = np.zeros_like(y), np.full(len(y), 0.75)
    filling = Filling(table, target, y, origins(table, target), guess, guess, confidence)
    write_copy(filling, OPTIONS, out)
    return out, numbers.tolist()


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


def test_text_from_a_workbook_is_no_formula_in_csv(source):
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
    with pytest.raises(InputError, match="line 4: the text in 'remark' is more than xlsx holds"):
        convert(source, "out.xlsx")


@pytest.mark.parametrize(
    "values", [["1.1", "1.10"], ["+4930123"], ["12E3"], ["0.1234567890123456789012"], ["1e+999"]]
)
def test_codes_are_no_numbers(values):
    assert as_numbers(values, ".") == {}


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(".,"))
def test_any_float_is_a_number(size, mark):
    cell = repr(size).replace(".", mark)
    assert as_numbers([cell], mark) == {cell: size}
