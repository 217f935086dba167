"""The manual's examples run as typed, and its links lead somewhere, and it leaves nothing out."""

import json
import os
import re
import shutil
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest
from click.testing import CliRunner

import stsemi
from stsemi.cli import main
from stsemi.experiment.methods import algorithms

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("d*/*.md")]
SMALL_LEAGUE = "datasets: [glass, haberman, newthyroid]"


def examples(page):
    return re.findall(r"^```(bash|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", sorted(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    for folder in ("configs", "examples", "results"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.sqlite"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, blocks in groupby(examples(page), lambda example: example[0]):
        code = "\n".join(block for _, block in blocks)
        # The whole league would take a minute.
        code = code.replace("extends: league\nalgo", f"extends: league\n{SMALL_LEAGUE}\nalgo")
        shell = ["bash", "-euo", "pipefail"] if language == "bash" else [sys.executable]
        done = subprocess.run(
            [*shell, "-c", code], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True
        )
        assert done.returncode == 0, f"{code}\n{done.stderr.decode()}"


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_api_reference_has_each_public_name():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert set(re.findall(r"^::: stsemi\.(\w+)$", page, re.M)) == set(stsemi.__all__)


def test_the_notebook_is_stored_without_outputs():
    notebook = json.loads((ROOT / "examples/new_method.ipynb").read_text("utf-8"))
    assert not any(cell.get("outputs") for cell in notebook["cells"])


@pytest.mark.parametrize("command", main.list_commands(None))
def test_help_has_an_example(command):
    assert f"  stsemi {command}" in CliRunner().invoke(main, [command, "--help"]).stdout


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "stsemi", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "click" in imports
    assert not re.search(r"numpy|pydantic|rich", imports)


def test_the_league_has_every_method():
    league = stsemi.read_results(ROOT / "results/league")
    assert set(algorithms()) <= set(league.summary.algorithm)
    assert not len(league.failed)
