"""Deadlines and time zones, as people write them."""

import re
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from difflib import get_close_matches
from functools import cache
from math import nextafter
from zoneinfo import available_timezones

import tzlocal

from simplerace_protocol.errors import UserError

_WRITTEN = re.compile(
    r"\d{4}-\d\d-\d\d"
    r"(?P<time>[Tt ]([01]\d|2[0-3]):\d\d(?P<seconds>:\d\d(\.\d+)?)? ?(Z|[+-]\d\d(:?\d\d)?)?)?"
)
_LAST_MICROSECOND = 999_999


def parse_deadline(text: str, zone: tzinfo) -> float:
    """Find the last timestamp that is on time."""
    return to_timestamp(parse_moment(text, zone))


def to_timestamp(moment: datetime) -> float:
    if moment.microsecond == _LAST_MICROSECOND:  # a clock is finer than a datetime
        return nextafter(moment.replace(microsecond=0).timestamp() + 1, 0)
    return moment.timestamp()


def parse_moment(value: object, zone: tzinfo) -> datetime:
    """Find the last moment that is on time, and give it a fixed offset."""
    text = value.isoformat() if isinstance(value, date | time) else str(value).strip()
    written = _WRITTEN.fullmatch(text)
    try:
        moment = datetime.fromisoformat(text) if written else None
    except ValueError:
        moment = None
    if not written or not moment or not 2000 <= moment.year < 3000:
        raise UserError(
            "bad_time",
            f"{text!r:.40} is no date and time",
            "write it as 2027-03-01 for the end of that day, or as 2027-03-01T17:00",
        )
    if not written["time"]:
        # Counted back from midnight, since some zones repeat or skip the last hour of a day.
        midnight = (moment + timedelta(days=1)).replace(tzinfo=zone)
        return _with_fixed_offset(midnight) - timedelta(microseconds=1)
    if not written["seconds"]:
        moment = moment.replace(second=59, microsecond=_LAST_MICROSECOND)
    if not moment.tzinfo:
        moment = moment.replace(tzinfo=zone)
        _check_occurs_once(moment)
    return _with_fixed_offset(moment)


def _with_fixed_offset(moment: datetime) -> datetime:
    return moment.replace(tzinfo=timezone(moment.utcoffset() or timedelta()))


def _check_occurs_once(moment: datetime) -> None:
    before, after = (_with_fixed_offset(moment.replace(fold=fold)) for fold in (0, 1))
    shown = f"{moment:%Y-%m-%d %H:%M}"
    if before > after:
        raise UserError(
            "bad_time",
            f"{shown} does not exist in {moment.tzinfo}, as the clocks go forward then",
            "choose a time before or after the change",
        )
    if before < after:
        first, second = (each.isoformat(timespec="minutes") for each in (before, after))
        raise UserError(
            "bad_time",
            f"{shown} occurs twice in {moment.tzinfo}, as the clocks go back then",
            f"write {first} for the first, or {second} for the second",
        )


@cache
def _zone_names() -> dict[str, str]:
    """List the zones by their spelling in small letters."""
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def find_zone(typed: str) -> str:
    """Find the proper spelling of a zone's name."""
    wanted = typed.strip().lower().replace(" ", "_")[:60]
    if wanted in ("est", "mst"):
        raise UserError(
            "no_such_zone",
            f"{typed!r:.40} has no summer time",
            "name a city's zone, such as America/New_York",
        )
    if wanted in _zone_names():
        return _zone_names()[wanted]
    cities = {key.rpartition("/")[2]: name for key, name in _zone_names().items()}
    # In Etc/GMT+1 the sign is the opposite of the usual one, so it is never suggested.
    known = {key: name for key, name in (cities | _zone_names()).items() if "GMT" not in name}
    close = dict.fromkeys(known[key] for key in get_close_matches(wanted, known, cutoff=0.7))
    hint = f"did you mean {' or '.join(close)}?" if close else "write one such as Europe/Berlin"
    raise UserError("no_such_zone", f"there is no time zone {typed!r:.60}", hint)


def machine_zone() -> str:
    """Name this machine's zone, or UTC if it has none that a league can use."""
    try:
        return find_zone(str(tzlocal.reload_localzone()))
    except (LookupError, OSError, UserError, ValueError):  # such as for TZ=CET-1
        return "UTC"
