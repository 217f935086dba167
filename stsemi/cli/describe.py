"""The output of `stsemi list` and `stsemi run --check`."""

import textwrap

import numpy as np
from tabulate import tabulate

from stsemi.data.catalog import NAMES, describe, load_dataset
from stsemi.data.dataset import KIND_WORDS, Dataset
from stsemi.data.duplicates import unique_row_codes
from stsemi.experiment.load_config import load_config, shipped_configs
from stsemi.experiment.methods import CLASSIFIERS, algorithms
from stsemi.experiment.plan import DataSource, Plan
from stsemi.labels import UNLABELED


def describe_catalog() -> str:
    datasets = []
    for name in NAMES:
        data = load_dataset(name)
        features = f"{(~data.nominal).sum()}+{data.nominal.sum()}".removesuffix("+0")
        datasets.append([name, len(data.y), features, len(data.classes), describe(name)])
    headers = ["Data sets", "rows", "features", "classes", ""]
    tables = [
        tabulate(datasets, headers, maxcolwidths=[None] * 4 + [30], disable_numparse=[2])
        + "\nFeatures are numeric, or numeric+nominal."
    ]
    sections: dict[str, dict[str, str | None]] = {
        "Classifiers": {name: entry.description for name, entry in CLASSIFIERS.items()},
        "Algorithms": {name: entry.description for name, entry in algorithms().items()},
        "Configs": {
            name: load_config(str(p)).config.title for name, p in shipped_configs().items()
        },
    }
    for title, descriptions in sections.items():
        tables.append(tabulate(descriptions.items(), [title, ""]))
    return "\n\n".join(tables)


def describe_dataset(name: str, dataset: Dataset, *extra_lines: str) -> str:
    kinds, blank = dataset.kinds, int((dataset.y == UNLABELED).sum())
    rows = dataset.distinct_rows
    y = dataset.y[rows]
    sizes = [f"{label} ({(y == code).sum()})" for code, label in enumerate(dataset.classes)]
    facts = {
        **{
            f"{word} features": _listed([name for name in kinds if kinds[name] == kind])
            for kind, word in KIND_WORDS.items()
        },
        "classes": _listed(sizes),
        "missing values": int(np.isnan(dataset.X[rows]).sum()),
        "rows without a label": blank,
        "groups": 0 if dataset.groups is None else len(np.unique(dataset.groups)),
        "own folds": dataset.own_folds,
        "columns left out": ", ".join(f"{name} ({why})" for name, why in dataset.left_out.items()),
    }
    lines = [f"{fact}: {value}" for fact, value in facts.items() if value]
    lines += [*dataset.notes, *extra_lines]
    wrapped = [
        textwrap.fill(line, 80, initial_indent="  ", subsequent_indent="    ") for line in lines
    ]
    return "\n".join([f"{name}: {len(rows)} rows", *wrapped])


def describe_plan(plan: Plan) -> str:
    datasets = [
        describe_dataset(s.entry.name, s.dataset, _describe_duplicates(s)) for s in plan.sources
    ]
    tuning = f", and up to {plan.tuning_fits} more to tune" if plan.tuning_fits else ""
    return "\n".join([*datasets, f"{plan.config.name}: {len(plan.fits)} fits{tuning}"])


def _describe_duplicates(source: DataSource) -> str:
    """How many test rows have the features of a training row, in the first repeat."""
    protocol, codes = source.protocols[0], unique_row_codes(source.dataset.X)
    side = "L" if protocol.is_transductive else "training"
    has_duplicate = np.concatenate(
        [
            np.isin(codes[s.test], codes[s.train[s.labeled] if side == "L" else s.train])
            for s in protocol.splits(source.dataset, repeat=1)
        ]
    )
    line = f"test rows with a duplicate in {side}: {has_duplicate.sum()} of {len(has_duplicate)}"
    if has_duplicate.any() and not source.dataset.splits:
        return f"{line}; 'duplicates: together' keeps duplicates in the same fold"
    return line


def _listed(items: list[str], max_shown: int = 12) -> str:
    shown = ", ".join(items[:max_shown]) + (", ..." if len(items) > max_shown else "")
    return f"{len(items)} ({shown})" if items else ""
