"""MATLAB and NumPy files, in the layouts that papers publish."""

from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import sparse
from scipy.io import savemat

from stsemi.cli import main
from stsemi.data.options import ReadOptions
from stsemi.data.read import read_dataset
from stsemi.errors import InputError

# The first column counts the rows and the second is constant, as a table's features must not.
X = np.column_stack([np.arange(12), np.zeros(12), np.arange(12) * 20, np.arange(12) % 5])
Y = np.array([0, 1, 2] * 4)
WORDS = np.array(["ant", "bee", "wasp"])[Y]
NUMBERED, NAMED = ("1", "2", "3"), ("ant", "bee", "wasp")
RECORDS = np.array(list(zip(X, WORDS, strict=True)), [("X", float, 4), ("y", "U4")])


@pytest.fixture
def read(tmp_path):
    def read(variables, suffix=".mat", **options):
        path = tmp_path / f"set{suffix}"
        savemat(path, variables) if suffix == ".mat" else np.savez_compressed(path, **variables)
        return read_dataset(path, ReadOptions(**options))

    return read


LAYOUTS = {
    "column": (".mat", {"X": X, "Y": Y[:, None] + 1.0, "width": 2}, NUMBERED),
    "row, from 0": (".mat", {"fea": X.astype("u1"), "gnd": Y.astype("u1")}, ("0", "1", "2")),
    "transposed, from -1": (".mat", {"X": X.T, "y": Y - 1}, ("-1", "0", "1")),
    "sparse": (".mat", {"X": sparse.csc_array(X), "Y": sparse.csc_array(np.eye(3)[Y])}, NUMBERED),
    "one-hot by signs": (".mat", {"X": X.T, "Y": 2 * np.eye(3)[Y].T - 1}, NUMBERED),
    "cells": (".mat", {"X": X, "Y": WORDS.astype(object)}, NAMED),
    "characters": (".mat", {"X": X, "Y": WORDS}, NAMED),
    "struct": (".mat", {"data": {"X": X, "Y": WORDS.astype(object)}, "note": "a"}, NAMED),
    "nested struct": (".mat", {"a": {"b": {"fea": sparse.csc_array(X)}}, "gnd": Y + 1}, NUMBERED),
    "structured array": (".npz", {"arr_0": RECORDS, "other": np.array([{}])}, NAMED),
    "images": (".npz", {"x": X.reshape(12, 2, 2), "y": WORDS}, NAMED),
    "bytes": (".npz", {"X": X, "y": WORDS.astype(bytes), "other": np.array([{}])}, NAMED),
    "one-hot": (".npz", {"X": X, "y": np.eye(3, dtype=bool)[Y]}, ("0", "1", "2")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_data_set(read, layout):
    suffix, variables, classes = LAYOUTS[layout]
    data = read(variables, suffix)
    assert (data.X.dtype, data.X.tolist()) == (float, X.tolist())
    assert (data.classes, data.y.tolist()) == (classes, Y.tolist())


def test_variables_can_be_named(read):
    data = read({"X": 1, "a": X, "b": Y, "c": Y * 7}, features="a", target="b", groups="c")
    assert (data.X.shape, data.groups.tolist(), data.notes) == ((12, 4), Y.tolist(), ())


def test_a_field_can_be_named_where_two_structs_have_it(read):
    variables = {"train": {"X": X, "Y": Y}, "test": {"X": X[:3], "Y": Y[:3]}}
    with pytest.raises(InputError, match=r"set `features` .*'train\.X'.*'test\.X'"):
        read(variables)
    assert read(variables, features="train.X", target="train.Y").X.tolist() == X.tolist()


@pytest.mark.parametrize("suffix", [".mat", ".npz"])
def test_the_labels_can_be_a_column_of_the_only_matrix(read, suffix):
    variables = {"data": np.column_stack([Y * 7, X, Y])}
    for options in ({}, {"features": "data", "target": "data"}):
        with pytest.raises(InputError, match=r"position of a column of 'data' \(1 to 6\)"):
            read(variables, suffix, **options)
    data = read(variables, suffix, target=6, groups="1")
    assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), Y.tolist())
    assert data.groups.tolist() == Y.tolist()


