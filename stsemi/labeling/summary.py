"""A labeling's report on one screen: the verdict, the classes, then what to do next."""

import textwrap
from collections.abc import Iterator

from tabulate import tabulate

from stsemi.data.read.table import quoted
from stsemi.labeling.report import Report
from stsemi.labeling.settings import AUTO

WIDTH = 100
#: Longer lists are cut short. The JSON report has them whole.
MAX_CLASSES, MAX_SUGGESTIONS, MAX_NUMBERS, MAX_COLUMNS = 12, 5, 30, 12


def summarize(report: Report) -> str:
    """Describe a finished labeling."""
    parts = (_verdict, _classes, _columns, _remarks, _suggestions, _next_steps)
    return "\n\n".join(filter(None, ("\n".join(part(report)) for part in parts)))


def _verdict(report: Report) -> Iterator[str]:
    counts, estimate, basis = report["counts"], report["estimate"], report["basis"]
    filled = f"Filled {counts['filled']:,} of {counts['blank']:,} blank labels."
    if not estimate:
        yield f"{filled} No accuracy can be stated."
        yield _wrap(report["withheld"])
        if not basis:
            yield "The confidences are unchecked. Use them only to rank rows."
        return

    accuracy, low, high = (f"{estimate[key]:.1%}" for key in ("accuracy", "low", "high"))
    yield f"{filled} About {accuracy} of them are right (95% interval: {low} to {high})."
    kind = "audit rows" if basis["kind"] == "audit" else "given labels"
    if basis["borrowed"]:
        own = basis["rows"] - basis["borrowed"]
        yield _wrap(
            f"This rests on {basis['borrowed']:,} {kind} of {report['learned_from']}"
            + (f" and {own:,} of this table" if own else "")
            + ", whose rows look like the blank ones. Only an audit can show that such rows still "
            "get the same labels."
        )
    else:
        check = "" if basis["kind"] == "audit" else ", which look like a random sample"
        yield f"This rests on {basis['rows']:,} {kind}{check}."
    majority, alone = (report["baselines"][key]["accuracy"] for key in ("majority", "labeled_only"))
    if report["settings"]["balanced"]:
        yield f"Balanced accuracy, the mean recall: {_interval(report['balanced_accuracy'])}."
    elif not counts["held_back"]:
        yield f"To compare: the majority class gets {majority:.1%}, labeled rows only {alone:.1%}."
        if estimate["low"] <= majority:
            yield "The result is not clearly better than always answering the majority class."


def _classes(report: Report) -> Iterator[str]:
    classes, headers = list(report["classes"].items()), ["class", "given", "predicted"]
    figures = ["share", "precision", "recall"] if report["basis"] else []
    rows = [
        [_printable(name), f"{entry['given']:,}", f"{entry['predicted']:,}"]
        + [_interval(entry[figure]) for figure in figures]
        for name, entry in classes
    ]
    if len(rows) > MAX_CLASSES:
        by_size = sorted(range(len(rows)), key=lambda place: -classes[place][1]["predicted"])
        rows = [rows[place] for place in by_size[:MAX_CLASSES]]
    yield _table(rows, headers + figures)
    if more := len(classes) - len(rows):
        yield f"... and {more:,} smaller classes, which the JSON report lists."
    if figures:
        yield "Share: of the whole table. Precision: how often a predicted class is right."
        yield "Recall: how many of a class's blank rows were found. In brackets, 95% intervals."
    else:
        yield "The predicted counts are no estimate of the classes' sizes."


def _columns(report: Report) -> Iterator[str]:
    words = {"number": "numbers", "category": "categories", "date": "dates", "text": "text"}
    uses = [
        f"{word}: {quoted(names, MAX_COLUMNS)}"
        for kind, word in words.items()
        if (names := [name for name, use in report["columns"].items() if use == kind])
    ]
    left_out = f" Left out: {quoted(list(report['left_out']), MAX_COLUMNS)}."
    yield _wrap(f"Used as {'; as '.join(uses)}." + left_out * bool(report["left_out"]))


