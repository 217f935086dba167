"""The report as pieces for a paper: a LaTeX file for each table, figure and finding."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from stsemi.errors import InputError
from stsemi.files import InputFile, check_outputs, write_text
from stsemi.report.formats import latex
from stsemi.report.markup import Section, TextTable
from stsemi.report.page.outline import Report
from stsemi.report.render import render
from stsemi.report.style import Plot, figure_paths, file_stems, save_figure


def write_paper(
    report: Report,
    folder: Path,
    width: float | None,
    inputs: Iterable[InputFile] = (),
    force: bool = False,
) -> list[Path]:
    """Write NAME.tex, labeled tab:NAME or fig:NAME, and a figure's NAME.pdf. Returns the paths."""
    pieces: list[tuple[str, Plot | Section | TextTable]] = []
    for chapter, item in report.leaves():
        if isinstance(item, Plot):
            pieces.append((f"{chapter.name} {item.name}", item))
        else:
            own: list[Section | TextTable] = [item, *item.tables]
            pieces += [(part.name, part) for part in own if part.name]
    if not pieces:
        raise InputError("these results give no table or figure for those parts")
    stems = file_stems(folder, (name for name, _ in pieces))
    formats = [["tex", "pdf"] if isinstance(piece, Plot) else ["tex"] for _, piece in pieces]
    paths = [figure_paths(stem, formats=ends) for stem, ends in zip(stems, formats, strict=True)]
    outputs = [path for files in paths for path in files]
    writer = check_outputs(outputs, inputs, writer="report", force=force)
    for stem, (source, *_), (_, piece) in zip(stems, paths, pieces, strict=True):
        if isinstance(piece, Plot):
            figure = piece.figure(titles=False)
            save_figure(figure, stem, ["pdf"], writer)
            text = latex.figure(stem.name, piece.caption, figure.get_figwidth(), width) + "\n"
        elif isinstance(piece, Section):
            text = render([Section("", piece.paragraphs)], "latex")
        else:
            text = render([replace(piece, name=stem.name)], "latex", width=width)
        write_text(source, text, writer)
    return outputs
