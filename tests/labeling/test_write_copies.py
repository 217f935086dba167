"""A copy in the input's format changes only the target and the added columns."""

import csv
import gzip
import io
import re
from datetime import date, datetime
from decimal import Decimal
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook
from openpyxl.chart import BarChart, Reference
from openpyxl.worksheet.formula import ArrayFormula, DataTableFormula
from openpyxl.worksheet.table import Table

from stsemi.data.options import ReadOptions
from stsemi.data.read import read_dataset, read_table
from stsemi.data.read.added_columns import read_added_columns
from stsemi.data.read.target import find_target, read_target
from stsemi.errors import InputError
from stsemi.labeling.new_columns import NewColumns
from stsemi.labeling.pipeline import check_added_columns
from stsemi.labeling.write import OutputFile


def fill(path, answers, out=None, **keys):
    """Copy `path` with `answers` in its blank rows, each with confidence 0.75."""
    options, out = ReadOptions(**keys), path.with_name(out or "out" + "".join(path.suffixes))
    table = read_table(path, options)
    target = find_target(table, options)
    earlier = read_added_columns(table, target)
    check_added_columns(table, target, earlier)
    _, y, _ = read_target(table, target, options)
    predicted = np.full(len(y), -1)
    predicted[y < 0] = answers
    guess, confidence = np.maximum(predicted, 0), np.full(len(y), 0.75)
    columns = NewColumns(table, target, earlier, y)
    columns.fill(earlier.origins, predicted, guess, confidence)
    OutputFile(out, path, None, options, force=True).write(columns, print)
    return out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_messy_csv_keeps_its_bytes(tmp_path, encoding):
    path = tmp_path / "in.csv"
    path.write_bytes(
        'Café\r\n\r\nid;"class";x;note;\r\n007;"a;b";1,50;"say ""hi""\r\n; bye";\r\n'
        "008;; 2,5 ;=1+1;\n;;;;\r\n009;02;3,5;31.01.2024;\r010; ;4,5;;".encode(encoding)
    )
    keys = {"encoding": encoding} if encoding != "utf-8-sig" else {}
    assert fill(path, [1, -1], **keys).read_bytes() == (
        'Café\r\n\r\nid;"class";x;note;class_source;class_confidence;class_guess;\r\n'
        '007;"a;b";1,50;"say ""hi""\r\n; bye";given;1,000;;\r\n'
        '008;"a;b"; 2,5 ;=1+1;predicted;0,750;"a;b";\n;;;;\r\n'
        "009;02;3,5;31.01.2024;given;1,000;;\r010; ;4,5;;;0,750;02;"
    ).encode(encoding)


SMALL = "x\tclass\r\n1.5\té\r\n2.5\tb\r\n3.5\t\r\n"
SMALL_FILLED = (
    "x\tclass\tclass_source\tclass_confidence\tclass_guess\r\n1.5\té\tgiven\t1.000\t\r\n"
    "2.5\tb\tgiven\t1.000\t\r\n3.5\té\tpredicted\t0.750\té\r\n"
)


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be"])
def test_unicode_text_keeps_its_byte_order(tmp_path, codec):
    (tmp_path / "in.txt").write_bytes(f"\ufeff{SMALL}".encode(codec))
    assert fill(tmp_path / "in.txt", 1).read_bytes() == f"\ufeff{SMALL_FILLED}".encode(codec)


def test_the_outputs_name_says_whether_it_is_compressed(tmp_path):
    path = tmp_path / "in.tsv.gz"
    path.write_bytes(gzip.compress(SMALL.encode()))
    packed = fill(path, 1).read_bytes()
    assert gzip.decompress(packed) == SMALL_FILLED.encode()
    assert packed[3:8] == bytes(5)  # neither a name nor a time
    assert fill(path, 1, "out.tsv").read_bytes() == SMALL_FILLED.encode()


@pytest.mark.parametrize("out", ["out.xlsm", "out.xlsx.gz", "out.arff.gz"])
def test_a_name_of_a_format_that_is_not_written_is_refused(tmp_path, out):
    (tmp_path / "in.tsv.gz").write_bytes(gzip.compress(SMALL.encode()))
    with pytest.raises(InputError, match=r"end `out` in '\.tsv'"):
        fill(tmp_path / "in.tsv.gz", 1, out)


