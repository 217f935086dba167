import html
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from stsemi.report.document import Section, TextTable, one_line
from stsemi.report.latex import document
from stsemi.report.render import render

names = st.text(
    st.characters(exclude_categories=["Cs"]) | st.sampled_from("*_|<`-1. "), max_size=99
)
needs_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def table_of(names):
    rows = [
        [name, *(f"{r}.{c:02} ± 1.00" for c in range(len(names)))] for r, name in enumerate(names)
    ]
    groups = ["", *(names[index // 3] for index in range(len(names)))]
    return TextTable(" ".join(names), ["name", *names], rows, names, best={(0, 1)}, groups=groups)


@settings(max_examples=30)
@given(st.lists(names, min_size=1, max_size=15))
def test_text_fits_the_terminal_and_loses_no_number(names):
    text = render([Section(names[0], names, [table_of(names)])], "text")
    assert max(map(cell_len, text.splitlines())) <= 80
    assert "\x1b" not in text
    assert all(f"{r}.{c:02}" in text for r in range(len(names)) for c in range(len(names)))


@given(names)
def test_markdown_shows_any_name_as_it_is(name):
    name = name or "x"
    source = render([Section("", [name], [TextTable("", ["h"], [[name]])])], "markdown")
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(source)
    if shown := html.escape(one_line(name).strip(), quote=False).replace('"', "&quot;"):
        assert f"<p>{shown}</p>" in page
        assert f">{shown}</td>" in page


def test_html_escapes_every_field():
    page = render([Section("<i>", ["<i>"], [table_of(["<i>", "<i>"])])], "html")
    assert "<i>" not in page
    assert "<b>0.00 ±\N{NO-BREAK SPACE}1.00</b>" in page


def compile_latex(folder, name):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", name]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    log = (folder / name).with_suffix(".log").read_text(errors="replace")
    assert not [word for word in ("Overfull", "too large", "Missing character") if word in log]
    return log


@needs_pdflatex
def test_latex_compiles_alone_and_as_input_and_fits_the_page(tmp_path, awkward_names):
    every = "".join(map(chr, [*range(32, 127), *range(160, 384), *range(0x391, 0x3CA)]))
    names = [*awkward_names, *(every[start : start + 40] for start in range(0, len(every), 40))]
    wide = table_of(names)
    long = TextTable("long", ["n", "x"], [[str(row), "-1.00"] for row in range(200)])
    small = [TextTable("small", ["n"], [["1"]])] * 60
    parts = [Section(names[1], names), TextTable("wide", wide.header, wide.rows), long, *small]
    (tmp_path / "table.tex").write_text(document(render(parts, "latex")), encoding="ascii")
    compile_latex(tmp_path, "table.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        r"\input{table}\typeout{went on}\end{document}"
    )
    assert "went on" in compile_latex(tmp_path, "paper.tex")


def test_each_part_of_a_split_table_has_the_notes():
    rows = [[str(row), "1.00"] for row in range(120)]
    parts = render([TextTable("long", ["n", "x"], rows, ["A note."])], "latex").split(
        r"\end{table}"
    )
    assert len(parts[:-1]) == 3
    assert all("A note." in part for part in parts[:-1])


def test_a_missing_score_stays_on_one_line():
    header = ["n", *(f"m{column}" for column in range(17))]
    assert "n/a" in render([TextTable("", header, [["1", *["n/a"] * 17]])], "text")
