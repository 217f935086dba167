"""Everything that the results say about the papers, computed once for every format."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from stsemi.experiment.results import ResultFiles
from stsemi.papers.cells import judge_cells
from stsemi.papers.claims import claims
from stsemi.papers.judgement import Judgement, judge
from stsemi.papers.readings import Reading, readings
from stsemi.papers.runs import PaperRuns


@dataclass(frozen=True)
class Assessment:
    runs: PaperRuns
    cells: pd.DataFrame
    judgements: list[Judgement]
    readings: list[Reading]


def assess(all_results: Iterable[ResultFiles]) -> Assessment:
    runs = PaperRuns(all_results)
    judgements = [judge(claim, runs) for claim in claims(runs)]
    return Assessment(runs, judge_cells(runs), judgements, readings(runs))
