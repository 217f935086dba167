"""Tables, tests, figures and verdicts. Reads results and never fits a classifier."""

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
