import json
import lzma
import random
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.neighbors import KNeighborsClassifier

import stsemi
from stsemi import api
from stsemi.cli import main
from stsemi.data.catalog import GENERATED
from stsemi.errors import InputError
from stsemi.experiment import join, result_files
from stsemi.experiment.fingerprint import GENERATORS, differing_parts, fingerprints
from stsemi.experiment.plan import make_plan
from stsemi.experiment.result_files import CELL, read_result_files
from stsemi.files import LEAGUE
from stsemi.results import Results

RELEASED = Path(__file__).parents[1] / "released"
FIT = [*CELL, "repeat", "fold"]
SMALL = {"datasets": ["iris"], "classifiers": ["knn"], "algorithms": ["supervised"], "folds": 2}


def run(out=None, **keys):
    return stsemi.run(SMALL | keys, out=out, jobs=1, verbose=False)


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def made(experiment):
    """Results without fits, in which a score depends only on the fit's names."""
    return lambda name, algorithms, **keys: Results(experiment(name, algorithms=algorithms, **keys))


def test_a_join_equals_one_run_of_both(made):
    keys = {"classifiers": ["knn", "svm"], "repeats": 2, "labeled_ratio": {"sweep": [0.1, 0.2]}}
    swept = {"name": "mine", "params": {"k": {"sweep": [1, 2]}}}
    theirs = ["supervised", "label-spreading", "st-dp"]
    joined = made("a", ["supervised", swept], **keys).join(made("b", theirs, **keys))
    whole = made("whole", [*theirs, swept], **keys)
    pd.testing.assert_frame_equal(joined.scores(), whole.scores())
    pd.testing.assert_frame_equal(joined.summary, whole.summary)
    assert "Left out" not in joined.coverage


def test_a_join_covers_what_both_have_and_says_so(made):
    ours = made("a", ["mine"], datasets="abx", noise={"sweep": [0.0, 0.2]})
    theirs = made("b", ["st-dp"], datasets="aby", classifiers=["svm", "knn"], repeats=3)
    joined = ours.join(theirs)
    expected = made("whole", ["st-dp", "mine"], datasets="ab")
    pd.testing.assert_frame_equal(joined.scores(), expected.scores())
    assert joined.coverage == (
        "Joined with the results of b, on the same splits: 2 data sets, 1 classifier, 1 repeat. "
        "Left out, as only one side has them: data sets x, y; classifiers svm; noise 0.2; "
        "repeat 2, 3."
    )
    assert "Joined with the results of b" in joined.table(format="latex")
    with pytest.raises(InputError, match="different machines"):
        joined.scores("time")


def test_an_algorithm_without_a_base_classifier_joins_every_classifier(made):
    ours = made("a", ["label-spreading"], classifiers=["cart"])
    theirs = made("b", ["st-dp"], classifiers=["knn", "svm"])
    for joined in (ours.join(theirs), theirs.join(ours)):
        assert list(joined.scores().index.unique("classifier")) == ["knn", "svm"]
        assert joined.scores().notna().all(axis=None)


def test_failed_fits_stay_failed_unless_they_are_left_out(made):
    def score(fit):
        return None if (fit["dataset"], fit["repeat"]) in [("a", 1), ("b", 2)] else 70

    joined = made("a", ["mine"]).join(made("b", ["st-dp"], repeats=2, score=score))
    assert set(joined.failed["dataset"]) == {"a"}
    assert joined.scores()["st-dp"].isna().tolist() == [True, False]
    with pytest.raises(InputError, match="seed"):  # although no fit has a row
        made("c", ["mine"]).join(made("d", ["st-dp"], seed=1, score=lambda fit: None))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"seed": 1}, "in the folds: seed is 0 in a, and 1 in b"),
        ({"folds": 4}, "in the folds: folds is 3 in a, and 4 in b"),
        ({"labeled_ratio": 0.2}, "in the labeled rows: labeled_ratio is 0.1 in a, and 0.2 in b"),
        ({"label_sampling": "random"}, "in the labeled rows: label_sampling"),
        ({"noise": 0.1}, "in the noise: noise is 0.0 in a, and 0.1 in b"),
        ({"scale": "minmax"}, "in the scaling: scale is none in a, and minmax in b"),
        ({"datasets": "xy"}, "no data sets in common"),
        ({"classifiers": ["svm"]}, "no classifiers in common"),
        ({"classifiers": [{"name": "knn", "params": {"p": 1}}]}, "the classifier 'knn' is knn in"),
        ({"score": lambda fit: 50}, "'supervised' has other scores, in 6 of 6 fits"),
        ({"score": lambda fit: None}, "'supervised' has other scores"),
    ],
)
def test_the_error_names_what_differs(made, keys, message):
    with pytest.raises(InputError, match=message):
        made("a", ["supervised", "mine"]).join(made("b", ["supervised"], **keys))


