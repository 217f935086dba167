"""A test as JSON."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from stsemi.report.friedman.ranking import Pair, Ranking
from stsemi.report.friedman.wording import conclusion
from stsemi.stats.friedman import ChiSquare, nemenyi_distance


def to_json(tests: Iterable[Ranking]) -> str:
    return json.dumps([_record(test) for test in tests], indent=2, allow_nan=False) + "\n"


def _record(test: Ranking) -> dict[str, Any]:
    options = test.options
    return {
        "title": test.title,
        "metric": test.metric,
        "lower_is_better": bool(options.lower_is_better),
        "blocks": "folds" if test.over_folds else "datasets",
        "n_blocks": test.n_blocks,
        "dropped_blocks": test.blocks.dropped,
        "not_ranked": test.blocks.references,
        "mean_ranks": test.mean_ranks,
        "mean_scores": test.mean_scores,
        **_chi_square(test.corrected),
        "uncorrected": _chi_square(test.uncorrected),
        "permutation": asdict(test.permutation) if test.permutation else None,
        "alpha": options.alpha,
        "nemenyi_cd": nemenyi_distance(test.n_blocks, len(test.mean_ranks), options.alpha),
        "control": options.control,
        "pairs": [_pair(pair) for pair in test.pairs],
        "rank_tests": {
            name: {**asdict(plain), "p_holm": p_holm}
            for name, (plain, p_holm) in test.rank_tests().items()
        },
        "groups": test.groups(),
        "conclusion": conclusion(test),
    }


def _chi_square(form: ChiSquare) -> dict[str, Any]:
    iman_davenport = {"f": form.f, "p_value": form.f_p_value}
    return {"chi2": form.chi2, "p_value": form.p_value, "iman_davenport": iman_davenport}


def _pair(pair: Pair) -> dict[str, Any]:
    corrected = pair.corrected_t
    return {
        "a": pair.first,
        "b": pair.second,
        "wilcoxon": asdict(pair.signed_ranks),
        "nadeau_bengio": corrected
        and {
            "lead": corrected.difference.mean,
            "standard_error": corrected.difference.error,
            "df": corrected.difference.df,
            "t": corrected.t,
            "p_value": corrected.p_value,
        },
        "p_holm": pair.p_holm,
        "better": pair.better,
    }
