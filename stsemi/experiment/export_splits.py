"""The splits as CSV, for methods written in other languages."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from stsemi.arrays import Ints
from stsemi.data.dataset import Dataset, Split
from stsemi.data.protocol import Protocol
from stsemi.experiment.plan import Plan
from stsemi.experiment.result_files import settings_of
from stsemi.experiment.result_folder import files_read
from stsemi.files import check_outputs, escape_cell, write_text
from stsemi.labels import UNLABELED


def export_splits(plan: Plan, folder: Path, force: bool = False) -> list[Path]:
    """Write each data set's rows, classes, splits and any noise, and return the files."""
    tables, stems, config = {}, set(), plan.config
    # The settings that tell the splits apart. A scenario has a column only if the config uses it.
    columns = ["labeled_ratio" if config.labels_per_class is None else "labels_per_class"]
    scenarios = ("unlabeled_ratio", "unseen_classes")
    columns += [name for name in scenarios if getattr(config, name) != getattr(Protocol, name)]
    for source in plan.sources:
        stem = re.sub(r"[^\w-]+", "_", source.entry.name)[:50]
        while stem.casefold() in stems:
            stem += "_"
        stems.add(stem.casefold())
        draws = [dataset for _, dataset in source.by_repeat]
        for repeat, dataset in enumerate(draws if source.is_generated else draws[:1], start=1):
            suffix = f"-r{repeat}" if source.is_generated else ""
            tables[f"{stem}.data{suffix}.csv"] = _rows(dataset)
        classes = dict(enumerate(map(escape_cell, source.dataset.classes), start=1))
        tables[f"{stem}.classes.csv"] = pd.DataFrame(classes.items(), columns=["class", "name"])
        protocols = dict.fromkeys(protocol.without_noise() for protocol in source.protocols)
        tables[f"{stem}.splits.csv"] = pd.concat(
            _roles(protocol, split, repeat, fold, columns)
            for repeat, dataset in enumerate(draws, start=1)
            for protocol in protocols
            for fold, split in enumerate(protocol.splits(dataset, repeat), start=1)
        )
        if noisy := [protocol for protocol in source.protocols if protocol.noise]:
            tables[f"{stem}.noise.csv"] = pd.concat(
                _noisy_rows(dataset, protocol, split, repeat, fold, [*columns, "noise"])
                for repeat, dataset in enumerate(draws, start=1)
                for protocol in noisy
                for fold, split in enumerate(protocol.splits(dataset, repeat), start=1)
            )
    paths = [folder / name for name in tables]
    writer = check_outputs(paths, files_read(plan), writer="splits", source=plan.path, force=force)
    for name, table in tables.items():
        write_text(folder / name, table.to_csv(index=False, lineterminator="\n"), writer)
    return paths


def _rows(dataset: Dataset) -> pd.DataFrame:
    table = pd.DataFrame(dataset.X, columns=[escape_cell(name) for name in dataset.feature_names])
    for name, column in dataset.typed(dataset.X)[list(dataset.rich)].items():
        cells = column.map(escape_cell) if dataset.rich[str(name)] == "text" else column
        table.isetitem(dataset.feature_names.index(str(name)), cells.array)
    classes = pd.Series(dataset.y + 1, dtype="Int64").mask(dataset.y == UNLABELED)
    table.insert(table.shape[1], "class", classes, allow_duplicates=True)
    return table


def _roles(
    protocol: Protocol, split: Split, repeat: int, fold: int, columns: list[str]
) -> pd.DataFrame:
    rows, roles = split.train, np.where(np.asarray(split.labeled), "labeled", "unlabeled")
    if protocol.is_transductive:
        roles[~np.isin(rows, split.test) & (roles == "unlabeled")] = "unscored"
    test = split.test[~np.isin(split.test, rows)]
    rows, roles = np.r_[rows, test], np.r_[roles, np.full(len(test), "test")]
    return _row_keys(protocol, repeat, fold, rows, columns).assign(role=roles)


def _noisy_rows(
    dataset: Dataset, protocol: Protocol, split: Split, repeat: int, fold: int, columns: list[str]
) -> pd.DataFrame:
    """The rows that noise changes, with their changed values."""
    rows = np.r_[split.train, np.setdiff1d(split.test, split.train)]
    X, y = protocol.noisy_rows(dataset, rows, repeat, fold)
    y = np.where(y == UNLABELED, dataset.y[rows], y)  # an unseen class is not noise
    has_feature_noise = ((dataset.X[rows] != X) & ~np.isnan(X)).any(axis=1)
    is_noisy = has_feature_noise | (y != dataset.y[rows])
    keys = _row_keys(protocol, repeat, fold, rows[is_noisy], columns)
    return pd.concat([keys, _rows(replace(dataset, X=X[is_noisy], y=y[is_noisy]))], axis="columns")


def _row_keys(
    protocol: Protocol, repeat: int, fold: int, rows: Ints, columns: list[str]
) -> pd.DataFrame:
    settings = settings_of(protocol)
    used = {name: settings[name] for name in columns}
    return pd.DataFrame(used | {"repeat": repeat, "fold": fold, "row": rows + 1})
