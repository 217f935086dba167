"""Reading a KEEL partition folder, which defines its own folds.

Each fold has a training file (`tra`) and a test file (`tst`). In a semi-supervised partition most
labels of `tra` are hidden, and `trs` holds its rows with their true labels, in another order.
Rows are therefore matched by their features. If `tra` lists a row twice, once with its label and
once without, both stay.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from stsemi.arrays import Ints
from stsemi.data.dataset import Dataset, Split
from stsemi.data.options import ReadOptions
from stsemi.data.read.keel import read_keel
from stsemi.data.read.table import Table, check_size, error_at, locate_in, quoted
from stsemi.data.read.text_file import read_text
from stsemi.data.read.to_dataset import to_dataset

_FILE = re.compile(r"(?P<stem>[^.].*?)(?P<fold>\d+)(?P<part>tra|trs|tst)\.dat", re.IGNORECASE)


def read_partitions(folders: Sequence[Path], options: ReadOptions) -> Dataset:
    """Read every fold. The data set's rows are those of each `tra` and `tst` file in turn.

    Several folders are partitions of one data set with different shares of labeled rows.
    """
    stems, files, notes = zip(*map(_find_files, folders), strict=True)
    paths = [path for folds in files for fold in folds for path in fold.values()]
    check_size(folders[0], size=sum(path.stat().st_size for path in paths))
    tables = {path: read_keel(path, read_text(path, options.encoding).lines) for path in paths}
    combined = _read_together(folders[0], list(tables.values()), options)
    ends = np.cumsum([len(table.lines) for table in tables.values()])
    rows = {
        path: np.arange(end - len(table.lines), end)
        for (path, table), end in zip(tables.items(), ends, strict=True)
    }

    y = combined.y.copy()
    used, splits, ratios, start = [], [], [], 0
    for stem, folds in zip(stems, files, strict=True):
        has_label = np.concatenate([combined.y[rows[fold["tra"]]] >= 0 for fold in folds])
        ratios.append(ratio := _labeled_ratio(stem, float(has_label.mean())))
        for fold in folds:
            train, test = rows[fold["tra"]], rows[fold["tst"]]
            parts, labeled = {part: tables[fold[part]] for part in fold}, combined.y[train] >= 0
            if (combined.y[test] < 0).any():
                raise parts["tst"].error("a test row has no label", int(combined.y[test].argmin()))
            if not labeled.any():
                raise parts["tra"].error("no row has a label")
            if "trs" in fold:
                y[train] = _true_labels(combined, parts, train, rows[fold["trs"]])
            middle, end = start + len(train), start + len(train) + len(test)
            split = Split(np.arange(start, middle), np.arange(middle, end))
            splits.append(replace(split, labeled=labeled, labeled_ratio=ratio) if ratio else split)
            used += [train, test]
            start = end
    if len(folders) > 1:
        _check_sweep(folders, ratios, [len(folds) for folds in files])

    kept = np.concatenate(used)
    return replace(
        combined,
        X=combined.X[kept],
        y=y[kept],
        groups=None if combined.groups is None else combined.groups[kept],
        notes=(*chain(*notes), *combined.notes),
        splits=tuple(splits),
        labeled_ratio=ratios[0] if len(folders) == 1 else None,
    )


def _labeled_ratio(stem: str, share: float) -> float | None:
    """The share of labeled rows as the files' names give it, or as measured; None if all are."""
    if share == 1:
        return None
    named = re.search(r"ssl(\d\d?)\b", stem, re.IGNORECASE)
    return int(named[1]) / 100 if named else round(share, 3)


def _check_sweep(folders: Sequence[Path], ratios: list[float | None], folds: list[int]) -> None:
    for index, (folder, ratio) in enumerate(zip(folders, ratios, strict=True)):
        if ratio is None:
            problem = "all its rows have a label, so list it as a data set of its own"
        elif ratio in ratios[:index]:
            problem = (
                f"another folder in 'path' also has {ratio:.0%} labeled rows; list one of them"
            )
        elif folds[index] != folds[0]:
            problem = f"it has {folds[index]} folds, but the first folder in 'path' has {folds[0]}"
        else:
            continue
        raise error_at(folder, None, problem)