@pytest.mark.parametrize(
    ("labels", "dtype"),
    [("ab", "string"), ("ab", "category"), ([3, 7], "Int8"), ([0, 1], float), ([0, 1], "boolean")],
)
def test_parquet_keeps_its_types(tmp_path, labels, dtype):
    first, second = labels
    frame = pd.DataFrame(
        {
            "class": pd.Series([first, None, second, None]).astype(dtype),
            "x": np.float32([0.1, 0.2, 0.3, 0.4]),
            "when": pd.date_range("2024-01-01", periods=4, tz="Europe/Paris"),
            "tags": [["a"], [], None, ["b", "c"]],
        }
    ).set_axis(pd.Index(list("wxyz"), name="key"))
    frame.to_parquet(tmp_path / "in.parquet", compression="zstd", row_group_size=3)
    out = fill(tmp_path / "in.parquet", [1, -1], target="class")

    frame.loc["x", "class"] = frame["class"]["y"]
    pd.testing.assert_frame_equal(pd.read_parquet(out)[frame.columns], frame)
    content = pq.read_table(out)
    assert content["class_guess"].type == content["class"].type
    assert [content[f"class_{name}"].to_pylist() for name in ("source", "confidence", "guess")] == [
        ["given", "predicted", "given", None],
        [1, 0.75, 1, 0.75],
        [None, second, None, first],
    ]
    assert pq.read_metadata(out).row_group(0).column(0).compression == "ZSTD"
    with pytest.raises(InputError, match="as the input does"):
        fill(tmp_path / "in.parquet", 0, "out.txt", target="class")


END, NANOS = datetime(9999, 12, 31), 1_700_000_000_123_456_789


def as_int96(path, column):
    content = pa.table({"t": column, "class": ["a", "b", None]})
    pq.write_table(content, path, use_deprecated_int96_timestamps=True, store_schema=False)
    return path


@pytest.mark.parametrize(
    "column",
    [
        pa.array([END, datetime(1, 1, 1), None], pa.timestamp("us")),
        pa.array([NANOS, -NANOS, None], pa.timestamp("ns")),
        pa.array([[END], [], None], pa.list_(pa.timestamp("us"))),
        pa.array([{"a": NANOS, "b": 1}, {}, None], pa.struct({"a": pa.timestamp("ns"), "b": "i1"})),
    ],
    ids=["far years", "nanoseconds", "far years in a list", "nanoseconds in a record"],
)
def test_int96_timestamps_are_kept(tmp_path, column):
    if column.type == pa.timestamp("ns"):
        pytest.importorskip("pyarrow", minversion="23")  # to write this input's date before 1970
    out = fill(as_int96(tmp_path / "in.parquet", column), 0, target="class")
    assert pq.read_table(out)["t"].combine_chunks() == column


def test_a_folder_of_parts_is_copied_to_one_file(tmp_path):
    (folder := tmp_path / "parts").mkdir()
    times = [datetime(2020, 1, 1), END]
    for number, moment in enumerate(times):
        as_int96(folder / f"part-{number}.parquet", pa.array([moment] * 3, pa.timestamp("us")))
    content = pq.read_table(fill(folder, 0, "out.parquet", target="class"))
    assert content["t"].to_pylist()[::3] == times
    assert content["class"].to_pylist() == ["a", "b", "a"] * 2


