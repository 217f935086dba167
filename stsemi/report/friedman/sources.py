"""Finding the result folders and score files among the user's paths, and testing each of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from stsemi.data.options import ReadOptions
from stsemi.errors import InputError
from stsemi.experiment.join import combine
from stsemi.experiment.metrics import TIME
from stsemi.experiment.result_files import ResultFiles, find_results, read_result_files
from stsemi.report.experiment import read_experiment, with_metrics
from stsemi.report.friedman.analysis import (
    Analysis,
    NamedColumns,
    Options,
    Scores,
    experiment_scores,
)


def analyse_paths(
    paths: Iterable[Path],
    options: Options,
    named: NamedColumns,
    reading: ReadOptions,
    others: Sequence[ResultFiles] = (),
    algorithms: Sequence[str] = (),
) -> tuple[Analysis, list[ResultFiles]]:
    """The tests, and the experiments that were read. An invalid source is listed as refused.

    Each experiment is joined with `others`. If `algorithms` are given, only they are compared.
    """
    for other in others:
        if options.metric in other.folds and other.folds[options.metric].isna().all():
            raise InputError(f"the results of {other.name} have no scores for {options.metric}")
    analysis, experiments = Analysis(), []
    sources = {source.resolve(): source for source in _sources(paths)}.values()
    found: dict[Path, list[Scores]] = {source: [] for source in sources}
    for source in sources:
        try:
            if (source / "folds.csv").exists():
                read = read_experiment if options.metric == TIME else read_result_files
                experiments.append(read(source))
            elif source.is_dir():
                raise InputError(f"{source}: there is no folds.csv in or under this folder")
            elif others:
                raise InputError(f"{source}: --with joins result folders, and this is a score file")
            else:
                # The file readers import scikit-learn, which takes longer than the tests.
                from stsemi.report.friedman.score_files import file_scores

                found[source] = file_scores(source, options, named, reading, algorithms)
        except InputError as error:
            analysis.refused.append(str(error))
    experiments, errors = combine(experiments, others, algorithms)
    analysis.refused += errors
    for results in experiments:
        try:
            scored = with_metrics(results, options.metric or "accuracy")
            found[results.folder] = experiment_scores(scored, options)
        except InputError as error:
            analysis.refused.append(str(error))
    names = [comparisons[0].source for comparisons in found.values() if comparisons]
    for source, comparisons in found.items():
        # Two runs of one config are told apart by their paths.
        if comparisons and names.count(comparisons[0].source) > 1:
            comparisons = [replace(scores, source=str(source)) for scores in comparisons]
        analysis.add(comparisons, options)
    return analysis, experiments


def _sources(paths: Iterable[Path]) -> Iterator[Path]:
    """The result folders and score files. A folds.csv without a manifest is a score file."""
    for path in paths:
        files = [folder / "folds.csv" for folder in find_results(path)] if path.is_dir() else []
        for file in files or [path]:
            is_complete = file.name == "folds.csv" and file.with_name("manifest.json").exists()
            yield file.parent if is_complete else file
