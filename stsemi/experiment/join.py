"""Joining the results of two experiments on the splits that they share, and selecting algorithms.

The tests pair the methods' scores fold by fold. So two experiments are joined only if a name means
the same on both sides: the same splits of a data set, the same classifier, the same scores.

The fingerprint of a split follows from the data's checksum and the config, so it is also known for
results of earlier releases. A generated data set is identified by its generator and the seed.
"""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd

from stsemi.errors import InputError, check_choice
from stsemi.experiment.fingerprint import differing_parts, fingerprints, split_settings
from stsemi.experiment.result_files import (
    CELL,
    NO_CLASSIFIER,
    SETTINGS,
    ResultFiles,
    find_results,
    folds_file,
    is_swept,
)
from stsemi.files import LEAGUE

_FIT = [*CELL, "repeat", "fold"]
_SPLIT = ["dataset", *SETTINGS, "repeat", "fold"]
_NOUNS = {"dataset": "data set", "classifier": "classifier", "repeat": "repeat"}
_MAX_LISTED = 5
#: Scores that differ by less are equal: the last digits of a probability vary between machines.
_TOLERANCE = 1e-6
_NO_TIMES = "Fit times are not compared in joined results, as they may be from different machines."


def result_folder(given: str | Path) -> Path:
    """One experiment's folder. "league" means the shipped results, if no such folder has any."""
    folder = Path(given).expanduser().absolute()
    if folds_file(folder).exists():
        return folder
    if given == "league":
        return LEAGUE
    below = ", ".join(path.relative_to(folder).as_posix() for path in find_results(folder))
    hint = "give a result folder, or 'league' for the results that come with stsemi"
    if below:
        hint = f"choose one of the experiments in it: {below}"
    raise InputError(f"there is no folds.csv in {folder}; {hint}")


def combine(
    experiments: Sequence[ResultFiles], others: Sequence[ResultFiles], algorithms: Sequence[str]
) -> tuple[list[ResultFiles], list[str]]:
    """Join each experiment with all `others`, and keep only `algorithms` if any are given.

    Also returns the error of each experiment that cannot be joined.
    """
    joined, errors = [], []
    for results in experiments:
        try:
            for other in others:
                results = join(results, other)
            joined.append(results)
        except InputError as error:
            errors.append(str(error))
    if not (algorithms and joined):
        return joined, errors
    known = dict.fromkeys(name for results in joined for name in results.names("algorithms"))
    for name in algorithms:
        check_choice("algorithm", name, known)
    own = [[name for name in algorithms if name in r.names("algorithms")] for r in joined]
    return [select(r, names) for r, names in zip(joined, own, strict=True) if names], errors


def select(results: ResultFiles, algorithms: Sequence[str]) -> ResultFiles:
    """The results of only these algorithms, in this order."""
    for name in algorithms:
        check_choice("algorithm", name, results.names("algorithms"))
    entries = _entries(results, "algorithms")
    chosen = [entries[name] for name in dict.fromkeys(algorithms)]
    return _restricted(results, {"algorithm": algorithms}, {"algorithms": chosen})


def join(ours: ResultFiles, theirs: ResultFiles) -> ResultFiles:
    """The algorithms of both, on the data sets, classifiers, settings and repeats of both."""
    names = (ours.name, theirs.name)
    if ours.name == theirs.name:
        names = (f"the first {ours.name}", f"the second {theirs.name}")
    try:
        shared, left_out = _shared(ours, theirs, names)
        first, second = _on_shared(ours, shared), _on_shared(theirs, shared)
        _check_splits(first, second, names)
        if _has_classifiers(first) and _has_classifiers(second):
            _check_definitions(first, second, "classifier", names)
        _check_definitions(first, second, "metric", names)
        _check_common_algorithms(first, second)
    except InputError as error:
        raise InputError(f"cannot join {names[0]} with {names[1]}: {error}") from None
    joined_with = (*ours.joined_with, theirs.name, *theirs.joined_with)
    return replace(_merged(first, second), joined_with=joined_with, left_out=left_out)


