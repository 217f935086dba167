"""`make` in examples/paper gives all that its skeleton inputs."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from stsemi.cli import main

EXAMPLE = Path(__file__).parents[1] / "examples/paper"


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_a_cut_down_paper_builds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("Makefile", "paper.tex", "vote.py"):
        shutil.copy(EXAMPLE / name, tmp_path)
    for config in EXAMPLE.glob("*.yaml"):
        datasets = "[glass]" if config.stem == "unseen" else "[iris, wine]"
        text = re.sub(r"(?m)^datasets:.*", f"datasets: {datasets}", config.read_text("utf-8"))
        text = re.sub(r"sweep: \[([^,]+), .*?([^ ]+)\]", r"sweep: [\1, \2]", text)  # the two ends
        (tmp_path / config.name).write_text(text, "utf-8")

    # The Makefile's commands, with those of stsemi in this process to save their start-up time.
    target = "paper.pdf" if shutil.which("pdflatex") else "generated"
    dry_run = ["make", "--dry-run", "--no-print-directory", target, "STSEMI=stsemi"]
    commands = subprocess.check_output([*dry_run, "OPTIONS=--repeats 2 --jobs 1"], text=True)
    for command in commands.replace("\\\n", "").splitlines():
        if not command.startswith("stsemi "):
            subprocess.run(command, shell=True, check=True)
            continue
        arguments, _, output = command.partition(" > ")
        if arguments.startswith("stsemi run") and "comparison" not in arguments:
            arguments += " --debug"  # no worker and no store, which only the run times need
        done = CliRunner().invoke(main, shlex.split(arguments)[1:], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        if output:
            Path(output).write_text(done.stdout, "utf-8")

    skeleton = (EXAMPLE / "paper.tex").read_text("utf-8")
    inputs = re.findall(r"\\input\{(.*?)\}", skeleton)
    pieces = "".join((tmp_path / f"{name}.tex").read_text("utf-8") for name in inputs)
    labels = re.findall(r"\\label\{(.*?)\}", skeleton + pieces)
    assert sorted(labels) == sorted(set(re.findall(r"\\ref\{(.*?)\}", skeleton)))
    assert "share: tuned over 0.6 and 1" in pieces
    assert "by label noise in L" in pieces
    assert "by share of unlabeled rows used" in pieces
    assert "by number of unseen classes" in pieces
    assert "Bayesian signed-rank test" in pieces
    if target == "paper.pdf":
        assert not re.search("Overfull|undefined", (tmp_path / "paper.log").read_text("latin-1"))
