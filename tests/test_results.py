"""`stsemi.read_results` and the `Results` that it gives."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

import stsemi
from stsemi.cli import main
from stsemi.errors import InputError

RELEASED = Path(__file__).parent / "released/4b72e8f/small"


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False).stdout


def test_format_1_opens_whole_and_outlives_its_folder(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "gone")
    printed = json.loads(command("friedman", folder, "--control", "st-dp", "--format", "json"))
    command("report", folder, "--out", tmp_path / "command/page.html")
    results = stsemi.read_results(str(folder))
    shutil.rmtree(folder)

    for name in ("folds", "summary", "pseudo_labels"):
        stored = pd.read_csv(RELEASED / f"{name}.csv", keep_default_na=False, dtype={"class": str})
        numbers = stored.select_dtypes("number").columns
        assert [column for column in getattr(results, name) if column in stored] == list(stored)
        pd.testing.assert_frame_equal(getattr(results, name)[numbers], stored[numbers])
    assert len(results.times) == 9
    assert "fit time (ms)" in results.table("times")
    for format, file in {"markdown": "table.md", "latex": "table.tex"}.items():
        tables = (results.table(format=format), (RELEASED / file).read_text(encoding="utf-8"))
        ours, released = (re.findall(r"\d+\.\d+", table) for table in tables)
        assert ours == released != []
    assert [test.to_dict() for test in results.tests(control="st-dp")] == printed
    page = results.report(tmp_path / "python/page.html").read_bytes()
    assert page == (tmp_path / "command/page.html").read_bytes()
    assert "54 fits" in repr(results)
    assert str(folder) not in repr(results) + results._repr_html_() + page.decode()


def test_scores_gains_and_their_figures_agree(experiment, tmp_path):
    def score(fit):
        gain = {"a": 1, "b": 4}[fit["dataset"]] * (fit["algorithm"] == "st-dp")
        return 80 - 100 * fit["noise"] + gain

    results = stsemi.read_results(experiment(noise={"sweep": [0.0, 0.2]}, score=score).folder)
    assert results.scores().loc["b", "knn", 0.2].to_dict() == {"supervised": 60, "st-dp": 64}
    assert results.gains()["st-dp"].tolist() == [1, 4, 1, 4]
    _, dots, mean = results.gain_figures()["gain-dots-knn-noise-0.2"].axes[0].lines
    assert (list(dots.get_xdata()), list(mean.get_xdata())) == ([1, 4], [2.5])
    figure = results.sweep_figures()["sweep-knn"]
    assert isinstance(figure, Figure)
    assert list(figure.axes[1].lines[1].get_ydata()) == [84, 64]
    assert figure._repr_png_().startswith(b"\x89PNG")
    figure.savefig(tmp_path / "mine.pdf")
    assert b"/Type3" not in (tmp_path / "mine.pdf").read_bytes()


def test_a_test_gives_its_numbers(experiment):
    levels = {"supervised": 70, "st-fcm": 71, "st-dp": 73}
    made = experiment(
        datasets="abcdefgh", algorithms=list(levels), score=lambda fit: levels[fit["algorithm"]]
    )
    [test] = stsemi.Results(made).tests(control="supervised")
    assert test.chi2 == 16
    assert test.ranks.loc["st-dp"].tolist() == [1, 73]
    assert test.pairs.iloc[0].tolist() == [
        "supervised",
        "st-dp",
        0,
        0,
        8,
        2 / 256,
        4 / 256,
        4 / 256,
        "st-dp",
    ]
    assert "χ²(2) = 16.000" in repr(test)
    assert "trial: KNN" in test.diagram().get_suptitle()


def test_names_stay_text_in_a_notebook(experiment):
    name = "<script>x</script>"
    results = stsemi.Results(experiment(title=name, algorithms=["supervised", name]))
    for shown in (results, *results.tests()):
        assert "<script>" not in shown._repr_html_()
        assert "&lt;script&gt;" in shown._repr_html_()


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda results: results.tests(), "`drop_incomplete=True` leaves out"),
        (lambda results: results.tests(control="st-dq"), "did you mean 'st-dp'"),
        (lambda results: results.tests(blocks="fold"), "did you mean 'folds'"),
        (lambda results: results.scores("f1"), "macro_f1"),
        (lambda results: results.table(format="tex"), "latex"),
        (lambda results: results.table("times"), "no table"),
        (lambda results: results.gains(), "need supervised"),
        (lambda results: results.report("trial/folds.csv", force=True), "`out` would replace"),
        (lambda results: stsemi.read_results("."), "in it: trial"),
    ],
)
def test_errors_name_no_flag(experiment, tmp_path, monkeypatch, use, message):
    def score(fit):
        return None if (fit["dataset"], fit["algorithm"]) == ("a", "st-dp") else 70

    monkeypatch.chdir(tmp_path)
    results = stsemi.read_results(experiment(algorithms=["st-dp", "st-de"], score=score).folder)
    assert len(results.failed) == 3
    with pytest.raises(InputError, match=message) as caught:
        use(results)
    assert "--" not in str(caught.value)
