"""Score files that could be ranked the wrong way round, and names that could be drawn alike."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from stsemi.cli import main
from stsemi.report import figure_style

LONG = "dataset,method,{}\nx,low,0.1\nx,high,0.3\ny,low,0.2\ny,high,0.4\n"
WIDE = "dataset,low,high\nx,0.1,0.3\ny,0.2,0.4\n"


@pytest.fixture
def friedman(tmp_path):
    def run(text, *options, name="s.csv"):
        (tmp_path / name).write_bytes(text.encode())
        arguments = ["friedman", str(tmp_path / name), "--format", "json", *options]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    return run


def ranked(outcome):
    assert outcome.exit_code == 0, outcome.stderr
    return list(json.loads(outcome.stdout)[0]["mean_ranks"])


@pytest.mark.parametrize(
    ("text", "name"),
    [
        *((LONG.format(h), "s.csv") for h in ["error", "logLoss", "Time (s)", "RMSE", "Fehler"]),
        *((LONG.format(h), "s.csv") for h in ["1-accuracy", "1 - AUC", "inaccuracy", "acc_drop"]),
        *(
            (LONG.replace("\n", f",{cell}\n").replace(f"{{}},{cell}", f"value,{heading}"), "s.csv")
            for heading, cell in [("measure", "1-AUC"), ("what", "error")]
        ),
        (LONG.format("value"), "runtimes.csv"),
        (WIDE, "test_errors.csv"),
        (WIDE.replace("dataset", "error"), "s.csv"),
        (f"Table 2: test error\n\n{WIDE}", "s.csv"),
    ],
)  # fmt: skip
def test_the_direction_is_asked_for(friedman, text, name):
    outcome = friedman(text, name=name)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert "--lower-is-better or --higher-is-better" in outcome.stderr
    assert ranked(friedman(text, "--lower-is-better", name=name)) == ["low", "high"]
    assert ranked(friedman(text, "--higher-is-better", name=name)) == ["high", "low"]


@pytest.mark.parametrize("heading", ["Accuracy (%)", "macroF1", "test_roc_auc", "MCC", "G-mean"])
def test_a_known_score_needs_no_option(friedman, heading):
    assert ranked(friedman(LONG.format(heading), name="loss_study.csv")) == ["high", "low"]


@pytest.mark.parametrize("name", ["ms_thesis.csv", "real_time_results.csv", "time_series.csv"])
def test_a_harmless_file_name_needs_no_option(friedman, name):
    assert ranked(friedman(WIDE, name=name)) == ["high", "low"]


def test_one_option_does_not_turn_metrics_of_both_kinds(friedman):
    rows = "".join(f"{row},{m}\n" for row in LONG.split()[1:] for m in ("accuracy", "error"))
    text = f"dataset,method,value,metric\n{rows}"
    assert "choose one with --metric" in friedman(text, "--lower-is-better").stderr
    assert ranked(friedman(text, "--metric", "accuracy")) == ["high", "low"]
    assert ranked(friedman(text, "--metric", "error", "--lower-is-better")) == ["low", "high"]


def with_column(heading, first, second):
    return f"dataset,{heading},forest,mine\nx,{first},70,72.5\ny,{second},71,73.1\n"


@pytest.mark.parametrize("heading", ["n_samples", "# Features", "Instances", "num_classes"])
def test_a_fact_about_the_data_is_no_method(friedman, heading):
    text = with_column(heading, 150, 247)
    assert ranked(friedman(text)) == ["mine", "forest"]
    assert ranked(friedman(text, "--keep", heading)) == [heading, "mine", "forest"]
    turned = f"method,x,y\n{heading},150,247\nforest,70,71\nmine,72.5,73.1\n"
    assert ranked(friedman(turned)) == ["mine", "forest"]


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    "column",
    [("N", 150, 900), ("IR", 1.5, 9), ("size_mb", 0.4, 160.2), ("time", 60.5, 80.2), ("sd", 1, 2)],
)
def test_a_method_unlike_the_rest_is_asked_about(friedman, column, turned):
    text, heading = with_column(*column), column[0]
    if turned:
        text = "method,x,y\n{},{},{}\nforest,70,71\nmine,72.5,73.1\n".format(*column)
    outcome = friedman(text)
    assert outcome.exit_code == 2
    assert f": {heading!r} may hold" in outcome.stderr
    assert ranked(friedman(text, "--ignore", heading)) == ["mine", "forest"]
    assert heading in ranked(friedman(text, "--keep", heading))


@pytest.mark.parametrize("column", [("focal loss", 60.5, 61), ("random", 40.2, 39.7)])
def test_a_weak_or_oddly_named_method_is_ranked(friedman, column):
    assert ranked(friedman(with_column(*column))) == ["mine", "forest", column[0]]


@pytest.mark.parametrize("name", ["seeds", "splits", "run"])
def test_a_data_set_may_have_the_name_of_a_repeat_column(friedman, name):
    outcome = friedman(f"method,iris,{name},wine\nlow,90,81,70\nhigh,95,88,75\n")
    assert ranked(outcome) == ["high", "low"]
    assert json.loads(outcome.stdout)[0]["n_blocks"] == 3


def drawn_labels(friedman, monkeypatch, folder, names):
    figures = []
    monkeypatch.setattr(
        figure_style, "save_figure", lambda figure, stem, writer: figures.append(figure) or []
    )
    friedman(f"dataset,{','.join(names)}\nx,5,4,3\ny,6,5,4\n", "--diagrams", str(folder))
    return [text.get_text() for text in figures[0].axes[0].get_yticklabels()]


def test_long_names_keep_what_tells_them_apart(friedman, monkeypatch, tmp_path):
    names = [f"RandomForest(n_estimators={n} max_depth=None)" for n in (100, 300, 500)]
    assert drawn_labels(friedman, monkeypatch, tmp_path, names) == names
    assert (
        len(set(figure_style.figure_labels([f"{'x' * 200}{n}{'x' * 200}" for n in range(3)]))) == 3
    )


def test_without_its_font_a_name_is_spelled_out(friedman, monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(figure_style, "_FONTS", ["DejaVu Sans"])
    monkeypatch.setattr(figure_style, "_drawable", figure_style._drawable.__wrapped__)
    figure_style._warn_about_fonts.cache_clear()
    labels = drawn_labels(friedman, monkeypatch, tmp_path, ["森", "木", "Łódź"])
    assert labels == ["[U+68EE]", "[U+6728]", "Łódź"]
    assert caplog.text.count("install the font Noto Sans CJK JP") == 1


def test_redirected_output_is_utf_8_whatever_the_code_page(tmp_path):
    (tmp_path / "s.csv").write_bytes("dataset,a,b,森\nx,1,2,3\ny,4,5,6\n".encode())
    command = [sys.executable, "-m", "stsemi", "friedman", tmp_path / "s.csv"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    text = subprocess.run(command, env=environment, capture_output=True, check=True).stdout.decode()
    assert "χ²(2) = 4.000" in text
    assert "森" in text


@pytest.mark.parametrize(
    "error", [MemoryError(), ImportError("x.so: failed to map segment from shared object")]
)
def test_a_lack_of_memory_is_a_message(friedman, monkeypatch, error):
    def fail(*arguments):
        raise error

    monkeypatch.setattr("stsemi.report.friedman.sources.analyse_paths", fail)
    outcome = friedman(WIDE)
    assert outcome.exit_code == 1
    assert outcome.stderr.startswith("Error: out of memory.")