def test_far_years_beside_nanoseconds_are_refused(tmp_path):
    column = pa.array(
        [{"a": NANOS, "b": END}] * 3, pa.struct({"a": "timestamp[ns]", "b": "timestamp[us]"})
    )
    with pytest.raises(InputError, match="'t' has both nanoseconds and"):
        fill(as_int96(tmp_path / "in.parquet", column), 0, target="class")


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_parquet_keeps_its_compression(tmp_path, codec):
    path = tmp_path / "in.parquet"
    pq.write_table(pa.table({"x": [1, 2, 3], "class": ["a", "b", None]}), path, compression=codec)
    before, after = (pq.read_metadata(p).row_group(0).column(0) for p in (path, fill(path, 0)))
    assert after.compression == before.compression


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        ((Decimal("1.50"), Decimal("2.25")), pa.decimal128(4, 2)),
        ((date(2020, 1, 1), date(9999, 12, 31)), pa.date32()),
        ((NANOS, NANOS + 1), pa.timestamp("ns", "Asia/Tokyo")),
        ((2**64 - 2, 2**64 - 1), pa.uint64()),
        ((b"a", b"b"), pa.binary()),
        (("a", "b"), pa.large_string()),
        (("a", "b"), pa.dictionary(pa.int8(), pa.string(), ordered=True)),
    ],
    ids=str,
)
def test_a_parquet_target_keeps_its_type(tmp_path, labels, kind):
    path = tmp_path / "in.parquet"
    pq.write_table(pa.table({"x": [1, 2, 3], "class": pa.array([*labels, None], kind)}), path)
    content = pq.read_table(fill(path, 1, target="class", nominal="class"))
    assert content["class"].combine_chunks() == pa.array([*labels, labels[1]], kind)
    if pa.types.is_dictionary(kind):
        pytest.importorskip("pyarrow", minversion="26")  # older ones write the guesses as unordered
    assert content["class_guess"].type == kind


def test_other_programs_see_the_added_parquet_columns(tmp_path):
    content = pa.Table.from_pandas(pd.DataFrame({0: [1, 2, 3], 1: ["a", "b", None]}))
    spark = b"org.apache.spark.sql.parquet.row.metadata"
    metadata = content.schema.metadata | {spark: b"{}", b"mine": b"kept"}
    pq.write_table(content.replace_schema_metadata(metadata), tmp_path / "in.parquet")
    out = fill(tmp_path / "in.parquet", 0, target="1")
    assert pd.read_parquet(out)["1_guess"].tolist()[2] == "a"
    assert pq.read_schema(out).metadata.keys() == {b"pandas", b"mine"}


def test_a_prediction_can_be_taken_back_where_parquet_allowed_no_blank(tmp_path):
    schema = pa.schema([("x", pa.float64()), pa.field("class", pa.int8(), nullable=False)])
    content = pa.table({"x": [1.5, 2.5, 3.5], "class": [0, 1, -1]}, schema)
    pq.write_table(content, tmp_path / "in.parquet", compression="none")
    once = fill(tmp_path / "in.parquet", 1, "once.parquet", unlabeled=["-1"])
    assert pq.read_table(fill(once, -1))["class"].to_pylist() == [0, 1, None]


@pytest.mark.parametrize("gap", [" ", "\t"])
def test_arff_without_commas_gets_none(tmp_path, gap):
    head = "@attribute class {'a b', c}\n@attribute x real\n"
    rows = "'a b'|1\nc|2 % so, so\n?|3\n".replace("|", gap)
    (tmp_path / "in.arff").write_text(f"{head}@data\n{rows}")
    out = fill(tmp_path / "in.arff", 0, target="class")
    assert out.read_text().partition("@data\n")[2] == (
        "'a b'|1|given|1.000|?\nc|2|given|1.000|? % so, so\n'a b'|3|predicted|0.750|'a b'\n"
    ).replace("|", gap)
    assert fill(out, 0, "again.arff", target="class").read_text() == out.read_text()


def test_a_surveys_second_header_row_is_kept_and_not_labeled(tmp_path):
    rows = "Q1,Q2,class\nYour age?,Your height?,Happy?\n31,1.7,a\n45,1.8,b\n28,1.6,\n52,1.9,a\n"
    (tmp_path / "in.csv").write_text(rows)
    out = fill(tmp_path / "in.csv", 1)
    assert out.read_text().splitlines()[1:5] == [
        "Your age?,Your height?,Happy?,,,",
        *["31,1.7,a,given,1.000,", "45,1.8,b,given,1.000,", "28,1.6,b,predicted,0.750,b"],
    ]
    assert fill(out, 1, "again.csv").read_text() == out.read_text()


