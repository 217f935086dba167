from dataclasses import replace

import numpy as np
import pytest
from sklearn.semi_supervised import LabelSpreading

from stsemi.data.dataset import Dataset
from stsemi.experiment.methods import EstimatorSpec, MethodSpec
from stsemi.experiment.workers import memory

Y = np.arange(100) % 2


def test_a_fit_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**9)
    big = Dataset(np.zeros((20_000, 1)), np.tile(Y, 200), ("a", "b"), ("x",), np.array([False]))
    spreading = EstimatorSpec("sklearn.semi_supervised:LabelSpreading", {})
    with pytest.raises(MemoryError, match=r"6\.4 GB.*1\.0 GB.*kernel: knn"):
        memory.check_memory(memory.memory_need(big, 1, MethodSpec(spreading)))
    for sparse in (
        replace(spreading, params={"kernel": "knn"}),
        EstimatorSpec(LabelSpreading("knn"), {}),
    ):
        memory.check_memory(memory.memory_need(big, 1, MethodSpec(sparse)))


@pytest.mark.parametrize(
    ("line", "mount", "limit", "none", "used"),
    [
        ("0::", "", "memory.max", "max", "anon"),
        ("4:cpu,memory:", "memory", "memory.limit_in_bytes", 2**63 - 4096, "total_rss"),
    ],
)
def test_the_limit_of_a_cgroup_above_ours_counts(lab, line, mount, limit, none, used):
    lab.write("proc/self/cgroup", f"5:pids:/other\n{line}/slurm/job/step\n")
    for group, size in {
        "slurm": 9000,
        "slurm/job": 1000,
        "slurm/job/step": none,
        "other": 5,
    }.items():
        lab.write(f"sys/fs/cgroup/{mount}/{group}/{limit}", f"{size}\n")
        lab.write(f"sys/fs/cgroup/{mount}/{group}/memory.stat", f"file 600\n{used} 300\n")
    assert min(memory.cgroup_free_bytes(lab.folder)) == 700


@pytest.mark.parametrize(("gigabytes", "jobs"), [({0.1, 2.8}, 3), ({9.9}, 1), ({1.5, 50}, 5)])
def test_jobs_are_counted_together(monkeypatch, gigabytes, jobs):
    monkeypatch.setattr(memory, "shared_bytes", lambda: 10**10)
    assert memory.jobs_that_fit({int(size * 1e9) for size in gigabytes}) == jobs


@pytest.mark.real_workers
def test_jobs_take_turns_where_the_memory_holds_only_one(lab, monkeypatch):
    monkeypatch.setattr(memory, "_WORKER_BYTES", 1)
    monkeypatch.setattr(memory, "shared_bytes", lambda: 30_000)  # a fit on iris needs 19,200
    lab.puppet()
    assert lab.run("--jobs", "3").exit_code == 0
    assert len(set(lab.fitting_pids())) == 1
