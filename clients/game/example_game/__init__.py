"""Two discs try to push each other off a ring that shrinks. A place is a complex number, x + yj."""

import cmath
from pathlib import Path
from random import Random
from typing import Annotated, NamedTuple

from simplerace.games import Circle, Column, make_game

RING, DISC = 10.0, 1.0  # their radii, in metres


class Rules(NamedTuple):
    steps: Annotated[int, Column("until the ring is gone", "steps", 1, 5000, "whole")] = 300
    push: Annotated[float, Column("the speed that a push adds", "m/step", 0, 0.1)] = 0.02


class Sensors(NamedTuple):
    x: Annotated[float, Column("to the right of the centre", "m", -15, 15)]
    y: Annotated[float, Column("below the centre", "m", -15, 15)]
    vx: Annotated[float, Column("speed to the right", "m/step", -2, 2)]
    vy: Annotated[float, Column("speed downward", "m/step", -2, 2)]
    opponent_x: Annotated[float, Column("as x", "m", -15, 15)]
    opponent_y: Annotated[float, Column("as y", "m", -15, 15)]
    ring: Annotated[float, Column("the ring's radius", "m", 0, RING)]


class Action(NamedTuple):
    push_x: Annotated[float, Column("-1 left, 1 right", "", -1, 1, "whole")] = 0
    push_y: Annotated[float, Column("-1 up, 1 down", "", -1, 1, "whole")] = 0


class State(NamedTuple):
    rules: Rules
    ring: float
    places: list[complex]  # one for each seat
    speeds: list[complex]


def start(rules: Rules, random: Random) -> State:
    angle = random.uniform(0, cmath.tau)
    places = [cmath.rect(random.uniform(2, 6), angle + half * cmath.pi) for half in (0, 1)]
    return State(rules, RING, places, [0j, 0j])


def sense(state: State, seat: int) -> Sensors:
    own, speed, other = state.places[seat], state.speeds[seat], state.places[1 - seat]
    return Sensors(own.real, own.imag, speed.real, speed.imag, other.real, other.imag, state.ring)


def step(state: State, actions: list[Action], random: Random) -> State:
    pushes = [state.rules.push * complex(*action) for action in actions]
    speeds = [0.9 * state.speeds[seat] + pushes[seat] for seat in (0, 1)]
    gap = state.places[1] - state.places[0]
    if 0 < abs(gap) < 2 * DISC:  # they touch, and so swap their speeds along the gap
        towards = gap / abs(gap)
        closing = max(((speeds[0] - speeds[1]) / towards).real, 0)
        speeds = [speeds[0] - closing * towards, speeds[1] + closing * towards]
    places = [state.places[seat] + speeds[seat] for seat in (0, 1)]
    return State(state.rules, max(state.ring - RING / state.rules.steps, 0), places, speeds)


def is_over(state: State) -> bool:
    return max(map(abs, state.places)) > state.ring


def score(state: State, seat: int) -> int:
    """1 for the disc that is nearer the centre when one falls off."""
    return int(is_over(state) and abs(state.places[seat]) < abs(state.places[1 - seat]))


def draw(state: State) -> list[Circle]:
    red, blue = state.places
    return [
        Circle(0, 0, RING, "grey"),  # the picture is fitted around the first shape
        Circle(0, 0, state.ring, "floor"),
        Circle(red.real, red.imag, DISC, "red"),
        Circle(blue.real, blue.imag, DISC, "blue"),
    ]


def push_towards(x: float, y: float) -> Action:
    return Action((x > 0) - (x < 0), (y > 0) - (y < 0))


def simple(s: Sensors) -> Action:
    """Charges at its opponent."""
    return push_towards(s.opponent_x - s.x, s.opponent_y - s.y)


def careful(s: Sensors) -> Action:
    """Makes for the centre, and brakes in time to stay there."""
    return push_towards(-s.x - 4 * s.vx, -s.y - 4 * s.vy)


GAME = make_game(
    name="example",
    aim="Stay on the ring, which shrinks, for longer than the other disc.",
    rules_version=1,  # raise it whenever the same actions would give another result
    rules=Rules,
    sensors=Sensors,
    actions=Action,
    start=start,
    sense=sense,
    step=step,
    score=score,
    is_over=is_over,
    draw=draw,
    house_bots={"simple": simple, "careful": careful},
    starter=Path(__file__).with_name("starter.py"),  # what `simplerace new python` writes
    house_scores={},  # add each bot's `simplerace score`, and teams will see them as steps
)