def test_a_file_without_a_header_gets_none(tmp_path):
    path = tmp_path / "in.txt"
    path.write_text("1.5  2 -1\n2.5  3 ?\n3.5  1 1.0\n4.5  1 ?\n")
    assert fill(path, [1, -1], target=3).read_text() == (
        '1.5  2 -1 given 1.000 ""\n2.5  3 1.0 predicted 0.750 1.0\n'
        '3.5  1 1.0 given 1.000 ""\n4.5  1 ? "" 0.750 -1\n'
    )


def test_rows_that_end_before_their_blank_label_are_completed(tmp_path):
    path = tmp_path / "in.tsv"
    path.write_text("x\tclass\n1\ta\n2\tb\n" + "3\n" * 3 + "\nSource: the ward\n")
    assert fill(path, [0, 1, -1]).read_text().splitlines()[3:] == [
        *["3\ta\tpredicted\t0.750\ta", "3\tb\tpredicted\t0.750\tb", "3\t\t\t0.750\ta"],
        *["", "Source: the ward"],
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("in.csv", "x;n;=kind\n1,5;1;a\n2,5;2;\n3,5;1;b\n4,5;2;\n"),
        ("in.csv", "1.5,1,a\n2.5,2,\n3.5,1,b\n4.5,2,\n"),
        (
            "in.arff",
            "@attribute x real\n@attribute n real\n@attribute kind {a,b}\n@data\n"
            "1,1,a\n2,2,?\n3,1,b\n4,2,?\n",
        ),
        ("in.xlsx", "x,n,kind\n1,1,a\n2,2,\n3,1,b\n4,2,\n"),
    ],
)
def test_filling_an_output_again_is_like_filling_the_original(tmp_path, name, text):
    path, keys = tmp_path / name, {"target": 3, "header": not text[0].isdigit()}
    if path.suffix == ".xlsx":
        pd.read_csv(io.StringIO(text)).to_excel(path, index=False)
    else:
        path.write_text(text)

    def cells(file):
        table = read_table(file, ReadOptions(**keys))
        return table.header, [column.tolist() for column in table.columns]

    expected = cells(fill(path, [1, -1], **keys))
    earlier = fill(path, [0, 0], **keys).rename(path.with_stem("earlier"))
    assert cells(fill(earlier, [1, -1], **keys)) == expected
    assert read_dataset(earlier, ReadOptions(**keys)).X.shape == (4, 2)


def test_new_names_and_guesses_are_not_formulas(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("x,=y\n1,-1\n2,=b\n3,\n4,\n")
    assert fill(path, [0, 1], target="=y").read_text().splitlines() == [
        "x,=y,'=y_source,'=y_confidence,'=y_guess",
        *["1,-1,given,1.000,", "2,=b,given,1.000,"],
        *["3,-1,predicted,0.750,-1", "4,=b,predicted,0.750,'=b"],
    ]
    assert read_dataset(tmp_path / "out.csv", ReadOptions(target="=y")).y.tolist() == [0, 1, -1, -1]


CELL = st.text('ab ,;"\n\r\t0', max_size=5)


@settings(max_examples=40)
@given(st.lists(st.tuples(CELL, CELL), min_size=3, max_size=6), st.sampled_from(",;\t"))
def test_any_cells_survive(tmp_path_factory, others, separator):
    labels = ['x,"', "y"] + [""] * (len(others) - 2)
    rows = [[left, label, right, "1"] for (left, right), label in zip(others, labels, strict=True)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["l", "class", "r", "n"], *rows])
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    path.write_bytes(text.getvalue().encode())
    with fill(path, 0, separator=separator, header=1, target=2).open(newline="") as out:
        written = [row[:4] for row in csv.reader(out, delimiter=separator)][1:]
    assert written == [[left, label or 'x,"', *rest] for left, label, *rest in rows]


