"""stsemi against a short script: `python -m benchmarks.label_tables FILE:TARGET:LABELS ...`.

Each file is a CSV table with all its labels. Every draw keeps so many of them at random, and scores
the rest. The script is skrub with a random forest, or for a single text column TF-IDF with logistic
regression. The gain is what stsemi loses without its semi-supervised candidates.
"""

import time
from pathlib import Path

import click
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from skrub import StringEncoder, TableVectorizer
from tabulate import tabulate

import stsemi
from stsemi.data.options import ReadOptions
from stsemi.data.read.frame import read_in_memory


def short_script(X: pd.DataFrame, y: pd.Series, seed: int) -> np.ndarray:
    known = y.notna()
    if X.shape[1] == 1:
        rows = X.iloc[:, 0]
        model = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=10))
    else:
        rows = X
        columns = TableVectorizer(high_cardinality=StringEncoder(random_state=seed))
        model = make_pipeline(columns, RandomForestClassifier(random_state=seed))
    return model.fit(rows[known], y[known]).predict(rows)


def labeled_only(frame: pd.DataFrame, target: str, seed: int, text_model: str | None) -> np.ndarray:
    data = read_in_memory(frame, ReadOptions(target=target))
    model = stsemi.AutoSelfTraining(seed, semi_supervised=False, text_model=text_model)
    return np.array(data.classes)[model.fit(data.typed(data.X), data.y).transduction_]


def one_draw(
    table: pd.DataFrame, target: str, labels: int, seed: int, text_model: str | None
) -> list[float]:
    """The accuracy in percent of the script, of stsemi without unlabeled rows, and of stsemi."""
    hidden = np.random.default_rng(seed).permutation(len(table)) >= labels
    frame = table.assign(**{target: table[target].mask(hidden)})
    answers = [
        short_script(frame.drop(columns=target), frame[target], seed),
        labeled_only(frame, target, seed, text_model),
        stsemi.label(frame, target, seed=seed, text_model=text_model).table[target],
    ]
    return [100 * np.mean((answer == table[target])[hidden]) for answer in answers]


@click.command(help=__doc__)
@click.argument("tables", nargs=-1, required=True)
@click.option("--draws", default=5, show_default=True)
@click.option("--first-seed", default=0, show_default=True)
@click.option("--text-model", metavar="NAME|DIR")
def main(tables: tuple[str, ...], draws: int, first_seed: int, text_model: str | None) -> None:
    rows = {}
    for given in tables:
        path, target, labels = given.rsplit(":", 2)
        table = pd.read_csv(path, dtype={target: str})
        seeds = range(first_seed, first_seed + draws)
        script, alone, ours = np.transpose(
            [one_draw(table, target, int(labels), seed, text_model) for seed in seeds]
        )
        lead = ours - script
        figures = [script.mean(), ours.mean(), lead.mean(), lead.std(ddof=1) / np.sqrt(draws)]
        rows[Path(path).stem, labels] = [*figures, (ours - alone).mean()]
        click.echo(f"{given}: done after {time.process_time():.0f} CPU seconds", err=True)
    script, ours, lead, _, gain = np.mean(list(rows.values()), axis=0)
    lines = [[*name, *figures] for name, figures in rows.items()]
    headers = ["table", "labels", "script", "stsemi", "lead", "its standard error", "gain"]
    click.echo(
        tabulate([*lines, ["mean", None, script, ours, lead, None, gain]], headers, floatfmt=".1f")
    )


if __name__ == "__main__":
    main()
