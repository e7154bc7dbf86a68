"""Tomoharu Nakashima's entry: an MLP of state values, an imitating recurrent net, and rules."""

from math import cos, pi, sin

import numpy
from numpy.random import Generator

from simplerace import Action, Rules, Sensors
from simplerace_bots.evolution import (
    against,
    competition_fitness,
    from_the_best,
    noise,
    spread_of_part,
    truncation,
)
from simplerace_bots.method import Stage, new_seed
from simplerace_bots.policy import Array, Policy, drive, elman, layer, neuron
from simplerace_bots.race import fuzzy_mlp
from simplerace_bots.race.driving import (
    NEVER,
    is_new_waypoint,
    pixels,
    race_method,
    steps_to_reach,
    stop_at,
    waypoints,
)
from simplerace_bots.race.networks import ACTIONS, action_of, most_valued
from simplerace_bots.weights import shipped_weights
from simplerace_games.game import blank
from simplerace_games.jit import compiled, jitable, load
from simplerace_games.simplerace import GAME
from simplerace_games.simplerace.car import Car, Point, length, move
from simplerace_games.simplerace.world import DISTANCE_UNIT, bearing, cars, reaches

INPUTS, MLP_UNITS, RMLP_UNITS = 7, 9, 10  # six inputs and a constant
RMLP = (INPUTS + 1) * MLP_UNITS  # its weights come after the MLP's
SIZE = RMLP + RMLP_UNITS * (INPUTS + RMLP_UNITS + ACTIONS)
RMLP_VALUES = INPUTS + MLP_UNITS
AGE, CONCEDES, FORECAST, PACE, MEMORY = range(43, 48)
CHOOSE_EVERY = 10  # steps
DISCOUNT, RATE = 0.8, 1e-5
_SENSORS = blank(Sensors)


@jitable
def _read(car: Car, first: Point, second: Point, into: Array, at: int) -> float:
    """Write the inputs.

    Angles are from the tail, and mirrored to make the first positive. Returns which way.
    """
    tail = Car(car.x, car.y, car.vx, car.vy, car.heading + pi, car.spin)
    angle, distance = bearing(tail, first.x, first.y)
    next_angle, next_distance = bearing(tail, second.x, second.y)
    side, ahead_x, ahead_y = 1.0 if angle > 0 else -1.0, cos(car.heading), sin(car.heading)
    into[at], into[at + 1], into[at + 2] = 1.0, 2 * distance, side * angle / 2
    into[at + 3], into[at + 4] = next_distance / 4, side * next_angle / 10
    into[at + 5] = (car.vx * ahead_x + car.vy * ahead_y) / 10
    into[at + 6] = side * (car.vy * ahead_x - car.vx * ahead_y) / 10
    return side


@jitable
def _value(weights: Array, memory: Array, car: Car, first: Point, second: Point) -> float:
    _read(car, first, second, memory, 0)
    output = layer(weights, 0, memory, 0, INPUTS, MLP_UNITS)
    return neuron(weights, output, memory, INPUTS, MLP_UNITS)


@jitable
def _by_mlp(
    weights: Array, memory: Array, car: Car, first: Point, second: Point, rules: Rules
) -> Action:
    best, highest = 0, -numpy.inf
    for command in range(ACTIONS):
        ahead = move(move(car, action_of(command), rules), action_of(command), rules)
        value = _value(weights, memory, ahead, first, second)
        if value > highest:
            best, highest = command, value
    return action_of(best)


@jitable
def _by_rmlp(weights: Array, memory: Array, car: Car, first: Point, second: Point) -> Action:
    side = _read(car, first, second, memory, RMLP_VALUES)
    outputs = elman(weights, RMLP, memory, RMLP_VALUES, INPUTS, RMLP_UNITS)
    action = most_valued(weights, outputs, memory, RMLP_VALUES + INPUTS + RMLP_UNITS, RMLP_UNITS)
    return Action(action.motor, side * action.steer)


@jitable
def _concedes(s: Sensors, weights: Array, memory: Array, rules: Rules) -> bool:
    """Simulate both cars. The opponent's model speeds up or slows down as it proves wrong."""
    (own, other), (first, second) = cars(s), waypoints(s)
    steps = steps_to_reach(other, first, rules, True)
    if memory[AGE] and steps < NEVER:
        sooner = memory[FORECAST] - CHOOSE_EVERY - steps
        memory[PACE] = min(max(memory[PACE] + 0.02 * numpy.sign(sooner), -0.3), 0.5)
    memory[FORECAST] = steps
    if steps == NEVER or memory[AGE] > NEVER:
        return False
    for _ in range(int(steps / (1 + memory[PACE]))):
        if reaches(own, first, rules):
            return False
        own = move(own, _by_mlp(weights, memory, own, first, second, rules), rules)
    return True


