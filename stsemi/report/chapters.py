"""An experiment's chapter in a report: its findings in words, its tables and its figures."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import pandas as pd

from stsemi.experiment.metrics import TIME
from stsemi.experiment.result_files import ResultFiles
from stsemi.report.document import Section, TextTable
from stsemi.report.experiment import Comparison, by_classifier, with_metrics
from stsemi.report.extra_tables import (
    admitted_tables,
    failures,
    gain_tables,
    provenance,
    tuning_tables,
)
from stsemi.report.figure_style import Plot
from stsemi.report.friedman.analysis import Analysis, Options, Ranking, analyse
from stsemi.report.friedman.diagram import diagram_plot
from stsemi.report.friedman.output import MAX_NAMED, conclusion, list_others, sections
from stsemi.report.page import Chapter, ChapterPart, Details, Item
from stsemi.report.score_figures import gain_plots, sweep_plots
from stsemi.report.score_tables import score_tables, time_tables
from stsemi.report.trace import filter_tables, trace_plots
from stsemi.report.wording import (
    TIE_TOLERANCE,
    View,
    capitalize,
    listed,
    score,
    sweep_notes,
    with_classifier,
)

_PROVENANCE = "Settings, data and versions"


def findings(points: list[Comparison], metric: str, test: Ranking | None) -> list[str]:
    """Sentences on which methods lead and which lose accuracy, for one classifier."""
    first, measure = points[0], points[0].results.metric(metric)
    if not measure.has_direction or len(first.competitors) < 2:
        return []
    means = [c.means(metric)[c.competitors].mean(skipna=False).dropna() for c in points]
    if any(len(own) < 2 for own in means):
        return []
    sign, word = measure.sign, "lowest" if measure.better == "lower" else "highest"
    leaders = [own.index[sign * own > (sign * own).max() - TIE_TOLERANCE] for own in means]
    best = f"the {word} mean {measure.label}{with_classifier(first)}"
    if first.point:
        counts = {name: sum(name in own for own in leaders) for name in first.competitors}
        ordered = sorted(filter(counts.get, counts), key=lambda name: -counts[name])
        who = listed([f"{first.display_name(name)} at {counts[name]}" for name in ordered])
        sentences = [f"Of the sweep's {len(points)} settings, {best} goes to {who}."]
    else:
        value = measure.format_with_unit(means[0][leaders[0][0]])
        who = listed([first.display_name(name) for name in leaders[0]])
        sentences = [f"{capitalize(best)}, {value}, goes to {who}."]
    if missing := [a for a in first.competitors if any(a not in own for own in means)]:
        sentences.append(f"Scores are missing for {listed([*map(first.display_name, missing)])}.")
    sentences += [*(_rank_findings(test) if test else []), *sweep_notes(first)]
    return [" ".join(sentences), *_worse_than_baseline(points, metric)]


def _rank_findings(test: Ranking) -> list[str]:
    ranks, show = test.mean_ranks, test.display_name
    top = [name for name, rank in ranks.items() if rank == min(ranks.values())]
    focus = test.options.control or top[0]
    pairs = [pair for pair in test.pairs if focus in (pair.first, pair.second) and pair.better]
    beaten = [p.second if p.first == focus else p.first for p in pairs if p.better == focus]
    sides = {"better": beaten, "worse": [str(p.better) for p in pairs if p.better != focus]}
    shown = [
        f"significantly {side} than {list_others(test, focus, names)}"
        for side, names in sides.items()
        if names
    ]
    rest = "; other differences are not significant" if 0 < len(pairs) < len(ranks) - 1 else ""
    return [
        f"The best mean rank, {score(ranks[top[0]])} among {len(ranks)}, goes to "
        f"{listed(list(map(show, top)))}.",
        f"Over the {test.n_blocks} data sets, {show(focus)} is "
        f"{', and '.join(shown) or 'not significantly different from any other method'}{rest} "
        f"(α = {test.options.alpha:g}).",
    ]


def _worse_than_baseline(points: list[Comparison], metric: str) -> list[str]:
    first, baseline = points[0], points[0].baseline
    if baseline is None or metric == TIME or first.means(metric)[baseline].isna().any():
        return []
    if not (measure := first.results.metric(metric)).has_direction:
        return []
    gains = [comparison.gains(baseline, metric) for comparison in points]
    means = pd.DataFrame([own.mean(skipna=False) for own in gains])
    n_worse = (means < -TIE_TOLERANCE).sum()
    names = [name for name in means.min().sort_values().index if n_worse[name]]
    if first.point:
        extents = [f"{n_worse[name]} of {len(points)}" for name in names]
        unit = "at how many settings"
    else:
        extents = [measure.format_difference(measure.sign * means[name][0]) for name in names]
        unit = "by how many points" if measure.is_percent else "by how much"
    shown = first.display_name(baseline)
    if not names:
        return [f"No method is worse than {shown} on average."]
    who = [f"{first.display_name(n)} ({extent})" for n, extent in zip(names, extents, strict=True)]
    if len(who) <= MAX_NAMED:
        return [f"Worse than {shown} on average, significantly or not, and {unit}: {listed(who)}."]
    n_others = len(set(first.competitors) - {baseline})
    where = " at some setting" if first.point else ""
    return [
        f"{len(who)} of the {n_others} other methods are worse than {shown} on average{where}, "
        f"significantly or not. The worst, and {unit}: {listed(who[:3])}."
    ]


def experiment_chapter(results: ResultFiles, name: str, view: View) -> Chapter:
    """An experiment's chapter. Its tables and figures are named after `name`."""
    config = results.config | {"name": name}
    results = replace(results, manifest=results.manifest | {"config": config})
    results = with_metrics(results, *view.metrics)
    if view.control not in results.names("algorithms"):
        view = replace(view, control=None)
    # A test at each point of a sweep would be many tests of much the same question.
    asked = "tests" in view.parts
    tested = asked or ((view.shows("findings") or view.shows("tests")) and not results.sweep_axes)
    analysis = analyse(results, Options(view.metric, view.control)) if tested else Analysis()
    builders: dict[str, tuple[str, Callable[[], Sequence[Item]]]] = {
        "findings": ("Findings", lambda: _findings(results, view, analysis.tests)),
        "scores": ("Scores", lambda: _scores(results, view)),
        "tests": ("Tests", lambda: _tests(results, view, analysis)),
        "gains": ("Gain over supervised learning", lambda: _gains(results, view)),
        "tuning": ("Tuning", lambda: _tables(tuning_tables(results))),
        "trace": ("Round by round", lambda: _trace(results, view)),
        "times": ("Fit times", lambda: _times(results, view)),
        "provenance": ("Provenance", lambda: [Details(_PROVENANCE, [provenance(results)])]),
    }
    built = [ChapterPart(h, build()) for key, (h, build) in builders.items() if view.shows(key)]
    title = config["title"]
    return Chapter(name, f"{title} ({name})" if title else name, [p for p in built if p.items])


