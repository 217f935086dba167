"""Refusing a fit that cannot fit in memory, before it starts."""

from pathlib import Path

import numpy as np
import psutil
from sklearn.semi_supervised import LabelPropagation, LabelSpreading

from stsemi.algorithms.gram import MAX_GRAM_ROWS, gram_gamma
from stsemi.algorithms.preparation import MAX_CATEGORIES
from stsemi.data.dataset import Dataset
from stsemi.experiment.method import Method

#: The fold, its preparation, the method's input, L, and the classifier's own copy.
_COPIES = 6
#: Of all rows, of L in its own order, and of the rows that the final fit takes.
_KERNEL_MATRICES = 3
#: A smaller need is not worth asking the system about.
_NEGLIGIBLE = 50e6


def available_bytes() -> int:
    """The least of the free memory, the container's limit and the process's limit."""
    limits = [psutil.virtual_memory().available]
    for file in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        if Path(file).is_file() and (limit := Path(file).read_text().strip()).isdigit():
            limits.append(int(limit))
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        if (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            limits.append(address_space - process.memory_info().vms)
    return min(limits)


def held_bytes() -> int:
    return psutil.Process().memory_info().rss


def _has_matrices(method: Method, rows: int) -> bool:
    if rows > MAX_GRAM_ROWS or method.classifier is None:
        return False
    # The rows are not prepared yet; any near the origin stand for them.
    return gram_gamma(method.classifier.build(0), np.zeros((1, 1))) is not None


def check_memory(dataset: Dataset, train_share: float, method: Method) -> None:
    """Raise `MemoryError` if what the method is known to allocate exceeds what is available."""
    rows = round(len(dataset.distinct_rows) * train_share)
    categories = np.nan_to_num(dataset.X[:, dataset.nominal]).max(axis=0) + 1
    width = int((~dataset.nominal).sum() + np.minimum(categories, MAX_CATEGORIES).sum())
    needed, way_out = 8 * _COPIES * rows * width, "Use fewer rows or columns ('drop')"
    is_graph = issubclass(method.algorithm.load(), LabelPropagation | LabelSpreading)
    if is_graph and method.algorithm.params.get("kernel", "rbf") == "rbf":
        needed += 2 * 8 * rows**2
        way_out = "Its RBF kernel is an n×n matrix: use params {kernel: knn} or label-spreading"
    elif (matrices := _KERNEL_MATRICES * 8 * rows**2) > _NEGLIGIBLE and _has_matrices(method, rows):
        needed += max(0, matrices - held_bytes())  # a worker reuses those of its earlier fits
        way_out = "Most of that is the SVM's kernel matrix: use params {gamma: scale}"
    if needed > _NEGLIGIBLE and needed > (available := available_bytes()):
        raise MemoryError(
            f"refused: {rows:,} rows × {width:,} features need about {needed / 1e9:.1f} GB of "
            f"memory, and {available / 1e9:.1f} GB are available. {way_out}, or fewer --jobs."
        )
