"""Columns whose type is stored: in DataFrames, Parquet files, workbooks and ARFF headers."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from stsemi.data.options import ReadOptions
from stsemi.data.read import frames, read_dataset
from stsemi.data.read.frames import read_arrow, read_in_memory
from stsemi.encoding import Encoder
from stsemi.encoding.dates import parse_durations
from stsemi.errors import InputError

N = 40
RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=N), RNG.choice(["a", "b"], N)
WHOLE = pd.Series(RNG.integers(0, 200_000, N))
TIMES = pd.Timestamp("2024-03-01") + pd.to_timedelta(100 * WHOLE, unit="s")
FAR = TIMES.dt.as_unit("s").mask(WHOLE.index == 3, dt.datetime(9999, 12, 31))
DURATIONS = pd.to_timedelta(WHOLE, unit="s")
VECTORS = RNG.normal(size=(N, 3))
OPTIONS = ReadOptions(target="class")


def arrow(values, kind=None):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values, kind)))


#: Each column, and the plain one that it must equal.
COLUMNS = {
    "nullable": (WHOLE.astype("Int32"), WHOLE),
    "arrow integers": (arrow(WHOLE), WHOLE),
    "decimals": (WHOLE.map(lambda n: Decimal(n) / 8), WHOLE / 8),
    "arrow decimals": (arrow([Decimal(n) / 8 for n in WHOLE]), WHOLE / 8),
    "zoned": (TIMES.dt.tz_localize("Asia/Tokyo"), TIMES),
    "arrow zoned": (arrow(TIMES.dt.tz_localize("Asia/Tokyo")), TIMES),
    "far": (FAR, FAR),
    "far dates": (FAR.dt.date, FAR.dt.normalize()),
    "arrow dates": (arrow(FAR.dt.date), FAR.dt.normalize()),
    "periods": (TIMES.dt.to_period("D"), TIMES.dt.normalize()),
    "times": (TIMES.dt.time, pd.Timestamp(0) + (TIMES - TIMES.dt.normalize())),
    "arrow times": (arrow(TIMES.dt.time), pd.Timestamp(0) + (TIMES - TIMES.dt.normalize())),
    "durations": (DURATIONS, WHOLE),
    "duration objects": (DURATIONS.astype(object), WHOLE),
    "arrow durations": (arrow(DURATIONS), WHOLE),
    "written durations": (DURATIONS.astype(str), WHOLE),
    "lists": (pd.Series(VECTORS.tolist()), VECTORS),
    "arrays": (pd.Series(list(VECTORS)), VECTORS),
    "arrow lists": (arrow(VECTORS.tolist(), pa.list_(pa.float64(), 3)), VECTORS),
    "written lists": (pd.Series(VECTORS.tolist()).map(str), VECTORS),
}


def with_gap(name):
    """The column and its plain form, both without a value in one row."""
    column, plain = COLUMNS[name]
    rows = [*range(5), -1, *range(6, N)]
    return (v.reindex(rows).reset_index(drop=True) for v in (column, pd.DataFrame(plain)))


def table(values):
    return pd.DataFrame({"v": values, "x": X, "class": Y})


@pytest.mark.parametrize("source", ["frame", "parquet"])
@pytest.mark.parametrize("name", COLUMNS)
def test_a_typed_column_keeps_its_values(tmp_path, name, source):
    if (name, source) == ("arrow lists", "parquet"):
        pytest.importorskip("pyarrow", minversion="26")  # for missing values in fixed-size lists
    column, plain = with_gap(name)
    if source == "frame":
        data = read_in_memory(table(column), OPTIONS)
    else:
        table(column).to_parquet(tmp_path / "t.parquet")
        data = read_dataset(tmp_path / "t.parquet", OPTIONS)
    found = data.typed(data.X).drop(columns="x").set_axis(plain.columns, axis=1)
    assert found.astype(plain.dtypes).equals(plain)
    assert not data.left_out


@pytest.mark.parametrize("name", COLUMNS)
def test_the_estimators_encode_a_typed_column_as_its_plain_form(name):
    column, plain = with_gap(name)
    assert np.allclose(Encoder().fit_transform(column.to_frame()), Encoder().fit_transform(plain))


def test_vectors_of_another_length_are_refused_at_prediction():
    encoder = Encoder().fit(pd.DataFrame({"v": VECTORS.tolist()}))
    with pytest.raises(ValueError, match="lists of 3 numbers"):
        encoder.transform(pd.DataFrame({"v": [[1.0, 2.0]]}))


def test_numbers_are_never_converted_to_text(monkeypatch):
    converted, as_cells = [], frames.as_cells
    monkeypatch.setattr(
        frames, "as_cells", lambda c, mark: converted.append(c.name) or as_cells(c, mark)
    )
    read_in_memory(table(WHOLE), ReadOptions())
    assert converted == ["class"]


@given(st.timedeltas(dt.timedelta(days=-999), dt.timedelta(days=999)))
def test_a_written_duration_reads_back(duration):
    spellings = [
        str(duration),
        str(pd.Timedelta(duration)),
        pd.Timedelta(abs(duration)).isoformat(),
    ]
    seconds = duration.total_seconds()
    assert parse_durations(spellings) == pytest.approx([seconds, seconds, abs(seconds)], abs=1e-5)


@pytest.mark.parametrize(
    ("values", "seconds"),
    [
        (["8:30", "28:15"], [30_600, 101_700]),
        (["59:30", "1:02:03"], [3570, 3723]),
        (["1h\u00a030m", "45m"], [5400, 2700]),
    ],
)
def test_durations_as_people_write_them(values, seconds):
    assert read_in_memory(table(values * 20), OPTIONS).X[:2, 0].tolist() == seconds


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["08:30", "23:59"], "date"),
        (["2D", "3D", "4H", "1S"], "category"),
        (["1 day", "2 days", "3 days", "never"], "category"),
    ],
)
def test_times_of_day_and_codes_are_not_durations(values, kind):
    assert read_in_memory(table((values * 20)[:N]), OPTIONS).kinds["v"] == kind


@pytest.mark.parametrize("values", [[30, 4] * 20, [0.5, 1.5] * 20, ["p", "q"] * 20])
def test_a_categorical_is_still_one_in_parquet(tmp_path, values):
    table(pd.Categorical(values)).to_parquet(tmp_path / "t.parquet")
    data = read_dataset(tmp_path / "t.parquet", OPTIONS)
    assert (data.kinds["v"], len(data.levels["v"])) == ("category", 2)


def test_parquet_with_delta_encoded_text_and_a_record_beyond_pythons_dates(tmp_path):
    record = pa.StructArray.from_arrays([pa.array([4 * 10**17] * N, pa.timestamp("us"))], ["end"])
    content = pa.table({"t": record, "x": X, "class": Y})
    encoding = {"use_dictionary": False, "column_encoding": {"class": "DELTA_BYTE_ARRAY"}}
    pq.write_table(content, tmp_path / "t.parquet", **encoding)
    for drop in ((), "t"):
        data = read_dataset(tmp_path / "t.parquet", ReadOptions(target="class", drop=drop))
        assert data.X[:, -1].tolist() == X.tolist()


def test_int96_timestamps_keep_far_years_and_nanoseconds(tmp_path):
    exact = TIMES.dt.as_unit("ns") + pd.Timedelta(1, "ns")
    content = pa.table({"far": FAR.dt.as_unit("us"), "exact": exact})
    pq.write_table(
        content, tmp_path / "t", use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert read_arrow(tmp_path / "t").equals(content)


def test_a_folder_of_parts_is_read_in_order(tmp_path):
    (tmp_path / "_SUCCESS").touch()
    for part in range(20):
        table(WHOLE)[2 * part : 2 * part + 2].to_parquet(tmp_path / f"part.{part}.parquet")
    assert read_dataset(tmp_path, OPTIONS).X[:, 1].tolist() == X.tolist()

    table(WHOLE).assign(more=1).to_parquet(tmp_path / "unrelated.parquet")
    with pytest.raises(InputError, match=r"unrelated\.parquet has other columns"):
        read_dataset(tmp_path, OPTIONS)


def test_hive_partitions_are_columns(tmp_path):
    frame = table(["north", "south"] * 20)
    frame.loc[:9, "class"] = None
    frame.to_parquet(tmp_path / "t", partition_cols=["v", "class"])
    data = read_dataset(tmp_path / "t", OPTIONS)
    found = data.spelled_out(data.X).assign(y=np.array([*data.classes, ""])[data.y])
    expected = frame[["x", "v", "class"]].fillna("")
    assert sorted(found.to_numpy().tolist()) == sorted(expected.to_numpy().tolist())


def read_sheet(path, values, number_format=None, format_id=None, **keys):
    book = Workbook()
    for row in [("v", "x", "class"), *zip(values, X, Y, strict=False)]:
        book.active.append(row)
    for cell in book.active["A"][1:]:
        cell.number_format = number_format or cell.number_format
        if format_id:  # openpyxl has no public way to write a built-in format that it lacks
            cell._style.numFmtId = format_id
    book.save(path / "t.xlsx")
    data = read_dataset(path / "t.xlsx", ReadOptions(target="class", **keys))
    return data.typed(data.X)["v"].tolist()


@pytest.mark.parametrize("number_format", ["[h]:mm", "h:mm"])
def test_hours_in_a_workbook_go_beyond_24(tmp_path, number_format):
    assert read_sheet(tmp_path, [0.25, 1.5] * 20, number_format)[:2] == [21_600, 129_600]


@pytest.mark.parametrize("format_id", [14, 31, 57])
def test_built_in_date_formats_of_any_locale(tmp_path, format_id):
    assert read_sheet(tmp_path, [45323, 45324] * 20, format_id=format_id)[0] == dt.datetime(
        2024, 2, 1
    )


def test_only_the_text_of_a_mixed_column_is_parsed(tmp_path):
    assert read_sheet(tmp_path, [1.125, "2,5", "1.250,5", 3] * 10)[:4] == [1.125, 2.5, 1250.5, 3]
    days = [dt.datetime(2024, 3, 4), dt.datetime(2024, 4, 23)]
    assert read_sheet(tmp_path, [days[0], "23/04/2024"] * 20)[:2] == days


@pytest.mark.parametrize(
    ("form", "written"),
    [
        ('"yy-MM-dd"', "16-05-07"),
        ("yyyyMMdd", "20160507"),
        ("'MM/dd/yyyy hh:mm a'", "'05/07/2016 12:00 AM'"),
        ('"EEE MMM d HH:mm:ss zzz yyyy"', "'Sat May 7 00:00:00 CEST 2016'"),
        ("\"yyyy-MM-dd'T'HH:mm:ss.SSSZ\"", "2016-05-07T00:00:00.000+0200"),
        ("", "2016-05-07T00:00:00"),
    ],
)
def test_an_arff_date_follows_its_declared_format(tmp_path, form, written):
    head = f"@relation r\n@attribute day date {form}\n@attribute class {{a,b}}\n@data\n"
    (path := tmp_path / "t.arff").write_text(f"{head}{written},a\n?,b\n")
    assert read_dataset(path).levels["day"] == ("2016-05-07T00:00:00",)


@pytest.mark.parametrize(
    ("row", "message"),
    [("2016/05/07,a", "line 5: .* not a date in the format"), ("?,a,{0.5}", "ARFF row weights")],
)
def test_an_arff_row_that_cannot_be_read_says_why(tmp_path, row, message):
    head = "@relation r\n@attribute day date yy-MM-dd\n@attribute class {a,b}\n@data\n"
    (path := tmp_path / "t.arff").write_text(head + row)
    with pytest.raises(InputError, match=message):
        read_dataset(path)


def test_none_is_the_answer_of_a_checkbox():
    assert read_in_memory(table(["None", ""] * 20), OPTIONS).levels["v"] == ("None",)
    assert read_in_memory(table(["None", "1.5"] * 20), OPTIONS).kinds["v"] == "number"


def test_an_unknown_column_under_a_header_of_two_lines_suggests_header(tmp_path):
    lines = ["Id,Films seen,,,,,Gender", ",One,Two,Three,Four,Five,Response"]
    rows = [f"{n},1,0,1,0,{n % 2},{'FM'[n % 2]}" for n in range(20)]
    (path := tmp_path / "t.csv").write_text("\n".join([*lines, *rows]))
    with pytest.raises(InputError, match="set `header` to the header's lines, such as 1-2"):
        read_dataset(path, ReadOptions(target="Gender"))
    assert read_dataset(path, ReadOptions(target="Gender", header="1-2")).classes == ("F", "M")


@pytest.mark.parametrize("dtype", [object, "category"])
@pytest.mark.parametrize("people", [4, 20])
def test_repeated_ids_are_recorded(dtype, people):
    patients = pd.Series([f"P{n % people:03}" for n in range(N)], dtype=dtype)
    frame = table(WHOLE).assign(patient=patients, site_id=[1, 2] * 20)
    ids = read_in_memory(frame, OPTIONS).ids
    assert {name: codes.tolist() for name, codes in ids.items()} == {
        "patient": [n % people for n in range(N)]
    }
