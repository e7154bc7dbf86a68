"""The rules that can be changed, what the rover is told, and what it answers."""

import math
from typing import Annotated, Any, Literal, NamedTuple

from simplerace_games.columns import PLAYING, Column

NO_OUTCOME, HOME, TIMEOUT, MARTIAN, CRATER = range(5)


class Rules(NamedTuple):
    steps: Annotated[int, Column("most frames; a map sets it", "steps", 1, 150_000, "whole")] = 1556
    delay_ms: Annotated[int, Column("from a frame until its action", "ms", 0, 90, "whole")] = 50
    map: Annotated[str, Column("the terrain and its runs", kind="map")] = "generated"


def _telemetry(*column: Any) -> Column:
    return Column(*column)._replace(group="first_person")


def _given(*column: Any) -> Column:
    return Column(*column)._replace(group="third_person")


class Thing(NamedTuple):
    kind: Literal["martian", "home", "crater", "boulder"]
    x: float
    y: float
    radius: float
    heading: float = 0.0  # these two of a Martian
    speed: float = 0.0


class _Columns(NamedTuple):
    running: Annotated[float, _telemetry("0 in the second before a run", "", 0, 1, "flag")]
    time: Annotated[float, _telemetry("in this run; after it, when it ended", "ms", 0)]
    pedal: Annotated[float, _telemetry("the action in force", "", -1, 1, "whole")]
    steering: Annotated[float, _telemetry("the action in force", "", -2, 2, "whole")]
    x: Annotated[float, _telemetry("to the right of home", "m")]
    y: Annotated[float, _telemetry("up from home", "m")]
    heading: Annotated[float, _telemetry("anticlockwise from +x", "degrees", -180, 180)]
    speed: Annotated[float, _telemetry("there is no reverse", "m/s", 0)]
    bounce_time: Annotated[
        float, _telemetry("of the last bounce since the last frame, or -1", "ms", -1)
    ]
    bounce_x: Annotated[float, _telemetry("just after that bounce", "m")]
    bounce_y: Annotated[float, _telemetry("the same", "m")]
    bounce_heading: Annotated[float, _telemetry("the same", "degrees", -180, 180)]
    bounce_speed: Annotated[float, _telemetry("the same", "m/s", 0)]
    outcome: Annotated[
        float,
        _telemetry(
            "of a run that has just ended: 1 home, 2 time-out, 3 Martian, 4 crater; else 0",
            "",
            0,
            4,
            "whole",
        ),
    ]
    run_score: Annotated[float, _telemetry("of the last run that ended", "ms", 0)]
    size: Annotated[float, _given("the side of the square map", "m", 0)]
    time_limit: Annotated[float, _given("for a run", "ms", 0)]
    rear_view: Annotated[float, _given("how far the rover sees behind", "m", 0)]
    front_view: Annotated[float, _given("and ahead", "m", 0)]
    max_speed: Annotated[float, _given("which drag allows", "m/s", 0)]
    soft_turn: Annotated[float, _given("at steering ±1", "degrees/s", 0)]
    hard_turn: Annotated[float, _given("at steering ±2", "degrees/s", 0)]
    runs: Annotated[float, _given("that have ended", "", 0, math.inf, "whole")]
    score: Annotated[float, _given("of the trial, if all other runs time out", "ms", 0)]
    playing: Annotated[float, PLAYING]


class Sensors(_Columns):
    objects: list[Thing]  # all that the rover sees


class Action(NamedTuple):
    pedal: Annotated[float, Column("-1 brakes, 0 rolls, 1 accelerates", "", -1, 1, "whole")] = 0
    steering: Annotated[
        float, Column("2 hard left, 1 left, to -2 hard right", "", -2, 2, "whole")
    ] = 0
