"""How `stsemi label` scales: `python -m benchmarks.label_scale`.

Runs the whole command on 100,000 and on 1,000,000 rows of 20 features, 1% of them labeled, and
on 100,000 short texts. The argument `text` measures only these.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from tabulate import tabulate

from stsemi.data.catalog import waveform

SIZES = (100_000, 1_000_000)
BATCH = 10_000  # small, since a child's peak memory starts at its parent's


def write_table(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    row_format = "%.6f," * 20 + "%s\n"
    with path.open("w") as file:
        file.write("".join(f"x{number}," for number in range(1, 21)) + "class\n")
        for _ in range(rows // BATCH):
            X, y = waveform(rng, BATCH)
            labels = np.where(np.arange(BATCH) % 100 == 0, y.astype(str), "")
            cells = zip(X[:, :20].tolist(), labels, strict=True)
            file.writelines(row_format % (*row, label) for row, label in cells)


def write_texts(path: Path, rows: int) -> None:
    """Twelve made-up words a row, of 30,000 with Zipf's frequencies. Three depend on the class."""
    rng = np.random.default_rng(0)
    letters = list("abcdefghijklmnopqrstuvwxyz")
    words = np.array(["".join(rng.choice(letters, size)) for size in rng.integers(3, 10, 30_000)])
    shares = 1 / np.arange(1, len(words) + 1)
    with path.open("w") as file:
        file.write("message,class\n")
        for _ in range(rows // BATCH):
            y = rng.integers(10, size=BATCH)
            indices = rng.choice(len(words), (BATCH, 12), p=shares / shares.sum())
            indices[:, :3] = (indices[:, :3] + 1000 * y[:, None]) % len(words)
            labels = np.where(np.arange(BATCH) % 100 == 0, y.astype(str), "")
            cells = zip(words[indices], labels, strict=True)
            file.writelines(f"{' '.join(text)},{label}\n" for text, label in cells)


def measure(
    folder: Path, rows: int, write: Callable[[Path, int], None] = write_table
) -> list[float]:
    """Return wall seconds, CPU seconds and peak resident MB."""
    table = folder / f"{write.__name__}-{rows}.csv"
    write(table, rows)
    arguments = ["label", table, "--target", "class", "--out", table.with_suffix(".out.csv")]
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", "stsemi", *arguments], stdout=sys.stderr) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"stsemi label failed on {rows:,} rows")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return [time.perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [[f"{SIZES[0]:,} texts", *measure(Path(folder), SIZES[0], write_texts)]]
        if sys.argv[1:] != ["text"]:
            small, large = (np.array(measure(Path(folder), size)) for size in SIZES)
            rows += [
                [f"{SIZES[0]:,}", *small],
                [f"{SIZES[1]:,}", *large],
                ["ratio", *large / small],
            ]
    print(tabulate(rows, ["rows", "wall s", "CPU s", "peak MB"], floatfmt=".1f"))


if __name__ == "__main__":
    main()
