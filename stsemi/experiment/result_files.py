"""An experiment's result files: their format, and reading them back."""

import json
from dataclasses import dataclass
from math import nan
from pathlib import Path
from typing import Any

import pandas as pd

from stsemi.errors import InputError
from stsemi.files import Writer, escape_cell, unescape_cell, write_text

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
#: What a run writes, beside its store. The last is there only with `trace`.
FILES = [MANIFEST, "folds.csv", "summary.csv", "pseudo_labels.csv", "table.md", "table.tex"]
FILES += ["rounds.csv"]
#: The metric that comes from the store, in milliseconds. The lowest value is the best.
TIME = "time"
#: In the classifier column of an algorithm that takes no base classifier.
NO_CLASSIFIER = "none"
#: The settings of the protocol that a config can sweep. Each has a column. Of the first two, the
#: unused one holds "" throughout, which unlike NaN equals itself and survives `groupby`.
SETTINGS = ["labeled_ratio", "labels_per_class", "noise"]
#: The columns that name one cell of a table. `params` holds the swept parameters as a JSON
#: object, a classifier's as "classifier.NAME", and is empty where the cell has none.
CELL = ["dataset", "classifier", "algorithm", *SETTINGS, "params"]
#: In percent. Those about U are blank where it is empty or the method does not tell.
METRICS = [
    "accuracy",
    "balanced_accuracy",
    "macro_f1",
    "kappa",
    "transductive_accuracy",
    "pseudo_labeled",
    "pseudo_accuracy",
    "g_mean",
]
#: `repeat` and `fold` count from 1. A failed fit has no row; the manifest lists it.
FOLD_COLUMNS = [*CELL, "repeat", "fold", "n_labeled", "n_test", "n_correct", *METRICS, "tuned"]
#: The four counts of pseudo-labels leave out rows whose true class is unknown, so that their
#: ratios are error rates. `labeled` and `balance`, a JSON object by class, count all of L.
ROUND_COLUMNS = [*CELL, "repeat", "fold", "round", "proposed", "proposed_wrong", "admitted"]
ROUND_COLUMNS += [
    "admitted_wrong",
    "withdrawn",
    "withdrawn_wrong",
    "labeled",
    "balance",
    "accuracy",
]
_TEXT_COLUMNS = ["dataset", "classifier", "algorithm", "params", "tuned", "balance"]
#: What format 2 added, with the values that hold for results of format 1.
_NEW_COLUMNS: dict[str, Any] = {
    "labels_per_class": "",
    "tuned": "",
    "pseudo_accuracy": nan,
    "g_mean": nan,
}
_NEW_KEYS = {
    "protocol": "inductive",
    "labels_per_class": None,
    "noise_rows": "training",
    "duplicates": "anywhere",
    "trace": False,
}


@dataclass(frozen=True)
class ResultFiles:
    """`manifest.json`, `folds.csv` and any `rounds.csv`: all that tests and reports need."""

    folder: Path
    manifest: dict[str, Any]
    folds: pd.DataFrame
    rounds: pd.DataFrame | None = None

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
        if self.config.get("protocol") == "transductive":  # a repeat is one draw, without folds
            cells["sd_ar"] = cells["sd_between_repeats"]
        failed = {tuple(fit[column] for column in CELL) for fit in self.manifest["failed"]}
        complete = cells[~cells.index.isin(failed)]
        every_cell = pd.MultiIndex.from_tuples(sorted({*cells.index, *failed}), names=CELL)
        summary = complete.reindex(every_cell).reset_index()
        return summary.assign(repeats=self.config["repeats"])


def settings_of(protocol: object) -> dict[str, Any]:
    """A protocol's values for the `SETTINGS` columns."""
    return {name: "" if (value := getattr(protocol, name)) is None else value for name in SETTINGS}


def write_csv(path: Path, table: pd.DataFrame, writer: Writer | None = None) -> None:
    """Write a result table, with scores to ten decimals and names safe in a spreadsheet."""
    cells = table.copy()
    for column in cells.columns:
        if not pd.api.types.is_numeric_dtype(cells[column]):
            cells[column] = cells[column].map(escape_cell)
        elif column not in CELL:
            cells[column] = cells[column].round(10) + 0  # adding 0 turns -0.0 into 0.0
    write_text(path, cells.to_csv(index=False, lineterminator="\n"), writer)


def find_results(path: Path) -> list[Path]:
    """The experiment folders at or under `path`."""
    return sorted(folds.parent for folds in path.rglob("folds.csv"))


def read_result_files(folder: Path) -> ResultFiles:
    """Read an experiment's folder, or raise `InputError`."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        version = manifest["format_version"]
        if version > FORMAT_VERSION:
            raise ValueError(
                f"they have format {version}, from a newer stsemi; upgrade to read them"
            )
        folds = _read_csv(folder / "folds.csv")
        if version == 1:
            folds = folds.assign(**{k: v for k, v in _NEW_COLUMNS.items() if k not in folds})
            manifest["config"] |= {
                k: v for k, v in _NEW_KEYS.items() if k not in manifest["config"]
            }
            manifest["failed"] = [{"labels_per_class": ""} | fit for fit in manifest["failed"]]
        path = folder / "rounds.csv"
        is_traced = manifest["config"]["trace"] and path.is_file()
        rounds = _read_csv(path)[ROUND_COLUMNS] if is_traced else None
        return ResultFiles(folder, manifest, folds[FOLD_COLUMNS], rounds)
    except KeyError as error:
        raise InputError(f"{folder}: cannot read the results: missing {error}") from error
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{folder}: cannot read the results: {error}") from error


def _read_csv(path: Path) -> pd.DataFrame:
    table = pd.read_csv(
        path,
        dtype=dict.fromkeys(METRICS, "float") | dict.fromkeys([*SETTINGS, *_TEXT_COLUMNS], "str"),
        keep_default_na=False,  # "NA" and "None" can be names
        na_values={metric: [""] for metric in METRICS},
    )
    for name in table.columns.intersection(SETTINGS):
        if (table[name] != "").any():  # by Python, to match the manifest's to the last bit
            table[name] = table[name].map(int if name == "labels_per_class" else float)
    for name in table.columns.intersection(_TEXT_COLUMNS):
        table[name] = table[name].map(unescape_cell)
    return table
