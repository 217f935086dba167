"""A test in sentences and tables."""

import math

from stsemi.report.friedman.ranking import Pair, Ranking
from stsemi.report.markup import Section, TextTable
from stsemi.report.wording import NO_MERIT, listed
from stsemi.stats.friedman import nemenyi_distance


def p_text(p_value: float) -> str:
    return "<0.0001" if p_value < 0.0001 else f"{p_value:.4f}"


def has_merit(test: Ranking) -> bool:
    return test.metric != NO_MERIT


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
        sentences.append("A test over draws of labels speaks of these rows only.")
    for reason, names in [
        ("sees every label", test.blocks.references),
        ("has no such score", test.scores.unscored),
    ]:
        if names:
            sentences.append(f"Not ranked, as it {reason}: {listed([*map(test.show, names)])}.")
    if test.blocks.dropped:
        sentences.append(f"Dropped for a missing score: {listed(test.blocks.dropped)}.")
    return sentences


def conclusion(test: Ranking) -> str:
    """The outcome in plain words. It names exactly the pairs that have a `better`."""
    alpha, k = test.options.alpha, len(test.mean_ranks)
    level = f"At α = {alpha:g}"
    if test.over_folds:
        return f"{level}{_wus_finding(test)} by the {test.t_test}: {_findings(test)}."
    if k == 2:
        return f"{level}, by Wilcoxon's test: {_findings(test)}.{_lack_of_power(test)}"
    evidence = f"{'permutation' if test.permutation else 'Friedman'} {_p(test.omnibus_p)}"
    if test.gated:
        return (
            f"{level}, no difference shown among the {k} methods ({evidence})."
            f"{_lack_of_power(test)}"
        )
    return (
        f"{level}, the {k} methods differ ({evidence}). "
        f"By Wilcoxon's test with Holm's correction: {_findings(test)}.{_lack_of_power(test)}"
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


def _wus_finding(test: Ranking) -> str:
    if len(test.mean_ranks) == 2 or test.scores.draws:
        return ","
    found = "a difference" if test.chi_square.p_value < test.options.alpha else "no difference"
    return f", Wu's test over folds shows {found}. Allowing for the folds' overlap,"


def _findings(test: Ranking) -> str:
    beaten: dict[str, list[str]] = {name: [] for name in test.mean_ranks}
    for pair in test.pairs:
        if pair.better is not None:
            beaten[pair.better].append(pair.second if pair.better == pair.first else pair.first)
    beats = "is better than" if has_merit(test) else "ranks ahead of"
    findings = [
        f"{test.show(name)} {beats} {listed([*map(test.show, rest)])}"
        for name, rest in beaten.items()
        if rest
    ]
    control = test.options.control
    if len(test.pairs) == 1:
        open_pairs = f"between {listed([*map(test.show, test.mean_ranks)])}"
    elif control is None:
        open_pairs = f"for any {'other ' * bool(findings)}pair"
    else:
        open_pairs = f"between {test.show(control)} and "
        open_pairs += "the rest" if findings else "any other method"
    if any(pair.better is None for pair in test.pairs):
        findings.append(f"no difference shown {open_pairs}")
    return "; ".join(findings)


def _lack_of_power(test: Ranking) -> str:
    """Warn where even a win on every data set would not be significant."""
    if test.could_separate(len(test.pairs)):
        return ""
    pairs = f"any of {len(test.pairs)} pairs" if len(test.pairs) > 1 else "them"
    hint = f"; {test.options.spelled('control')} tests fewer"
    hint *= test.could_separate(len(test.mean_ranks) - 1)
    return f" {test.n_blocks} data sets are too few to separate {pairs}, whatever the scores{hint}."


def sections(test: Ranking) -> list[Section]:
    """The whole test: its title, statistics and tables, and last its conclusion."""
    tables = [_rank_table(test), *_control_tables(test), _pair_table(test)]
    return [
        Section(test.title, [" ".join(statistics(test))], tables),
        Section("", [conclusion(test)]),
    ]


def _rank_table(test: Ranking) -> TextTable:
    means, decimals = test.mean_scores, _decimals(test)
    rows = [
        [test.show(name), f"{rank:.3f}", f"{means[name]:.{decimals}f}"]
        for name, rank in test.mean_ranks.items()
    ]
    direction = "lowest" if test.options.lower_is_better else "highest"
    first = " in the first repeat" * (test.n_paired > test.n_blocks)
    caption = f"Mean ranks{first}, {test.title} (1 is the {direction} {test.metric_name})"
    header = ["method", "mean rank", f"mean {test.metric_name}"]
    return TextTable(caption, header, rows, name=_name(test, "ranks"))


def _name(test: Ranking, kind: str) -> str:
    return f"{test.scores.source} {kind} {test.scores.label}"


def _control_tables(test: Ranking) -> list[TextTable]:
    rows = [
        [test.show(name), f"{plain.z:+z.3f}", p_text(plain.p_value), p_text(p_holm)]
        for name, (plain, p_holm) in test.rank_tests().items()
    ]
    control = test.show(test.options.control or "")
    caption = f"For reference: tests of mean ranks against {control}, {test.title}"
    note = (
        "Many papers report these. They change with the other methods ranked, so the conclusion "
        "rests on Wilcoxon's tests."
    )
    header, name = ["method", "z", "p", "Holm p"], _name(test, "rank tests")
    return [TextTable(caption, header, rows, [note], name=name)] if rows else []


def _pair_table(test: Ranking) -> TextTable:
    if not test.over_folds:
        name, own = "Wilcoxon signed-rank tests", ["R+", "R−"]
    else:
        kind = "Paired" if test.scores.draws else "Nadeau–Bengio corrected"
        name = f"{kind} t-tests over {test.n_paired} {test.unit}"
        own = ["A's lead", "t"]
    lead = "better" if has_merit(test) else "ahead"
    header = ["A", "B", "win/tie/loss", *own, "p", "Holm p", lead]
    rows = [_pair_row(test, pair, _decimals(test)) for pair in test.pairs]
    withheld = any(pair.p_holm < test.options.alpha and not pair.better for pair in test.pairs)
    notes = ["No pair counts as different, as Friedman's test does not reject."] * withheld
    first = ", in the first repeat" * (test.n_paired > test.n_blocks)
    notes.append(f"Win/tie/loss is counted from the side of A{first}.")
    return TextTable(
        f"{name}, {test.title}",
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
        test.show(pair.first),
        test.show(pair.second),
        signed.record,
        *own,
        p_text((corrected or signed).p_value),
        p_text(pair.p_holm),
        test.show(pair.better) if pair.better else "not shown",
    ]


def _decimals(test: Ranking) -> int:
    """Enough for four digits of the largest mean, and at least two."""
    largest = max(map(abs, test.mean_scores.values()))
    return max(2, 3 - math.floor(math.log10(largest))) if largest else 2