def _find_files(folder: Path) -> tuple[str, list[dict[str, Path]], list[str]]:
    """Return what the files' names start with, each fold's files by part, and notes."""
    if not folder.is_dir():
        raise error_at(folder, None, "this is not a folder; only KEEL partitions can be listed")
    found = [match for path in sorted(folder.iterdir()) if (match := _FILE.fullmatch(path.name))]
    stems = sorted({match["stem"] for match in found})
    if not stems:
        message = (
            "a folder must hold KEEL partitions, such as iris-10-1tra.dat and iris-10-1tst.dat, "
            "or Parquet files"
        )
        raise error_at(folder, None, message)
    notes = []
    if len(stems) > 1:
        # KEEL ships iris-10-, iris-5- and iris-5x2- together.
        stem = next((stem for stem in stems if stem.endswith("-10-")), "")
        scheme = re.escape(stem.removesuffix("10-")) + r"\d[^-]*-(\d+-)?"
        if not stem or not all(re.fullmatch(scheme, other) for other in stems):
            message = f"this folder mixes the partitions {quoted(stems)}; separate them"
            raise error_at(folder, None, message)
        notes.append(f"of the partitions {quoted(stems)}, the 10-fold one, {stem!r}, is read")
        stems, found = [stem], [match for match in found if match["stem"] == stem]
    folds: dict[int, dict[str, Path]] = defaultdict(dict)
    for match in found:
        folds[int(match["fold"])][match["part"].lower()] = folder / match[0]

    # The 10 of iris-10-1tra.dat is the number of folds, so a missing last fold shows too.
    n_folds = re.search(r"-(\d{1,3})-$", stems[0])
    count = max(*folds, int(n_folds[1]) if n_folds else 1)
    needed = {"tra", "tst"}.union(*folds.values())
    for number in range(min(1, *folds), count + (0 not in folds or not n_folds)):
        for part in sorted(needed - set(folds[number])):
            raise error_at(folder, None, f"{stems[0]}{number}{part}.dat is missing")
    return stems[0], [dict(sorted(folds[number].items())) for number in sorted(folds)], notes


def _read_together(folder: Path, parts: list[Table], options: ReadOptions) -> Dataset:
    """Read all files as one table, so that classes and categories get the same codes in each."""
    first = parts[0]
    for table in parts:
        if _attributes(table) != _attributes(first):
            raise table.error(f"its attributes differ from those of {first.path.name}")
    typed = set(first.typed).intersection(*(table.typed for table in parts))
    joined = replace(
        first,
        path=folder,
        columns=[np.concatenate(c) for c in zip(*(t.columns for t in parts), strict=True)],
        lines=np.concatenate([table.lines for table in parts]),
        typed={index: pd.concat([t.typed[index] for t in parts]) for index in typed},
        locate=locate_in(parts),
    )
    # Published results use every declared input, so none is left out for looking like an id.
    inputs = first.inputs or range(len(first.header))
    keep = (*options.keep, *(first.name(column) for column in inputs))
    return to_dataset(joined, options.model_copy(update={"keep": keep}))


def _attributes(table: Table) -> list[tuple[str | None, str | None]]:
    """Each column's name and kind. KEEL's own files do not always give the output one name."""
    outputs = table.outputs or (len(table.header) - 1,)
    return [
        (None if index in outputs else name, table.declared.get(index))
        for index, name in enumerate(table.header)
    ]


def _true_labels(combined: Dataset, fold: dict[str, Table], train: Ints, truth: Ints) -> Ints:
    """Give each training row the label that `trs` has for a row with the same features."""
    labels: dict[bytes, list[int]] = defaultdict(list)
    for row in truth[combined.y[truth] >= 0]:
        labels[combined.X[row].tobytes()].append(combined.y[row])
    unmatched = {key: list(found) for key, found in labels.items()}
    y = combined.y[train]
    # Equal rows may differ in class, so the labeled ones are matched first.
    for index in np.argsort(y < 0, kind="stable"):
        key = combined.X[train[index]].tobytes()
        if key not in labels or (y[index] >= 0 and y[index] not in labels[key]):
            what = "features" if key not in labels else "features and label"
            message = f"no labeled row of {fold['trs'].path.name} has this row's {what}"
            raise fold["tra"].error(message, int(index))
        if y[index] < 0:
            # KEEL repeats a row in `tra` to give a rare class a label, so none may be left.
            y[index] = (unmatched[key] or labels[key])[0]
        if y[index] in unmatched[key]:
            unmatched[key].remove(y[index])
    return y
