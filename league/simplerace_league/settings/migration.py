"""From format 1 of league.toml to format 2. No other module knows the older rules.

Format 1 needs no `timezone`. Without one, a time is in the machine's zone, missing seconds are :00,
any ISO 8601 form will do, and so will a time during a change of the clocks.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import tomlkit
from tomlkit.exceptions import ParseError

from simplerace_league.settings.deadlines import parse_moment
from simplerace_league.settings.file import FILE, ambiguous_lines, milestone_tables, read_keys
from simplerace_league.settings.zones import machine_zone
from simplerace_protocol.errors import UserError

OLD_FILE = "league.v1.toml"


def upgraded(data: bytes) -> bytes:
    """The same settings and comments in format 2. A mistake stays, for the reader to report."""
    keys = read_keys(data)
    version = keys.get("format", 1)
    text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    if type(version) is not int or version != 1 or not text.strip():
        return data
    try:
        document = tomlkit.parse(text)
    except ParseError as error:
        raise UserError(
            "tbd", f"{FILE} is not valid TOML: {error!s:.200}", "correct that line"
        ) from None
    added = ""
    if "format" in keys:
        document["format"] = 2
    else:
        added += "format = 2\n"
    if "timezone" not in keys:
        zone = ZoneInfo(machine_zone())
        added += f'timezone = "{zone}" # for deadlines, pages and receipts\n'
        for (old, key), (new, _) in zip(_deadlines(keys), _deadlines(document), strict=True):
            if explicit := _explicit(old[key], zone):
                new[key] = explicit
    text = _without_ambiguous_lines(added + tomlkit.dumps(document))
    return text.replace("\n", "\r\n" if b"\r\n" in data else "\n").encode()


def _deadlines(keys: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    """The table and the key of each."""
    places = [(keys, "entries_close"), (keys, "updates_close"), (keys.get("ladder", {}), "freeze")]
    places += [(each, "due") for each in milestone_tables(keys)]
    return ((table, key) for table, key in places if isinstance(table, dict) and key in table)


def _explicit(value: object, zone: ZoneInfo) -> str | None:
    """The plainest text for the moment that `value` meant, or None if it needs no other text."""
    if not (written := _read_as_format_1(value)):
        return None
    moment = written if written.tzinfo else written.astimezone()
    for spelling in (value, written, moment, moment.astimezone(zone)):
        with suppress(UserError):
            if parse_moment(spelling, zone) == moment:
                return None if spelling is value else str(spelling)
    return str(moment)


def _read_as_format_1(value: object) -> datetime | None:
    text = value.isoformat() if isinstance(value, date) else str(value).strip()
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
    """Format 1 took them as TOML does."""
    while line := next(ambiguous_lines(text), None):
        lines = text.splitlines(keepends=True)
        lines[line.number - 1] = line.plainly + "\n"
        text = "".join(lines)
    return text
