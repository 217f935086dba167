"""What an unquoted value in a config means, which depends on its key.

YAML 1.1 would decide by the value alone: 010 is 8, 1:30 is 90, and a column called No is False.
"""

import re
from typing import Any

import yaml

#: Keys that take text, and of them those where a whole number is a column's position.
_COLUMNS = {"target", "drop", "keep", "nominal"}
_NAMES = {"name", "datasets", "classifiers", "algorithms", "use", "missing", "unlabeled"}
_OPTIONAL = {"target", "title", "path", "sheet", "separator", "estimator_param"}
_TEXT = _COLUMNS | _NAMES | _OPTIONAL

_DIGITS = r"[0-9]+(_[0-9]+)*"
_NULL = "~|null|Null|NULL"
_MEANINGS: list[tuple[str, Any]] = [
    (_NULL, lambda _: None),
    ("true|True|TRUE|yes|Yes|YES|on|On|ON", lambda _: True),
    ("false|False|FALSE|no|No|NO|off|Off|OFF", lambda _: False),
    (rf"[-+]?{_DIGITS}", int),
    ("0x[0-9a-fA-F]+", lambda text: int(text, 16)),
    (rf"[-+]?({_DIGITS}\.?|({_DIGITS})?\.{_DIGITS})([eE][-+]?[0-9]+)?", float),
    (r"[-+]?\.(inf|Inf|INF|nan|NaN|NAN)", lambda text: float(text.replace(".", ""))),
]


class _Unquoted(str):
    """A value as it was typed."""


class Loader(yaml.SafeLoader):
    """Safe YAML that leaves unquoted values for `interpreted`."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


Loader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile("<<$"), ["<"])
Loader.add_implicit_resolver("!unquoted", re.compile(""), None)
Loader.add_constructor("!unquoted", lambda _, node: _Unquoted(node.value))


def interpreted(value: Any, key: str = "") -> Any:
    """What `Loader` read under `key`, with numbers, booleans and nulls where they are meant."""
    if isinstance(value, dict):
        # A method's parameter may have the name of one of our keys.
        return {str(k): interpreted(v, key if key == "params" else k) for k, v in value.items()}
    if isinstance(value, list):
        return [interpreted(item, key) for item in value]
    if not isinstance(value, _Unquoted):
        return value
    if not value or (key in _OPTIONAL and re.fullmatch(_NULL, value)):
        return None
    if key in _COLUMNS and re.fullmatch("0|-?[1-9][0-9]*", value):
        return int(value)
    for pattern, convert in [] if key in _TEXT else _MEANINGS:
        if re.fullmatch(pattern, value):
            return convert(value)
    return str(value)
