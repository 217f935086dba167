import json
from html.parser import HTMLParser
from urllib.parse import unquote

import pytest
from click.testing import CliRunner

from stsemi.build_report import build_report
from stsemi.cli import main
from stsemi.report.wording import View


class Tags(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.found = []
        self.text = ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, tag, attribute):
        return [attributes[attribute] for name, attributes in self.found if name == tag]


def report(*arguments):
    return CliRunner().invoke(main, ["report", *map(str, arguments)])


def test_the_page_is_self_contained_and_names_stay_text(experiment, tmp_path):
    name = '"><script>alert(1)</script>'
    results = experiment(
        title=name,
        datasets=["iris", name],
        classifiers=[name],
        algorithms=["supervised", name, "x"],
    )
    result = report(results.folder, "--out", tmp_path / "my #1.html")
    assert result.exit_code == 0, result.output
    page = Tags(tmp_path / "my #1.html")
    assert "script" not in {tag for tag, _ in page.found}
    assert name in page.text
    assert [source[:15] for source in page.values("img", "src")] == ["data:image/png;"] * 4
    anchors = {f"#{attributes['id']}" for _, attributes in page.found if "id" in attributes}
    for link in page.values("a", "href"):
        assert link in anchors or (tmp_path / unquote(link)).is_file()


def test_damaged_experiments_do_not_stop_the_others(experiment, tmp_path):
    experiment("sound", score=lambda fit: None if fit["algorithm"] == "st-dp" else 71.25)
    (experiment("cut").folder / "manifest.json").write_text("{")
    (experiment("hollow").folder / "manifest.json").write_text(json.dumps({"format_version": 1}))
    result = report(tmp_path)
    assert result.exit_code == 1
    text = Tags(tmp_path / "report.html").text
    assert text.count("Left out") == result.stderr.count("Left out") == 2
    assert "71.25" in text
    assert text.count("ValueError: <no> luck") == 1


def test_verdicts_come_first_and_each_map_comes_once(experiment, tmp_path):
    wu = {"published": "wu2018", "blocks": "folds", "folds": 10, "classifiers": ["svm"]}
    experiment("table3", datasets=["gauss50"], **wu)
    experiment("mine", datasets=["gauss50", {"name": "iris", "path": "mine.csv"}])
    chapters = build_report(tmp_path, View(parts=["verdicts", "scores", "data"])).chapters
    assert [chapter.name for chapter in chapters] == ["Verdicts", "table3", "mine", "Data"]
    tree, maps = [plot for part in chapters[-1].parts for plot in part.items]
    assert tree.name == "wu figure 2"
    assert [axes.get_title() for axes in maps.draw().axes] == ["gauss50: 2,000 rows, unscaled"]


def test_the_papers_come_in_their_order_with_wus_figure_4(experiment, tmp_path):
    for name in ("a", "liu-minmax", "liu-table1"):
        experiment(name)
    experiment("fig5", datasets=["iris", "waveform", "banknote", "gauss50x", "gauss50"])
    *chapters, data = build_report(tmp_path, View(parts=["data"])).chapters
    assert [chapter.name for chapter in chapters] == ["fig5", "liu-table1", "liu-minmax", "a"]
    assert [plot.name for plot in data.parts[0].items] == ["wu figure 4", "maps 1"]


def test_the_page_opens_with_who_leads_and_who_hurts(experiment):
    levels = {"supervised": 70, "st-dp": 73, "st-de": 68.5}
    results = experiment(
        datasets="abcdefgh", algorithms=list(levels), score=lambda fit: levels[fit["algorithm"]]
    )
    assert report(results.folder, "--part", "findings", "--part", "scores").exit_code == 0
    page = Tags(results.folder / "report.html")
    assert "The highest mean accuracy with KNN, 73.00%, goes to ST-DP." in page.text
    assert "ST-DP is significantly better than Supervised and ST-DE (" in page.text
    assert "by how many points: ST-DE (-1.50)." in page.text
    tags = [tag for tag, _ in page.found]
    assert tags.index("img") < tags.index("table")
    tints = [attributes.get("style") for tag, attributes in page.found if tag == "td"]
    assert tints[1:4] == [
        None,
        *(f"background: rgb({c})" for c in ("0 114 178 / 0.24", "213 94 0 / 0.12")),
    ]


def test_the_findings_on_many_methods_name_few_of_them(experiment):
    levels = {"mine": 80, "supervised": 70} | {f"rival-{n}": 69 - n for n in range(8)}
    results = experiment(
        datasets="abcdefghijkl", algorithms=list(levels), score=lambda fit: levels[fit["algorithm"]]
    )
    text = report(results.folder, "--format", "markdown", "--part", "findings").stdout
    assert "mine is significantly better than all others (" in text
    assert "8 of the 9 other methods are worse than Supervised" in text
    assert "rival-7 (-8.00), rival-6 (-7.00) and rival-5 (-6.00)." in text
    assert text.count("rival") == 3


def test_a_sweep_is_tested_point_by_point_only_on_request(experiment):
    algorithms = ["supervised", {"name": "st-dp", "params": {"percent": {"sweep": [1, 2]}}}]
    folder = experiment(algorithms=algorithms).folder
    whole = report(folder, "--format", "markdown").stdout
    assert "Wilcoxon" not in whole
    assert "not a tuned result" in whole
    assert "Wilcoxon" in report(folder, "--format", "markdown", "--part", "tests").stdout


def test_one_part_as_markdown_in_another_metric(experiment):
    results = experiment(score=lambda fit: 70 + 2 * (fit["algorithm"] == "st-dp"))
    result = report(results.folder, "--format", "markdown", "--part", "gains", "--metric", "kappa")
    assert "kappa over Supervised" in result.stdout
    assert "**+2.00**" in result.stdout
    assert "Scores" not in result.stdout
    assert not (results.folder / "report.html").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--metric", "f1"], "macro_f1"),
        (["--control", "st-dq"], "did you mean 'st-dp'"),
        (["--metric", "time"], "store.sqlite"),
        (["--width", "8.5"], "in points"),
        (["--out", "folds.csv"], "would replace the input"),
        (["--format", "text", "--part", "times"], "no table"),
    ],
)
def test_bad_input_is_named(experiment, monkeypatch, options, message):
    monkeypatch.chdir(experiment().folder)
    result = report(".", *options)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_folder_without_results_is_bad_input(tmp_path):
    assert report(tmp_path).exit_code == 2


def test_progress_leaves_out_the_reading_of_shipped_data(experiment, monkeypatch):
    monkeypatch.setattr("stsemi.cli.options._LINE_SECONDS", 0)
    result = report(experiment(datasets=["glass"]).folder)
    assert result.exit_code == 0, result.output
    assert "reading" not in result.stderr


def test_a_long_report_shows_its_progress(experiment, tmp_path, monkeypatch):
    monkeypatch.setattr("stsemi.cli.options._LINE_SECONDS", 0)
    for name in "abcdef":
        experiment(name)
    assert "tables and tests: 83%" in report(tmp_path, "--format", "text", "--part", "gains").stderr
