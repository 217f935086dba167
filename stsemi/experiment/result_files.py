"""An experiment's result files: their format, and reading them back."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from math import nan
from pathlib import Path
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BaseModel, Field, PositiveInt, ValidationError

from stsemi.errors import InputError, check_choice
from stsemi.experiment.fingerprint import fingerprints
from stsemi.experiment.metrics import FIT_TIME, METRICS, TIME, Metric, user_metric
from stsemi.files import LEAGUE, Writer, escape_cell, unescape_cell, write_text

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
TRACEBACKS = "tracebacks.txt"
#: The files that a run writes beside its store. The last two need `trace` and a failed fit.
FILES = [MANIFEST, "folds.csv", "summary.csv", "pseudo_labels.csv", "table.md", "table.tex"]
FILES += ["rounds.csv", TRACEBACKS]
#: In the classifier column of an algorithm that takes no base classifier.
NO_CLASSIFIER = "none"
#: The settings of the protocol that a config can sweep. Each has a column. Of the first two, the
#: unused one holds "" throughout, which unlike NaN equals itself and survives `groupby`.
SETTINGS = ["labeled_ratio", "labels_per_class", "noise", "unlabeled_ratio", "unseen_classes"]
#: The values of the settings that a folder of an earlier format may lack.
_NEW_SETTINGS = {"labels_per_class": "", "unlabeled_ratio": 1.0, "unseen_classes": 0}
#: The columns that name one cell of a table. `params` holds the swept parameters as a JSON
#: object, a classifier's as "classifier.NAME", and is empty where the cell has none.
CELL = ["dataset", "classifier", "algorithm", *SETTINGS, "params"]
#: `repeat` and `fold` count from 1. A failed fit has no row; the manifest lists it.
FOLD_COLUMNS = [*CELL, "repeat", "fold", "n_labeled", "n_test", "n_correct", *METRICS, "tuned"]
FOLD_COLUMNS += ["split"]
#: The four counts of pseudo-labels leave out rows whose true class is unknown, so that their
#: ratios are error rates. `labeled` and `balance`, a JSON object by class, count all of L.
ROUND_COLUMNS = [*CELL, "repeat", "fold", "round", "proposed", "proposed_wrong", "admitted"]
ROUND_COLUMNS += ["admitted_wrong", "withdrawn", "withdrawn_wrong", "labeled", "balance"]
ROUND_COLUMNS += ["accuracy"]
_JSON_COLUMNS = ["params", "tuned", "balance"]
_TEXT_COLUMNS = ["dataset", "classifier", "algorithm", "class", "split", *_JSON_COLUMNS]
#: The columns that format 2 added, with the values that hold for results of format 1.
_NEW_COLUMNS = {"labels_per_class": "", "tuned": "", "pseudo_accuracy": nan, "g_mean": nan}


# The parts of a manifest that the reports rely on. The defaults are those of format 1.
class _Dataset(BaseModel, extra="allow", strict=True):
    name: str


class _Method(_Dataset):
    use: str
    params: dict[str, Any]
    display: str | None = None
    latex: str | None = None


class _Metric(_Dataset):
    better: Literal["higher", "lower"] | None


_Setting = int | float | dict[Literal["sweep"], list[int | float]] | None


class _Config(BaseModel, extra="allow", strict=True):
    name: str
    title: str | None
    published: Literal["wu2018", "liu2020"] | None
    datasets: list[_Dataset]
    classifiers: list[_Method]
    algorithms: list[_Method]
    protocol: Literal["inductive", "transductive"] = "inductive"
    folds: int | None
    repeats: PositiveInt
    labels_per_class: _Setting | dict[str, int] = None
    labeled_ratio: _Setting
    label_sampling: str = "stratified"
    unlabeled_ratio: _Setting = 1.0
    unseen_classes: _Setting = 0
    noise: _Setting
    noise_kind: str
    noise_rows: str = "training"
    duplicates: str = "anywhere"
    scale: Literal["none", "standard", "minmax"]
    seed: int
    blocks: Literal["datasets", "folds"]
    trace: bool = False
    metrics: list[_Metric] = []


class _Data(BaseModel, extra="allow", strict=True):
    sha256: str
    rows: int
    features: int
    classes: list[str]
    folds: int


class _Checksums(BaseModel, extra="allow", strict=True):
    config: str
    inputs: list[Annotated[dict[Literal["name", "sha256"], str], Field(min_length=2)]]
    outputs: dict[str, str]
    manifest: str


class Manifest(BaseModel, extra="allow", strict=True):
    format_version: PositiveInt
    config: _Config
    data: dict[str, _Data]
    versions: dict[str, str]
    failed: list[dict[str, str | int | float]]
    checksums: _Checksums | None = None


@dataclass(frozen=True)
class Published:
    """A paper's accuracies, to be shown beside those of an experiment."""

    source: str
    citation: str
    #: In percent, by the experiment's own names of data set, classifier and algorithm.
    accuracies: Mapping[tuple[str, str, str], float]
    #: The settings and parameters at which they were measured. They are shown only for these.
    point: Mapping[str, Any]
    #: The paper's name for a data set, where it differs from ours.
    aliases: Mapping[str, str]


