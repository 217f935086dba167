"""Writing the verdicts' files, with the same bytes for the same results."""

from pathlib import Path

import pandas as pd

from stsemi.experiment.results import write_csv
from stsemi.files import write_text
from stsemi.papers.assessment import Assessment
from stsemi.papers.document import document
from stsemi.papers.table7 import table7
from stsemi.report.formats import latex
from stsemi.report.markup import Section
from stsemi.report.render import render

_DECIMALS = 4
_FIGURES = ["difference", "low", "high", "standard_error", "df", "published"]


def verdict_paths(folder: Path) -> list[Path]:
    names = ("verdicts.md", "cells.csv", "claims.csv", "table7.md", "table7.tex")
    return [folder / name for name in names]


def write_verdicts(assessment: Assessment, folder: Path) -> None:
    verdicts, cells, claims, table7_md, table7_tex = verdict_paths(folder)
    write_text(verdicts, render(document(assessment), "markdown"))
    write_csv(cells, _rounded(assessment.cells))
    write_csv(claims, _rounded(_claim_rows(assessment)))
    # Written even so, or an earlier run's table would pass for this one's.
    absent = Section("", ["There are no results for Wu's Tables 3 to 6."])
    friedman = [table7(assessment.runs.results.values()) or absent]
    write_text(table7_md, render(friedman, "markdown"))
    write_text(table7_tex, latex.document(render(friedman, "latex")))


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    return table.round(8).round(_DECIMALS)


def _claim_rows(assessment: Assessment) -> pd.DataFrame:
    """For each claim its own row, then its comparisons, then its context."""
    rows = []
    for judgement in assessment.judgements:
        claim = judgement.claim
        for role, findings in [
            ("claim", [judgement.overall]),
            ("comparison", judgement.comparisons),
            ("context", judgement.context),
        ]:
            for found in findings:
                ours = found.ours
                figures = [ours.mean, *ours.interval(), ours.error, ours.df] if ours else [None] * 5
                names = [claim.paper, claim.key, claim.statement, role, found.label]
                rows.append([*names, *figures, found.printed, found.verdict])
    columns = ["paper", "claim", "statement", "role", "comparison", *_FIGURES, "verdict"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(_FIGURES, float))
