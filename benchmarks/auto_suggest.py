"""Whether chosen rows improve auto more than random ones: `python -m benchmarks.auto_suggest`.

Starts from 5% labels, reveals 20 more either way, refits, and scores a third of the rows.
"""

import numpy as np
from scipy.stats import ttest_1samp
from tabulate import tabulate

from benchmarks.auto_data import WIDER_SUITE, Fold, prepared_folds
from stsemi.algorithms.auto import AutoSelfTraining
from stsemi.algorithms.suggest import suggest_rows

PICKS = 20


def measure(fold: Fold, seed: int) -> list[float]:
    """Return the accuracy after random picks and after suggested ones, in percent."""
    model = AutoSelfTraining(seed).fit(fold.X, fold.y)
    at_random = np.random.default_rng(seed).permutation(np.flatnonzero(fold.y < 0))[:PICKS]
    scores = []
    for picked in (at_random, suggest_rows(model, fold.X, PICKS)):
        y = fold.y.copy()
        y[picked] = fold.truth[picked]
        scores.append(100 * model.fit(fold.X, y).score(fold.X_test, fold.y_test))
    return scores


def main() -> None:
    rows = []
    for name in WIDER_SUITE:
        folds = prepared_folds(name, folds=3, ratio=0.05, repeats=3)
        random, suggested = np.mean([measure(f, seed) for seed, f in enumerate(folds)], axis=0)
        rows.append([name, random, suggested, suggested - random])
    print(tabulate(rows, ["", "random", "suggested", "gain"], floatfmt=".1f"))
    gains = np.array([row[-1] for row in rows])
    low, high = ttest_1samp(gains, 0).confidence_interval()
    print(f"mean gain {gains.mean():+.2f}, 95% interval over data sets {low:+.2f} to {high:+.2f}")


if __name__ == "__main__":
    main()
