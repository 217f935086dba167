"""Testing whatever the user points at: result folders, trees of them, and score files."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from stsemi.data.options import ReadOptions
from stsemi.errors import InputError
from stsemi.experiment.results import ResultFiles, find_results, read_result_files
from stsemi.report.experiment import measured, read_experiment, refusing_malformed
from stsemi.report.friedman.options import Options
from stsemi.report.friedman.ranking import Analysis
from stsemi.report.friedman.score_columns import Named
from stsemi.report.friedman.score_files import file_scores
from stsemi.report.friedman.scores import Scores, experiment_scores
from stsemi.report.wording import TIME


def analyse_paths(
    paths: Iterable[Path], options: Options, named: Named, reading: ReadOptions
) -> tuple[Analysis, list[ResultFiles]]:
    """The tests, and the experiments that were read. A faulty source is among the refused."""
    analysis, experiments = Analysis(), []
    found: dict[Path, list[Scores]] = {}
    for source in {source.resolve(): source for source in _sources(paths)}.values():
        try:
            if not source.is_dir():
                found[source] = file_scores(source, options, named, reading)
            elif (source / "folds.csv").exists():
                with refusing_malformed(source):
                    timed = options.metric == TIME
                    results = (
                        measured(read_experiment(source), TIME)
                        if timed
                        else read_result_files(source)
                    )
                    found[source] = experiment_scores(results, options)
                experiments.append(results)
            else:
                raise InputError(f"{source}: there is no folds.csv in or under this folder")
        except InputError as error:
            analysis.refused.append(str(error))
    names = [comparisons[0].source for comparisons in found.values() if comparisons]
    for source, comparisons in found.items():
        # Two runs of one config are told apart by their paths.
        shown = (
            replace(c, source=str(source)) if names.count(c.source) > 1 else c for c in comparisons
        )
        analysis.add(shown, options)
    return analysis, experiments


def _sources(paths: Iterable[Path]) -> Iterator[Path]:
    """A folds.csv stands for its experiment if it has a manifest, and else for itself."""
    for path in paths:
        files = [folder / "folds.csv" for folder in find_results(path)] if path.is_dir() else []
        for file in files or [path]:
            whole = file.name == "folds.csv" and file.with_name("manifest.json").exists()
            yield file.parent if whole else file
