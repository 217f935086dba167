"""The verdicts on the papers' numbers and claims, as tables, as a document and as files."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import pandas as pd

from stsemi.experiment.result_files import write_csv
from stsemi.files import Writer, write_text
from stsemi.papers.cells import (
    CELL_RULE,
    CUT_EDGES,
    HIGHER,
    LOWER,
    REPRODUCED,
    SCALES,
    Variant,
    compare_cells,
    table7,
    variants,
)
from stsemi.papers.claims import (
    CONTRADICTED,
    HOLDS,
    INTERVAL_RULE,
    NOT_SHOWN,
    VERDICT_RULE,
    ClaimResult,
    Finding,
    claims,
    evaluate_claim,
    verdict,
)
from stsemi.papers.published import (
    ABSENT,
    CONFIGS,
    LIU_TABLES,
    NOT_ASSESSABLE,
    SHORT_CITATIONS,
    PaperRuns,
    liu_datasets,
)
from stsemi.report import latex
from stsemi.report.document import PUBLISHED_NAMES, Section, TextTable, group_starts
from stsemi.report.render import render
from stsemi.report.wording import listed
from stsemi.stats.ttest import Estimate

_OURS = "ours (95%)"
_DECIMALS = 4
_NAME_COLUMNS = ["paper", "claim", "statement", "role", "comparison"]
_NUMERIC_COLUMNS = ["difference", "low", "high", "standard_error", "df", "published"]


class Assessment:
    """Our results compared with each published cell, each claim, and Liu's tables in variants."""

    def __init__(self, runs: PaperRuns) -> None:
        self.runs = runs
        self.cells = compare_cells(runs)
        self.claim_results = [evaluate_claim(claim, runs) for claim in claims(runs)]
        self.variants = variants(runs)


def claims_table(claim_results: Sequence[ClaimResult], paper: str) -> TextTable:
    own = [result for result in claim_results if result.claim.paper == paper]
    rows = []
    for result in own:
        overall = result.overall
        counts = [len(result.with_verdict(outcome)) for outcome in (HOLDS, NOT_SHOWN, CONTRADICTED)]
        tally = "" if overall.verdict == ABSENT else "/".join(map(str, counts))
        rows.append([result.claim.statement, overall.verdict, tally, *_finding_cells(overall)])
    cutoff = "; for the cutoff, the largest change" if any(r.claim.margin for r in own) else ""
    return TextTable(
        f"Claims of {SHORT_CITATIONS[paper]}",
        ["claim", "verdict", "tally", _OURS, "published", "published gain"],
        rows,
        notes=[
            "The tally counts the claim's comparisons: holds/not shown/contradicted.",
            "A claim holds only if all of them do.",
            f"Ours and published are the comparisons' mean, in points of accuracy{cutoff}.",
        ],
        text_columns=[1, 5],
    )


def findings_table(result: ClaimResult) -> TextTable:
    findings = [*result.comparisons, *result.context]
    notes = [result.claim.scope]
    uncorrected = (verdict(f.ours, 1, result.claim.margin) for f in result.with_verdict(NOT_SHOWN))
    if CONTRADICTED in uncorrected:
        notes.append(
            "An interval on the wrong side is a contradiction only if it stays there when widened "
            f"for the claim's {len(result.comparisons)} comparisons."
        )
    return TextTable(
        result.claim.statement,
        ["comparison", _OURS, "published", "published gain", "verdict"],
        [[_shown(f.label), *_finding_cells(f), f.verdict or "context"] for f in findings],
        notes=notes,
        text_columns=[3, 4],
        rules=[len(result.comparisons)],
    )


def cell_tables(cells: pd.DataFrame) -> list[TextTable]:
    """One for each published table that has any results."""
    tables = []
    for (paper, number), own in cells.groupby(["paper", "table"], sort=False):
        if own["ours"].isna().all():
            continue
        rows = [
            [
                *(_shown(cell[name]) for name in ("dataset", "classifier", "algorithm")),
                _number(cell["published"]),
                " ± ".join(filter(None, map(_number, [cell["ours"], cell["sd_between_repeats"]]))),
                _number(cell["difference"], "+"),
                _number(cell["all_labels"]),
                cell["verdict"],
            ]
            for cell in own.to_dict("records")
        ]
        names = ["data set", "base", "algorithm"]
        tables.append(
            TextTable(
                f"{SHORT_CITATIONS[str(paper)]}, Table {number}",
                [*names, "published", "ours", "difference", "All labels", "verdict"],
                rows,
                notes=[
                    f"From {own['config'].iloc[0]}; ± is the SD between repeats.",
                    "All labels is a reference, not a bound, and no verdict depends on it.",
                ],
                label_columns=3,
                text_columns=[7],
                rules=group_starts(rows, 2),
            )
        )
    return tables


