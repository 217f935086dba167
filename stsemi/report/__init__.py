"""Tables, tests, figures and verdicts. Reads results and never fits a classifier."""

#: What a report can be limited to.
PARTS = ("verdicts", "scores", "tests", "gains", "times", "provenance", "data")
