"""Computing the scores of the fits, and writing the manifest and the CSV files.

The manifest names no folder of the user's machine, except in swept or tuned values.
"""

import inspect
import json
import os
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd

from stsemi.experiment.cache_key import VERSIONS, code_used, digest
from stsemi.experiment.config import IN_MEMORY, json_value
from stsemi.experiment.fingerprint import fingerprints
from stsemi.experiment.methods import EstimatorSpec, use_of
from stsemi.experiment.metrics import built_in_scores
from stsemi.experiment.plan import Plan
from stsemi.experiment.result_files import (
    CELL,
    FOLD_COLUMNS,
    FORMAT_VERSION,
    MANIFEST,
    ROUND_COLUMNS,
    ResultFiles,
    read_result_files,
    write_csv,
)
from stsemi.experiment.task import FitResult
from stsemi.experiment.user_code import without_folders
from stsemi.experiment.user_metrics import class_labels, rows_of
from stsemi.files import write_text


def planned_results(folder: Path, plan: Plan) -> ResultFiles:
    """The cells that the plan will fill, without scores."""
    cells = [fit.names() for fit in plan.fits if fit.fold.repeat == fit.fold.fold == 1]
    return ResultFiles(folder, _manifest(plan, []), pd.DataFrame(cells, columns=FOLD_COLUMNS))


def write_results(
    folder: Path, plan: Plan, records: dict[str, FitResult], errors: dict[str, str]
) -> ResultFiles:
    """Write the manifest and the CSV files into an empty folder."""
    rows, shares, rounds, failed = [], [], [], []
    for fit in plan.fits:
        names, record = fit.names(), records.get(fit.key)
        if record is None:
            failed.append(names | {"error": without_folders(errors[fit.key])})
            continue
        rows.append(names | scores(record) | {"tuned": record.tuned})
        if plan.config.trace:
            rounds += [names | _round(r, fit.source.dataset.classes) for r in record.rounds or ()]
        if record.n_joined is not None and record.n_unlabeled:
            shares += [
                names | {"class": name, "share": 100 * count / record.n_unlabeled}
                for name, count in zip(fit.source.dataset.classes, record.n_joined, strict=True)
            ]
    manifest = _manifest(plan, failed)
    write_text(folder / MANIFEST, manifest_text(manifest))
    folds = pd.DataFrame(rows, columns=FOLD_COLUMNS).join(_user_scores(plan, records))
    folds["split"] = fingerprints(manifest, folds)
    write_csv(folder / "folds.csv", folds.sort_values([*CELL, "repeat", "fold"]))
    if plan.config.trace:
        table = pd.DataFrame(rounds, columns=ROUND_COLUMNS).astype({"accuracy": float})
        write_csv(folder / "rounds.csv", table.sort_values([*CELL, "repeat", "fold", "round"]))

    by_class = pd.DataFrame(shares, columns=[*CELL, "class", "share"])
    means = by_class.groupby([*CELL, "class"], as_index=False)["share"].mean()
    incomplete = {tuple(fit[column] for column in CELL) for fit in failed}
    write_csv(folder / "pseudo_labels.csv", means[~means.set_index(CELL).index.isin(incomplete)])

    # All else is made from the rounded files, so it is the same as from a copy of the folder.
    files = read_result_files(folder)
    write_csv(folder / "summary.csv", files.summary())
    return files


def manifest_text(manifest: dict[str, Any]) -> str:
    return json.dumps(manifest, indent=1, ensure_ascii=False) + "\n"


def _round(record: dict[str, Any], classes: tuple[str, ...]) -> dict[str, Any]:
    balance = json.dumps(dict(zip(classes, record["balance"], strict=True)), ensure_ascii=False)
    return record | {"labeled": sum(record["balance"]), "balance": balance}


def scores(record: FitResult) -> dict[str, float]:
    """A fit's counts and built-in metrics, by their columns in folds.csv."""
    confusion = np.array(record.confusion)
    counts = {"n_test": int(confusion.sum()), "n_correct": int(confusion.trace())}
    return {"n_labeled": record.n_labeled, **counts, **built_in_scores(record)}


def _user_scores(plan: Plan, records: dict[str, FitResult]) -> pd.DataFrame:
    """A column for each of the user's metrics, and a row for each finished fit."""
    finished = [fit for fit in plan.fits if fit.key in records]
    columns: dict[str, list[float]] = {}
    for metric in plan.metrics:
        labels = {s.entry.name: class_labels(s.dataset.classes) for s in plan.sources}
        with plan.snapshot.temporarily():  # the function may import the user's other modules
            plan.snapshot.install()
            columns[metric.name] = [
                metric.score(
                    labels[fit.source.entry.name], *rows_of(records[fit.key].confusion), fit
                )
                for fit in finished
            ]
    return pd.DataFrame(columns)


