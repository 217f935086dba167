"""`stsemi plot`: figures of a data set."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stsemi.cli.options import force_option, read_named, reading_options, with_option_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from stsemi.geometry.density import Percent
    from stsemi.report.data_figures import Projection

_FORMATS = ("pdf", "png")


def _file_or_stem(context: click.Context, option: click.Parameter, out: Path | None) -> Path | None:
    if out and out.suffix[1:].isalpha() and out.suffix[1:] not in _FORMATS:
        raise click.BadParameter("end it in .pdf or .png, or leave the suffix off to get both")
    return out


def _percent(text: str) -> "Percent":
    from stsemi.geometry.density import check_percent

    with suppress(ValueError):
        return check_percent(float(text))
    return check_percent(text)


def _data_options(command: Callable[..., None]) -> Callable[..., None]:
    options: list[Callable[..., Any]] = [
        click.argument("dataset"),
        click.option(
            "--out",
            type=click.Path(dir_okay=False, path_type=Path),
            callback=_file_or_stem,
            help="A .pdf or .png file. Without a suffix, both are written.  "
            "[default: DATASET-map or DATASET-tree]",
        ),
        click.option(
            "--rows",
            type=click.IntRange(2, 50_000),
            default=5000,
            help="Use a random sample of at most this many rows.",
        ),
        click.option(
            "--scale",
            type=click.Choice(["standard", "minmax", "none"]),
            default="standard",
            help="How to scale numeric features. The papers use none.",
        ),
        click.option(
            "--seed",
            type=click.IntRange(0),
            default=0,
            help="The seed for generated data, the sample and the labeled rows.",
        ),
        force_option,
        reading_options,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.group("plot", context_settings={"show_default": True})
def command() -> None:
    """Draw a data set: its density-peak tree, or its map.

    DATASET is a name from `stsemi list`, or a file.

    \b
    Examples:
      stsemi plot tree two-bars --rows 30 --scale none
      stsemi plot map wards.csv --target outcome
    """


@command.command("tree")
@click.option(
    "--percent",
    type=_percent,
    metavar="NUMBER|auto",
    default=2.0,
    help="The percentage of pairs of rows within the density cutoff, or auto for a kernel density.",
)
@click.option(
    "--labeled-ratio",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.1,
    help="The share of each class that keeps its label.",
)
@_data_options
def tree(percent: "Percent", labeled_ratio: float, **data: Any) -> None:
    """Draw the density-peak tree and ST-DP's waves, as in Wu's Figure 2.

    Each row has an arrow to its nearest denser row, and the color of the wave in which ST-DP labels
    it. With up to 60 rows, the waves are also numbered. The tree is built from all features, so an
    arrow may look long on the plane.

    \b
    Example:
      stsemi plot tree two-bars --rows 30 --scale none
    """
    from stsemi.report.data_figures import tree_figure

    draw = partial(tree_figure, percent=percent, labeled_ratio=labeled_ratio, seed=data["seed"])
    _plot("tree", draw, **data)


@command.command("map")
@click.option(
    "--layout",
    type=click.Choice(["classical", "stress"]),
    default="classical",
    help="Classical scaling, or metric stress minimization as in Wu's Figure 4. The latter is "
    "slower, and takes at most 5,000 rows.",
)
@_data_options
def class_map(**data: Any) -> None:
    """Draw the rows on a plane by multidimensional scaling.

    Each class has a marker. The axes state their share of the variance, or the stress. Data with
    two numeric features is drawn as it is.

    \b
    Example:
      stsemi plot map waveform --out waveform.png
    """
    from stsemi.report.data_figures import map_figure

    _plot("map", map_figure, **data)


def _plot(
    kind: str,
    draw: Callable[["Projection"], "Figure"],
    dataset: str,
    out: Path | None,
    force: bool,
    rows: int,
    scale: Any,
    seed: int,
    layout: Any = "classical",
    **reading: Any,
) -> None:
    from stsemi.files import check_outputs
    from stsemi.report.data_figures import project
    from stsemi.report.document import one_line
    from stsemi.report.figure_style import figure_paths, save_figure

    out = out or Path(f"{Path(dataset).stem}-{kind}")
    suffix = out.suffix[1:]
    stem, formats = (out.with_suffix(""), (suffix,)) if suffix in _FORMATS else (out, _FORMATS)
    outputs = figure_paths(stem, formats=formats)
    writer = check_outputs(outputs, [Path(dataset)], writer="plot", force=force)
    data = read_named(dataset, reading, seed)
    left_out = [f"Left out {column}: {reason}" for column, reason in data.left_out.items()]
    for note in [*left_out, *data.notes]:
        click.echo(one_line(with_option_names(note)), err=True)
    figure = draw(project(data, Path(dataset).name, scale, rows, seed, layout))
    for path in save_figure(figure, stem, formats, writer):
        click.echo(path)
