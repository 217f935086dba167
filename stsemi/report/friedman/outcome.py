"""A test for programs: as a Python object, and as JSON."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import pandas as pd

from stsemi.report.friedman.ranking import Pair, Ranking
from stsemi.report.friedman.wording import conclusion, sections
from stsemi.report.render import render
from stsemi.stats.friedman import ChiSquare, nemenyi_distance

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class FriedmanTest:
    """Friedman's test of one comparison, and the tests of its pairs, from `Results.tests`.

    Print it, or leave it last in a notebook's cell, to see what `stsemi friedman` prints.

    Attributes
    ----------
    title : str
        The experiment, and the classifier, sweep point or data set that was tested.
    conclusion : str
        The outcome in a sentence or two.
    chi2, p_value : float
        Friedman's statistic, and its p-value by the chi-square distribution.
    permutation_p_value : float or None
        With up to 15 blocks. Where there is one, it decides in place of `p_value`.
    ranks : DataFrame
        By method, the best first: `mean_rank` and `mean_score`.
    pairs : DataFrame
        A row for each pair `a` and `b`: the `wins`, `ties` and `losses` of `a`; `p_value`, from
        Wilcoxon's test over data sets or the t-test over folds or draws; `p_holm`; and
        `better`, which is missing where no difference is shown. A control is always `a`.
    """

    def __init__(self, test: Ranking) -> None:
        self._test = test
        self.title = test.title
        self.conclusion = conclusion(test)
        self.chi2, self.p_value = test.chi_square.chi2, test.chi_square.p_value
        self.permutation_p_value = test.permutation.p_value if test.permutation else None
        means = {"mean_rank": test.mean_ranks, "mean_score": test.mean_scores}
        self.ranks = pd.DataFrame(means, pd.Index(list(test.mean_ranks), name="method"))
        self.pairs = pd.DataFrame(
            {"a": pair.first, "b": pair.second}
            | {count: getattr(pair.signed_ranks, count) for count in ("wins", "ties", "losses")}
            | {"p_value": (pair.corrected_t or pair.signed_ranks).p_value}
            | {"p_holm": pair.p_holm, "better": pair.better}
            for pair in test.pairs
        )

    def table(self, format: str = "text") -> str:
        """The statistics, tables and conclusion as "text", "markdown", "latex" or "html"."""
        return render(sections(self._test), format)

    def diagram(self, *, classic: bool = False, titles: bool = True) -> "Figure":
        """The critical-difference diagram, as a matplotlib figure.

        Parameters
        ----------
        classic : bool, default=False
            Draw Demšar's, whose bars come from a critical difference and not from `pairs`.
        titles : bool, default=True
            Write the title above it and the key below.
        """
        from stsemi.report.friedman.diagram import diagram_plot  # matplotlib is slow to import

        return diagram_plot(self._test, classic).figure(titles)

    def to_dict(self) -> dict[str, Any]:
        """Every number, under the keys of `stsemi friedman --format json`."""
        return _as_dict(self._test)

    def __repr__(self) -> str:
        return self.table().rstrip()

    def _repr_html_(self) -> str:
        return render(sections(self._test), "html", level=4)


def to_json(tests: Iterable[Ranking]) -> str:
    return json.dumps([_as_dict(test) for test in tests], indent=2, allow_nan=False) + "\n"


def _as_dict(test: Ranking) -> dict[str, Any]:
    options = test.options
    return {
        "title": test.title,
        "metric": test.metric,
        "lower_is_better": bool(options.lower_is_better),
        "blocks": test.unit.replace(" ", ""),
        "n_blocks": test.n_blocks,
        "dropped_blocks": test.blocks.dropped,
        "not_ranked": list(dict.fromkeys([*test.blocks.references, *test.scores.unscored])),
        "mean_ranks": test.mean_ranks,
        "mean_scores": test.mean_scores,
        **_chi_square(test.corrected),
        "uncorrected": _chi_square(test.uncorrected),
        "permutation": asdict(test.permutation) if test.permutation else None,
        "alpha": options.alpha,
        "nemenyi_cd": nemenyi_distance(test.n_blocks, len(test.mean_ranks), options.alpha),
        "control": options.control,
        "pairs": [_pair(pair, test.scores.draws) for pair in test.pairs],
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


def _pair(pair: Pair, draws: bool) -> dict[str, Any]:
    corrected = pair.corrected_t
    return {
        "a": pair.first,
        "b": pair.second,
        "wilcoxon": asdict(pair.signed_ranks),
        "paired_t" if draws else "nadeau_bengio": corrected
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
