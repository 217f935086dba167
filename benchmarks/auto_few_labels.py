"""The gain with five labels per class: `python -m benchmarks.auto_few_labels [FILE...]`.

Scores the rows left blank, in five draws, on shipped data sets and on any fully labeled files.
"""

import sys
from pathlib import Path

import numpy as np
from tabulate import tabulate

from stsemi.algorithms.auto import AutoSelfTraining
from stsemi.data.catalog import load_dataset
from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read import read_dataset

SHIPPED = ("digits", "segment", "banknote", "movement_libras", "wine", "vehicle", "pima")
LABELS, DRAWS = 5, 5


def measure(data: Dataset, seed: int) -> list[float]:
    """Return the accuracy without the semi-supervised members and with them, in percent."""
    order = np.random.default_rng(seed).permutation(len(data.y))
    y = np.full(len(order), -1)
    for code in np.unique(data.y):
        y[order[data.y[order] == code][:LABELS]] = code
    models = (AutoSelfTraining(seed, semi_supervised=used) for used in (False, True))
    X = data.typed(data.X)
    return [100 * (model.fit(X, y).transduction_ == data.y)[y < 0].mean() for model in models]


def main() -> None:
    sets = {name: load_dataset(name) for name in SHIPPED}
    sets |= {Path(file).stem: read_dataset(Path(file), ReadOptions()) for file in sys.argv[1:]}
    rows = []
    for name, data in sets.items():
        alone, helped = np.mean([measure(data, seed) for seed in range(DRAWS)], axis=0)
        rows.append([name, len(data.y), alone, helped, helped - alone])
    rows.append(["mean", None, *np.mean([row[2:] for row in rows], axis=0)])
    print(tabulate(rows, ["", "rows", "supervised only", "auto", "gain"], floatfmt=".1f"))


if __name__ == "__main__":
    main()
