import numpy as np
import pytest

from stsemi.algorithms.ensemble.stacking import fit_stacker


def test_the_informed_member_takes_the_weight():
    rng = np.random.default_rng(0)
    codes, scores = rng.integers(3, size=300), rng.normal(size=(5, 300, 3))
    scores[2] += 3 * np.eye(3)[codes]
    stacker, _ = fit_stacker(scores, codes, np.arange(300) % 10)
    assert stacker.weights[2] > 0.8


def test_cross_validated_stacking_is_not_biased_by_lucky_members():
    rng = np.random.default_rng(0)
    own, nested = [], []
    for _ in range(20):
        codes, scores = rng.integers(2, size=40), 3 * rng.normal(size=(30, 40, 2))
        stacker, cross_validated = fit_stacker(scores, codes, np.arange(40) % 10)
        own.append(stacker(scores).argmax(axis=1) == codes)
        nested.append(cross_validated.argmax(axis=1) == codes)
    assert np.mean(own) > 0.65
    assert np.mean(nested) == pytest.approx(0.5, abs=0.05)


def test_prior_correction_moves_a_rare_class_towards_its_share():
    codes = (np.arange(400) < 80).astype(int)
    stacker, _ = fit_stacker(np.zeros((2, 400, 2)), codes, np.arange(400) % 10)
    assert stacker(np.zeros((2, 1, 2)))[0] == pytest.approx([0.8, 0.2], abs=0.1)
