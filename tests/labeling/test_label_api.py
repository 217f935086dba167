import inspect
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import stsemi
from stsemi.cli import main
from stsemi.data.options import ReadOptions

EXAMPLE = Path(__file__).parents[2] / "examples" / "tumours.csv"


@pytest.fixture
def pets():
    rng = np.random.default_rng(0)
    is_dog = np.arange(60) % 2 == 1
    kind = np.where(np.arange(60) < 24, np.where(is_dog, "dog", "cat"), None)
    columns = {"id": range(60), "kg": rng.normal(4 + 20 * is_dog), "kind": kind}
    return pd.DataFrame(columns, index=rng.permutation(60) + 100)


def test_a_frame_gets_the_commands_answers(tmp_path):
    out = tmp_path / "out.csv"
    words = ["label", str(EXAMPLE), "--target", "diagnosis", "--out", str(out), "--format", "json"]
    printed = json.loads(CliRunner().invoke(main, words).stdout)
    frame = pd.read_csv(EXAMPLE)
    done = stsemi.label(frame, target="diagnosis")
    pd.testing.assert_frame_equal(done.table, pd.read_csv(out), check_dtype=False)
    assert done.report["estimate"] == printed["estimate"]
    assert "left out 'id'" in repr(done)
    assert frame.equals(pd.read_csv(EXAMPLE))


@pytest.mark.parametrize("dtype", ["string", "category"])
def test_the_table_keeps_its_types_and_takes_corrections(pets, dtype):
    pets = pets.astype({"kind": dtype})
    table = stsemi.label(pets, "kind", audit=3).table
    assert table.index.equals(pets.index)
    assert table["kind"].dtype == pets["kind"].dtype
    assert table["kind_source"][table["kind"].isna()].tolist() == ["audit"] * 3

    row = table.index[(table["kind_source"] == "predicted") & (table["kind"] == "cat")][0]
    table.loc[row, "kind"] = "dog"
    again = stsemi.label(table, "kind").table
    assert again.columns.equals(table.columns)
    assert again.loc[row, ["kind", "kind_source", "kind_guess"]].tolist() == ["dog", "given", "cat"]


def test_numbered_columns_and_minus_one_for_blank(pets):
    frame = pd.DataFrame({0: pets["kg"], 1: pets["kind"].map({"cat": 0, "dog": 1}).fillna(-1)})
    table = stsemi.label(frame.astype({1: int}), 1, unlabeled=-1).table
    assert table[1].tolist() == [0, 1] * 30


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dorp": "id"}, "did you mean 'drop'"),
        ({"decimal": ";"}, "`decimal`"),
        ({"audit": 99}, "`audit`"),
        ({"audti": 5}, "did you mean 'audit'"),
        ({"groups": "id"}, "`groups` is not supported"),
        ({"sheet": "one"}, "`sheet` applies only to files"),
        ({"sampling": "Random"}, "'unknown' or 'random', not 'Random'"),
        ({"seed": -1}, "`seed`"),
        ({"seed": 2**32}, "`seed`"),
        ({"seed": None}, "`seed`"),
        ({"suggest": -1}, "`suggest`"),
        ({"audit": 2.5}, "`audit` must be a whole number"),
        ({"audit": True}, "`audit` must be a whole number"),
        ({"balanced": "no"}, "`balanced` must be True or False"),
        ({"min_confidence": "0.9"}, "`min_confidence`"),
        ({"algorithm": stsemi.STDP()}, "`algorithm` must be the name"),
        ({"algorithm": "st-dp", "classifier": ""}, "unknown classifier"),
        ({"target": 1.5, "audit": 5}, "`target` must be one column"),
        ({"target": None}, "`target`"),
        ({"target": ["kind"]}, "`target` must be one column"),
    ],
)
def test_errors_name_arguments(pets, arguments, message):
    with pytest.raises(stsemi.InputError, match=message):
        stsemi.label(pets, **{"target": "kind"} | arguments)


@pytest.mark.parametrize("value", [object(), [["kg"]], {"a": 1}, np.ones((2, 2)), 1j, slice(2)])
def test_any_argument_of_a_wrong_type_is_an_input_error(pets, value):
    for name in [*inspect.signature(stsemi.label).parameters, *ReadOptions.model_fields]:
        with pytest.raises(stsemi.InputError):
            stsemi.label(**{"frame": pets, "target": "kind", name: value})


def test_numpy_arguments_give_a_report_that_is_plain_json(pets):
    report = stsemi.label(pets, "kind", audit=np.int64(3), min_confidence=np.float32(0.5)).report
    assert json.loads(json.dumps(report))["settings"]["audit"] == 3
