import json
import math

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

from stsemi.cli import main
from stsemi.papers.cells import cell_verdict
from stsemi.papers.claims import average, estimate, paired_difference, remark, verdict
from stsemi.papers.published import Cell, PaperRuns, liu_datasets, published_summary
from stsemi.papers.verdicts import Assessment, document
from stsemi.report.render import render
from stsemi.stats.ttest import Estimate

WU_SETS = ["gauss50", "gauss50x", "banknote", "waveform"]
WU_ALGORITHMS = ["supervised", "tri-training", "st-fcm", "st-dp"]


def assess(results):
    return Assessment(PaperRuns(results))


@pytest.fixture
def run(experiment):
    """An experiment with ten folds, whose scores are `level(fit)` and a little noise."""

    def make(name, level, noise_sd=0.05, **options):
        rng = np.random.default_rng(0)

        def score(fit):
            return None if level(fit) is None else level(fit) + rng.normal(0, noise_sd)

        defaults = {"datasets": WU_SETS, "classifiers": ["svm"], "repeats": 2, "folds": 10}
        return experiment(name, score=score, **defaults | options)

    return make


def verdicts(*results):
    return {found.claim.key: found.overall.verdict for found in assess(results).claim_results}


@pytest.mark.parametrize(
    ("algorithm", "ours", "spread", "expected"),
    [
        ("st-dp", 64.01, math.nan, "reproduced"),
        ("st-dp", 64.02, math.nan, "ours higher"),
        ("st-dp", 59.01, 1.6, "reproduced"),
        ("st-dp", 59.01, 1.4, "ours lower"),
        ("st-dp", math.nan, math.nan, "no results"),
        ("st-de", 62.01, 1.0, "not assessable"),
    ],
)
def test_the_cell_rule(algorithm, ours, spread, expected):
    assert cell_verdict(algorithm, 62.01, ours, spread) == expected


@pytest.mark.parametrize(
    ("mean", "comparisons", "margin", "expected"),
    [
        (0.21, 6, None, "holds"),
        (0.19, 1, None, "not shown"),
        (-0.21, 1, None, "contradicted"),
        (-0.21, 6, None, "not shown"),
        (-0.7, 1, 1.0, "holds"),
        (0.9, 1, 1.0, "not shown"),
        (-1.3, 1, 1.0, "contradicted"),
    ],
)
def test_the_claim_rule(mean, comparisons, margin, expected):
    assert verdict(Estimate(mean, 0.1, 1000), comparisons, margin) == expected


@pytest.mark.parametrize(
    ("mean", "published", "margin", "expected"),
    [
        (0.1, 0.31, None, "ruled out"),
        (0.1, 0.29, None, "interval too wide"),
        (0.1, None, None, "none printed"),
        (0.9, None, 1.0, "interval too wide"),
        (0.5, 0.6, None, "within the interval"),
        (0.5, 0.8, None, "ruled out"),
        (0.5, 0.2, None, "exceeded"),
        (0.5, None, None, ""),
    ],
)
def test_an_interval_rules_the_published_gain_out_or_is_too_wide(mean, published, margin, expected):
    ours = Estimate(mean, 0.1, 1000)  # ± 0.196
    assert remark(ours, published, verdict(ours, 1, margin), margin) == expected


def test_the_sweeps_are_compared_with_the_published_gains(run):
    ratios = run("fig5", lambda fit: 90, noise_sd=0, labeled_ratio={"sweep": [0.1, 1.0]})
    noises = run("fig7", lambda fit: 90, noise_sd=0, noise={"sweep": [0.05, 0.3]})
    by_key = {found.claim.key: found for found in assess([ratios, noises]).claim_results}
    ratio, gauss50 = by_key["labeled-ratio"].overall, by_key["noise"].context[0]
    assert ratio.published == pytest.approx((1.65 + 1.55 + 1.02 + 0.42) / 4)
    assert (gauss50.label, gauss50.published) == ("gauss50", pytest.approx(0.8))
    assert ratio.remark == gauss50.remark == "ruled out"


def lead(dataset):
    return paired_difference(
        *(Cell("wu-claims", dataset, "svm", name) for name in ("st-dp", "supervised"))
    )


def leads(results, dataset):
    scores = results.folds.pivot(index=["dataset", "repeat", "fold"], columns="algorithm")
    return (scores["accuracy", "st-dp"] - scores["accuracy", "supervised"])[dataset]


def test_only_generated_repeats_count_as_independent(run):
    results = run("wu-claims", lambda fit: 80, noise_sd=2, repeats=4)
    runs = PaperRuns([results])
    repeats = {name: leads(results, name).groupby("repeat").mean() for name in WU_SETS[:2]}
    both = estimate(average([lead(name) for name in repeats]), runs)
    expected = stats.ttest_1samp(sum(repeats.values()) / 2, 0).confidence_interval()
    assert both.interval() == pytest.approx(tuple(expected))
    corrected = leads(results, "banknote").std() * math.sqrt(1 / 40 + 1 / 9)
    assert estimate(lead("banknote"), runs).error == pytest.approx(corrected)


def test_a_single_repeat_uses_its_folds(run):
    results = run("wu-claims", lambda fit: 80, noise_sd=2, repeats=1)
    corrected = leads(results, "gauss50").std() * math.sqrt(1 / 10 + 1 / 9)
    assert estimate(lead("gauss50"), PaperRuns([results])).error == pytest.approx(corrected)


