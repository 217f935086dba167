"""KEEL and ARFF files, and partition folders."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stsemi.data.options import ReadOptions
from stsemi.data.read import read_dataset, read_table
from stsemi.data.read.keel import raw_cells
from stsemi.errors import InputError

FILES = Path(__file__).parents[3] / "shared/files"
needs_files = pytest.mark.skipif(not FILES.exists(), reason="needs files of the KEEL distribution")

QUIRKS = """% a comment
@RELATION 'two words'
@attribute Kind{-1, 1, 7, unlabeled,}
@Attribute 'leaf size' real[0.0,9.0]  % in cm
@attribute\tspots   INTEGER [1, 3]
@attribute shade {'pale, 5% green', "it's dark", NA}
@attribute spare numeric
@input 'leaf size', spots, SHADE,
@output Kind

@DATA
1, 0.5, 1, 'pale, 5% green', 0\r
-1,?,1,'it\\'s dark',0 % checked
% between rows
unlabeled, 2.5, <null>, NA, 0,
?, 2.5, 1, ?, 0
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("keel") / "plants.arff"

    def read(content, reader=read_dataset):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return reader(path, ReadOptions())

    return read


def test_quirks(read):
    data = read(QUIRKS)
    assert (data.classes, data.y.tolist()) == (("-1", "1"), [1, 0, -1, -1])
    assert data.feature_names == ("leaf size", "spots", "shade")
    assert data.nominal.tolist() == [False, False, True]
    expected = [[0.5, 1, 2], [np.nan, 1, 1], [2.5, np.nan, 0], [2.5, 1, np.nan]]
    assert np.array_equal(data.X, expected, equal_nan=True)
    assert data.left_out == {"spare": "not among the declared inputs"}


def test_arff_has_its_class_last_and_may_hold_ids_and_dates(read):
    data = read(
        "@relation r\n@attribute id numeric\n@attribute seen date yyyy-MM-dd\n"
        "@attribute remark string\n@attribute x real\n@attribute play {no,yes}\n@data\n"
        "1,2024-01-01,'so so',0.5,no\n2,2024-01-02,fine,1.5,yes\n"
    )
    assert data.kinds == {"seen": "date", "remark": "text", "x": "number"}
    assert data.classes == ("no", "yes")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1, 0.5, 1,", "1, big, 1,", "line 12: 'big' in 'leaf size' is not a number"),
        ("1, 0.5, 1,", "2, 0.5, 1,", "line 12: '2' is not among the values that line 3"),
        ("1, 0.5, 1,", "1, 0.5,", "line 12: this row has 4 values"),
        ("1, 0.5, 1,", "{0 1, 1 0.5},", "line 12: sparse"),
        ("NA, 0", "'NA, 0", "line 15: the quotes"),
        ("spare numeric", "spare relational", "line 7: an attribute needs"),
        ("@output Kind", "@output Sort", "line 9: 'Sort' is not a declared"),
        ("@output Kind", "@output Kind, spots", "set `target`"),
        ("@DATA", "", "line 12: expected @relation"),
    ],
)
def test_an_error_names_the_line(read, old, new, message):
    with pytest.raises(InputError, match=rf"plants\.arff.*{message}"):
        read(QUIRKS.replace(old, new))


EDITS = st.lists(
    st.tuples(
        st.integers(0, len(QUIRKS)),
        st.integers(0, 12),
        st.binary(max_size=3) | st.text("@{}[]',\"\\%? \n\r\0e.-1", max_size=4).map(str.encode),
    ),
    max_size=4,
)


@settings(max_examples=400)
@given(st.just(QUIRKS.encode()) | st.binary(max_size=40), EDITS)
def test_any_bytes_give_a_data_set_or_an_error_with_file_and_line(read, content, edits):
    for start, length, inserted in edits:
        content = content[:start] + inserted + content[start + length :]
    try:
        data = read(content)
    except InputError as error:
        message = str(error)
    else:
        assert data.X.shape == (len(data.y), len(data.feature_names))
        assert not np.isinf(data.X).any()
        return
    about_the_whole = (
        "no labels|only one class|binary data|no feature is left|`target`|name of the target"
    )
    assert re.search(rf"plants\.arff(, line \d+: |: .*({about_the_whole}))", message)


