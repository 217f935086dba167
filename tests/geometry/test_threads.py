import logging
import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from stsemi.algorithms.st_dp_nf import natural_neighbors
from stsemi.algorithms.st_opf import optimum_path_forest
from stsemi.geometry.distances import THREADS_FROM, map_blocks


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def run(work):
    return list(map_blocks(work, range(4), pairs=THREADS_FROM, stage="test"))


def test_a_process_held_to_one_thread_starts_none():
    with threadpool_limits(1):
        assert set(run(lambda _: threading.current_thread())) == {threading.current_thread()}


def test_the_blas_lends_its_threads_and_gets_them_back_even_after_an_error():
    both_running = threading.Barrier(2, timeout=30)

    def work(block):
        both_running.wait()
        return block, blas_threads()

    with threadpool_limits(2):
        if blas_threads() != {2}:
            pytest.skip("this BLAS has no threads to lend")
        assert run(work) == [(block, {1}) for block in range(4)]
        with pytest.raises(ZeroDivisionError):
            run(lambda block: 1 / block)
        assert blas_threads() == {2}


def test_the_quadratic_searches_report_progress(monkeypatch, caplog):
    monkeypatch.setattr("stsemi.geometry.distances.PROGRESS_FROM", 0)
    monkeypatch.setattr("stsemi.geometry.neighbors.DIRECT_WORK", 0)
    X = np.arange(30.0)[:, None]
    with caplog.at_level(logging.INFO):
        optimum_path_forest(X, X[:, 0] == 0)
        natural_neighbors(X)
    tenths = [f"optimum paths: {percent}%" for percent in range(10, 101, 10)]
    assert caplog.messages == [*tenths, "nearest rows: 100%"]
