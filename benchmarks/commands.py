"""CPU seconds of whole commands on one thread: `python -m benchmarks.commands`."""

import os
import subprocess
import sys
import tempfile

from tabulate import tabulate

from benchmarks.measure import ROOT

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
COMMANDS = [
    "report results/league --out {folder}/report.html",
    "report results/league --format markdown",
    "friedman results",
    "friedman results/table3",
    "friedman results/liu-table1",
    "list",
    "run table3 --check",
]


def children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def cpu_seconds(arguments: list[str]) -> float:
    before = children_seconds()
    command = [sys.executable, "-m", "stsemi", *arguments]
    subprocess.run(command, cwd=ROOT, env=os.environ | ONE_THREAD, capture_output=True, check=True)
    return children_seconds() - before


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            [command, cpu_seconds([word.format(folder=folder) for word in command.split()])]
            for command in COMMANDS
        ]
    print(tabulate(rows, ["command", "CPU s"], floatfmt=".1f"))


if __name__ == "__main__":
    main()
