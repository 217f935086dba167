"""What the user may choose about tables, figures and reports."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from stsemi.errors import InputError
from stsemi.experiment.results import METRICS, ResultFiles
from stsemi.report import PARTS
from stsemi.report.wording import TIME, check_choice

#: In points: what the pages of most two-column journals have.
WIDE_PAGE = 505
#: What the files for a paper lack unless asked: few papers print them, and maps draw slowly.
NOT_FOR_A_PAPER = ("verdicts", "data")


@dataclass(frozen=True)
class View:
    #: They stand side by side in the tables of scores. All else shows the first.
    metrics: Sequence[str] = ("accuracy",)
    control: str | None = None
    #: Empty for all, but without a test at each point of a sweep.
    parts: Collection[str] = ()
    #: The algorithms of the report's other experiments, from which figures keep theirs apart.
    cast: Collection[str] = ()
    #: The parts that are shown only if `parts` names them.
    on_request: Collection[str] = ()

    def __post_init__(self) -> None:
        for metric in self.metrics or [""]:
            check_choice("metric", metric, [*METRICS, TIME])
        for part in self.parts:
            check_choice("part", part, PARTS)

    @property
    def metric(self) -> str:
        return self.metrics[0]

    def shows(self, part: str) -> bool:
        return part in self.parts if self.parts else part not in self.on_request

    def of(self, experiments: Iterable[ResultFiles]) -> "View":
        """The view of these experiments together, of which one at least has the control."""
        cast = list(dict.fromkeys(a for each in experiments for a in each.names("algorithms")))
        if self.control is not None:
            check_choice("control", self.control, cast)
        return replace(self, cast=cast)


def page_width(width: float | None, wide: bool) -> float | None:
    """The points that a LaTeX table may take, or None for the page of a plain article."""
    if width is not None and not 100 <= width <= 2000:
        raise InputError(f"`width` is in points, from 100 to 2000, not {width:g}")
    return width or (WIDE_PAGE if wide else None)
