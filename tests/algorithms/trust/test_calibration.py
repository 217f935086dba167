import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from stsemi.algorithms.trust.calibration import (
    TopLabelCalibration,
    fit_inverse_temperature,
    fit_prior_offsets,
    label_shift_offsets,
    temperature_scale,
)


def calibration(probabilities, y):
    n_labels = np.bincount(y, minlength=probabilities.shape[1])
    return TopLabelCalibration(probabilities, y, np.ones(len(y)), n_labels)


def two_classes(n, offset=0.0):
    """Probabilities whose log-odds are too high by `offset`, and the classes."""
    rng = np.random.default_rng(0)
    odds = 2 * rng.normal(size=n)
    p = 1 / (1 + np.exp(-odds - offset))
    return np.c_[1 - p, p], (rng.logistic(size=n) < odds).astype(int)


@pytest.mark.parametrize("offset", [0, -2, 5])
def test_offsets_undo_a_wrong_balance(offset):
    assert np.diff(fit_prior_offsets(*two_classes(400, offset))) == pytest.approx(-offset, abs=0.3)


def test_each_predicted_class_gets_its_own_confidence():
    held_out = np.repeat([[0.9, 0.1], [0.1, 0.9]], 1000, axis=0)
    truth = np.r_[np.arange(1000) < 30, np.arange(1000) < 700].astype(int)
    confidence = calibration(held_out, truth)(held_out[[0, -1]]).diagonal()
    assert confidence == pytest.approx([0.97, 0.7], abs=0.02)


@given(st.integers(0, 1000), st.integers(2, 6))
def test_calibration_keeps_probabilities_and_their_top_class(seed, n_classes):
    rng = np.random.default_rng(seed)
    p = rng.dirichlet(np.full(n_classes, 0.3), size=50)
    calibrated = calibration(p, rng.integers(n_classes, size=50))(p)
    assert (calibrated >= 0).all()
    assert calibrated.sum(axis=1) == pytest.approx(1)
    assert calibrated.argmax(axis=1).tolist() == p.argmax(axis=1).tolist()


def test_confidence_grows_with_the_labels_of_a_class():
    def confidence(n):
        y = np.repeat(np.arange(5), n)
        p = 0.01 + 0.95 * np.eye(5)[y]
        return calibration(p, y)(p).max()

    assert confidence(2) < 0.7 < confidence(6) < 0.95 < confidence(40)


def test_the_prior_moves_only_as_far_as_the_estimated_shares_require():
    y, share = np.repeat([0, 1], 50), np.linspace(0, 1, 101)[:, None]
    assert label_shift_offsets(y, np.c_[share, 1 - share]) == pytest.approx(0)
    draws = np.c_[0.7 + 0.2 * share, 0.3 - 0.2 * share]
    assert np.exp(label_shift_offsets(y, draws)) / 2 == pytest.approx([0.72, 0.28], abs=1e-3)


@pytest.mark.parametrize("distortion", [0.4, 3.0])
def test_temperature_scaling_undoes_a_distortion(distortion):
    rng = np.random.default_rng(0)
    true = softmax(1.5 * rng.normal(size=(2000, 3)), axis=1)
    codes = rng.multinomial(1, true).argmax(axis=1)
    assert fit_inverse_temperature(temperature_scale(true, distortion), codes) == pytest.approx(
        1 / distortion, rel=0.15
    )
