"""Building a report: a chapter for each experiment, and the papers' verdicts and figures."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

from stsemi.data.catalog import load_dataset
from stsemi.errors import InputError
from stsemi.experiment.result_files import ResultFiles, find_results
from stsemi.papers.published import CONFIGS, WU_TABLES, with_published
from stsemi.papers.verdicts import verdict_sections
from stsemi.report.chapters import MapGroup, experiment_chapter, map_plots
from stsemi.report.data_figures import project, tree_figure
from stsemi.report.experiment import read_experiment
from stsemi.report.figure_style import Plot
from stsemi.report.page import Chapter, ChapterPart, Details, Report
from stsemi.report.score_tables import has_fold_layout
from stsemi.report.wording import View

WU_FIGURE_4 = MapGroup("wu figure 4", list(WU_TABLES), "As Wu's Figure 4. ", "stress")
#: The seed draws rows that lie apart, so that no marker hides another's number.
_TREE_ROWS, _TREE_SEED = 30, 1709


def verdict_chapters(experiments: Sequence[ResultFiles]) -> list[Chapter]:
    # One config of the papers says too little for a verdict; its tables show the published values.
    if len(experiments) < 2 or not (found := verdict_sections(experiments)):
        return []
    summary, *evidence = found
    details = [Details(section.heading, [replace(section, heading="")]) for section in evidence]
    parts = [
        ChapterPart("Summary", [replace(summary, heading="")]),
        ChapterPart("Evidence", details),
    ]
    return [Chapter("Verdicts", summary.heading, parts)]


def tree_parts(experiments: Sequence[ResultFiles]) -> list[ChapterPart]:
    """The example tree, which goes with Wu's tables."""
    if not any(r.config["published"] == "wu2018" and has_fold_layout(r) for r in experiments):
        return []
    caption = (
        "An example like Wu's Figure 2. From the labeled rows, ST-DP labels the others wave "
        "by wave: first along the arrows, then against them."
    )
    return [ChapterPart("The density-peak tree", [Plot("wu figure 2", caption, _example_tree)])]


def _example_tree() -> Figure:
    plane = project(load_dataset("two-bars"), "two-bars", "none", _TREE_ROWS, _TREE_SEED)
    return tree_figure(plane)


_log = logging.getLogger(__name__)
#: The papers' experiments come first, in the papers' order.
_ORDER = {name: position for position, name in enumerate(CONFIGS)}


def build_report(path: Path, view: View) -> Report:
    """The report on every experiment at or under `path`."""
    folders = find_results(path)
    if not folders:
        raise InputError(f"{path}: there is no folds.csv here or below; `stsemi run` writes one")
    read, found, problems = [], [], []
    for folder in folders:
        try:
            read.append(with_published(read_experiment(folder)))
        except InputError as error:
            problems.append(str(error))
    view = view.of(read) if read else view
    for done, results in enumerate(read):
        if done and done % 5 == 0:
            _log.info("tables and tests: %d%%", 100 * done // len(read))
        folder = results.folder
        name = folder.relative_to(path).as_posix() if folder != path else results.name
        try:
            found.append((results, experiment_chapter(results, name, view)))
        except InputError as error:
            problems.append(str(error))
    if not found:
        raise InputError("\n".join(problems))
    found.sort(key=lambda pair: _ORDER.get(pair[0].name, len(_ORDER)))
    experiments, chapters = zip(*found, strict=True)
    title = chapters[0].title if len(folders) == 1 else "Self-training experiments"
    verdicts = verdict_chapters(experiments) if view.shows("verdicts") else []
    return Report(title, [*verdicts, *chapters, *_data_chapters(experiments, view)], problems)


def build_single_report(results: ResultFiles, view: View) -> Report:
    """The same report on one experiment that is in memory."""
    chapter = experiment_chapter(results, results.name, view)
    return Report(chapter.title, [chapter, *_data_chapters([results], view)])


def _data_chapters(experiments: Sequence[ResultFiles], view: View) -> list[Chapter]:
    if not view.shows("data"):
        return []
    parts = tree_parts(experiments)
    if maps := map_plots(experiments, WU_FIGURE_4):
        parts.append(ChapterPart("Maps", maps))
    return [Chapter("Data", "The data", parts)] if parts else []
