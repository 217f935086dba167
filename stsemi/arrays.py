"""Type aliases for arrays, and row selection from an array or a DataFrame."""

from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
#: Rows as a matrix of numbers, or as a table with named columns of any type.
Rows: TypeAlias = Floats | pd.DataFrame


def take_rows(table: Rows, rows: Ints | slice) -> Rows:
    """The rows at these positions."""
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]
