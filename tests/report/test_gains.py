from stsemi.report.experiment import read_experiment
from stsemi.report.extra_tables import admitted_tables, gain_tables
from stsemi.report.score_figures import gain_plots

GAINS = {"a": [3, 3, 3], "b": [-2, -2, -2], "c": [1, -1, -1], "d": [0, 0, 0]}


def test_gain_and_how_often_a_method_hurts(experiment):
    def score(fit):
        gain = {"st-dp": GAINS[fit["dataset"]][fit["fold"] - 1], "all-labels": 9}
        return 70.1 + gain.get(fit["algorithm"], 0)

    algorithms = ["st-dp", "supervised", "all-labels"]
    (table,) = gain_tables(experiment(datasets=list(GAINS), algorithms=algorithms, score=score))
    assert table.rows == [
        ["All labels", "+9.00", "+9.00", "+9.00", "0 of 4", "0 of 4", "0%"],
        ["ST-DP", "+0.17", "-2.00", "+3.00", "2 of 4", "1 of 4", "42%"],
    ]
    assert table.best == {(1, 1)}


def test_gains_are_sorted_in_the_table_and_the_figure(experiment):
    scores = {"broken": None, "low": 68, "supervised": 70, "high": 73, "middle": 71}
    results = experiment(algorithms=list(scores), score=lambda fit: scores[fit["algorithm"]])
    order = ["high", "middle", "low", "broken"]
    assert [row[0] for row in gain_tables(results)[0].rows] == order
    [plot] = gain_plots(results, "accuracy")
    assert [label.get_text() for label in plot.figure().axes[0].get_yticklabels()] == order


def test_a_method_that_hurts_is_not_the_best(experiment):
    scores = {"supervised": 70, "st-dp": 69, "st-de": 68}
    results = experiment(algorithms=list(scores), score=lambda fit: scores[fit["algorithm"]])
    assert not gain_tables(results)[0].best


def test_no_gain_is_averaged_over_fewer_data_sets(experiment):
    results = experiment(
        score=lambda fit: None if (fit["dataset"], fit["algorithm"]) == ("a", "supervised") else 70
    )
    assert gain_tables(results)[0].rows[0][:3] == ["ST-DP", "failed", ""]


def test_no_table_without_a_baseline(experiment):
    assert gain_tables(experiment(algorithms=["st-dp", "st-de"])) == []


def test_what_was_kept_is_given_by_class(experiment):
    results = experiment(datasets=["NA"], algorithms=["st-dp-cew"])
    assert admitted_tables(results) == []
    (results.folder / "pseudo_labels.csv").write_text(
        "dataset,classifier,algorithm,labeled_ratio,noise,params,class,share\n"
        "NA,knn,st-dp-cew,0.1,0.0,,y,4.26\nNA,knn,st-dp-cew,0.1,0.0,,x,0.0\n"
    )
    assert admitted_tables(read_experiment(results.folder))[0].rows == [
        ["NA", "x", "0.0"],
        ["NA", "y", "4.3"],
    ]