def _tables(tables: Sequence[TextTable]) -> list[Section]:
    return [Section("", tables=tables)] if tables else []


def _collapsed(summary: str, items: Sequence[Section | Plot]) -> list[Item]:
    return [Details(summary, items)] if items else []


def _findings(results: ResultFiles, view: View, tests: list[Ranking]) -> list[Item]:
    items: list[Item] = []
    overall = {} if results.sweep_axes else {t.scores.label: t for t in tests if not t.over_folds}
    for points in by_classifier(results):
        first, test = points[0], overall.get(points[0].label)
        if paragraphs := findings(points, view.metric, test):
            name = f"{results.name} findings {first.classifier}"
            items.append(Section("", paragraphs, name=name))
        if test and len(test.mean_ranks) > 2:
            items.append(diagram_plot(test, scope=with_classifier(first)))
    return items


def _scores(results: ResultFiles, view: View) -> list[Item]:
    tables, plots = _tables(score_tables(results, view)), list(sweep_plots(results, view))
    return [
        *plots,
        *(_collapsed("Tables", tables) if plots else tables),
        *_collapsed("What ST-DP-CEW kept, by class", _tables(admitted_tables(results))),
        *_tables(failures(results)),
    ]


def _tests(results: ResultFiles, view: View, analysis: Analysis) -> list[Item]:
    untested = [f"No test of {reason}" for reason in [*analysis.refused, *analysis.skipped]]
    remarks = [Section("", untested)] if untested else []
    if results.sweep_axes:
        each = [section for test in analysis.tests for section in sections(test)]
        return _collapsed("A test at each point of the sweep", [*each, *remarks])
    items: list[Item] = []
    scopes = {first.label: with_classifier(first) for first, *_ in by_classifier(results)}
    for test in analysis.tests:
        items.append(Section(test.scores.display_title, [conclusion(test)]))
        scope, several = scopes.get(test.scores.label, ""), len(test.mean_ranks) > 2
        if several and (test.over_folds or not view.shows("findings")):
            items.append(diagram_plot(test, scope=scope))
        if several and not test.over_folds:
            items.append(Details("Demšar's diagram", [diagram_plot(test, True, scope)]))
        items.append(Details("Ranks and pairs", [replace(sections(test)[0], heading="")]))
    return [*items, *remarks]


def _gains(results: ResultFiles, view: View) -> list[Item]:
    tables = _tables(gain_tables(results, view.metric))
    drawn = tables and len(results.names("datasets")) > 1 and not results.sweep_axes
    plots = list(gain_plots(results, view.metric)) if drawn else []
    return [*tables, *_collapsed("Plot of the gains", plots)]


def _trace(results: ResultFiles, view: View) -> list[Item]:
    def items(by_dataset: bool) -> list[Section | Plot]:
        tables = _tables(filter_tables(results, by_dataset))
        return [*trace_plots(results, view, by_dataset), *tables]

    return [*items(by_dataset=False), *_collapsed("By data set", items(by_dataset=True))]


def _times(results: ResultFiles, view: View) -> Sequence[Item]:
    if isinstance(results.times, str):
        return [Section("", [results.times])]
    return _tables(time_tables(results, view))
