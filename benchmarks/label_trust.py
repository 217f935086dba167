"""Whether `stsemi label` is as right as it says: `python -m benchmarks.label_trust`.

Labels a tenth of each table (30 to 200 rows) in eight ways, fills in the rest, then labels an audit
and fills in again. What the report says is compared with the hidden labels.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binom
from threadpoolctl import threadpool_limits

from benchmarks import label_ways
from benchmarks.auto_data import MEASURED
from stsemi.algorithms.trust.selection_bias import SAMPLINGS
from stsemi.data.catalog import NAMES, load_dataset
from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read import read_dataset
from stsemi.data.read.added_columns import Origin
from stsemi.labeling.pipeline import Labeling, label_dataset
from stsemi.labeling.report import Settings

SUGGESTION_ROUNDS = 2
#: A class is overconfident if its predictions of at least this confidence exceed this margin.
CONFIDENT, MARGIN = 0.7, 0.2
WAYS = {
    "random": label_ways.at_random,
    "top of a sorted file": label_ways.from_the_top,
    "by class": label_ways.by_class,
    "uneven by class": label_ways.uneven_by_class,
    "extra rare rows": label_ways.extra_rare,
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


def class_coverage(data: Dataset, result: Labeling, known: np.ndarray) -> dict[str, float]:
    """For each figure, the fraction of the classes' intervals that hold the truth."""
    covered = {"share": [], "precision": [], "recall": []}
    filled = result.predicted >= 0
    for code, entry in enumerate(result.report["classes"].values()):
        in_class, is_predicted = data.y == known[code], result.predicted == code
        hits = {
            "share": in_class,
            "precision": in_class[is_predicted],
            "recall": is_predicted[in_class & filled],
        }
        for figure, rows in hits.items():
            if (stated := entry[figure]) and len(rows):
                covered[figure].append(stated["low"] - 1e-9 <= rows.mean() <= stated["high"] + 1e-9)
    return {figure: np.mean(holds) for figure, holds in covered.items() if holds}


def overconfidence(predicted: np.ndarray, confidence: np.ndarray, right: np.ndarray) -> dict:
    """Whether some class's confident predictions are more than `MARGIN` too confident.

    `overconfident` asks that a binomial test at 5% shows it. `looks overconfident` asks only that
    the observed gap is that large, and significantly above zero.
    """
    shown = looks = False
    for label in np.unique(predicted[confidence >= CONFIDENT]):
        rows = (predicted == label) & (confidence >= CONFIDENT)
        n, hits, stated = rows.sum(), right[rows].sum(), confidence[rows].mean()
        if stated - hits / n > MARGIN:
            shown |= binom.cdf(hits, n, stated - MARGIN) < 0.05
            looks |= binom.cdf(hits, n, stated) < 0.05
    return {"overconfident": shown, "looks overconfident": looks}


def score(data: Dataset, result: Labeling, known: np.ndarray) -> dict[str, float]:
    filled, estimate = result.predicted >= 0, result.report["estimate"]
    predicted, confidence = known[result.predicted[filled]], result.confidence[filled]
    right = predicted == data.y[filled]
    row = {"accuracy": right.mean(), "shown": estimate is not None, "above": False}
    if estimate:
        row["above"] = estimate["low"] > right.mean()
        row["holds"] = estimate["low"] <= right.mean() <= estimate["high"]
        row["width"] = estimate["high"] - estimate["low"]
        row["confidence bias"] = confidence.mean() - right.mean()
    return row | class_coverage(data, result, known) | overconfidence(predicted, confidence, right)


def runs(data: Dataset, way: str, settings: Settings, n_audit: int) -> Iterator[dict[str, float]]:
    """The scores without an audit, and with one."""
    rng = np.random.default_rng([settings.seed, len(data.y), *way.encode()])
    n = int(np.clip(len(data.y) // 10, 30, 200))
    is_suggested = way == "by suggestion"
    rows, given = WAYS[way](data, n * 2 // 3 if is_suggested else n, rng)
    data, origins = replace(data, X=data.X[rows], y=data.y[rows]), np.zeros(len(rows), dtype=int)
    if given.mean() > 0.8 or len(set(data.y[given])) < 2:
        return
    for _ in range(SUGGESTION_ROUNDS if is_suggested else 0):
        origins = fill(data, given, origins, replace(settings, suggest=n // 3))[0].origins
        given |= origins == Origin.SUGGESTED
    for audit in (min(n_audit, (~given).sum() // 3), 0) if n_audit else (0,):
        result, known = fill(data, given, origins, replace(settings, audit=int(audit)))
        yield score(data, result, known) | {"audit": "yes" if n_audit and not audit else "no"}
        origins, given = result.origins, given | (result.origins == Origin.AUDIT)


def summary(results: pd.DataFrame, by: list[str]) -> str:
    """Each score's mean in percent, over the runs that have it."""
    groups = results.drop(columns="seed").set_index(["table", "way", "audit"]).astype(float)
    means = groups.groupby(by, sort=False).mean()
    return (100 * means).round(1).assign(runs=groups.groupby(by).size()).to_string()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="FILE:TARGET", help="fully labeled tables")
    parser.add_argument("--shipped", nargs="*", default=MEASURED, choices=NAMES, metavar="NAME")
    parser.add_argument("--ways", nargs="+", default=list(WAYS), choices=WAYS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--algorithm", default="auto")
    parser.add_argument("--sampling", default="unknown", choices=SAMPLINGS)
    parser.add_argument("--balanced", action="store_true")
    parser.add_argument("--audit", type=int, default=50, help="its size; 0 for none")
    parser.add_argument("--out", type=Path, help="a CSV file for each run's scores")
    arguments = parser.parse_args()
    tables = {name: load_dataset(name) for name in arguments.shipped}
    for table in arguments.tables:
        path, _, target = table.rpartition(":")
        tables[Path(path).stem] = read_dataset(Path(path), ReadOptions(target=target))
        if (tables[Path(path).stem].y < 0).any():
            parser.error(f"{path} has blank labels, so there is no truth to compare with")

    settings = Settings(
        arguments.algorithm, balanced=arguments.balanced, sampling=arguments.sampling
    )
    results = pd.DataFrame(
        {"table": name, "way": way, "seed": seed} | run
        for way in arguments.ways
        for name, data in tables.items()
        for seed in arguments.seeds
        for run in runs(data, way, replace(settings, seed=seed), arguments.audit)
    )
    if arguments.out:
        results.to_csv(arguments.out, index=False)
    print(summary(results, ["table"]), summary(results, ["way", "audit"]), sep="\n\n")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
