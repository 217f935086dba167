"""results/verdicts/ and docs/evidence/reproduction.md say what the committed results say."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

from stsemi import read_results
from stsemi.experiment.result_files import find_results, read_result_files
from stsemi.papers.published import PaperRuns
from stsemi.papers.verdicts import Assessment, write_verdicts

ROOT = Path(__file__).parents[2]
COMMITTED = ROOT / "results/verdicts"
_COPIED = re.compile(r"<!-- from verdicts.md -->\n(.*?)\n<!-- end -->", re.DOTALL)
_DECIMAL = re.compile(r"[+-]?\d+\.\d\d\b")


@pytest.fixture(scope="module")
def page():
    return (ROOT / "docs/evidence/reproduction.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def verdicts():
    return (COMMITTED / "verdicts.md").read_text(encoding="utf-8")


def test_the_committed_verdicts_follow_from_the_committed_results(tmp_path):
    write_verdicts(
        Assessment(PaperRuns(map(read_result_files, find_results(ROOT / "results")))), tmp_path
    )
    stale = [
        p.name
        for p in tmp_path.glob("[!.]*")
        if p.read_bytes() != (COMMITTED / p.name).read_bytes()
    ]
    assert not stale, "run: stsemi verdicts results --out results/verdicts --force"


def test_the_pages_tables_are_copies(page, verdicts):
    blocks = [block for copied in _COPIED.findall(page) for block in copied.strip().split("\n\n")]
    assert sum(block.startswith("|") for block in blocks) >= 2
    for block in blocks:
        assert block in verdicts


#: Each sentence of the page that quotes a difference, and its claim and comparison in claims.csv.
QUOTED = [
    ("holds on Gauss50 ({difference})", "gain-svm", "gauss50, svm: over supervised"),
    ("and Gauss50x ({difference})", "gain-svm", "gauss50x, svm: over supervised"),
    ("it is as large ({difference})", "gain-svm", "banknote, svm: over supervised"),
    (
        "behind ST-FCM ({difference}) where the paper has it ahead ({published})",
        "lead-knn",
        "gauss50, knn: over st-fcm",
    ),
    ("gain on moons ({difference})", "non-spherical", "moons, svm: over supervised"),
    ("its {published} lies outside our {difference} ({low}, {high})", "noise", "gauss50"),
    ("loses clearly less ({difference})", "noise", "label flips: mean of four data sets"),
    ("ahead of self-training ({difference})", "cut-edges-svm", "over self-training"),
    ("and ST-DP ({difference})", "cut-edges-svm", "over st-dp"),
    ("ahead of ST-FCM ({difference})", "cut-edges-svm", "over st-fcm"),
    ("supervised SVM ({difference})", "cut-edges-svm", "over supervised"),
    ("behind self-training ({difference})", "cut-edges-knn", "over self-training"),
    ("and ST-FCM ({difference})", "cut-edges-knn", "over st-fcm"),
]


def test_the_pages_prose_quotes_computed_figures(page):
    claims = pd.read_csv(COMMITTED / "claims.csv", index_col=["claim", "comparison"]).sort_index()
    figures = claims[["difference", "low", "high", "published"]].map("{:+.2f}".format)
    phrases = [text.format(**figures.loc[[tuple(row)]].iloc[0]) for text, *row in QUOTED]
    means = read_results(ROOT / "results/liu-standard").summary.query("algorithm == 'supervised'")
    means = means.groupby("classifier").mar.mean()
    phrases.append(f"({means['knn']:.2f} with KNN, {means['svm']:.2f} with the SVM)")
    prose = " ".join(_COPIED.sub("", page.partition("## Computing them")[0]).split())
    for phrase in phrases:
        assert phrase in prose
        prose = prose.replace(phrase, "")
    assert not _DECIMAL.findall(prose), "add the new figure to QUOTED"


def test_the_page_tells_what_the_committed_trace_does(page):
    rounds = read_results(ROOT / "results/liu-trace").rounds
    largest = rounds.balance.map(lambda cell: max(json.loads(cell).values())) / rounds.labeled
    rounds = rounds.assign(largest=largest, accuracy=rounds.accuracy / 100)
    for (classifier, algorithm), own in rounds.groupby(["classifier", "algorithm"]):
        total, fits = own.sum(numeric_only=True), own.groupby(["dataset", "repeat", "fold"])
        good, kept = total.proposed - total.proposed_wrong, total.admitted - total.admitted_wrong
        shares = [1 - total.admitted_wrong / total.proposed_wrong, 1 - kept / good]
        cells = [
            f"{share:.0%}" for share in [*shares, good / total.proposed, kept / total.admitted]
        ]
        for name in ("largest", "accuracy"):
            cells.append(f"{fits[name].first().mean():.0%} → {fits[name].last().mean():.0%}")
        assert f"| {' | '.join([classifier, algorithm, *cells])} |" in page

        if (classifier, algorithm) == ("knn", "st-dp-cew"):
            assert (
                (fits.largest.last() - fits.largest.first()).groupby("dataset").mean() < 0
            ).all()
        if (classifier, algorithm) == ("svm", "st-dp-cew"):
            sums = own.groupby("dataset")[["admitted", "proposed"]].sum()
            assert (sums.admitted < 0.01 * sums.proposed).sum() == 5
