"""The report as text on one screen: the accuracy, the classes, then what to do next."""

import textwrap
from collections.abc import Iterator

from tabulate import tabulate

from stsemi.algorithms.trust.selection_bias import MIN_LABELS
from stsemi.labeling.report import AUTO, Report

WIDTH = 100
#: Longer lists are cut short. The JSON report has them in full.
MAX_CLASSES, MAX_SUGGESTIONS, MAX_SUSPECTS, MAX_NUMBERS, MAX_COLUMNS = 12, 5, 5, 30, 12
#: A wider interval is shown without its point estimate, which readers would take as the answer.
MAX_WIDTH_WITH_VALUE = 0.5

_SCORED = {"given": "given labels", "audit": "audit rows", "pooled": "given labels and audit rows"}
_FIGURES = {
    "share": "Share: the class's fraction of the whole table.",
    "precision": "Precision: how often a prediction of the class is right.",
    "recall": "Recall: how many of the class's blank rows were found.",
}


def summarize(report: Report) -> str:
    """Describe a finished labeling."""
    parts = [_accuracy, _classes, _columns, _remarks, _suggestions, _next_steps]
    if report["withheld_code"] == "too_few_classes":
        parts = [_first_sample, _next_steps]
    return "\n\n".join(filter(None, ("\n".join(part(report)) for part in parts)))


def _first_sample(report: Report) -> Iterator[str]:
    yield _wrap(
        f"Drew {report['settings']['audit']:,} of the {report['counts']['blank']:,} blank rows at "
        f"random, and filled none. {report['withheld']}"
    )


def _accuracy(report: Report) -> Iterator[str]:
    counts, estimate = report["counts"], report["estimate"]
    filled = f"Filled {counts['filled']:,} of {counts['blank']:,} blank labels."
    if not estimate:
        yield f"{filled} No accuracy can be stated."
        yield _wrap(report["withheld"])
        if report["withheld_code"] == "audit_bias":
            yield "Change their source to 'given', so that a new audit is scored alone."
        single = [name for name, entry in report["classes"].items() if entry["given"] == 1]
        if single and report["withheld_code"] == "unknown_shares":
            yield _wrap(
                f"A class with only one label can cause this: {_names(single)}. Correct that label "
                "if it is a typo, or label more rows of the class."
            )
        if not report["basis"]:
            yield "The confidences could not be checked. Use them only to rank the rows."
        return

    accuracy, low, high = (f"{estimate[key]:.1%}" for key in ("accuracy", "low", "high"))
    yield f"{filled} About {accuracy} of them are right (95% interval: {low} to {high})."
    yield _wrap(" ".join(_basis(report)))
    majority, supervised = (
        report["baselines"][key]["accuracy"] for key in ("majority", "labeled_only")
    )
    if report["settings"]["balanced"]:
        yield f"Balanced accuracy, the mean recall: {_interval(report['balanced_accuracy'])}."
    elif not counts["held_back"]:
        yield f"Baselines: majority class {majority:.1%}, labeled rows only {supervised:.1%}."
        if estimate["low"] <= majority:
            yield "The result is not clearly better than always predicting the majority class."


def _basis(report: Report) -> Iterator[str]:
    """Which labels the estimate comes from, and what it assumes about them."""
    basis = report["basis"]
    scored, n_own = _SCORED[basis["kind"]], basis["rows"] - basis["borrowed"]
    if not basis["borrowed"]:
        yield f"This is based on {n_own:,} {scored}."
    else:
        also = f" and {n_own:,} of this table" if n_own else ""
        yield f"This is based on {basis['borrowed']:,} {scored} of {report['learned_from']}{also}."
    if basis["kind"] != "audit":
        if report["settings"]["sampling"] == "random":
            yield "You stated that the given labels are a random sample."
        else:
            yield "It makes no assumption about how many of each class you chose."
    if basis["borrowed"]:
        yield "Only an audit of this table can show that similar rows still get the same labels."
    if report["lags_suggestions"]:
        yield (
            "Suggested and corrected rows are not scored, so the estimate misses much of what "
            "they add. Only an audit can show whether more suggestions still help."
        )
    elif (n_suggested := report["counts"]["suggested_labels"]) >= MIN_LABELS:
        # The table does not record which came first.
        yield (
            f"If the audit was drawn before the {n_suggested:,} suggested or corrected rows were "
            "labeled, it misses much of what they add. To see their effect, change the source of "
            "the audit rows to 'given', and draw a new audit."
        )


def _classes(report: Report) -> Iterator[str]:
    classes = list(report["classes"].items())
    figures = [figure for figure in _FIGURES if any(entry[figure] for _, entry in classes)]
    if (n_hidden := len(classes) - MAX_CLASSES) > 0:
        classes = sorted(classes, key=lambda item: -item[1]["predicted"])[:MAX_CLASSES]
    rows = [
        [_printable(name), f"{entry['given']:,}", f"{entry['predicted']:,}"]
        + [_interval(entry[figure]) for figure in figures]
        for name, entry in classes
    ]
    yield _table(rows, ["class", "given", "predicted", *figures])
    if n_hidden > 0:
        yield f"... and {n_hidden:,} smaller classes, which the JSON report lists."
    legend = [_FIGURES[figure] for figure in figures]
    if figures:
        legend.append("The ranges are 95% intervals.")
    if "share" not in figures:
        legend.append("The predicted counts do not estimate the sizes of the classes.")
    yield _wrap(" ".join(legend))