def coverage_notes(results: ResultFiles) -> list[str]:
    """A sentence on what joined results cover. Other results have none."""
    if not results.joined_with:
        return []
    counts = {
        "data set": len(results.names("datasets")),
        "classifier": len(_values(_fits(results), "classifier")),
        "repeat": results.config["repeats"],
    }
    covered = ", ".join(f"{n} {_plural(noun, n)}" for noun, n in counts.items() if n)
    others = _some(dict.fromkeys(results.joined_with))
    return [f"Joined with the results of {others}, on the same splits: {covered}."]


def left_out_notes(results: ResultFiles) -> list[str]:
    """A sentence on what a join left out, if anything."""
    phrases = [
        f"{_plural(_NOUNS[column], len(values)) if column in _NOUNS else column} {_some(values)}"
        for column, values in results.left_out.items()
    ]
    return [f"Left out, as not every experiment has them: {'; '.join(phrases)}."] if phrases else []


# What both sides have


def _shared(
    ours: ResultFiles, theirs: ResultFiles, names: tuple[str, str]
) -> tuple[dict[str, list[Any]], dict[str, list[Any]]]:
    """By column, the values that both have, and those that this or an earlier join leaves out."""
    sides, shared, left_out = (_fits(ours), _fits(theirs)), {}, {}
    for column in ("dataset", "classifier", *SETTINGS, "repeat"):
        first, second = (_values(fits, column) for fits in sides)
        common = [value for value in first if value in second]
        if column == "classifier" and not (first and second):
            # Algorithms without a base classifier are compared with every classifier's.
            common = first or second
        elif not common and column in ("dataset", "classifier"):
            raise InputError(
                f"they have no {_NOUNS[column]}s in common: {names[0]} has {_some(first)}, and "
                f"{names[1]} has {_some(second)}"
            )
        shared[column] = common or [*first, *second]  # then `_check_splits` names the setting
        earlier = [*ours.left_out.get(column, ()), *theirs.left_out.get(column, ())]
        if rest := [v for v in dict.fromkeys([*earlier, *first, *second]) if v not in common]:
            left_out[column] = rest
    return shared, left_out


def _values(fits: pd.DataFrame, column: str) -> list[Any]:
    values = fits[column].unique().tolist()
    return [value for value in values if (column, value) != ("classifier", NO_CLASSIFIER)]


def _has_classifiers(results: ResultFiles) -> bool:
    return bool(_values(_fits(results), "classifier"))


def _on_shared(results: ResultFiles, shared: dict[str, list[Any]]) -> ResultFiles:
    config, datasets = results.config, shared["dataset"]
    changes = {
        "datasets": [entry for entry in config["datasets"] if entry["name"] in datasets],
        "repeats": len(shared["repeat"]),
    }
    if classifiers := shared["classifier"]:
        changes["classifiers"] = [e for e in config["classifiers"] if e["name"] in classifiers]
    for name in SETTINGS:
        if is_swept(config[name]):
            values = [value for value in config[name]["sweep"] if value in shared[name]]
            changes[name] = values[0] if len(values) == 1 else {"sweep": values}
    kept = _restricted(results, shared | {"classifier": [*classifiers, NO_CLASSIFIER]}, changes)
    data = {name: data for name, data in results.manifest["data"].items() if name in datasets}
    # The shares of pseudo-labels are means over all repeats, so they hold only for all of them.
    shares = kept.pseudo_labels if changes["repeats"] == config["repeats"] else None
    return replace(kept, manifest=kept.manifest | {"data": data}, pseudo_labels=shares)


def _restricted(
    results: ResultFiles, allowed: Mapping[str, Collection[Any]], config: dict[str, Any]
) -> ResultFiles:
    """The rows that have an allowed value in each column, with these changes to the config."""

    def rows(table: Any) -> Any:
        if not isinstance(table, pd.DataFrame):
            return table
        is_allowed = [table[name].isin(allowed[name]) for name in allowed if name in table]
        return table[np.all(is_allowed, axis=0)].reset_index(drop=True)

    failed = [f for f in results.manifest["failed"] if all(f[n] in allowed[n] for n in allowed)]
    return replace(
        results,
        manifest=results.manifest | {"config": results.config | config, "failed": failed},
        folds=rows(results.folds),
        rounds=rows(results.rounds),
        pseudo_labels=rows(results.pseudo_labels),
        times=rows(results.times),
    )