def test_keel_and_arff_stay_valid(tmp_path):
    path = tmp_path / "in.dat"
    head = "% hi\r\n@relation r\r\n@attribute x real\r\n@attribute 'the kind' {'a, b', c}\r\n"
    path.write_bytes(
        f"{head}@data\r\n01.0, 'a, b'\r\n2, unlabeled % odd\r\n% gap\r\n3, c\r\n4,?".encode()
    )
    out = fill(path, [0, -1])
    assert out.read_bytes().decode() == (
        f"{head}@attribute 'the kind_source' {{given, predicted, audit, suggested}}\r\n"
        "@attribute 'the kind_confidence' real\r\n@attribute 'the kind_guess' {'a, b', c}\r\n"
        "@data\r\n01.0, 'a, b', given, 1.000, ?\r\n2, 'a, b', predicted, 0.750, 'a, b' % odd\r\n"
        "% gap\r\n3, c, given, 1.000, ?\r\n4,?,?,0.750,'a, b'"
    )
    again = read_dataset(out)
    assert (again.y.tolist(), again.feature_names) == ([0, -1, 1, -1], ("x",))


@pytest.fixture
def book():
    book = Workbook()
    book.active.append(["=1+1"])
    sheet = book.create_sheet("R&D")
    rows = [["007", "=evil()", 1.5], ["008", None, 2.5], [], ["009", 7, 3.5], ["010", None, "=C4"]]
    for row in [["Title"], ["id", "=kind", "x"], *rows, ["011", None, 5.5]]:
        sheet.append(row)
    sheet["B2"].data_type = sheet["B3"].data_type = "s"
    sheet["C3"].number_format = "0.00%"
    chart = BarChart()
    chart.add_data(Reference(sheet, 3, 3, 3, 4))
    sheet.add_chart(chart, "H2")
    return book


def test_a_workbook_changes_only_in_the_filled_cells(tmp_path, book):
    path = tmp_path / "in.xlsx"
    book.save(path)
    out = fill(path, [1, 0, -1], target="=kind")
    sheet = load_workbook(out)["R&D"]
    assert list(sheet.values) == [
        ("Title", None, None, None, None, None),
        ("id", "=kind", "x", "=kind_source", "=kind_confidence", "=kind_guess"),
        ("007", "=evil()", 1.5, "given", 1, None),
        ("008", "=evil()", 2.5, "predicted", 0.75, "=evil()"),
        (None,) * 6,
        ("009", 7, 3.5, "given", 1, None),
        ("010", 7, "=C4", "predicted", 0.75, 7),
        ("011", None, 5.5, None, 0.75, 7),
    ]
    assert [c.coordinate for row in sheet.rows for c in row if c.data_type == "f"] == ["C7"]
    assert sheet["C3"].number_format == "0.00%"
    with ZipFile(path) as before, ZipFile(out) as after:
        assert after.namelist() == before.namelist()
        changed = [name for name in before.namelist() if before.read(name) != after.read(name)]
        assert changed == ["xl/worksheets/sheet2.xml"]
        assert b'<dimension ref="A1:F8"' in after.read(changed[0])


def test_a_formula_keeps_its_stored_value(tmp_path, book):
    book.save(tmp_path / "plain.xlsx")
    formula = rb"C4</f><v ?(/>|></v>)", b"C4</f><v>2.5</v>"
    path = rewritten(tmp_path / "plain.xlsx", "xl/worksheets/sheet2.xml", *formula)
    out = fill(path, 0, target="=kind")
    assert load_workbook(out, data_only=True)["R&D"]["C7"].value == 2.5


def rewritten(path, member, pattern, new):
    """A copy of a workbook with a change in the XML of one member."""
    out = path.with_stem("rewritten")
    with ZipFile(path) as before, ZipFile(out, "w") as after:
        for name in before.namelist():
            content, count = re.subn(pattern, new, before.read(name))
            assert bool(count) == (name == member)
            after.writestr(name, content)
    return out


@pytest.mark.parametrize("settings", [b"", b'<calcPr calcId="1" fullCalcOnLoad="0"/>'])
def test_formulas_are_recalculated_on_load(tmp_path, book, settings):
    book["R&D"].print_area = "A1:C8"
    book.save(tmp_path / "in.xlsx")
    path = rewritten(tmp_path / "in.xlsx", "xl/workbook.xml", b"<calcPr.*?>", settings)
    with ZipFile(fill(path, 0, target="=kind")) as out:
        *_, names, calculation = ElementTree.fromstring(out.read("xl/workbook.xml"))
    assert [e.tag.partition("}")[2] for e in (names, calculation)] == ["definedNames", "calcPr"]
    assert calculation.get("fullCalcOnLoad") == "1"


