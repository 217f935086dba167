"""What an experiment ran on, with which settings and versions, and what failed."""

from collections import defaultdict
from typing import Any

from stsemi.experiment.results import ResultFiles
from stsemi.report.comparisons import display_names, value_label
from stsemi.report.experiment import Experiment
from stsemi.report.markup import Section, TextTable
from stsemi.report.wording import listed, protocol

_SHOWN_ERROR = 300


def provenance(results: Experiment) -> Section:
    config, manifest = results.config, results.manifest
    versions = ", ".join(f"{name} {version}" for name, version in manifest["versions"].items())
    paragraphs = [f"{protocol(results)}, seed {config['seed']}. Computed with {versions}."]
    if results.published:
        paragraphs.append(f"Published values: {results.published.citation}")
    data = TextTable(
        "Data sets.",
        ["Data set", "Rows", "Features", "Classes", "SHA-256"],
        [
            [name, f"{d['rows']:,}", str(d["features"]), str(len(d["classes"])), d["sha256"][:16]]
            for name, d in manifest["data"].items()
        ],
        ["manifest.json has each checksum in full."],
        text_columns={4},
        name=f"{results.name} data",
    )
    methods = TextTable(
        "Classifiers and algorithms.",
        ["Name", "Uses", "Parameters"],
        [
            [
                display_names(results, kind)[entry["name"]],
                entry["use"],
                _parameters(entry["params"]),
            ]
            for kind in ("classifiers", "algorithms")
            for entry in config[kind]
        ],
        text_columns={1, 2},
        name=f"{results.name} methods",
    )
    return Section("", paragraphs, [data, methods])


def failures(results: ResultFiles) -> list[TextTable]:
    """A table with each error once, if any fit failed."""
    fits = defaultdict(list)
    for fit in results.manifest["failed"]:
        fits[fit["algorithm"], fit["error"][:_SHOWN_ERROR]].append(fit)
    first = "{dataset}, {classifier}, repeat {repeat}, fold {fold}"
    rows = [
        [algorithm, str(len(same)), first.format_map(same[0]), error]
        for (algorithm, error), same in fits.items()
    ]
    header = ["Algorithm", "Fits", "First on", "Error"]
    return [TextTable("Fits that failed.", header, rows, text_columns={2, 3})] if rows else []


def _parameters(params: dict[str, Any]) -> str:
    return "; ".join(f"{name}: {_setting(value)}" for name, value in params.items()) or "defaults"


def _setting(value: Any) -> str:
    for key, verb in {"sweep": "swept", "tune": "tuned"}.items():
        if isinstance(value, dict) and key in value:
            return f"{verb} over {listed(list(map(value_label, value[key])))}"
    return value_label(value)
