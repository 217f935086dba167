"""An RBF kernel matrix on which LIBSVM takes the very steps that it takes on the rows themselves.

LIBSVM rounds each entry to single precision, and one entry rounded the other way can lead it to
another solution. So an entry that lies near such a rounding boundary is computed in LIBSVM's way.
"""

import math

import numpy as np
from scipy.linalg.blas import ddot

from stsemi.algorithms._fast.rbf import kernel, kernel_error, left_factor, right_factor
from stsemi.arrays import Floats

_STRIP_ROWS = 32
#: Single precision drops a double's last 29 bits.
_DROPPED = 2**29
#: An entry below this is lost beside the gradient that it is added to.
_NEGLIGIBLE = np.finfo(np.float32).tiny


def fill(matrix: Floats, X: Floats, gamma: float, start: int = 0) -> None:
    """Put the kernel of `X` in the top left corner of `matrix`, which has its first rows'."""
    left, right = left_factor(X, gamma), right_factor(X, gamma)
    slack = math.ceil(kernel_error(X, gamma) * 2**53)  # in units of the last bit
    for first in range(start, len(X), _STRIP_ROWS):
        stop = min(first + _STRIP_ROWS, len(X))
        strip = kernel(left[first:stop], right[:stop])
        past_midpoint = strip.view(np.int64) + (slack - _DROPPED // 2)
        past_midpoint &= _DROPPED - 1
        cells = np.flatnonzero(past_midpoint <= 2 * slack)
        for cell in cells[strip.take(cells) > _NEGLIGIBLE].tolist():
            row, column = divmod(cell, stop)
            strip[row, column] = _libsvms_entry(X[first + row], X[column], gamma)
        matrix[first:stop, :stop], matrix[:stop, first:stop] = strip, strip.T
    np.fill_diagonal(matrix[: len(X), : len(X)], 1)  # LIBSVM keeps it in double precision


def _libsvms_entry(x: Floats, y: Floats, gamma: float) -> float:
    # scikit-learn's LIBSVM calls this same BLAS.
    return math.exp(-gamma * (ddot(x, x) + ddot(y, y) - 2 * ddot(x, y)))
