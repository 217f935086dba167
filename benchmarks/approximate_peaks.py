"""Approximate density peaks: `python -m benchmarks.approximate_peaks ROWS [FEATURES] [OPTION...]`.

Prints CPU seconds on one thread, peak memory, and how the links compare with the shortest ones.
`--fastdp` also times FastDP, which must be built from github.com/uef-machine-learning/fastdp.
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from benchmarks.workloads import gaussians, images
from stsemi import STDP, density_peaks
from stsemi.arrays import Floats
from stsemi.geometry.density import DensityTree

Result = TypeVar("Result")

CHECKED_ROWS = 1000
FASTDP_README = {
    "num_neighbors": 20,
    "window": 50,
    "nndes_start": 0.2,
    "maxiter": 30,
    "endcond": 0.001,
}


def timed(name: str, work: Callable[[], Result]) -> Result:
    start = time.process_time()
    result = work()
    print(f"{name}: {time.process_time() - start:.1f} CPU seconds", flush=True)
    return result


def check_links(X: Floats, tree: DensityTree) -> None:
    """Compare a sample of links with the shortest ones under the same densities, by brute force."""
    ranked = np.argsort(-tree.rho, kind="stable")
    ordered = X[ranked]
    ranks = np.random.default_rng(1).integers(1, len(X), CHECKED_ROWS)
    shortest = np.array([cdist(ordered[[rank]], ordered[:rank]).min() for rank in ranks])
    found = tree.delta[ranked[ranks]]
    excess, share = found.sum() / shortest.sum() - 1, np.mean(found == shortest)
    print(f"links: {excess:.2%} longer in total; {share:.1%} are the shortest", flush=True)


def compare_accuracy(X: Floats, truth: np.ndarray, every: int) -> None:
    """ST-DP's accuracy on the unlabeled rows, if one row in `every` is labeled."""
    y = np.where(np.arange(len(X)) % every == 0, truth, -1)
    for approximate in (True, False):
        labels = STDP(approximate=approximate).fit(X, y).transduction_
        print(f"ST-DP, {approximate=}: {np.mean((labels == truth)[y == -1]):.2%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int)
    parser.add_argument("features", type=int, nargs="?", default=21)
    parser.add_argument("--exact", action="store_true", help="also time the exact tree")
    parser.add_argument("--fastdp", action="store_true", help="also time FastDP")
    parser.add_argument("--accuracy", action="store_true", help="also fit ST-DP on both trees")
    args = parser.parse_args()
    threadpool_limits(1)

    X, _ = gaussians(args.rows) if args.features == 21 else images(args.rows, args.features)
    tree = timed("approximate", lambda: density_peaks(X, approximate=True))
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit
    print(f"peak memory: {peak / 1e6:.0f} MB", flush=True)
    check_links(X, tree)
    if args.exact:
        exact = timed("exact", lambda: density_peaks(X))
        excess = tree.delta.sum() / exact.delta.sum() - 1
        share = np.mean(tree.parent == exact.parent)
        print(f"against the exact tree: links {excess:.2%} longer; {share:.1%} of parents equal")
    if args.fastdp:
        from fastdp import fastdp

        timed("FastDP with its defaults", lambda: fastdp(X, 3))
        timed("FastDP as in its README", lambda: fastdp(X, 3, **FASTDP_README))
    if args.accuracy:
        # `gaussians` hides most labels, so its draws are repeated here.
        random = np.random.default_rng(0)
        random.normal(size=(args.rows, 21))
        compare_accuracy(X, random.integers(3, size=args.rows), every=10)


if __name__ == "__main__":
    main()
