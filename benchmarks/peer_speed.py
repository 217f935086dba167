"""Time four methods beside scikit-learn's and sslearn's: `python -m benchmarks.peer_speed`.

Both sides run in turn in one process, on one thread, and their CPU time is compared.
"""

import time
from collections.abc import Iterator
from math import ceil

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import BaggingClassifier
from sklearn.semi_supervised import SelfTrainingClassifier
from sslearn import wrapper
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from benchmarks.plain_table6 import CLASSIFIERS
from benchmarks.workloads import gaussians
from stsemi import SETRED, CoBagging, SelfTraining, TriTraining

#: Several draws of the data, because the number of rounds varies from one to the next.
DRAWS = 3
#: For each number of rows, how often a draw is timed. Its best time counts.
RUNS = {700: 5, 5000: 2}


def pairs(name: str, rows: int) -> Iterator[tuple[str, str, BaseEstimator, BaseEstimator]]:
    """The method's name, the peer's name, our estimator and the peer's."""
    base, seed = CLASSIFIERS[name], {"random_state": 0}
    yield "Tri-training", "sslearn", TriTraining(base, **seed), wrapper.TriTraining(base, **seed)
    if name == "svm":  # the other peers need probabilities
        return
    tenth = ceil(np.count_nonzero(gaussians(rows)[1] == -1) / 10)
    peer = SelfTrainingClassifier(base, criterion="k_best", k_best=tenth, max_iter=None)
    yield "Self-training", "scikit-learn", SelfTraining(base), peer
    yield "SETRED", "sslearn", SETRED(base, **seed), wrapper.Setred(base, **seed)
    bagging = BaggingClassifier(base, n_estimators=3, **seed)
    peer = wrapper.CoTrainingByCommittee(bagging, max_iterations=40, **seed)
    yield "Co-Bagging", "sslearn", CoBagging(base, **seed), peer


def milliseconds(models: list[BaseEstimator], rows: int) -> list[float]:
    """Each model's CPU time for one fit, as the mean over the draws."""
    seconds = np.empty((DRAWS, RUNS[rows], len(models)))
    for draw, run, index in np.ndindex(seconds.shape):
        X, y = gaussians(rows, seed=draw)
        start = time.process_time()
        models[index].fit(X, y)
        seconds[draw, run, index] = time.process_time() - start
    return (1000 * seconds.min(axis=1).mean(axis=0)).tolist()


def main() -> None:
    lines: dict[tuple[str, str, str], list[str]] = {}
    for name in ("knn", "cart", "svm"):
        for rows in RUNS:
            for method, peer, *models in pairs(name, rows):
                ours, theirs = milliseconds(models, rows)
                cells = [f"{ours:.0f} ms", f"{theirs:.0f} ms", f"{theirs / ours:.2f}×"]
                lines.setdefault((method, name.upper(), peer), []).extend(cells)
    headers = ["method", "classifier", "peer"]
    for rows in RUNS:
        headers += [f"{rows:,} rows", "the peer", "speed"]
    print(tabulate([[*key, *cells] for key, cells in lines.items()], headers, "github"))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
