"""The winner, by Ho Duc Thang and Jonathan Garibaldi.

A simulated race to the waypoint picks the target, fuzzy rules drive to it, and near it a plan says
when to turn for the next.
"""

from math import pi

import numpy

from simplerace import Action, Rules, Sensors
from simplerace_bots.evolution import competition_fitness, noise, truncation
from simplerace_bots.method import Stage
from simplerace_bots.policy import Array, Policy
from simplerace_bots.race.driving import (
    NEVER,
    is_new_waypoint,
    pixels,
    race_method,
    steps_to_reach,
    stop_at,
    toward,
    waypoints,
)
from simplerace_bots.race.fuzzy import Layout, infer
from simplerace_games.game import wrap
from simplerace_games.jit import jitable
from simplerace_games.simplerace import GAME
from simplerace_games.simplerace.car import Car, Point, move, signed_speed
from simplerace_games.simplerace.world import bearing, cars, reaches

AGE, CONCEDES, WAITED, TURN_AT, PLAN_ENDS, MEMORY = range(6)  # ages are steps since a new waypoint
CHOOSE_EVERY = 5  # steps
PATIENCE = 40  # steps of waiting at the next waypoint
PLAN_WITHIN = 100  # px

_layout = Layout()
DIRECTION = _layout.system(  # by the size of the angle, and speed; above 0 is forward
    [0, 0.8, 1.6, 2.4, pi], [-8, -3, 0, 3, 8],
    [[-1, 0, 1, 1, 1], [-1, -1, 1, 1, 1], [-1, -1, 0, 0, 1], [-1, -1, -1, -1, 0], [-1] * 5], 0.3,
)  # fmt: skip
SPEED = _layout.system(  # by distance, and how far off the target is
    [0.03, 0.1, 0.2, 0.4], [0, 0.6, 1.5], [[7, 6, 4], [9, 7, 5], [11, 9, 7], [13, 11, 9]], 0.7
)
STEER = _layout.system(  # by distance and the next target's side: an angle to add
    [0.05, 0.15, 0.4], [-1, 0, 1], [[0, 0, 0], [0.05, 0, -0.05], [0.05, 0, -0.05]], 0.03
)
DAMPING = _layout.add([2], 0.3)  # steps of spin that steering allows for
LEAD = _layout.add([0.9], 0.03)  # our steps, as a share of those of the simple controller
STOP_WITHIN = _layout.add([80], 6)  # px


@jitable
def _main(weights: Array, car: Car, target: Point, after: Point) -> Action:
    (angle, distance), speed = bearing(car, target.x, target.y), signed_speed(car)
    forward = infer(weights, DIRECTION, abs(angle), speed) > 0
    off = angle if forward else wrap(angle + pi)
    wanted = infer(weights, SPEED, distance, abs(off))
    side = (target.y - car.y) * (after.x - target.x) - (target.x - car.x) * (after.y - target.y)
    side /= pixels(car, target) * 100 + 1
    angle += infer(weights, STEER, distance, side) + weights[DAMPING] * car.spin
    return toward(wrap(angle), speed, wanted if forward else -wanted)


@jitable
def _plan(weights: Array, car: Car, first: Point, second: Point, rules: Rules) -> tuple[int, int]:
    """After how many steps to turn for the second, and after how many the first is then taken."""
    best, fewest = (NEVER, NEVER), NEVER
    for turn_at in range(NEVER // 3):
        trial, taken = car, -1
        for step in range(turn_at, fewest):
            if taken < 0 and reaches(trial, first, rules):
                taken = step
            if taken >= 0 and reaches(trial, second, rules):
                best, fewest = (turn_at, taken), step
                break
            if taken < 0 and step > turn_at + 20:
                break
            trial = move(trial, _main(weights, trial, second, second), rules)
        if reaches(car, first, rules):
            break
        car = move(car, _main(weights, car, first, second), rules)
    return best


@jitable
def fuzzy_planner(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    (own, other), (first, second) = cars(s), waypoints(s)
    if is_new_waypoint(s):
        memory[:] = 0
    age = memory[AGE]
    memory[AGE] += 1
    if s.opponent_present and age % CHOOSE_EVERY == 0:
        ours = weights[LEAD] * steps_to_reach(own, first, rules, True)
        theirs = steps_to_reach(other, first, rules, True)
        memory[CONCEDES] = theirs < ours and memory[WAITED] < PATIENCE
    if s.collided or memory[CONCEDES]:
        memory[PLAN_ENDS] = 0
    if memory[CONCEDES]:
        if pixels(own, second) < weights[STOP_WITHIN]:
            memory[WAITED] += reaches(own, second, rules)
            return stop_at(own, second)
    elif age >= memory[PLAN_ENDS] and pixels(own, first) < PLAN_WITHIN:
        turn_at, taken = _plan(weights, own, first, second, rules)
        memory[TURN_AT], memory[PLAN_ENDS] = age + turn_at, age + min(taken, 30) + 1
    has_turned = memory[CONCEDES] or memory[TURN_AT] <= age < memory[PLAN_ENDS]
    return _main(weights, own, second if has_turned else first, second)


POLICY = Policy(GAME, fuzzy_planner, len(_layout.values), MEMORY)
METHOD = race_method(
    POLICY,
    lambda _: numpy.array([_layout.values]),
    [Stage(50, truncation(competition_fitness(POLICY), noise(_layout.spreads, 0.5), 8))],
    curve_trials=4,
)
