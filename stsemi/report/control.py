"""What a control adds to a table of scores: marks in the cells, and rows of tests below."""

from dataclasses import replace

from stsemi.report.comparisons import Comparison
from stsemi.report.friedman.options import Options
from stsemi.report.friedman.ranking import Ranking, rank
from stsemi.report.friedman.scores import NothingToTest, Scores, comparison_scores
from stsemi.report.friedman.wording import p_text
from stsemi.report.score_rows import Rows
from stsemi.report.wording import NO_MERIT, score

_ALPHA = Options().alpha


class Standing:
    """The control against each other method of a comparison, as `stsemi friedman` tests them."""

    def __init__(self, comparison: Comparison, metric: str, control: str) -> None:
        self._comparison, self._metric, self._control = comparison, metric, control
        scores = comparison_scores(comparison, metric)
        #: By data set, over its folds or draws; under None, over the data sets.
        self._tests: dict[str | None, Ranking | None] = {
            dataset: self._test(own)
            for dataset, own in zip(comparison.datasets, scores.apart(), strict=True)
        }
        self._tests[None] = self._test(replace(scores, over_folds=False))

    def _test(self, scores: Scores) -> Ranking | None:
        complete = replace(scores, table=scores.table.dropna(axis="columns"), unscored=[])
        try:
            return rank(complete, Options(control=self._control))
        except NothingToTest:
            return None

    def marks(self, dataset: str | None) -> dict[str, str]:
        """The mark of each method that differs from the control."""
        test = self._tests[dataset]
        pairs = [pair for pair in test.pairs if pair.better] if test else []
        return {pair.second: "•" if pair.better == pair.first else "◦" for pair in pairs}

    def mark_notes(self, dataset: str | None) -> list[str]:
        """What the marks mean, in the row of `dataset` or of the mean."""
        if not (test := self._tests[dataset]):
            return []
        better, worse = ("higher", "lower") if self._metric == NO_MERIT else ("better", "worse")
        where = "In a mean" if dataset is None else "On one data set"
        how = "Wilcoxon's test" if dataset is None else f"the {test.t_test}"
        gate = ", if Friedman's test rejects" * (dataset is None and len(test.pairs) > 1)
        holm = " with Holm's correction over the row" * (len(test.pairs) > 1)
        return [
            f"•/◦: {self._comparison.show(self._control)} is significantly {better}/{worse} "
            f"(α = {_ALPHA:g}).",
            f"{where}, that is by {how} over the {test.unit}{holm}{gate}.",
            *[f"{test.n_blocks} data sets are too few for any mean to differ significantly."]
            * (not test.could_separate(len(test.pairs))),
        ]

    def add_rows(self, rows: Rows) -> list[str]:
        """The mean ranks, win/tie/loss and p-values over the data sets. Returns their notes."""
        if not (test := self._tests[None]):
            return []
        names, ranks = self._comparison.algorithms, test.mean_ranks
        leads = [ranks.get(name) == min(ranks.values()) for name in names]
        rows.add("Mean rank", [score(ranks[n]) if n in ranks else "" for n in names], leads)
        for label, cells in {
            "Win/tie/loss": {p.second: p.signed_ranks.record for p in test.pairs},
            "Holm p": {p.second: p_text(p.p_holm) for p in test.pairs},
        }.items():
            rows.add(label, [cells.get(name, "") for name in names])
        control = self._comparison.show(self._control)
        return [
            f"Win/tie/loss: the data sets on which {control} is ahead of, level with and behind "
            "the column's method, significantly or not.",
        ]