def _remarks(report: Report) -> Iterator[str]:
    counts, settings = report["counts"], report["settings"]
    missed = [
        repr(name)
        for name, entry in report["classes"].items()
        if entry["recall"] and entry["recall"]["value"] < 0.5 and entry["recall"]["high"] < 0.75
    ]
    if missed and not counts["held_back"]:
        helps = settings["algorithm"] == AUTO and not settings["balanced"]
        named = ", ".join(missed) if len(missed) <= 3 else f"{len(missed)} classes"
        yield _wrap(
            f"Most rows of {named} seem to be missed."
            + helps * " `balanced=True` finds more of them."
        )
    if counts["held_back"]:
        yield f"Left {counts['held_back']:,} blank, as their confidence is below the minimum."
    if counts["unreached"]:
        yield _wrap(
            f"Rows unlike any labeled row: {counts['unreached']:,}. Their confidence is low, as "
            "they may be a class that nobody has labeled."
        )
    if counts["copies"]:
        yield f"Set aside {counts['copies']:,} labeled rows that repeat others."
    if counts["unlabeled_used"] < counts["blank"]:
        yield f"Learned from a sample of {counts['unlabeled_used']:,} unlabeled rows."
    if replaced := report.get("replaced"):
        yield _wrap(
            f"Changed {len(replaced):,} of the earlier predictions (rows {_numbers(replaced)}). If "
            "you typed one of them yourself, clear its source in the input and label that again."
        )
    for doubt in report["doubtful"][:5]:
        seems = "may be a typo for" if doubt["typo"] else "is given, but it looks like"
        row = f"{doubt['row']} of {doubt['file']}" if "file" in doubt else doubt["row"]
        yield f"Check row {row}: {doubt['label']!r} {seems} {doubt['likely']!r}."


def _suggestions(report: Report) -> Iterator[str]:
    if not (suggested := report["suggested"]):
        return
    rows = [
        [
            str(entry["row"]),
            _printable(entry.get("first_cell", "")),
            _printable(entry["guess"]),
            f"{entry['confidence']:.2f}",
        ]
        for entry in suggested[:MAX_SUGGESTIONS]
    ]
    yield "Left blank and marked 'suggested', as most worth labeling next:"
    yield _table(rows, ["row", "first cell", "best guess", "confidence"])
    if rest := [entry["row"] for entry in suggested[MAX_SUGGESTIONS:]]:
        yield _wrap(f"Then rows {_numbers(rest)}.")


def _next_steps(report: Report) -> Iterator[str]:
    audit, commands = report["audit"], report.get("commands", {})
    again = "then label that again" + (":" if commands else ".")
    if audit["needed"]:
        yield f"For a valid estimate, draw an audit of {audit['needed']} random rows:"
        yield "  " + commands.get("audit", f"label(..., audit={audit['needed']})")
        yield f"Label the rows marked 'audit' in the output, {again}"
    elif audit["waiting"]:
        waiting = audit["waiting"]
        yield _wrap(
            f"Audit rows that wait for a label: {len(waiting):,} (rows {_numbers(waiting)})."
        )
        if audit["labeled"] and report["basis"] and report["basis"]["kind"] != "audit":
            yield f"The {audit['labeled']:,} that you labeled do not yet count for the estimate."
        yield f"Label every one in the output, the hard ones too, {again}"
    elif report["suggested"]:
        yield f"Label the rows marked 'suggested' in the output, {again}"
    elif not report["basis"]:
        yield "Too few rows are blank for an audit; check them yourself."
    if "again" in commands:
        yield f"  {commands['again']}"


def _interval(figure: Report | None) -> str:
    if figure is None:
        return "unknown"
    digits = int(figure["high"] < 0.095)
    value, low, high = (f"{100 * figure[key]:.{digits}f}" for key in ("value", "low", "high"))
    return f"{value}% ({low} to {high})"


def _numbers(rows: list[int]) -> str:
    return ", ".join(map(str, rows[:MAX_NUMBERS])) + (", ..." if len(rows) > MAX_NUMBERS else "")


def _wrap(text: str) -> str:
    return textwrap.fill(text, WIDTH, break_long_words=False, break_on_hyphens=False)


def _printable(text: str) -> str:
    text = text if len(text) <= 40 else text[:37] + "..."
    return text if text.isprintable() else repr(text)


def _table(rows: list[list[str]], headers: list[str]) -> str:
    alignment = ["left"] + ["right"] * (len(headers) - 1)
    return tabulate(rows, headers, disable_numparse=True, colalign=alignment)
