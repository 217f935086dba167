"""A report's other tables: gains, tuned values, kept pseudo-labels, settings and failed fits.

The table of parameters also gives the values that the config does not set, from "defaults" in the
manifest. It leaves out seeds, defaults of None, parameters that do not change the model, and the
minor parameters of the built-in classifiers.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import pandas as pd

from stsemi.experiment.join import coverage_notes, left_out_notes
from stsemi.experiment.metrics import BLANK, TIME, Metric
from stsemi.experiment.result_files import ResultFiles
from stsemi.report.document import PUBLISHED_NAMES, Section, TextTable, group_starts
from stsemi.report.experiment import (
    Comparison,
    by_classifier,
    comparisons,
    display_names,
    value_label,
)
from stsemi.report.score_tables import is_best_of, reference_notes
from stsemi.report.wording import (
    FAILED,
    TIE_TOLERANCE,
    capitalize,
    format_point,
    gain_name,
    listed,
    parameter_name,
    protocol,
    setting_name,
    sweep_notes,
    with_classifier,
)


def gain_tables(results: ResultFiles, metric: str = "accuracy") -> list[TextTable]:
    """A table for each classifier that was also run as `supervised`."""
    if metric in (TIME, "pseudo_accuracy") or not results.metric(metric).has_direction:
        return []
    return [
        _gain_table(points, baseline, metric)
        for points in by_classifier(results)
        if (baseline := points[0].baseline) and len(points[0].algorithms) > 1
    ]


def sorted_gains(comparison: Comparison, baseline: str, metric: str) -> pd.DataFrame:
    """`Comparison.gains`, with the columns from the largest mean to the smallest or missing."""
    gains = comparison.gains(baseline, metric)
    return gains[gains.mean(skipna=False).sort_values(ascending=False, kind="stable").index]


def _gain_table(points: list[Comparison], baseline: str, metric: str) -> TextTable:
    first, measure = points[0], points[0].results.metric(metric)
    swept = [", ".join(setting_name(first, name) for name in first.point)] if first.point else []
    several, shown = len(first.datasets) > 1, first.display_name(baseline)
    unit = "draws" if first.results.is_transductive else "folds"
    margins = {"Data sets hurt": 0} | ({"Hurt by over 1": 1} if measure.is_percent else {})
    by_dataset = ["Worst", "Best", *margins] if several else []
    header = [*swept, "Algorithm", "Gain", *by_dataset, f"{unit.capitalize()} hurt"]
    rows: list[list[str]] = []
    best = set()
    for comparison in points:
        point_cells = [format_point(comparison.point)] if swept else []
        gains = sorted_gains(comparison, baseline, metric)
        folds = measure.sign * comparison.folds.pivot(
            index=["dataset", "repeat", "fold"], columns="algorithm", values=metric
        )
        mean_gains = gains.mean(skipna=False)
        mean_gains[baseline] = 0.0  # where every method hurts, none is the best
        are_best = is_best_of(mean_gains, comparison.competitors, measure.decimals)
        for name, is_best in zip(gains.columns, are_best, strict=False):
            if gains[name].isna().any():
                failed = any(algorithm in (name, baseline) for _, algorithm in comparison.failed)
                cells = [FAILED if failed else BLANK, *[""] * len(by_dataset), ""]
            else:
                hurt = (folds[name] - folds[baseline] < -TIE_TOLERANCE).mean()
                cells = [
                    measure.format_difference(mean_gains[name]),
                    *(_by_dataset(gains[name], measure, margins.values()) if several else []),
                    f"{hurt:.0%}",
                ]
            best |= {(len(rows), len(point_cells) + 1)} if is_best else set()
            rows.append([*point_cells, first.display_name(name), *cells])
    is_lower = measure.better == "lower"
    change, side = ("decrease", "above") if is_lower else ("difference", "below")
    notes = [
        f"Gain: the mean {change} from {shown} on the same {unit}"
        + (", averaged over the data sets. Worst, Best: on one data set." if several else "."),
        f"Hurt: the score is {side} that of {shown}, whether or not significantly.",
        *reference_notes(first),
        *sweep_notes(first),
    ]
    if any(row[len(swept) + 1] == FAILED for row in rows):
        notes.append(f"{FAILED}: a fit of the method or of {shown} failed.")
    caption = f"{capitalize(gain_name(measure, shown))}{with_classifier(first)}"
    caption += ", in points." if measure.is_percent else "."
    name = f"{first.results.name} gains {first.classifier}"
    return TextTable(caption, header, rows, notes, best, label_columns=len(swept) + 1, name=name)


def _by_dataset(gains: pd.Series, measure: Metric, margins: Iterable[int]) -> list[str]:
    hurt = [f"{(gains < -margin - TIE_TOLERANCE).sum()} of {len(gains)}" for margin in margins]
    return [*map(measure.format_difference, (gains.min(), gains.max())), *hurt]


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
                labels = [first.display_name(algorithm), parameter_name(first, name)]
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
                    ["Each fit was tuned on its own labeled rows, and saw no other label."]
                    + (["All points of the sweep are counted together."] if first.point else []),
                    label_columns=3,
                    text_columns={3},
                    rules=group_starts(rows, 2),
                    name=f"{results.name} tuning {first.classifier}",
                )
            )
    return tables


def admitted_tables(results: ResultFiles) -> list[TextTable]:
    """For each classifier, the labels that the cut-edge test kept. It favors rare classes."""
    cells, algorithms = results.pseudo_labels, results.algorithms_using("st-dp-cew")
    if results.sweep_axes or cells is None or not cells.algorithm.isin(algorithms).any():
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
        header = ["Data set", "Label", *map(comparison.display_name, algorithms)]
        name, rules = f"{results.name} kept {classifier}", group_starts(rows)
        tables.append(TextTable(caption, header, rows, label_columns=2, rules=rules, name=name))
    return tables


_MAX_ERROR_LENGTH = 300
#: The defaults of the built-in methods in results whose manifest does not record them. These
#: describe stored results, so they stay as they are when a default changes.
_UNRECORDED_DEFAULTS: dict[str, dict[str, Any]] = {
    "svm": {"C": 1.0, "kernel": "rbf", "gamma": "auto"},
    "knn": {"n_neighbors": 3},
    "cart": {"criterion": "gini", "min_samples_split": 10},
    "auto": {"semi_supervised": True, "balanced": False},
    "co-bagging": {"n_estimators": 3, "rounds": 40, "pool_size": 100},
    "co-forest": {"n_estimators": 6, "threshold": 0.75},
    "democratic": {"estimators": None},
    "ebsa": {"edit": False},
    "label-spreading": {"n_neighbors": 7, "alpha": 0.2},
    "self-training": {"share": 0.1},
    "setred": {"theta": 0.1, "rounds": 40, "pool": 1.0},
    "snnrce": {"alpha": 0.1},
    "st-de": {"percent": 2.0, "generations": 20},
    "st-dp": {"percent": 2.0},
    "st-dp-cew": {"percent": 2.0, "alpha": 0.05, "accept": "left"},
    "st-dp-nf": {"percent": 2.0},
    "st-dp-seg": {"percent": 2.0, "semi_supervised": True},
    "st-fcm": {"threshold": None},
    **{name: {} for name in ("all-labels", "st-opf", "sttsc", "supervised", "tri-training")},
}
_FORMAT_1_DEFAULTS = _UNRECORDED_DEFAULTS | {
    "auto": {"semi_supervised": True},
    "setred": {"theta": 0.1, "rounds": 40, "pool": 0.25},
}
#: scikit-learn's classifiers have many parameters. For the built-in ones, a paper needs these.
_MAIN_PARAMETERS = {
    "svm": {"C", "kernel", "gamma"},
    "knn": {"n_neighbors"},
    "cart": {"criterion", "min_samples_split"},
    "forest": {"n_estimators", "max_features"},
    "logistic": {"C", "max_iter"},
    "boosting": {"n_estimators", "learning_rate", "max_depth"},
    "nb": {"var_smoothing"},
}
#: The parameters of a fit that do not describe its method.
_NOT_SHOWN = {"random_state", "n_jobs", "verbose", "warm_start"}
#: What None means, by method and parameter. Any other default of None is left out.
_MEANING_OF_NONE = {
    ("st-fcm", "threshold"): "1 / classes",
    ("distill", "teacher"): "Auto",
    ("democratic", "estimators"): "naive Bayes, decision tree, 3-NN",
}


def provenance(results: ResultFiles) -> Section:
    config, manifest = results.config, results.manifest
    versions = ", ".join(f"{name} {version}" for name, version in manifest["versions"].items())
    paragraphs = [
        f"{protocol(results)}, seed {config['seed']}. Computed with {versions}. "
        "manifest.json has the checksum of each data set.",
        *coverage_notes(results),
        *left_out_notes(results),
    ]
    if results.published:
        paragraphs.append(f"Published values: {results.published.citation}")
    data = TextTable(
        "Data sets.",
        ["Data set", "Rows", "Features", "Classes"],
        [
            [name, f"{d['rows']:,}", str(d["features"]), str(len(d["classes"]))]
            for name, d in manifest["data"].items()
        ],
        name=f"{results.name} data",
    )
    return Section("", paragraphs, [data, _parameter_table(results)])


def _parameter_table(results: ResultFiles) -> TextTable:
    rows = []
    for section in ("classifiers", "algorithms"):
        names = display_names(results, section)
        for entry in results.config[section]:
            name, use = names[entry["name"]], entry["use"]
            basis = PUBLISHED_NAMES.get(use) or use.rpartition(":")[2]
            parameters = _parameters(entry, _defaults(results, section, entry))
            rows.append([name, "" if basis == name else basis, parameters])
    header = ["Name", "Based on", "Parameters"]
    if not any(basis for _, basis, _ in rows):
        header, rows = ["Name", "Parameters"], [[name, values] for name, _, values in rows]
    return TextTable(
        "Classifiers and algorithms.",
        header,
        rows,
        text_columns={1, 2},
        rules={len(results.config["classifiers"])},
        name=f"{results.name} methods",
    )


def _defaults(results: ResultFiles, section: str, entry: dict[str, Any]) -> dict[str, Any] | None:
    """The values that the entry's other parameters had in the run, or None if they are unknown."""
    version = results.format_of(entry["name"])
    unrecorded = _FORMAT_1_DEFAULTS if version == 1 else _UNRECORDED_DEFAULTS
    recorded = results.manifest.get("defaults", {}).get(section, {})
    return recorded.get(entry["name"], unrecorded.get(entry["use"]))


