"""What is compared with what, and the target for each. `shrink` divides every size."""

from collections.abc import Iterator
from functools import cache
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import yaml

from benchmarks.measure import ROOT, measure, process_seconds, workload

SHORT_RUNS = 5  # a process of a second or so is timed this often, and its best time counts


class Line(NamedTuple):
    work: str
    measured: str
    against: str
    reference: str
    ratio: str
    target: str
    met: bool


def faster(work: str, ours: float, against: str, theirs: float, times: float) -> Line:
    ratio, target = theirs / ours, f"{times}× faster or more"
    measured, reference = f"{ours:.2f} s", f"{theirs:.2f} s"
    return Line(work, measured, against, reference, f"{ratio:.1f}× faster", target, ratio >= times)


def at_most(
    work: str, ours: float, against: str, theirs: float, times: float, unit: str = "s"
) -> Line:
    ratio, target = ours / theirs, f"at most {times}×"
    digits = 2 if unit == "s" else 0
    measured, reference = f"{ours:.{digits}f} {unit}", f"{theirs:.{digits}f} {unit}"
    return Line(work, measured, against, reference, f"{ratio:.2f}×", target, ratio <= times)


def under(work: str, peak: float, megabytes: int) -> Line:
    work, target = f"{work}: peak of the process", f"under {megabytes} MB"
    return Line(work, f"{peak:.0f} MB", "", "", "", target, peak < megabytes)


def pydpc(shrink: int) -> Iterator[Line]:
    rows = 15_000 // shrink
    ours, theirs = workload("peaks", rows), workload("pydpc_peaks", rows)
    yield faster(f"`density_peaks`, {rows:,} × 21", ours.seconds, "pydpc", theirs.seconds, 30)


def product(shrink: int) -> Iterator[Line]:
    rows = 100_000 // shrink
    ours, theirs = workload("peaks", rows), workload("tiled_product", rows)
    against = "all of float64 `X @ X.T`, in 256 × 256 tiles"
    yield at_most(f"`density_peaks`, {rows:,} × 21", ours.seconds, against, theirs.seconds, 2)


def memory(shrink: int) -> Iterator[Line]:
    rows = 100_000 // shrink
    large, small = workload("st_dp", rows), workload("st_dp", rows // 10)
    work = f"ST-DP with KNN, {rows:,} × 21"
    yield under(work, large.peak, 500)
    work, against = f"{work}: peak beyond the imports", f"{rows // 10:,} rows"
    yield at_most(work, large.growth, against, small.growth, 10, "MB")


def spatial(shrink: int) -> Iterator[Line]:
    rows = 200_000 // shrink
    ours, theirs = workload("peaks_3d", rows), workload("all_pairs_3d", rows)
    work = f"`density_peaks`, {rows:,} × 3"
    yield faster(work, ours.seconds, "its all-pairs path", theirs.seconds, 6)


def cew(shrink: int) -> Iterator[Line]:
    rows = 20_000 // shrink
    ours, theirs = workload("st_dp_cew", rows), workload("st_dp", rows)
    work = f"ST-DP-CEW with KNN, {rows:,} × 21"
    yield at_most(work, ours.seconds, "ST-DP", theirs.seconds, 8)
    yield under(work, ours.peak, 1000)


def line(shrink: int) -> Iterator[Line]:
    rows = 20_000 // shrink
    long, short = workload("st_dp_line", rows), workload("st_dp_line", rows // 4)
    work = f"ST-DP with KNN, {rows:,} points on a line"
    # Linear cost would be 4×, and quadratic 16×.
    yield at_most(work, long.seconds, f"{rows // 4:,} points", short.seconds, 8)


def _beside(library: str, prefix: str, method: str, names: list[str], rows: int) -> Iterator[Line]:
    name = method.lower().replace("-", "_")
    for classifier in names:
        ours, theirs = inf, inf
        for _ in range(SHORT_RUNS):  # in turn, as the two are closer than the machine is steady
            ours = min(ours, measure(name, rows, classifier).seconds)
            theirs = min(theirs, measure(f"{prefix}_{name}", rows, classifier).seconds)
        work = f"{method} with {classifier.upper()}, five draws of {rows:,} × 21"
        yield at_most(work, ours, library, theirs, 1)


def tri_training(shrink: int) -> Iterator[Line]:
    return _beside("sslearn", "sslearn", "Tri-training", ["svm", "knn", "cart"], 5000 // shrink)


def self_training(shrink: int) -> Iterator[Line]:
    # scikit-learn's needs probabilities, which the SVM lacks.
    return _beside("scikit-learn", "sklearn", "Self-training", ["knn", "cart"], 5000 // shrink)


@cache
def _import_seconds() -> float:
    return process_seconds("-c", "import sklearn.svm", best_of=SHORT_RUNS)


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
    yield faster(work, first, "a plain one-process loop", plain, 3)
    yield at_most(
        "Table 6 again, nothing to do", again, "`import sklearn.svm`", _import_seconds(), 2
    )


def start_up(shrink: int) -> Iterator[Line]:
    ours = process_seconds("-m", "stsemi", "--help", best_of=SHORT_RUNS)
    yield at_most("`stsemi --help`", ours, "`import sklearn.svm`", _import_seconds(), 0.3)


ROWS = {
    "pydpc": pydpc,
    "product": product,
    "memory": memory,
    "spatial": spatial,
    "cew": cew,
    "line": line,
    "tri-training": tri_training,
    "self-training": self_training,
    "table6": table6,
    "help": start_up,
}
