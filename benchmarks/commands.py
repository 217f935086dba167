"""CPU seconds of whole commands on one thread: `python -m benchmarks.commands`."""

import tempfile

from tabulate import tabulate

from benchmarks.measure import process_seconds

COMMANDS = [
    "report results/league --out {folder}/report.html",
    "report results/league --format markdown",
    "friedman results",
    "friedman results/table3",
    "friedman results/liu-table1",
    "list",
    "run table3 --check",
]


def main() -> None:
    rows = [["import sklearn.svm, for comparison", process_seconds("-c", "import sklearn.svm").cpu]]
    with tempfile.TemporaryDirectory() as folder:
        for command in COMMANDS:
            arguments = [word.format(folder=folder) for word in command.split()]
            rows.append([command, process_seconds("-m", "stsemi", *arguments).cpu])
    print(tabulate(rows, ["command", "CPU s"], floatfmt=".1f"))


if __name__ == "__main__":
    main()
