"""Delimited files and workbooks, as people save them."""

import csv
import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from stsemi.data.options import ReadOptions
from stsemi.data.read import read_dataset
from stsemi.data.read.delimited import raw_cells, records
from stsemi.errors import InputError

ROWS = 24
AGE = [30 + 7 * n % 11 for n in range(ROWS)]
DOSE = [1000.25 + 37.5 * (5 * n % 13) for n in range(ROWS)]
WARD = ["east", "west", "north"] * 8
CLASS = ["ill"] * 12 + ["well"] * 12
CLEAN = "age,dose,ward,outcome\n" + "".join(
    f"{a},{d},{w},{c}\n" for a, d, w, c in zip(AGE, DOSE, WARD, CLASS, strict=True)
)
HEAD, *BODY = CLEAN.splitlines()


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "wards.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(path, ReadOptions(**options))

    return read


def with_column(name, values):
    return "".join(f"{v},{row}\n" for v, row in zip([name, *values], [HEAD, *BODY], strict=True))


def with_labels(labels):
    return "x,class\n" + "".join(f"{n}.5,{label}\n" for n, label in enumerate(labels))


def assert_clean(data):
    assert np.array_equal(data.X, np.column_stack([AGE, DOSE, [0, 2, 1] * 8]))
    assert data.nominal.tolist() == [False, False, True]
    assert [data.classes[label] for label in data.y] == CLASS


SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "the same, no header": "\n".join(BODY).replace(",", ";").replace(".", ","),
    "thousands points": re.sub(r";1(\d{3})\.", r";1.\1,", CLEAN.replace(",", ";")),
    "thousands commas": re.sub(r",1(\d{3}\.\d+)", r',"1,\1"', CLEAN),
    "currency": re.sub(r",(1\d{3})", r",$\1", CLEAN),
    "unit": re.sub(r"(\.\d+)", r"\1 mg", CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no header": "\n".join(BODY),
    "numbers as names": "\n".join(["0,1,2,class", *BODY]),
    "title": "Wards, spring\n\n" + CLEAN,
    "padded title": "Wards,,,\nYear,2024,,\n,,,\n" + CLEAN,
    "title, no header": "Wards\n" + "\n".join(BODY),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n-,-,,\n", 3),
    "stray spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": re.sub(r",([a-z]+)", r', "\1"', CLEAN),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in data": HEAD + "\n" + ",\n".join(BODY),
    "totals": CLEAN + "Total,99.5,,\n",
    "target in capitals": CLEAN.replace("outcome", "OUTCOME"),
    "saved index": with_column("", [n * n for n in range(ROWS)]),
    "index saved twice": with_column("Unnamed: 0", [*range(12), *range(12)]),
    "id": with_column("PatientID", [1000 + 17 * n for n in range(ROWS)]),
    "id with repeats": with_column("id", [n - n % 8 // 7 for n in range(ROWS)]),
    "counter": with_column("x", [*range(100, 112), *range(200, 212)]),
    "serial number": with_column("Sample no.", [n * 13 for n in range(ROWS)]),
    "text id": with_column("who", [f"P-{n}" for n in range(ROWS)]),
    "numbered remarks": with_column("remark", [f'"seen, on\nday {n}"' for n in range(ROWS)]),
    "counter with a row entered twice": with_column("x", [1, *range(1, ROWS)]),
    "id in one word": with_column("patientid", [1000 + 17 * (7 * n % ROWS) for n in range(ROWS)]),
    "id with leading zeros": with_column("x", [f"{41 * (7 * n % ROWS):05}" for n in range(ROWS)]),
    "id of repeated visits": with_column("Patient", [n * 2 // 3 for n in range(ROWS)]),
    "codes among numbers": with_column("x", [f"PC {n}" if n % 2 else n for n in range(ROWS)]),
    "copy of the labels": with_column("outcome code", [int(c == "ill") for c in CLASS]),
    "title with commas": "Wards, east, spring\n" + CLEAN,
    "two rows of names": "Patient,,Place,Result\n" + CLEAN,
    "survey questions": CLEAN.replace("\n", "\n1. Your age?,Dose,Which ward?,How are you?\n", 1),
    "survey questions and ids": CLEAN.replace(
        "\n", "\nAge?,Dose?,Ward?,Well?\n" + ",".join(['"{""ImportId"":""Q""}"'] * 4) + "\n", 1
    ),
    "footnotes": CLEAN + "\nSource: the wards\nAges in years,,,\n",
    "totals and means": CLEAN + "Total,99.5,,\nAverage,9.5,,\n",
    "row numbers without a name": "\n".join([HEAD, *(f"{n},{r}" for n, r in enumerate(BODY, 1))]),
    "side note": CLEAN.replace("\n", ",,\n").replace("ill,,", "ill,,3", 1),
    "empty column": with_column("spare", [""] * ROWS),
}


@pytest.mark.parametrize("form", SAME)
def test_a_saved_form_reads_like_the_clean_file(read, form):
    assert_clean(read(SAME[form]))


def test_what_is_left_out_has_a_reason_and_can_be_kept(read):
    assert read(SAME["counter"]).left_out == {"x": "a row number"}
    assert read(SAME["counter"], keep="X").feature_names[0] == "x"
    assert read(CLEAN, drop=["AGE", 2]).feature_names == ("ward",)


@pytest.mark.parametrize(
    "values", [[900 + 41 * (7 * n % ROWS) for n in range(ROWS)], [n // 2 for n in range(ROWS)]]
)
def test_whole_numbers_that_are_only_unique_or_sorted_are_a_feature(read, values):
    assert read(with_column("income", values)).X[:, 0].tolist() == values


RISING = [3 * n + n % 2 for n in range(ROWS)]


@pytest.mark.parametrize("ids", [RISING, RISING[::-1], ["", *RISING[1:]], [4, *RISING[1:]]])
def test_an_id_in_step_with_sorted_classes_is_left_out_of_any_column(read, ids):
    second = re.sub(r"(?m)^(\w*),(\w+)", r"\2,\1", with_column("size", ids))
    assert_clean(read(second))
    assert "size" in read(second.replace("ill", "well", 1)).left_out
    assert "size" in read(second, keep="size").feature_names


def test_rising_numbers_beside_mixed_classes_are_a_feature(read):
    rows = "".join(f"{size},{'ab'[n % 2]}\n" for n, size in enumerate(RISING))
    assert read("size,class\n" + rows).feature_names == ("size",)


def test_a_column_that_alone_predicts_the_class_is_reported(read):
    def shuffled(rows, fraction=""):
        order = np.random.default_rng(0).permutation(rows)
        return "x,class\n" + "".join(f"{7 * n}{fraction},{2 * n // rows}\n" for n in order)

    with pytest.raises(InputError, match="`drop` it if it is an id"):
        read(shuffled(60))
    assert "alone predicts" in read(shuffled(60, ".5"), target=2).notes[0]
    assert not read(shuffled(60), keep="x", target=2).notes
    assert not read(shuffled(30), target=2).notes


def test_a_column_that_only_labeled_rows_have_is_left_out(read):
    rows = "1.5,2,a\n2.5,3,b\n" * 3 + "3.5,,\n" * 10
    assert list(read("x,stage,class\n" + rows).left_out) == ["stage"]


def test_a_column_of_groups_is_no_feature_and_no_target(read):
    data = read(with_column("site", ["7", "10", "7.0", "3"] * 6), groups=1, keep="site")
    assert_clean(data)
    assert data.groups.tolist() == [1, 2, 1, 0] * 6
    assert read("x,ill,site\n1.5,a,p\n2.5,b,q\n", groups="site").classes == ("a", "b")
    assert read(CLEAN).groups is None
    for blank in ("", "NA"):
        with pytest.raises(InputError, match="line 3: 'ward' has no value here, but `groups`"):
            read(CLEAN.replace("west", blank), groups="ward")
    with pytest.raises(InputError, match="`groups` cannot name it"):
        read(CLEAN, groups=4, target="outcome")


def test_missing_values(read):
    data = read(with_column("x", ["", "NA", "?", "#DIV/0!", "-999", *[1.5] * 19]), missing=-999)
    assert np.isnan(data.X[:, 0]).tolist() == [True] * 5 + [False] * 19
    assert np.isnan(read(with_column("x", [-999.0, 1.5] * 12), missing=-999).X[0, 0])
    words = read(with_column("x", ["None", "mild", ""] * 8)).X[:3, 0]
    assert np.array_equal(words, [0, 1, np.nan], equal_nan=True)


def test_levels_that_mix_numbers_and_words_are_categories(read):
    data = read(with_column("doors", ["2", "10", "2.0", "more"] * 6))
    assert data.nominal[0]
    assert data.X[:4, 0].tolist() == [0, 1, 0, 2]
    assert read(CLEAN, nominal="age").nominal.tolist() == [True, False, True]


def test_columns_of_one_name_are_both_used(read):
    assert read(with_column("age", AGE)).feature_names[:2] == ("age", "age (column 2)")


@pytest.mark.parametrize(
    ("labels", "classes", "y"),
    [
        (["-1", "-", "None", "", " ", "?"], ("-1", "-", "None"), [0, 1, 2, -1, -1, -1]),
        (["1.1", "1.10", "1.2"] * 2, ("1.1", "1.10", "1.2"), [0, 1, 2] * 2),
        (["038", "38", "38.0", "+38", "3.8e+01"], ("38", "038"), [1, 0, 0, 0, 0]),
        (["1", '"1,000"', '"1,0"', "1"], ("1", "1,000"), [0, 1, 0, 0]),
        (["10", "2", "2.0", "-1", "10.0"], ("-1", "2", "10"), [2, 1, 1, 0, 2]),
        (["01", "02", "01"], ("01", "02"), [0, 1, 0]),
        (["\u00e9", "e\u0301", "a"], ("a", "\u00e9"), [1, 1, 0]),
    ],
)
def test_classes(read, labels, classes, y):
    data = read(with_labels(labels))
    assert (data.classes, data.y.tolist()) == (classes, y)


def test_a_word_can_be_declared_to_mean_no_label(read):
    assert read(with_labels([0, 1, "-1.0"]), unlabeled=-1).y.tolist() == [0, 1, -1]


@pytest.mark.parametrize("word", ["NA", "nan", "#N/A", "NULL", ".", "Unlabeled"])
def test_a_label_that_may_mean_none_is_a_question(read, word):
    content = with_labels(["a", word, "b", ""])
    with pytest.raises(InputError, match=r"line 3: is .* a class\? .*`unlabeled`.*`classes`"):
        read(content)
    assert read(content, unlabeled=word).y.tolist() == [0, -1, 1, -1]
    data = read(content, classes=word)
    assert (data.classes[data.y[1]], data.y[3]) == (word, -1)


def test_codes_stay_apart_in_a_nominal_feature(read):
    content = with_column("code", ["1.1", "1.10", "038", "38", "38.0", "-9.0"] * 4)
    codes = read(content, nominal="code", missing=-9).X[:6, 0]
    assert np.array_equal(codes, [0, 1, 3, 2, 2, np.nan], equal_nan=True)


ANSWERS = "often,north,yes\nnever,south,no\n" * 12


@pytest.mark.parametrize("units", ["years,mg,,", "(1-5),10^9/L,,", ",1/s,,", "Q1,Q2,Q3,Q4"])
def test_a_row_of_units_is_a_question_that_header_settles(read, units):
    content = "Wards\n" + CLEAN.replace("\n", f"\n{units}\n", 1)
    with pytest.raises(InputError, match=r"line 3: .*`header` to 2-3 if it is, or to 2 if"):
        read(content)
    assert_clean(read(content, header="2-3"))


@pytest.mark.parametrize("row", ["seldom,west,maybe", "Often?,#1,Will you leave?"])
def test_an_odd_row_of_words_is_neither_dropped_nor_kept_unasked(read, row):
    content = f"Q1,Q2,class\n{row}\n{ANSWERS}"
    with pytest.raises(InputError, match=r"line 2: .*`header` to 1-2 if it is, or to 1 if"):
        read(content)
    assert read(content, header="1-2").y.tolist() == [1, 0] * 12
    assert len(read(content, header=1).y) == len(read(content, header=True).y) == 25


def test_plain_questions_are_skipped_unless_header_says_otherwise(read):
    content = "Q1,Q2,class\nHow often?,Region,Are you well?\n" + ANSWERS
    assert read(content).y.tolist() == [1, 0] * 12
    assert read(content, header=1).classes == ("Are you well?", "no", "yes")
    assert len(read("Q1,Q2,class\nseldom,west,no\n" + ANSWERS.replace("often", "seldom")).y) == 25


def test_a_surveymonkey_export(read):
    names = "Respondent ID,Collector ID,Pets" + "," * 9 + "Happy\n"
    choices = ",," + "cat," * 9 + "Response\n"
    rows = "".join(f"{n},7,{'cat,' * 9 if n % 3 else ',' * 9}{'ab'[n % 2]}\n" for n in range(ROWS))
    assert read(names + choices + rows, target="Happy").y.tolist() == [0, 1] * 12


@pytest.mark.parametrize("header", [0, "2-1", "1-", "top"])
def test_header_must_name_lines(header):
    with pytest.raises(ValueError, match="lines such as 1-2"):
        ReadOptions(header=header)


@pytest.mark.parametrize(
    "names", ["died,age,class,fare", "class,age,fare,deck", "age,class,died,fare"]
)
def test_a_named_column_that_is_not_last_is_weighed_against_the_others(read, names):
    kinds = {"died": 2, "class": 3, "deck": 4, "age": ROWS, "fare": ROWS}
    rows = (",".join(f"{7 * n % kinds[c]}.5" for c in names.split(",")) for n in range(ROWS))
    content = "\n".join([names, *rows])
    with pytest.raises(InputError, match=r"could be in any of .*'class'.*set `target`"):
        read(content)
    data = read(content, drop="died" if "died" in names else "deck")
    assert data.notes[0].startswith("'class' is taken as the target")


def test_the_escaped_columns_of_a_labeled_output_are_no_target(read):
    rows = "1.5,a,given,1.000,\n2.5,b,given,1.000,\n3.5,a,predicted,0.750,a\n"
    assert read("x,=y,'=y_source,'=y_confidence,'=y_guess\n" + rows).y.tolist() == [0, 1, -1]


def test_labels_that_differ_in_case_or_spaces_are_pointed_out(read):
    data = read(with_labels(["ill", "Ill", "well", " well"]), target=2)
    assert data.classes == ("Ill", "ill", "well")
    assert "'well', ' well'" in data.notes[0]
    assert "'Ill', 'ill'" in data.notes[1]
    assert "'East', 'east' in 'ward'" in read(CLEAN.replace("east", "East", 1)).notes[1]


def test_unlabeled_rows_at_the_top_of_a_headerless_file_are_no_title(read):
    assert read("1.5,2,\n2.5,3,\n3.5,1,a\n4.5,2,b\n5.5,1,a\n6,1,a\n").y.tolist()[:3] == [-1, -1, 0]


AMBIGUOUS = "x;class\n" + "1,250;a\n950;b\n" * 3
ERRORS = [
    (CLEAN.replace("\n37,", "\nold,", 1), {}, r"line 3: 'old' in 'age' is not a number"),
    (CLEAN.replace("\n37,", "\n3_7,", 1), {}, r"line 3: '3_7'"),
    (CLEAN.replace("\n37,", "\n-inf,", 1), {}, r"line 3: '-inf' in 'age' is infinite"),
    (CLEAN.replace("\n37,", "\n", 1), {}, r"line 3: this row has 3 cells"),
    (CLEAN.replace("\n37,", "\n37,5,", 1), {}, r"line 3: this row has 5 cells"),
    (CLEAN.replace(",ill", ',"ill', 1), {}, r"line 2: a quote is not closed"),
    (CLEAN.replace("\n", "\nold,high,east,ill\n", 1), {}, r"line 2: 'old'"),
    (CLEAN.replace("\n", "\n<18,1000*,,\n", 1), {"header": 1}, r"line 2: '<18'"),
    (CLEAN, {"features": "age"}, r"`features` is for .mat"),
    (CLEAN.replace("ward", "class").replace("outcome", "ill?"), {}, r"'class', 'ill\?'; set"),
    (CLEAN.replace("west", "wést").encode("cp1252"), {}, r"line 3: .*`encoding`"),
    (CLEAN, {"encoding": "hex"}, r"`encoding`"),
    (CLEAN, {"target": "outcomes"}, r"did you mean 'outcome'"),
    (CLEAN, {"target": "dose"}, r"'dose' is continuous"),
    (CLEAN, {"drop": "outcome", "target": 4}, r"is the target"),
    (CLEAN, {"drop": [1, 2, 3]}, r"no feature is left"),
    (CLEAN.replace("outcome", "state"), {}, r"'ward', 'state'; set `target`"),
    (CLEAN.replace("ward", "outcome"), {"target": "outcome"}, r"both called 'outcome'"),
    (CLEAN.replace("ward", "outcome"), {"target": 4}, r"has the name of the target"),
    (CLEAN.replace("age,dose", "2019,2020"), {}, r"line 1: .*`header`"),
    (CLEAN + CLEAN, {}, r"line 26: this row repeats the column names"),
    (CLEAN.replace("east", '"', 2), {}, r"line 2: .* whole rows, up to line 5"),
    (SAME["unit"].replace("1187.75 mg", "high"), {}, r"line 3: 'high' in 'dose'"),
    (AMBIGUOUS.replace(",", "."), {}, r"line 2: '1.250' .* set `decimal`"),
    (
        "x,died,kids\n" + "".join(f"{n}.5,{n % 2},{n % 3}\n" for n in range(9)),
        {},
        r"'died', 'kids'",
    ),
    (with_labels(range(0, 900, 60)), {}, r"is continuous: it has 15"),
    (CLEAN.replace(",", ":"), {}, r"`separator`"),
    (AMBIGUOUS, {}, r"line 2: '1,250' .* 1.25 or 1250; set `decimal`"),
    (with_labels(range(0, 900, 30)), {}, r"is continuous"),
    (with_labels(["", ""]), {}, r"no labels"),
    (with_labels(["a", "a", ""]), {}, r"only one class"),
    (HEAD, {}, r"no data rows"),
    ("", {}, r"no data rows"),
]


@pytest.mark.parametrize(("content", "options", "message"), ERRORS, ids=[e[2] for e in ERRORS])
def test_an_error_names_the_cause(read, content, options, message):
    with pytest.raises(InputError, match=rf"wards\.csv.*{message}"):
        read(content, **options)


def test_each_key_settles_its_ambiguity(read):
    assert_clean(read(CLEAN.encode("utf-16"), encoding="utf-16"))
    assert_clean(read(CLEAN.replace(",", ":"), separator=":"))
    assert_clean(read(CLEAN.replace("age,dose", "2019,2020"), header=True))
    assert_clean(read("a,b,c,d\n" + CLEAN, header=2))
    assert read(AMBIGUOUS, decimal=",").X[:2, 0].tolist() == [1.25, 950]
    assert read(AMBIGUOUS, decimal=".").X[:2, 0].tolist() == [1250, 950]
    assert len(read(with_labels(range(30)), nominal="class").classes) == 30


def test_workbooks(tmp_path):
    book, path = Workbook(), tmp_path / "wards.XLSX"
    book.active.append(["Notes"])
    sheet = book.create_sheet("data")
    for row in [["Wards"], [], HEAD.split(","), *zip(AGE, DOSE, WARD, CLASS, strict=True)]:
        sheet.append([None, *row])
    book.save(path)
    assert_clean(read_dataset(path))

    book.copy_worksheet(sheet)["B5"] = "old"
    book.save(path)
    assert_clean(read_dataset(path, ReadOptions(sheet="data", decimal=",")))
    with pytest.raises(InputError, match="set `sheet`"):
        read_dataset(path)
    with pytest.raises(InputError, match="line 5: 'old'"):
        read_dataset(path, ReadOptions(sheet="data Copy"))
    path.write_text(CLEAN)
    with pytest.raises(InputError, match="not a readable xlsx"):
        read_dataset(path)


def test_merged_cells_and_true_numbers_beside_decimal_commas(tmp_path):
    book, path = Workbook(), tmp_path / "wards.xlsx"
    rows = [["1,5", 1.125, "a"], ["2,5", 2.375, None], ["3,5", 1.125, "b"], ["4,5", 3, None]]
    for row in [["text", "number", "class"], *rows]:
        book.active.append(row)
    book.active.merge_cells("C2:C3")
    book.save(path)
    data = read_dataset(path)
    assert (data.X[0].tolist(), data.y.tolist()) == ([1.5, 1.125], [0, 0, 1, -1])


@given(st.text('a ,;"', min_size=1, max_size=14), st.sampled_from(",; "))
def test_raw_cells_split_where_the_reader_does(row, separator):
    ((_, cells),) = records("file", [row + "\n"], separator)
    if "\n" not in cells[-1]:  # else a quote is left open
        assert separator.join(raw_cells(row, separator)) == row
        assert len(raw_cells(row, separator)) == len(cells)


@given(st.lists(st.lists(st.text('a1.,;"\n -?\0', max_size=3), min_size=1, max_size=3), max_size=6))
def test_any_rows_give_a_data_set_or_an_input_error(tmp_path_factory, rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.getvalue().encode())
    try:
        outcome = len(read_dataset(path).classes) >= 2
    except InputError as error:
        outcome = str(error).startswith(str(path))
    assert outcome
