"""The rules that can be changed, what a player senses, and what it answers."""

from typing import Annotated, NamedTuple

from simplerace_games.columns import PLAYING, Column, first_person, third_person

MOST = 0.2  # N


class Rules(NamedTuple):
    """The rules that can be changed.

    With less drag or more force, a spinning player could drive the puck deep into a wall.
    """

    steps: Annotated[int, Column("longest game", "steps", 1, 10_000, "whole")] = 1000
    force: Annotated[float, Column("limit on both skates together", "N", 0.01, 0.2)] = 0.2
    goal_width: Annotated[float, Column("between the posts", "m", 0.06, 1)] = 0.15
    player_drag: Annotated[float, Column("the rink's braking, by speed", "1/s", 0.3, 5)] = 0.3
    puck_drag: Annotated[float, Column("the same for the puck", "1/s", 0.1, 5)] = 0.3
    friction: Annotated[float, Column("of a player on a wall or a player", "", 0, 1)] = 0.2


class Sensors(NamedTuple):
    """From the player's own end. The first twelve are the paper's."""

    puck_x: Annotated[float, first_person("to the right of the centre", "m")]
    puck_y: Annotated[float, first_person("from the centre towards the enemy goal", "m")]
    left_x: Annotated[float, first_person("the left skate", "m")]
    left_y: Annotated[float, first_person("the left skate", "m")]
    right_x: Annotated[float, first_person("the right skate", "m")]
    right_y: Annotated[float, first_person("the right skate", "m")]
    puck_vx: Annotated[float, first_person("the last step's change, over its time", "m/s")]
    puck_vy: Annotated[float, first_person("the same", "m/s")]
    left_vx: Annotated[float, first_person("the same", "m/s")]
    left_vy: Annotated[float, first_person("the same", "m/s")]
    right_vx: Annotated[float, first_person("the same", "m/s")]
    right_vy: Annotated[float, first_person("the same", "m/s")]
    opponent_left_x: Annotated[float, third_person("as `left_x`; 0 when solo", "m")]
    opponent_left_y: Annotated[float, third_person("as `left_y`; 0 when solo", "m")]
    opponent_right_x: Annotated[float, third_person("as `right_x`; 0 when solo", "m")]
    opponent_right_y: Annotated[float, third_person("as `right_y`; 0 when solo", "m")]
    opponent_present: Annotated[float, third_person("there is one", "", 0, 1, "flag")]
    score: Annotated[float, third_person("1 after a goal for this side, -1 against", "", -1, 1)]
    playing: Annotated[float, PLAYING]


def _push(skate: str, axis: str) -> Column:
    return Column(f"the {skate} skate's force along {axis}", "N", -MOST, MOST)


class Action(NamedTuple):
    left_force_x: Annotated[float, _push("left", "x")] = 0
    left_force_y: Annotated[float, _push("left", "y")] = 0
    right_force_x: Annotated[float, _push("right", "x")] = 0
    right_force_y: Annotated[float, _push("right", "y")] = 0
