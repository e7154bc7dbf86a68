"""The text of league.toml: reading its keys, and writing changes so that its comments stay."""

import re
from collections.abc import Iterator
from copy import deepcopy
from datetime import date, time
from functools import lru_cache
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, InlineTable, Item, Table

from simplerace_protocol.errors import UserError
from simplerace_protocol.validation import read_toml

FILE = "league.toml"
FORMAT = 2

Keys = dict[str, Any]


def read_keys(data: bytes) -> Keys:
    """Read the file. A date is given as the text that was typed."""
    return deepcopy(read_toml(FILE, data, _loads))


@lru_cache(maxsize=1)  # opening a league reads its text several times, and tomlkit is slow
def _loads(text: str) -> Keys:
    try:
        return dict(plain(tomlkit.parse(text)))
    except TOMLKitError as error:
        # For a repeated key, the cause names the key, and the error a line further down.
        raise SyntaxError(str(error.__cause__ or error)) from None


def plain(item: Any) -> Any:
    """Turn what tomlkit has read into plain values."""
    if isinstance(item, dict):
        return {key: plain(each) for key, each in item.items()}
    if isinstance(item, list):
        return [plain(each) for each in item]
    if not isinstance(item, Item):
        return item
    if isinstance(item, date | time):  # only its text tells 17:00, a whole minute, from 17:00:00
        return item.as_string().strip().upper().replace("T", " ")
    return item.unwrap()


def document_of(data: bytes) -> Any:
    text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    return tomlkit.parse(text.removesuffix("\n") + "\n")


def encoded_like(data: bytes, text: str) -> bytes:
    """Encode a file's new text with the line ends that it had."""
    return text.replace("\n", "\r\n" if b"\r\n" in data else "\n").encode()


def milestone_tables(keys: Keys) -> list[Keys]:
    found = keys.get("milestones")
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


class AmbiguousLine(NamedTuple):
    number: int
    error: UserError
    plainly: str  # the line, written so that TOML reads the same and nobody is in doubt


def ambiguous_lines(text: str) -> Iterator[AmbiguousLine]:
    """Find valid TOML that may not say what its writer meant."""
    heading = hidden = ""
    for number, line in enumerate(text.splitlines(), 1):
        if found := re.match(r"\s*(#\s*)?(\[\[?[\w.]+\]\]?)\s*(#|$)", line):
            heading, hidden = (heading, found[2]) if found[1] else (found[2], "")
        elif found := re.match(r"\s*(\w+)\s*=\s*([1-9]\d{0,2})\.000\s*(#|$)", line):
            yield AmbiguousLine(
                number,
                UserError(
                    "ambiguous_line",
                    f"line {number}, {found[1]:.40} = {found[2]}.000, can be read in two ways",
                    f"write {found[2]} or {found[2]}000",
                ),
                line.replace(".000", ".0", 1),
            )
        elif (heading, hidden) == ("[rules]", "[finals_rules]") and re.match(r"\s*\w+\s*=", line):
            yield AmbiguousLine(
                number,
                UserError(
                    "ambiguous_line",
                    f"line {number} would change the rules of all trials, as [finals_rules] has "
                    "a # before it",
                    "delete that #, or move the line above it",
                ),
                f"# [rules] # what follows is still a part of that table\n{line}",
            )


def merged(keys: Keys, changes: Keys) -> Keys:
    """Apply the changes, also inside the tables that both have."""
    both = (key for key in changes if all(isinstance(x.get(key), dict) for x in (keys, changes)))
    return keys | changes | {key: merged(keys[key], changes[key]) for key in both}


def rewritten(data: bytes, changes: Keys) -> bytes:
    """Write checked changes into a valid file. What they remove stays as a comment."""
    document, changes = document_of(data), dict(changes)
    _change_milestones(document, changes.pop("milestones", {}))
    for key, value in changes.items():
        if isinstance(value, dict) and key not in document:
            document[key] = tomlkit.table()
    _change(document, changes, add_below=document["format"])
    return encoded_like(data, tomlkit.dumps(document))


def line_of(key: str, value: object) -> str:
    return f"{key} = {_on_one_line(value).as_string()}\n"


def _change_milestones(document: Any, changes: Keys) -> None:
    if changes and "milestones" not in document:
        document["milestones"] = tomlkit.aot()
    tables = document.get("milestones", [])
    names = [each["name"] for each in tables]
    for name, keys in changes.items():
        if name in names:
            continue
        if isinstance(tables, AoT):
            table = tomlkit.table()
            table.update({k: _on_one_line(v) for k, v in keys.items() if v not in (None, {})})
            table.trivia.indent = "\n"
            tables.append(table)
        else:
            tables.append(_on_one_line(keys))
    # From the last to the first, so that taking one out moves none that is still to come.
    for at, name in reversed(list(enumerate(names))):
        if changes.get(name):
            _change_table(tables, at, changes[name])
        elif name in changes and isinstance(tables, AoT):
            _comment_out_table(tables[at])
        elif name in changes:
            del tables[at]


def _change_table(parent: Any, key: str | int, changes: Keys) -> None:
    table = parent[key]
    if isinstance(table, InlineTable):
        parent[key] = _on_one_line(merged(plain(table), changes))
    else:
        _change(table, changes, add_below=table if _has_heading(table) else None)


def _change(table: Any, changes: Keys, add_below: Item | None) -> None:
    for key, value in changes.items():
        is_written = key in table
        if is_written and (value is None or isinstance(table[key], AoT)):
            _comment_out(table, key)
            is_written = False
        if value is None:
            continue
        if is_written and isinstance(value, dict):
            _change_table(table, key, value)
        elif is_written or add_below is None:
            table[key] = _on_one_line(value)
        else:
            # tomlkit would add it below the last comments, which may hide another heading.
            add_below.trivia.trail += line_of(key, value)


def _has_heading(table: object) -> bool:
    return isinstance(table, Table) and not table.is_super_table()


def _comment_out(table: Any, key: str) -> None:
    """Put # before a key's lines. Deleting it would delete the comments beside and below it."""
    value = table[key]
    if isinstance(value, AoT):
        for each in value:
            _comment_out_table(each)
    elif isinstance(value, dict) and not isinstance(value, InlineTable):
        _comment_out_table(value)
    else:
        table[key] = item = _on_one_line(plain(value))
        item.trivia.indent += "# "


def _comment_out_table(table: Any) -> None:
    for key in list(table):
        _comment_out(table, key)
    if _has_heading(table):
        table.trivia.indent += "# "


def _on_one_line(value: Any) -> Any:
    """Make an item that takes one line, where tomlkit would give a map a heading."""
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _on_one_line(each) for key, each in value.items() if each is not None})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_on_one_line, value))
        return array
    return tomlkit.item(value)