def _fits(results: ResultFiles) -> pd.DataFrame:
    """The rows of folds.csv, and a row without scores for each failed fit."""
    failed = pd.DataFrame(results.manifest["failed"], columns=_FIT)
    failed["split"] = fingerprints(results.manifest, failed)
    return _stacked([results.folds, failed]).reindex(columns=results.folds.columns)


# Whether a name means the same on both sides


def _check_splits(ours: ResultFiles, theirs: ResultFiles, names: tuple[str, str]) -> None:
    sides = [_fits(r)[[*_SPLIT, "split"]].drop_duplicates() for r in (ours, theirs)]
    first, second = (set(zip(side["dataset"], side["split"], strict=True)) for side in sides)
    if first == second:
        return
    # The error describes the most similar pair of fits among those without a partner.
    dataset = min(first ^ second)[0]
    candidates = []
    for side, partners in zip(sides, (second, first), strict=True):
        fits = side[side["dataset"] == dataset].to_dict("records")
        candidates.append([f for f in fits if (dataset, f["split"]) not in partners] or fits)
    if not all(candidates):
        raise InputError(f"one of them has no fits on {dataset!r}")
    one = candidates[0][0]
    other = min(candidates[1], key=lambda fit: sum(fit[name] != one[name] for name in _SPLIT))
    parts = differing_parts(one["split"], other["split"])
    a, b = (
        {
            key: value
            for part in split_settings(results.manifest, fit)
            for key, value in part.items()
        }
        for results, fit in ((ours, one), (theirs, other))
    )
    details = [
        f"{key} is {a.get(key, 'not set')!s:.40} in {names[0]}, and "
        f"{b.get(key, 'not set')!s:.40} in {names[1]}"
        for key in a | b
        if a.get(key) != b.get(key)
    ]
    advice = "Run both with the same settings; the key 'extends' takes them from another config"
    if "data" in parts:
        advice = "Read the same data in the same way, or give the data sets different names"
    raise InputError(
        f"their fits on {dataset!r} differ in the {' and the '.join(parts)}: "
        f"{'; '.join(details)}. {advice}"
    )


def _check_definitions(
    ours: ResultFiles, theirs: ResultFiles, kind: str, names: tuple[str, str]
) -> None:
    """A "classifier" or a "metric" that both have must be the same one."""
    section = f"{kind}s"
    for name in sorted(_entries(ours, section).keys() & _entries(theirs, section).keys()):
        first, second = (_definition(results, section, name) for results in (ours, theirs))
        if first != second:
            raise InputError(
                f"the {kind} {name!r} is {first} in {names[0]}, and {second} in {names[1]}. "
                f"Use the same {kind} in both, or give them different names"
            )


def _definition(results: ResultFiles, section: str, name: str) -> str:
    """What a classifier's or a metric's name stands for, without the folder of its file."""
    entry = _entries(results, section)[name]
    text, params = PurePath(entry["use"]).name, entry.get("params")
    if text == "knn" and results.format_of(name) == 1:  # it broke ties in another way
        text = "sklearn.neighbors:KNeighborsClassifier"
        params = {"n_neighbors": 3} | entry["params"]
    if params:
        text += f" with {json.dumps(params, sort_keys=True, ensure_ascii=False)}"
    if code := results.manifest.get("code", {}).get(section, {}).get(name):
        text += f" (code {code[:12]})"
    return text


