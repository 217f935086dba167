"""Tables, statistical tests and figures. This package reads results and fits no classifier."""

#: What a report can be limited to.
PARTS = (
    "verdicts",
    "findings",
    "scores",
    "tests",
    "gains",
    "tuning",
    "trace",
    "times",
    "provenance",
    "data",
)
