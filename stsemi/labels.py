"""Validate and encode the target `y`, in which -1 marks an unlabeled row."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from stsemi.arrays import Bools, Ints

UNLABELED = -1


def given_labels(y: ArrayLike | None) -> tuple[NDArray, Bools]:
    """Return the labels of the labeled rows, and which rows those are."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    # numpy would turn the -1 of ["cat", -1] into text.
    labels = column_or_1d(
        np.array(y, dtype=object) if isinstance(y, list | tuple) else y, warn=True
    )
    if pd.isna(labels).any():
        raise ValueError("Input y contains NaN or None. Mark unlabeled rows with the integer -1.")
    if labels.dtype.kind == "u" and (wrapped := np.iinfo(labels.dtype).max) in labels:
        raise ValueError(
            f"y holds {wrapped}, which is what -1 becomes in {labels.dtype}. Convert y to a signed "
            "type before marking unlabeled rows with -1."
        )
    is_text = labels.dtype.kind in "US"
    known = np.ones(len(labels), dtype=bool) if is_text else labels != UNLABELED
    if not known.any():
        raise ValueError("y has no labeled rows: every label is -1, which means unlabeled.")

    given = labels[known]
    if given.dtype == object:
        texts = sum(isinstance(label, str) for label in given)
        if texts == 0:
            given = np.array(given.tolist())
        elif texts < len(given):
            raise ValueError(
                "y mixes text and numbers as classes. Use one kind, and -1 for unlabeled rows."
            )
    names = np.strings.strip(given.astype(str)) if given.dtype.kind in "USO" else np.array([])
    if len(ambiguous := names[np.isin(names, ["", "-1", "-1.0"])]):
        raise ValueError(
            f'y contains the text "{ambiguous[0]}". Mark unlabeled rows with the integer -1 in an '
            "array of dtype object, or rename the class if it is one."
        )
    if given.dtype.kind not in "iu":  # integers always pass, and the check is slow
        check_classification_targets(given)
    return given, known


def encode_labels(y: ArrayLike | None) -> tuple[NDArray, Ints]:
    """Return the sorted classes, and each row's index among them or `UNLABELED`."""
    given, known = given_labels(y)
    classes, indices = np.unique(given, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"The labeled rows hold only one class ({classes[0]}); at least two are needed. "
            "-1 marks an unlabeled row and is never a class."
        )
    codes = np.full(len(known), UNLABELED, dtype=np.intp)
    codes[known] = indices
    return classes, codes


def class_order(codes: Ints) -> Ints:
    """The class codes by decreasing number of labels, and then by their first labeled row.

    Ties between classes are broken in this order, as it does not depend on the classes' names.
    """
    _, first, counts = np.unique(codes[codes != UNLABELED], return_index=True, return_counts=True)
    return np.lexsort((first, -counts))