@pytest.fixture
def sheet():
    sheet = Workbook().active
    sheet.title = "Bob's & mine"
    for row in [["Title"], ["x", "n", "a&b"], [1.5, 1, "a"], [2.5, 1, None], [3.5, 2, "b"]]:
        sheet.append(row)
    return sheet


def fill_sheet(sheet, folder):
    sheet.parent.save(folder / "in.xlsx")
    return fill(folder / "in.xlsx", 0, target="a&b")


@pytest.mark.parametrize("earlier", [[], ["a&b_source", "a&b_confidence"]])
def test_an_excel_table_grows_over_the_added_columns(tmp_path, sheet, earlier):
    for column, (name, cell) in enumerate(zip(earlier, ["given", 1], strict=False), 4):
        sheet.cell(2, column, name), sheet.cell(3, column, cell)
    sheet.add_table(Table(displayName="Rows", ref="A2:C5"))
    once = fill_sheet(sheet, tmp_path).rename(tmp_path / "once.xlsx")
    for out in (once, fill(once, 1, target="a&b")):
        filled = load_workbook(out).active
        table = filled.tables["Rows"]
        assert (table.ref, table.autoFilter.ref) == ("A2:F5", "A2:F5")
        assert table.column_names == [cell.value for cell in filled[2]]
        assert [column.id for column in table.tableColumns] == [1, 2, 3, 4, 5, 6]
        with ZipFile(out) as archive:
            assert b'<tableColumns count="6">' in archive.read("xl/tables/table1.xml")


def test_an_excel_table_is_not_extended_over_a_users_column(tmp_path, sheet):
    sheet["D2"] = "remark"
    sheet.add_table(Table(displayName="Rows", ref="A2:C5"))
    assert load_workbook(fill_sheet(sheet, tmp_path)).active.tables["Rows"].ref == "A2:C5"


def test_a_sheets_filter_grows_and_no_other(tmp_path, sheet):
    sheet.auto_filter.ref = sheet.parent.create_sheet("other").auto_filter.ref = "A2:C5"
    out = fill_sheet(sheet, tmp_path)
    assert [each.auto_filter.ref for each in load_workbook(out)] == ["A2:F5", "A2:C5"]
    with ZipFile(out) as archive:
        assert re.findall(b"!(.*?)<", archive.read("xl/workbook.xml")) == [
            b"$A$2:$F$5",
            b"$A$2:$C$5",
        ]


def test_a_formula_is_never_replaced(tmp_path, book):
    book["R&D"]["B4"] = '=""'
    book.save(tmp_path / "in.xlsx")
    with pytest.raises(InputError, match="cell B4 would be filled, but holds a formula"):
        fill(tmp_path / "in.xlsx", 0, target="=kind")
    assert [path.name for path in tmp_path.iterdir()] == ["in.xlsx"]


@pytest.mark.parametrize(
    ("formula", "is_refused"),
    [
        (ArrayFormula("B3:B8", "=Z3:Z8"), True),
        (ArrayFormula("A3:B4", "=Y3:Z4"), True),
        (DataTableFormula("B3:B4", r1="Z1"), True),
        (ArrayFormula("A3:A8", "=Z3:Z8"), False),
    ],
)
def test_no_label_is_written_inside_a_formulas_range(tmp_path, book, formula, is_refused):
    sheet = book["R&D"]
    sheet["B7"], sheet[formula.ref[:2]] = "b", formula
    book.save(tmp_path / "in.xlsx")
    if is_refused:
        with pytest.raises(InputError, match=f"B[34] .* is part of the formula in {formula.ref}"):
            fill(tmp_path / "in.xlsx", 0, target="=kind")
    else:
        assert load_workbook(fill(tmp_path / "in.xlsx", 0, target="=kind"))["R&D"]["B4"].value == 7
