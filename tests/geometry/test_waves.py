import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stsemi.geometry.density import waves


def as_lists(parent, visited):
    return [wave.tolist() for wave in waves(np.array(parent), np.array(visited))]


def test_waves_worked_on_paper():
    #     3
    #   1   5
    #  0 2   4      Only row 0 is visited at first.
    #     6
    visited = np.arange(7) == 0
    assert as_lists([1, 3, 1, -1, 5, 3, 2], visited) == [[1], [3], [2, 5], [4, 6]]


def test_no_waves_when_all_or_none_are_visited():
    assert as_lists([-1, 0, 1], [True] * 3) == as_lists([-1, 0, 1], [False] * 3) == []


def test_a_deep_chain_gives_a_wave_a_row():
    rows = np.arange(20_000)
    expected = [*range(9_999, -1, -1), *range(10_001, 20_000)]
    assert as_lists(rows - 1, rows == 10_000) == [[row] for row in expected]


@given(seed=st.integers(0, 10**6), n_rows=st.integers(1, 40))
def test_waves_equal_a_walk_over_sets(seed, n_rows):
    random = np.random.default_rng(seed)
    ranked = random.permutation(n_rows)
    parent = np.full(n_rows, -1)
    parent[ranked[1:]] = ranked[random.integers(np.arange(1, n_rows))]
    visited = random.random(n_rows) < 0.2

    seen, expected = set(np.flatnonzero(visited)), []
    while wave := {parent[row] for row in seen} - seen - {-1}:
        expected.append(sorted(wave))
        seen |= wave
    while wave := {row for row in range(n_rows) if parent[row] in seen} - seen:
        expected.append(sorted(wave))
        seen |= wave

    visited.flags.writeable = False
    assert [wave.tolist() for wave in waves(parent, visited)] == expected
