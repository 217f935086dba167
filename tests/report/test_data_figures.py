from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.legend import Legend
from scipy.spatial.distance import pdist

from stsemi.cli import main
from stsemi.data.dataset import Dataset, Split
from stsemi.errors import InputError
from stsemi.report.data_figures import map_figure, project, tree_figure, wave_numbers
from stsemi.report.figure_style import save_figure


def dataset_of(X, y=None):
    X = np.asarray(X, float)
    y = np.arange(len(X)) % 2 if y is None else np.array(y)
    names = tuple(f"x{column}" for column in range(X.shape[1]))
    return Dataset(X, y, ("_a", "$b^$"), names, np.zeros(X.shape[1], bool))


@pytest.mark.parametrize("layout", ["classical", "stress"])
def test_the_map_keeps_the_distances_of_rows_that_lie_in_a_plane(layout):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 2)) @ rng.normal(size=(2, 6))
    plane = project(dataset_of(X), "d", "none", 40, layout=layout)
    np.testing.assert_allclose(pdist(plane.points), pdist(X))


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_least_stress_map_of_a_tetrahedron_is_a_square(unit):
    # With edges of 1, a side s has the error 4(s - 1)² + 2(s√2 - 1)², least at s = (2 + √2) / 4.
    corners = np.eye(4) / 2**0.5 + np.random.default_rng(0).normal(0, 1e-4, (4, 4))
    plane = project(dataset_of(corners * unit), "d", "none", 4, layout="stress")
    side = (2 + 2**0.5) / 4
    expected = [side] * 4 + [side * 2**0.5] * 2
    np.testing.assert_allclose(np.sort(pdist(plane.points)) / unit, expected, atol=0.01)
    assert plane.axis_names[0] == "non-classical scaling (stress 0.17)"


def test_too_many_rows_for_the_stress_layout_are_refused():
    with pytest.raises(InputError, match="at most 5,000 rows"):
        project(dataset_of(np.ones((5001, 3))), "d", "none", 9999, layout="stress")


def test_a_sample_keeps_rows_with_their_classes():
    plane = project(dataset_of([[row, 0] for row in range(100)]), "d", "none", 10)
    assert plane.title == "d: 10 of 100 rows, unscaled"
    assert (plane.points[:, 0] % 2 == plane.y).all()


def test_a_partition_folder_shows_each_row_once():
    splits = (Split(np.array([0, 1]), np.array([2])), Split(np.array([3, 4]), np.array([5])))
    stacked = replace(dataset_of([[0, 0], [1, 0], [2, 0]] * 2), splits=splits)
    assert project(stacked, "d", "none", 99).points[:, 0].tolist() == [0, 1, 2]


def test_waves_climb_and_then_descend():
    parent, labeled = np.array([-1, 0, 1, 0, 3]), np.array([False, False, True, False, False])
    assert wave_numbers(parent, labeled).tolist() == [2, 1, 0, 3, 4]


def test_the_trees_two_panels_have_the_same_limits(tmp_path):
    X = np.random.default_rng(0).normal(size=(30, 2))
    figure = tree_figure(project(dataset_of(X), "d", "none", 30))
    save_figure(figure, tmp_path / "tree", ["png"])
    np.testing.assert_allclose(figure.axes[0].viewLim, figure.axes[1].viewLim)


def test_arrows_point_at_the_nearest_denser_row():
    plane = project(dataset_of([[0, 0], [1, 0], [2, 0], [9, 0]]), "d", "none", 9)
    texts = tree_figure(plane, percent=50).axes[1].texts  # only the row at 1 has two neighbors
    arrows = {(text.xyann[0], text.xy[0]) for text in texts if not text.get_text()}
    assert arrows == {(0, 1), (2, 1), (9, 2)}


@pytest.mark.parametrize("X", [np.ones((70, 3)), [[1], [2], [np.nan], [4]]])
def test_degenerate_data_is_drawn(X):
    plane = project(dataset_of(X, [-1, 0] + [1] * (len(X) - 2)), "d", "standard", 99)
    for figure in (map_figure(plane), tree_figure(plane, labeled_ratio=1)):
        figure.draw_without_rendering()
        (legend,) = figure.findobj(Legend)
        labels = [text.get_text() for text in legend.get_texts()]
        assert labels[:3] == ["no label", "class _a", "class $b^$"]


def test_a_users_file_gives_only_the_format_asked_for(tmp_path):
    rows = "".join(f"{'ab'[row % 2]};{row * 7 % 11},5;{row % 5},25\n" for row in range(30))
    (tmp_path / "d.csv").write_text(f"kind;p;q\n{rows}")
    arguments = [str(tmp_path / "d.csv"), "--target", "kind", "--out", str(tmp_path / "m.png")]
    result = CliRunner().invoke(main, ["plot", "map", *arguments])
    assert result.exit_code == 0, result.output
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["d.csv", "m.png"]


@pytest.mark.parametrize("percent", ["2.5", "auto"])
def test_a_catalog_name_gives_both_formats(tmp_path, monkeypatch, percent):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["plot", "tree", "iris", "--rows", "8", "--percent", percent])
    assert result.stdout.split() == ["iris-tree.pdf", "iris-tree.png"]
    assert (tmp_path / "iris-tree.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["irsi"], "did you mean 'iris'"),
        (["absent.csv"], "no such file"),
        (["iris", "--out", "x.csv"], ".pdf or .png"),
        (["iris", "--target", "x"], "--target is for files"),
    ],
)
def test_bad_input_is_named(arguments, message):
    result = CliRunner().invoke(main, ["plot", "map", *arguments])
    assert result.exit_code == 2
    assert message in result.stderr
