"""Encoding the columns of a table as numbers: fitted once, and applied to any rows."""

from stsemi.encoding.encoder import DATE_WIDTH, Columns, Encoder, Kind, Scale
from stsemi.encoding.text import MAX_CATEGORIES, N_SVD_COMPONENTS, Texts

__all__ = [
    "DATE_WIDTH",
    "MAX_CATEGORIES",
    "N_SVD_COMPONENTS",
    "Columns",
    "Encoder",
    "Kind",
    "Scale",
    "Texts",
]
