"""Telling features from columns that only identify a row, and may give its class away."""

import re
from collections.abc import Iterable

import numpy as np

from stsemi.arrays import Floats
from stsemi.data.read.table import FEW_LEVELS
from stsemi.encoding.text import MAX_CATEGORIES, WORD, are_ids

SAVED_INDEX = re.compile(r"unnamed: \d+(\.\d+)?|level_0|__index_level_\d+__|\.\.\.1", re.IGNORECASE)
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "rowid", "mrn", "ssn"}
# "Patient", "Patient No." and "patientid" say as much as "patient_id" does.
_THING = "account|case|client|customer|employee|participant|patient|record|sample|student|subject"
_PERSON = {"participant", "patient", "subject", "subj", "pid", "ptid", "person", "respondent"}
_PERSON |= {"animal", "client", "customer", "donor", "employee", "speaker", "student", "user"}
_NUMBERED_THING = re.compile(
    rf"(?:{_THING}|{'|'.join(sorted(_PERSON))}) ?(?:id|#|no|nr|nbr|num|number|code)"
)
# A name that ends like this belongs to an id only if hardly a value repeats.
_SERIAL_WORDS = {"#", "no", "nr", "num", "number", "code", "key", "idx", "serial", "row", "ref"}
_SERIAL_WORDS |= {"accession", "barcode", "invoice", "phone", "ticket", *_THING.split("|")}
_ZERO_PADDED = re.compile(r"0\d{2,}")
_LETTERS_THEN_DIGITS = re.compile(r"[^\W\d_].*\d")
_ADDRESS_OR_HASH = re.compile(r"[^\s@]+@[\w.-]+|(?=.*[a-f])[\da-f-]{16,}", re.IGNORECASE)


def name_words(name: str) -> list[str]:
    """Split patient_id, PatientID or Patient No. into words."""
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()) or [""]


def named_as_id(name: str) -> bool:
    """Whether a column's name says outright that it holds ids."""
    words = name_words(name)
    return bool({words[0], words[-1]} & _ID_WORDS) or named_as_individual(name)


def named_as_individual(name: str) -> bool:
    """Whether a column's name says that it identifies a person or a record, and not a site."""
    whole = " ".join(name_words(name))
    return whole in _PERSON or bool(_NUMBERED_THING.fullmatch(whole))


def could_be_ids(values: Floats) -> bool:
    """Whether these are whole numbers that hardly repeat. A row entered twice repeats its id."""
    present = values[~np.isnan(values)]
    return not (present % 1).any() and len(np.unique(present)) >= 0.9 * len(present)


def why_not_numbers(
    name: str, cells: Iterable[str], values: Floats, unnamed_first: bool
) -> str | None:
    """Say why a numeric column is not a feature. `cells` are some of its values that were text."""
    present, words = values[~np.isnan(values)], name_words(name)
    if not len(present):
        return None
    if (present != np.floor(present)).any():
        return "an id" if words == ["id"] and len(np.unique(present)) == len(present) else None
    if unnamed_first or SAVED_INDEX.fullmatch(name):
        return "a saved index"
    different = np.unique(present)
    if named_as_id(name) and _too_many(len(different), len(present)):
        return "an id"
    if not could_be_ids(present):
        return None
    is_padded = any(_ZERO_PADDED.fullmatch(cell.strip()) for cell in cells)
    if is_padded or words[-1] in _SERIAL_WORDS or words == ["index"]:
        return "an id"
    # Measurements that hardly repeat lie far apart. Only a counter also has few gaps.
    if len(different) >= 10 and np.mean(np.diff(different) == 1) >= 0.75:
        return "a row number"
    return None


def are_codes(words: list[str]) -> bool:
    """Whether the different words among a column's numbers are codes, such as PC 17599."""
    some = words[:200]
    codes = sum(bool(_LETTERS_THEN_DIGITS.fullmatch(word.strip())) for word in some)
    return codes >= max(10, 0.9 * len(some))


def why_not_words(name: str, values: list[str], present: int) -> str | None:
    """Say why a column with these different `values` in `present` cells is no feature."""
    some = values[:: len(values) // 200 + 1]
    # "Subject" may head maths and history, the titles of messages, or S01 and S02.
    are_numbered = len(values) > MAX_CATEGORIES or any(map(str.isdigit, "".join(some)))
    are_titles = sum(len(WORD.findall(value)) for value in some if " " in value) > 2.2 * len(some)
    if named_as_id(name) and are_numbered and not are_titles and _too_many(len(values), present):
        return "an id"
    # These name somebody, however many rows that somebody has.
    handles = sum(bool(_ADDRESS_OR_HASH.fullmatch(value)) for value in some)
    if len(values) > MAX_CATEGORIES and 2 * handles > len(some):
        return "an id"
    return "an id" if are_ids(values, present) else None


def _too_many(different: int, present: int) -> bool:
    """Whether an id names rows, and not a few groups such as sites."""
    return 2 * different > present or different > FEW_LEVELS
