"""Placeholders, rare spellings, and columns that must be read alike in two tables."""

from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest

from stsemi.data.options import ReadOptions
from stsemi.data.read import read_dataset
from stsemi.data.read.added_columns import read_added_columns
from stsemi.data.read.frames import frame_table, read_in_memory
from stsemi.encoding.encoder import Columns
from stsemi.errors import InputError
from stsemi.labeling.learn_from import TrainingTable

DAYS = pd.Series(pd.date_range("2020-01-13", periods=40, freq="13D"))


def frame(values, n_labeled=None):
    rng, n = np.random.default_rng(0), len(values)
    y = pd.Series(["a", "b"] * n)[:n].where(np.arange(n) < (n_labeled or n))
    return pd.DataFrame({"c": values, "x": rng.normal(size=n), "y": y})


def read(values, n_labeled=None, **options):
    return read_in_memory(frame(values, n_labeled), ReadOptions(target="y", **options))


def joined(learned, new):
    options = ReadOptions(target="y")
    training = TrainingTable(frame_table(frame(learned), options), 2, options)
    table, target = training.find_or_add_target(frame_table(frame(new).drop(columns="y"), options))
    data, rows, _ = training.join(table, target, read_added_columns(table, target))
    return data.X[rows >= 0, 0].tolist()


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("1:21.5", 81.5), ("1.02:00:00", 93_600), ("1h30", 5400), ("1 hour and 2 minutes", 3720)],
)
def test_spellings_of_durations(text, seconds):
    assert read([text, text.replace("1", "2", 1)] * 2).X[0, 0] == seconds


@pytest.mark.parametrize("spelling", ["%b %Y", "%m/%Y"])
def test_months_are_dates(spelling):
    assert read(DAYS.dt.strftime(spelling)).levels["c"][0] == "2020-01-01T00:00:00"


def test_four_digit_years_show_the_century_of_the_others():
    years = range(date.today().year - 4, date.today().year + 6)
    data = read([f"25/03/{year}" for year in years] + [f"26/03/{y % 100}" for y in years])
    assert {int(level[:4]) for level in data.levels["c"]} == set(years)


def test_missing_applies_to_dates_and_durations_in_any_spelling():
    days = [*DAYS.dt.strftime("%d/%m/%Y"), "31/12/9999 23:59"]
    durations = pd.to_timedelta([3, 5, 4, -1], unit="D")
    for values in days, durations:
        column = read(values, missing=("9999-12-31", "-1 days")).X[:, 0]
        assert np.flatnonzero(np.isnan(column)).tolist() == [len(values) - 1]


def test_the_earliest_timestamp_stays_the_earliest():
    assert read([*DAYS, pd.Timestamp.min]).levels["c"][0].startswith("1677")


def test_values_that_no_dtype_holds():
    assert read(pd.Series([timedelta(2), timedelta.max] * 2, dtype=object)).X[0, 0] == 172_800


def test_placeholders_do_not_hide_that_the_labels_cover_other_dates():
    days = DAYS.dt.strftime("%Y-%m-%d").where(np.arange(40) % 4 > 0, "9999-12-31")
    assert "labels cover other dates" in read(days, n_labeled=20).notes[0]


def test_a_written_vector_may_have_a_missing_component():
    np.testing.assert_equal(read(["[0.5, null]", "[1.5, 2]"] * 2).X[0, :2], [0.5, np.nan])


def test_durations_have_one_unit_in_both_tables():
    learned = ["1 day", "2 days", "5 days"] * 4
    assert joined(learned, ["3 days", "4 days"]) == [259_200, 345_600]
    assert joined(learned, ["05:00:00", "01:00:00"]) == [18_000, 3600]
    with pytest.raises(InputError, match="does not hold numbers"):
        joined(["2 days", "3 days", "5 days"] * 4, ["1 day", "4 days"])


def test_text_stays_text_in_any_selection_of_rows():
    data = read([f"{a} {b} town" for a in ("old", "new", "big") for b in ("red", "hill", "sea")])
    rows = data.typed(data.X).iloc[[0, 1] * 10]
    assert Columns(pd.concat([rows[["c"]], pd.DataFrame(index=rows.index)], axis=1)).kinds == [
        "text"
    ]


@pytest.mark.parametrize(
    ("code", "values", "first"),
    [
        ("yyyy-mm-dd", [0, 20_000, 30_000, 40_000], 0),
        ('d "days" h:mm', [0.5, 1.5, 3, 2], 43_200),
        ('d "d" h:mm', [0.5, 1.5, 3, 2], 43_200),
    ],
)
def test_small_numbers_under_date_formats(tmp_path, code, values, first):
    frame(values).to_excel(path := tmp_path / "t.xlsx", index=False)
    book = openpyxl.load_workbook(path)
    for cell in book.active["A"][1:]:
        cell.number_format = code
    book.save(path)
    assert read_dataset(path, ReadOptions(target="y")).X[0, 0] == first


def random_days(first, last):
    return pd.Series(pd.date_range(first, last)).sample(40, random_state=0, ignore_index=True)


@pytest.mark.parametrize(
    "days",
    [
        random_days("2015", "2025"),
        random_days("1960", "2005"),
        pd.Series(pd.date_range("2015", periods=100, freq="MS")),
        pd.Series(pd.date_range("2015", periods=100, freq="ME")),
    ],
)
def test_two_digit_years_that_may_be_first_need_date_order(days):
    written = days.dt.strftime("%y-%m-%d")
    with pytest.raises(InputError, match="year first or last; set `date_order` to ymd"):
        read(written)
    assert read(written, date_order="ymd").levels == read(days).levels


@pytest.mark.parametrize("spelling", ["%d-%m-%y", "%m/%d/%y"])
@pytest.mark.parametrize("years", [("2024", "2025"), ("2005", "2025"), ("1940", "2005")])
def test_ordinary_two_digit_years_need_no_date_order(spelling, years):
    days = random_days(*years)
    assert read(days.dt.strftime(spelling)).levels == read(days).levels


def test_year_first_does_not_apply_to_a_column_that_is_invalid_in_that_order():
    days = random_days("1940", "2005")
    assert read(days.dt.strftime("%d/%m/%y"), date_order="ymd").levels == read(days).levels


@pytest.mark.parametrize("other", [2, 2.5, "NA"])
def test_an_integer_too_large_for_a_float_is_refused(other):
    with pytest.raises(InputError, match="too large"):
        read(pd.Series([1, other, 10**400] * 2, dtype=object))
