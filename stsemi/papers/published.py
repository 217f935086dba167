"""The numbers that the two papers print, in percent, under this package's names."""

from dataclasses import replace

import pandas as pd

from stsemi.report.comparisons import catalog_datasets
from stsemi.report.experiment import Experiment, Published
from stsemi.shipped import PUBLISHED

#: By the value of `published` in a config.
SHORT_CITATIONS = {"wu2018": "Wu et al. 2018", "liu2020": "Liu 2020"}
CITATIONS = {
    "wu2018": "D. Wu, M. Shang, X. Luo, J. Xu, H. Yan, W. Deng and G. Wang. Self-training "
    "semi-supervised classification based on density peaks of data. Neurocomputing 275, 2018.",
    "liu2020": "Y. Liu. Self-training algorithm combining density peak and cut edge weight. "
    "DMSVIVA 2020. doi:10.18293/DMSVIVA20-004.",
}
#: A second reading of a paper's data set, and the name under which its numbers are printed.
READINGS = {"gauss50x-mixture": "gauss50x"}
#: Where both papers' tables were measured.
_SETTING = {"labeled_ratio": 0.1, "noise": 0, "percent": 2}


def published_summary(paper: str) -> pd.DataFrame:
    """A row a printed cell: table, dataset, classifier, algorithm, mar, and for Wu also sd_ar."""
    return pd.read_csv(PUBLISHED / f"{paper}_summary.csv")


def wu_folds() -> pd.DataFrame:
    """Wu's Tables 3 to 6: table, dataset, classifier, algorithm, fold, accuracy."""
    return pd.read_csv(PUBLISHED / "wu2018_folds.csv")


def wu_table7() -> pd.DataFrame:
    """Wu's Table 7: dataset, classifier, algorithm, mean_rank (the highest is best), p_value."""
    return pd.read_csv(PUBLISHED / "wu2018_table7.csv")


def with_published(results: Experiment) -> Experiment:
    """Add the printed values of the paper that the config names, if it names one.

    A variant of a method or data set gets the value of what it varies. A user's own file gets none.
    """
    config = results.config
    if not (paper := config["published"]):
        return results
    printed = published_summary(paper).set_index(["dataset", "classifier", "algorithm"])["mar"]
    datasets = catalog_datasets(results)
    accuracies = {
        (dataset, classifier["name"], algorithm["name"]): printed[key]
        for dataset in datasets
        for classifier in config["classifiers"]
        for algorithm in config["algorithms"]
        if (key := (READINGS.get(dataset, dataset), classifier["use"], algorithm["use"])) in printed
    }
    published = Published(SHORT_CITATIONS[paper], CITATIONS[paper], accuracies, _SETTING, READINGS)
    return replace(results, published=published)
