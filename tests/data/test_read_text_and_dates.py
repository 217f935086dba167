from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stsemi.data.options import ReadOptions
from stsemi.data.read import read_dataset
from stsemi.data.read.frames import read_in_memory
from stsemi.encoding import Encoder
from stsemi.encoding.dates import GapLimiter, parse_dates
from stsemi.errors import InputError
from stsemi.experiment.plan import checksum

N = 120
RNG = np.random.default_rng(0)
CLASSES = RNG.choice(["a", "b"], N)
NAMES = ["".join(RNG.choice(list("abcdefgh"), 6)) for _ in range(N)]
TIMES = pd.Timestamp("2024-03-01") + pd.to_timedelta(RNG.integers(0, 10**5, N), unit="min")


def read(values, name="v", y=CLASSES, **keys):
    frame = pd.DataFrame({name: values, "x": np.cos(np.arange(len(y))), "class": y})
    return read_in_memory(frame, ReadOptions(target="class", **keys))


def column(data):
    return data.typed(data.X).iloc[:, 0]


FORMS = {
    "%Y-%m-%dT%H:%M:%S+02:00": None,
    "%Y/%m/%d %H:%M:%S.250 UTC": None,
    "%d.%m.%Y %H:%M:%S": "dmy",
    "%m/%d/%y %I:%M:%S %p": "mdy",
    "%a, %d %b %Y %H:%M:%S -0700": None,
    "%B %d, %Y, %H:%M:%S": "dmy",
    "%Y/%m/%d %I:%M:%S %p GMT+1": None,
    "%m/%d/%Y %I:%M:%S\u202f%p": "mdy",
    "%B %dth, %Y at %I:%M:%S %p": None,
    "%a %b %d %H:%M:%S +0000 %Y": None,
    "%d/%b/%Y:%H:%M:%S +0000": None,
    "%d%b%Y:%H:%M:%S": None,
    "%Y%m%dT%H%M%SZ": None,
    "%Y-%b-%d %H:%M:%S Europe/Berlin": None,
    "%d. %m. %Y - %H.%M.%S": "dmy",
    "%Y年%m月%d日 %H:%M:%S": None,
}


@pytest.mark.parametrize("form", FORMS)
@given(st.datetimes(datetime(datetime.now().year - 99, 1, 1), datetime(2025, 1, 1)))
def test_a_written_date_reads_back(form, time):
    assert parse_dates([time.strftime(form)], FORMS[form]).tolist() == [time.replace(microsecond=0)]


@pytest.mark.parametrize("form", FORMS)
def test_a_column_shows_its_own_order(form):
    assert column(read(TIMES.strftime(form))).tolist() == TIMES.tolist()


def test_dates_as_numbers_need_a_name_that_says_so():
    seconds = (TIMES - pd.Timestamp(0)).total_seconds()
    for numbers in (seconds, 1000 * seconds, 25569 + seconds / 86400):
        assert column(read(numbers, "timestamp")).tolist() == TIMES.tolist()
    assert column(read(TIMES.strftime("%Y%m%d"), "date")).tolist() == TIMES.normalize().tolist()
    assert read(seconds, "sales to date").kinds["sales to date"] == "number"


def test_day_and_month_that_cannot_be_told_apart_are_asked_for():
    days = ["03/04/2024", "05/04/2024", "", "soon"] * 20 + ["06/04/2024"] * 40
    with pytest.raises(InputError, match=r"'03/04/2024' may have the day .* `date_order`"):
        read(days)
    for order, first in (("dmy", "2024-04-03"), ("mdy", "2024-03-04")):
        data = read(days, date_order=order)
        assert column(data)[0] == pd.Timestamp(first)
        assert column(data)[2:4].isna().all()
        assert data.notes == ("'soon' among the dates of 'v' count as missing",)
    assert read(days, nominal="v").kinds["v"] == "category"


@pytest.mark.parametrize("time", ["7 PM", "7:00 p.m.", "7:00pm", "19.00"])
def test_evening_times_are_read_as_pm(time):
    assert parse_dates([f"2024-03-01 {time}"], None).tolist() == [datetime(2024, 3, 1, 19)]