def test_a_matlab_string_beside_the_data_is_ignored():
    assert read_dataset(Path(__file__).with_name("string_beside.mat")).X.shape == (120, 5)


def test_version_4_is_read(tmp_path):
    savemat(tmp_path / "old.mat", {"X": X, "Y": Y}, format="4")
    assert read_dataset(tmp_path / "old.mat").X.tolist() == X.tolist()


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (np.where(Y == 2, np.nan, Y), {}),
        (np.where(Y == 2, -1, Y), {"unlabeled": -1}),
        (np.where(Y == 2, "", WORDS).astype(object), {}),
        (np.eye(3)[Y, :2], {}),
    ],
)
def test_rows_without_a_label(read, labels, options):
    assert read({"X": X, "Y": labels}, **options).y.tolist() == [0, 1, -1] * 4


def test_a_hundred_classes(read):
    assert len(read({"X": np.ones((300, 2)), "Y": np.arange(300.0) % 100}).classes) == 100


@pytest.mark.parametrize(
    ("variables", "options", "message"),
    [
        ({"data": X, "Y": Y}, {}, "set `features` to one of .*'data', 'Y'"),
        ({"X": X, "Y": Y, "gnd": Y}, {}, "set `target`"),
        ({"X": X, "Y": Y}, {"groups": "who"}, "set `groups`"),
        ({"X": X, "Y": Y}, {"groups": "Y"}, "different variables"),
        ({"data": np.array([X.T, Y], dtype=object)}, {}, "not an array of real numbers.*'-v7'"),
        ({"X": X, "Y": Y, "g": Y[1:]}, {"groups": "g"}, "differ in length"),
        ({"X": X, "Y": Y}, {"drop": 1}, "`drop` is for tables"),
        ({"X": X, "Y": Y[1:]}, {}, "there are 11 labels"),
        ({"X": X, "Y": np.ones((12, 3))}, {}, "or a one-hot"),
        ({"X": X, "Y": {"a": Y}}, {}, "not a vector"),
        ({"X": X, "Y": np.arange(12) / 7}, {}, "is continuous"),
        ({"X": X * 1j, "Y": Y}, {}, "not an array of real numbers"),
        ({"X": X - np.inf, "Y": Y}, {}, "infinite"),
        ({"X": sparse.csc_array((10**6, 10**4)), "Y": Y}, {}, "over the limit"),
    ],
)
def test_an_error_names_the_cause(read, variables, options, message):
    with pytest.raises(InputError, match=rf"set\.mat: .*{message}"):
        read(variables, **options)


def test_nothing_is_unpickled(read, tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "touched").touch, ()

    with pytest.raises(InputError, match="not object"):
        read({"X": X, "y": np.array([Touch()] * 12)}, ".npz")
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 10_000), ("MAX_CELLS", 1000)])
def test_the_limits_count_what_an_npz_file_unpacks_to(read, monkeypatch, limit, value):
    monkeypatch.setattr(f"stsemi.data.read.table.{limit}", value)
    with pytest.raises(InputError, match="over the limit"):
        read({"X": np.zeros((12, 1000)), "y": Y}, ".npz")


def test_version_7_3_is_told_how_to_save(tmp_path):
    (path := tmp_path / "set.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    with pytest.raises(InputError, match=r"version 7\.3.*'-v7'"):
        read_dataset(path)


def test_list_reads_arrays_and_label_refuses_them(tmp_path):
    savemat(path := tmp_path / "set.mat", {"a": X, "Y": Y})
    assert "12 rows" in CliRunner().invoke(main, ["list", str(path), "--features", "a"]).output
    done = CliRunner().invoke(main, ["label", str(path), "--out", str(tmp_path / "out.csv")])
    assert (done.exit_code, "save the table as CSV" in done.output) == (2, True)