def test_one_name_may_not_stand_for_a_method_with_and_without_a_sweep(made):
    swept = {"name": "mine", "params": {"k": {"sweep": [1, 2]}}}
    with pytest.raises(InputError, match="'mine' has other base classifiers or swept"):
        made("a", ["mine"]).join(made("b", [swept]))


@pytest.mark.parametrize(
    "keys",
    [
        {"unlabeled_ratio": 0.5},
        {"unseen_classes": 1},
        {"labels_per_class": 3},
        {"labels_per_class": {"setosa": 2, "versicolor": 3, "virginica": 4}},
    ],
)
def test_each_way_to_choose_the_labels_has_its_own_fingerprint(keys):
    other = run(**keys)
    assert other.join(other).scores().equals(other.scores())
    with pytest.raises(InputError, match=f"in the labeled rows: .*{next(iter(keys))}"):
        run().join(other)


def test_the_fingerprint_depends_on_the_data_and_not_on_its_name():
    iris, wine = stsemi.load_dataset("iris"), stsemi.load_dataset("wine")
    usual, renamed = run(), run(datasets=[{"name": "flowers", "data": iris}])
    assert renamed.folds["split"].equals(usual.folds["split"])
    assert usual.folds["split"].is_unique
    with pytest.raises(InputError, match="differ in the data"):
        usual.join(run(datasets=[{"name": "iris", "data": wine}]))


def test_generated_data_joins_whatever_the_number_of_repeats():
    assert GENERATORS == GENERATED
    once, twice = run(datasets=["moons"]), run(datasets=["moons"], repeats=2)
    assert len(twice.join(once).folds) == 2
    with pytest.raises(InputError, match="differ in the data"):
        once.join(run(datasets=[{"name": "moons", "data": stsemi.load_dataset("moons", seed=5)}]))


def test_fingerprints_are_part_of_the_format():
    folds = read_result_files(RELEASED / "4b72e8f/small").folds
    assert folds["split"][0] == "c8ab6499-f186b12e-be24a92b-e345678f-4fca6748"


def test_a_new_run_joins_the_older_formats_with_their_other_tables():
    new = run(algorithms=["st-dp"], folds=3, labeled_ratio=0.2, trace=True)
    old = stsemi.read_results(RELEASED / "deaf0f6/small")
    joined = new.join(old)
    assert set(joined.rounds["algorithm"]) >= {"st-dp", "st-dp-cew"}
    assert set(joined.pseudo_labels["algorithm"]) >= {"st-dp", "st-dp-cew"}
    assert set(joined.pseudo_labels["labeled_ratio"]) == {0.2}
    assert "ST-DP-CEW" in joined.table("trace")

    mine = {"name": "mine", "use": "st-dp"}
    joined = run(algorithms=[mine], folds=3).join(RELEASED / "4b72e8f/small")
    assert list(joined.scores()) == ["supervised", "st-dp", "st-dp-cew", "mine"]
    # The old shares are means over two repeats, of which the join has one.
    assert set(joined.pseudo_labels["algorithm"]) == {"mine"}


def test_a_report_gives_each_side_its_own_defaults(made, tmp_path):
    old = made("old", ["supervised"])
    new = made("new", ["setred"])
    new.manifest["format_version"] = 2
    page = old.join(new).report(tmp_path / "page.html", parts=["provenance"])
    assert "pool: 1" in page.read_text("utf-8")


def test_the_noise_of_format_1_is_not_that_of_later_formats(experiment):
    old = experiment(noise=0.1)
    new = fingerprints(old.manifest | {"format_version": 2}, old.folds)
    assert differing_parts(old.folds["split"][0], new[0]) == ["noise"]


def test_concatenated_files_must_have_the_same_splits(tmp_path):
    mine = [{"name": "mine", "use": "supervised"}]
    ours, path = run(tmp_path / "a", algorithms=mine).folds, tmp_path / "all.csv"

    def tested(theirs):
        pd.concat([ours, theirs]).to_csv(path, index=False)
        result = command("friedman", path)
        return result.exit_code, " ".join(result.output.split())

    usual, other = run().folds, run(seed=1, scale="none").folds
    assert tested(usual)[0] == 0
    status, output = tested(other)
    assert status == 2
    assert "differ in the folds and the scaling" in output
    assert "no fingerprint" in tested(usual.drop(columns="split"))[1]

    other.assign(algorithm="mine").to_csv(tmp_path / "a/folds.csv", index=False)
    with pytest.raises(InputError, match="not from the manifest's experiment"):
        stsemi.read_results(tmp_path / "a")


