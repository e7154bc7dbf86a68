"""One step of a race. A car's sensors hold the whole state but the waypoints still hidden."""

from math import atan2, copysign, cos, sin
from typing import NamedTuple

from simplerace_games.game import wrap
from simplerace_games.jit import jitable
from simplerace_games.simplerace.car import (
    Car,
    Pair,
    bounce,
    contact,
    length,
    move_facing,
    signed_speed,
)
from simplerace_games.simplerace.rows import Action, Rules, Sensors

DISTANCE_UNIT = 565.0


class Racer(NamedTuple):
    car: Car
    score: float
    passed: bool
    ahead: Pair  # the cosine and sine of its heading


def racer(car: Car, score: float = 0.0) -> Racer:
    return Racer(car, score, False, (cos(car.heading), sin(car.heading)))


class World(NamedTuple):
    """A race as one of its cars sees it. When solo, `opponent` is all zeros."""

    own: Racer
    opponent: Racer
    two_cars: bool
    collided: bool
    waypoint: Pair
    next_waypoint: Pair


@jitable
def advance(
    s: Sensors,
    action: Action,
    opponent_action: Action,
    rules: Rules,
    hidden: tuple[Pair, Pair],
    opponent_first: bool,
    ahead: tuple[Pair, Pair],
) -> World:
    """Move, collide, then check waypoints. `hidden` are the two after the visible ones.

    `ahead` is where its own car and its opponent's are `facing`.
    """
    other_moved = move_opponent(s, ahead[1], opponent_action, rules)
    return advance_after(s, action, other_moved, rules, hidden, opponent_first, ahead[0])


@jitable
def move_opponent(s: Sensors, ahead: Pair, action: Action, rules: Rules) -> tuple[Car, Pair]:
    other = cars(s)[1]
    return move_facing(other, ahead, action, rules) if s.opponent_present > 0 else (other, ahead)


@jitable
def advance_after(
    s: Sensors,
    action: Action,
    other_moved: tuple[Car, Pair],
    rules: Rules,
    hidden: tuple[Pair, Pair],
    opponent_first: bool,
    ahead: Pair,
) -> World:
    """Do the rest of `advance`, once the opponent has moved."""
    own_before, other_before = cars(s)
    own, own_ahead = move_facing(own_before, ahead, action, rules)
    other, other_ahead = other_moved
    two_cars, collided = s.opponent_present > 0, False
    if two_cars:
        collided, point = contact(own, other)
        if collided:
            own, other = (
                bounce(own, other, point, signed_speed(own_before), s.collided > 0),
                bounce(other, own, point, signed_speed(other_before), s.collided > 0),
            )

    first, second = (s.waypoint_x, s.waypoint_y), (s.next_waypoint_x, s.next_waypoint_y)
    own_passed = reaches(own, first, rules)
    other_passed = two_cars and reaches(other, first, rules)
    if other_passed and opponent_first:
        own_passed = reaches(own, second, rules)
    elif own_passed and not opponent_first:
        other_passed = two_cars and reaches(other, second, rules)
    if own_passed and other_passed:
        first, second = hidden
    elif own_passed or other_passed:
        first, second = second, hidden[0]
    return World(
        Racer(own, s.score + own_passed, own_passed, own_ahead),
        Racer(other, s.opponent_score + other_passed, other_passed, other_ahead),
        two_cars,
        collided,
        first,
        second,
    )


@jitable
def cars(s: Sensors) -> tuple[Car, Car]:
    """Its own and its opponent's."""
    return Car(s.x, s.y, s.vx, s.vy, s.heading, s.spin), Car(
        s.opponent_x, s.opponent_y, s.opponent_vx, s.opponent_vy,
        s.opponent_heading, s.opponent_spin,
    )  # fmt: skip


@jitable
def reaches(car: Car, waypoint: Pair, rules: Rules) -> bool:
    return length(waypoint[0] - car.x, waypoint[1] - car.y) <= rules.waypoint_radius


@jitable
def from_other_seat(world: World) -> World:
    own, opponent, two_cars, collided, waypoint, next_waypoint = world
    return World(opponent, own, two_cars, collided, waypoint, next_waypoint)


@jitable
def bearing(car: Car, x: float, y: float) -> tuple[float, float]:
    """The angle and distance sensors for a point."""
    dx, dy = x - car.x, y - car.y
    direction = copysign(atan2(abs(dy), dx), dy)  # the same, with one branch fewer inside atan2
    return wrap(car.heading - direction), length(dx, dy) / DISTANCE_UNIT


@jitable
def _sighted(own: Racer, x: float, y: float, has_angle: bool) -> tuple[float, float]:
    """As `bearing`, but without `has_angle` the angle may be right only in its sign."""
    dx, dy = x - own.car.x, y - own.car.y
    side, distance = own.ahead[1] * dx - own.ahead[0] * dy, length(dx, dy)
    if has_angle or abs(side) <= 1e-9 * distance:  # there, rounding decides the sign
        return bearing(own.car, x, y)
    return side, distance / DISTANCE_UNIT


@jitable
def sense(world: World, has_angles: bool = True) -> Sensors:
    """Compute a car's sensors. The three angles take half of a step, and their signs little."""
    own, opponent, two_cars, collided, (x, y), (next_x, next_y) = world
    car, other = own.car, opponent.car
    speed = car.vx * own.ahead[0] + car.vy * own.ahead[1]
    angle, distance = _sighted(own, x, y, has_angles)
    next_angle, next_distance = _sighted(own, next_x, next_y, has_angles)
    other_angle, other_distance = (
        _sighted(own, other.x, other.y, has_angles) if two_cars else (0.0, 1.0)
    )
    return Sensors(
        speed, angle, distance, next_angle, next_distance, other_angle, other_distance,
        1.0 * two_cars, 1.0 * own.passed, 1.0 * opponent.passed, 1.0 * collided,
        car.x, car.y, car.vx, car.vy, car.heading, car.spin,
        other.x, other.y, other.vx, other.vy, other.heading, other.spin,
        x, y, next_x, next_y, own.score, opponent.score,
    )  # fmt: skip
