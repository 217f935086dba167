"""What tuning chose."""

import json
from collections import Counter

from stsemi.experiment.results import ResultFiles
from stsemi.report.comparisons import by_classifier, value_label
from stsemi.report.markup import TextTable, group_starts
from stsemi.report.wording import FAILED, parameter_name, protocol, with_classifier


def tuning_tables(results: ResultFiles) -> list[TextTable]:
    """For each classifier, how often each value of a tuned parameter was chosen."""
    tables = []
    for points in by_classifier(results):
        first, rows = points[0], []
        fits = results.folds.loc[sorted({row for c in points for row in c.folds.index})]
        choices = fits.tuned.map(lambda cell: json.loads(cell or "{}"))
        for algorithm in first.algorithms:
            own = choices[fits.algorithm == algorithm]
            for name in dict.fromkeys(name for chosen in own for name in chosen):
                labels = [first.show(algorithm), parameter_name(first, name)]
                for dataset in first.datasets:
                    values = [value_label(chosen[name]) for chosen in own[fits.dataset == dataset]]
                    counts = Counter(values).most_common()
                    shares = (f"{value} ({count / len(values):.0%})" for value, count in counts)
                    rows.append([*labels, dataset, ", ".join(shares) or FAILED])
        if rows:
            tables.append(
                TextTable(
                    f"What tuning chose{with_classifier(first)}; {protocol(results)}.",
                    ["Algorithm", "Parameter", "Data set", "Value (share of the fits)"],
                    rows,
                    ["Each fit chose by its own labeled rows, and saw no other label."]
                    + ["All points of the sweep are counted together."] * bool(first.point),
                    label_columns=3,
                    text_columns={3},
                    rules=group_starts(rows, 2),
                    name=f"{results.name} tuning {first.classifier}",
                )
            )
    return tables