def test_a_typo_does_not_decide_between_day_and_month():
    early = pd.Series(TIMES.map(lambda time: time.replace(day=time.day % 12 + 1)))
    days = ["03/14/2024", *early.dt.strftime("%d/%m/%Y %H:%M")[1:]]
    with pytest.raises(InputError, match="`date_order`"):
        read(days)
    assert column(read(days, date_order="dmy"))[1:].tolist() == early[1:].tolist()
    days = ["03/14/2024", *TIMES.strftime("%d/%m/%Y %H:%M")[1:]]
    assert column(read(days))[1:].tolist() == TIMES[1:].tolist()


@pytest.mark.parametrize(
    ("name", "values", "use"),
    [
        ("v", [f"the {name} is broken" for name in NAMES], "text"),
        ("Subject", [f"Cannot open {name}" for name in NAMES], "text"),
        ("v", [chr(0x4E00 + n) + "坏了" for n in range(N)], "text"),
        ("town", (NAMES[:70] * 2)[:N], "text"),
        ("v", ["it is broken", "it is late", "it is fine"] * 40, "category"),
        ("version", ["1.2.10", "1.3.11", "2.1.12"] * 40, "category"),
        ("v", [f"{n}-{name}" for n, name in enumerate(NAMES)], "an id"),
        ("v", [f"{name}@example.org" for name in NAMES], "an id"),
        ("v", [f"Visit of guest {n}" for n in range(N)], "an id"),
        ("v", ([f"{name}@example.org" for name in NAMES[:70]] * 2)[:N], "an id"),
        ("v", ([f"{n:08x}-aa42-4b0a-ea72381a5c50" for n in range(70)] * 2)[:N], "an id"),
        ("Patient", [f"Ann {name}" for name in NAMES], "an id"),
    ],
)
def test_strings_are_text_categories_or_ids(name, values, use):
    data = read(values, name)
    assert (data.kinds | data.left_out)[name] == use
    if use == "text":
        assert column(data).tolist() == values


@pytest.mark.parametrize("placeholder", ["", "pending"])
def test_text_that_only_labeled_rows_have_stays_out(placeholder):
    is_known = np.arange(N) % 3 == 0
    remarks = np.where(is_known, [f"closed by {name}" for name in NAMES], placeholder)
    data = read(remarks, y=np.where(is_known, CLASSES, ""))
    assert data.left_out == {"v": "filled in only for labeled rows"}


def test_text_that_quotes_the_label_stays_out_or_gets_a_note():
    is_known = np.arange(N) % 2 == 0
    y = np.where(is_known, CLASSES, "")
    filed = [f"{name} filed it under {c.upper()}" for name, c in zip(NAMES, CLASSES, strict=True)]
    remarks = np.where(is_known, filed, [f"{name} will look at it" for name in NAMES])
    assert "contains the class name" in read(remarks, y=y).left_out["v"]
    assert read(remarks, y=y, keep="v").kinds["v"] == "text"
    assert "'v' contains the class names" in read(filed, y=y).notes[0]
    assert not read([f"{name} asks: a or b?" for name in NAMES], y=y).notes


def test_unlabeled_texts_after_an_empty_row_are_no_footnote(tmp_path):
    rows = [
        f"the {name} is broken,{c * (n < 20)}"
        for n, (name, c) in enumerate(zip(NAMES, CLASSES, strict=True))
    ]
    (tmp_path / "t.csv").write_text("\n".join(["text,class", *rows[:20], ",", *rows[20:]]))
    data = read_dataset(tmp_path / "t.csv", ReadOptions(target="class"))
    assert (len(data.y), data.notes) == (N, ())


def test_dates_that_follow_sorted_classes_stay_out():
    days = TIMES.sort_values().normalize()
    assert "sorted by both this date and the class" in read(days, y=np.sort(CLASSES)).left_out["v"]
    assert read(days).kinds["v"] == read(days, y=np.sort(CLASSES), keep="v").kinds["v"] == "date"


