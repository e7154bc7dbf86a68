"""The house rovers. A docstring's first line describes its bot to users."""

from math import asin, degrees, hypot

from simplerace_games.rover.motion import Vehicle, bearing, steering_for
from simplerace_games.rover.rows import Action, Sensors


def _head_for(s: Sensors, angle: float) -> Action:
    return Action(-1 if abs(angle) > 40 and s.speed > 4 else 1, steering_for(angle))


def beeline(s: Sensors) -> Action:
    """Drives straight for home, whatever is in the way."""
    return _head_for(s, bearing(Vehicle(s.x, s.y, s.heading, 0, 0), 0, 0))


def swerver(s: Sensors) -> Action:
    """Drives for home, but round the nearest boulder or crater in the way."""
    rover = Vehicle(s.x, s.y, s.heading, 0, 0)
    home, nearest = bearing(rover, 0, 0), hypot(s.x, s.y)
    angle = home
    for thing in s.objects:
        distance, middle = hypot(thing.x - s.x, thing.y - s.y), bearing(rover, thing.x, thing.y)
        width = degrees(asin(min((thing.radius + 2) / max(distance, 0.1), 1)))
        if (
            thing.kind in ("boulder", "crater")
            and abs(middle - home) < width
            and distance < nearest
        ):
            angle, nearest = middle + (width if home > middle else -width), distance
    return _head_for(s, angle)


HOUSE_BOTS = {"beeline": beeline, "swerver": swerver}
