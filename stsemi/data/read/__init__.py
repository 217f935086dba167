"""Reading a user's data: text, workbooks, Parquet, KEEL, ARFF, arrays and partition folders."""

import re
from itertools import chain
from pathlib import Path

from stsemi.data.dataset import Dataset
from stsemi.data.options import ReadOptions
from stsemi.data.read.array_files import HOW_TO_SAVE, read_array_file
from stsemi.data.read.delimited import read_delimited
from stsemi.data.read.frames import read_parquet
from stsemi.data.read.keel import looks_like_keel, read_keel
from stsemi.data.read.keel_folds import read_partitions
from stsemi.data.read.table import EXCEL_SUFFIXES, Table, error_at
from stsemi.data.read.text_file import SAVE_AS, format_suffix, read_text
from stsemi.data.read.to_dataset import to_dataset

_DEFAULTS = ReadOptions()
# In data.parquet.gzip, the last suffix names the compression inside the file.
_PARQUET = re.compile(r"\.(parquet|parq|pq)(\.gz|\.gzip)?$", re.IGNORECASE)
_OTHER_FORMATS = {
    ".json": "JSON",
    ".jsonl": "JSON",
    ".pdf": "a PDF document",
    ".npy": "a single NumPy array",
    **dict.fromkeys((".rds", ".rda", ".rdata"), "an R file"),
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".numbers"), "a spreadsheet other than xlsx"),
    **dict.fromkeys((".zip", ".tar", ".7z", ".bz2", ".xz", ".zst"), "an archive"),
}


def read_dataset(path: Path | str, options: ReadOptions = _DEFAULTS) -> Dataset:
    """Read a data file as an experiment does, without imputing, encoding or scaling it.

    Parameters
    ----------
    path : str or Path
        A file, a KEEL partition folder, or a folder of Parquet parts. The parts must have the same
        columns, and are read in the order of their names. A Parquet column of fixed-size lists
        with missing values needs pyarrow 26 or later.
    options : ReadOptions, optional
        The target, the columns to leave out, and whatever else should not be inferred.

    Returns
    -------
    Dataset
        Its `y` is -1 where a label is blank, and its `left_out` names the unused columns.

    Raises
    ------
    InputError
        If the file is malformed, ambiguous or too large.
    """
    path = Path(path)
    if path.is_dir() and not is_parquet(path):
        return read_partitions([path], options)
    if path.is_file() and path.suffix.lower() in HOW_TO_SAVE:
        return read_array_file(path, options)
    return to_dataset(read_table(path, options), options)


def is_parquet(path: Path) -> bool:
    """Whether this is a Parquet file, or a folder of Parquet parts and not of KEEL partitions."""
    if path.is_dir() and not any(path.glob("*tra.dat")):
        return any(_PARQUET.search(file.name) for file in chain([path], path.rglob("*")))
    return path.is_file() and bool(_PARQUET.search(path.name))


def read_table(path: Path, options: ReadOptions) -> Table:
    """Read the table in a file, or in a folder of Parquet parts."""
    if is_parquet(path):
        return read_parquet(path, options)
    if not path.is_file():
        message = "this is not a file" if path.exists() else "there is no such file"
        raise error_at(path, None, message)
    suffix = format_suffix(path)
    if suffix in _OTHER_FORMATS:
        message = f"this is {_OTHER_FORMATS[suffix]}, which is not read; {SAVE_AS}"
        raise error_at(path, None, message)
    if path.suffix.lower() in HOW_TO_SAVE:
        message = f"this file holds arrays, which only experiments, list and plot read; {SAVE_AS}"
        raise error_at(path, None, message)
    if path.suffix.lower() in EXCEL_SUFFIXES:
        from stsemi.data.read.excel import read_workbook  # openpyxl is slow to import

        return read_workbook(path, options)
    lines = read_text(path, options.encoding).lines
    if suffix == ".arff" or looks_like_keel(lines):
        return read_keel(path, lines)
    return read_delimited(path, lines, options)
