"""Imputing, encoding and scaling, fitted on training rows alone."""

from typing import Literal

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from stsemi.arrays import Bools

Scale = Literal["standard", "minmax", "none"]
#: A nominal column's rarer values, and so unseen ones, share one indicator. This bounds the width.
MAX_CATEGORIES = 64


def preparer(nominal: Bools, scale: Scale) -> ColumnTransformer:
    """Median-impute and scale numeric columns; one-hot encode nominal ones, missing as a value."""
    scaler = {"standard": StandardScaler(), "minmax": MinMaxScaler(), "none": "passthrough"}[scale]
    numbers = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), scaler)
    indicators = OneHotEncoder(
        handle_unknown="infrequent_if_exist", sparse_output=False, max_categories=MAX_CATEGORIES
    )
    return ColumnTransformer(
        [
            ("numeric", numbers, np.flatnonzero(~nominal)),
            ("nominal", indicators, np.flatnonzero(nominal)),
        ]
    ).set_output(transform="default")
