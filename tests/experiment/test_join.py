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
OLD_KNN = {
    "name": "knn",
    "use": "sklearn.neighbors:KNeighborsClassifier",
    "params": {"n_neighbors": 3},
}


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
        "Left out, as not every experiment has them: data sets x and y; classifier svm; "
        "noise 0.2; repeats 2 and 3."
    )
    assert "Joined with the results of b" in joined.table(format="latex")
    assert "Left out" not in joined.table(format="latex")
    with pytest.raises(InputError, match="different machines"):
        joined.scores("time")


def test_several_joins_say_once_what_remains(made):
    ours = made("a", ["mine"], datasets="abx")
    second, third = made("b", ["st-dp"], datasets="ab"), made("c", ["setred"], datasets="ax")
    for joined in (ours.join(second).join(third), ours.join(second.join(third))):
        covered, left_out = joined.coverage.split(". ")
        assert "of b and c, on the same splits: 1 data set," in covered
        assert left_out.endswith(("data sets x and b.", "data sets b and x."))


def test_what_is_left_out_is_reported_but_not_in_a_paper(made, tmp_path, caplog):
    made("a", ["mine"]), made("b", ["st-dp"], repeats=2)
    options = [tmp_path / "a", "--with", tmp_path / "b"]
    tests = command("friedman", *options, "--format", "latex")
    command("report", *options, "--format", "paper", "--out", tmp_path / "paper")
    for messages in (tests.stderr, caplog.text):
        assert "Left out, as not every experiment has them: repeat 2." in messages
    latex = tests.stdout + "".join(f.read_text("utf-8") for f in tmp_path.glob("paper/*.tex"))
    assert latex.count("Joined with") > 1
    assert "Left out" not in latex
    report = command("report", *options, "--format", "text").stdout
    assert "Left out" in report
    assert "Demšar" not in report  # the heading of a figure, which text cannot show
    assert "--with adds the methods" in command("friedman", tmp_path / "a").stderr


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
        (
            {"classifiers": [{"name": "knn", "params": {"p": 1}}]},
            'the classifier .knn. is .*"p": 1',
        ),
        ({"score": lambda fit: 50}, "'supervised', but with different scores in 6 of 6 fits"),
        ({"score": lambda fit: None}, "'supervised', but with different scores"),
    ],
)
def test_the_error_names_what_differs(made, keys, message):
    with pytest.raises(InputError, match=message):
        made("a", ["supervised", "mine"]).join(made("b", ["supervised"], **keys))


def test_one_name_may_not_stand_for_a_method_with_and_without_a_sweep(made):
    swept = {"name": "mine", "params": {"k": {"sweep": [1, 2]}}}
    with pytest.raises(InputError, match="'mine', but with different base classifiers or"):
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
    joined = run(algorithms=[mine], classifiers=[OLD_KNN], folds=3).join(RELEASED / "4b72e8f/small")
    assert list(joined.scores()) == ["supervised", "st-dp", "st-dp-cew", "mine"]
    # The old shares are means over two repeats, of which the join has one.
    assert set(joined.pseudo_labels["algorithm"]) == {"mine"}


def test_the_knn_of_format_1_is_another_classifier():
    """It broke ties in another way, so on glass a method would be better than itself."""
    old = stsemi.read_results(RELEASED / "4b72e8f/small")
    keys = {"datasets": ["glass"], "folds": 3}
    mine = run(algorithms=[{"name": "mine", "use": "supervised"}], **keys)
    for other in (old, run(algorithms=["label-spreading"], **keys).join(old)):
        with pytest.raises(InputError, match=r"'knn' is knn in .* sklearn\.neighbors:KNeighbors"):
            mine.join(other)
    run(classifiers=[OLD_KNN], **keys).join(old)  # both have supervised, with the same scores


def test_a_report_gives_each_side_its_own_defaults(made, tmp_path):
    old = made("old", ["supervised"], classifiers=["svm"])
    new = made("new", ["setred"], classifiers=["svm"])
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
    assert "they differ in the folds; they differ in the scaling" in output
    assert "no fingerprint" in tested(usual.drop(columns="split"))[1]

    other.assign(algorithm="mine").to_csv(tmp_path / "a/folds.csv", index=False)
    with pytest.raises(InputError, match="not from the manifest's experiment"):
        stsemi.read_results(tmp_path / "a")


def test_files_without_fingerprints_are_refused_if_they_show_several_runs(tmp_path):
    first, second = (pd.read_csv(RELEASED / f"{c}/small/folds.csv") for c in ("4b72e8f", "deaf0f6"))

    def tested(*tables):
        pd.concat(tables).to_csv(tmp_path / "all.csv", index=False)
        result = command("friedman", tmp_path / "all.csv")
        return result.exit_code, " ".join(result.output.split())

    assert tested(first)[0] == tested(second)[0] == 0
    assert tested(first.query("dataset == 'iris'"), first.query("dataset == 'glass'"))[0] == 0
    again = first.query("algorithm == 'supervised'").assign(algorithm="twin")
    # With one data set, the rows of "twin" are in order, so only the other columns can tell.
    glass, twin = first.query("dataset == 'glass'"), again.query("dataset == 'glass'")
    for tables, reason in [
        ((first, again), "not in the order of one run"),
        ((glass, twin.assign(labeled_ratio=0.2)), "differ in 'labeled_ratio'"),
        ((glass, twin.assign(n_test=21)), "differ in 'n_test'"),
        ((glass, twin.assign(g_mean=50)), "different releases"),
    ]:
        status, output = tested(*tables)
        assert (status, reason in output, "--with" in output) == (2, True, True)


def test_the_commands_join_and_select(made, tmp_path):
    for name in ("mine", "st-dp", "setred"):
        made(name, ["supervised", name])
    options = [tmp_path / "mine", "--with", tmp_path / "st-dp", "--with", tmp_path / "setred"]
    options += ["--algorithm", "mine", "--algorithm", "setred"]
    text = command("friedman", *options).stdout
    assert "Joined with the results of st-dp and setred" in text
    assert "SETRED" in text
    assert "ST-DP" not in text
    json.loads(command("friedman", *options, "--format", "json").stdout)
    table = command("report", *options, "--format", "markdown", "--part", "scores").stdout
    assert "Joined with the results of st-dp" in table
    assert table.index("mine |") < table.index("SETRED")
    for name in ("friedman", "report"):
        result = command(name, *options, "--algorithm", "stdp")
        assert (result.exit_code, "did you mean 'st-dp'" in result.output) == (2, True)
    assert "or 'league'" in command("friedman", options[0], "--with", "leage").output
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
        columns = ["split", "n_correct", "kappa", "transductive_accuracy"]
        columns += ["pseudo_labeled", "pseudo_accuracy"]
        pd.testing.assert_frame_equal(new[columns], stored.loc[new.index, columns])

    check_one_fit_of_each("algorithm", datasets=["bupa", "glass", "newthyroid"])
    check_one_fit_of_each("dataset", algorithms=["supervised"], classifiers=["knn"])