@given(st.lists(st.text("ab ,%'\"\\{}@\n", min_size=1, max_size=5), min_size=1, max_size=4))
def test_quoted_values_come_back_as_written(read, values):
    cells = ["'" + re.sub(r"(['\\])", r"\\\1", v).replace("\n", r"\n") + "'" for v in values]
    header = f"@relation r\n@attribute v {{{' , '.join(cells)}}}\n@attribute n real\n@data\n"
    table = read(header + "".join(f"{cell} ,1\n" for cell in cells), read_table)
    assert table.columns[0].tolist() == values


def arff(attributes, rows):
    return "".join(f"@attribute {a}\n" for a in attributes) + "@data\n" + "\n".join(rows)


def test_the_last_nominal_attribute_beats_a_number_called_class(read):
    data = read(arff(["Class real", "survived {no,yes}"], ["1,no", "2,yes", "3,no"] * 3))
    assert (data.feature_names, data.classes) == (("Class",), ("no", "yes"))


def test_a_nominal_class_may_come_first(read):
    assert read(arff(["class {0,1}", "n integer"], ["0,5", "1,6"])).feature_names == ("n",)


@pytest.mark.parametrize(
    "attributes",
    [["class {0,1}", "survived {5,6}"], ["sick {0,1}", "age integer"]],
)
def test_two_likely_targets_are_a_question(read, attributes):
    with pytest.raises(InputError, match=r"could be in any of .*; set `target`"):
        read(arff(attributes, ["0,5", "1,6"] * 3))


@pytest.mark.parametrize(
    "values", [("1.1", "1.10"), ("38", "038"), ("1", "1.0"), ("'?'", "a"), ("NA", "a")]
)
def test_each_declared_value_is_a_category_of_its_own(read, values):
    kind = "{" + ",".join(values) + "}"
    data = read(arff([f"x {kind}", f"c {kind}"], [f"{v},{v}" for v in (*values, "?")]))
    assert data.classes == tuple(value.strip("'") for value in values)
    assert data.y.tolist() == [0, 1, -1]
    assert np.array_equal(data.X[:, 0], [0, 1, np.nan], equal_nan=True)


def test_a_quoted_question_mark_that_is_not_declared_is_missing(read):
    data = read(arff(["x real", "c {a,b}"], ["1,a", "2,b", "'?','?'"]))
    assert (data.y[2], np.isnan(data.X[2, 0])) == (-1, True)


def test_a_declared_nominal_feature_is_kept_however_many_values_it_has(read):
    def towns(name, count):
        kind = "{" + ",".join(f"t{n}" for n in range(count)) + "}"
        rows = [f"t{n % count},{n % 7},{'ab'[n % 2]}" for n in range(30)]
        return read(arff([f"{name} {kind}", "x real", "c {a,b}"], rows))

    assert towns("town", 25).feature_names == ("town", "x")
    assert towns("id", 30).left_out == {"id": "an id"}
    with pytest.raises(InputError, match="`drop` or `keep` it"):
        towns("patient", 25)


def write_folds(folder, folds, stem="toy-ssl50"):
    header = "@relation toy\n@attribute x real\n@attribute c {a, b, unlabeled}\n@data\n"
    for number, fold in enumerate(folds, 1):
        for part, rows in fold.items():
            path = folder / f"{stem}-{len(folds)}-{number}{part}.dat"
            path.write_text(header + rows.replace(" ", "\n").replace("u", "unlabeled"))


FOLD = {"tra": "3,u 3,a 1,a 1,u 2,b 4,u", "trs": "4.0,b 3,a 3,b 2,b 1,a", "tst": "5,a 6,b"}


def test_hidden_labels_are_matched_by_features(tmp_path):
    write_folds(tmp_path, [{**FOLD, "tst": f"{number},a"} for number in range(1, 11)])
    data = read_dataset(tmp_path)
    assert data.labeled_ratio == 0.5
    assert [data.X[split.test].item() for split in data.splits] == list(range(1, 11))
    for split in data.splits:
        assert data.X[split.train, 0].tolist() == [3, 3, 1, 1, 2, 4]
        assert data.y[split.train].tolist() == [1, 0, 0, 0, 1, 1]
        assert split.labeled.tolist() == [False, True, True, False, True, False]


def test_only_the_output_may_have_another_name_in_one_file(tmp_path):
    write_folds(tmp_path, [FOLD, FOLD])
    path = tmp_path / "toy-ssl50-2-2tst.dat"
    path.write_text(path.read_text().replace("attribute c", "attribute state"))
    assert len(read_dataset(tmp_path).splits) == 2
    path.write_text(path.read_text().replace("attribute x", "attribute z"))
    with pytest.raises(InputError, match="its attributes differ"):
        read_dataset(tmp_path)


