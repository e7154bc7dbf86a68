"""What an action leads to, alone or against a house bot, and a network that values that.

The network is trained by Q(lambda).
"""

from math import cos, exp, pi, sin, sqrt
from typing import Any, NamedTuple

import numpy
from numpy.random import Generator

from simplerace import Action, Rules, Sensors
from simplerace_bots.method import new_seed
from simplerace_bots.policy import Array
from simplerace_bots.race import timing
from simplerace_bots.race.driving import NEVER, pixels, waypoints
from simplerace_bots.race.networks import ACTIONS, action_of
from simplerace_bots.race.timing import HOLD, REACH, rectified_layer, steps_facing
from simplerace_games.game import blank
from simplerace_games.jit import compiled, jitable, jitable_not_inlined, load, store
from simplerace_games.simplerace import GAME
from simplerace_games.simplerace.car import (
    Car,
    Pair,
    Point,
    bounce,
    contact,
    facing,
    length,
    move_facing,
)
from simplerace_games.simplerace.house import chase
from simplerace_games.simplerace.world import DISTANCE_UNIT, cars, reaches

SOLO, SENSIBLE, COMBINED = range(3)  # the kinds of race, in the order of the game's conditions
INPUTS, HIDDEN, LAYERS = 40, 64, 3
FIRST_WEIGHT = 3 * timing.SIZE  # the networks of `timing` come before this one
SIZE = (INPUTS + (LAYERS - 1) * HIDDEN + 1) * HIDDEN
SCRATCH = INPUTS + (LAYERS + 2) * HIDDEN + 6
_MOVE = (0.0,) * 16  # a car and its action, then the car afterwards and where it faces
MOVES = HOLD * len(_MOVE)
DISCOUNT = 0.99  # for each step
USUAL_VALUE = 2.0  # waypoints; the network learns the difference from this
CENTRE = Point(200.0, 200.0)  # stands for a waypoint that is still hidden


class Race(NamedTuple):
    kind: int
    own: Car
    other: Car
    touching: bool
    first: Point
    second: Point
    taken: int  # of the two waypoints that were visible
    theirs: float  # steps that the opponent needs for `first`, if it heads there
    ahead: Pair  # the cosine and sine of each car's heading
    their_ahead: Pair


@jitable
def _along(car: Car, ahead: Pair) -> float:
    return car.vx * ahead[0] + car.vy * ahead[1]


@jitable
def _chase(car: Car, ahead: Pair, point: Point, limit: float) -> Action:
    """Act as `chase` does, from only the angle's sign, which is much quicker to find."""
    side = (point.x - car.x) * ahead[1] - (point.y - car.y) * ahead[0]
    return chase(side, _along(car, ahead), limit)


@jitable
def their_action(
    kind: int, own: Car, other: Car, ahead: Pair, first: Point, second: Point
) -> Action:
    limit = 7.0
    if kind == COMBINED and pixels(own, first) < pixels(other, first):
        first, left = second, pixels(other, second) / DISTANCE_UNIT
        limit = 0.0 if left < 0.04 else 1.0 if left < 0.1 else 3.0 if left < 0.2 else 7.0
    return _chase(other, ahead, first, limit)


@jitable_not_inlined
def _their_steps(car: Car, point: Point, rules: Rules) -> float:
    ahead, steps = facing(car.heading), 0
    while steps < NEVER and not reaches(car, point, rules):
        car, ahead = move_facing(car, ahead, _chase(car, ahead, point, 7.0), rules)
        steps += 1
    return 1.0 * steps


@jitable
def race_now(s: Sensors, kind: int, rules: Rules) -> Race:
    (own, other), (first, second) = cars(s), waypoints(s)
    theirs = 0.0 if kind == SOLO else _their_steps(other, first, rules)
    ahead = cos(own.heading), sin(own.heading)
    their_ahead = cos(other.heading), sin(other.heading)
    return Race(kind, own, other, s.collided > 0, first, second, 0, theirs, ahead, their_ahead)


@jitable
def _move_once(
    car: Car, ahead: Pair, action: Action, rules: Rules, moves: Array, step: int
) -> tuple[Car, Pair]:
    """As `move_facing`, but from `moves` if the last forecast had the same move at this step."""
    last, start = load(_MOVE, moves, step), car[:] + action[:]
    if last[:8] == start:
        return Car(*last[8:14]), (last[14], last[15])
    car, ahead = move_facing(car, ahead, action, rules)
    store(moves, step, start + car[:] + ahead)
    return car, ahead


