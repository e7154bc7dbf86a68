"""Networks that learn how many steps a goal is away, by temporal differences on the game's model.

The goals are to REACH a waypoint, to PARK on it, and to TOUR through it to the next.
"""

from math import cos, sin, sqrt

import numpy
from numpy import uint64
from numpy.random import Generator

from simplerace import Rules
from simplerace_bots.policy import Array
from simplerace_bots.race.driving import NEVER
from simplerace_bots.race.networks import ACTIONS, action_of
from simplerace_games.jit import compiled, jitable, jitable_not_inlined
from simplerace_games.simplerace.car import Car, Pair, Point, length, move, signed_speed
from simplerace_games.simplerace.house import chase
from simplerace_games.simplerace.world import bearing, reaches

REACH, PARK, TOUR = range(3)  # a goal's network is at this place among the weights
INPUTS, HIDDEN = 13, 32
SIZE = (INPUTS + HIDDEN + 1) * HIDDEN
SCRATCH = INPUTS + 4 * HIDDEN + 6  # at the start of the memory
UNIT = 50.0  # steps
HOLD = 3  # steps for which an action is valued
PARKED = 1.5  # px/step
SAMPLES, BATCH = 4096, 128


@jitable
def _read(car: Car, ahead: Pair, first: Point, second: Point, into: Array) -> None:
    """Write the inputs, as seen from the car and mirrored to put the waypoint on one side."""
    ahead_x, ahead_y = ahead
    dx, dy = (first.x - car.x) / 200, (first.y - car.y) / 200
    on_x, on_y = (second.x - first.x) / 200, (second.y - first.y) / 200
    side = 1.0 if dy * ahead_x > dx * ahead_y else -1.0
    aside_x, aside_y = -side * ahead_y, side * ahead_x
    distance, onward = length(dx, dy) + 1e-6, length(on_x, on_y)
    into[0], into[1], into[2] = 1.0, dx * ahead_x + dy * ahead_y, dx * aside_x + dy * aside_y
    into[3], into[4], into[5] = into[1] / distance, into[2] / distance, 2 * sqrt(distance) - 1.5
    into[6] = (car.vx * ahead_x + car.vy * ahead_y) / 6
    into[7], into[8] = (car.vx * aside_x + car.vy * aside_y) / 4, 4 * side * car.spin
    into[9], into[10] = on_x * ahead_x + on_y * ahead_y, on_x * aside_x + on_y * aside_y
    into[11], into[12] = onward, (on_x * dx + on_y * dy) / distance


@jitable
def rectified_layer(
    weights: Array, first: int, values: Array, at: int, reads: int, units: int
) -> None:
    """Read the values from `at`, and write the units after them.

    It works in the `2 * reads + 6` values after those. There it lists each signal that is not zero
    with its row of weights, as a branch on that would often be guessed wrong.
    """
    out = uint64(at + reads)  # unsigned, so that these loops are vectorised
    start = end = at + reads + units
    for source in range(reads):
        signal = values[uint64(at + source)]
        values[uint64(end)], values[uint64(end + 1)] = signal, first + source * units
        end += 2 * (signal != 0)
    for spare in range(6):
        values[uint64(end + spare)] = 0.0
    for unit in range(units):
        values[out + uint64(unit)] = 0.0
    for four in range(start, end, 8):  # a sum is loaded and stored once for four signals
        a, row_a = _listed(values, four)
        b, row_b = _listed(values, four + 2)
        c, row_c = _listed(values, four + 4)
        d, row_d = _listed(values, four + 6)
        for unit in range(units):
            u = uint64(unit)
            total = values[out + u] + a * weights[row_a + u] + b * weights[row_b + u]
            values[out + u] = total + c * weights[row_c + u] + d * weights[row_d + u]
    for unit in range(units):
        values[out + uint64(unit)] = max(values[out + uint64(unit)], 0.0)


@jitable
def _listed(values: Array, at: int) -> tuple[float, uint64]:
    return values[uint64(at)], uint64(values[uint64(at + 1)])


@jitable
def steps_to(
    weights: Array, memory: Array, goal: int, car: Car, first: Point, second: Point
) -> float:
    ahead = cos(car.heading), sin(car.heading)
    return steps_facing(weights, memory, goal, car, ahead, first, second)


@jitable_not_inlined
def steps_facing(
    weights: Array, memory: Array, goal: int, car: Car, ahead: Pair, first: Point, second: Point
) -> float:
    """As `steps_to`, given the cosine and sine of the car's heading."""
    _read(car, ahead, first, second if goal == TOUR else first, memory)
    rectified_layer(weights, goal * SIZE, memory, 0, INPUTS, HIDDEN)
    rectified_layer(weights, goal * SIZE + INPUTS * HIDDEN, memory, INPUTS, HIDDEN, HIDDEN)
    total = 0.0
    for unit in range(HIDDEN):
        total += weights[(goal + 1) * SIZE - HIDDEN + unit] * memory[INPUTS + HIDDEN + unit]
    return max(UNIT * total, 0.0)


