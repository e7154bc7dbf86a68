"""The house drivers. A docstring's first line describes its bot to users."""

from math import sqrt

from simplerace_games.circuit.car import LOCK
from simplerace_games.circuit.rows import Action, Sensors
from simplerace_games.jit import jitable

SHIFT_UP_AT = (78.0, 124.0, 168.0, 214.0, 262.0)  # km/h, a little short of the limiter


@jitable
def gear_for(kilometres_an_hour: float) -> float:
    gear = 1.0
    for speed in SHIFT_UP_AT:
        gear += kilometres_an_hour > speed
    return gear


@jitable
def pedals(throttle: float, steer: float, kilometres_an_hour: float) -> Action:
    """Make an action in which a negative throttle brakes, and the gear suits the speed."""
    accel, brake = min(max(throttle, 0.0), 1.0), min(max(-throttle, 0.0), 1.0)
    return Action(
        accel, brake, gear_for(kilometres_an_hour), min(max(steer, -1.0), 1.0), 0.0, 360.0, 0.0
    )


@jitable
def _down_the_middle(s: Sensors, wanted: float) -> Action:
    steer = (s.angle - 0.3 * s.track_pos) / LOCK
    return pedals((wanted - s.speed_x) / 10, steer, s.speed_x)


@jitable
def cruiser(s: Sensors) -> Action:
    """Follows the middle of the road at 80 km/h."""
    return _down_the_middle(s, 80.0)


@jitable
def driver(s: Sensors) -> Action:
    """Follows the middle as fast as the road that it sees allows, and stays behind other cars."""
    sight = min(
        max(s.track_8, s.track_9, s.track_10, 5.0), 6 * min(s.opponents_17, s.opponents_18) - 28
    )
    return _down_the_middle(s, 17 * sqrt(max(sight, 1.0)))


HOUSE_BOTS = {"cruiser": cruiser, "driver": driver}


@jitable
def house_action(number: int, s: Sensors) -> Action:
    """The action of the bot at this position in HOUSE_BOTS, which compiled code cannot read."""
    return cruiser(s) if number == 0 else driver(s)
