"""The rules that can be changed, what a car senses, and what it answers. The names are SCR's."""

import math
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeAlias

from simplerace_games.columns import PLAYING, Column

RANGE = 200.0  # m
TRACK_ANGLES = tuple(range(-90, 91, 10))  # degrees; negative is left


class Rules(NamedTuple):
    steps: Annotated[int, Column("length of a trial", "steps", 1, 30_000, "whole")] = 9000
    noise: Annotated[float, Column("on the range finders; 1 is SCR's", "", 0, 2)] = 0.0
    map: Annotated[str, Column("the track", kind="map")] = "speedway"


def _sensor(name: str, *column: Any, group: str = "first_person") -> list[tuple[str, Any]]:
    return [(name, Annotated[float, Column(*column)._replace(group=group)])]


def _array(name: str, count: int, *column: Any) -> list[tuple[str, Any]]:
    return [field for at in range(count) for field in _sensor(f"{name}_{at}", *column)]


_FIELDS = [
    *_sensor(
        "angle", "of the track less the car's; positive: steer left", "rad", -math.pi, math.pi
    ),
    *_sensor("cur_lap_time", "since the start, or the last lap's end", "s", 0),
    *_sensor("damage", "above 10,000 the car is out", "points", 0),
    *_sensor("dist_from_start", "along the centre line, from the start line", "m", 0),
    *_sensor("dist_raced", "along it since the grid; the score", "m"),
    *_sensor("fuel", "with none the car is out", "l", 0, 94),
    *_sensor("gear", "-1 is reverse, and 0 neutral", "", -1, 6, "whole"),
    *_sensor("last_lap_time", "0 until a lap is done", "s", 0),
    *_array("opponents", 36, "nearest car in each 10°, clockwise from behind", "m", 0, RANGE),
    *_sensor("race_pos", "place in the race", "", 1, 10, "whole"),
    *_sensor("rpm", "the engine's speed; 1.0472 times true rpm", "0.1 rad/s", 0),
    *_sensor("speed_x", "forward", "km/h"),
    *_sensor("speed_y", "sideways; always 0", "km/h"),
    *_sensor("speed_z", "upward; always 0", "km/h"),
    *_array(
        "track", 19, "to the road's edge, each 10° from left to right; -1 off it", "m", -1, RANGE
    ),
    *_sensor("track_pos", "1 at the left edge, -1 at the right", ""),
    *_array("wheel_spin_vel", 4, "front right and left, then rear", "rad/s"),
    *_sensor("z", "height; always 0.345", "m"),
    *_array("focus", 5, "as `track`, each 1° around the `focus` action, or -1", "m", -1, RANGE),
    *_sensor("x", "position on the map", "m", group="third_person"),
    *_sensor("y", "the same; 90° anticlockwise from x", "m", group="third_person"),
    *_sensor("heading", "anticlockwise from +x", "rad", -math.pi, math.pi, group="third_person"),
    *_sensor("laps", "completed", "", 0, math.inf, "whole", group="third_person"),
    *_sensor("best_lap_time", "0 until a lap is done", "s", 0, group="third_person"),
    ("playing", Annotated[float, PLAYING]),
]
if TYPE_CHECKING:  # a checker cannot follow fields that are made in a loop
    Sensors: TypeAlias = Any
else:
    Sensors = NamedTuple("Sensors", _FIELDS)

OPPONENTS, TRACK, WHEELS, FOCUS = (
    Sensors._fields.index(f"{name}_0") for name in ("opponents", "track", "wheel_spin_vel", "focus")
)
Sensors.opponents = property(lambda s: s[OPPONENTS : OPPONENTS + 36])
Sensors.track = property(lambda s: s[TRACK : TRACK + 19])
Sensors.wheel_spin_vel = property(lambda s: s[WHEELS : WHEELS + 4])
Sensors.focus = property(lambda s: s[FOCUS : FOCUS + 5])


class Action(NamedTuple):
    accel: Annotated[float, Column("throttle", "", 0, 1)] = 0
    brake: Annotated[float, Column("1 is more than the tyres can take", "", 0, 1)] = 0
    gear: Annotated[float, Column("-1 is reverse, and 0 neutral", "", -1, 6, "whole")] = 0
    steer: Annotated[float, Column("1 is full left, 21° at the wheels", "", -1, 1)] = 0
    clutch: Annotated[float, Column("0 engaged, 1 open", "", 0, 1)] = 0
    focus: Annotated[float, Column("degrees; past ±90 asks for none", "", -360, 360, "whole")] = 0
    meta: Annotated[
        float, Column("1 gives up this trial", "", 0, 1, "whole", for_learners=False)
    ] = 0
