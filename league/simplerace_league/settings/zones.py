"""The names of time zones, such as Europe/Berlin."""

from difflib import get_close_matches
from functools import cache
from zoneinfo import available_timezones

import tzlocal

from simplerace_protocol.errors import UserError


@cache
def _names() -> dict[str, str]:
    """By their spelling in small letters."""
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def find_zone(typed: str) -> str:
    """The zone's name, in its proper spelling."""
    wanted = typed.strip().lower().replace(" ", "_")[:60]
    if wanted in ("est", "mst"):
        raise UserError(
            "tbd",
            f"{typed!r:.40} has no summer time",
            "name a city's zone, such as America/New_York",
        )
    if wanted in _names():
        return _names()[wanted]
    cities = {key.rpartition("/")[2]: name for key, name in _names().items()}
    # In Etc/GMT+1 the sign is the opposite of the usual one, so it is never suggested.
    known = {key: name for key, name in (cities | _names()).items() if "GMT" not in name}
    close = dict.fromkeys(known[key] for key in get_close_matches(wanted, known, cutoff=0.7))
    hint = f"did you mean {' or '.join(close)}?" if close else "write one such as Europe/Berlin"
    raise UserError("tbd", f"there is no time zone {typed!r:.60}", f"{hint}")


def machine_zone() -> str:
    """The name of this machine's zone, or UTC if it has none that a league can use."""
    try:
        return find_zone(str(tzlocal.reload_localzone()))
    except (LookupError, OSError, UserError, ValueError):  # such as for TZ=CET-1
        return "UTC"
