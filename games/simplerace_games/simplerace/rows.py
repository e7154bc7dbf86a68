"""The rules that can be changed, what a bot senses, and what it answers."""

import math
from typing import Annotated, NamedTuple

from simplerace_games.columns import Column, first_person, third_person


class Rules(NamedTuple):
    """The rules that can be changed.

    Grip in reverse has no limit. With less mass or drag than allowed, it adds speed for ever.
    """

    steps: Annotated[int, Column("length of a trial", "steps", 1, 10_000, "whole")] = 1000
    waypoint_radius: Annotated[float, Column("how near counts as passed", "px", 1, 200)] = 20.0
    waypoint_margin: Annotated[float, Column("from waypoints to the edge", "px", 0, 150)] = 30.0
    mass: Annotated[float, Column("divides every force", "", 5, 100)] = 10.0
    drag: Annotated[float, Column("force against each px/step of velocity", "", 0.1, 2)] = 0.2
    forward_force: Annotated[float, Column("the motor's push forward", "", 0, 20)] = 4.0
    backward_force: Annotated[float, Column("the motor's push backward", "", 0, 20)] = 2.0
    grip: Annotated[float, Column("largest sideways force going forward", "", 0, 20)] = 2.0
    turning_radius: Annotated[float, Column("divides the wanted spin", "px", 5, 500)] = 25.0
    traction: Annotated[float, Column("limit on the correction of spin", "rad/step", 0, 1)] = 0.2


def _angle(target: str) -> Column:
    return first_person(f"to {target}; positive is left", "rad", -math.pi, math.pi)


def _distance(target: str) -> Column:
    return first_person(f"to {target}", "565 px", 0)


def _flag(meaning: str) -> Column:
    return first_person(meaning, "", 0, 1, "flag")


class Sensors(NamedTuple):
    """What one car knows before a step. Flags are 0 or 1."""

    speed: Annotated[float, first_person("along the heading; negative in reverse", "px/step")]
    angle_to_waypoint: Annotated[float, _angle("the waypoint")]
    distance_to_waypoint: Annotated[float, _distance("the waypoint")]
    angle_to_next_waypoint: Annotated[float, _angle("the waypoint after it")]
    distance_to_next_waypoint: Annotated[float, _distance("the waypoint after it")]
    angle_to_opponent: Annotated[float, _angle("the opponent, 0 when solo")]
    distance_to_opponent: Annotated[float, _distance("the opponent, 1 when solo")]
    opponent_present: Annotated[float, _flag("there is another car")]
    passed: Annotated[float, _flag("this car took a waypoint in the last step")]
    opponent_passed: Annotated[float, _flag("the opponent took one in the last step")]
    collided: Annotated[float, _flag("the cars collided in the last step")]
    x: Annotated[float, third_person("position, growing to the right", "px")]
    y: Annotated[float, third_person("position, growing downward", "px")]
    vx: Annotated[float, third_person("velocity along x", "px/step")]
    vy: Annotated[float, third_person("velocity along y", "px/step")]
    heading: Annotated[float, third_person("clockwise from +x; may be just past ±π", "rad")]
    spin: Annotated[float, third_person("change of heading", "rad/step")]
    opponent_x: Annotated[float, third_person("as `x`; 0 when solo", "px")]
    opponent_y: Annotated[float, third_person("as `y`; 0 when solo", "px")]
    opponent_vx: Annotated[float, third_person("as `vx`; 0 when solo", "px/step")]
    opponent_vy: Annotated[float, third_person("as `vy`; 0 when solo", "px/step")]
    opponent_heading: Annotated[float, third_person("as `heading`; 0 when solo", "rad")]
    opponent_spin: Annotated[float, third_person("as `spin`; 0 when solo", "rad/step")]
    waypoint_x: Annotated[float, third_person("the waypoint that counts now", "px", 0, 400)]
    waypoint_y: Annotated[float, third_person("the waypoint that counts now", "px", 0, 400)]
    next_waypoint_x: Annotated[float, third_person("the waypoint after it", "px", 0, 400)]
    next_waypoint_y: Annotated[float, third_person("the waypoint after it", "px", 0, 400)]
    score: Annotated[float, third_person("taken by this car so far", "waypoints", 0)]
    opponent_score: Annotated[float, third_person("taken by the opponent so far", "waypoints", 0)]


class Action(NamedTuple):
    motor: Annotated[float, Column("-1 backward, 0 neutral, 1 forward", "", -1, 1, "whole")] = 0
    steer: Annotated[float, Column("-1 left, 0 straight, 1 right", "", -1, 1, "whole")] = 0
