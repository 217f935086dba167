"""What to ask about a score file: whether the highest is best, and whether a column is a method."""

import re
from collections.abc import Collection, Sequence

import pandas as pd

from stsemi.data.read.table import Table, quoted

#: Words that say how a score was taken, but not what it measures.
_AFFIXES = (
    r"(?:(?:test|train|val|valid|validation|cv|mean|avg|average|median|overall|final|macro|micro"
    r"|weighted|balanced|transductive|inductive|pseudo|classification|ovr|ovo|top ?\d+|scores?"
    r"|values?|results?|performance|rate|(in )?percent|pct) ?)*"
)
_PLAIN = re.compile(_AFFIXES)
#: For the whole name, as any other word may turn it round: "1 - AUC", "accuracy drop".
_HIGHER = re.compile(
    _AFFIXES + r"(accuracy|accuracies|b?acc|f ?(1|2|beta|measure|score)( measure)?|(roc|pr) ?auc"
    r"|auc( ?(roc|pr))?|auroc|auprc?|roc|(cohen ?s? )?kappa|mcc|matthews( corrcoef)?|precision"
    r"|recall|sensitivity|specificity|g ?mean|tpr|tnr|ppv|npv|m?ap|r ?2|m?iou|dice|jaccard|ari|nmi"
    r"|ndcg|mrr|bleu|rouge|reward|mar|(n )?correct|labeled) ?" + _AFFIXES
)
_LOWER = re.compile(
    r"\b(err|\w*errors?|\w*loss(es)?|(?<!real )\w*(?<!real)times?(?! ?series)|seconds|secs?|ms$"
    r"|duration|latency|memory|costs?|regret|r?mse|mae|s?mape|nll|entropy|brier|ece|perplexity"
    r"|deviance|distance|misclassifi\w+|incorrect|fpr|fnr|ranks?|std|sd)\b"
)
_DESCRIBES_DATA = re.compile(
    r"(n|nr|no|num|number|total)?(of)?(samples?|instances?|examples?|rows|observations|obs"
    r"|features?|attributes?|attrs?|variables|dim(ension)?s?|class(es)?|labell?ed|unlabell?ed)"
    r"(count|size)?|n(train|test)|(train|test|dataset)?size|imbalance(ratio)?|year|(dataset)?id"
)
#: A method whose median or largest score is this many times off the usual may be no method.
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
    return None if _HIGHER.fullmatch(_words(metric)) else metric


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold()))


def describes_data(heading: str) -> bool:
    """Such as n_samples, or # features."""
    return bool(_DESCRIBES_DATA.fullmatch(re.sub(r"[\W_]", "", heading.casefold())))


def refuse_unlike_methods(table: Table, rows: pd.DataFrame, keep: Collection[str]) -> None:
    """Ask about a method on another scale than the rest, or with a name such as "time"."""
    sizes = rows["score"].abs().groupby(rows["method"], sort=False).agg(["median", "max"])
    usual = sizes.median()
    other_scale = ((sizes > _OTHER_SCALE * usual) | (_OTHER_SCALE * sizes < usual)).any(axis=1)
    # A method may be called "focal loss", but hardly just "time".
    unlike = [name for name in sizes.index if other_scale[name] or _LOWER.fullmatch(_words(name))]
    if names := [name for name in unlike if name not in keep]:
        raise table.error(
            f"{quoted(names)} may hold something else than a method's scores, by name or by "
            "scale; leave one out with --ignore, or rank it with --keep"
        )
