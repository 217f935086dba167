"""stsemi against a short script: `python -m benchmarks.label_tables FILE:TARGET:LABELS ...`.

Each file is a CSV table with all its labels. Every draw keeps so many of them at random, and scores
the rest. The script is skrub with a random forest, or for a single text column TF-IDF with logistic
regression. The gain is what stsemi loses without its semi-supervised members.
"""

import time
from pathlib import Path

import click
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from skrub import StringEncoder, TableVectorizer
from tabulate import tabulate

import stsemi
from stsemi.data.options import ReadOptions
from stsemi.data.read.frames import read_in_memory


def short_script(X: pd.DataFrame, y: pd.Series, seed: int) -> np.ndarray:
    """Its encoder is fitted on all rows, labeled or not."""
    if X.shape[1] == 1:
        rows = TfidfVectorizer(sublinear_tf=True).fit_transform(X.iloc[:, 0].fillna(""))
        model = LogisticRegression(C=30, max_iter=1000)
    else:
        encoder = TableVectorizer(high_cardinality=StringEncoder(random_state=seed))
        rows, model = encoder.fit_transform(X).to_numpy(), RandomForestClassifier(random_state=seed)
    known = np.flatnonzero(y.notna())
    return model.fit(rows[known], y.iloc[known]).predict(rows)


def labeled_only(frame: pd.DataFrame, target: str, seed: int, text_model: str | None) -> np.ndarray:
    data = read_in_memory(frame, ReadOptions(target=target))
    model = stsemi.AutoSelfTraining(seed, semi_supervised=False, text_model=text_model)
    return np.array(data.classes)[model.fit(data.typed(data.X), data.y).transduction_]


def hidden_rows(y: pd.Series, labels: int, seed: int, stratified: bool) -> np.ndarray:
    if not stratified:
        return np.random.default_rng(seed).permutation(len(y)) >= labels
    kept, _ = train_test_split(y.index, train_size=labels, stratify=y, random_state=seed)
    return ~y.index.isin(kept)


def one_draw(
    table: pd.DataFrame, target: str, hidden: np.ndarray, seed: int, text_model: str | None
) -> list[float]:
    """The accuracy in percent of the script, of stsemi without unlabeled rows, and of stsemi."""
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
@click.option("--stratified", is_flag=True, help="Give each class its share of the labels.")
@click.option("--text-model", metavar="NAME|DIR")
def main(
    tables: tuple[str, ...], draws: int, first_seed: int, stratified: bool, text_model: str | None
) -> None:
    rows, cases = {}, [given.rsplit(":", 2) for given in tables]
    frames = [pd.read_csv(p, sep=None, engine="python", dtype={t: str}) for p, t, _ in cases]
    for (path, target, labels), table in zip(cases, frames, strict=True):
        if target not in table:
            raise click.UsageError(f"{path} has no column {target!r}")
        seeds = range(first_seed, first_seed + draws)
        hidden = {seed: hidden_rows(table[target], int(labels), seed, stratified) for seed in seeds}
        script, alone, ours = np.transpose(
            [one_draw(table, target, hidden[seed], seed, text_model) for seed in seeds]
        )
        lead = ours - script
        figures = [script.mean(), ours.mean(), lead.mean(), lead.std(ddof=1) / np.sqrt(draws)]
        rows[Path(path).stem, labels] = [*figures, (ours - alone).mean()]
        click.echo(f"{path}: done after {time.process_time():.0f} CPU seconds", err=True)
    script, ours, lead, _, gain = np.mean(list(rows.values()), axis=0)
    lines = [[*name, *figures] for name, figures in rows.items()]
    headers = ["table", "labels", "script", "stsemi", "lead", "its standard error", "gain"]
    click.echo(
        tabulate([*lines, ["mean", None, script, ours, lead, None, gain]], headers, floatfmt=".1f")
    )


if __name__ == "__main__":
    main()
