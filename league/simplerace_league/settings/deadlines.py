"""Deadlines as people write them."""

import re
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from math import nextafter

from simplerace_protocol.errors import UserError

_WRITTEN = re.compile(
    r"\d{4}-\d\d-\d\d"
    r"(?P<time>[Tt ]([01]\d|2[0-3]):\d\d(?P<seconds>:\d\d(\.\d+)?)? ?(Z|[+-]\d\d(:?\d\d)?)?)?"
)
_LAST_MICROSECOND = 999_999


def parse_deadline(text: str, zone: tzinfo) -> float:
    """The last timestamp that is on time."""
    return to_timestamp(parse_moment(text, zone))


def to_timestamp(moment: datetime) -> float:
    if moment.microsecond == _LAST_MICROSECOND:  # a clock is finer than a datetime
        return nextafter(moment.replace(microsecond=0).timestamp() + 1, 0)
    return moment.timestamp()


def parse_moment(value: object, zone: tzinfo) -> datetime:
    """The last moment that is on time, with a fixed offset."""
    text = value.isoformat() if isinstance(value, date | time) else str(value).strip()
    written = _WRITTEN.fullmatch(text)
    try:
        moment = datetime.fromisoformat(text) if written else None
    except ValueError:
        moment = None
    if not written or not moment or not 2000 <= moment.year < 3000:
        raise UserError(
            "tbd",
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
            "tbd",
            f"{shown} does not exist in {moment.tzinfo}, as the clocks go forward then",
            "choose a time before or after the change",
        )
    if before < after:
        first, second = (each.isoformat(timespec="minutes") for each in (before, after))
        raise UserError(
            "tbd",
            f"{shown} occurs twice in {moment.tzinfo}, as the clocks go back then",
            f"write {first} for the first, or {second} for the second",
        )
