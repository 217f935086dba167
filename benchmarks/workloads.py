"""The pieces of work that are measured: `python -m benchmarks.workloads NAME ROWS [OPTION...]`.

Each function prepares its data and returns the call to time, so imports and data are not timed.
"""

import json
import resource
import sys
import time
from collections.abc import Callable

import numpy as np

from benchmarks.plain_table6 import CLASSIFIERS
from stsemi import STDP, density_peaks
from stsemi.arrays import Floats, Ints
from stsemi.experiment.methods import make_algorithm
from stsemi.geometry.density import build_tree
from stsemi.geometry.distances import Pairs

Work = Callable[[], object]

TILE = 256


def gaussians(rows: int, features: int = 21, seed: int = 0) -> tuple[Floats, Ints]:
    """Three unit Gaussians with means 2 along three axes; every tenth row keeps its label."""
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(rows, features)), random.integers(3, size=rows)
    X[np.arange(rows), y] += 2
    return X, np.where(np.arange(rows) % 10 == 0, y, -1)


def images(rows: int, features: int) -> tuple[Floats, Ints]:
    """Like images, few dimensions in many features: `gaussians` rotated into them, with noise."""
    latent, y = gaussians(rows)
    random = np.random.default_rng(1)
    axes = np.linalg.qr(random.normal(size=(features, latent.shape[1]))).Q
    X = random.normal(scale=0.05, size=(rows, features))
    X += latent @ axes.T
    return X, y


def peaks(rows: int) -> Work:
    X, _ = gaussians(rows)
    return lambda: density_peaks(X)


def pydpc_peaks(rows: int) -> Work:
    from pydpc import Cluster

    X, _ = gaussians(rows)
    return lambda: Cluster(X, fraction=0.02, autoplot=False)


def tiled_product(rows: int) -> Work:
    """Every tile of X @ X.T, on both sides of the diagonal."""
    X, _ = gaussians(rows)
    blocks = [X[start : start + TILE] for start in range(0, rows, TILE)]
    tile = np.empty((TILE, TILE))

    def multiply() -> None:
        for down in blocks:
            for across in blocks:
                np.matmul(down, across.T, out=tile[: len(down), : len(across)])

    return multiply


def peaks_3d(rows: int) -> Work:
    X, _ = gaussians(rows, features=3)
    return lambda: density_peaks(X)


def all_pairs_3d(rows: int) -> Work:
    X, _ = gaussians(rows, features=3)
    return lambda: build_tree(Pairs(X, spatial=False), percent=2.0)


def st_dp(rows: int) -> Work:
    X, y = gaussians(rows)
    return lambda: STDP(CLASSIFIERS["knn"]).fit(X, y)


def algorithm(rows: int, features: str, name: str, parameters: str) -> Work:
    """An algorithm by its config name, with KNN if it takes a classifier. `parameters` is JSON."""
    X, y = gaussians(rows) if features == "21" else images(rows, int(features))
    model = make_algorithm(name, "knn").set_params(**json.loads(parameters))
    return lambda: model.fit(X, y)


def st_dp_line(rows: int) -> Work:
    """Evenly spaced points, labeled at the two ends only: nearly one wave per row."""
    X, y = np.arange(rows, dtype=float)[:, None], np.full(rows, -1)
    y[[0, -1]] = 0, 1
    return lambda: STDP(CLASSIFIERS["knn"]).fit(X, y)


def _peak_megabytes() -> float:
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6


def main(name: str, rows: str, *options: str) -> None:
    after_imports = _peak_megabytes()
    work = globals()[name](int(rows), *options)
    start = time.process_time()
    work()
    seconds, peak = time.process_time() - start, _peak_megabytes()
    print(json.dumps({"seconds": seconds, "peak": peak, "growth": peak - after_imports}))


if __name__ == "__main__":
    main(*sys.argv[1:])
