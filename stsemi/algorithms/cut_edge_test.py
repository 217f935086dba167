"""The cut-edge test: which of a batch's labels agree with their neighbourhood."""

from collections.abc import Callable
from statistics import NormalDist

from stsemi.algorithms.parameters import check_share
from stsemi.algorithms.sharing import shared
from stsemi.algorithms.state import Batch, State
from stsemi.arrays import Bools, Floats
from stsemi.errors import unknown_name
from stsemi.geometry.cut_edges import cut_edge_statistic

#: Which values of the statistic u let a row in, given the normal quantile z.
REGIONS: dict[str, Callable[[Floats, float], Bools]] = {
    "left": lambda u, z: u <= -z,
    "two-sided": lambda u, z: abs(u) >= z,
    "not-right": lambda u, z: u < z,
    "negative": lambda u, z: u < 0,
}


def check_test(alpha: float, accept: str) -> None:
    """Raise `ValueError` unless these describe a test."""
    check_share(alpha, "alpha")
    if accept not in tuple(REGIONS):
        raise ValueError(unknown_name("accept region", accept, REGIONS))


def passing(state: State, batch: Batch, tail: float, accept: str) -> Batch:
    """The rows that pass in the graph over L and the batch. `tail` is one tail's probability."""
    graph = state.with_batch(batch)
    u = shared(lambda: cut_edge_statistic(*graph), "cut edges", *graph)
    return batch.keep(REGIONS[accept](u, -NormalDist().inv_cdf(tail)))
