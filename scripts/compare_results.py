"""Compare recomputed experiments with the committed ones."""

import json
import subprocess
import sys
from collections.abc import Iterator
from io import BytesIO
from itertools import compress
from pathlib import Path

import click
import numpy as np
import pandas as pd

from stsemi.experiment.metrics import METRICS
from stsemi.experiment.result_files import CELL, read_result_files

CHECKOUT = Path(__file__).resolve().parent.parent
# The same machine gives the same bytes. Another processor may round a near-tie the other way.
#: A fold may differ by one test row, or by this many points if that is more.
FOLD_POINTS = 1.0
#: These count all rows alike. In the other metrics, a row of a small class weighs more, so they may
#: differ this many times as much.
BY_ROW = ["accuracy", "transductive_accuracy", "pseudo_labeled", "pseudo_accuracy"]
BY_CLASS_FACTOR = 4
#: The most that one row adds to the sum of the log losses.
ROW_LOG_LOSS = -np.log(np.finfo(float).eps)
#: A cell's MAR and SDs may differ by this many points.
CELL_POINTS = 0.25


def committed(name: str) -> bytes:
    """A file of results/ as git has it, since `stsemi run` overwrites the working copy."""
    if not (CHECKOUT / ".git").exists():
        return (CHECKOUT / "results" / name).read_bytes()
    show = ["git", "-C", str(CHECKOUT), "show", f"HEAD:results/{name}"]
    return subprocess.run(show, stdout=subprocess.PIPE, check=True).stdout


def differences(file: str, ours: bytes, theirs: bytes) -> Iterator[str]:
    """What differs past the tolerance in the columns that two copies of a table both have."""
    new, old = (
        pd.read_csv(BytesIO(content), dtype={"params": str, "split": str})
        for content in (ours, theirs)
    )
    keys = [key for key in (*CELL, "repeat", "fold") if key in new and key in old]
    new, old = (t.set_index([t[key].astype(object).fillna("") for key in keys]) for t in (new, old))
    if not new.index.equals(old.index):
        yield f"{len(new.index.symmetric_difference(old.index))} rows are in only one copy"
        return
    allowed = dict.fromkeys(["mar", "sd_ar", "sd_between_repeats"], CELL_POINTS) | {"repeats": 0}
    if file == "folds.csv":
        rows = np.maximum(1, old["n_test"] * FOLD_POINTS / 100)
        points = 100 * rows / old["n_test"]
        allowed = {"n_labeled": 0, "n_test": 0, "n_correct": rows}
        allowed |= {
            name: points if name in BY_ROW else BY_CLASS_FACTOR * points for name in METRICS
        }
        allowed["log_loss"] = ROW_LOG_LOSS * points / 100
    if "split" in new and "split" in old:
        for key in old.index[new["split"] != old["split"]]:
            yield f"{key}: the split is not the committed one"
    for column, tolerance in allowed.items():
        if column not in new or column not in old:
            continue
        is_close = (new[column] - old[column]).abs() <= tolerance + 1e-6
        for key in old.index[~(is_close | (new[column].isna() & old[column].isna()))]:
            yield f"{key}: {column} is {new.at[key, column]}, committed {old.at[key, column]}"


def _rounds_differ(ours: Path, name: str, repeats: int) -> bool | None:
    """`rounds_differ` from the committed file `name`, or None unless both are there."""
    listed = ["git", "-C", str(CHECKOUT), "ls-tree", "HEAD", f"results/{name}"]
    is_there = (CHECKOUT / "results" / name).is_file()
    if (CHECKOUT / ".git").exists():
        is_there = bool(subprocess.run(listed, stdout=subprocess.PIPE, check=True).stdout)
    if not (is_there and ours.is_file()):
        return None
    return rounds_differ(ours.read_bytes(), first_repeats(committed(name), repeats))


def rounds_differ(ours: bytes, theirs: bytes) -> bool:
    """A near-tie can change how many rounds a fit has, so each cell's error rates are compared."""
    new, old = (
        pd.read_csv(BytesIO(content), dtype=dict.fromkeys(CELL, str), keep_default_na=False)
        for content in (ours, theirs)
    )
    keys, rates = [key for key in CELL if key in new and key in old], []
    for rounds in (new, old):
        sums = rounds.groupby(keys).sum(numeric_only=True)
        wrong = {kind: sums[f"{kind}_wrong"] / sums[kind] for kind in ("proposed", "admitted")}
        rates.append(100 * pd.DataFrame(wrong).fillna(0))
    return not ((rates[0] - rates[1]).abs() <= CELL_POINTS).all(axis=None)


def _verdicts(content: bytes) -> list[str]:
    return pd.read_csv(BytesIO(content))["verdict"].tolist()


def first_repeats(folds: bytes, repeats: int) -> bytes:
    header, *lines = folds.splitlines(keepends=True)
    kept = pd.read_csv(BytesIO(folds))["repeat"] <= repeats
    return b"".join([header, *compress(lines, kept)])


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("names", nargs=-1, required=True)
@click.option("--repeats", type=int, help="Accept an experiment that stops after this many.")
def main(folder: Path, names: tuple[str, ...], repeats: int | None) -> None:
    """Compare the experiments NAMES under FOLDER, and its verdicts, with results/."""
    problems = []
    for name in names:
        expected = {file: committed(f"{name}/{file}") for file in ("folds.csv", "summary.csv")}
        in_full = json.loads(committed(f"{name}/manifest.json"))["config"]["repeats"]
        if repeats and read_result_files(folder / name).config["repeats"] == repeats < in_full:
            expected = {"folds.csv": first_repeats(expected["folds.csv"], repeats)}
        for file, theirs in expected.items():
            ours = (folder / name / file).read_bytes()
            found = [f"{name}/{file}: {problem}" for problem in differences(file, ours, theirs)]
            outcome = "identical" if ours == theirs else "within tolerance"
            print(f"{name}/{file}: {'DIFFERS' if found else outcome}")
            problems += found
        file, done = f"{name}/rounds.csv", read_result_files(folder / name).config["repeats"]
        if (differ := _rounds_differ(folder / file, file, done)) is not None:
            print(f"{file}: {'DIFFERS' if differ else 'within tolerance'}")
            if differ:
                problems.append(f"{file}: a share of wrong pseudo-labels has changed")
    if not repeats and (folder / "verdicts").is_dir():  # fewer repeats give other verdicts
        for file in ("verdicts/claims.csv", "verdicts/cells.csv"):
            same = _verdicts((folder / file).read_bytes()) == _verdicts(committed(file))
            print(f"{file}: {'same verdicts' if same else 'DIFFERS'}")
            problems += [] if same else [f"{file}: a verdict has changed"]
    for problem in problems[:40]:
        print(problem, file=sys.stderr)
    sys.exit(1 if problems else 0)


if __name__ == "__main__":
    main()
