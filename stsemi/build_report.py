"""Building a report: a chapter for each experiment, and the papers' verdicts and figures."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from stsemi.data.catalog import NAMES, describe, load_dataset
from stsemi.errors import InputError
from stsemi.experiment.join import combine, coverage_notes, left_out_notes
from stsemi.experiment.result_files import ResultFiles, find_results
from stsemi.papers.published import CONFIGS, WU_TABLES, PaperRuns, add_published_values
from stsemi.papers.verdicts import Assessment, document
from stsemi.report.chapters import experiment_chapter
from stsemi.report.data_figures import Layout, map_figure, project, tree_figure
from stsemi.report.experiment import read_experiment
from stsemi.report.figure_style import Plot
from stsemi.report.page import Chapter, ChapterPart, Details, Report
from stsemi.report.score_tables import has_fold_layout
from stsemi.report.wording import View

_log = logging.getLogger("stsemi.report.progress")
#: The seed draws rows that lie apart, so that no marker hides another's number.
_TREE_ROWS, _TREE_SEED = 30, 1709
_MAP_ROWS = {"classical": 2000, "stress": 1000}
_MAPS_PER_FIGURE = 6
#: The papers' experiments come first, in the papers' order.
_ORDER = {name: position for position, name in enumerate(CONFIGS)}


def build_report(
    path: Path, view: View, others: Sequence[ResultFiles] = (), algorithms: Sequence[str] = ()
) -> Report:
    """The report on every experiment at or under `path`, each joined with `others`."""
    folders = find_results(path)
    if not folders:
        raise InputError(f"{path}: there is no folds.csv here or below; `stsemi run` writes one")
    read, found, problems = [], [], []
    for folder in folders:
        try:
            read.append(add_published_values(read_experiment(folder)))
        except InputError as error:
            problems.append(str(error))
    read, errors = combine(read, others, algorithms)
    problems += errors
    for results in read:
        for text in [*coverage_notes(results), *left_out_notes(results)]:
            logging.getLogger(__name__).warning("%s: %s", results.name, text)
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
    has_verdicts = view.shows("verdicts") and not (others or algorithms)
    verdicts = _verdict_chapters(experiments) if has_verdicts else []
    return Report(title, [*verdicts, *chapters, *_data_chapters(experiments, view)], problems)


def build_single_report(results: ResultFiles, view: View) -> Report:
    """The same report on one experiment that is in memory."""
    chapter = experiment_chapter(results, results.name, view)
    return Report(chapter.title, [chapter, *_data_chapters([results], view)])


def _verdict_chapters(experiments: Sequence[ResultFiles]) -> list[Chapter]:
    # One config of the papers is too little for a verdict; its tables show the published values.
    if len(experiments) < 2 or not (runs := PaperRuns(experiments)).results:
        return []
    summary, *evidence = document(Assessment(runs))
    details = [Details(section.heading, [replace(section, heading="")]) for section in evidence]
    first = ChapterPart("Summary", [replace(summary, heading="")])
    return [Chapter("Verdicts", summary.heading, [first, ChapterPart("Evidence", details)])]


def _data_chapters(experiments: Sequence[ResultFiles], view: View) -> list[Chapter]:
    """Maps of the shipped data sets, and with Wu's tables an example of the density-peak tree."""
    if not view.shows("data"):
        return []
    parts = []
    if any(r.config["published"] == "wu2018" and has_fold_layout(r) for r in experiments):
        caption = (
            "An example like Wu's Figure 2. From the labeled rows, ST-DP labels the others wave "
            "by wave: first along the arrows, then against them."
        )
        parts.append(ChapterPart("The density-peak tree", [Plot("wu figure 2", caption, _tree)]))
    if maps := list(_map_plots(experiments)):
        parts.append(ChapterPart("Maps", maps))
    return [Chapter("Data", "The data", parts)] if parts else []


def _tree() -> Figure:
    projection = project(load_dataset("two-bars"), "two-bars", "none", _TREE_ROWS, _TREE_SEED)
    return tree_figure(projection)


def _map_plots(experiments: Sequence[ResultFiles]) -> Iterator[Plot]:
    """Each shipped data set once, unscaled if any experiment used it so."""
    configs: dict[str, dict[str, Any]] = {}
    for results in sorted(experiments, key=lambda results: results.config["scale"] != "none"):
        configs = dict.fromkeys(results.catalog_datasets, results.config) | configs

    def draw(datasets: list[str], layout: Layout) -> Figure:
        projections = []
        for name in datasets:
            scale, seed = configs[name]["scale"], configs[name]["seed"]
            dataset = load_dataset(name, seed)
            projections.append(project(dataset, name, scale, _MAP_ROWS[layout], seed, layout))
        return map_figure(*projections)

    def plot(name: str, datasets: list[str], layout: Layout, intro: str = "") -> Plot:
        caption = intro + " ".join(f"{dataset}: {describe(dataset)}." for dataset in datasets)
        return Plot(name, caption, lambda: draw(datasets, layout))

    names = [name for name in NAMES if name in configs]
    if WU_TABLES.keys() <= configs.keys():
        yield plot("wu figure 4", list(WU_TABLES), "stress", "As Wu's Figure 4. ")
        names = [name for name in names if name not in WU_TABLES]
    for number, start in enumerate(range(0, len(names), _MAPS_PER_FIGURE), 1):
        yield plot(f"maps {number}", names[start : start + _MAPS_PER_FIGURE], "classical")