def test_the_commands_join_and_select(made, tmp_path):
    for name in ("mine", "st-dp", "setred"):
        made(name, ["supervised", name])
    options = [tmp_path / "mine", "--with", tmp_path / "st-dp", "--with", tmp_path / "setred"]
    options += ["--algorithm", "mine", "--algorithm", "setred"]
    text = command("friedman", *options).stdout
    assert "Joined with the results of setred" in text
    assert "SETRED" in text
    assert "ST-DP" not in text
    json.loads(command("friedman", *options, "--format", "json").stdout)
    table = command("report", *options, "--format", "markdown", "--part", "scores").stdout
    assert "Joined with the results of st-dp" in table
    assert table.index("mine |") < table.index("SETRED")
    for name in ("friedman", "report"):
        result = command(name, *options, "--algorithm", "stdp")
        assert (result.exit_code, "did you mean 'st-dp'" in result.output) == (2, True)
    result = command(
        "friedman", options[0], "--with", RELEASED / "4b72e8f/small", "--metric", "mcc"
    )
    assert "small have no scores for mcc" in result.output
    result = command("report", *options, "--out", tmp_path / "setred/folds.csv", "--force")
    assert result.exit_code == 2


def test_the_manifest_has_outside_libraries_and_a_hash_of_the_code(tmp_path):
    def results(neighbors):
        (tmp_path / "own.py").write_text(
            "import yaml\nfrom sklearn.neighbors import KNeighborsClassifier\n"
            f"class Own(KNeighborsClassifier):\n    edited = {neighbors}\n"
            f"def cost(y_true, y_pred):\n    return {neighbors}\n"
        )
        own, metric = {"use": f"{tmp_path}/own.py:Own"}, f"{tmp_path}/own.py:cost"
        return run(classifiers=[own]), run(metrics=[metric])

    first, again, edited = results(1), results(1), results(2)
    assert "PyYAML" in first[0].manifest["versions"]
    assert first[0].manifest["code"] == again[0].manifest["code"]
    assert "cost" in run().join(first[1]).manifest["config"]["metrics"][0]["name"]
    for index, message in enumerate(["the classifier 'Own' is", "the metric 'cost' is"]):
        first[index].join(again[index])
        with pytest.raises(InputError, match=message):
            first[index].join(edited[index])
    assert run(classifiers=[KNeighborsClassifier()]).manifest["code"] == {}


# The shipped league


def test_three_lines_compare_a_method_with_the_league():
    keys = {"datasets": ["haberman", "iris"], "classifiers": ["knn"], "repeats": 1}
    algorithms = ["supervised", {"name": "mine", "use": "supervised"}]
    results = stsemi.run({"extends": "league", "algorithms": algorithms, **keys}, verbose=False)
    scores = results.join("league", algorithm=["mine", "supervised", "label-spreading"]).scores()
    assert list(scores) == ["mine", "supervised", "label-spreading"]
    assert scores["mine"].equals(scores["supervised"])
    assert scores.notna().all(axis=None)


def test_the_league_is_read_from_compressed_files(tmp_path, monkeypatch):
    source = RELEASED / "4b72e8f/small"
    shutil.copy(source / "manifest.json", tmp_path)
    for name in ("folds.csv", "pseudo_labels.csv"):
        (tmp_path / f"{name}.xz").write_bytes(lzma.compress((source / name).read_bytes()))
    for module in (join, result_files):
        monkeypatch.setattr(module, "LEAGUE", tmp_path)
    league, expected = stsemi.read_results("league"), stsemi.read_results(source)
    assert league.folds.equals(expected.folds)
    assert league.pseudo_labels.equals(expected.pseudo_labels)


def test_a_sample_of_the_league_is_reproduced(monkeypatch):
    """If this fails after a change to a method, run `stsemi run league` and commit the results."""
    league = read_result_files(LEAGUE)
    stored = league.folds.set_index(FIT)

    def check_one_fit_of_each(column, **keys):
        def sampled_plan(config):
            plan, groups = make_plan(config), {}
            for fit in plan.fits:
                groups.setdefault(fit.names()[column], []).append(fit)
            names = league.names(f"{column}s")
            return replace(plan, fits=[random.Random(name).choice(groups[name]) for name in names])

        monkeypatch.setattr(api, "make_plan", sampled_plan)
        new = stsemi.run({"extends": "league", **keys}, verbose=False).folds.set_index(FIT)
        assert len(new) == len(league.names(f"{column}s"))
        columns = ["split", "n_correct", "kappa", "transductive_accuracy", "pseudo_labeled"]
        pd.testing.assert_frame_equal(new[columns], stored.loc[new.index, columns])

    check_one_fit_of_each("algorithm", datasets=["bupa", "glass", "newthyroid"])
    check_one_fit_of_each("dataset", algorithms=["supervised"], classifiers=["knn"])