@dataclass(frozen=True)
class ResultFiles:
    """The content of a result folder, from which all tables, tests and figures are made."""

    folder: Path
    manifest: dict[str, Any]
    folds: pd.DataFrame
    rounds: pd.DataFrame | None = None
    pseudo_labels: pd.DataFrame | None = None
    #: Set by `read_experiment`: the mean fit times, or the reason why the store cannot be read.
    times: pd.DataFrame | str | None = None
    #: Set by `add_published_values`.
    published: Published | None = None
    #: Set by `join`: the other experiments' names, and by column the values that one of them lacks.
    joined_with: tuple[str, ...] = ()
    left_out: Mapping[str, list[Any]] = field(default_factory=dict)

    @property
    def config(self) -> dict[str, Any]:
        return self.manifest["config"]

    @property
    def name(self) -> str:
        return self.config["name"]

    @property
    def metrics(self) -> dict[str, Metric]:
        """The metrics that tables, tests and figures can show, by name."""
        metrics = METRICS | {TIME: FIT_TIME}
        for entry in self.config.get("metrics", ()):
            sizes = self.folds.reindex(columns=[name := entry["name"]])[name].abs()
            metrics[name] = user_metric(name, entry["better"], sizes.mean())
        return metrics

    def metric(self, name: str) -> Metric:
        check_choice("metric", name, self.metrics)
        return self.metrics[name]

    def names(self, section: str) -> list[str]:
        """The "datasets", "classifiers" or "algorithms", in the config's order."""
        return [entry["name"] for entry in self.config[section]]

    def format_of(self, name: str) -> int:
        """The format in which a classifier's or an algorithm's results were written.

        It tells which release computed them, and may differ between them after a join.
        """
        return self.manifest.get("formats", {}).get(name, self.manifest["format_version"])

    @property
    def is_transductive(self) -> bool:
        """Whether the unlabeled rows are scored after random draws of the labels, without folds."""
        return self.config["protocol"] == "transductive"

    @property
    def catalog_datasets(self) -> list[str]:
        """The shipped data sets. A user's file with the same name is not one of them."""
        entries = self.config["datasets"]
        return [e["name"] for e in entries if not (e.get("path") or e.get("openml"))]

    @property
    def sweep_axes(self) -> dict[str, list[Any]]:
        """The values of each swept name. A classifier's parameter is named "classifier.NAME"."""
        settings = [(name, self.config[name]) for name in SETTINGS]
        for section, prefix in [("classifiers", "classifier."), ("algorithms", "")]:
            for entry in self.config[section]:
                settings += [(prefix + name, value) for name, value in entry["params"].items()]
        axes: dict[str, list[Any]] = {}
        for name, setting in settings:
            if is_swept(setting):
                values = axes.setdefault(name, [])
                values += [value for value in setting["sweep"] if value not in values]
        return axes

    @cached_property
    def rows_by_cell(self) -> dict[tuple[Any, ...], list[int]]:
        """The positions in `folds` of each cell's fits. Every table and figure starts from it."""
        rows: dict[tuple[Any, ...], list[int]] = {}
        for row, cell in enumerate(cells_of(self.folds)):
            rows.setdefault(cell, []).append(row)
        return rows

    def algorithms_using(self, use: str) -> list[str]:
        """The names that the config gives to the built-in algorithm `use`."""
        return [entry["name"] for entry in self.config["algorithms"] if entry["use"] == use]

    def summary(self) -> pd.DataFrame:
        """One row per cell. A cell with a failed fit has blank scores, not a mean of the rest."""
        by_repeat = self.folds.groupby([*CELL, "repeat"])["accuracy"].agg(
            mar=lambda scores: scores.to_numpy().mean(), sd_ar="std"
        )
        cells = by_repeat.groupby(CELL).agg(
            repeats=("mar", "size"),
            mar=("mar", lambda means: means.to_numpy().mean()),
            sd_ar=("sd_ar", "mean"),
            sd_between_repeats=("mar", "std"),
        )
        if self.is_transductive:  # a repeat is one draw, without folds
            cells["sd_ar"] = cells["sd_between_repeats"]
        failed = {tuple(fit[column] for column in CELL) for fit in self.manifest["failed"]}
        complete = cells[~cells.index.isin(failed)]
        every_cell = pd.MultiIndex.from_tuples(sorted({*cells.index, *failed}), names=CELL)
        summary = complete.reindex(every_cell).reset_index()
        return summary.assign(repeats=self.config["repeats"])


