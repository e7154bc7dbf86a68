"""Itamar Elhanany and Shay Berant's entry: a critic values the nine states that could come next."""

from numpy.random import Generator

from simplerace import Action, Rules, Sensors
from simplerace_bots.method import Stage
from simplerace_bots.policy import Array, Policy
from simplerace_bots.race import timing
from simplerace_bots.race.driving import is_new_waypoint, pixels, race_method, stop_at, waypoints
from simplerace_bots.race.networks import action_of
from simplerace_bots.race.timing import REACH, SCRATCH, quickest, steps_to
from simplerace_games.jit import jitable
from simplerace_games.simplerace import GAME
from simplerace_games.simplerace.world import cars

OWN_ORBIT, THEIR_ORBIT, MEMORY = SCRATCH, SCRATCH + 2, SCRATCH + 4
FORGETTING = 0.1
ORBIT_SPREAD = 4.0  # px
SLOW_WITHIN = 90  # px
APPRENTICESHIP = 20  # generations


@jitable
def _is_orbiting(memory: Array, at: int, distance: float, is_new: bool) -> bool:
    """Whether the distance has hardly strayed from its recent mean."""
    if is_new or memory[at] == 0:
        memory[at], memory[at + 1] = distance, 5 * ORBIT_SPREAD
    memory[at] += FORGETTING * (distance - memory[at])
    memory[at + 1] += FORGETTING * (abs(memory[at] - distance) - memory[at + 1])
    return bool(memory[at + 1] < ORBIT_SPREAD)


@jitable
def critic(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    (own, other), (target, second) = cars(s), waypoints(s)
    is_stuck = _is_orbiting(memory, OWN_ORBIT, pixels(own, target), is_new_waypoint(s))
    if s.opponent_present:
        they_orbit = _is_orbiting(memory, THEIR_ORBIT, pixels(other, target), is_new_waypoint(s))
        theirs = steps_to(weights, memory, REACH, other, target, target)
        if not they_orbit and theirs < steps_to(weights, memory, REACH, own, target, target):
            target, is_stuck = second, False
            is_early = steps_to(weights, memory, REACH, own, second, second) < theirs
            if is_early and pixels(own, second) < SLOW_WITHIN:
                return stop_at(own, second)
    if is_stuck:
        return stop_at(own, target)
    return action_of(quickest(weights, memory, (REACH, target, target), own, rules)[0])


def _improve(rows: Array, random: Generator, generation: int) -> Array:
    """Train for a generation, as control passes from the reference controller to the critic."""
    rows, guided = rows.copy(), min(1, 2 - 2 * generation / APPRENTICESHIP)
    for _ in range(5):
        timing.learn(rows[0], REACH, random, 0.004 / (1 + generation / 15), guided)
    return rows


METHOD = race_method(
    Policy(GAME, critic, timing.SIZE, MEMORY),
    lambda random: timing.untrained(random, 1),
    [Stage(100, _improve)],
    curve_trials=4,
)