def test_of_several_schemes_the_ten_folds_are_read(tmp_path):
    write_folds(tmp_path, [FOLD] * 10, "toy")
    write_folds(tmp_path, [FOLD] * 5, "toy")
    write_folds(tmp_path, [FOLD] * 2, "toy-5x2")
    data = read_dataset(tmp_path)
    assert len(data.splits) == 10
    assert "the 10-fold one, 'toy-10-', is read" in data.notes[0]
    write_folds(tmp_path, [FOLD] * 5, "other")
    with pytest.raises(InputError, match="mixes the partitions"):
        read_dataset(tmp_path)


def test_codes_stay_apart_in_a_folder(tmp_path):
    for part in ("tra", "tst"):
        content = arff(["x {1.1,1.10}", "c {038,38}"], ["1.1,038", "1.10,38"])
        (tmp_path / f"t-1-1{part}.dat").write_text(content)
    data = read_dataset(tmp_path)
    assert (data.X[:, 0].tolist(), data.y.tolist()) == ([0, 1] * 2, [1, 0] * 2)


def test_plain_folds_fix_no_labels(tmp_path):
    write_folds(tmp_path, [{"tra": "1,a 2,b", "tst": "3,a"}, {"tra": "3,a 2,b", "tst": "1,a"}], "t")
    data = read_dataset(tmp_path)
    assert data.labeled_ratio is None
    assert [(data.X[s.train, 0].tolist(), s.labeled) for s in data.splits] == [
        ([1, 2], None),
        ([3, 2], None),
    ]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({**FOLD, "tra": "1,a 9,u"}, r"2tra.dat, line 6: no labeled row of toy-ssl50-2-2trs.dat"),
        ({**FOLD, "tra": "1,b"}, r"2tra.dat, line 5: .* features and label"),
        ({**FOLD, "tst": "5,a 6,u"}, r"2tst.dat, line 6: a test row has no label"),
        ({**FOLD, "tst": "5,a six,b"}, r"2tst.dat, line 6: 'six'"),
        ({"tra": "1,a", "tst": "1,a"}, r"2trs.dat is missing"),
        ({}, r"2tra.dat is missing"),
    ],
)
def test_a_faulty_folder_is_refused(tmp_path, second, message):
    write_folds(tmp_path, [FOLD, second])
    with pytest.raises(InputError, match=message):
        read_dataset(tmp_path)


@needs_files
@pytest.mark.parametrize(
    ("name", "shape", "classes"),
    [
        ("cleveland", (303, 13), 5),
        ("glass", (214, 9), 6),
        ("monk-2", (432, 6), 2),
        ("musk1", (476, 167), 2),
        ("pima", (768, 8), 2),
        ("weather", (14, 4), 2),
        ("wisconsin", (699, 9), 2),
    ],
)
def test_real_files(name, shape, classes):
    data = read_dataset(FILES / f"keel/{name}.dat")
    assert (data.X.shape, len(data.classes)) == (shape, classes)


@needs_files
@pytest.mark.parametrize("name", ["bupa", "glass"])
def test_real_partitions_agree_with_the_labels_in_their_test_files(name):
    data = read_dataset(FILES / f"partitions/{name}-ssl10")
    rows = [(*row, label) for row, label in zip(data.X.round(6).tolist(), data.y, strict=True)]
    tested = Counter(rows[row] for split in data.splits for row in split.test)
    assert (len(data.splits), data.labeled_ratio) == (10, 0.1)
    for split in data.splits:
        assert all(rows[row] in tested for row in split.train)
        assert split.labeled.mean() == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize("row", ["1 2 'a b'", "1\t2 \t'a b' % c, d", " 1 2, 'a b'", "1 ,2 'a b'"])
@pytest.mark.parametrize("declared", ["{'a b',c} %{d,e}", "{'a b' c}", "{'a b', '} %', c}"])
def test_spaces_and_tabs_part_values_too(read, row, declared):
    header = f"@attribute p real\n@attribute q real\n@attribute c {declared}\n@data\n"
    data = read(f"{header}{row}\n3,4,c\n")
    assert (data.X.tolist(), data.classes) == ([[1, 2], [3, 4]], ("a b", "c"))


def test_a_row_without_commas_is_its_raw_cells():
    assert raw_cells("1\t2  'a, b' % c", 3) == (["1", "\t2", "  'a, b'"], " % c")