def test_wus_claims_are_tested_in_the_papers_scope(run):
    def level(fit):
        conceded = fit["dataset"] == "waveform" or fit["classifier"] == "cart"
        gain = -5 if conceded else 6 if fit["dataset"] == "moons" else 2
        if (fit["dataset"], fit["classifier"], fit["algorithm"]) == ("gauss50", "knn", "st-fcm"):
            return 85
        return 80 + 5 * (fit["classifier"] == "svm") + gain * (fit["algorithm"] == "st-dp")

    datasets = [*WU_SETS, "moons", "two-bars"]
    options = {"classifiers": ["svm", "knn", "cart"], "algorithms": WU_ALGORITHMS}
    found = verdicts(run("wu-claims", level, datasets=datasets, **options))
    assert {key for key in found if found[key] == "holds"} == {
        "gain-svm", "gain-knn", "lead-svm", "non-spherical", "svm-suits-best",
    }  # fmt: skip
    assert (found["lead-knn"], found["noise"]) == ("contradicted", "no results")


def test_equal_scores_show_nothing(run):
    results = run("wu-claims", lambda fit: 80.1 + fit["fold"] / 3, noise_sd=0)
    assert verdicts(results)["gain-svm"] == "not shown"


@pytest.mark.parametrize(("slope", "expected"), [(5, "holds"), (20, "contradicted")])
def test_the_sweeps_compare_losses(run, slope, expected):
    def level(fit):
        difficulty = fit["noise"] + 1 - fit["labeled_ratio"]
        return 90 - difficulty * (slope if fit["algorithm"] == "st-dp" else 10)

    found = verdicts(
        run("fig5", level, labeled_ratio={"sweep": [0.1, 1.0]}),
        run("fig7", level, noise={"sweep": [0.05, 0.3]}),
    )
    assert (found["labeled-ratio"], found["noise"]) == (expected, expected)


@pytest.mark.parametrize(("bad", "expected"), [(30, "holds"), (20, "contradicted")])
def test_the_cutoff_counts_from_1_to_20_percent(run, bad, expected):
    def level(fit):
        return 90 - 3 * (json.loads(fit["params"])["percent"] == bad)

    swept = {"name": "st-dp", "params": {"percent": {"sweep": [2.0, 20, 30]}}}
    assert verdicts(run("fig6", level, algorithms=[swept]))["cutoff"] == expected


def test_lius_own_numbers_are_reproduced_and_a_failed_cell_is_absent(run):
    published = published_summary("liu2020").query("classifier == 'knn'")
    values = published.set_index(["dataset", "algorithm"])["mar"].to_dict()

    def level(fit):
        failed = (fit["dataset"], fit["algorithm"], fit["fold"]) == ("pima", "st-de", 3)
        return None if failed else values[fit["dataset"], fit["algorithm"]]

    options = {"datasets": liu_datasets(), "classifiers": ["knn"]}
    table = run("liu-table1", level, algorithms=published["algorithm"].unique(), **options)
    other = run(
        "liu-readings", lambda fit: 40, algorithms=["st-dp-cew-negative"], repeats=1, **options
    )
    assessment = assess([table, other])
    counts = assessment.cells["verdict"].value_counts().to_dict()
    assert counts == {"no results": 80, "reproduced": 32, "not assessable": 16}
    assert assessment.cells["ours"].count() == 39
    claim = next(j.overall for j in assessment.claim_results if j.claim.key == "cut-edges-knn")
    assert claim.verdict == "holds"
    assert claim.ours.mean == pytest.approx(claim.published, abs=0.02)
    variants = {variant.algorithm: variant for variant in assessment.variants}
    assert (variants["st-dp-cew"].reproduced, variants["st-dp-cew-negative"].reproduced) == (8, 0)
    assert variants["st-dp-cew-negative"].lead.mean == pytest.approx(40 - 62.34, abs=0.05)


def test_a_shipped_name_with_another_protocol_is_not_the_papers_experiment(run):
    assert PaperRuns([run("table3", lambda fit: 90, scale="standard")]).results == {}


def test_the_command_names_what_is_absent_and_repeats_its_bytes(run, tmp_path):
    results = run("table3", lambda fit: 93, datasets=["gauss50"], algorithms=WU_ALGORITHMS)
    written = []
    for out in (tmp_path / "one", tmp_path / "two"):
        outcome = CliRunner().invoke(main, ["verdicts", str(tmp_path), "--out", str(out)])
        assert outcome.exit_code == 0
        written.append({path.name: path.read_bytes() for path in out.glob("[!.]*")})
    assert written[0] == written[1]
    assert len(written[0]) == 5
    assert "4 of 48 published cells" in outcome.stdout
    assert "no results for table4" in outcome.stdout
    assert len(pd.read_csv(out / "cells.csv")) == 128
    assert "nan" not in render(document(assess([results])), "html")


def test_the_command_refuses_a_folder_without_the_papers_results(experiment, tmp_path):
    experiment("mine")
    outcome = CliRunner().invoke(main, ["verdicts", str(tmp_path)])
    assert outcome.exit_code == 2
    assert "no results of the papers' configs" in outcome.stderr
