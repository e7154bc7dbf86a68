"""The rules that can be changed, what the rover is told, and what it answers."""

import math
from typing import Annotated, Literal, NamedTuple

from simplerace_games.columns import PLAYING, Column, first_person, third_person

NO_OUTCOME, HOME, TIMEOUT, MARTIAN, CRATER = range(5)


class Rules(NamedTuple):
    steps: Annotated[int, Column("most frames; a map sets it", "steps", 1, 150_000, "whole")] = 1556
    delay_ms: Annotated[int, Column("from a frame until its action", "ms", 0, 90, "whole")] = 50
    map: Annotated[str, Column("the terrain and its runs", kind="map")] = "generated"


class Thing(NamedTuple):
    kind: Literal["martian", "home", "crater", "boulder"]
    x: float
    y: float
    radius: float
    heading: float = 0.0  # these two of a Martian
    speed: float = 0.0


class _Columns(NamedTuple):
    running: Annotated[float, first_person("0 in the second before a run", "", 0, 1, "flag")]
    time: Annotated[float, first_person("in this run; after it, when it ended", "ms", 0)]
    pedal: Annotated[float, first_person("the action in force", "", -1, 1, "whole")]
    steering: Annotated[float, first_person("the action in force", "", -2, 2, "whole")]
    x: Annotated[float, first_person("to the right of home", "m")]
    y: Annotated[float, first_person("up from home", "m")]
    heading: Annotated[float, first_person("anticlockwise from +x", "degrees", -180, 180)]
    speed: Annotated[float, first_person("there is no reverse", "m/s", 0)]
    bounce_time: Annotated[
        float, first_person("of the last bounce since the last frame, or -1", "ms", -1)
    ]
    bounce_x: Annotated[float, first_person("just after that bounce", "m")]
    bounce_y: Annotated[float, first_person("the same", "m")]
    bounce_heading: Annotated[float, first_person("the same", "degrees", -180, 180)]
    bounce_speed: Annotated[float, first_person("the same", "m/s", 0)]
    outcome: Annotated[
        float,
        first_person(
            "of a run that has just ended: 1 home, 2 time-out, 3 Martian, 4 crater; else 0",
            "",
            0,
            4,
            "whole",
        ),
    ]
    run_score: Annotated[float, first_person("of the last run that ended", "ms", 0)]
    size: Annotated[float, third_person("the side of the square map", "m", 0)]
    time_limit: Annotated[float, third_person("for a run", "ms", 0)]
    rear_view: Annotated[float, third_person("how far the rover sees behind", "m", 0)]
    front_view: Annotated[float, third_person("and ahead", "m", 0)]
    max_speed: Annotated[float, third_person("which drag allows", "m/s", 0)]
    soft_turn: Annotated[float, third_person("at steering ±1", "degrees/s", 0)]
    hard_turn: Annotated[float, third_person("at steering ±2", "degrees/s", 0)]
    runs: Annotated[float, third_person("that have ended", "", 0, math.inf, "whole")]
    score: Annotated[float, third_person("of the trial, if all other runs time out", "ms", 0)]
    playing: Annotated[float, PLAYING]


class Sensors(_Columns):
    objects: list[Thing]  # all that the rover sees


class Action(NamedTuple):
    pedal: Annotated[float, Column("-1 brakes, 0 rolls, 1 accelerates", "", -1, 1, "whole")] = 0
    steering: Annotated[
        float, Column("2 hard left, 1 left, to -2 hard right", "", -2, 2, "whole")
    ] = 0