def test_where_the_labels_end_only_the_cycles_are_used_whatever_the_classes():
    times, is_early = TIMES.sort_values(), np.arange(N) < 60
    for classes in (CLASSES, np.where(times.hour < 12, "am", "pm")):
        data = read(times, y=np.where(is_early, classes, ""))
        assert column(data).dt.time.tolist() == times.time.tolist()
        assert column(data).dt.date.nunique() == 7

    minutes = pd.date_range("2024-03-01", periods=N, freq="min")
    data = read(minutes, y=np.where(is_early, CLASSES, ""))
    assert data.left_out == {"v": "dates, and the unlabeled rows are from other dates"}


def test_the_checksum_sees_the_words_and_the_dates():
    late, lost = (read([f"{name} is {word}" for name in NAMES]) for word in ("late", "lost"))
    assert np.array_equal(late.X, lost.X)
    assert checksum(late) != checksum(lost)
    assert checksum(read(TIMES)) != checksum(read(TIMES + pd.Timedelta(hours=5)))


@pytest.mark.parametrize("form", ["%d/%m/%y", "%d.%m.%y", "%d-%b-%y", "%b %d, %y", "%d%b%y"])
def test_birth_dates_with_two_digit_years_are_in_the_past(form):
    born = pd.DatetimeIndex(datetime(datetime.now().year - 20 - n % 70, 10, 24) for n in range(N))
    assert column(read(born.strftime(form))).tolist() == born.tolist()
    written, typed = (pd.DataFrame({"v": values}) for values in (born.strftime(form), born))
    assert np.allclose(Encoder().fit_transform(written), Encoder().fit_transform(typed))


def test_two_digit_years_that_run_through_the_present_stay_in_order():
    due = pd.DatetimeIndex(datetime(datetime.now().year - 3 + n % 8, 10, 24) for n in range(N))
    found = column(read(due.strftime("%d/%m/%y"), date_order="dmy"))  # or eight days of one October
    assert (found.dt.year + 100).tolist() == due.year.tolist()


def test_new_rows_continue_the_two_digit_years_of_the_training_rows():
    year = datetime.now().year
    seen, new = (
        pd.date_range(f"{first}-01-13", periods=N, freq="5D") for first in (year - 2, year + 1)
    )
    written, typed = (
        Encoder().fit(pd.DataFrame({"v": form(seen)})).transform(pd.DataFrame({"v": form(new)}))
        for form in (lambda days: days.strftime("%d/%m/%y"), lambda days: days)
    )
    assert np.array_equal(written, typed)


@pytest.mark.parametrize("share", [0.03, 0.7])
@pytest.mark.parametrize("placeholder", ["9999-12-31", "0001-01-01", "01/01/0001", "1900-01-01"])
def test_a_placeholder_does_not_distort_the_real_dates(placeholder, share):
    is_real = np.arange(N) >= share * N
    data = read(np.where(is_real, TIMES.strftime("%Y-%m-%d %H:%M"), placeholder))
    assert column(data)[0].year in (1, 1900, 9999)
    scaled = Encoder("minmax").fit_transform(column(data).to_frame())[is_real, 0]
    assert np.ptp(scaled) > 0.7
    assert np.corrcoef(scaled, TIMES[is_real].astype(int))[0, 1] == pytest.approx(1)


def test_dates_as_numbers_may_have_a_placeholder():
    numbers = np.r_[99991231, TIMES.strftime("%Y%m%d").astype(int)[1:]]
    assert column(read(numbers, "date"))[1:].tolist() == TIMES.normalize()[1:].tolist()


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1, unique=True))
def test_limiting_the_gaps_keeps_the_order_of_times(seconds):
    times = np.sort(seconds).astype(float)
    assert (np.diff(GapLimiter(times)(times)) > 0).all()


def test_a_column_of_text_is_text_in_every_fold():
    data = read([f"{name} town" for name in (NAMES[:66] * 2)[:N]])
    few_towns = data.typed(data.X[np.r_[:30, 66:96]])
    assert Encoder().fit(few_towns).columns_.kinds[0] == data.kinds["v"] == "text"


@pytest.mark.parametrize("rows_per_code", [3, 4, 5])
def test_codes_that_determine_the_class_are_ids_under_any_name(rows_per_code):
    codes = np.arange(N) // rows_per_code
    values = [f"K{code:03}" for code in codes]
    assert list(read(values, y=CLASSES[codes]).ids) == ["v"]
    assert not read(values).ids
