"""Labeling a file from start to end: read, predict, write a copy."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read import read_table
from stsemi.data.read.interpret import interpret
from stsemi.data.read.provenance import origins
from stsemi.data.read.table import quoted
from stsemi.data.read.target import find_target
from stsemi.errors import InputError
from stsemi.labeling.copy import check_copy, write_copy
from stsemi.labeling.filling import CONFIDENCE_DIGITS, Filling
from stsemi.labeling.predict import AUTO, check_choices, predict
from stsemi.labeling.summary import summarize

_log = logging.getLogger(__name__)


def label_file(
    path: Path,
    out: Path,
    options: ReadOptions,
    *,
    algorithm: str = AUTO,
    classifier: str | None = None,
    seed: int = 0,
    min_confidence: float = 0.0,
    suggest: int = 0,
    force: bool = False,
    note: Callable[[str], None] = _log.info,
) -> str:
    """Write a copy of `path` to `out` with its blank labels filled in, and return a summary."""
    check_choices(algorithm, classifier, suggest)
    _check_paths(path, out, force)
    version = _version(path)
    table = read_table(path, options)
    if options.target is None and table.format != "keel":
        raise table.error("name the column to fill in with `target`")
    target = find_target(table, options)
    check_copy(table, target, out)
    data = interpret(table, options)
    for line in _describe(data):
        note(line)
    if (data.y >= 0).all():
        raise table.error(
            f"there is nothing to fill in: every row has a label in {table.name(target)!r}. If "
            f"one of {quoted(data.classes)} means no label, name it with `unlabeled`"
        )

    prediction = predict(data, algorithm, classifier, seed, suggest)
    # The minimum applies to the figure that the user will see.
    confidence = prediction.confidence.round(CONFIDENCE_DIGITS)
    predicted = np.where((data.y < 0) & (confidence >= min_confidence), prediction.labels, -1)
    filling = Filling(
        table, target, data.y, origins(table, target), predicted, prediction.labels, confidence
    )

    _check_paths(path, out, force)  # learning takes time, in which either file may have changed
    if _version(path) != version:
        raise table.error("the file changed while it was being labeled; run the command again")
    write_copy(filling, options, out)
    return summarize(filling, data.classes, prediction, algorithm)


def _version(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None


def _check_paths(path: Path, out: Path, force: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; name one file, such as a partition's tra.dat")
    # resolve() also sees through a path that leads over a folder that does not exist yet.
    out = out.resolve() if ".." in out.parts else out
    if out.exists() and path.exists() and out.samefile(path):
        raise InputError(f"--out names the input, {path}, which is never overwritten")
    if out.exists() and not out.is_file():
        raise InputError(f"--out must name a regular file, and {out} is none")
    if (above := next(folder for folder in out.absolute().parents if folder.exists())).is_file():
        raise InputError(f"--out leads through {above}, which is no folder")
    if os.path.lexists(out) and not force:
        raise InputError(f"{out} exists; choose another --out, or replace it with --force")


def _describe(data: Dataset) -> list[str]:
    read = (
        f"Read {len(data.y):,} rows, {np.count_nonzero(data.y >= 0):,} of them labeled; features: "
        f"{np.count_nonzero(~data.nominal)} numeric, {np.count_nonzero(data.nominal)} nominal."
    )
    left_out = [f"left out {name!r}: {reason}" for name, reason in data.left_out.items()]
    return [read, *(f"Note: {line}" for line in (*left_out, *data.notes))]
