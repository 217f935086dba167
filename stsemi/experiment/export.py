"""The splits as CSV, for methods written in other languages."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from stsemi.data.dataset import Dataset
from stsemi.data.protocol import Protocol
from stsemi.experiment.folder import files_read
from stsemi.experiment.plan import Plan
from stsemi.experiment.results import SETTINGS
from stsemi.files import check_outputs, escape_cell, write_text
from stsemi.labels import UNLABELED


def export_splits(plan: Plan, folder: Path, force: bool = False) -> list[Path]:
    """Write each data set's rows, classes and splits, and return the files."""
    tables, stems = {}, set()
    for source in plan.inputs:
        stem = re.sub(r"[^\w-]+", "_", source.entry.name)[:50]
        while stem.casefold() in stems:
            stem += "_"
        stems.add(stem.casefold())
        draws = [dataset for _, dataset in source.draws]
        for repeat, dataset in enumerate(draws if source.is_generated else draws[:1], start=1):
            suffix = f"-r{repeat}" if source.is_generated else ""
            tables[f"{stem}.data{suffix}.csv"] = _rows(dataset)
        classes = dict(enumerate(map(escape_cell, source.dataset.classes), start=1))
        tables[f"{stem}.classes.csv"] = pd.DataFrame(classes.items(), columns=["class", "name"])
        protocols = dict.fromkeys(protocol.without_noise() for protocol in source.protocols)
        tables[f"{stem}.splits.csv"] = pd.concat(
            _roles(dataset, protocol, repeat, fold)
            for repeat, dataset in enumerate(draws, start=1)
            for protocol in protocols
            for fold in range(1, protocol.folds + 1)
        )
    paths = [folder / name for name in tables]
    check_outputs(paths, files_read(plan), writer="splits", source=plan.path, force=force)
    for name, table in tables.items():
        write_text(folder / name, table.to_csv(index=False, lineterminator="\n"))
    return paths


def _rows(dataset: Dataset) -> pd.DataFrame:
    table = pd.DataFrame(dataset.X, columns=[escape_cell(name) for name in dataset.feature_names])
    classes = pd.Series(dataset.y + 1, dtype="Int64").mask(dataset.y == UNLABELED)
    table.insert(table.shape[1], "class", classes, allow_duplicates=True)
    return table


def _roles(dataset: Dataset, protocol: Protocol, repeat: int, fold: int) -> pd.DataFrame:
    split = protocol.split(dataset, repeat, fold)
    train_roles = np.where(np.asarray(split.labeled), "labeled", "unlabeled")
    columns = {
        **{setting: getattr(protocol, setting) for setting in SETTINGS if setting != "noise"},
        "repeat": repeat,
        "fold": fold,
        "row": np.concatenate([split.train, split.test]) + 1,
        "role": [*train_roles, *["test"] * len(split.test)],
    }
    return pd.DataFrame(columns)
