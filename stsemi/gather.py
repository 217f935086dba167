"""Putting a report together: each experiment's chapter, and what the papers add."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from stsemi.errors import InputError
from stsemi.experiment.results import find_results
from stsemi.papers.chapters import WU_FIGURE_4, tree_parts, verdict_chapters
from stsemi.papers.published import with_published
from stsemi.papers.runs import CONFIGS
from stsemi.report.experiment import Experiment, read_experiment, refusing_malformed
from stsemi.report.page.content import experiment_chapter, map_plots
from stsemi.report.page.outline import Chapter, ChapterPart, Report
from stsemi.report.view import View

_log = logging.getLogger("stsemi.report.page")
#: The papers' experiments come first, in the papers' order.
_ORDER = {name: place for place, name in enumerate(CONFIGS)}


def gather(path: Path, view: View) -> Report:
    """The report on every experiment at or under `path`."""
    folders = find_results(path)
    if not folders:
        raise InputError(f"{path}: there is no folds.csv here or below; `stsemi run` writes one")
    read, found, problems = [], [], []

    @contextmanager
    def leaving_out(folder: Path) -> Iterator[None]:
        try:
            with refusing_malformed(folder):
                yield
        except InputError as error:
            problems.append(str(error))

    for folder in folders:
        with leaving_out(folder):
            read.append(with_published(read_experiment(folder)))
    view = view.of(read) if read else view
    for done, results in enumerate(read):
        if done and done % 5 == 0:
            _log.info("tables and tests: %d%%", 100 * done // len(read))
        with leaving_out(folder := results.folder):
            name = folder.relative_to(path).as_posix() if folder != path else results.name
            found.append((results, experiment_chapter(results, name, view)))
    if not found:
        raise InputError("\n".join(problems))
    found.sort(key=lambda pair: _ORDER.get(pair[0].name, len(_ORDER)))
    experiments, chapters = zip(*found, strict=True)
    title = chapters[0].title if len(folders) == 1 else "Self-training experiments"
    verdicts = verdict_chapters(experiments) if view.shows("verdicts") else []
    return Report(title, [*verdicts, *chapters, *_data(experiments, view)], problems)


def gather_one(results: Experiment, view: View) -> Report:
    """The same report on one experiment that is in memory."""
    chapter = experiment_chapter(results, results.name, view)
    return Report(chapter.title, [chapter, *_data([results], view)])


def _data(experiments: Sequence[Experiment], view: View) -> list[Chapter]:
    if not view.shows("data"):
        return []
    own = tree_parts(experiments)
    if maps := map_plots(experiments, WU_FIGURE_4):
        own.append(ChapterPart("Maps", maps))
    return [Chapter("Data", "The data", own)] if own else []
