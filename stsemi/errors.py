"""The error for bad input, which the command line shows without a traceback."""

from collections.abc import Collection, Iterable
from difflib import SequenceMatcher, get_close_matches

#: The least similarity of a suggested name. One wrong letter in three gives 0.67.
_CLOSE = 0.65


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause.

    It names a Python argument in backticks, as in `out` or `force=True`. A command shows that as
    its own option, --out or --force, and exits with status 2.
    """


class ConfigError(InputError):
    """A mistake in a config. The names in its message are the config's keys, never options."""


def check_choice(kind: str, name: object, valid: Collection[str]) -> None:
    if name not in valid:
        raise InputError(unknown_name(kind, name, valid))


def unknown_name(kind: str, name: object, valid: Iterable[str]) -> str:
    """The message for an unknown name, which suggests a valid name if one is close."""
    by_lowercase = {choice.casefold(): choice for choice in valid}
    message = f"unknown {kind} {name!r}"
    typed = str(name).casefold()
    if close := get_close_matches(typed, by_lowercase, n=5, cutoff=_CLOSE):
        # quick_ratio ignores order, so it favors a name whose letters were only swapped.
        matchers = {choice: SequenceMatcher(None, choice, typed) for choice in close}
        nearest = max(close, key=lambda c: matchers[c].ratio() + matchers[c].quick_ratio())
        message += f"; did you mean {by_lowercase[nearest]!r}?"
    choices = list(by_lowercase.values())
    listed = ", ".join(choices[:30]) + (", ..." if len(choices) > 30 else "")
    return f"{message} (valid: {listed or 'none'})"
