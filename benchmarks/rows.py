"""The rows of the benchmark table, each with its baseline. `shrink` divides every size."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import yaml

from benchmarks.measure import ROOT, process_seconds, workload

SHORT_RUNS = 5  # a process of a second or so is timed this often, and its best time counts

#: The methods that search for neighbors: each one's config name and parameters.
NEIGHBOR_METHODS: list[tuple[str, dict[str, str]]] = [
    ("st-dp", {}),
    ("st-dp", {"percent": "auto"}),
    ("st-dp-cew", {}),
    ("st-dp-nf", {}),
    ("st-de", {}),
    ("st-opf", {}),
    ("st-dp-seg", {}),
    ("setred", {}),
    ("snnrce", {}),
    ("ebsa", {}),
    ("sttsc", {}),
    ("label-spreading", {}),
]


class Line(NamedTuple):
    work: str
    measured: str
    against: str = ""
    reference: str = ""
    ratio: str = ""


def faster(work: str, ours: float, against: str, theirs: float) -> Line:
    return Line(work, f"{ours:.2f} s", against, f"{theirs:.2f} s", f"{theirs / ours:.1f}× faster")


def relative(work: str, ours: float, against: str, theirs: float, unit: str = "s") -> Line:
    digits = 2 if unit == "s" else 0
    measured, reference = f"{ours:.{digits}f} {unit}", f"{theirs:.{digits}f} {unit}"
    return Line(work, measured, against, reference, f"{ours / theirs:.2f}×")


def peak(work: str, megabytes: float) -> Line:
    return Line(f"{work}: peak of the process", f"{megabytes:.0f} MB")


def pydpc(shrink: int) -> Iterator[Line]:
    rows = 15_000 // shrink
    ours, theirs = workload("peaks", rows), workload("pydpc_peaks", rows)
    yield faster(f"`density_peaks`, {rows:,} × 21", ours.seconds, "pydpc", theirs.seconds)


def product(shrink: int) -> Iterator[Line]:
    rows = 100_000 // shrink
    ours, theirs = workload("peaks", rows), workload("tiled_product", rows)
    against = "all of float64 `X @ X.T`, in 256 × 256 tiles"
    yield relative(f"`density_peaks`, {rows:,} × 21", ours.seconds, against, theirs.seconds)


def memory(shrink: int) -> Iterator[Line]:
    rows = 100_000 // shrink
    large, small = workload("st_dp", rows), workload("st_dp", rows // 10)
    work = f"ST-DP with KNN, {rows:,} × 21"
    yield peak(work, large.peak)
    work, against = f"{work}: peak beyond the imports", f"{rows // 10:,} rows"
    yield relative(work, large.growth, against, small.growth, "MB")


def spatial(shrink: int) -> Iterator[Line]:
    rows = 200_000 // shrink
    ours, theirs = workload("peaks_3d", rows), workload("all_pairs_3d", rows)
    work = f"`density_peaks`, {rows:,} × 3"
    yield faster(work, ours.seconds, "its all-pairs path", theirs.seconds)


def _beside_st_dp(rows: int, features: int) -> Iterator[Line]:
    st_dp = workload("algorithm", rows, str(features), "st-dp", "{}")
    for name, parameters in NEIGHBOR_METHODS:
        ours = workload("algorithm", rows, str(features), name, json.dumps(parameters))
        settings = "".join(f" with `{key}: {value}`" for key, value in parameters.items())
        work = f"`{name}`{settings}, {rows:,} × {features:,}"
        timed = relative(work, ours.seconds, "`st-dp`", st_dp.seconds)
        yield timed._replace(measured=f"{timed.measured}, peak {ours.peak:.0f} MB")


def scale(shrink: int) -> Iterator[Line]:
    return _beside_st_dp(30_000 // shrink, 21)


def wide(shrink: int) -> Iterator[Line]:
    return _beside_st_dp(10_000 // shrink, 1024)


def line(shrink: int) -> Iterator[Line]:
    rows = 20_000 // shrink
    long, short = workload("st_dp_line", rows), workload("st_dp_line", rows // 4)
    work = f"ST-DP with KNN, {rows:,} points on a line"
    # Linear cost would be 4×, and quadratic 16×.
    yield relative(work, long.seconds, f"{rows // 4:,} points", short.seconds)


@cache
def _import_seconds() -> float:
    return process_seconds("-c", "import sklearn.svm", best_of=SHORT_RUNS).cpu


def table6(shrink: int) -> Iterator[Line]:
    settings = yaml.safe_load((ROOT / "configs" / "table6.yaml").read_text(encoding="utf-8"))
    folds = settings["folds"] = max(2, 10 // shrink)
    with TemporaryDirectory() as folder:
        config = Path(folder, "table6.yaml")
        config.write_text(yaml.safe_dump(settings), encoding="utf-8")
        run = ("-m", "stsemi", "run", config, "--out", Path(folder, "out"))
        first, again = process_seconds(*run), process_seconds(*run, best_of=SHORT_RUNS)
    plain = process_seconds("-m", "benchmarks.plain_table6", folds)
    work = f"Table 6, {folds} folds, whole process, empty store"
    yield faster(work, first.cpu, "a plain one-process loop", plain.cpu)
    yield faster("the same in wall time, on all cores", first.wall, "the same loop", plain.wall)
    work = "Table 6 again, nothing to do"
    yield relative(work, again.cpu, "`import sklearn.svm`", _import_seconds())


def start_up(shrink: int) -> Iterator[Line]:
    ours = process_seconds("-m", "stsemi", "--help", best_of=SHORT_RUNS).cpu
    yield relative("`stsemi --help`", ours, "`import sklearn.svm`", _import_seconds())


ROWS = {
    "pydpc": pydpc,
    "product": product,
    "memory": memory,
    "spatial": spatial,
    "scale": scale,
    "wide": wide,
    "line": line,
    "table6": table6,
    "help": start_up,
}
