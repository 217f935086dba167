"""What a report says of any experiment: its chapter, and the maps of its data."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from matplotlib.figure import Figure

from stsemi.data.catalog import NAMES, describe, load_dataset
from stsemi.encoding import Scale
from stsemi.report.comparisons import sweep_axes
from stsemi.report.experiment import Experiment
from stsemi.report.friedman.diagram import diagram
from stsemi.report.friedman.options import Options
from stsemi.report.friedman.ranking import analyse
from stsemi.report.friedman.wording import conclusion, sections
from stsemi.report.gains import gain_tables, time_table
from stsemi.report.maps import map_figure, project
from stsemi.report.markup import Section
from stsemi.report.page.outline import Chapter, ChapterPart, Details, Item
from stsemi.report.provenance import failures, provenance
from stsemi.report.pseudo_labels import admitted_tables
from stsemi.report.style import Plot
from stsemi.report.sweeps import sweep_plots
from stsemi.report.tables import score_tables

_MAP_ROWS = 2000
_MAPS_IN_A_FIGURE = 6


class MapGroup(NamedTuple):
    """The data sets of one figure."""

    name: str
    datasets: Sequence[str]
    caption: str = ""


def experiment_chapter(
    results: Experiment, name: str, metric: str, parts: Collection[str]
) -> Chapter:
    builders = {
        "scores": ("Scores", _scores),
        "tests": ("Tests", _tests),
        "gains": ("Gain over supervised learning", _gains),
        "times": ("Fit times", _times),
        "provenance": ("Provenance", _provenance),
    }
    built = [
        ChapterPart(h, build(results, metric))
        for key, (h, build) in builders.items()
        if key in parts
    ]
    title = results.config["title"]
    return Chapter(name, f"{title} ({name})" if title else name, [p for p in built if p.items])


def _scores(results: Experiment, metric: str) -> list[Item]:
    tables = Section("", tables=score_tables(results, metric))
    plots = list(sweep_plots(results, metric))
    items: list[Item] = [*plots, Details("The numbers", [tables])] if plots else [tables]
    if kept := admitted_tables(results):
        items.append(Details("What ST-DP-CEW kept, by class", [Section("", tables=kept)]))
    return [*items, *(Section("", tables=[table]) for table in failures(results))]


def _tests(results: Experiment, metric: str) -> list[Item]:
    analysis = analyse(results, Options(metric=metric))
    untested = [f"No test of {reason}" for reason in [*analysis.refused, *analysis.skipped]]
    remarks = [Section("", untested)] if untested else []
    if sweep_axes(results):
        each = [section for test in analysis.tests for section in sections(test)]
        return [Details("A test at each point of the sweep", [*each, *remarks])]
    items: list[Item] = []
    for test in analysis.tests:
        items.append(Section(test.title, [conclusion(test)]))
        if len(test.mean_ranks) > 2:
            title = test.title.removeprefix(results.name)
            caption = f"Critical-difference diagram of {test.title}."
            items.append(Plot(f"cd {title}", caption, partial(diagram, test)))
        items.append(Details("Ranks and pairs", [replace(sections(test)[0], heading="")]))
    return [*items, *remarks]


def _gains(results: Experiment, metric: str) -> list[Item]:
    tables = gain_tables(results, metric)
    return [Section("", tables=tables)] if tables else []


def _times(results: Experiment, metric: str) -> list[Item]:
    if isinstance(times := results.times, str):
        return [Section("", [times])]
    return [] if times is None else [Section("", tables=[time_table(results, times)])]


def _provenance(results: Experiment, metric: str) -> list[Item]:
    return [Details("Settings, data and versions", [provenance(results)])]


def map_plots(experiments: Sequence[Experiment], lead: MapGroup) -> list[Plot]:
    """A map of each catalog data set, once. Those of `lead` come first, if all are there."""
    settings: dict[str, tuple[Scale, int]] = {}
    for results in sorted(experiments, key=lambda results: results.config["scale"] != "none"):
        config = results.config
        for entry in config["datasets"]:
            if not entry.get("path"):
                settings.setdefault(entry["name"], (config["scale"], config["seed"]))

    groups = [lead] if all(name in settings for name in lead.datasets) else []
    names = [n for n in NAMES if n in settings and not (groups and n in lead.datasets)]
    for number, start in enumerate(range(0, len(names), _MAPS_IN_A_FIGURE), 1):
        groups.append(MapGroup(f"maps {number}", names[start : start + _MAPS_IN_A_FIGURE]))
    return [
        Plot(
            name,
            caption + " ".join(f"{dataset}: {describe(dataset)}." for dataset in datasets),
            partial(_maps, {dataset: settings[dataset] for dataset in datasets}),
        )
        for name, datasets, caption in groups
    ]


def _maps(settings: dict[str, tuple[Scale, int]]) -> Figure:
    planes = [
        project(load_dataset(name, seed), name, scale, _MAP_ROWS, seed)
        for name, (scale, seed) in settings.items()
    ]
    return map_figure(*planes)
