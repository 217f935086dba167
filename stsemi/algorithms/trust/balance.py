"""Correcting the class balance of probabilities by a random sample of rows."""

import numpy as np
from scipy.special import log_softmax, softmax

from stsemi.arrays import Floats, Ints

#: How far off the classes' log-odds may be, as standard deviations: from not at all to wholly.
SPREADS = (0.01, 0.1, 0.5, 1.0, 2.0, 4.0)
STEPS = 8


def fit_offsets(probabilities: Floats, truth: Ints) -> Floats:
    """What to add to each class's log-probability, judging by held-out rows.

    Each spread counts for as much as it explains these rows (its Laplace evidence), so a small
    sample overrules a balance that is clearly wrong, and leaves a plausible one nearly alone.
    """
    logs = np.log(probabilities + 1e-12)
    counts = np.bincount(truth, minlength=logs.shape[1])
    offsets, fits, evidence = np.zeros(len(counts)), [], []
    for spread in SPREADS:
        for _ in range(STEPS):
            p = softmax(logs + offsets, axis=1)
            curvature = spread**2 * (np.diag(p.sum(axis=0)) - p.T @ p) + np.eye(len(counts))
            step = np.linalg.solve(curvature, spread**2 * (counts - p.sum(axis=0)) - offsets)
            offsets = offsets + step / max(1, 2 * np.abs(step).max())  # Newton's, kept short
        fit = log_softmax(logs + offsets, axis=1)[np.arange(len(truth)), truth].sum()
        fits.append(offsets)
        evidence.append(fit - (offsets @ offsets / spread**2 + np.linalg.slogdet(curvature)[1]) / 2)
    return softmax(evidence) @ np.array(fits)


def shifted(probabilities: Floats, offsets: Floats) -> Floats:
    """The probabilities with `offsets` added to their logarithms."""
    return softmax(np.log(probabilities + 1e-300) + offsets, axis=1)