def _check_common_algorithms(ours: ResultFiles, theirs: ResultFiles) -> None:
    sides = [_fits(results).set_index(_FIT).sort_index() for results in (ours, theirs)]
    metrics = [name for name in ours.metrics if all(name in side for side in sides)]
    for name in ours.names("algorithms"):
        if name not in theirs.names("algorithms"):
            continue
        first, second = (side[side.index.isin([name], level="algorithm")] for side in sides)
        problem = "with different base classifiers or swept parameters"
        if first.index.equals(second.index):
            # A metric that only one side has is no difference, but a fit that failed on one is.
            differs = ((first[metrics] - second[metrics]).abs() > _TOLERANCE).any(axis="columns")
            differs |= first["accuracy"].isna() != second["accuracy"].isna()
            if not differs.any():
                continue
            problem = f"with different scores in {differs.sum():,} of {len(differs):,} fits"
        raise InputError(
            f"both have the algorithm {name!r}, but {problem}. Its parameters, its code or a "
            "library's version may differ. Give it another 'name' in one config, or remove it, "
            "and run that config again"
        )


# Merging


def _merged(ours: ResultFiles, theirs: ResultFiles) -> ResultFiles:
    """Their algorithms and then ours. Of an algorithm that both have, our rows are kept."""
    added = [name for name in theirs.names("algorithms") if name not in ours.names("algorithms")]
    new = select(theirs, added)
    has_classifiers = _has_classifiers(ours)
    with_classifiers = ours if has_classifiers else theirs
    config = ours.config | {
        "algorithms": [*(_entries(theirs, "algorithms") | _entries(ours, "algorithms")).values()],
        "classifiers": with_classifiers.config["classifiers"],
        "metrics": [*(_entries(theirs, "metrics") | _entries(ours, "metrics")).values()],
        "trace": ours.config["trace"] or theirs.config["trace"],
    }
    versions = theirs.manifest["versions"] | ours.manifest["versions"]
    for library, version in theirs.manifest["versions"].items():
        if version != versions[library]:
            versions[library] += f" ({version} in {theirs.name})"
    manifest: dict[str, Any] = ours.manifest | {"config": config, "versions": versions}
    manifest["failed"] = [*ours.manifest["failed"], *new.manifest["failed"]]
    sources = [(with_classifiers, "classifiers"), (theirs, "algorithms"), (ours, "algorithms")]
    manifest["formats"] = {
        name: side.format_of(name) for side, section in sources for name in side.names(section)
    }
    manifest.pop("checksums", None)  # they are those of one folder
    for key in ("defaults", "code"):
        first, second = ours.manifest.get(key, {}), theirs.manifest.get(key, {})
        manifest[key] = {s: second.get(s, {}) | first.get(s, {}) for s in second | first}
        if not has_classifiers:
            manifest[key] |= {"classifiers": second.get("classifiers", {})}

    rounds = [table for table in (ours.rounds, new.rounds) if table is not None]
    shares = [
        _shares(results, ours) for results in (ours, new) if results.pseudo_labels is not None
    ]
    return replace(
        ours,
        manifest=manifest,
        folds=_stacked([ours.folds, new.folds]),
        rounds=_stacked(rounds) if rounds else None,
        pseudo_labels=_stacked(shares) if shares else None,
        times=_NO_TIMES,
    )


def _shares(results: ResultFiles, named_as: ResultFiles) -> pd.DataFrame:
    """The shares of pseudo-labels. The same data may have other class names, in the same order."""
    renamed = {
        (dataset, old): new
        for dataset, data in results.manifest["data"].items()
        for old, new in zip(
            data["classes"], named_as.manifest["data"][dataset]["classes"], strict=True
        )
    }
    table = pd.DataFrame(results.pseudo_labels)
    keys = zip(table["dataset"], table["class"], strict=True)
    return table.assign(**{"class": [renamed.get(key, key[1]) for key in keys]})


def _entries(results: ResultFiles, section: str) -> dict[str, dict[str, Any]]:
    return {entry["name"]: entry for entry in results.config[section]}


def _stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Empty tables are skipped, as their columns have no types."""
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def _some(values: Iterable[Any]) -> str:
    """Such as "a, b and c", or "a, b, c, d, e and 7 more"."""
    texts = list(map(str, values))
    if len(texts) > _MAX_LISTED:
        texts[_MAX_LISTED:] = [f"{len(texts) - _MAX_LISTED} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def _plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}s"
