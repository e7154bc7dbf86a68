"""The rules that can be changed, what a player senses, and what it answers."""

import math
from typing import Annotated, NamedTuple

from simplerace_games.columns import PLAYING, Column

MOST = 0.2  # N


class Rules(NamedTuple):
    """With less drag or more force, a spinning player could drive the puck deep into a wall."""

    steps: Annotated[int, Column("longest game", "steps", 1, 10_000, "whole")] = 1000
    force: Annotated[float, Column("limit on both skates together", "N", 0.01, 0.2)] = 0.2
    goal_width: Annotated[float, Column("between the posts", "m", 0.06, 1)] = 0.15
    player_drag: Annotated[float, Column("the rink's braking, by speed", "1/s", 0.3, 5)] = 0.3
    puck_drag: Annotated[float, Column("the same for the puck", "1/s", 0.1, 5)] = 0.3
    friction: Annotated[float, Column("of a player on a wall or a player", "", 0, 1)] = 0.2


def _own(meaning: str, unit: str) -> Column:
    return Column(meaning, unit, group="first_person")


def _other(meaning: str, unit: str, low: float = -math.inf, high: float = math.inf) -> Column:
    return Column(meaning, unit, low, high, group="third_person")


class Sensors(NamedTuple):
    """From the player's own end. The first twelve are the paper's."""

    puck_x: Annotated[float, _own("to the right of the centre", "m")]
    puck_y: Annotated[float, _own("from the centre towards the enemy goal", "m")]
    left_x: Annotated[float, _own("the left skate", "m")]
    left_y: Annotated[float, _own("the left skate", "m")]
    right_x: Annotated[float, _own("the right skate", "m")]
    right_y: Annotated[float, _own("the right skate", "m")]
    puck_vx: Annotated[float, _own("the last step's change, over its time", "m/s")]
    puck_vy: Annotated[float, _own("the same", "m/s")]
    left_vx: Annotated[float, _own("the same", "m/s")]
    left_vy: Annotated[float, _own("the same", "m/s")]
    right_vx: Annotated[float, _own("the same", "m/s")]
    right_vy: Annotated[float, _own("the same", "m/s")]
    opponent_left_x: Annotated[float, _other("as `left_x`; 0 when solo", "m")]
    opponent_left_y: Annotated[float, _other("as `left_y`; 0 when solo", "m")]
    opponent_right_x: Annotated[float, _other("as `right_x`; 0 when solo", "m")]
    opponent_right_y: Annotated[float, _other("as `right_y`; 0 when solo", "m")]
    opponent_present: Annotated[float, Column("there is one", "", 0, 1, "flag", "third_person")]
    score: Annotated[float, _other("1 after a goal for this side, -1 against", "", -1, 1)]
    playing: Annotated[float, PLAYING]


def _push(skate: str, axis: str) -> Column:
    return Column(f"the {skate} skate's force along {axis}", "N", -MOST, MOST)


class Action(NamedTuple):
    left_force_x: Annotated[float, _push("left", "x")] = 0
    left_force_y: Annotated[float, _push("left", "y")] = 0
    right_force_x: Annotated[float, _push("right", "x")] = 0
    right_force_y: Annotated[float, _push("right", "y")] = 0
