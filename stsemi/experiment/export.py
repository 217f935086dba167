"""The splits as CSV, for methods written in other languages."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from stsemi.data.dataset import Dataset
from stsemi.data.splits import folds_of, with_labels
from stsemi.experiment.config import Config, sweep_values
from stsemi.experiment.config_file import ConfigFile
from stsemi.experiment.folder import files_read
from stsemi.experiment.plan import Plan
from stsemi.files import check_outputs, escape_cell, write_text
from stsemi.labels import UNLABELED


def export_splits(file: ConfigFile, plan: Plan, folder: Path, force: bool = False) -> list[Path]:
    """Write each data set's rows, classes and splits, and return the files."""
    config, tables, stems = file.config, {}, set()
    for source in plan.inputs:
        stem = re.sub(r"[^\w-]+", "_", source.entry.name)[:50]
        while stem.casefold() in stems:
            stem += "_"
        stems.add(stem.casefold())
        draws = [dataset for _, dataset in source.draws(config)]
        for repeat, dataset in enumerate(draws if source.is_generated else draws[:1], start=1):
            suffix = f"-r{repeat}" if source.is_generated else ""
            tables[f"{stem}.data{suffix}.csv"] = _rows(dataset)
        classes = dict(enumerate(map(escape_cell, source.dataset.classes), start=1))
        tables[f"{stem}.classes.csv"] = pd.DataFrame(classes.items(), columns=["class", "name"])
        tables[f"{stem}.splits.csv"] = pd.concat(
            _roles(dataset, config, repeat) for repeat, dataset in enumerate(draws, start=1)
        )
    paths = [folder / name for name in tables]
    check_outputs(paths, files_read(file, plan), force=force)
    for name, table in tables.items():
        write_text(folder / name, table.to_csv(index=False, lineterminator="\n"))
    return paths


def _rows(dataset: Dataset) -> pd.DataFrame:
    table = pd.DataFrame(dataset.X, columns=[escape_cell(name) for name in dataset.feature_names])
    classes = pd.Series(dataset.y + 1, dtype="Int64").mask(dataset.y == UNLABELED)
    table.insert(table.shape[1], "class", classes, allow_duplicates=True)
    return table


def _roles(dataset: Dataset, config: Config, repeat: int) -> pd.DataFrame:
    splits = folds_of(dataset, config.folds, config.seed, repeat)
    parts = []
    for ratio in sweep_values(config.labeled_ratio):
        for fold, bare in enumerate(splits, start=1):
            split = with_labels(bare, dataset.y, ratio, config.seed, repeat, fold)
            train_roles = np.where(np.asarray(split.labeled), "labeled", "unlabeled")
            part = {
                "labeled_ratio": ratio,
                "repeat": repeat,
                "fold": fold,
                "row": np.concatenate([split.train, split.test]) + 1,
                "role": [*train_roles, *["test"] * len(split.test)],
            }
            parts.append(pd.DataFrame(part))
    return pd.concat(parts)