@jitable_not_inlined
def race_after(
    race: Race, command: int, rules: Rules, known: Race, moves: Array
) -> tuple[Race, float]:
    """The race once an action has been held, and the discounted waypoints that it won.

    `known` is what another action led to, or else `race`. The opponent often does the same in both,
    so `moves`, which starts as `MOVES` zeros, keeps what it did.
    """
    kind, own, other, touching, first, second, taken, theirs, ahead, their_ahead = race
    ahead = ahead if abs(own.heading) <= pi else facing(own.heading)
    their_ahead = their_ahead if abs(other.heading) <= pi else facing(other.heading)
    won, weight = 0.0, 1.0
    for step in range(HOLD):
        moved, new_ahead = move_facing(own, ahead, action_of(command), rules)
        if kind != SOLO:
            action = their_action(kind, own, other, their_ahead, first, second)
            speed, their_speed = _along(own, ahead), _along(other, their_ahead)
            other, their_ahead = _move_once(other, their_ahead, action, rules, moves, step)
            touches, point = contact(moved, other)
            if touches:
                moved, other = (
                    bounce(moved, other, point, speed, touching),
                    bounce(other, moved, point, their_speed, touching),
                )
            touching = touches
        own, ahead = moved, new_ahead
        is_ours = reaches(own, first, rules)
        if taken < 2 and (is_ours or (kind != SOLO and reaches(other, first, rules))):
            first, second, taken, won = second, CENTRE, taken + 1, won + weight * is_ours
        weight *= DISCOUNT
    if kind != SOLO and (taken == 1 or touching):
        is_known = (known.taken == 1 or known.touching) and known.other == other
        is_known = is_known and known.first == first
        theirs = known.theirs if is_known else _their_steps(other, first, rules)
    elif theirs < NEVER:
        theirs = max(theirs - HOLD, 0.0) * (taken == 0)
    return Race(kind, own, other, touching, first, second, taken, theirs, ahead, their_ahead), won


@jitable
def _put(into: Array, at: int, x: float, y: float, axes: tuple[Pair, Pair], unit: float) -> None:
    into[at] = (x * axes[0][0] + y * axes[0][1]) / unit
    into[at + 1] = (x * axes[1][0] + y * axes[1][1]) / unit


@jitable
def read(race: Race, weights: Array, memory: Array, into: Array) -> None:
    """The inputs: seen from the car, and mirrored so that the waypoint is on one side."""
    kind, own, other, _, first, second, taken, theirs, (x, y), their_ahead = race
    dx, dy = first.x - own.x, first.y - own.y
    side = 1.0 if dy * x > dx * y else -1.0
    axes = (x, y), (-side * y, side * x)
    on_x, on_y = second.x - first.x, second.y - first.y
    near, far = pixels(own, first) + 1e-6, pixels(own, second) + 1e-6
    for at in range(INPUTS):
        into[at] = 0.0
    into[0], into[1], into[2], into[3] = 1.0, taken == 1, taken == 2, 4 * side * own.spin
    _put(into, 4, own.vx, own.vy, axes, 4.0)
    _put(into, 6, CENTRE.x - own.x, CENTRE.y - own.y, axes, 150.0)
    ours = 0.0
    if taken < 2:
        ours = steps_facing(weights, memory, REACH, own, (x, y), first, first)
        _put(into, 8, dx, dy, axes, 150.0)
        _put(into, 10, dx, dy, axes, near)
        into[12], into[13] = sqrt(near) / 6 - 2, ours / 20 - 1.5
        into[14] = length(first.x - CENTRE.x, first.y - CENTRE.y) / 100 - 1.3
    if taken == 0:
        _put(into, 15, on_x, on_y, axes, 150.0)
        _put(into, 17, second.x - own.x, second.y - own.y, axes, far)
        into[19], into[20] = length(on_x, on_y) / 100 - 1.7, (on_x * dx + on_y * dy) / near / 150
        into[21], into[22] = (on_y * dx - on_x * dy) * side / near / 150, sqrt(far) / 6 - 2
    if kind == SOLO:
        return
    apart = length(other.x - own.x, other.y - own.y)
    into[23], into[24], into[25] = kind == SENSIBLE, kind == COMBINED, exp(-apart / 40)
    _put(into, 26, other.x - own.x, other.y - own.y, axes, apart + 50)
    _put(into, 28, other.vx, other.vy, axes, 6.0)
    _put(into, 30, their_ahead[0], their_ahead[1], axes, 2.0)
    if taken < 2:
        lead, nearer_by = theirs - ours, pixels(other, first) - near
        into[32], into[33] = theirs / 40 - 1, lead / (abs(lead) + 6)
        into[34], into[35] = pixels(other, first) / 150 - 1, nearer_by / (abs(nearer_by) + 30)
        into[36] = exp(-theirs / 15)
    if taken == 0:
        gap = pixels(other, second) + 1e-6
        closing = other.vx * (second.x - other.x) + other.vy * (second.y - other.y)
        into[37], into[38], into[39] = gap / 150 - 1, closing / gap / 6, exp(-far / 30)


@jitable
def value(weights: Array, values: Array) -> float:
    """The discounted waypoints to come, from the inputs at the start of `values`."""
    row, at, reads = FIRST_WEIGHT, 0, INPUTS
    for _ in range(LAYERS):
        rectified_layer(weights, row, values, at, reads, HIDDEN)
        row, at, reads = row + reads * HIDDEN, at + reads, HIDDEN
    total = USUAL_VALUE
    for unit in range(HIDDEN):
        total += weights[row + unit] * values[at + unit]
    return float(total)


