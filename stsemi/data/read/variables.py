"""MATLAB and NumPy files: one variable of features and one of labels. Nothing is unpickled."""

import math
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from stsemi.arrays import Floats
from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read.features import LARGEST
from stsemi.data.read.frame import frame_table
from stsemi.data.read.interpret import read_groups
from stsemi.data.read.limits import check_size
from stsemi.data.read.table import error_at, quoted
from stsemi.data.read.target import read_target
from stsemi.errors import InputError

#: By suffix, how to save a file that can be read.
HOW_TO_SAVE = {
    ".mat": "save numbers, or cell arrays of text, with save('data.mat', 'X', 'Y', '-v7')",
    ".npz": "save arrays of numbers or str, not object, with np.savez('data.npz', X=X, y=y)",
}
#: The options that name a variable, and its usual names in lower case.
_USUAL_NAMES = {"features": ("x", "fea"), "target": ("y", "gnd"), "groups": ()}
_OPTIONS = {*_USUAL_NAMES, "unlabeled", "classes", "nominal"}


def read_variables(path: Path, options: ReadOptions) -> Dataset:
    """Every column of the features is a numeric feature. The labels read as a table's do."""
    for key, field in ReadOptions.model_fields.items():
        if key not in _OPTIONS and getattr(options, key) != field.default:
            raise error_at(path, None, f"`{key}` is for tables, and this file holds arrays")
    names, arrays = _load(path, options)
    first = int(path.suffix.lower() == ".mat")  # MATLAB counts from 1, and NumPy from 0
    columns = {name: _column(path, name, arrays[name], first) for name in names[1:]}
    rows = len(columns[names[1]])
    if len(columns[names[-1]]) != rows:
        raise error_at(path, None, f"{quoted(names[1:])} differ in length; check `groups`")
    X, layout = _features(path, names[0], arrays[names[0]], rows)

    frame = pd.DataFrame(columns).set_axis(range(first, rows + first))
    table = replace(frame_table(frame, options), path=path)
    classes, y, notes = read_target(table, 0, options)
    if options.features is None or options.target is None:
        notes.insert(0, f"{names[0]!r} is taken as the features, and {names[1]!r} as the target")
    groups = None if options.groups is None else read_groups(table, 1, options)
    return replace(Dataset.of_numbers(X, y, classes), notes=(*notes, *layout), groups=groups)


def _load(path: Path, options: ReadOptions) -> tuple[list[str], dict[str, NDArray]]:
    """The names of the features, the labels and any groups, and these variables alone."""
    from scipy.io import loadmat, whosmat  # most runs need neither

    suffix = path.suffix.lower()
    try:
        check_size(path, size=path.stat().st_size)
        if suffix == ".mat":
            shapes = {name: shape for name, shape, _ in whosmat(path)}
            names = _choose(path, shapes, options)
            check_size(path, cells=sum(math.prod(map(int, shapes[name])) for name in names))
            found = loadmat(path, variable_names=names)
            return names, {n: (a.toarray() if sparse.issparse(a) else a) for n, a in found.items()}
        with ZipFile(path) as archive:
            check_size(path, size=sum(member.file_size for member in archive.infolist()))
        with np.load(path, allow_pickle=False) as file:
            names = _choose(path, file.files, options)
            arrays = {name: file[name] for name in names}
        check_size(path, cells=sum(array.size for array in arrays.values()))
        return names, arrays
    except (InputError, MemoryError):
        raise
    except Exception as error:  # whatever a damaged file makes SciPy, NumPy or zipfile raise
        cause = "it is of version 7.3" if "v7.3" in str(error) else error
        message = f"this is no readable {suffix} file ({cause}); {HOW_TO_SAVE[suffix]}"
        raise error_at(path, None, message) from None


def _choose(path: Path, present: Collection[str], options: ReadOptions) -> list[str]:
    names = []
    for key, usual in _USUAL_NAMES.items():
        given = getattr(options, key)
        found = [n for n in present if (n.casefold() in usual if given is None else n == given)]
        if len(found) != 1 and (usual or given is not None):
            message = f"set `{key}` to one of the file's variables: {quoted(list(present), 20)}"
            raise error_at(path, None, message)
        names += found
    if len(set(names)) < len(names):
        raise error_at(path, None, "`features`, `target` and `groups` must be different variables")
    return names


def _column(path: Path, name: str, array: NDArray, first: int) -> pd.Series:
    """One value for each row, from a vector, a cell array, or a matrix with a column a class."""
    values = np.squeeze(array)
    if values.dtype == object and all(np.size(cell) <= 1 for cell in values.flat):
        values = np.reshape([str(*np.ravel(cell)) for cell in values.flat], values.shape)
    if values.ndim == 2 and values.dtype.kind in "biuf" and np.isin(values, (-1, 0, 1)).all():
        is_hot = (values if len(values) >= values.shape[1] else values.T) == 1
        if (is_hot.sum(axis=1) <= 1).all():
            values = np.where(is_hot.any(axis=1), is_hot @ np.arange(is_hot.shape[1]), np.nan)
            values += first
    if values.ndim != 1 or not values.size or values.dtype.kind not in "biufSU":
        raise error_at(
            path,
            None,
            f"{name!r}, of shape {array.shape}, is no vector of numbers or texts, and no one-hot "
            "matrix; check `target` and `groups`",
        )
    if values.dtype.kind == "S":
        values = np.strings.decode(values, errors="backslashreplace")
    column = pd.Series(values.tolist())
    # An image set may have more classes than a table's column of numbers is allowed.
    are_codes = values.dtype.kind in "iuf" and not (column.dropna() % 1).any()
    return column.astype("category") if are_codes and column.nunique() < len(column) / 2 else column


def _features(path: Path, name: str, array: NDArray, rows: int) -> tuple[Floats, list[str]]:
    """The array with a row for each label, and notes on how it was turned."""
    if array.dtype.kind not in "biuf" or not array.size:
        raise error_at(path, None, f"{name!r} is no array of real numbers; check `features`")
    if rows not in (*array.shape[:1], *array.shape[-1:]):
        message = f"{name!r} has the shape {array.shape}, but there are {rows} labels"
        raise error_at(path, None, f"{message}; check `features` and `target`")
    notes = []
    if len(array) != rows:
        array = np.moveaxis(array, -1, 0)
        notes.append(f"{name!r} is transposed, to have a row for each label")
    elif array.shape == (rows, rows):
        notes.append(f"{name!r} is square, and each of its rows is taken to belong to one label")
    X = np.ascontiguousarray(array.reshape(rows, -1), dtype=np.float64)
    if ((X > LARGEST) | (X < -LARGEST)).any():
        raise error_at(path, None, f"{name!r} has infinite or too large values; make them NaN")
    return X, notes
