"""MATLAB and NumPy files: a matrix of features, and the labels. Nothing is unpickled.

A square matrix is read row by row. The classes of a one-hot matrix count from 1 in a .mat file and
from 0 in a .npz file, and a row without a 1 has no label. Other variables are ignored, including
MATLAB's strings and tables, which SciPy cannot read.
"""

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from stsemi.arrays import Floats
from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read.features import MAX_VALUE
from stsemi.data.read.frames import frame_table
from stsemi.data.read.table import check_size, error_at, quoted
from stsemi.data.read.target import read_target
from stsemi.data.read.to_dataset import read_groups
from stsemi.errors import InputError

#: By suffix, how to save a file that can be read.
HOW_TO_SAVE = {
    ".mat": "save numbers, or cell arrays of text, with save('data.mat', 'X', 'Y', '-v7'). Convert "
    "a string or categorical array with cellstr, and a table with table2array",
    ".npz": "save arrays of numbers or str, not object, with np.savez('data.npz', X=X, y=y)",
}
#: The options that name a variable, and its usual names in lower case.
_USUAL_NAMES = {"features": ("x", "fea"), "target": ("y", "gnd"), "groups": ()}
_OPTIONS = {*_USUAL_NAMES, "unlabeled", "classes", "nominal"}

#: A file's variables by name. Each is loaded only if it is called.
_Variables = dict[str, Callable[[], Any]]


def read_array_file(path: Path, options: ReadOptions) -> Dataset:
    """Every column of the features is a numeric feature. The labels are read as in a table."""
    for key, field in ReadOptions.model_fields.items():
        if key not in _OPTIONS and getattr(options, key) != field.default:
            raise error_at(path, None, f"`{key}` is for tables, and this file holds arrays")
    names, arrays = _load(path, options)
    first_index = int(path.suffix.lower() == ".mat")  # MATLAB counts from 1, and NumPy from 0
    columns = {name: _column(path, name, arrays[name], first_index) for name in names[1:]}
    rows = len(columns[names[1]])
    if len(columns[names[-1]]) != rows:
        raise error_at(path, None, f"{quoted(names[1:])} differ in length; check `groups`")
    X, layout = _features(path, names[0], arrays[names[0]], rows)

    frame = pd.DataFrame(columns).set_axis(range(first_index, rows + first_index))
    table = replace(frame_table(frame, options), path=path)
    classes, y, notes = read_target(table, 0, options)
    if options.features is None or options.target is None:
        notes.insert(0, f"{names[0]!r} is taken as the features, and {names[1]!r} as the target")
    groups = None if options.groups is None else read_groups(table, 1, options)
    return replace(Dataset.of_numbers(X, y, classes), notes=(*notes, *layout), groups=groups)


def _load(path: Path, options: ReadOptions) -> tuple[list[str], dict[str, NDArray]]:
    """The names of the features, the labels and any groups, and their arrays."""
    suffix = path.suffix.lower()
    try:
        check_size(path, size=path.stat().st_size)
        with path.open("rb") as file:
            if suffix == ".mat":
                variables = _mat_variables(path, file)
            else:
                check_size(path, size=sum(member.file_size for member in ZipFile(file).infolist()))
                file.seek(0)
                archive = np.load(file, allow_pickle=False)
                variables = {name: partial(archive.get, name) for name in archive.files}
            if not all(_matches(variables, key, options) for key in ("features", "target")):
                variables = dict(_with_fields(variables))
            return _load_chosen(path, variables, options)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # whatever a damaged file makes SciPy, NumPy or zipfile raise
        cause = "it is of version 7.3" if "v7.3" in str(error) else error
        message = f"this is not a readable {suffix} file ({cause}); {HOW_TO_SAVE[suffix]}"
        raise error_at(path, None, message) from None


def _mat_variables(path: Path, file: IO[bytes]) -> _Variables:
    from scipy.io import matlab  # most runs do not need it

    def load(part: IO[bytes], name: str, shape: tuple[int, ...]) -> Any:
        check_size(path, cells=math.prod(map(int, shape)))
        return matlab.loadmat(part, variable_names=[name])[name]

    if matlab.matfile_version(file)[0] != 1:  # only versions 5 to 7 can hold objects
        return {name: partial(load, file, name, shape) for name, shape, _ in matlab.whosmat(file)}
    variables: _Variables = {}
    for name, part in matlab.varmats_from_mat(file):
        with suppress(TypeError):  # SciPy cannot list an object, such as a string or a table
            if name:  # MATLAB stores the data of its objects in a variable without a name
                variables[name] = partial(load, part, name, matlab.whosmat(part)[0][1])
    return variables


