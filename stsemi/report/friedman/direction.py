"""Whether the highest score in a file is the best. Unless its name says so, the user is asked."""

import re
from collections.abc import Sequence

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
