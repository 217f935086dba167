import json

import numpy as np
import pytest

from stsemi.experiment.methods import algorithms
from stsemi.report.experiment import comparisons
from stsemi.report.figure_style import file_stems, method_styles, series_style
from stsemi.report.score_figures import sweep_plots, write_sweep_figures
from stsemi.report.wording import View
from stsemi.results import Results


def percent_sweep(values, name="st-dp"):
    return ["supervised", {"name": name, "params": {"percent": {"sweep": values}}}]


def test_lines_are_means_and_bands_are_the_sd_between_repeats(experiment):
    results = experiment(
        repeats=3,
        noise={"sweep": [0.2, 0.0]},
        score=lambda fit: 80 - 100 * fit["noise"] + fit["repeat"] + 5 * (fit["fold"] - 2),
    )
    _, plot = sweep_plots(results)
    figure = plot.draw()
    assert [axes.get_title() for axes in figure.axes] == ["a", "b"]
    np.testing.assert_allclose(figure.axes[0].lines[0].get_xydata(), [[0, 82], [0.2, 62]])
    band = figure.axes[0].collections[0].get_paths()[0].vertices
    assert set(band[:, 1].round(6)) == {81, 83, 61, 63}
    assert "± 1 SD between the means of 3 repeats" in plot.caption


@pytest.mark.parametrize("values", [[1, 2], ["x", "y"]])
def test_a_spread_stays_between_0_and_100(experiment, values):
    def score(fit):
        return 100 * ((fit["fold"] == 1) == (fit["algorithm"] == "st-dp"))

    _, plot = sweep_plots(experiment(algorithms=percent_sweep(values), score=score))
    axes = plot.draw().axes[0]
    assert tuple(axes.dataLim.intervaly) == pytest.approx((0, 100))
    assert axes.get_xlabel() == "percent of ST-DP"


@pytest.mark.parametrize(
    ("values", "scale"),
    [([0.1, 1, 10], "log"), ([1, 20, 40], "linear"), ([0, 1, 100], "linear"), (["x", 1], "linear")],
)
def test_the_axis_suits_the_values(experiment, values, scale):
    _, plot = sweep_plots(experiment(algorithms=percent_sweep(values)))
    assert plot.draw().axes[0].get_xscale() == scale


def test_two_sweeps_give_heat_maps_and_lines_for_each_value_of_the_shorter(experiment):
    def score(fit):
        percent = json.loads(fit["params"] or "{}").get("percent", 0)
        return 60 + percent - 100 * fit["noise"] + 4 * (fit["dataset"] == "b")

    results = experiment(
        algorithms=percent_sweep([1, 2, 3]), noise={"sweep": [0.0, 0.1]}, score=score
    )
    figures = Results(results).sweep_figures(titles=False)
    assert list(figures) == [
        name.format(mean)
        for mean in ("mean-", "")
        for name in ("heat-{}knn-st-dp", "sweep-{}knn-noise-0", "sweep-{}knn-noise-0.1")
    ]
    heat = figures["heat-mean-knn-st-dp"]
    assert heat.axes[0].collections[0].get_array().tolist() == [[63, 64, 65], [53, 54, 55]]
    assert [tick.get_text() for tick in heat.axes[0].get_yticklabels()] == ["0%", "10%"]
    assert heat.axes[0].get_xlabel() == "percent"
    assert not heat.get_suptitle()
    assert list(figures["sweep-mean-knn-noise-0.1"].axes[0].lines[1].get_ydata()) == [53, 54, 55]


def looks(experiment, algorithms, **options):
    results = Results(experiment(algorithms=algorithms, noise={"sweep": [0.0, 0.1]}))
    lines = results.sweep_figures(**options)["sweep-mean-knn"].axes[0].lines
    return {
        name: (line.get_color(), line.get_marker(), line.get_linewidth())
        for name, line in zip(algorithms, lines, strict=True)
    }


def test_a_method_keeps_its_look_and_fifteen_stay_apart(experiment):
    many = looks(experiment, ["supervised", "st-dp", *"abcdefghijklm"], control="c")
    assert len({colour for colour, *_ in many.values()}) == 15
    assert max(many, key=lambda name: many[name][2]) == "c"
    assert looks(experiment, ["mine", "st-dp"]).items() <= (
        looks(experiment, ["setred", "st-dp", "supervised", "mine"]).items()
    )


def test_only_the_users_latex_is_mathematics(experiment):
    algorithms = [
        {"name": "a", "display": "from $5 to $6"},
        {"name": "b", "display": "B-beta", "latex": r"B$_\beta$"},
        {"name": "c", "display": "C", "latex": r"\textsc{C}$^+$"},
        {"name": "d", "latex": r"$\unknown$"},
    ]
    results = Results(experiment(algorithms=algorithms, noise={"sweep": [0.0, 0.1]}))
    texts = results.sweep_figures()["sweep-knn"].legends[0].get_texts()
    assert [(text.get_text(), text.get_parse_math()) for text in texts] == [
        ("from $5 to $6", False),
        (r"B$_\beta$", True),
        ("C", False),
        ("d", False),
    ]


def test_files_stay_in_the_folder_and_have_the_same_bytes_each_time(experiment):
    results = experiment(
        datasets=[r"$\nonsense$"],
        classifiers=["../up"],
        algorithms=percent_sweep([0.1, 1, 10], name="_д$^$"),
        score=lambda fit: None,
    )
    paths = write_sweep_figures(results)
    assert paths == [results.folder / "sweep-up.pdf", results.folder / "sweep-up.png"]
    before = [path.read_bytes() for path in paths]
    assert [path.read_bytes() for path in write_sweep_figures(results)] == before
    legend = next(sweep_plots(results)).draw().legends[0]
    assert [text.get_text() for text in legend.get_texts()] == ["Supervised", "_д$^$"]


def test_names_that_differ_get_files_that_differ(tmp_path):
    stems = file_stems(tmp_path, ["a b", "A/b", "a-b-2", "数", "据"])
    assert [stem.name for stem in stems] == ["a-b", "a-b-2", "a-b-2-2", "figure", "figure-2"]


def test_many_series_look_different():
    assert len({(s["color"], s["marker"]) for s in map(series_style, range(77))}) == 77


@pytest.mark.parametrize("n_own", [3, 12, 24])
def test_24_methods_differ_in_colour_and_also_in_black_and_white(experiment, n_own):
    names = [*(f"mine-{n}" for n in range(n_own)), *algorithms()][:24]
    [comparison] = comparisons(experiment(algorithms=names, datasets="a", folds=2))
    styles = method_styles(comparison, View()).values()
    assert len({style["color"] for style in styles}) == len(names)
    assert len({(style["marker"], style["linestyle"]) for style in styles}) == len(names)
