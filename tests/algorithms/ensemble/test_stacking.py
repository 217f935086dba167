import numpy as np
import pytest
from scipy.special import softmax

from stsemi.algorithms.ensemble.stacking import fit_stacker
from stsemi.algorithms.trust.calibration import fit_inverse_temperature, temperature_scale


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
        stacker, answers = fit_stacker(scores, codes, np.arange(40) % 10)
        own.append(stacker(scores).argmax(axis=1) == codes)
        nested.append(answers.argmax(axis=1) == codes)
    assert np.mean(own) > 0.65
    assert np.mean(nested) == pytest.approx(0.5, abs=0.05)


def test_answers_that_overrate_a_rare_class_are_moved_towards_its_share():
    codes = (np.arange(400) < 80).astype(int)
    stacker, _ = fit_stacker(np.zeros((2, 400, 2)), codes, np.arange(400) % 10)
    assert stacker(np.zeros((2, 1, 2)))[0] == pytest.approx([0.8, 0.2], abs=0.1)


@pytest.mark.parametrize("distortion", [0.4, 3.0])
def test_temperature_scaling_undoes_a_distortion(distortion):
    rng = np.random.default_rng(0)
    true = softmax(1.5 * rng.normal(size=(2000, 3)), axis=1)
    codes = rng.multinomial(1, true).argmax(axis=1)
    assert fit_inverse_temperature(temperature_scale(true, distortion), codes) == pytest.approx(
        1 / distortion, rel=0.15
    )