def cut_edge_table(variants: Sequence[Variant]) -> TextTable:
    rows = [
        [
            _shown(variant.classifier),
            variant.scale,
            _shown(variant.algorithm),
            _number(variant.mean),
            _number(fmean(variant.published)),
            f"{variant.reproduced} of {len(variant.ours)}",
            _interval(variant.lead),
        ]
        for variant in variants
        if variant.algorithm in CUT_EDGES and variant.published
    ]
    return TextTable(
        "ST-DP-CEW under each scaling and interpretation: means over Liu's eight data sets",
        ["base", "scale", "algorithm", "ours", "published", "reproduced", "lead over ST-DP (95%)"],
        rows,
        notes=[
            "A lead is over the repeats that both methods have.",
            "Its interval is not widened for the number of interpretations tried.",
        ],
        label_columns=3,
        rules=group_starts(rows, 2),
    )


def variant_tables(variants: Sequence[Variant]) -> list[TextTable]:
    """For each classifier, every column of Liu's table as published and under each scaling."""
    tables = []
    for classifier in dict.fromkeys(variant.classifier for variant in variants):
        own = [variant for variant in variants if variant.classifier == classifier]
        published = {r.algorithm: r.published for r in own if r.algorithm not in CUT_EDGES[1:]}
        lines: list[tuple[str, str, list[float], int | None]] = [
            ("published", name, values, None) for name, values in published.items() if values
        ]
        lines += [(r.scale, r.algorithm, r.ours, r.reproduced) for r in own]
        rows = [
            [
                scale,
                _shown(name),
                *map(_number, [*values, fmean(values)]),
                "" if n is None else str(n),
            ]
            for scale, name, values, n in lines
        ]
        tables.append(
            TextTable(
                f"Liu's table for {_shown(classifier)} under each scaling",
                ["scale", "algorithm", *liu_datasets(), "mean", "reproduced"],
                rows,
                label_columns=2,
                rules=group_starts(rows),
            )
        )
    return tables


def _shown(label: str) -> str:
    """A label of the CSV files, with each built-in method under its published name."""
    return re.sub(r"[\w-]+", lambda word: PUBLISHED_NAMES.get(word[0], word[0]), label)


def _finding_cells(finding: Finding) -> list[str]:
    return [_interval(finding.ours), _number(finding.published, "+"), finding.remark]


def _interval(estimate: Estimate | None) -> str:
    if estimate is None:
        return ""
    low, high = (_number(end, "+") for end in estimate.interval())
    return f"{_number(estimate.mean, '+')} ({low}, {high})"


def _number(value: float | None, sign: str = "") -> str:
    # Round twice, so that a mean that ends in 5 does not depend on the order of summation.
    return "" if value is None or math.isnan(value) else f"{round(value, 8):{sign}z.2f}"


def document(assessment: Assessment) -> list[Section]:
    tested = [found for found in assessment.claim_results if any(f.ours for f in found.comparisons)]
    friedman = table7(assessment.runs)
    evidence = [
        Section("Each claim's comparisons", tables=list(map(findings_table, tested))),
        Section("Each published cell", tables=cell_tables(assessment.cells)),
        Section("Wu's Table 7", tables=[friedman] if friedman else []),
        _variants_section(assessment),
    ]
    return [summary(assessment), rules(assessment), *(part for part in evidence if part.tables)]


def summary(assessment: Assessment) -> Section:
    """The count of reproduced cells, and the verdict on each claim."""
    paragraphs = [headline(assessment, paper) for paper in SHORT_CITATIONS]
    if absent := [name for name in CONFIGS if name not in assessment.runs.results]:
        paragraphs.append(f"There are no results for {listed(absent)}.")
    claims = [claims_table(assessment.claim_results, paper) for paper in SHORT_CITATIONS]
    return Section("Verdicts on the papers", paragraphs, claims)