def _columns(report: Report) -> Iterator[str]:
    words = {"number": "numbers", "category": "categories", "date": "dates", "text": "text"}
    uses = [
        f"{word}: {_names(names)}"
        for kind, word in words.items()
        if (names := [name for name, use in report["columns"].items() if use == kind])
    ]
    text = f"Used as {'; as '.join(uses)}."
    if report["left_out"]:
        text += f" Left out: {_names(list(report['left_out']))}."
    yield _wrap(text)


def _remarks(report: Report) -> Iterator[str]:
    counts, settings = report["counts"], report["settings"]
    missed = [
        repr(name)
        for name, entry in report["classes"].items()
        if entry["recall"] and entry["recall"]["high"] < 0.5
    ]
    if missed and not counts["held_back"]:
        named = ", ".join(missed) if len(missed) <= 3 else f"{len(missed)} classes"
        text = f"Most rows of {named} are missed."
        if settings["algorithm"] == AUTO and not settings["balanced"]:
            text += " `balanced=True` may find more of them."
        yield _wrap(text)
    if counts["held_back"]:
        yield f"Left {counts['held_back']:,} rows blank, as their confidence is below the minimum."
    if counts["unreached"]:
        yield _wrap(
            f"Rows unlike any labeled row: {counts['unreached']:,}. Their confidence is low, as "
            "they may belong to a class that has no labels."
        )
    if counts["copies"]:
        yield f"Ignored {counts['copies']:,} labeled rows that are duplicates of others."
    if counts["unlabeled_used"] < counts["blank"]:
        yield f"Learned from a sample of {counts['unlabeled_used']:,} unlabeled rows."
    if replaced := report.get("replaced"):
        yield _wrap(
            f"Changed {len(replaced):,} of the earlier predictions (rows {_numbers(replaced)}). If "
            "you typed one of them yourself, clear its source in the input and label that again."
        )
    for suspect in report["doubtful"][:MAX_SUSPECTS]:
        seems = "may be a typo for" if suspect["typo"] else "is given, but the model predicts"
        row = f"{suspect['row']} of {suspect['file']}" if "file" in suspect else suspect["row"]
        yield f"Check row {row}: {suspect['label']!r} {seems} {suspect['likely']!r}."
    if (n_hidden := len(report["doubtful"]) - MAX_SUSPECTS) > 0:
        yield f"... and {n_hidden:,} more to check, which the JSON report lists."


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
    purpose = "To measure the accuracy now" if report["estimate"] else "To get an estimate"
    if report["withheld_code"] == "unknown_shares":
        yield "If you chose the labeled rows at random from the whole table, say so:"
        yield "  " + commands.get("random", 'label(..., sampling="random")') + "\n"
        purpose = "Otherwise"
    if audit["needed"]:
        yield f"{purpose}, draw an audit of {audit['needed']} random rows:"
        yield "  " + commands.get("audit", f"label(..., audit={audit['needed']})")
        marks = "'audit' or 'suggested'" if report["suggested"] else "'audit'"
        yield f"Label the rows marked {marks} in the output, {again}"
    elif waiting := audit["waiting"]:
        yield _wrap(
            f"Rows marked 'audit' that need a label: {len(waiting):,} (rows {_numbers(waiting)})."
        )
        if audit["labeled"] and report["basis"] and report["basis"]["kind"] == "given":
            yield f"The {audit['labeled']:,} that you labeled do not yet count for the estimate."
        yield f"Label all of them in the output, the hard ones too, {again}"
    elif report["suggested"]:
        yield f"Label the rows marked 'suggested' in the output, {again}"
    elif not report["basis"] or report["lags_suggestions"]:
        yield "Too few rows are blank for an audit; check them yourself."
    if "again" in commands:
        yield f"  {commands['again']}"


def _interval(figure: Report | None) -> str:
    if figure is None:
        return "unknown"
    digits = int(figure["high"] < 0.095)
    value, low, high = (f"{100 * figure[key]:.{digits}f}" for key in ("value", "low", "high"))
    if figure["high"] - figure["low"] > MAX_WIDTH_WITH_VALUE:
        return f"{low}% to {high}%"
    return f"{value}% ({low} to {high})"


def _numbers(rows: list[int]) -> str:
    return ", ".join(map(str, rows[:MAX_NUMBERS])) + (", ..." if len(rows) > MAX_NUMBERS else "")


def _wrap(text: str) -> str:
    return textwrap.fill(text, WIDTH, break_long_words=False, break_on_hyphens=False)


def _names(names: list[str]) -> str:
    listed = ", ".join(repr(_shortened(name)) for name in names[:MAX_COLUMNS])
    n_hidden = len(names) - MAX_COLUMNS
    return f"{listed} and {n_hidden:,} more" if n_hidden > 0 else listed


def _shortened(text: str) -> str:
    """Cut out the middle, as long names often differ only at the end."""
    return text if len(text) <= 40 else f"{text[:18]}...{text[-19:]}"


def _printable(text: str) -> str:
    text = _shortened(text)
    return text if text.isprintable() else repr(text)


def _table(rows: list[list[str]], headers: list[str]) -> str:
    alignment = ["left"] + ["right"] * (len(headers) - 1)
    return tabulate(rows, headers, disable_numparse=True, colalign=alignment)
