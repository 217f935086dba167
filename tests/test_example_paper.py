"""`make` in examples/paper gives all that its skeleton inputs."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[1] / "examples/paper"


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_a_cut_down_paper_builds(tmp_path):
    for name in ("Makefile", "paper.tex", "vote.py"):
        shutil.copy(EXAMPLE / name, tmp_path)
    for config in EXAMPLE.glob("*.yaml"):
        text = re.sub(r"(?m)^datasets:.*", "datasets: [iris, wine]", config.read_text("utf-8"))
        (tmp_path / config.name).write_text(text, "utf-8")
    target = "paper.pdf" if shutil.which("pdflatex") else "generated"
    settings = [f"STSEMI='{sys.executable}' -m stsemi", "OPTIONS=--repeats 2 --jobs 1"]
    done = subprocess.run(["make", target, *settings], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    skeleton = (EXAMPLE / "paper.tex").read_text("utf-8")
    inputs = re.findall(r"\\input\{(.*?)\}", skeleton)
    pieces = "".join((tmp_path / f"{name}.tex").read_text("utf-8") for name in inputs)
    labels = re.findall(r"\\label\{(.*?)\}", skeleton + pieces)
    assert sorted(labels) == sorted(set(re.findall(r"\\ref\{(.*?)\}", skeleton)))
    assert "share: tuned over 0.6 and 1" in pieces
    assert "by label noise in L" in pieces
    if target == "paper.pdf":
        assert not re.search("Overfull|undefined", (tmp_path / "paper.log").read_text("latin-1"))
