"""What a comparison shows, in a few sentences: who leads, and who hurts."""

import pandas as pd

from stsemi.report.comparisons import Comparison
from stsemi.report.friedman.ranking import Ranking
from stsemi.report.wording import (
    METRIC_NAMES,
    NO_MERIT,
    TIE,
    TIME,
    capital,
    difference,
    listed,
    score,
    sweep_caution,
    with_classifier,
)


def findings(points: list[Comparison], metric: str, test: Ranking | None) -> list[str]:
    """Of one classifier's comparisons. `test` is over the data sets, where there is no sweep."""
    first = points[0]
    if metric == NO_MERIT or len(first.competitors) < 2:
        return []
    means = [c.means(metric)[c.competitors].mean(skipna=False).dropna() for c in points]
    if any(len(own) < 2 for own in means):
        return []
    sign, word = (-1, "lowest") if metric == TIME else (1, "highest")
    leaders = [own.index[sign * own > (sign * own).max() - TIE] for own in means]
    best = f"the {word} mean {METRIC_NAMES[metric]}{with_classifier(first)}"
    if first.point:
        counts = {name: sum(name in own for own in leaders) for name in first.competitors}
        ordered = sorted(filter(counts.get, counts), key=lambda name: -counts[name])
        who = listed([f"{first.show(name)} at {counts[name]}" for name in ordered])
        lead = [f"Of the sweep's {len(points)} settings, {best} goes to {who}."]
    else:
        value = score(means[0][leaders[0][0]]) + (" ms" if metric == TIME else "%")
        lead = [f"{capital(best)}, {value}, goes to {listed(list(map(first.show, leaders[0])))}."]
    if missing := [a for a in first.competitors if any(a not in own for own in means)]:
        lead.append(f"Scores are missing for {listed(list(map(first.show, missing)))}.")
    lead += [*(_standing(test) if test else []), *sweep_caution(first)]
    return [" ".join(lead), *_harm(points, metric)]


def _standing(test: Ranking) -> list[str]:
    ranks, show = test.mean_ranks, test.show
    top = [name for name, rank in ranks.items() if rank == min(ranks.values())]
    focus = test.options.control or top[0]
    pairs = [pair for pair in test.pairs if focus in (pair.first, pair.second) and pair.better]
    beaten = [p.second if p.first == focus else p.first for p in pairs if p.better == focus]
    sides = {"better": beaten, "worse": [str(p.better) for p in pairs if p.better != focus]}
    shown = [
        f"significantly {side} than {listed(list(map(show, names)))}"
        for side, names in sides.items()
        if names
    ]
    rest = "; no difference is shown from the rest" * (0 < len(pairs) < len(ranks) - 1)
    return [
        f"The best mean rank, {score(ranks[top[0]])} among {len(ranks)}, goes to "
        f"{listed(list(map(show, top)))}.",
        f"Over the {test.n_blocks} data sets, {show(focus)} is "
        f"{', and '.join(shown) or 'not shown to differ from any other method'}{rest} "
        f"(α = {test.options.alpha:g}).",
    ]


def _harm(points: list[Comparison], metric: str) -> list[str]:
    first, baseline = points[0], points[0].baseline
    if baseline is None or metric == TIME or first.means(metric)[baseline].isna().any():
        return []
    gains = [comparison.gains(baseline, metric) for comparison in points]
    means = pd.DataFrame([own.mean(skipna=False) for own in gains])
    below = (means < -TIE).sum()
    names = [name for name in means.min().sort_values().index if below[name]]
    if first.point:
        extents, unit = (
            [f"{below[name]} of {len(points)}" for name in names],
            "at how many settings",
        )
    else:
        extents, unit = [difference(means[name][0]) for name in names], "by how many points"
    shown = first.show(baseline)
    if not names:
        return [f"No method is below {shown} on average."]
    who = listed([f"{first.show(n)} ({extent})" for n, extent in zip(names, extents, strict=True)])
    return [f"Below {shown} on average, significantly or not, and {unit}: {who}."]