def fit_times(plan: Plan, records: dict[str, FitResult]) -> pd.DataFrame:
    rows = [fit.names() | vars(records[fit.key]) for fit in plan.fits if fit.key in records]
    return pd.DataFrame(rows, columns=[*CELL, "seconds"]).groupby(CELL, as_index=False).mean()


def _manifest(plan: Plan, failed: list[dict[str, Any]]) -> dict[str, Any]:
    data = {}
    for source in plan.sources:
        first, *later = dict(source.by_repeat)
        data[source.entry.name] = {
            "sha256": digest(first, *later) if later else first,
            "rows": len(source.dataset.distinct_rows),
            "features": len(source.dataset.feature_names),
            "classes": source.dataset.classes,
            "folds": source.folds,
        } | ({"duplicates": "together"} if source.keeps_duplicates_together else {})
    return {
        "format_version": FORMAT_VERSION,
        "config": _resolved_config(plan),
        "data": data,
        **_versions_and_code(plan),
        "defaults": {
            section: {name: _without_local_folders(values) for name, values in by_name.items()}
            for section, by_name in plan.defaults.items()
        },
        "failed": failed,
    }


def _versions_and_code(plan: Plan) -> dict[str, Any]:
    """The versions of the libraries, and for each entry that runs a user's code, its hash."""
    specs = {}
    for method in {id(fit.method): fit.method for fit in plan.fits}.values():
        specs["algorithms", method.algorithm_name] = method.algorithm
        if method.classifier:
            specs["classifiers", method.classifier_name] = method.classifier
    for name, function in plan.metrics:
        module = getattr(function, "__module__", "")
        use = f"{module}:{name}" if module in plan.snapshot.sources else function
        specs["metrics", name] = EstimatorSpec(use, {})
    versions = dict(VERSIONS)
    code: dict[str, dict[str, str]] = {}
    for (section, name), spec in specs.items():
        libraries, code_hash = code_used(spec, plan.snapshot)
        versions |= libraries
        if code_hash:
            code.setdefault(section, {})[name] = code_hash
    return {"versions": versions, "code": code}


def _resolved_config(plan: Plan) -> dict[str, Any]:
    config = plan.config.model_dump()  # JSON mode would write an infinite parameter as null
    config["datasets"] = [
        entry.model_dump(exclude_defaults=True)
        | ({} if entry.data is None else {"path": IN_MEMORY})
        for entry in plan.config.datasets
    ]
    for section in ("classifiers", "algorithms"):
        for entry, written in zip(getattr(plan.config, section), config[section], strict=True):
            if not isinstance(entry.use, str):
                written |= _as_config_entry(EstimatorSpec(entry.use, written["params"]))
    config["blocks"] = config["blocks"] or ("datasets" if len(plan.sources) > 1 else "folds")
    if config["duplicates"] == "auto" and not any(
        s.keeps_duplicates_together for s in plan.sources
    ):
        config["duplicates"] = "anywhere"
    for entry in (
        *config["datasets"],
        *config["classifiers"],
        *config["algorithms"],
        *config["metrics"],
    ):
        entry |= {key: _without_folders(entry[key]) for key in entry.keys() & {"path", "use"}}
        if "params" in entry:
            entry["params"] = _without_local_folders(entry["params"])
    return config


def _without_local_folders(value: Any) -> Any:
    """A parameter with each path of this machine reduced to its name, at any depth."""
    # Swept and tuned values stay as they are, since they must match those in folds.csv.
    if isinstance(value, dict) and value.keys() not in ({"sweep"}, {"tune"}):
        return dict(map(_without_local_folders, value.items()))
    if isinstance(value, list | tuple):
        return [_without_local_folders(item) for item in value]
    # The file may not exist yet, but other text that starts with "/" names no top-level folder.
    if isinstance(value, str) and len(parts := PurePath(value).parts) > 1:
        return _without_folders(value) if os.path.lexists(PurePath(*parts[:2])) else value
    return value


def _without_folders(path: Any) -> Any:
    """A manifest names no folder of the user's machine."""
    if isinstance(path, list):
        return [_without_folders(item) for item in path]
    return PurePath(path).name if PurePath(path).is_absolute() else path


def _as_config_entry(spec: EstimatorSpec) -> dict[str, Any]:
    """A class or object as a config file would give it, so that reports know what it is."""
    own, parameters = spec.object_params(), inspect.signature(spec.load()).parameters
    changed = {
        name: json_value(own[name])
        for name, parameter in parameters.items()
        if name in own and json_value(own[name]) != json_value(parameter.default)
    }
    return {"use": use_of(spec.load()), "params": changed | spec.params}
