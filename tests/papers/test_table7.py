from stsemi.papers.cells import table7
from stsemi.papers.published import PaperRuns, wu_folds


def test_table_7_from_wus_own_folds_repeats_the_printed_ranks(experiment):
    folds = wu_folds().set_index(["dataset", "classifier", "algorithm", "fold"])["accuracy"]
    results = experiment(
        "table6", datasets=["waveform"], classifiers=["svm", "knn", "cart"], folds=10,
        algorithms=["supervised", "tri-training", "st-fcm", "st-dp"],
        score=lambda fit: folds[fit["dataset"], fit["classifier"], fit["algorithm"], fit["fold"]],
    )  # fmt: skip
    table = table7(PaperRuns([results]))
    assert [row[1:] for row in table.rows[0:8:2]] == [row[1:] for row in table.rows[1:8:2]]
    assert [row[2] for row in table.rows[8:]] == ["0.067", "0.007", "0.067"]
    assert table.header[1:] == ["SVM", "KNN", "CART"]
    assert [row[0] for row in table.rows[0:8:2]] == [
        "Supervised",
        "Tri-training",
        "ST-FCM",
        "ST-DP",
    ]
    assert table7(PaperRuns([experiment("mine")])) is None
