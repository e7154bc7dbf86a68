"""From format 1 of league.toml to format 2. No other module knows the older rules.

Format 1 needs no `timezone`. Without one, a time is in the machine's zone, a time in quotes
without seconds is at :00, any ISO 8601 form will do, and so will a time during a change of the
clocks.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import tomlkit

from simplerace_league.settings.deadlines import machine_zone, parse_moment
from simplerace_league.settings.text import (
    ambiguous_lines,
    document_of,
    encoded_like,
    milestone_tables,
    plain,
    read_keys,
)
from simplerace_protocol.errors import UserError

OLD_FILE = "league.v1.toml"


def upgraded(data: bytes) -> bytes:
    """Write the same settings and comments in format 2. A mistake stays for the reader."""
    keys = read_keys(data)
    version = keys.get("format", 1)
    if type(version) is not int or version != 1 or not data.decode("utf-8-sig").strip():
        return data
    document = document_of(data)
    added = ""
    if "format" in keys:
        document["format"] = 2
    else:
        added += "format = 2\n"
    if "timezone" not in keys:
        zone = ZoneInfo(machine_zone())
        added += f'timezone = "{zone}" # for deadlines, pages and receipts\n'
        for table, key in _deadlines(document):
            if explicit := _explicit(table[key], zone):
                table[key] = explicit
    return encoded_like(data, _without_ambiguous_lines(added + tomlkit.dumps(document)))


def _deadlines(keys: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    """Find the table and the key of each deadline."""
    places = [(keys, "entries_close"), (keys, "updates_close"), (keys.get("ladder", {}), "freeze")]
    places += [(each, "due") for each in milestone_tables(keys)]
    return ((table, key) for table, key in places if isinstance(table, dict) and key in table)


def _explicit(item: object, zone: ZoneInfo) -> str | None:
    """Find the plainest text for the moment that was meant, or None if it needs no other."""
    typed = str(plain(item)).strip()
    if not (written := _read_as_format_1(typed)):
        return None
    if isinstance(item, datetime) and not re.search(r" \d\d:\d\d:", typed):
        written = written.replace(second=59, microsecond=999_999)  # without quotes or seconds
    moment = written if written.tzinfo else written.astimezone()
    for spelling in (typed, written, moment, moment.astimezone(zone)):
        with suppress(UserError):
            if parse_moment(spelling, zone) == moment:
                return None if spelling is typed else str(spelling)
    return str(moment)


def _read_as_format_1(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    if not 2000 <= moment.year < 3000:
        return None
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return (moment + timedelta(days=1)).astimezone() - timedelta(microseconds=1)
    return moment if ":" in text else None


def _without_ambiguous_lines(text: str) -> str:
    """Rewrite them to say plainly what TOML reads, which is how format 1 took them."""
    while line := next(ambiguous_lines(text), None):
        lines = text.splitlines(keepends=True)
        lines[line.number - 1] = line.plainly + "\n"
        text = "".join(lines)
    return text