@jitable
def hybrid(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    own, (target, second) = cars(s)[0], waypoints(s)
    if is_new_waypoint(s):
        memory[AGE] = 0
    if s.opponent_present and memory[AGE] % CHOOSE_EVERY == 0:
        memory[CONCEDES] = _concedes(s, weights, memory, rules)
    memory[AGE] += 1
    target = second if memory[CONCEDES] else target
    distance, is_outside = (
        pixels(own, target) / DISTANCE_UNIT,
        max(abs(s.x - 200), abs(s.y - 200)) > 240,
    )
    if is_outside or (memory[CONCEDES] and distance < 0.15):
        return stop_at(own, target)
    imitated = _by_rmlp(weights, memory, own, target, second)
    if distance < 0.6 and length(s.vx, s.vy) < 5:
        return imitated
    return _by_mlp(weights, memory, own, target, second, rules)


@jitable
def learning(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    """Drives alone, and moves the output weights by TD(0): each step costs 1, a waypoint none."""
    action, own, (first, second) = hybrid(s, weights, memory, rules), cars(s)[0], waypoints(s)
    ahead = move(own, action, rules)
    target = 0.0
    if not reaches(ahead, first, rules):
        target = DISCOUNT * _value(weights, memory, ahead, first, second) - 1
    error = target - _value(weights, memory, own, first, second)
    for unit in range(MLP_UNITS):
        weights[INPUTS * MLP_UNITS + unit] += RATE * error * memory[INPUTS + unit]
    return action


POLICY = Policy(GAME, hybrid, SIZE, MEMORY)


def _agreement(rows: Array, sensors: Array, actions: Array) -> Array:
    counts = numpy.zeros(len(rows))
    compiled(_count_agreement)(rows, sensors, actions, numpy.empty(MEMORY), counts)
    return counts


def _count_agreement(
    rows: Array, sensors: Array, actions: Array, memory: Array, counts: Array
) -> None:
    for row in range(len(rows)):
        memory[:] = 0
        for step in range(len(actions)):
            s = load(_SENSORS, sensors, step)
            first, second = waypoints(s)
            motor, steer = _by_rmlp(rows[row], memory, cars(s)[0], first, second)
            counts[row] += motor == actions[step, 0] and steer == actions[step, 1]


def _imitate(rows: Array, random: Generator, generation: int) -> Array:
    """Watch one race of `fuzzy-mlp`, and evolve on it for ten generations."""
    GAME.compile()
    batch, teacher = GAME.batch(Rules(), new_seed(random), [0], [None]), drive(fuzzy_mlp.POLICY)
    weights = numpy.array([shipped_weights("fuzzy-mlp").weights])
    sensors, actions = numpy.empty((1000, len(_SENSORS))), numpy.empty((1000, 2))
    for seen, chosen in zip(sensors, actions, strict=True):
        seen[:] = batch.sensors[0]
        teacher(tuple(Rules()), seen, chosen, weights, numpy.zeros((1, fuzzy_mlp.POLICY.memory)))
        numpy.frombuffer(batch.actions[0])[:] = chosen
        batch.step()
    improve = truncation(
        lambda rows, _: _agreement(rows, sensors.ravel(), actions),
        noise(spread_of_part(slice(RMLP, SIZE), SIZE, 0.3), 0.1), 5, 9,
    )  # fmt: skip
    for _ in range(10):
        rows = improve(rows, random, generation)
    return rows


_evolve_while_learning = truncation(
    against(POLICY._replace(act=learning), None, 3),
    noise(spread_of_part(slice(RMLP), SIZE, 0.15), 0.5),
    5,
    5,
)
METHOD = race_method(
    POLICY,
    lambda random: random.normal(0, 0.3, (5, SIZE)),
    [
        Stage(30, _imitate),
        Stage(100, from_the_best(_evolve_while_learning)),
        Stage(120, truncation(competition_fitness(POLICY), noise(0.1, 0.3), 5, 3)),
    ],
    curve_trials=2,
)
