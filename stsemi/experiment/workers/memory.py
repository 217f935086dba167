"""Estimating the memory of a fit, to limit the number of jobs and to refuse a fit too large."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import numpy as np
import psutil
from sklearn.semi_supervised import LabelPropagation, LabelSpreading

from stsemi.data.dataset import Dataset
from stsemi.encoding import DATE_WIDTH, MAX_CATEGORIES, N_SVD_COMPONENTS
from stsemi.experiment.methods import MethodSpec
from stsemi.experiment.task import MemoryNeed

#: Copies of the training set: raw, preprocessed, the method's input, and the classifier's.
_COPIES = 6
#: A smaller need is not worth asking the system about.
_NEGLIGIBLE = 50e6
#: A worker with its libraries, and the caches of a fit, which do not grow with the data.
_WORKER_BYTES = 400_000_000
#: By the controller's name in /proc/self/cgroup, which is empty in version 2: the mount, the
#: limit's file, and the entry of memory.stat for what is used and cannot be dropped.
_CGROUPS = {
    "": ("sys/fs/cgroup", "memory.max", "anon"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"),
}


class TooLargeError(MemoryError):
    """A fit was refused before it started."""


def cgroup_free_bytes(root: Path = Path("/")) -> Iterator[int]:
    """The bytes left under the limit of this process's control group, and of each one above it."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, group = line.split(":", 2)
        for controller in _CGROUPS.keys() & controllers.split(","):
            mount, limit, used = _CGROUPS[controller]
            own = PurePosixPath(group.lstrip("/"))
            for folder in (root / mount / level for level in (own, *own.parents)):
                usage = {}
                with suppress(OSError):
                    usage = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                with suppress(OSError, ValueError):  # not mounted here, or "max"
                    yield int((folder / limit).read_text()) - int(usage.get(used, 0))


def shared_bytes() -> int:
    """The free memory that all jobs share."""
    return min([psutil.virtual_memory().available, *cgroup_free_bytes()])


def available_bytes() -> int:
    """The memory that this process can still allocate."""
    limits = [shared_bytes()]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        if (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            limits.append(address_space - process.memory_info().vms)
    return min(limits)


def memory_need(dataset: Dataset, train_share: float, method: MethodSpec) -> MemoryNeed:
    if method.candidates:
        return max(memory_need(dataset, train_share, one) for one in method.candidates)
    rows = round(len(dataset.distinct_rows) * train_share)
    kinds = list(dataset.kinds.values())
    categories = np.nan_to_num(dataset.X[:, np.equal(kinds, "category")]).max(axis=0) + 1
    width = kinds.count("number") + int(np.minimum(categories, MAX_CATEGORIES).sum())
    # A short text's terms take about as much room as its axes.
    width += DATE_WIDTH * kinds.count("date") + 2 * N_SVD_COMPONENTS * kinds.count("text")
    needed, advice = 8 * _COPIES * rows * width, "Use fewer rows or columns ('drop')"
    is_graph = issubclass(method.algorithm.load(), LabelPropagation | LabelSpreading)
    if (
        is_graph
        and (method.algorithm.object_params() | method.algorithm.params).get("kernel", "rbf")
        == "rbf"
    ):
        needed += 2 * 8 * rows**2
        advice = "Its RBF kernel is an n×n matrix: use params {kernel: knn} or label-spreading"
    return MemoryNeed(needed, advice)


def jobs_that_fit(needs: set[int]) -> int:
    """How many workers fit into memory, if each runs the largest fit that is not refused."""
    free = shared_bytes()
    largest = max((need for need in needs if need <= free), default=0)
    return max(1, free // (largest + _WORKER_BYTES))


def check_memory(need: MemoryNeed) -> None:
    """Refuse a fit if what the method is known to allocate exceeds what is available."""
    if need.size > _NEGLIGIBLE and need.size > (available := available_bytes()):
        raise TooLargeError(
            f"refused: it needs about {need.size / 1e9:.1f} GB of memory, and "
            f"{max(0, available) / 1e9:.1f} GB are available. {need.advice}."
        )
