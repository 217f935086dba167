"""An experiment's result files: their format, and reading them back."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from stsemi.errors import InputError
from stsemi.files import escape_cell, unescape_cell, write_text

FORMAT_VERSION = 1
#: What every run writes, beside its store.
FILES = ["manifest.json", "folds.csv", "summary.csv", "pseudo_labels.csv", "table.md", "table.tex"]
#: In the classifier column of an algorithm that takes no base classifier.
NO_CLASSIFIER = "none"
#: The settings of the protocol that a config can sweep. Each has a column.
SETTINGS = ["labeled_ratio", "noise"]
#: The columns that name one cell of a table. `params` holds the swept parameters as a JSON
#: object, a classifier's as "classifier.NAME", and is empty where the cell has none.
CELL = ["dataset", "classifier", "algorithm", *SETTINGS, "params"]
#: In percent. The last two are blank where U is empty or the method does not tell.
METRICS = [
    "accuracy",
    "balanced_accuracy",
    "macro_f1",
    "kappa",
    "transductive_accuracy",
    "pseudo_labeled",
]
#: `repeat` and `fold` count from 1. A failed fit has no row; the manifest lists it.
FOLD_COLUMNS = [*CELL, "repeat", "fold", "n_labeled", "n_test", "n_correct", *METRICS]
_TEXT_COLUMNS = ["dataset", "classifier", "algorithm", "params"]


@dataclass(frozen=True)
class ResultFiles:
    """`manifest.json` and `folds.csv`, which are all that tests and reports need."""

    folder: Path
    manifest: dict[str, Any]
    folds: pd.DataFrame

    @property
    def config(self) -> dict[str, Any]:
        return self.manifest["config"]

    @property
    def name(self) -> str:
        return self.config["name"]

    def names(self, section: str) -> list[str]:
        """The "datasets", "classifiers" or "algorithms", in the config's order."""
        return [entry["name"] for entry in self.config[section]]

    def summary(self, metric: str = "accuracy") -> pd.DataFrame:
        """One row a cell. A cell with a failed fit has blank scores, not a mean of the rest."""
        by_repeat = self.folds.groupby([*CELL, "repeat"])[metric].agg(
            mar=lambda scores: scores.to_numpy().mean(), sd_ar="std"
        )
        cells = by_repeat.groupby(CELL).agg(
            repeats=("mar", "size"),
            mar=("mar", lambda means: means.to_numpy().mean()),
            sd_ar=("sd_ar", "mean"),
            sd_between_repeats=("mar", "std"),
        )
        failed = {tuple(fit[column] for column in CELL) for fit in self.manifest["failed"]}
        complete = cells[~cells.index.isin(failed)]
        every_cell = pd.MultiIndex.from_tuples(sorted({*cells.index, *failed}), names=CELL)
        summary = complete.reindex(every_cell).reset_index()
        return summary.assign(repeats=self.config["repeats"])


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write a result table, with scores to ten decimals and names safe in a spreadsheet."""
    cells = table.copy()
    for column in cells.columns:
        if not pd.api.types.is_numeric_dtype(cells[column]):
            cells[column] = cells[column].map(escape_cell)
        elif column not in CELL:
            cells[column] = cells[column].round(10) + 0  # adding 0 turns -0.0 into 0.0
    write_text(path, cells.to_csv(index=False, lineterminator="\n"))


def find_results(path: Path) -> list[Path]:
    """The experiment folders at or under `path`."""
    return sorted(folds.parent for folds in path.rglob("folds.csv"))


def read_result_files(folder: Path) -> ResultFiles:
    """Read an experiment's folder, or raise `InputError`."""
    try:
        manifest = json.loads((folder / "manifest.json").read_bytes())
        version = manifest["format_version"]
        if version > FORMAT_VERSION:
            raise ValueError(
                f"they have format {version}, from a newer stsemi; upgrade to read them"
            )
        folds = pd.read_csv(
            folder / "folds.csv",
            dtype=dict.fromkeys(METRICS, "float") | dict.fromkeys(CELL, "str"),
            keep_default_na=False,  # "NA" and "None" can be names
            na_values={metric: [""] for metric in METRICS},
        )
        for setting in SETTINGS:  # to the last bit, to match the manifest's
            folds[setting] = folds[setting].map(float).astype(float)
        folds[_TEXT_COLUMNS] = folds[_TEXT_COLUMNS].map(unescape_cell)
        return ResultFiles(folder, manifest, folds[FOLD_COLUMNS])
    except KeyError as error:
        raise InputError(f"{folder}: cannot read the results: missing {error}") from error
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{folder}: cannot read the results: {error}") from error