def cells_of(table: pd.DataFrame) -> list[tuple[Any, ...]]:
    """Each row's values in the `CELL` columns."""
    # Much faster than `itertuples`, which converts Arrow strings one at a time.
    return list(zip(*(table[name].to_numpy(object).tolist() for name in CELL), strict=True))


def is_swept(setting: Any) -> bool:
    return isinstance(setting, dict) and "sweep" in setting


def settings_of(protocol: object) -> dict[str, Any]:
    """A protocol's values for the `SETTINGS` columns. Counts by class become a JSON object."""
    values = {name: getattr(protocol, name) for name in SETTINGS}
    if isinstance(counts := values["labels_per_class"], tuple):
        values["labels_per_class"] = json.dumps(dict(counts), ensure_ascii=False)
    return {name: "" if value is None else value for name, value in values.items()}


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


def folds_file(folder: Path) -> Path:
    return _csv_file(folder, "folds.csv")


def _csv_file(folder: Path, name: str) -> Path:
    """The file's path. In the wheel, the shipped results are compressed."""
    compressed = folder / f"{name}.xz"
    return compressed if folder == LEAGUE and compressed.exists() else folder / name


def read_result_files(folder: Path) -> ResultFiles:
    """Read and validate an experiment's folder, of any format up to the current one."""
    manifest = _read_manifest(folder / MANIFEST)
    defaults = _NEW_COLUMNS if manifest["format_version"] == 1 else {}
    # A metric that is newer than the results is blank.
    defaults = defaults | {name: nan for name in METRICS if name != "accuracy"}
    defaults["split"] = ""  # it is derived below
    own_metrics = [entry["name"] for entry in manifest["config"]["metrics"]]

    def read(name: str, columns: list[str]) -> pd.DataFrame:
        try:
            table = _read_csv(_csv_file(folder, name), columns, defaults, [*METRICS, *own_metrics])
            _check_cells(table, manifest["config"])
        except (OSError, ValueError) as error:
            raise _unreadable(folder / name, error) from error
        return table

    folds, rounds, pseudo_labels = read("folds.csv", FOLD_COLUMNS + own_metrics), None, None
    if manifest["config"]["trace"] and (folder / "rounds.csv").is_file():
        rounds = read("rounds.csv", ROUND_COLUMNS)
    if _csv_file(folder, "pseudo_labels.csv").is_file():
        pseudo_labels = read("pseudo_labels.csv", [*CELL, "class", "share"])
    fit = [*CELL, "repeat", "fold"]
    failed = pd.DataFrame(manifest["failed"], columns=fit)
    if pd.concat([folds[fit].astype(object), failed.astype(object)]).duplicated().any():
        raise _unreadable(folder / "folds.csv", "it lists a fit twice, or one that failed")
    derived = fingerprints(manifest, folds)
    if manifest["format_version"] > 2 and (folds["split"] != derived).any():
        problem = "the column split shows that some fits are not from the manifest's experiment"
        raise _unreadable(folder / "folds.csv", problem)
    return ResultFiles(folder, manifest, folds.assign(split=derived), rounds, pseudo_labels)


