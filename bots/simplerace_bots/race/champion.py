"""Our own entry. It searches a learned value of the race if it can predict the opponent."""

import numpy
from numpy.random import Generator

from simplerace import Action, Rules, Sensors
from simplerace_bots.method import Stage
from simplerace_bots.policy import Array, Policy, whole_lines
from simplerace_bots.race import forecast, time_search, timing
from simplerace_bots.race.driving import is_new_waypoint, race_method, waypoints
from simplerace_bots.race.forecast import COMBINED, DISCOUNT, FIRST_WEIGHT, SENSIBLE, SOLO, Race
from simplerace_bots.race.networks import ACTIONS, action_of
from simplerace_bots.race.timing import HOLD, PARK, REACH, TOUR
from simplerace_games.jit import jitable, jitable_not_inlined, load, store
from simplerace_games.simplerace import GAME
from simplerace_games.simplerace.car import facing, move
from simplerace_games.simplerace.world import cars

WIDTH, DEPTH = 3, 3
TRAINED_RADIUS = Rules().waypoint_radius  # the values would have the car miss a smaller one
UNKNOWN = -1  # a kind of race
STEP, COMMAND = time_search.MEMORY, time_search.MEMORY + 1
GUESSES = COMMAND + 1  # for each kind: whether it is ruled out, and the vx and spin that it expects
FIRST_VALUES = GUESSES + 3 * (COMBINED + 1)
LATER_VALUES = FIRST_VALUES + ACTIONS
# A search begins with races that the last one rated, so it keeps that many, each with its values.
NEXT_KEPT = LATER_VALUES + ACTIONS
FIRST_KEPT, KEPT, KEY = NEXT_KEPT + 1, 1 + WIDTH * (DEPTH - 1), 20
MOVES = FIRST_KEPT + KEPT * (KEY + ACTIONS)
# Each network works where its layers begin a cache line.
TIMES = whole_lines(MOVES + forecast.MOVES + timing.INPUTS) - timing.INPUTS
NETWORK = whole_lines(TIMES + timing.SCRATCH)
MEMORY = whole_lines(NETWORK + forecast.SCRATCH)
_KEY = (0.0,) * KEY


@jitable
def _recognise(s: Sensors, memory: Array, rules: Rules) -> int:
    """The kind of race: that of a house bot which would have made all the opponent's moves."""
    if not s.opponent_present:
        return SOLO
    (own, other), (first, second), found = cars(s), waypoints(s), UNKNOWN
    for kind in range(SENSIBLE, COMBINED + 1):
        at = GUESSES + 3 * kind
        miss = abs(other.vx - memory[at + 1]) + abs(other.spin - memory[at + 2])
        if miss > 1e-9 and memory[STEP] and not s.collided:
            memory[at] = 1
        action = forecast.their_action(kind, own, other, facing(other.heading), first, second)
        expected = move(other, action, rules)
        memory[at + 1], memory[at + 2] = expected.vx, expected.spin
        found = found if memory[at] else kind
    return found


@jitable
def _key(race: Race) -> tuple[float, ...]:
    numbers = 1.0 * race.kind, 1.0 * race.touching, 1.0 * race.taken, race.theirs
    return race.own[:] + race.other[:] + race.first[:] + race.second[:] + numbers


@jitable
def _recall(key: tuple[float, ...], memory: Array, into: Array) -> bool:
    """Fetch the values of a race that is kept, and say whether it is."""
    for at in range(FIRST_KEPT, MOVES, KEY + ACTIONS):
        if memory[at] == key[0] and load(_KEY, memory[at:], 0) == key:
            for command in range(ACTIONS):
                into[command] = memory[at + KEY + command]
            return True
    return False


@jitable
def _keep(key: tuple[float, ...], memory: Array, values: Array) -> None:
    at = FIRST_KEPT + int(memory[NEXT_KEPT]) * (KEY + ACTIONS)
    memory[NEXT_KEPT] = (memory[NEXT_KEPT] + 1) % KEPT
    store(memory[at:], 0, key)
    for command in range(ACTIONS):
        memory[at + KEY + command] = values[command]


@jitable_not_inlined
def _rate_actions(race: Race, weights: Array, memory: Array, rules: Rules, into: Array) -> None:
    key, values, later = _key(race), memory[NETWORK:], race
    if not _recall(key, memory, into):
        for command in range(ACTIONS):
            later, won = forecast.race_after(race, command, rules, later, memory[MOVES:])
            forecast.read(later, weights, memory[TIMES:], values)
            into[command] = won + DISCOUNT**HOLD * forecast.value(weights, values)
    _keep(key, memory, into)


@jitable
def _search(now: Race, weights: Array, memory: Array, rules: Rules) -> int:
    """Follows each of the best few actions with the best after it, until a waypoint is taken."""
    first_values, later_values = memory[FIRST_VALUES:LATER_VALUES], memory[LATER_VALUES:NEXT_KEPT]
    _rate_actions(now, weights, memory, rules, first_values)
    choice, most = 0, -numpy.inf
    for _ in range(WIDTH):
        first_action = command = int(first_values.argmax())
        race, worth, weight = now, first_values[first_action], 1.0
        first_values[first_action] = -numpy.inf
        for _ in range(DEPTH - 1):
            race = forecast.race_after(race, command, rules, race, memory[MOVES:])[0]
            if race.taken:
                break
            _rate_actions(race, weights, memory, rules, later_values)
            command, weight = int(later_values.argmax()), weight * DISCOUNT**HOLD
            worth = weight * later_values[command]
        if worth > most:
            choice, most = first_action, worth
    return choice


@jitable
def champion(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    has_values = len(weights) > FIRST_WEIGHT  # not in the first stage, nor in release 1.0.0
    uses_values = has_values and rules.waypoint_radius >= TRAINED_RADIUS
    kind = _recognise(s, memory, rules) if uses_values else UNKNOWN
    if kind == UNKNOWN:
        return time_search.drive_by_times(s, weights, memory, rules)
    if memory[STEP] % HOLD == 0 or is_new_waypoint(s) or s.collided:
        memory[COMMAND] = _search(forecast.race_now(s, kind, rules), weights, memory, rules)
    memory[STEP] += 1
    return action_of(int(memory[COMMAND]))


def _learn_times(rows: Array, random: Generator, generation: int) -> Array:
    rows = rows.copy()
    for goal in (REACH, PARK, TOUR, TOUR) * 5:
        timing.learn(rows[0], goal, random, 0.004 / (1 + generation / 8))
    return rows


def _learn_values(rows: Array, random: Generator, generation: int) -> Array:
    weights = rows[0].copy()
    if len(weights) == FIRST_WEIGHT:
        weights = numpy.concatenate([weights, forecast.untrained(random)])
    for _ in range(10):
        forecast.learn(weights, random, 0.004 / (1 + generation / 10))
    return numpy.array([weights])


METHOD = race_method(
    Policy(GAME, champion, FIRST_WEIGHT + forecast.SIZE, MEMORY),
    lambda random: timing.untrained(random, 3),
    [Stage(100, _learn_times), Stage(60, _learn_values)],
    curve_trials=2,
)._replace(early_size=FIRST_WEIGHT)
