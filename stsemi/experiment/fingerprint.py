"""The fingerprint of a fit's split, which shows whether two fits may be compared as a pair.

It is a hash of each of `PARTS`, joined by hyphens, so that an error can name the part that differs.
The splits follow from the data's checksum and the protocol, so the hashes need only the manifest.
That gives results of every format the same fingerprints, on every platform.

They are part of the result format. If a release draws other splits or generates other data from the
same settings, it must add a key here for its format, as is done for the noise of format 1.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

#: What each hash covers, in order.
PARTS = ["data", "folds", "labeled rows", "noise", "scaling"]
PATTERN = "-".join(["[0-9a-f]{8}"] * len(PARTS))
#: The checksum of a generated data set covers all its repeats, and may vary with the platform's
#: rounding. So its generator stands for it; the seed and the repeat are covered with the folds.
GENERATORS = ("gauss50", "gauss50x", "gauss50x-mixture", "waveform", "moons", "two-bars")
#: These count only when they have other values, so results from before they existed still match.
_DEFAULTS = {"unlabeled_ratio": 1, "unseen_classes": 0, "label_sampling": "stratified"}
_COLUMNS = ["dataset", "repeat", "fold", "labeled_ratio", "labels_per_class", "noise", *_DEFAULTS]


def split_settings(manifest: Mapping[str, Any], fit: Mapping[Any, Any]) -> list[dict[str, Any]]:
    """For each of `PARTS`, the settings that decide it. `fit` is a row of folds.csv."""
    settings, data = {**_DEFAULTS, **manifest["config"], **fit}, manifest["data"][fit["dataset"]]
    entry = next(e for e in settings["datasets"] if e["name"] == fit["dataset"])
    source = {"checksum": data["sha256"]}
    if entry["name"] in GENERATORS and not (entry.get("path") or entry.get("openml")):
        source = {"generator": entry["name"], "rows": data["rows"], "features": data["features"]}
    folds = {name: settings[name] for name in ("protocol", "seed", "repeat", "fold")}
    folds |= {"folds": data["folds"], "duplicates": data.get("duplicates", "anywhere")}
    labels = {n: settings[n] for n in ("labeled_ratio", "labels_per_class") if settings[n] != ""}
    if isinstance(counts := labels.get("labels_per_class"), str):  # a JSON object, by class
        labels["labels_per_class"] = json.loads(counts)
    labels |= {name: settings[name] for name, usual in _DEFAULTS.items() if settings[name] != usual}
    noise = {"noise": settings["noise"]}
    if settings["noise"]:
        noise |= {name: settings[name] for name in ("noise_kind", "noise_rows")}
        if manifest["format_version"] == 1:  # it added the noise to other rows
            noise["format_version"] = 1
    return [source, folds, labels, noise, {"scale": settings["scale"]}]


def fingerprints(manifest: Mapping[str, Any], fits: pd.DataFrame) -> pd.Series:
    """The fingerprint of each row of a table like folds.csv."""
    columns = [name for name in _COLUMNS if name in fits]
    rows = list(zip(*(fits[name].to_numpy(object).tolist() for name in columns), strict=True))
    distinct = {
        row: "-".join(map(_hash, split_settings(manifest, dict(zip(columns, row, strict=True)))))
        for row in set(rows)
    }
    return pd.Series([distinct[row] for row in rows], fits.index, dtype="str")


def _hash(settings: dict[str, Any]) -> str:
    # A column's type must not matter, so 1.0 is written as 1.
    plain = {k: int(v) if isinstance(v, float) and v % 1 == 0 else v for k, v in settings.items()}
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:8]


def differing_parts(first: str, second: str) -> list[str]:
    """The `PARTS` in which two fingerprints differ."""
    hashes = zip(PARTS, first.split("-"), second.split("-"), strict=True)
    return [part for part, one, other in hashes if one != other]
