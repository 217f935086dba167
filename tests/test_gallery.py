"""The manual's figures are those that the gallery's scripts draw from today's code and results."""

import runpy
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from matplotlib.testing.compare import compare_images

ROOT = Path(__file__).parent.parent
SCRIPTS = sorted(ROOT.glob("examples/gallery/*.py"))
FIGURES = ROOT / "docs/figures"
#: The root mean square difference, of 255. It allows for rounding, but not for one moved marker.
TOLERANCE = 0.2


@pytest.fixture
def difference(tmp_path, monkeypatch):
    """Runs a script, and describes how its figure differs from the committed one, if it does."""
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")

    def compare(script):
        with plt.style.context("default"):
            runpy.run_path(str(script))
        name = f"{script.stem}.png"
        return compare_images(str(FIGURES / name), str(tmp_path / name), TOLERANCE)

    yield compare
    plt.close("all")


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_the_figure_is_up_to_date(script, difference):
    assert difference(script) is None, "If the change is intended, run `make figures`."


def test_one_accuracy_that_changes_by_half_a_point_is_noticed(tmp_path, difference):
    for folder in ("examples/gallery", "results/verdicts"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    cells = pd.read_csv("results/verdicts/cells.csv")
    cells.loc[0, "ours"] += 0.5
    cells.to_csv("results/verdicts/cells.csv")
    assert difference(tmp_path / "examples/gallery/published.py") is not None


def test_the_gallery_shows_each_figure_with_its_script():
    page = (ROOT / "docs/gallery.md").read_text("utf-8")
    assert {path.stem for path in FIGURES.glob("*.png")} == {script.stem for script in SCRIPTS}
    for script in SCRIPTS:
        assert f"(figures/{script.stem}.png)" in page
        assert f'--8<-- "examples/gallery/{script.name}"' in page
