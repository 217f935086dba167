"""The manual's examples print what it shows, its links lead somewhere, and it is complete."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import stsemi
from stsemi.cli import main
from stsemi.experiment.methods import algorithms

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("d*/**/*.md")])
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.M | re.S)
WORD = re.compile(r"\.\.\.|[-+−]?\w+(?:[-.,]\w+)*\*?|\S")  # ST-DP and +4.89* are one word each
END_OF_BLOCK = "=== end of block ==="
# The pages show last digits, and OpenBLAS's AVX-512 kernels round near-ties differently.
SAME_ROUNDING = {"OPENBLAS_CORETYPE": "Haswell"}
RUNNERS = {
    "bash": (["bash", "-euo", "pipefail", "-c"], f"echo '{END_OF_BLOCK}'"),
    "python": ([sys.executable, "-u", "-c"], f"print('{END_OF_BLOCK}')"),
}


def page_name(page):
    return page.relative_to(ROOT).as_posix()


def examples(markdown):
    """The blocks to run or to save, each with the `text` blocks that show its output."""
    found = []
    for language, file, code in BLOCK.findall(markdown):
        if file or language in RUNNERS:
            found.append(SimpleNamespace(language=language, file=file, code=code, shown=[]))
        elif language == "text":
            assert not found[-1].file, f"no command prints this:\n{code}"
            found[-1].shown.append(code)
    return found


def run_examples(markdown, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, group in groupby(examples(markdown), lambda e: None if e.file else e.language):
        group = list(group)
        if language is None:
            for example in group:
                (folder / example.file).write_text(example.code, "utf-8")
            continue
        command, mark = RUNNERS[language]
        code = f"\n{mark}\n".join(example.code for example in group)
        done = subprocess.run(
            [*command, code],
            cwd=folder,
            env=os.environ | SAME_ROUNDING | {"PATH": path, "PYTHONUTF8": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert done.returncode == 0, f"{code}\n{done.stdout}"
        for example, printed in zip(group, done.stdout.split(END_OF_BLOCK), strict=True):
            for shown in example.shown:
                assert is_part_of(shown, printed), f"{example.code}\nprints:\n{printed}"


def is_part_of(shown, printed):
    """Whether the output has these whole words in this order. `...` skips any words and lines."""
    parts = ["(.* )?" if word == "..." else re.escape(f"{word} ") for word in WORD.findall(shown)]
    return re.search(f" {''.join(parts)}", f" {' '.join(WORD.findall(printed))} ") is not None


WITH_EXAMPLES = [
    page for page in PAGES if re.search(r"```(bash|python|text)", page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=page_name)
def test_examples_print_what_the_page_shows(page, tmp_path):
    for folder in ("configs", "examples", "results"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.sqlite"))
    run_examples(page.read_text("utf-8"), tmp_path)


@pytest.mark.parametrize("shown", ["1.2", "b 1.25 a", "a b", "c", "a 1.2 ...", "a 1...", "...25 b"])
def test_a_wrong_output_on_a_page_is_noticed(shown, tmp_path):
    page = "```bash\necho a 1.25 b\n```\n```text\n{}\n```\n```bash\necho c\n```\n"
    run_examples(page.format("... a ... b ..."), tmp_path)
    with pytest.raises(AssertionError, match="prints"):
        run_examples(page.format(shown), tmp_path)


@pytest.mark.parametrize("shown", ["ST-DP ... +4.89*", "ST-DP-CEW +4.89", "ST-DP-CEW 4.89*"])
def test_a_part_of_a_name_or_number_is_no_match(shown):
    assert not is_part_of(shown, "ST-DP-CEW +4.89*")


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_api_reference_has_each_public_name():
    page = (ROOT / "docs/reference/api.md").read_text("utf-8")
    assert set(re.findall(r"^::: stsemi\.(\w+)$", page, re.M)) == set(stsemi.__all__)


@pytest.fixture(scope="module")
def command_reference():
    hook = runpy.run_path(ROOT / "scripts/site_commands.py")["on_page_markdown"]
    return hook((ROOT / "docs/reference/cli.md").read_text("utf-8"))


@pytest.mark.parametrize("command", [*main.list_commands(None), "plot map", "plot tree"])
def test_the_command_reference_has_each_option(command, command_reference):
    assert f"| `stsemi {command.split()[0]}` |" in command_reference
    section = command_reference.split(f"# stsemi {command}\n")[1].split("\n#")[0]
    printed = CliRunner().invoke(main, [*command.split(), "--help"]).stdout
    options = re.findall(r"^  (--[\w-]+)", printed, re.M)
    assert re.findall(r"^`(--[\w-]+).*\n:", section, re.M) == options


def test_the_command_reference_does_not_take_placeholders_for_html(command_reference):
    assert "&lt;target&gt;_source" in command_reference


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
