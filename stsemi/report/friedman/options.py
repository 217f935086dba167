"""What the user may choose about the tests."""

from dataclasses import dataclass

from stsemi.errors import InputError, unknown_name


@dataclass(frozen=True)
class Options:
    #: The column of scores; None for accuracy, or for a score file's only such column.
    metric: str | None = None
    #: Compare each method with this one alone, not with every other.
    control: str | None = None
    alpha: float = 0.05
    #: "datasets" or "folds"; None for the config's choice, or data sets if there are several.
    blocks: str | None = None
    #: None for the highest, if a score file's names leave no doubt.
    lower_is_better: bool | None = None
    tie_correction: bool = True
    drop_incomplete: bool = False
    #: Rank the algorithms that see every label among the others.
    include_all_labels: bool = False
    #: Whether advice names a Python argument, and not a flag of `stsemi friedman`.
    in_python: bool = False

    def spelled(self, name: str) -> str:
        return f"`{name}`" if self.in_python else "--" + name.replace("_", "-")

    def __post_init__(self) -> None:
        if not 0 < self.alpha < 1:
            raise InputError(f"alpha must be between 0 and 1, not {self.alpha:g}")
        if self.blocks not in (None, "datasets", "folds"):
            raise InputError(unknown_name("`blocks`", self.blocks, ["datasets", "folds"]))
