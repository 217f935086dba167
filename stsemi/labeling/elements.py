"""Finding elements in a workbook's XML as text, so that all around them can keep its bytes."""

import re


def element(name: str) -> re.Pattern[str]:
    """Match an element that is never nested, with the groups prefix, attributes and inner."""
    return re.compile(
        rf"<(?P<prefix>(?:\w+:)?){name}(?P<attributes>\s[^>]*?)?"
        rf"(?:/>|>(?P<inner>.*?)</(?P=prefix){name}>)",
        re.DOTALL,
    )


def attribute(found: re.Match[str] | None, name: str) -> str:
    """An attribute as it is written, with the space before it, or nothing."""
    written = found and re.search(rf"""\s{name}=(["']).*?\1""", found["attributes"] or "")
    return written[0] if written else ""


def value(found: re.Match[str], name: str) -> str:
    """An attribute's value as it is written, or nothing."""
    return attribute(found, name)[len(name) + 3 : -1]


def with_value(found: re.Match[str], name: str, new: object) -> str:
    """The element with an attribute set."""
    xml, old = found[0], attribute(found, name)
    if old:
        return xml.replace(old, f' {name}="{new}"', 1)
    return re.sub(r"^<[\w:]+", rf'\g<0> {name}="{new}"', xml)
