import json

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from stsemi.cli import main
from stsemi.stats.bayesian import bayesian_signed_rank, bayesian_t_test
from stsemi.stats.ttest import corrected_t_test

A = np.array([81.2, 67.5, 93.3, 75.0, 58.1, 95.5, 55.0, 70.5])
B = np.array([80.0, 68.0, 93.3, 72.5, 57.1, 94.0, 56.5, 69.0])


@pytest.mark.parametrize(
    ("rope", "from_baycomp"),
    [(1, (0.329, 0.671, 0)), (0.5, (0.838, 0.141, 0.021)), (0, (0.929, 0, 0.071))],
)
def test_the_signed_rank_test_agrees_with_baycomp(rope, from_baycomp):
    assert bayesian_signed_rank(A, B, rope) == pytest.approx(from_baycomp, abs=0.01)


def test_the_correlated_t_test_agrees_with_baycomp():
    posterior = bayesian_t_test(corrected_t_test(A, B, folds=4).difference, rope=1)
    assert posterior == pytest.approx((0.37571605, 0.57904489, 0.04523906))


@pytest.mark.parametrize(("rope", "expected"), [(1, (0, 1, 0)), (0, (0.5, 0, 0.5))])
def test_equal_scores_favour_neither_method(rope, expected):
    assert bayesian_signed_rank(A, A, rope) == pytest.approx(expected)
    assert bayesian_t_test(corrected_t_test(A, A, folds=4).difference, rope) == expected


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.lists(st.integers(-4, 4), min_size=2, max_size=8), st.sampled_from([0, 1, 2.5]))
def test_swapping_the_methods_swaps_the_probabilities(differences, rope):
    a, b = 70.0 + np.array(differences), np.full(len(differences), 70.0)
    posterior = bayesian_signed_rank(a, b, rope)
    assert sum(posterior) == pytest.approx(1)
    assert bayesian_signed_rank(b, a, rope)[::-1] == pytest.approx(posterior, abs=0.02)
    assert bayesian_signed_rank(a[::-1], b, rope) == posterior


@pytest.fixture
def friedman(tmp_path):
    rows = (f"set{n},{a},{b},{b - 9}" for n, (a, b) in enumerate(zip(A, B, strict=True)))
    (tmp_path / "s.csv").write_text("\n".join(["dataset,mine,theirs,weak", *rows]))
    return lambda *options: CliRunner().invoke(
        main, ["friedman", str(tmp_path / "s.csv"), "--control", "mine", *options]
    )


def test_the_command_follows_the_direction_of_the_scores(friedman):
    for direction, order in [("--higher-is-better", 1), ("--lower-is-better", -1)]:
        [test] = json.loads(friedman("--rope", "0.5", "--format", "json", direction).stdout)
        [pair] = [pair for pair in test["bayesian"] if pair["b"] == "theirs"]
        found = [pair["p_a_better"], pair["p_equivalent"], pair["p_b_better"]]
        assert found[::order] == pytest.approx([0.838, 0.141, 0.021], abs=0.01)
    assert "Bayesian signed-rank test over 8 data sets" in friedman("--rope", "1").stdout
    assert "Bayesian" not in friedman().stdout


@pytest.mark.parametrize("rope", ["-1", "nan", "inf"])
def test_an_impossible_rope_is_refused(friedman, rope):
    outcome = friedman("--rope", rope)
    assert outcome.exit_code == 2
    assert "--rope must be a number from 0" in outcome.stderr


def test_finners_correction_decides_and_holms_stays_in_the_json(friedman):
    # The smallest p is 2 / 2**8, which Holm doubles and Finner raises a little less.
    options = ["--alpha", "0.0156", "--format", "json"]
    [holm] = json.loads(friedman(*options).stdout)
    [finner] = json.loads(friedman(*options, "--correction", "finner").stdout)
    assert (holm["pairs"][1]["better"], finner["pairs"][1]["better"]) == (None, "mine")
    assert finner["pairs"][1]["p_holm"] == holm["pairs"][1]["p_adjusted"] == 1 / 64
    assert "Finner's correction" in finner["conclusion"]
