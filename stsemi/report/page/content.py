"""Gathering a report's chapters from result folders."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter
from pathlib import Path

from matplotlib.figure import Figure

from stsemi.data.catalog import NAMES, describe, load_dataset
from stsemi.encoding import Scale
from stsemi.errors import InputError
from stsemi.experiment.results import Results, find_results, read_results
from stsemi.experiment.store import read_fit_times
from stsemi.report.comparisons import sweep_axes
from stsemi.report.damage import naming_damage
from stsemi.report.friedman.analysis import analyse
from stsemi.report.friedman.diagram import diagram
from stsemi.report.friedman.options import Options
from stsemi.report.friedman.shelf import CONFIGS, WU_TABLES
from stsemi.report.friedman.tables import sections
from stsemi.report.friedman.wording import conclusion
from stsemi.report.gains import gain_tables, time_table
from stsemi.report.kept import kept_tables
from stsemi.report.maps import map_figure, project
from stsemi.report.markup import Section
from stsemi.report.page.outline import Chapter, Details, Item, Part, Report
from stsemi.report.provenance import failures, provenance
from stsemi.report.style import Plot
from stsemi.report.sweeps import sweep_plots
from stsemi.report.tables import has_fold_layout, score_tables
from stsemi.report.tree import tree_figure
from stsemi.report.verdicts.document import verdict_sections

_log = logging.getLogger(__name__)
#: Rows in a map on the page, and in the example of Wu's Figure 2.
_MAP_ROWS, _TREE_ROWS = 2000, 30
#: Draws rows for that example which lie apart, so that no disc hides another's number.
_TREE_SEED = 1709
_MAPS_IN_A_FIGURE = 6
#: The papers' experiments come first, in the papers' order.
_ORDER = {name: place for place, name in enumerate(CONFIGS)}


def gather(path: Path, metric: str, parts: Collection[str]) -> Report:
    """The `parts` of the report on every experiment at or under `path`."""
    folders = find_results(path)
    if not folders:
        raise InputError(f"{path}: there is no folds.csv here or below; `stsemi run` writes one")
    report = Report("")
    found = []
    for done, folder in enumerate(folders):
        if done and done % 5 == 0:
            _log.info("tables and tests: %d%%", 100 * done // len(folders))
        name = folder.relative_to(path).as_posix() if folder != path else None
        try:
            with naming_damage(folder):
                results = read_results(folder)
                chapter = _experiment(results, name or results.name, metric, parts)
            found.append((_ORDER.get(results.name, len(_ORDER)), chapter, results))
        except InputError as error:
            report.problems.append(str(error))
    if not found:
        raise InputError("\n".join(report.problems))
    found.sort(key=itemgetter(0))
    report.chapters = [chapter for _, chapter, _ in found]
    readable = [results for _, _, results in found]
    report.title = report.chapters[0].title if len(folders) == 1 else "Self-training experiments"
    # One config of the papers says too little for a verdict; its tables show the published values.
    if "verdicts" in parts and len(readable) > 1:
        report.chapters[:0] = _verdicts(readable)
    if "data" in parts:
        report.chapters += _data(readable)
    return report


def _verdicts(experiments: Sequence[Results]) -> list[Chapter]:
    found = verdict_sections(experiments)
    if not found:
        return []
    summary, *evidence = found
    details = [Details(section.heading, [replace(section, heading="")]) for section in evidence]
    parts = [Part("Summary", [replace(summary, heading="")]), Part("Evidence", details)]
    return [Chapter("Verdicts", summary.heading, parts)]


def _experiment(results: Results, name: str, metric: str, parts: Collection[str]) -> Chapter:
    builders = {
        "scores": ("Scores", _scores),
        "tests": ("Tests", _tests),
        "gains": ("Gain over supervised learning", _gains),
        "times": ("Fit times", _times),
        "provenance": ("Provenance", _provenance),
    }
    built = [
        Part(h, build(results, metric)) for key, (h, build) in builders.items() if key in parts
    ]
    title = results.config["title"]
    return Chapter(name, f"{title} ({name})" if title else name, [p for p in built if p.items])


def _scores(results: Results, metric: str) -> list[Item]:
    tables = Section("", tables=score_tables(results, metric))
    plots = list(sweep_plots(results, metric))
    items: list[Item] = [*plots, Details("The numbers", [tables])] if plots else [tables]
    if kept := kept_tables(results):
        items.append(Details("What ST-DP-CEW kept, by class", [Section("", tables=kept)]))
    return [*items, *(Section("", tables=[table]) for table in failures(results))]


def _tests(results: Results, metric: str) -> list[Item]:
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


def _gains(results: Results, metric: str) -> list[Item]:
    tables = gain_tables(results, metric)
    return [Section("", tables=tables)] if tables else []


def _times(results: Results, metric: str) -> list[Item]:
    try:
        times = read_fit_times(results.folder)
    except InputError as error:
        return [Section("", [str(error)])]
    return [] if times is None else [Section("", tables=[time_table(results, times)])]


def _provenance(results: Results, metric: str) -> list[Item]:
    return [Details("Settings, data and versions", [provenance(results)])]


def _data(experiments: Sequence[Results]) -> list[Chapter]:
    """A map of each catalog data set, once, and the tree that goes with Wu's tables."""
    settings: dict[str, tuple[Scale, int]] = {}
    for results in sorted(experiments, key=lambda results: results.config["scale"] != "none"):
        config = results.config
        for entry in config["datasets"]:
            if not entry.get("path"):
                settings.setdefault(entry["name"], (config["scale"], config["seed"]))

    def plot(name: str, datasets: Collection[str], lead: str = "") -> Plot:
        caption = lead + " ".join(f"{dataset}: {describe(dataset)}." for dataset in datasets)
        return Plot(name, caption, partial(_maps, {d: settings[d] for d in datasets}))

    wus = list(WU_TABLES) if all(name in settings for name in WU_TABLES) else []
    maps = [plot("wu figure 4", wus, "The data of Wu's Figure 4. ")] if wus else []
    names = [name for name in NAMES if name in settings and name not in wus]
    for number, start in enumerate(range(0, len(names), _MAPS_IN_A_FIGURE), 1):
        maps.append(plot(f"maps {number}", names[start : start + _MAPS_IN_A_FIGURE]))
    parts = [Part("Maps", maps)] if maps else []
    if any(r.config["published"] == "wu2018" and has_fold_layout(r) for r in experiments):
        caption = (
            "An example like Wu's Figure 2. From the labeled rows, ST-DP labels the others wave "
            "by wave: first along the arrows, then against them."
        )
        tree = Plot("wu figure 2", caption, _example_tree)
        parts.insert(0, Part("The density-peak tree", [tree]))
    return [Chapter("Data", "The data", parts)] if parts else []


def _maps(settings: dict[str, tuple[Scale, int]]) -> Figure:
    planes = [
        project(load_dataset(name, seed), name, scale, _MAP_ROWS, seed)
        for name, (scale, seed) in settings.items()
    ]
    return map_figure(*planes)


def _example_tree() -> Figure:
    plane = project(load_dataset("two-bars"), "two-bars", "none", _TREE_ROWS, _TREE_SEED)
    return tree_figure(plane)