def headline(assessment: Assessment, paper: str) -> str:
    own = assessment.cells[assessment.cells["paper"] == paper]
    counts = own["verdict"].value_counts()
    others = [
        f"{verdict}: {counts[verdict]}"
        for verdict in (LOWER, HIGHER, NOT_ASSESSABLE, ABSENT)
        if verdict in counts
    ]
    verdicts = [r.overall.verdict for r in assessment.claim_results if r.claim.paper == paper]
    if own["ours"].isna().all() and set(verdicts) == {ABSENT}:
        return f"{SHORT_CITATIONS[paper]}: no results."
    claims = [
        f"{verdict} ({verdicts.count(verdict)})"
        for verdict in (HOLDS, NOT_SHOWN, CONTRADICTED, ABSENT)
        if verdict in verdicts
    ]
    rest = f" ({', '.join(others)})" if others else ""
    return (
        f"{SHORT_CITATIONS[paper]}: {counts.get(REPRODUCED, 0)} of {len(own)} published cells "
        f"are reproduced{rest}. "
        f"Verdicts on {len(verdicts)} claims: {', '.join(claims)}."
    )


def rules(assessment: Assessment) -> Section:
    by_repeats: dict[int, list[str]] = {}
    for name in CONFIGS:
        if results := assessment.runs.results.get(name):
            by_repeats.setdefault(results.config["repeats"], []).append(name)
    repeats = "; ".join(f"{count} in {listed(names)}" for count, names in by_repeats.items())
    paragraphs = [CELL_RULE, INTERVAL_RULE, VERDICT_RULE, f"Repeats of ten folds: {repeats}."]
    return Section("Rules", paragraphs)


def _variants_section(assessment: Assessment) -> Section:
    """Liu's tables under other interpretations and scalings, and which of these does best."""
    cut_edges = [variant for variant in assessment.variants if variant.algorithm in CUT_EDGES]
    sentences = []
    for classifier in LIU_TABLES:
        tried = [v for v in cut_edges if v.classifier == classifier]
        if not tried:
            continue
        best = max(tried, key=lambda variant: variant.mean)
        ahead = sum(verdict(r.lead) == HOLDS for r in tried)
        sentences.append(
            f"With {classifier.upper()} the paper's ST-DP-CEW averages "
            f"{fmean(best.published or []):.2f}. There are results for {len(tried)} of the "
            f"{len(SCALES) * len(CUT_EDGES)} combinations of scaling and interpretation. The best "
            f"averages {best.mean:.2f} ({_shown(best.algorithm)}, scale {best.scale}), "
            "none reproduces "
            f"more than {max(r.reproduced or 0 for r in tried)} of the {len(best.ours)} cells, "
            f"and the lead over ST-DP is significant for {ahead or 'none'}."
        )
    overview = [cut_edge_table(assessment.variants)] if sentences else []
    tables = overview + variant_tables(assessment.variants)
    return Section("Liu's tables under other interpretations", sentences, tables)


def verdict_paths(folder: Path) -> list[Path]:
    names = ("verdicts.md", "cells.csv", "claims.csv", "table7.md", "table7.tex")
    return [folder / name for name in names]


def write_verdicts(assessment: Assessment, folder: Path, writer: Writer | None = None) -> None:
    verdicts, cells, claims, table7_md, table7_tex = verdict_paths(folder)
    write_text(verdicts, render(document(assessment), "markdown"), writer)
    write_csv(cells, _rounded(assessment.cells), writer)
    write_csv(claims, _rounded(_claim_rows(assessment)), writer)
    # Always written, so that an earlier run's table cannot be taken for this one's.
    absent = Section("", ["There are no results for Wu's Tables 3 to 6."])
    friedman = [table7(assessment.runs) or absent]
    write_text(table7_md, render(friedman, "markdown"), writer)
    write_text(table7_tex, latex.document(render(friedman, "latex")), writer)


def _rounded(table: pd.DataFrame) -> pd.DataFrame:
    return table.round(8).round(_DECIMALS)


def _claim_rows(assessment: Assessment) -> pd.DataFrame:
    """For each claim its own row, then its comparisons, then its context."""
    rows = []
    for tested in assessment.claim_results:
        claim = tested.claim
        for role, findings in [
            ("claim", [tested.overall]),
            ("comparison", tested.comparisons),
            ("context", tested.context),
        ]:
            for found in findings:
                ours = found.ours
                numbers = [ours.mean, *ours.interval(), ours.error, ours.df] if ours else [None] * 5
                names = [claim.paper, claim.key, claim.statement, role, found.label]
                rows.append([*names, *numbers, found.published, found.verdict, found.remark])
    columns = [*_NAME_COLUMNS, *_NUMERIC_COLUMNS, "verdict", "interval"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(_NUMERIC_COLUMNS, float))