def _with_fields(variables: _Variables) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Replace each struct or structured array by its fields, which get names such as data.X."""

    def field(struct: NDArray, name: str) -> Any:
        values = struct[name]
        return values.item() if values.dtype == object and values.size == 1 else values

    for name, load in variables.items():
        fields: _Variables = {}
        with suppress(ValueError):  # a variable that cannot be loaded matters only if it is chosen
            value = load()
            fields = {f"{name}.{f}": partial(field, value, f) for f in value.dtype.names or ()}
        yield from _with_fields(fields) if fields else [(name, load)]


def _matches(names: Collection[str], key: str, options: ReadOptions) -> list[str]:
    """The variables that the option `key` names, or else those with its usual names."""
    given = getattr(options, key)
    if given in names:
        return [given]
    fields = {name: name.rpartition(".")[2] for name in names}
    if given is None:
        return [name for name, field in fields.items() if field.casefold() in _USUAL_NAMES[key]]
    return [name for name, field in fields.items() if field == given]


def _load_chosen(
    path: Path, variables: _Variables, options: ReadOptions
) -> tuple[list[str], dict[str, NDArray]]:
    """Load the chosen variables. The labels and the groups may also be columns of the features."""
    listed, how_to_save = quoted(list(variables), 20), HOW_TO_SAVE[path.suffix.lower()]

    def load(name: str) -> NDArray:
        array = variables[name]()
        check_size(path, cells=math.prod(array.shape))
        return array.toarray() if sparse.issparse(array) else array

    found = _matches(variables, "features", options)
    if not found and options.features is None:
        found = list(variables)
    if variables and len(found) != 1:
        raise error_at(path, None, f"set `features` to one of the file's variables: {listed}")
    if not found or (matrix := load(found[0])).dtype.kind not in "biuf" or not matrix.size:
        what = f"{found[0]!r} is not an array" if found else "the file holds no array"
        raise error_at(path, None, f"{what} of real numbers for `features`; {how_to_save}")
    features, width = found[0], matrix.shape[1] if matrix.ndim == 2 else 0
    others = [name for name in variables if name != features]
    arrays, positions = {features: matrix}, []
    for key in ("target",) if options.groups is None else ("target", "groups"):
        found, given = _matches(others, key, options), str(getattr(options, key))
        if len(found) == 1:
            name, array = found[0], load(found[0])
        elif given.isdecimal() and 1 <= int(given) <= width:
            name, array = f"column {given}", matrix[:, int(given) - 1]
            positions.append(int(given) - 1)
        else:
            suggestions = (
                [f"set `{key}` to one of the variables {quoted(others, 20)}"] if others else []
            )
            if width > 1:
                position = f"the position of a column of {features!r} (1 to {width})"
                suggestions.append(f"set `{key}` to {position}")
            advice = ", or ".join([*suggestions, how_to_save])
            raise error_at(path, None, f"it is not clear which values are the {key}; {advice}")
        if name in arrays:
            raise error_at(path, None, "`target` and `groups` must be different variables")
        arrays[name] = array
    if positions:
        arrays[features] = np.delete(matrix, positions, axis=1)
    return list(arrays), arrays


def _column(path: Path, name: str, array: NDArray, first_index: int) -> pd.Series:
    """One value for each row, from a vector, a cell array, or a one-hot matrix."""
    values = np.squeeze(array)
    if values.dtype == object and all(np.size(cell) <= 1 for cell in values.flat):
        values = np.reshape([str(*np.ravel(cell)) for cell in values.flat], values.shape)
    if values.ndim == 2 and values.dtype.kind in "biuf" and np.isin(values, (-1, 0, 1)).all():
        is_hot = (values if len(values) >= values.shape[1] else values.T) == 1
        if (is_hot.sum(axis=1) <= 1).all():
            values = np.where(is_hot.any(axis=1), is_hot @ np.arange(is_hot.shape[1]), np.nan)
            values += first_index
    if values.ndim != 1 or not values.size or values.dtype.kind not in "biufSU":
        raise error_at(
            path,
            None,
            f"{name!r}, of shape {array.shape}, is not a vector of numbers or strings, or a "
            f"one-hot matrix; check `target` and `groups`, or {HOW_TO_SAVE[path.suffix.lower()]}",
        )
    if values.dtype.kind == "S":
        values = np.strings.decode(values, errors="backslashreplace")
    column = pd.Series(values.tolist())
    # An image set may have more classes than are allowed for a numeric target of a table.
    are_codes = values.dtype.kind in "iuf" and not (column.dropna() % 1).any()
    return column.astype("category") if are_codes and column.nunique() < len(column) / 2 else column


def _features(path: Path, name: str, array: NDArray, rows: int) -> tuple[Floats, list[str]]:
    """The array with a row for each label, and notes on whether it was transposed."""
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
    if ((X > MAX_VALUE) | (X < -MAX_VALUE)).any():
        raise error_at(path, None, f"{name!r} has infinite or too large values; make them NaN")
    return X, notes
