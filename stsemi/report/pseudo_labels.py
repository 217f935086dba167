"""Which labels the cut-edge test lets into L. It tends to favour rare classes."""

import pandas as pd

from stsemi.report.comparisons import algorithms_using, comparisons, sweep_axes
from stsemi.report.experiment import Experiment
from stsemi.report.markup import TextTable, group_starts
from stsemi.report.wording import BLANK, with_classifier

#: A note gives at most this many shares of U one by one.
_LISTED_SHARES = 10


def admitted_tables(results: Experiment) -> list[TextTable]:
    """A table for each classifier, where ST-DP-CEW ran unswept and pseudo_labels.csv is there."""
    cells, algorithms = results.pseudo_labels, algorithms_using(results, "st-dp-cew")
    if not algorithms or sweep_axes(results) or cells is None:
        return []
    keys = zip(cells.classifier, cells.dataset, cells["class"], cells.algorithm, strict=True)
    shares = {key: f"{share:.1f}" for key, share in zip(keys, cells.share, strict=True)}
    tables = []
    for comparison in comparisons(results):
        classifier = comparison.classifier
        rows = [
            [
                dataset,
                label,
                *(shares.get((classifier, dataset, label, a), BLANK) for a in algorithms),
            ]
            for dataset in results.names("datasets")
            for label in results.manifest["data"][dataset]["classes"]
        ]
        caption = f"Share of U (%) that joined L under each label{with_classifier(comparison)}."
        header = ["Data set", "Label", *map(comparison.show, algorithms)]
        name, rules = f"{results.name} kept {classifier}", group_starts(rows)
        tables.append(TextTable(caption, header, rows, label_columns=2, rules=rules, name=name))
    return tables


def admitted_notes(admitted: pd.DataFrame) -> list[str]:
    """A sentence for each algorithm (column) on the share of U that it kept in each row."""
    notes = []
    for name, column in admitted.items():
        shares = column.dropna()
        if len(shares) > _LISTED_SHARES:
            notes.append(
                f"{name} kept {shares.min():.1f}% to {shares.max():.1f}% of U"
                f" (median {shares.median():.1f}%)."
            )
        elif len(shares):
            listed = ", ".join(f"{share:.1f}% ({label})" for label, share in shares.items())
            notes.append(f"Share of U that {name} kept: {listed}.")
    return notes
