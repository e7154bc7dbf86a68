"""The champion against an unknown opponent: a short beam search over learned times.

Weights of release 1.0.0 always drive so, and must keep their scores.
"""

from typing import NamedTuple

import numpy

from simplerace import Action, Rules, Sensors
from simplerace_bots.policy import Array
from simplerace_bots.race.driving import NEVER, is_new_waypoint, pixels, steps_to_reach, waypoints
from simplerace_bots.race.networks import ACTIONS, action_of
from simplerace_bots.race.timing import HOLD, PARK, REACH, SCRATCH, TOUR, Task, after, steps_to
from simplerace_games.game import blank
from simplerace_games.jit import jitable, load, store
from simplerace_games.simplerace.car import Car, Point, move, signed_speed
from simplerace_games.simplerace.house import chase
from simplerace_games.simplerace.world import bearing, cars

WIDTH, DEPTH = 2, 3
AGE, PROMISED, EXPECTED_VX, EXPECTED_SPIN, PREDICTABLE, NODES = range(SCRATCH, SCRATCH + 6)


class Node(NamedTuple):
    x: float
    y: float
    vx: float
    vy: float
    heading: float
    spin: float
    first_action: float  # the first action on the way here
    steps: float  # to the goal, in all
    arrived: float


NODE, STEPS = len(Node._fields), Node._fields.index("steps")
MEMORY = NODES + NODE * WIDTH * (1 + ACTIONS)
_NODE = blank(Node)


@jitable
def _node(car: Car, first_action: float, steps: float, arrived: bool) -> Node:
    return Node(
        car.x, car.y, car.vx, car.vy, car.heading, car.spin, first_action, steps, 1.0 * arrived
    )


@jitable
def _search(weights: Array, memory: Array, task: Task, car: Car, rules: Rules) -> int:
    """The first action of the quickest way found. The beam comes first among the nodes."""
    nodes, beam = memory[NODES:], 1
    store(nodes, 0, _node(car, 0.0, 0.0, False))
    for depth in range(DEPTH):
        count = WIDTH
        for parent in range(beam):
            node = load(_NODE, nodes, parent)
            if node.arrived:
                store(nodes, count, node)
                count += 1
                continue
            car = Car(node.x, node.y, node.vx, node.vy, node.heading, node.spin)
            for command in range(ACTIONS):
                moved, arrived, steps = after(weights, memory, task, car, command, rules)
                first_action = node.first_action if depth else 1.0 * command
                store(nodes, count, _node(moved, first_action, depth * HOLD + steps, arrived))
                count += 1
        beam = WIDTH
        for place in range(WIDTH):
            best = WIDTH
            for child in range(WIDTH, count):
                if nodes[child * NODE + STEPS] < nodes[best * NODE + STEPS]:
                    best = child
            store(nodes, place, load(_NODE, nodes, best))
            nodes[best * NODE + STEPS] = numpy.inf
    return int(load(_NODE, nodes, 0).first_action)


@jitable
def _their_steps(s: Sensors, weights: Array, memory: Array, first: Point, rules: Rules) -> float:
    """Estimate the opponent's steps to the waypoint.

    An opponent who drives like `sensible` is simulated. Any other is as quick as we are.
    """
    own, other = cars(s)
    as_expected = (
        abs(other.vx - memory[EXPECTED_VX]) + abs(other.spin - memory[EXPECTED_SPIN]) < 1e-9
    )
    is_nearer = pixels(other, first) <= pixels(own, first)
    if is_nearer:  # or else `combined` drives elsewhere
        memory[PREDICTABLE] += 0.03 * (as_expected - memory[PREDICTABLE])
    action = chase(bearing(other, first.x, first.y)[0], signed_speed(other), 7.0)
    expected = move(other, action, rules)
    memory[EXPECTED_VX], memory[EXPECTED_SPIN] = expected.vx, expected.spin
    if memory[PREDICTABLE] > 0.7:
        return (
            1.0 * steps_to_reach(other, first, rules, False) if as_expected or is_nearer else NEVER
        )
    steps = steps_to(weights, memory, REACH, other, first, first)
    if memory[AGE] == 0:
        memory[PROMISED] = steps
    # The later it is already, the later it will be: so nobody can keep us waiting.
    return 1.05 * steps + 0.3 * max(memory[AGE] + steps - memory[PROMISED], 0.0)


@jitable
def drive_by_times(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    own, (first, second), goal = cars(s)[0], waypoints(s), TOUR
    if is_new_waypoint(s):
        memory[AGE] = 0
    if s.opponent_present:
        theirs = _their_steps(s, weights, memory, first, rules)
        ours = steps_to(weights, memory, REACH, own, first, first)
        if theirs < ours:
            is_early = steps_to(weights, memory, REACH, own, second, second) < theirs
            goal, first = PARK if is_early else REACH, second
        elif theirs < ours + 4:
            goal = REACH
    memory[AGE] += 1
    return action_of(_search(weights, memory, (goal, first, second), own, rules))
