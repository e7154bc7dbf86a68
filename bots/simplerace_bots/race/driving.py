"""What the entries share. Most are a waypoint chooser over a driver."""

from collections.abc import Callable, Sequence
from math import log, pi

from numpy.random import Generator

from simplerace import Action, Rules, Sensors
from simplerace_bots.evolution import competition_fitness, near_zero, noise, truncation
from simplerace_bots.method import Measure, Method, Stage
from simplerace_bots.policy import Array, Policy
from simplerace_games.game import wrap
from simplerace_games.jit import jitable
from simplerace_games.simplerace.car import Car, Point, length, move, signed_speed
from simplerace_games.simplerace.house import chase
from simplerace_games.simplerace.world import bearing, cars, reaches

NEVER = 120  # steps; a car that takes longer is circling


@jitable
def waypoints(s: Sensors) -> tuple[Point, Point]:
    return Point(s.waypoint_x, s.waypoint_y), Point(s.next_waypoint_x, s.next_waypoint_y)


@jitable
def chosen(s: Sensors, concedes: bool) -> tuple[float, float]:
    """The angle and distance of the waypoint, or of the next if this one is conceded."""
    if concedes:
        return s.angle_to_next_waypoint, s.distance_to_next_waypoint
    return s.angle_to_waypoint, s.distance_to_waypoint


@jitable
def is_new_waypoint(s: Sensors) -> bool:
    return s.passed + s.opponent_passed > 0


@jitable
def pixels(car: Car, point: Point) -> float:
    return length(point.x - car.x, point.y - car.y)


@jitable
def ratios(s: Sensors) -> tuple[float, float]:
    """Our distance to the waypoint over the opponent's, and the same of speed, as logarithms."""
    (own, other), waypoint = cars(s), waypoints(s)[0]
    return (
        log((pixels(own, waypoint) + 1) / (pixels(other, waypoint) + 1)),
        log((length(own.vx, own.vy) + 1) / (length(other.vx, other.vy) + 1)),
    )


@jitable
def from_tail(angle: float) -> float:
    """Turn an angle from the nose into one from the tail.

    In reverse, steering left swings the tail to a point whose angle this makes positive.
    """
    return -wrap(angle + pi)


@jitable
def toward(angle: float, speed: float, wanted_speed: float) -> Action:
    """Aim the nose, or the tail if the wanted speed is negative, and close in on that speed."""
    off = angle if wanted_speed >= 0 else wrap(angle + pi)
    motor = 1.0 if wanted_speed > speed + 0.2 else -1.0 if wanted_speed < speed - 0.2 else 0.0
    return Action(motor, -1.0 if off * speed > 0 else 1.0)


@jitable
def stop_at(car: Car, point: Point) -> Action:
    """Stop on the point, by whichever end of the car is nearer."""
    angle, speed = bearing(car, point.x, point.y)[0], signed_speed(car)
    pace = min(max(pixels(car, point) - 6, 0.0) / 9, 8.0)
    return toward(angle, speed, pace if abs(angle) < pi / 2 else -pace)


@jitable
def steps_to_reach(car: Car, point: Point, rules: Rules, may_reverse: bool) -> int:
    """Count the steps that `sensible` needs, or a car like it that may go on backward."""
    for step in range(NEVER):
        if reaches(car, point, rules):
            return step
        angle, speed = bearing(car, point.x, point.y)[0], signed_speed(car)
        backward = may_reverse and speed < (2.0 if abs(angle) > pi / 2 else -2.0)
        car = move(
            car, toward(angle, speed, -10.0) if backward else chase(angle, speed, 7.0), rules
        )
    return NEVER


def race_method(
    policy: Policy,
    begin: Callable[[Generator], Array],
    stages: Sequence[Stage],
    curve_trials: int = 10,
) -> Method:
    score = competition_fitness(policy, curve_trials)
    measure = Measure(
        "CompetitionScore", lambda rows, random: score(rows[:1], random), "sensible", 11.66
    )
    return Method(policy, begin, stages, measure)


def sample_strategy(policy: Policy) -> Method:
    """The (15+15) strategy that came with the game in 2007."""
    return race_method(
        policy, near_zero(policy), [Stage(100, truncation(competition_fitness(policy), noise()))]
    )