def _parameters(entry: dict[str, Any], defaults: dict[str, Any] | None) -> str:
    """Such as "percent: 2; alpha: 0.05"."""
    use, values = entry["use"], {}
    for name, value in (defaults or {}).items():
        value = _MEANING_OF_NONE.get((use, name)) if value is None else value
        if value is not None and name in _MAIN_PARAMETERS.get(use, {name} - _NOT_SHOWN):
            values[name] = value
    parts = [f"{name}: {_setting(value)}" for name, value in (values | entry["params"]).items()]
    if defaults is None:
        parts.append("the class's defaults (not recorded)")
    return "; ".join(parts) or "none"


def _setting(value: Any) -> str:
    for key, verb in {"sweep": "swept", "tune": "tuned"}.items():
        if isinstance(value, dict) and key in value:
            return f"{verb} over {listed(list(map(value_label, value[key])))}"
    return value_label(value)


def failures(results: ResultFiles) -> list[TextTable]:
    """A table with each error once, if any fit failed."""
    names, fits = display_names(results, "algorithms"), defaultdict(list)
    for fit in results.manifest["failed"]:
        fits[fit["algorithm"], fit["error"][:_MAX_ERROR_LENGTH]].append(fit)
    first = "{dataset}, {classifier}, repeat {repeat}, fold {fold}"
    rows = [
        [names[algorithm], str(len(same)), first.format_map(same[0]), error]
        for (algorithm, error), same in fits.items()
    ]
    header = ["Algorithm", "Fits", "First on", "Error"]
    return [TextTable("Fits that failed.", header, rows, text_columns={2, 3})] if rows else []
