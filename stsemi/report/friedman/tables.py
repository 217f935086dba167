"""A test as tables."""

import math

from stsemi.report.friedman.ranking import Pair, Ranking
from stsemi.report.friedman.wording import conclusion, has_merit, p_text, statistics
from stsemi.report.markup import Section, TextTable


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
        [name, f"{rank:.3f}", f"{means[name]:.{decimals}f}"]
        for name, rank in test.mean_ranks.items()
    ]
    direction = "lowest" if test.options.lower_is_better else "highest"
    first = " in the first repeat" * (test.n_paired > test.n_blocks)
    caption = f"Mean ranks{first}, {test.title} (1 is the {direction} {test.metric_name})"
    return TextTable(caption, ["method", "mean rank", f"mean {test.metric_name}"], rows)


def _control_tables(test: Ranking) -> list[TextTable]:
    rows = [
        [name, f"{plain.z:+z.3f}", p_text(plain.p_value), p_text(p_holm)]
        for name, (plain, p_holm) in test.rank_tests().items()
    ]
    caption = f"For reference: tests of mean ranks against {test.options.control}, {test.title}"
    note = (
        "Many papers report these. They change with the other methods ranked, so the conclusion "
        "rests on Wilcoxon's tests."
    )
    return [TextTable(caption, ["method", "z", "p", "Holm p"], rows, [note])] if rows else []


def _pair_table(test: Ranking) -> TextTable:
    if not test.over_folds:
        name, own = "Wilcoxon signed-rank tests", ["R+", "R−"]
    else:
        name = f"Nadeau–Bengio corrected t-tests over {test.n_paired} folds"
        own = ["A's lead", "t"]
    header = [
        "A",
        "B",
        "win/tie/loss",
        *own,
        "p",
        "Holm p",
        "better" if has_merit(test) else "ahead",
    ]
    rows = [_pair_row(pair, _decimals(test)) for pair in test.pairs]
    withheld = any(pair.p_holm < test.options.alpha and not pair.better for pair in test.pairs)
    notes = ["No pair counts as different, as Friedman's test does not reject."] * withheld
    notes += ["Win/tie/loss counts the first repeat."] * (test.n_paired > test.n_blocks)
    return TextTable(
        f"{name}, {test.title}", header, rows, notes, label_columns=2, text_columns=[7]
    )


def _pair_row(pair: Pair, decimals: int) -> list[str]:
    signed, corrected = pair.signed_ranks, pair.corrected_t
    if corrected is None:
        own = [f"{signed.r_plus:g}", f"{signed.r_minus:g}"]
    else:
        t = "constant" if corrected.t is None else f"{corrected.t:z.2f}"
        own = [f"{corrected.difference.mean:+z.{decimals}f}", t]
    return [
        pair.first,
        pair.second,
        f"{signed.wins}/{signed.ties}/{signed.losses}",
        *own,
        p_text((corrected or signed).p_value),
        p_text(pair.p_holm),
        pair.better or "not shown",
    ]


def _decimals(test: Ranking) -> int:
    """Enough for four digits of the largest mean, and at least two."""
    largest = max(map(abs, test.mean_scores.values()))
    return max(2, 3 - math.floor(math.log10(largest))) if largest else 2
