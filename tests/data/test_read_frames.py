import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stsemi.data.options import ReadOptions
from stsemi.data.read import read_dataset
from stsemi.data.read.frames import frame_table, read_in_memory
from stsemi.data.read.to_dataset import to_dataset
from stsemi.errors import InputError

FRAME = pd.DataFrame(
    {
        "patient_id": range(20),
        "dose": [1.125, 2.375, np.nan, 4.125] * 5,
        "ward": ["east", "wést", "east ", None] * 5,
        "smokes": [True, False, False, True] * 5,
        "mixed": [1, "2.5", None, "NA"] * 5,
        "seen": pd.date_range("2020-01-01", periods=20),
        "class": [1.0, 2.0, np.nan, 1.0] * 5,
    },
    index=range(100, 120),
)


def read(frame, **keys):
    options = ReadOptions(**keys)
    return to_dataset(frame_table(frame, options), options)


@pytest.mark.parametrize("frame", [FRAME, FRAME.convert_dtypes(), FRAME.astype(object)])
def test_a_frame_reads_as_its_csv_file_does(tmp_path, frame):
    FRAME.to_csv(tmp_path / "t.csv", index=False)
    ours, theirs = read(frame), read_dataset(tmp_path / "t.csv")
    assert np.array_equal(ours.X, theirs.X, equal_nan=True)
    assert (ours.classes, ours.y.tolist()) == (("1", "2"), [0, 1, -1, 0] * 5)
    assert ours.left_out == theirs.left_out == {"patient_id": "an id"}
    assert ours.kinds == theirs.kinds
    assert ours.levels.pop("seen") == theirs.levels.pop("seen")
    assert ours.levels == theirs.levels == {"ward": ("east", "wést"), "smokes": ("False", "True")}


@given(
    st.lists(st.floats(-1e38, 1e38), min_size=4, max_size=4),
    st.sampled_from(["f4", "f8"]),
    st.sampled_from([None, ","]),
)
def test_floats_keep_every_bit(values, dtype, decimal):
    frame = pd.DataFrame({"x": np.array(values, dtype), "class": list("abab")})
    assert read(frame, keep="x", decimal=decimal).X[:, 0].tolist() == frame.x.tolist()


def test_a_category_is_nominal_though_it_holds_numbers():
    data = read(FRAME.assign(dose=pd.Categorical([30, 4, None, 4] * 5)))
    assert data.levels["dose"] == ("4", "30")
    assert np.array_equal(data.X[:4, 0], [1, 0, np.nan, 0], equal_nan=True)


def test_an_error_names_the_rows_index():
    with pytest.raises(InputError, match="the DataFrame, index 101: 'inf' in 'dose'"):
        read(FRAME.assign(dose=[1, np.inf] * 10))


def test_a_frames_groups():
    frame = pd.DataFrame({"x": [1.5, 2.5, 4.5], "who": ["q", "p", "q"]})
    data = read_in_memory((frame, [0, 1, 0]), ReadOptions(groups="who"))
    assert (data.feature_names, data.groups.tolist()) == (("x",), [1, 0, 1])
    with pytest.raises(InputError, match="index 1: 'who' has no value"):
        read_in_memory((frame.replace("p", None), [0, 1, 0]), ReadOptions(groups="who"))
