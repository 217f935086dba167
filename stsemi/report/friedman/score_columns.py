"""Which column of a score file holds what."""

import logging
import re
from dataclasses import dataclass

from stsemi.data.read.numerals import MISSING_NUMBER, is_number
from stsemi.data.read.table import Table, quoted
from stsemi.experiment.results import SETTINGS

#: Headings for each role, as `_key` spells them, the surest first.
_DATASET = ("dataset", "data", "problem", "task", "benchmark", "block")
_METHOD = ("algorithm", "method", "approach", "model", "estimator", "learner", "classifier")
_FOLD = ("fold", "split")
_REPEAT = ("repeat", "repetition", "rep", "run", "seed", "trial", "resample")
METRIC = ("metric", "measure")
_SETTING = (
    "classifier",
    "param",
    *METRIC,
    *(n.replace("_", "").removesuffix("s") for n in SETTINGS),
)
_SCORE = ("accuracy", "score", "value", "mar", "acc", "result")
#: What tables in papers put after a score: a spread, a rank or a mark of significance.
_ANNOTATION = re.compile(r"(?<=[\d%])\s*(?:(?:±|\+/?-)\s*[\d.,]+\s*%?|\([^()]*\)|[*†‡•◦ ])+$")


@dataclass(frozen=True)
class Named:
    """The columns that the user names, where the headings do not tell."""

    dataset: str | None = None
    method: str | None = None
    by: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()


@dataclass(frozen=True)
class Columns:
    """Positions. Without a column of methods or of data sets, the scores' headings name them."""

    dataset: int | None
    method: int | None
    fold: int | None
    repeats: list[int]
    #: Columns that set comparisons apart, if they vary for one method on one data set.
    settings: list[int]
    scores: list[int]
    #: Whether there is one score a row.
    long: bool


def bare_score(cell: str) -> str:
    """A score without what follows it, such as the ± 1.2 of 85.3 ± 1.2."""
    return _ANNOTATION.sub("", cell.strip())


def names_a_row(table: Table, name: str) -> bool:
    """As a method's name does in a table with a row a method."""
    return name not in table.header and name in map(str.strip, table.columns[0])


def find_columns(table: Table, named: Named, metric: str | None) -> Columns:
    """Tell a long table from a wide one, or raise `InputError` where that would be a guess."""
    free = [p for p, cells in enumerate(table.columns) if table.header[p] or any(cells)]
    words = [place for place in free if not _holds_scores(table, place)]

    def take(place: int) -> int:
        if place in free:
            free.remove(place)
        return place

    def first(headings: tuple[str, ...], among: list[int]) -> int | None:
        found = (p for name in headings for p in among if p in free and _key(table, p) == name)
        return next(map(take, found), None)

    for name in named.ignore:
        if not names_a_row(table, name):
            take(table.find(name, "--ignore"))
    settings = [take(table.find(name, "--by")) for name in named.by]
    dataset = take(table.find(named.dataset, "--dataset-column")) if named.dataset else None
    method = take(table.find(named.method, "--method-column")) if named.method else None
    dataset = first(_DATASET, free) if dataset is None else dataset
    method = first(_METHOD, words) if method is None else method
    # A method may be called Split or REP, but folds and repeats are never fractions.
    counts = [p for p in free if not any(re.search(r"[.,]\d*[1-9]", c) for c in table.columns[p])]
    fold = first(_FOLD, counts)
    repeats = [take(place) for place in counts if _key(table, place) in _REPEAT]
    settings += [take(place) for place in list(free) if _key(table, place) in _SETTING]
    names = [place for place in words if place in free]
    if dataset is None and len(names) == 1:
        dataset = take(names.pop())
    if free and _is_index(table, free[0]):
        take(free[0])
    if method is None and dataset is not None and len(names) == 1 and len(free) == 2:
        method = take(names.pop())
    if method is None and dataset is not None and _all_differ(table, dataset):
        # With a row a data set, words are remarks, unless they stand among a method's scores.
        names = [place for place in names if not any(map(is_number, table.columns[place]))]
        if names:
            remarks = quoted([table.name(place) for place in names])
            logging.getLogger(__name__).warning("Left out, as it holds no scores: %s", remarks)
    elif names and (method is None or dataset is None):
        raise table.error(
            f"cannot tell what the words in {quoted([table.name(place) for place in names])} are; "
            "name the columns with --dataset-column, --method-column, --by or --ignore"
        )
    free = [place for place in free if place not in names]
    long = method is not None and (dataset is not None or fold is not None or bool(repeats))
    if long:
        # A column of metrics' names is what --metric chooses from, if there is one.
        by_heading = metric and not any(_key(table, place) in METRIC for place in settings)
        score = table.find(str(metric), "--metric") if by_heading else first(_SCORE, free)
        free = free if score is None else [score]
        if len(free) > 1:
            found = quoted([table.name(place) for place in free])
            raise table.error(
                f"choose the column of scores with --metric: {found}; or, if those are the "
                f"methods, add --by {table.name(method or 0)!r}"
            )
    elif free:
        _check_wide(table, free, unlabeled=dataset is None and method is None and fold is None)
    if not free:
        raise table.error("there is no column of scores")
    return Columns(dataset, method, fold, repeats, settings, free, long)


def _key(table: Table, place: int) -> str:
    heading = re.sub(r"[\W_]", "", table.header[place].casefold())
    return re.sub(r"(?<=.)(?:name|id|s)$", "", heading)


def _holds_scores(table: Table, place: int) -> bool:
    """A word among many numbers is a faulty score, which is reported with its line later."""
    cells = [bare_score(cell).removesuffix("%") for cell in table.columns[place]]
    present = [cell for cell in cells if cell.casefold() not in MISSING_NUMBER]
    return 2 * sum(map(is_number, present)) >= len(present)


def _all_differ(table: Table, place: int) -> bool:
    return len(set(table.columns[place])) == len(table.lines)


def _is_index(table: Table, place: int) -> bool:
    """The row numbers that pandas, R or a spreadsheet's user puts first."""
    return place == 0 and _key(table, place) in ("", "unnamed0", "index", "id", "no")


def _check_wide(table: Table, scores: list[int], unlabeled: bool) -> None:
    headings = [table.header[place] for place in scores]
    for place, heading in zip(scores, headings, strict=True):
        if not heading:
            raise table.error(f"column {place + 1} has scores but no heading")
        if not any(table.columns[place]):
            raise table.error(f"{heading!r} has no scores; --ignore leaves a column out")
        if headings.count(heading) > 1:
            raise table.error(f"two columns are called {heading!r}")
    whole = [all(cell.strip().isdigit() for cell in table.columns[place]) for place in scores]
    if unlabeled and scores[0] == 0 and whole[0] and not all(whole):
        raise table.error(
            f"does {headings[0]!r} number the data sets, or hold a method's scores? Name the "
            "column of data sets with --dataset-column"
        )