LANES, DECISIONS = 48, 300  # in each condition
EXPLORATION, TRACE = 0.08, 0.7
BATCH, EPOCHS = 256, 2
_SENSORS = blank(Sensors)
_COMMANDS = numpy.array([action_of(command) for command in range(ACTIONS)])

Floats = Any  # single precision, which trains twice as fast


def untrained(random: Generator) -> Array:
    weights = random.normal(0, HIDDEN**-0.5, SIZE)
    weights[-HIDDEN:] = 0
    return weights


def _layers(weights: Floats) -> list[Floats]:
    """Split the weights into layers, as views that follow any change."""
    *hidden, (last,) = numpy.split(
        weights.reshape(-1, HIDDEN), INPUTS + HIDDEN * numpy.arange(LAYERS)
    )
    return [*hidden, last]


def _forward(layers: list[Floats], inputs: Floats) -> list[Floats]:
    """What each layer reads, and then the values."""
    signals = [inputs]
    for layer in layers[:-1]:
        sums = signals[-1] @ layer
        signals.append(numpy.maximum(sums, numpy.zeros_like(sums), out=sums))
    return [*signals, signals[-1] @ layers[-1] + USUAL_VALUE]


def _try_actions(
    weights: Array,
    memory: Array,
    kind: int,
    sensors: Array,
    inputs: Floats,
    won: Floats,
    rules: Rules,
) -> None:
    moves = memory[timing.SCRATCH :]
    for lane in range(len(won)):
        race = later = race_now(load(_SENSORS, sensors, lane), kind, rules)
        for command in range(ACTIONS):
            later, won[lane, command] = race_after(race, command, rules, later, moves)
            read(later, weights, memory, inputs[lane, command])


def _experience(
    weights: Array, layers: list[Floats], kind: int, random: Generator
) -> tuple[Floats, Floats]:
    """Race, and give the inputs of each state that was chosen, with its target."""
    opponent, rules = [*GAME.conditions.values()][kind], Rules()
    house = [None, opponent] if opponent else [None]
    batch = GAME.batch(rules, new_seed(random), range(LANES), house)
    sensors, actions = numpy.frombuffer(batch.sensors[0]), numpy.frombuffer(batch.actions[0])
    inputs = numpy.empty((LANES, ACTIONS, INPUTS), numpy.float32)
    won, lanes, steps = numpy.empty((LANES, ACTIONS)), numpy.arange(LANES), []
    memory = numpy.zeros(timing.SCRATCH + MOVES)
    for _ in range(DECISIONS):
        compiled(_try_actions)(weights, memory, kind, sensors, inputs, won, rules)
        values = _forward(layers, inputs.reshape(-1, INPUTS))[-1].reshape(LANES, ACTIONS)
        worth = won + DISCOUNT**HOLD * values
        best, explores = worth.argmax(axis=1), random.random(LANES) < EXPLORATION
        chosen = numpy.where(explores, random.integers(ACTIONS, size=LANES), best)
        steps.append((inputs[lanes, chosen], values[lanes, chosen], worth[lanes, best], explores))
        actions[:] = _COMMANDS[chosen].ravel()
        for _ in range(HOLD):
            batch.step()
    states, values, best_worth, explores = map(numpy.array, zip(*steps, strict=True))
    # A trace also ends where a waypoint is revealed, as the luck of that would drown the rest.
    traces = TRACE * DISCOUNT**HOLD * ~(explores | states[:, :, 1:3].any(axis=2))
    targets = best_worth[1:]
    for at in reversed(range(len(targets) - 1)):
        targets[at] += traces[at + 1] * (targets[at + 1] - values[at + 1])
    return states[:-1].reshape(-1, INPUTS), targets.ravel().astype(numpy.float32)


def learn(weights: Array, random: Generator, rate: float) -> None:
    """Backpropagate the errors of some races in each condition, each weight at Adam's pace."""
    GAME.compile()
    own = weights[FIRST_WEIGHT:].astype(numpy.float32)
    slope, mean, square = numpy.zeros((3, len(own)), numpy.float32)
    layers, slopes = _layers(own), _layers(slope)
    races = [_experience(weights, layers, kind, random) for kind in range(len(GAME.conditions))]
    states, targets = map(numpy.concatenate, zip(*races, strict=True))
    order = numpy.concatenate([random.permutation(len(states)) for _ in range(EPOCHS)])
    batches = numpy.array_split(order, len(order) // BATCH)
    for count, batch in enumerate(batches, 1):
        *signals, values = _forward(layers, states[batch])
        error = values - targets[batch]
        slopes[-1][:] = error @ signals[-1]
        error = numpy.outer(error, layers[-1])
        for layer in reversed(range(LAYERS)):
            error *= signals[layer + 1] > 0
            slopes[layer][:] = signals[layer].T @ error
            error = error @ layers[layer].T
        mean += 0.1 * (slope - mean) + 1e-12  # never so small that the processor slows down
        square += (slope * slope - square) / count
        # Slowing to a halt leaves less noise in the weights that race next.
        own -= rate * (1 - count / len(batches)) * mean / (numpy.sqrt(square) + 1e-4)
    weights[FIRST_WEIGHT:] = own
