"""How a table is to be labeled."""

from dataclasses import dataclass

from stsemi.algorithms.suggest import MAX_SUGGESTIONS
from stsemi.errors import InputError
from stsemi.experiment.registry import ALL_LABELS, built_in, make_algorithm

AUTO = "auto"


@dataclass(frozen=True)
class Settings:
    """The options of `stsemi label`. A choice that cannot label a table is refused at once."""

    algorithm: str = AUTO
    classifier: str | None = None
    seed: int = 0
    min_confidence: float = 0.0
    suggest: int = 0
    audit: int = 0
    balanced: bool = False
    text_model: str | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.min_confidence <= 1:
            raise InputError("`min_confidence` must be a number from 0 to 1")
        if min(self.suggest, self.audit) < 0:
            raise InputError("`suggest` and `audit` take a number of rows, which is 0 or more")
        if self.suggest > MAX_SUGGESTIONS:
            raise InputError(f"`suggest` lists at most {MAX_SUGGESTIONS:,} rows")
        name = self.algorithm
        if name == ALL_LABELS:
            raise InputError(f"{name} needs the labels that are missing; try supervised or auto")
        built_in("algorithm", name)
        if (
            self.classifier
            and "estimator" not in make_algorithm(name, self.classifier).get_params()
        ):
            raise InputError(f"{name} takes no classifier; name one that does with `algorithm`")
        if self.balanced and name != AUTO:
            raise InputError(f"`balanced` needs {AUTO}'s probabilities; leave out `algorithm`")
        if self.text_model is not None and name != AUTO:
            raise InputError(f"`text_model` is for {AUTO}; leave out `algorithm`")
