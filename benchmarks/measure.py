"""Take one measurement, in a process of its own so that none affects the next."""

import json
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]


class Usage(NamedTuple):
    """Wall seconds; the process's peak resident MB; and how much of that came after its imports."""

    seconds: float
    peak: float
    growth: float


def _python(*arguments: object) -> str:
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout


def measure(name: str, rows: int, *options: str) -> Usage:
    """Measure a function of `benchmarks.workloads`."""
    printed = _python("-m", "benchmarks.workloads", name, rows, *options)
    return Usage(**json.loads(printed.splitlines()[-1]))


#: Rows that share a workload share one run.
workload = cache(measure)


def process_seconds(*arguments: object, best_of: int = 1) -> float:
    """Time a whole `python ARGUMENTS` process."""
    seconds = []
    for _ in range(best_of):
        start = time.perf_counter()
        _python(*arguments)
        seconds.append(time.perf_counter() - start)
    return min(seconds)
