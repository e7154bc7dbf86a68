"""Writing changes into the text of league.toml, with its comments and order kept."""

from typing import Any

import tomlkit
from tomlkit.container import Container
from tomlkit.items import AoT, Table

from simplerace_league.settings.editing import Keys
from simplerace_league.settings.file import read_keys


def rewritten(data: bytes, changes: Keys) -> bytes:
    """`changes` are checked ones, and `data` is a valid file."""
    text = data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    document = tomlkit.parse(text.removesuffix("\n") + "\n")
    changes = dict(changes)
    milestones = changes.pop("milestones", {})
    names = [each["name"] for each in read_keys(data).get("milestones", [])]
    # From the last to the first, so that taking one out moves none that is still to come.
    for at, name in reversed(list(enumerate(names))):
        if name in milestones:
            _change_milestone(document["milestones"], at, milestones[name])
    for name, milestone in milestones.items():
        if name not in names:
            _add_milestone(document, milestone)
    for key, value in changes.items():
        if isinstance(value, dict) and key not in document:
            document[key] = tomlkit.table()
    _change(document, changes)
    return tomlkit.dumps(document).replace("\n", "\r\n" if b"\r\n" in data else "\n").encode()


def _add_milestone(document: Any, keys: Keys) -> None:
    if "milestones" not in document:
        document["milestones"] = tomlkit.aot()
    tables = document["milestones"]
    if isinstance(tables, AoT):
        table = tomlkit.table()
        table.update({key: _item(each) for key, each in keys.items() if each not in (None, {})})
        table.trivia.indent = "\n"
        tables.append(table)
    else:
        tables.append(_item(keys))


def _change_milestone(tables: Any, at: int, changes: Keys | None) -> None:
    if changes is not None:
        _change(tables[at], changes)
    elif isinstance(tables, AoT):
        # To tomlkit, the comments above the next heading are a part of this table.
        tables[at].trivia.indent += "# "
        _comment_out(tables[at].value, list(tables[at]))
    else:
        del tables[at]


def _change(table: Any, changes: Keys) -> None:
    has_lines = isinstance(table, Table) and not table.is_super_table()
    lines = table.value if has_lines else table if isinstance(table, Container) else None
    removed, added = [], {}
    for key, value in changes.items():
        if isinstance(value, dict) and key in table:
            _change(table[key], value)
        elif value is None:
            removed += [key] if key in table else []
        elif lines is None or (key in table and not isinstance(table[key], AoT)):
            table[key] = _item(value)
        else:
            removed += [key] if key in table else []
            added[key] = value
    if lines is None:
        for key in removed:
            del table[key]
        return
    # Below the last key. tomlkit would go below the comments, which may hide another heading.
    keys = (
        at for at, (key, item) in enumerate(lines.body) if key and not isinstance(item, Table | AoT)
    )
    end = max(keys, default=-1) + 1
    _comment_out(lines, removed)
    text = "".join(f"{key} = {_item(value).as_string()}\n" for key, value in added.items())
    if text and end:
        lines.body[end - 1] = None, tomlkit.ws(_text_of(*lines.body[end - 1]) + text)
    elif text:
        lines.body.insert(0, (None, tomlkit.ws(text)))


def _comment_out(lines: Container, names: list[str]) -> None:
    for at, (key, item) in enumerate(lines.body):
        if key and key.key in names:
            old = _text_of(key, item).splitlines(keepends=True)
            new = (f"# {line}" if line.strip()[:1] not in ("", "#") else line for line in old)
            lines.body[at] = None, tomlkit.ws("".join(new))


def _text_of(key: Any, item: Any) -> str:
    alone = tomlkit.document()
    alone.body.append((key, item))
    return alone.as_string()


def _item(value: Any) -> Any:
    """On one line, where tomlkit would give a map a heading."""
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _item(each) for key, each in value.items() if each is not None})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_item, value))
        return array
    return tomlkit.item(value)
