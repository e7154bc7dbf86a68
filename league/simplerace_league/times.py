"""How a moment is written. `zone` is the league's."""

from datetime import UTC, datetime, tzinfo
from math import floor


def iso_time(moment: float, zone: tzinfo) -> str:
    """For programs: ISO 8601, with the zone's offset."""
    # Rounding would show the last instant of a day as the next day.
    return datetime.fromtimestamp(floor(moment), UTC).astimezone(zone).isoformat()


def show_time(moment: float, zone: tzinfo) -> str:
    """For people: with the zone's name too."""
    return f"{iso_time(moment, zone)} ({zone})"
