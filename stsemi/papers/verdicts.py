"""The verdicts: all that the results say about the papers, as a document and as files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import pandas as pd

from stsemi.experiment.results import ResultFiles, find_results, read_result_files, write_csv
from stsemi.files import Writer, write_text
from stsemi.papers import cells, contrasts, judgement, tables
from stsemi.papers.cells import judge_cells
from stsemi.papers.claims import claims
from stsemi.papers.judgement import Judgement, judge
from stsemi.papers.published import SHORT_CITATIONS
from stsemi.papers.readings import CUT_EDGES, SCALES, Reading, readings
from stsemi.papers.runs import CONFIGS, PaperRuns
from stsemi.papers.table7 import table7
from stsemi.report.experiment import refusing_malformed
from stsemi.report.formats import latex
from stsemi.report.markup import Section
from stsemi.report.render import render
from stsemi.report.wording import listed

_DECIMALS = 4
_FIGURES = ["difference", "low", "high", "standard_error", "df", "published"]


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


def assess_folder(path: Path) -> Assessment:
    """Judge by the results of the papers' configs at or under `path`."""
    found = []
    for folder in find_results(path):
        with refusing_malformed(folder):
            if (results := read_result_files(folder)).name in CONFIGS:
                found.append(results)
    return assess(found)


def verdict_sections(all_results: Iterable[ResultFiles]) -> list[Section]:
    """The whole document, or nothing if none of the papers' configs is among the results."""
    assessment = assess(all_results)
    return document(assessment) if assessment.runs.results else []


def document(assessment: Assessment) -> list[Section]:
    judged = [found for found in assessment.judgements if any(f.ours for f in found.comparisons)]
    friedman = table7(assessment.runs.results.values())
    evidence = [
        Section("Each claim's comparisons", tables=list(map(tables.findings_table, judged))),
        Section("Each printed cell", tables=tables.cell_tables(assessment.cells)),
        Section("Wu's Table 7", tables=[friedman] if friedman else []),
        _readings(assessment),
    ]
    return [summary(assessment), rules(assessment), *(part for part in evidence if part.tables)]


def summary(assessment: Assessment) -> Section:
    """What a reader needs in a minute."""
    paragraphs = [headline(assessment, paper) for paper in SHORT_CITATIONS]
    if absent := [name for name in CONFIGS if name not in assessment.runs.results]:
        paragraphs.append(f"There are no results for {listed(absent)}.")
    claims = [tables.claims_table(assessment.judgements, paper) for paper in SHORT_CITATIONS]
    return Section("Verdicts on the papers", paragraphs, claims)


def headline(assessment: Assessment, paper: str) -> str:
    own = assessment.cells[assessment.cells["paper"] == paper]
    counts = own["verdict"].value_counts()
    others = [
        f"{verdict}: {counts[verdict]}"
        for verdict in (cells.LOWER, cells.HIGHER, cells.NOT_ASSESSABLE, cells.ABSENT)
        if verdict in counts
    ]
    verdicts = [j.overall.verdict for j in assessment.judgements if j.claim.paper == paper]
    if own["ours"].isna().all() and set(verdicts) == {cells.ABSENT}:
        return f"{SHORT_CITATIONS[paper]}: no results."
    claims = [
        f"{verdict} ({verdicts.count(verdict)})"
        for verdict in (judgement.HOLDS, judgement.NOT_SHOWN, judgement.CONTRADICTED, cells.ABSENT)
        if verdict in verdicts
    ]
    rest = f" ({', '.join(others)})" if others else ""
    return (
        f"{SHORT_CITATIONS[paper]}: {counts.get(cells.REPRODUCED, 0)} of {len(own)} printed cells "
        f"are reproduced{rest}. "
        f"Verdicts on {len(verdicts)} claims: {', '.join(claims)}."
    )


def rules(assessment: Assessment) -> Section:
    by_repeats: dict[int, list[str]] = {}
    for name in CONFIGS:
        if results := assessment.runs.results.get(name):
            by_repeats.setdefault(results.config["repeats"], []).append(name)
    repeats = "; ".join(f"{count} in {listed(names)}" for count, names in by_repeats.items())
    return Section(
        "Rules", [cells.RULE, contrasts.RULE, judgement.RULE, f"Repeats of ten folds: {repeats}."]
    )


def _readings_headline(assessment: Assessment) -> list[str]:
    """For each classifier, the cut-edge reading and scaling with the highest mean."""
    sentences = []
    for classifier in cells.LIU_TABLES:
        tried = [
            reading
            for reading in assessment.readings
            if reading.classifier == classifier and reading.algorithm in CUT_EDGES
        ]
        if not tried:
            continue
        best = max(tried, key=lambda reading: reading.mean)
        ahead = sum(judgement.verdict(r.lead) == judgement.HOLDS for r in tried)
        sentences.append(
            f"With {classifier.upper()} the paper's ST-DP-CEW averages "
            f"{fmean(best.printed or []):.2f}. There are results for {len(tried)} of the "
            f"{len(SCALES) * len(CUT_EDGES)} combinations of scaling and reading. The best "
            f"averages {best.mean:.2f} ({best.algorithm}, scale {best.scale}), none reproduces "
            f"more than {max(r.reproduced or 0 for r in tried)} of the {len(best.ours)} cells, "
            f"and a lead over ST-DP is shown for {ahead or 'none'}."
        )
    return sentences


def _readings(assessment: Assessment) -> Section:
    sentences = _readings_headline(assessment)
    overview = [tables.cut_edge_table(assessment.readings)] if sentences else []
    return Section(
        "Liu's tables under other readings",
        sentences,
        overview + tables.reading_tables(assessment.readings),
    )


def verdict_paths(folder: Path) -> list[Path]:
    names = ("verdicts.md", "cells.csv", "claims.csv", "table7.md", "table7.tex")
    return [folder / name for name in names]


def write_verdicts(assessment: Assessment, folder: Path, writer: Writer | None = None) -> None:
    verdicts, cells, claims, table7_md, table7_tex = verdict_paths(folder)
    write_text(verdicts, render(document(assessment), "markdown"), writer)
    write_csv(cells, _rounded(assessment.cells), writer)
    write_csv(claims, _rounded(_claim_rows(assessment)), writer)
    # Written even so, or an earlier run's table would pass for this one's.
    absent = Section("", ["There are no results for Wu's Tables 3 to 6."])
    friedman = [table7(assessment.runs.results.values()) or absent]
    write_text(table7_md, render(friedman, "markdown"), writer)
    write_text(table7_tex, latex.document(render(friedman, "latex")), writer)


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    return table.round(8).round(_DECIMALS)


def _claim_rows(assessment: Assessment) -> pd.DataFrame:
    """For each claim its own row, then its comparisons, then its context."""
    rows = []
    for judged in assessment.judgements:
        claim = judged.claim
        for role, findings in [
            ("claim", [judged.overall]),
            ("comparison", judged.comparisons),
            ("context", judged.context),
        ]:
            for found in findings:
                ours = found.ours
                figures = [ours.mean, *ours.interval(), ours.error, ours.df] if ours else [None] * 5
                names = [claim.paper, claim.key, claim.statement, role, found.label]
                rows.append([*names, *figures, found.printed, found.verdict, found.remark])
    columns = [
        "paper",
        "claim",
        "statement",
        "role",
        "comparison",
        *_FIGURES,
        "verdict",
        "interval",
    ]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(_FIGURES, float))
