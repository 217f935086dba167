import numpy as np

from stsemi.report.experiment import by_classifier, comparisons


def swept(name, **values):
    return {"name": name, "params": {key: {"sweep": value} for key, value in values.items()}}


def test_cells_without_a_classifier_or_the_swept_name_join_every_comparison(experiment):
    algorithms = ["supervised", swept("st-dp", percent=[5, 1]), "label-spreading", "all-labels"]
    found = comparisons(experiment(classifiers=["svm", "knn"], algorithms=algorithms))
    labels = [f"{c}, percent {p}" for c in ("svm", "knn") for p in (5, 1)]
    assert [comparison.label for comparison in found] == labels
    for comparison in found:
        assert comparison.competitors == ["supervised", "st-dp", "label-spreading"]
        assert len(comparison.folds) == 2 * 4 * 3
        assert set(comparison.folds.params) == {"", f'{{"percent": {comparison.point["percent"]}}}'}


def test_each_classifier_has_only_its_own_sweep_points(experiment):
    classifiers = [swept("a", C=[1, 2]), swept("b", C=[3]), "c"]
    labels = [comparison.label for comparison in comparisons(experiment(classifiers=classifiers))]
    assert labels == ["a, classifier.C 1", "a, classifier.C 2", "b, classifier.C 3", "c"]


def test_algorithms_that_sweep_one_name_over_different_values(experiment):
    algorithms = [swept("st-dp", percent=[1, 2]), swept("st-de", percent=[2, 3])]
    results = experiment(algorithms=algorithms)
    assert [len(comparison.algorithms) for comparison in comparisons(results)] == [1, 2, 1]
    (found,) = by_classifier(results)
    assert [c.means().loc["a"].notna().tolist() for c in found] == [
        [True, False],
        [True, True],
        [False, True],
    ]


def test_means_and_spreads_agree_with_the_summary(experiment):
    results = experiment(repeats=3)
    (comparison,) = comparisons(results)
    for grid, column in [
        (comparison.means(), "mar"),
        (comparison.fold_sds(), "sd_ar"),
        (comparison.repeat_sds(), "sd_between_repeats"),
    ]:
        expected = results.summary().pivot(index="dataset", columns="algorithm", values=column)
        np.testing.assert_allclose(grid, expected[grid.columns])


def test_one_blank_score_leaves_no_mean(experiment):
    results = experiment()
    results.folds.loc[0, "kappa"] = np.nan
    assert comparisons(results)[0].means("kappa").isna().to_numpy().sum() == 1
