"""The columns of a wide table that hold numbers, but no method's scores."""

import re
from collections.abc import Collection

import pandas as pd

from stsemi.data.read.table import Table, quoted
from stsemi.report.friedman.direction import says_lower

_DESCRIBES_DATA = re.compile(
    r"(n|nr|no|num|number|total)?(of)?(samples?|instances?|examples?|rows|observations|obs"
    r"|features?|attributes?|attrs?|variables|dim(ension)?s?|class(es)?|labell?ed|unlabell?ed)"
    r"(count|size)?|n(train|test)|(train|test|dataset)?size|imbalance(ratio)?|year|(dataset)?id"
)
#: Columns whose medians differ by this factor may measure different things.
_OTHER_SCALE = 2


def describes_data(heading: str) -> bool:
    """Such as n_samples, or # features."""
    return bool(_DESCRIBES_DATA.fullmatch(re.sub(r"[\W_]", "", heading.casefold())))


def refuse_unlike_methods(table: Table, rows: pd.DataFrame, keep: Collection[str]) -> None:
    """Ask about a method whose name or numbers are of another kind than the others'."""
    scores, methods = rows["score"].dropna(), rows["method"]
    typical = scores.groupby(methods, sort=False).median().abs()
    whole = (scores % 1 == 0).groupby(methods, sort=False).all()
    plain = typical[[not says_lower(name) for name in typical.index]]
    surest = next((s for s in (plain[~whole], plain, typical[~whole]) if len(s)), typical)
    ratio = typical / surest.median()
    other_scale = ~ratio.between(1 / _OTHER_SCALE, _OTHER_SCALE)
    counts = typical.index[other_scale & whole & (typical > 1)]
    # A method may be called "focal loss", but hardly just "time".
    measures = [n for n in typical.index if says_lower(n) and (other_scale[n] or n.isalpha())]
    unlike = [*counts, *(() if all(map(says_lower, typical.index)) else measures)]
    if names := [name for name in dict.fromkeys(unlike) if name not in keep]:
        raise table.error(
            f"{quoted(names)} may hold something else than a method's scores; leave a column out "
            "with --ignore, or rank it with --keep"
        )
