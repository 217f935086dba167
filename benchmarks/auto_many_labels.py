"""auto against CatBoost: `python -m benchmarks.auto_many_labels FILE:TARGET ...`.

Each file is a CSV table with all its labels. Every draw keeps a random sample of the labels, and
scores the other rows. CatBoost has its default settings and one thread, and is told which columns
are categorical. It is left out if it is not installed. The time ratio is the CPU time of auto
divided by that of auto without its gradient boosting member.
"""

import time
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
import pandas as pd
from tabulate import tabulate

from stsemi import AutoSelfTraining
from stsemi.algorithms.ensemble import members


def catboost(X: pd.DataFrame, y: np.ndarray, seed: int) -> np.ndarray:
    from catboost import CatBoostClassifier

    categorical = list(X.select_dtypes(exclude="number"))
    X = X.astype(dict.fromkeys(categorical, object)).fillna(dict.fromkeys(categorical, ""))
    model = CatBoostClassifier(
        random_seed=seed, thread_count=1, verbose=False, allow_writing_files=False
    )
    return model.fit(X[y >= 0], y[y >= 0], cat_features=categorical).predict(X).ravel()


def auto(X: pd.DataFrame, y: np.ndarray, seed: int) -> np.ndarray:
    return AutoSelfTraining(seed).fit(X, y).transduction_


def auto_without_boosting(X: pd.DataFrame, y: np.ndarray, seed: int) -> np.ndarray:
    with patch.object(members, "uses_boosting", return_value=False):
        return auto(X, y, seed)


def one_draw(X: pd.DataFrame, truth: np.ndarray, labels: int, seed: int) -> dict[str, float]:
    """Each method's accuracy in percent, and the time ratio."""
    methods = {"without boosting": auto_without_boosting, "auto": auto}
    if find_spec("catboost"):
        methods = {"CatBoost": catboost} | methods
    hidden = np.random.default_rng(seed).permutation(len(truth)) >= labels
    figures, seconds = {}, {}
    for name, method in methods.items():
        start = time.process_time()
        predicted = method(X, np.where(hidden, -1, truth), seed)
        seconds[name] = time.process_time() - start
        figures[name] = 100 * np.mean((predicted == truth)[hidden])
    if "CatBoost" in figures:
        figures["lead"] = figures["auto"] - figures["CatBoost"]
    figures["time ratio"] = seconds["auto"] / seconds["without boosting"]
    return figures | {f"{name}, s": seconds[name] for name in methods if name != "without boosting"}


@click.command(help=__doc__)
@click.argument("tables", nargs=-1, required=True)
@click.option("--labels", default=1500, show_default=True)
@click.option("--draws", default=2, show_default=True)
@click.option("--first-seed", default=0, show_default=True)
def main(tables: tuple[str, ...], labels: int, draws: int, first_seed: int) -> None:
    rows = {}
    for path, target in (given.rsplit(":", 1) for given in tables):
        X = pd.read_csv(path, sep=None, engine="python")
        if target not in X or X[target].isna().any() or len(X) <= labels:
            raise click.UsageError(f"{path} needs a full column {target!r} and over {labels} rows")
        truth, _ = pd.factorize(X.pop(target), sort=True)
        seeds = range(first_seed, first_seed + draws)
        name = Path(path).stem
        rows[name] = pd.DataFrame([one_draw(X, truth, labels, seed) for seed in seeds]).mean()
        click.echo(f"{name}: {rows[name].round(2).to_dict()}", err=True)
    results = pd.DataFrame(rows).T
    results.loc["mean"] = results.mean()
    click.echo(tabulate(results, "keys", floatfmt=".2f"))


if __name__ == "__main__":
    main()
