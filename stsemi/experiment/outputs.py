"""Writing an experiment's result files from its records."""

import json
from collections import defaultdict
from pathlib import Path, PurePath
from typing import Any

import pandas as pd

from stsemi.experiment.plan import Plan
from stsemi.experiment.plugins import VERSIONS, digest
from stsemi.experiment.results import (
    CELL,
    FOLD_COLUMNS,
    FORMAT_VERSION,
    ResultFiles,
    read_result_files,
    write_csv,
)
from stsemi.experiment.scores import scores
from stsemi.experiment.task import Record
from stsemi.files import replacing


def planned_results(folder: Path, plan: Plan) -> ResultFiles:
    """The cells that the plan will fill, without scores."""
    cells = [slot.names() for slot in plan.slots if slot.fold.repeat == slot.fold.fold == 1]
    return ResultFiles(folder, _manifest(plan, []), pd.DataFrame(cells, columns=FOLD_COLUMNS))


def write_results(
    folder: Path, plan: Plan, records: dict[str, Record], errors: dict[str, str]
) -> ResultFiles:
    rows, shares, failed = [], [], []
    for slot in plan.slots:
        names, record = slot.names(), records.get(slot.fit.key)
        if record is None:
            failed.append(names | {"error": errors[slot.fit.key]})
            continue
        rows.append(names | scores(record))
        if record.n_joined is not None and record.n_unlabeled:
            shares += [
                names | {"class": name, "share": 100 * count / record.n_unlabeled}
                for name, count in zip(slot.source.dataset.classes, record.n_joined, strict=True)
            ]
    manifest = json.dumps(_manifest(plan, failed), indent=1, ensure_ascii=False)
    folds = pd.DataFrame(rows, columns=FOLD_COLUMNS).sort_values([*CELL, "repeat", "fold"])
    # The two are read as a pair, so a full disk must not replace only one.
    with replacing(folder / "manifest.json") as scratch:
        scratch.write_bytes(f"{manifest}\n".encode())
        write_csv(folder / "folds.csv", folds)

    # Read back, so that what follows is the same from a run and from a fresh clone.
    results = read_result_files(folder)
    summary = results.summary()
    write_csv(folder / "summary.csv", summary)
    by_class = pd.DataFrame(shares, columns=[*CELL, "class", "share"])
    means = by_class.groupby([*CELL, "class"], as_index=False)["share"].mean()
    complete = set(summary.dropna(subset="mar")[CELL].itertuples(index=False, name=None))
    write_csv(folder / "pseudo_labels.csv", means[means.set_index(CELL).index.isin(complete)])
    return results


def fit_times(plan: Plan, records: dict[str, Record]) -> pd.DataFrame:
    by = ["dataset", "classifier", "algorithm"]
    rows = [s.names() | vars(records[s.fit.key]) for s in plan.slots if s.fit.key in records]
    return pd.DataFrame(rows, columns=[*by, "seconds"]).groupby(by, as_index=False).mean()


def _manifest(plan: Plan, failed: list[dict[str, Any]]) -> dict[str, Any]:
    checksums: dict[str, dict[str, None]] = defaultdict(dict)
    for slot in plan.slots:
        checksums[slot.source.entry.name][slot.fold.data] = None
    data = {}
    for source in plan.inputs:
        first, *later = checksums[source.entry.name]
        data[source.entry.name] = {
            "sha256": digest(first, *later) if later else first,
            "rows": len(source.dataset.distinct_rows),
            "features": len(source.dataset.feature_names),
            "classes": source.dataset.classes,
            "folds": source.folds,
        }
    return {
        "format_version": FORMAT_VERSION,
        "config": _resolved_config(plan),
        "data": data,
        "versions": VERSIONS,
        "failed": failed,
    }


def _resolved_config(plan: Plan) -> dict[str, Any]:
    config = plan.config.model_dump(mode="json")
    config["datasets"] = [e.model_dump(exclude_defaults=True) for e in plan.config.datasets]
    config["blocks"] = config["blocks"] or ("datasets" if len(plan.inputs) > 1 else "folds")
    for entry in (*config["datasets"], *config["classifiers"], *config["algorithms"]):
        for key in entry.keys() & {"path", "use"}:
            if PurePath(entry[key]).is_absolute():  # a manifest names no local folder
                entry[key] = PurePath(entry[key]).name
    return config