Task = tuple[int, Point, Point]  # a goal and its waypoints


@jitable
def after(
    weights: Array, memory: Array, task: Task, car: Car, command: int, rules: Rules
) -> tuple[Car, bool, float]:
    """The car after an action, whether it took the waypoint, and the steps to the goal that way."""
    (goal, first, second), arrived, steps = task, False, 0
    while steps < HOLD and not arrived:
        car, steps = move(car, action_of(command), rules), steps + 1
        arrived = reaches(car, first, rules) and (goal != PARK or length(car.vx, car.vy) < PARKED)
    if arrived and goal != TOUR:
        return car, True, 1.0 * steps
    goal, first = (REACH, second) if arrived else (goal, first)
    return car, arrived, steps + steps_to(weights, memory, goal, car, first, second)


@jitable
def quickest(
    weights: Array, memory: Array, task: Task, car: Car, rules: Rules
) -> tuple[int, float]:
    best, fewest = 0, numpy.inf
    for command in range(ACTIONS):
        steps = after(weights, memory, task, car, command, rules)[2]
        if steps < fewest:
            best, fewest = command, steps
    return best, fewest


def _experience(
    weights: Array,
    memory: Array,
    goal: int,
    guided: float,
    chances: Array,
    table: Array,
    rules: Rules,
) -> None:
    """Drive, and note each state's inputs and its target. `sensible` makes a share of the moves."""
    age = NEVER
    car, first, second = Car(0.0, 0.0, 0.0, 0.0, 0.0, 0.0), Point(0.0, 0.0), Point(0.0, 0.0)
    for row in range(len(table)):
        c = chances[row]
        if age >= NEVER or (age == 0 and c[0] < 0.3):
            car = Car(400 * c[1], 400 * c[2], 20 * c[3] - 9, 8 * c[4] - 4, 0.0, 0.4 * c[5] - 0.2)
        if age >= NEVER or age == 0:
            first = Point(30 + 340 * c[6], 30 + 340 * c[7])
            second, age = Point(30 + 340 * c[8], 30 + 340 * c[9]), 0
        task = goal, first, second
        command, steps = quickest(weights, memory, task, car, rules)
        if c[10] < guided:
            action = chase(bearing(car, first.x, first.y)[0], signed_speed(car), 5.0)
            command = int(3 * action.motor + action.steer + 4)
            steps = after(weights, memory, task, car, command, rules)[2]
        ahead = cos(car.heading), sin(car.heading)
        _read(car, ahead, first, second if goal == TOUR else first, table[row])
        table[row, INPUTS] = min(steps, 2.0 * NEVER) / UNIT
        command = int(c[11] * 10 * ACTIONS) if c[11] < 0.1 else command
        car, arrived, _ = after(weights, memory, task, car, command, rules)
        age = 0 if arrived else age + HOLD


def learn(weights: Array, goal: int, random: Generator, rate: float, guided: float = 0) -> None:
    """Backpropagate the errors of one stretch of driving, each weight at Adam's pace."""
    table = numpy.empty((SAMPLES, INPUTS + 1))
    compiled(_experience)(
        weights,
        numpy.zeros(SCRATCH),
        goal,
        float(guided),
        random.random((SAMPLES, 12)),
        table,
        Rules(),
    )
    own = weights[goal * SIZE : (goal + 1) * SIZE]
    lower, upper, (last,) = numpy.split(own.reshape(-1, HIDDEN), [INPUTS, INPUTS + HIDDEN])
    mean, square = numpy.zeros(SIZE), numpy.zeros(SIZE)
    batches = numpy.concatenate([random.permutation(table) for _ in range(2)])
    for count, batch in enumerate(batches.reshape(-1, BATCH, INPUTS + 1), 1):
        inputs = batch[:, :INPUTS]
        low = numpy.maximum(inputs @ lower, 0)
        high = numpy.maximum(low @ upper, 0)
        error = high @ last - batch[:, INPUTS]
        at_high = numpy.outer(error, last) * (high > 0)
        at_low = at_high @ upper.T * (low > 0)
        slope = numpy.concatenate([inputs.T @ at_low, low.T @ at_high, [error @ high]]).ravel()
        mean, square = 0.9 * mean + 0.1 * slope, square + (slope * slope - square) / count
        own -= rate * mean / (numpy.sqrt(square) + 1e-3)


def untrained(random: Generator, goals: int) -> Array:
    return random.normal(0, 0.2, (1, goals * SIZE))
