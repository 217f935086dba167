"""A test's outcome as sentences, as tables, as a `FriedmanTest` object and as JSON."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import pandas as pd

from stsemi.report.document import Section, TextTable
from stsemi.report.friedman.analysis import Pair, Ranking
from stsemi.report.render import render
from stsemi.report.wording import listed
from stsemi.stats.bayesian import Posterior
from stsemi.stats.friedman import ChiSquare, nemenyi_distance

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: A sentence with more methods than this is shortened, where that is possible.
MAX_NAMED = 6


def p_text(p_value: float) -> str:
    return "<0.0001" if p_value < 0.0001 else f"{p_value:.4f}"


def statistics(test: Ranking) -> list[str]:
    """What was tested, and the statistics of all methods together."""
    k, n = len(test.mean_ranks), test.n_blocks
    if k == 2:
        signed = test.pairs[0].signed_ranks
        sentences = [
            f"Two-sided Wilcoxon signed-rank test over {_blocks(test)}: R+ = {signed.r_plus:g}, "
            f"R− = {signed.r_minus:g}, {_p(signed.p_value)}."
        ]
    else:
        shown = test.chi_square
        name = "Wu's test (Friedman)" if test.unit == "folds" else "Friedman test"
        form = "tie-corrected" if test.options.tie_correction else "no tie correction"
        sentences = [
            f"{name} over {_blocks(test)}: χ²({k - 1}) = {shown.chi2:.3f} ({form}), "
            f"{_p(shown.p_value)}."
        ]
        if not test.over_folds:
            f = "is unbounded, as all data sets agree" if shown.f is None else f"= {shown.f:.3f}"
            sentences.append(
                f"Iman–Davenport F({k - 1}, {(k - 1) * (n - 1)}) {f}, {_p(shown.f_p_value)}."
            )
        if test.permutation:
            how = "exact" if test.permutation.exact else "sampled"
            sentences.append(f"Permutation {_p(test.permutation.p_value)} ({how}).")
        if not test.over_folds:
            distance = nemenyi_distance(n, k, test.options.alpha)
            sentences.append(f"Nemenyi's critical difference would be {distance:.3f}.")
    if test.unit == "folds":
        sentences.append("Folds share training rows, so a test over them overstates the evidence.")
    elif test.unit == "draws":
        sentences.append("A test over draws of labels applies only to this data set.")
    for reason, names in [
        ("sees every label", test.blocks.references),
        ("has no such score", test.scores.unscored),
    ]:
        if names:
            sentences.append(
                f"Not ranked, because it {reason}: {listed([*map(test.display_name, names)])}."
            )
    if test.blocks.dropped:
        sentences.append(f"Dropped for a missing score: {listed(test.blocks.dropped)}.")
    return sentences


def conclusion(test: Ranking) -> str:
    """The outcome in plain words. It names or counts exactly the pairs that have a `better`."""
    alpha, k = test.options.alpha, len(test.mean_ranks)
    level = f"At α = {alpha:g}"
    if test.over_folds:
        return f"{level}{_friedman_over_folds(test)} by the {test.t_test}: {_findings(test)}."
    if k == 2:
        return f"{level}, by Wilcoxon's test: {_findings(test)}.{_lack_of_power(test)}"
    evidence = f"{'permutation' if test.permutation else 'Friedman'} {_p(test.omnibus_p)}"
    if test.omnibus_not_significant:
        return (
            f"{level}, there is no significant difference among the {k} methods ({evidence})."
            f"{_lack_of_power(test)}"
        )
    return (
        f"{level}, the {k} methods differ ({evidence}). "
        f"By Wilcoxon's test with {test.correction_name}'s correction: {_findings(test)}."
        f"{_lack_of_power(test)}"
    )


def _p(p_value: float) -> str:
    text = p_text(p_value)
    return f"p < {text[1:]}" if text[0] == "<" else f"p = {text}"


def _blocks(test: Ranking) -> str:
    if not test.over_folds:
        return f"{test.n_blocks} data sets"
    repeated = test.n_paired > test.n_blocks
    return (
        f"the {test.n_blocks} {test.unit} of {'the first repeat' if repeated else 'one data set'}"
    )


def _friedman_over_folds(test: Ranking) -> str:
    if len(test.mean_ranks) == 2 or test.scores.draws:
        return ","
    found = "a difference" if test.chi_square.p_value < test.options.alpha else "no difference"
    return f", Wu's test over folds shows {found}. Allowing for the folds' overlap,"


def list_others(test: Ranking, method: str, others: Sequence[str]) -> str:
    """Some of the methods other than `method`: a list, or "all others" with any exceptions."""
    exceptions = [name for name in test.mean_ranks if name != method and name not in others]
    if len(others) > 2 and not exceptions:
        return "all others"
    if len(others) > max(MAX_NAMED, len(exceptions)):
        return f"all others except {listed([*map(test.display_name, exceptions)])}"
    return listed([*map(test.display_name, others)])


def _differences(test: Ranking) -> list[str]:
    """A clause for each method that is better than others, or one for all that beat the control."""
    control, clauses = test.options.control, []
    beaten: dict[str, list[str]] = {name: [] for name in test.mean_ranks}
    for pair in test.pairs:
        if pair.better is not None:
            beaten[pair.better].append(pair.second if pair.better == pair.first else pair.first)
    winners = [name for name, rest in beaten.items() if rest]
    singular, plural = "is better than", "are better than"
    if not test.has_direction:
        singular, plural = "ranks ahead of", "rank ahead of"
    if control is not None and (ahead := [name for name in winners if name != control]):
        verb = singular if len(ahead) == 1 else plural
        clauses.append(f"{list_others(test, control, ahead)} {verb} {test.display_name(control)}")
        winners = [name for name in winners if name == control]
    # Among many methods, the clauses of the lower ranks would repeat the same names.
    n_named = len(winners) if len(winners) <= MAX_NAMED else 1
    for name in winners[:n_named]:
        losers = list_others(test, name, beaten[name])
        clauses.append(f"{test.display_name(name)} {singular} {losers}")
    if n_more := sum(len(beaten[name]) for name in winners[n_named:]):
        clauses.append(f"{n_more} more pairs differ, as the table of pairs shows")
    return clauses


def _findings(test: Ranking) -> str:
    control, findings = test.options.control, _differences(test)
    if len(test.pairs) == 1:
        remaining = f"between {listed([*map(test.display_name, test.mean_ranks)])}"
    elif control is None:
        remaining = "for any other pair" if findings else "for any pair"
    else:
        remaining = f"between {test.display_name(control)} and "
        remaining += "the rest" if findings else "any other method"
    if any(pair.better is None for pair in test.pairs):
        findings.append(f"no significant difference {remaining}")
    return "; ".join(findings)


def _lack_of_power(test: Ranking) -> str:
    """Warn where even a win on every data set would not be significant."""
    if test.can_be_significant(len(test.pairs)):
        return ""
    pairs = f"any of {len(test.pairs)} pairs" if len(test.pairs) > 1 else "them"
    hint = ""
    if test.can_be_significant(len(test.mean_ranks) - 1):
        hint = "; with a control, fewer pairs are tested"
    return f" {test.n_blocks} data sets are too few to separate {pairs}, whatever the scores{hint}."


def sections(test: Ranking) -> list[Section]:
    """The whole test: its title, statistics and tables, and last its conclusion."""
    tables = [_rank_table(test), *_control_tables(test), _pair_table(test)]
    if test.options.rope is not None:
        tables.append(_bayesian_table(test))
    return [
        Section(test.scores.display_title, [" ".join(statistics(test))], tables),
        Section("", [conclusion(test)]),
    ]


def _rank_table(test: Ranking) -> TextTable:
    means, decimals = test.mean_scores, _decimals(test)
    rows = [
        [test.display_name(name), f"{rank:.3f}", f"{means[name]:.{decimals}f}"]
        for name, rank in test.mean_ranks.items()
    ]
    direction = "lowest" if test.options.lower_is_better else "highest"
    first = " in the first repeat" if test.n_paired > test.n_blocks else ""
    caption = (
        f"Mean ranks{first}, {test.scores.display_title} (1 is the {direction} {test.metric_name})"
    )
    header = ["method", "mean rank", f"mean {test.metric_name}"]
    return TextTable(caption, header, rows, name=_name(test, "ranks"))


def _name(test: Ranking, kind: str) -> str:
    return f"{test.scores.source} {kind} {test.scores.label}"


def _control_tables(test: Ranking) -> list[TextTable]:
    rows = [
        [test.display_name(name), f"{plain.z:+z.3f}", p_text(plain.p_value), p_text(p_adjusted)]
        for name, (plain, _, p_adjusted) in test.rank_tests().items()
    ]
    control = test.display_name(test.options.control or "")
    caption = f"For reference: tests of mean ranks against {control}, {test.scores.display_title}"
    note = (
        "Many papers report these. They change with the other methods ranked, so the conclusion "
        "is based on Wilcoxon's tests."
    )
    header, name = ["method", "z", "p", f"{test.correction_name} p"], _name(test, "rank tests")
    return [TextTable(caption, header, rows, [note], name=name)] if rows else []


def _pair_table(test: Ranking) -> TextTable:
    if not test.over_folds:
        name, own = "Wilcoxon signed-rank tests", ["R+", "R−"]
    else:
        kind = "Paired" if test.scores.draws else "Nadeau–Bengio corrected"
        name = f"{kind} t-tests over {test.n_paired} {test.unit}"
        own = ["A's lead", "t"]
    lead = "better" if test.has_direction else "ahead"
    header = ["A", "B", "win/tie/loss", *own, "p", f"{test.correction_name} p", lead]
    rows = [_pair_row(test, pair, _decimals(test)) for pair in test.pairs]
    overruled = any(pair.p_adjusted < test.options.alpha and not pair.better for pair in test.pairs)
    notes = []
    if overruled:
        notes.append("No pair counts as different, because Friedman's test is not significant.")
    first = ", in the first repeat" if test.n_paired > test.n_blocks else ""
    notes.append(f"Win/tie/loss is counted from the side of A{first}.")
    return TextTable(
        f"{name}, {test.scores.display_title}",
        header,
        rows,
        notes,
        label_columns=2,
        text_columns=[7],
        name=_name(test, "pairs"),
    )


def _pair_row(test: Ranking, pair: Pair, decimals: int) -> list[str]:
    signed, corrected = pair.signed_ranks, pair.corrected_t
    if corrected is None:
        own = [f"{signed.r_plus:g}", f"{signed.r_minus:g}"]
    else:
        t = "constant" if corrected.t is None else f"{corrected.t:z.2f}"
        own = [f"{corrected.difference.mean:+z.{decimals}f}", t]
    return [
        test.display_name(pair.first),
        test.display_name(pair.second),
        signed.record,
        *own,
        p_text((corrected or signed).p_value),
        p_text(pair.p_adjusted),
        test.display_name(pair.better) if pair.better else "not significant",
    ]


def _bayesian_table(test: Ranking) -> TextTable:
    name = "signed-rank test"
    if test.over_folds:
        name = "paired t-test" if test.scores.draws else "correlated t-test"
    rows = [
        [test.display_name(pair.first), test.display_name(pair.second)]
        + [f"{probability:.3f}" for probability in pair.posterior or ()]
        for pair in test.pairs
    ]
    side = "better" if test.has_direction else "ahead"
    note = (
        f"Posterior probabilities. A difference in {test.metric_name} of less than "
        f"{test.options.rope:g} counts as practically equivalent."
    )
    return TextTable(
        f"Bayesian {name} over {test.n_paired} {test.unit}, {test.scores.display_title}",
        ["A", "B", f"A is {side}", "equivalent", f"B is {side}"],
        rows,
        [note],
        label_columns=2,
        name=_name(test, "bayesian"),
    )


def _decimals(test: Ranking) -> int:
    """Enough for four digits of the largest mean, and at least two."""
    largest = max(map(abs, test.mean_scores.values()))
    return max(2, 3 - math.floor(math.log10(largest))) if largest else 2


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
        With up to 15 blocks. If there is one, the conclusion uses it instead of `p_value`.
    ranks : DataFrame
        By method, the best first: `mean_rank` and `mean_score`.
    pairs : DataFrame
        A row for each pair `a` and `b`: the `wins`, `ties` and `losses` of `a`; `p_value`, from
        Wilcoxon's test over data sets or the t-test over folds or draws; `p_holm`;
        `p_adjusted`, with the chosen correction; and
        `better`, which is missing where the difference is not significant. A control is always `a`.
    bayesian : DataFrame
        With a `rope`, a row for each pair: `p_a_better`, `p_equivalent` and `p_b_better`.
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
            | {"p_holm": pair.p_holm, "p_adjusted": pair.p_adjusted, "better": pair.better}
            for pair in test.pairs
        )
        self.bayesian = pd.DataFrame(_posteriors(test), columns=["a", "b", *Posterior._fields])

    def table(self, format: str = "text") -> str:
        """The statistics, tables and conclusion as "text", "markdown", "latex" or "html"."""
        return render(sections(self._test), format)

    def diagram(self, *, classic: bool = False, titles: bool = True) -> "Figure":
        """The diagram of mean ranks, with one row per method, as a matplotlib figure.

        Parameters
        ----------
        classic : bool, default=False
            Draw Demšar's, whose bars come from a critical difference and not from `pairs`. Over
            data sets, one bar joins all methods if Friedman's test is not significant.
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
        "correction": options.correction,
        "rope": options.rope,
        "bayesian": _posteriors(test),
        "pairs": [_pair(pair, test.scores.draws) for pair in test.pairs],
        "rank_tests": {
            name: {**asdict(plain), "p_holm": p_holm, "p_adjusted": p_adjusted}
            for name, (plain, p_holm, p_adjusted) in test.rank_tests().items()
        },
        "groups": test.groups(),
        "conclusion": conclusion(test),
    }


def _posteriors(test: Ranking) -> list[dict[str, Any]]:
    return [
        {"a": pair.first, "b": pair.second, **pair.posterior._asdict()}
        for pair in test.pairs
        if pair.posterior
    ]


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
        "p_adjusted": pair.p_adjusted,
        "better": pair.better,
    }
