"""What each member adds to auto: `python -m benchmarks.auto_ablation [FILE:TARGET:LABELS ...]`.

Fits every member once per draw, then stacks them again without each one, and scores the unlabeled
rows. It uses the shipped data sets with five labels per class and with 10% labels, and any fully
labeled CSV files. The table shows the points of accuracy that are lost without each member.
"""

from collections.abc import Iterator

import click
import numpy as np
import pandas as pd
from tabulate import tabulate

from benchmarks.auto_data import MEASURED
from stsemi.algorithms.ensemble.features import FeatureTransformer, TrainingData
from stsemi.algorithms.ensemble.members import select_members
from stsemi.algorithms.ensemble.stacking import fit_stacker
from stsemi.arrays import Rows, take_rows
from stsemi.data.catalog import load_dataset
from stsemi.encoding import Columns

#: auto's own limit on held-out rows, and on the unlabeled rows of the pool.
MAX_ROWS = 1_500


def ablate(X: Rows, truth: np.ndarray, labeled: np.ndarray, seed: int) -> Iterator[tuple]:
    """Yield (ensemble, member, accuracy lost without it), for all members and the supervised."""
    order = np.random.default_rng(seed).permutation(len(truth))
    order, n = order[np.argsort(~labeled[order], kind="stable")], int(labeled.sum())
    X, truth = take_rows(X, order), truth[order]
    classes, codes = np.unique(truth[:n], return_inverse=True)
    transformer = FeatureTransformer(take_rows(X, slice(n + MAX_ROWS)), Columns(X))
    rows, targets = transformer(X), np.eye(len(classes))[codes]
    data = TrainingData(rows[:n], targets, n, rows[: n + MAX_ROWS], rows, transformer.units, seed)
    supervised, semi_supervised = select_members(data)
    fitted = {name: fit(data) for name, fit in (supervised | semi_supervised).items()}
    scores = {name: member.decision_function(rows[n:]) for name, member in fitted.items()}

    def accuracy(names: list[str]) -> float:
        out_of_fold = np.stack([fitted[name].out_of_fold for name in names])
        stacker, _ = fit_stacker(out_of_fold, codes, data.folds)
        predicted = stacker(np.stack([scores[name] for name in names])).argmax(axis=1)
        return 100 * np.mean(classes[predicted] == truth[n:])

    for ensemble, names in (("all", [*fitted]), ("supervised", [*supervised])):
        full = accuracy(names)
        for name in names if len(names) > 1 else ():
            yield ensemble, name, full - accuracy([other for other in names if other != name])


def draws(tables: tuple[str, ...], seed: int) -> Iterator[tuple]:
    """Yield (group, data set, X, true labels, mask of labeled rows)."""
    rng = np.random.default_rng(seed)
    for name in MEASURED:
        data = load_dataset(name, seed)
        X, ranks = data.typed(data.X), pd.Series(rng.permutation(len(data.y)))
        yield "5 per class", name, X, data.y, (ranks.groupby(data.y).rank() <= 5).to_numpy()
        yield "10%", name, X, data.y, (ranks < len(ranks) / 10).to_numpy()
    for path, target, labels in (given.rsplit(":", 2) for given in tables):
        X = pd.read_csv(path, sep=None, engine="python")
        if target not in X or int(labels) > MAX_ROWS:
            raise click.UsageError(f"{path} needs a column {target!r}, and at most 1,500 labels")
        truth, _ = pd.factorize(X.pop(target))
        yield "files", path, X, truth, rng.permutation(len(X)) < int(labels)


@click.command(help=__doc__)
@click.argument("tables", nargs=-1)
@click.option("--draws", "n_draws", default=3, show_default=True)
def main(tables: tuple[str, ...], n_draws: int) -> None:
    records = [
        (group, name, *loss)
        for seed in range(n_draws)
        for group, name, *draw in draws(tables, seed)
        for loss in ablate(*draw, seed)
    ]
    losses = pd.DataFrame(records, columns=["group", "data set", "ensemble", "member", "loss"])
    for ensemble, part in losses.groupby("ensemble"):
        by_set = part.groupby(["member", "data set"])["loss"].mean()
        summary = by_set.groupby("member").agg(["mean", "sem", "min", "max"])
        table = part.pivot_table("loss", "member", "group").join(summary)
        click.echo(f"\n{ensemble} members; mean, standard error and range over data sets")
        click.echo(tabulate(table, "keys", floatfmt=".2f"))


if __name__ == "__main__":
    main()
