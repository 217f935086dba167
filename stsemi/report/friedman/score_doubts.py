"""What to ask about a score file: whether the highest is best, and whether a column is a method."""

import re
from collections.abc import Collection, Sequence

import pandas as pd

from stsemi.data.read.table import Table, quoted

_HIGHER = re.compile(
    r"\b(\w*accura\w+|b?acc|f ?(1|2|beta|measure|score)\w*|\w*auc\w*|auroc|auprc?|roc|kappa|mcc"
    r"|matthews|precision|recall|sensitivity|specificity|g ?mean|tpr|tnr|ppv|npv|m?ap|r ?2|m?iou"
    r"|dice|jaccard|ari|nmi|ndcg|mrr|bleu|rouge|reward|mar|correct|pseudo labeled)\b"
)
_LOWER = re.compile(
    r"\b(err|\w*errors?|\w*loss(es)?|\w*times?(?! ?series)|seconds|secs?|ms|duration|latency"
    r"|memory|costs?|regret|r?mse|mae|s?mape|nll|entropy|brier|ece|perplexity|deviance|distance"
    r"|misclassifi\w+|incorrect|fpr|fnr|ranks?|std|sd)\b"
)
#: Names that do not say what was measured.
_PLAIN = re.compile(r"((test|cv|mean|avg|average|scores?|values?|results?|performance) ?)*")
_DESCRIBES_DATA = re.compile(
    r"(n|nr|no|num|number|total)?(of)?(samples?|instances?|examples?|rows|observations|obs"
    r"|features?|attributes?|attrs?|variables|dim(ension)?s?|class(es)?|labell?ed|unlabell?ed)"
    r"(count|size)?|n(train|test)|(train|test|dataset)?size|imbalance(ratio)?|year|(dataset)?id"
)
#: Columns whose medians differ by this factor may measure different things.
_OTHER_SCALE = 2


def says_lower(name: str) -> bool:
    """Whether a name has a word such as error or time."""
    return bool(_LOWER.search(_words(name)))


def doubtful_name(metric: str, clues: Sequence[str]) -> str | None:
    """The name that suggests that the lowest may be best, if any.

    `clues`, such as the file's name, count only where `metric` is as plain as "score".
    """
    if _PLAIN.fullmatch(_words(metric)):
        return next(filter(says_lower, clues), None)
    return metric if says_lower(metric) or not _HIGHER.search(_words(metric)) else None


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold()))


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
