"""An RBF kernel matrix on which LIBSVM takes the very steps that it takes on the rows themselves.

LIBSVM rounds each entry to single precision, and one entry rounded the other way can lead it to
another solution. So an entry that lies near such a rounding boundary is computed in LIBSVM's way.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import ddot

from stsemi.algorithms.rbf import kernel, kernel_error, left_factor, right_factor
from stsemi.arrays import Floats, Ints

_STRIP_ROWS = 32
#: Single precision drops a double's last 29 bits.
_DROPPED = 2**29
#: An entry below this is lost beside the gradient that it is added to.
_NEGLIGIBLE = np.finfo(np.float32).tiny

#: Gives these rows of a kernel matrix, up to the last one's column.
Strips = Callable[[slice], Floats]


def computed(X: Floats, gamma: float) -> Strips:
    left, right = left_factor(X, gamma), right_factor(X, gamma)
    slack = math.ceil(kernel_error(X, gamma) * 2**53)  # in units of the last bit

    def strip(rows: slice) -> Floats:
        values = kernel(left[rows], right[: rows.stop])
        past_midpoint = values.view(np.int64) + (slack - _DROPPED // 2)
        past_midpoint &= _DROPPED - 1
        cells = np.flatnonzero(past_midpoint <= 2 * slack)
        for cell in cells[values.take(cells) > _NEGLIGIBLE].tolist():
            row, column = divmod(cell, rows.stop)
            values[row, column] = _libsvms_entry(X[rows.start + row], X[column], gamma)
        return values

    return strip


def _libsvms_entry(x: Floats, y: Floats, gamma: float) -> float:
    # scikit-learn's LIBSVM calls this same BLAS.
    return math.exp(-gamma * (ddot(x, x) + ddot(y, y) - 2 * ddot(x, y)))


def copied(whole: Floats, order: Ints) -> Strips:
    """From the matrix `whole`, the matrix of the rows in `order`."""
    return lambda rows: whole[order[rows]].take(order[: rows.stop], axis=1, mode="clip")


def fill(gram: Floats, start: int, stop: int, strips: Strips) -> None:
    """Extend the filled top left corner of `gram` from `start` rows to `stop`."""
    for first in range(start, stop, _STRIP_ROWS):
        rows = slice(first, min(first + _STRIP_ROWS, stop))
        gram[rows, : rows.stop] = strip = strips(rows)
        gram[: rows.stop, rows] = strip.T
    np.fill_diagonal(gram[start:stop, start:stop], 1)  # LIBSVM keeps it in double precision


def matrix(size: int, strips: Strips) -> Floats:
    gram = np.empty((size, size))
    fill(gram, 0, size, strips)
    return gram
