"""Testing every comparison of an experiment, so that one that fails does not stop the others."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from stsemi.errors import InputError
from stsemi.experiment.results import ResultFiles
from stsemi.report.friedman.options import Options
from stsemi.report.friedman.ranking import Ranking, rank
from stsemi.report.friedman.scores import NothingToTest, Scores, experiment_scores


@dataclass
class Analysis:
    """Show a test with `tables.sections`, `wording.conclusion` and `diagram.diagram`."""

    tests: list[Ranking] = field(default_factory=list)
    #: Why a comparison has no test: it is too small for one, or its scores are at fault.
    skipped: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)

    def add(self, comparisons: Iterable[Scores], options: Options) -> None:
        for whole in comparisons:
            apart = whole.over_folds or len(whole.table.index.unique("dataset")) == 1
            for scores in whole.apart() if apart else [whole]:
                try:
                    self.tests.append(rank(scores, options))
                except NothingToTest as reason:
                    self.skipped.append(f"{scores.title}: {reason}")
                except InputError as error:
                    self.refused.append(f"{scores.title}: {error}")


def analyse(results: ResultFiles, options: Options | None = None) -> Analysis:
    """One test for each classifier and sweep point, and over folds also for each data set."""
    options = options or Options()
    analysis = Analysis()
    analysis.add(experiment_scores(results, options), options)
    return analysis
