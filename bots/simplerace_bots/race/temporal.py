"""TD(0) and Sarsa. Both learn how many steps the waypoint is away, as a negative value.

The value is linear in the corners of a grid over angle, distance and speed: a perceptron whose
inputs are the weights of interpolation. Sarsa has one such perceptron for each action.
"""

from math import pi, sqrt

import numpy
from numpy.random import Generator

from simplerace import Action, Rules, Sensors
from simplerace_bots.method import Method, Stage
from simplerace_bots.policy import Array, Policy
from simplerace_bots.race.driving import race_method, waypoints
from simplerace_bots.race.networks import ACTIONS, action_of
from simplerace_games.jit import compiled, jitable
from simplerace_games.simplerace import GAME
from simplerace_games.simplerace.car import Car, Point, move, signed_speed
from simplerace_games.simplerace.world import bearing, cars, reaches

ANGLES, DISTANCES, SPEEDS = 17, 7, 7
GRID = ANGLES * DISTANCES * SPEEDS
HOLD = 3  # steps for which an action is valued; one step changes too little to tell them apart
DISCOUNT = 0.97  # for each such hold
EXPLORATION = 0.1
DECISIONS = 100_000  # in a generation
PATIENCE = 100  # decisions, after which the car is put back

Place = tuple[float, float, float]  # in the grid's own units


@jitable
def _place(car: Car, waypoint: Point) -> Place:
    angle, distance = bearing(car, waypoint.x, waypoint.y)
    return (
        _scaled((angle + pi) / (2 * pi), ANGLES),
        _scaled(sqrt(distance), DISTANCES),
        _scaled((signed_speed(car) + 9) / 21, SPEEDS),
    )


@jitable
def _scaled(fraction: float, points: int) -> float:
    return min(max(fraction, 0.0), 0.9999) * (points - 1)


@jitable
def _corner(place: Place, corner: int) -> tuple[int, float]:
    index, share = 0, 1.0
    for axis, points in enumerate((ANGLES, DISTANCES, SPEEDS)):
        point = int(place[axis]) + (corner >> axis & 1)
        index, share = index * points + point, share * (1 - abs(place[axis] - point))
    return index, share


@jitable
def _value(weights: Array, table: int, place: Place) -> float:
    total = 0.0
    for corner in range(8):
        index, share = _corner(place, corner)
        total += share * weights[table * GRID + index]
    return total


@jitable
def _hold(car: Car, command: int, waypoint: Point, rules: Rules) -> tuple[Car, bool]:
    """The car after the action, and whether it took the waypoint."""
    for _ in range(HOLD):
        car = move(car, action_of(command), rules)
        if reaches(car, waypoint, rules):
            return car, True
    return car, False


@jitable
def _best(weights: Array, car: Car, waypoint: Point, rules: Rules) -> int:
    best, highest, place = 0, 0.0, _place(car, waypoint)
    for command in range(ACTIONS):
        if len(weights) > GRID:
            value = _value(weights, command, place)
        else:  # a value of states needs the model, to see where each action leads
            after, arrived = _hold(car, command, waypoint, rules)
            value = 0.0 if arrived else _value(weights, 0, _place(after, waypoint))
        if command == 0 or value > highest:
            best, highest = command, value
    return best


@jitable
def by_value(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    return action_of(_best(weights, cars(s)[0], waypoints(s)[0], rules))


def _learn(weights: Array, chances: Array, rate: float, rules: Rules) -> None:
    """Drive alone, and after each decision move the last value towards what followed it."""
    start = Car(200.0, 180.0, 0.0, 0.0, 0.0, 0.0)
    car, waypoint, decisions = start, Point(100.0, 100.0), 0
    last_table, last_place = -1, _place(car, waypoint)
    margin = rules.waypoint_margin
    for explore, choice, x, y in chances:
        command = _best(weights, car, waypoint, rules)
        if explore < EXPLORATION:
            command = int(choice * ACTIONS)
        table, place = command if len(weights) > GRID else 0, _place(car, waypoint)
        if last_table >= 0:
            _nudge(
                weights, last_table, last_place, DISCOUNT * _value(weights, table, place) - 1, rate
            )
        car, arrived = _hold(car, command, waypoint, rules)
        last_table, last_place, decisions = table, place, decisions + 1
        if arrived:
            _nudge(weights, table, place, -1.0, rate)
        elif decisions == PATIENCE:
            car = start
        else:
            continue
        waypoint = Point(margin + (400 - 2 * margin) * x, margin + (400 - 2 * margin) * y)
        last_table, decisions = -1, 0


@jitable
def _nudge(weights: Array, table: int, place: Place, target: float, rate: float) -> None:
    error = target - _value(weights, table, place)
    for corner in range(8):
        index, share = _corner(place, corner)
        weights[table * GRID + index] += rate * error * share


def _improve(state: Array, random: Generator, generation: int) -> Array:
    state, rate = state.copy(), 0.5 / (1 + generation / 10)
    compiled(_learn)(state[0], random.random((DECISIONS, 4)), rate, Rules())
    return state


def _method(size: int) -> Method:
    policy = Policy(GAME, by_value, size)
    return race_method(policy, lambda _: numpy.zeros((1, size)), [Stage(100, _improve)])


TD = _method(GRID)
SARSA = _method(ACTIONS * GRID)