def _unreadable(path: Path, cause: object) -> InputError:
    return InputError(f"{path.parent}: cannot read {path.name}: {cause}")


def _read_manifest(path: Path) -> dict[str, Any]:
    try:
        match content := json.loads(path.read_bytes()):
            case {"format_version": int(version)} if version > FORMAT_VERSION:
                raise ValueError(f"it has format {version}, from a newer stsemi; please upgrade")
        manifest = content | {"config": Manifest.model_validate(content).config.model_dump()}
        if manifest["data"].keys() != {entry["name"] for entry in manifest["config"]["datasets"]}:
            raise ValueError("'data' and 'config' name different data sets")
        manifest["failed"] = [_NEW_SETTINGS | fit for fit in manifest["failed"]]
        keys = [*CELL, "repeat", "fold", "error"]
        failed = pd.DataFrame(manifest["failed"], columns=keys)
        if failed.isna().any(axis=None):
            raise ValueError(f"each entry of 'failed' must have the keys {', '.join(keys)}")
        _check_cells(failed, manifest["config"])
    except ValidationError as error:
        first = error.errors()[0]
        raise _unreadable(path, f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from error
    return manifest


def _read_csv(
    path: Path, columns: list[str], defaults: Mapping[str, Any], metrics: list[str]
) -> pd.DataFrame:
    types = dict.fromkeys(columns, "int") | dict.fromkeys([*metrics, "share"], "float")
    table = pd.read_csv(
        path,
        dtype=types | dict.fromkeys([*SETTINGS, *_TEXT_COLUMNS], "str"),
        keep_default_na=False,  # "NA" and "None" can be names
        na_values={metric: [""] for metric in metrics},
    )
    absent = {name: v for name, v in {**_NEW_SETTINGS, **defaults}.items() if name not in table}
    table = table.assign(**absent)
    if missing := [name for name in columns if name not in table]:
        raise ValueError(f"these columns are missing: {', '.join(missing)}")
    for name in SETTINGS:
        if any(str(cell)[:1] not in ("", "{") for cell in table[name].unique()):
            # Python's parser gives exactly the manifest's floats.
            is_count = name in ("labels_per_class", "unseen_classes")
            table[name] = _map_distinct(table[name], int if is_count else float)
    for name in table.columns.intersection(_TEXT_COLUMNS):
        table[name] = _map_distinct(table[name], unescape_cell)
    return table[columns]


def _map_distinct(column: pd.Series, function: Callable[[str], Any]) -> pd.Index:
    """Like `column.map`, with one call for each distinct value."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return values.map(function).take(codes)


def _check_cells(table: pd.DataFrame, config: dict[str, Any]) -> None:
    """Raise `ValueError` for a name that the config lacks, or a cell that is not a JSON object."""
    for column in ("dataset", "classifier", "algorithm"):
        known = {NO_CLASSIFIER, *(entry["name"] for entry in config[f"{column}s"])}
        if unknown := set(table[column].unique()) - known:
            raise ValueError(f"the {column} {unknown.pop()!r} is not in the manifest's config")
    for column in table.columns.intersection(_JSON_COLUMNS):
        for cell in table[column].unique():
            with suppress(ValueError):
                if isinstance(json.loads(str(cell) or "{}"), dict):
                    continue
            raise ValueError(f"{cell!r} in the column {column} is not a JSON object")
