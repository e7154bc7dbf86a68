"""The text of league.toml, before its keys have a meaning."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from simplerace_protocol.toml_errors import read_toml

FILE = "league.toml"
FORMAT = 2

_WITHOUT_SECONDS = re.compile(
    rb"""((?:_close|\bdue|\bfreeze)["']?[ \t]*=[ \t]*\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d)(?![:\d])"""
)


def read_keys(data: bytes) -> dict[str, Any]:
    # TOML 1.0 refuses an unquoted time without seconds, and 1.1 takes the start of its minute.
    return read_toml(FILE, _WITHOUT_SECONDS.sub(rb"\1:59.999999", data))


def milestone_tables(keys: dict[str, Any]) -> list[dict[str, Any]]:
    found = keys.get("milestones")
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


class AmbiguousLine(NamedTuple):
    number: int
    cause: str
    plainly: str  # the line, written so that TOML reads the same and nobody is in doubt


def ambiguous_lines(text: str) -> Iterator[AmbiguousLine]:
    """Valid TOML that may not say what its writer meant."""
    heading = hidden = ""
    for number, line in enumerate(text.splitlines(), 1):
        if found := re.match(r"\s*(#\s*)?(\[\[?[\w.]+\]\]?)\s*(#|$)", line):
            heading, hidden = (heading, found[2]) if found[1] else (found[2], "")
        elif found := re.match(r"\s*(\w+)\s*=\s*([1-9]\d{0,2})\.000\s*(#|$)", line):
            yield AmbiguousLine(
                number,
                f"line {number}, {found[1]:.40} = {found[2]}.000, can be read in two ways; "
                f"write {found[2]} or {found[2]}000",
                line.replace(".000", ".0", 1),
            )
        elif (heading, hidden) == ("[rules]", "[finals_rules]") and re.match(r"\s*\w+\s*=", line):
            yield AmbiguousLine(
                number,
                f"line {number} would change the rules of all trials, as [finals_rules] has a # "
                "before it; delete that #, or move the line above it",
                f"# [rules] # what follows is still a part of that table\n{line}",
            )
