"""How a moment is written, in the league's time zone."""

from datetime import UTC, datetime, tzinfo
from math import floor
from typing import Annotated

from pydantic import PlainSerializer, SerializationInfo


def local_time(moment: float, zone: tzinfo) -> datetime:
    # Rounding would show the last instant of a day as the next day.
    return datetime.fromtimestamp(floor(moment), UTC).astimezone(zone)


def iso_time(moment: float, zone: tzinfo) -> str:
    """Write it for programs: ISO 8601, with the zone's offset."""
    return local_time(moment, zone).isoformat()


def exact_time(moment: float, zone: tzinfo) -> str:
    """Write it for a record that may be quoted, such as a receipt."""
    return f"{iso_time(moment, zone)} ({zone})"


def show_time(moment: float, zone: tzinfo) -> str:
    """Write it for people."""
    time = local_time(moment, zone)
    return f"{time.day} {time:%b %Y, %H:%M:%S} ({zone})"


def _in_json(moment: float, info: SerializationInfo) -> str:
    return iso_time(moment, (info.context or {})["zone"])


Moment = Annotated[float, PlainSerializer(_in_json)]
