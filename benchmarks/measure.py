"""Take one measurement, in a process of its own so that none affects the next.

Times are CPU seconds on one thread, which other work on the machine disturbs less than wall time.
"""

import json
import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class Usage(NamedTuple):
    """CPU seconds; the process's peak resident MB; and how much of that came after its imports."""

    seconds: float
    peak: float
    growth: float


def _python(*arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    environment = os.environ | ONE_THREAD
    return subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, check=True
    ).stdout


def measure(name: str, rows: int, *options: str) -> Usage:
    """Measure a function of `benchmarks.workloads`."""
    printed = _python("-m", "benchmarks.workloads", name, rows, *options)
    return Usage(**json.loads(printed.splitlines()[-1]))


#: Rows that share a workload share one run.
workload = cache(measure)


class Seconds(NamedTuple):
    cpu: float
    wall: float


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def process_seconds(*arguments: object, best_of: int = 1) -> Seconds:
    """Time a whole `python ARGUMENTS` process, with its workers."""
    runs = []
    for _ in range(best_of):
        cpu, wall = _children_seconds(), time.perf_counter()
        _python(*arguments)
        runs.append(Seconds(_children_seconds() - cpu, time.perf_counter() - wall))
    return min(runs)
