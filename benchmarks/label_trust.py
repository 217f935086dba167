"""Whether `stsemi label` is as right as it says: `python -m benchmarks.label_trust`.

Labels a tenth of each table (30 to 200 rows) in six ways, fills in the rest, then labels an audit
and fills in again. What the report says is compared with the hidden labels.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import label_ways
from stsemi.data.catalog import NAMES, load_dataset
from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read import read_dataset
from stsemi.data.read.provenance import Origin
from stsemi.labeling.label_dataset import Labeling, label_dataset
from stsemi.labeling.settings import Settings

AUDIT, ROUNDS, SURE = 50, 2, 0.8
#: A class is rare if it has less than this part of an equal share.
RARE = 0.75
COLUMNS = ["accuracy", "shown", "above", "holds", "width", "share", "precision", "recall"]
WAYS = {
    "random": label_ways.at_random,
    "top of a sorted file": label_ways.from_the_top,
    "by class": label_ways.by_class,
    "mostly one class": label_ways.mostly_one_class,
    "entered twice": label_ways.entered_twice,
    "by suggestion": label_ways.at_random,
}


def fill(
    data: Dataset, given: np.ndarray, origins: np.ndarray, settings: Settings
) -> tuple[Labeling, np.ndarray]:
    """Label `data` from its `given` rows. Also give the classes that occur in them."""
    known = np.unique(data.y[given])
    y = np.where(given, np.searchsorted(known, data.y), -1)
    shown = replace(data, y=y, classes=tuple(data.classes[code] for code in known))
    return label_dataset(shown, settings, origins), known


def class_coverage(data: Dataset, done: Labeling, known: np.ndarray) -> dict[str, float]:
    """For each figure, the part of the classes' intervals that hold the truth."""
    covered = {"share": [], "precision": [], "recall": []}
    filled = done.predicted >= 0
    for place, entry in enumerate(done.report["classes"].values()):
        has, said = data.y == known[place], done.predicted == place
        hits = {"share": has, "precision": has[said], "recall": said[has & filled]}
        for figure, rows in hits.items():
            if (stated := entry[figure]) and len(rows):
                covered[figure].append(stated["low"] - 1e-9 <= rows.mean() <= stated["high"] + 1e-9)
    return {figure: np.mean(holds) for figure, holds in covered.items() if holds}


def score(data: Dataset, done: Labeling, known: np.ndarray) -> dict[str, float]:
    filled, shares = done.predicted >= 0, np.bincount(data.y) / len(data.y)
    answers, confidence = known[done.predicted[filled]], done.confidence[filled]
    right, estimate = answers == data.y[filled], done.report["estimate"]
    row = {"accuracy": right.mean(), "shown": estimate is not None, "above": False}
    if estimate:
        row["above"] = estimate["low"] > right.mean()
        row["holds"] = estimate["low"] <= right.mean() <= estimate["high"]
        row["width"] = estimate["high"] - estimate["low"]
        row |= class_coverage(data, done, known)
    is_rare = shares[answers] < RARE / len(shares)
    for kind, among in (("rare", is_rare), ("common", ~is_rare)):
        sure = among & (confidence >= SURE)
        row |= {f"{kind} rows": sure.sum(), kind: (confidence - right)[sure].sum()}
    return row


def runs(data: Dataset, way: str, settings: Settings) -> Iterator[dict[str, float]]:
    """The scores without an audit, and with one."""
    rng = np.random.default_rng([settings.seed, len(data.y), *way.encode()])
    n = int(np.clip(len(data.y) // 10, 30, 200))
    is_suggested = way == "by suggestion"
    rows, given = WAYS[way](data, n * 2 // 3 if is_suggested else n, rng)
    data, origins = replace(data, X=data.X[rows], y=data.y[rows]), np.zeros(len(rows), dtype=int)
    if given.mean() > 0.8 or len(set(data.y[given])) < 2:
        return
    for _ in range(ROUNDS * is_suggested):
        origins = fill(data, given, origins, replace(settings, suggest=n // 3))[0].origins
        given |= origins == Origin.SUGGESTED
    for audit in (min(AUDIT, (~given).sum() // 3), 0):
        done, known = fill(data, given, origins, replace(settings, audit=int(audit)))
        yield score(data, done, known) | {"audit": "no" if audit else "yes"}
        origins, given = done.origins, given | (done.origins == Origin.AUDIT)


def summary(results: pd.DataFrame, by: list[str]) -> str:
    """Percentages. `rare` and `common` are the points by which confidence exceeds the truth."""
    groups = results.groupby(by, sort=False)
    table = 100 * groups[[column for column in COLUMNS if column in results]].mean()
    for kind in ("rare", "common"):
        table[kind] = 100 * groups[kind].sum() / groups[f"{kind} rows"].sum()
    return table.astype(float).round(1).assign(runs=groups.size()).to_string()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="FILE:TARGET", help="fully labeled tables")
    parser.add_argument("--shipped", nargs="*", default=NAMES, choices=NAMES, metavar="NAME")
    parser.add_argument("--ways", nargs="+", default=list(WAYS), choices=WAYS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--algorithm", default="auto")
    parser.add_argument("--out", type=Path, help="a CSV file for each run's scores")
    arguments = parser.parse_args()
    tables = {name: load_dataset(name) for name in arguments.shipped}
    for table in arguments.tables:
        path, _, target = table.rpartition(":")
        tables[Path(path).stem] = read_dataset(Path(path), ReadOptions(target=target))
        if (tables[Path(path).stem].y < 0).any():
            parser.error(f"{path} has blank labels, so there is no truth to compare with")

    results = pd.DataFrame(
        {"table": name, "way": way, "seed": seed} | run
        for way in arguments.ways
        for name, data in tables.items()
        for seed in arguments.seeds
        for run in runs(data, way, Settings(arguments.algorithm, seed=seed))
    )
    if arguments.out:
        results.to_csv(arguments.out, index=False)
    print(summary(results, ["table"]), summary(results, ["way", "audit"]), sep="\n\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
