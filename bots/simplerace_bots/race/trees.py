"""Two expression trees, for motor and steer.

Node n has the children 2n + 1 and 2n + 2, and two numbers: its kind, and its value if it is a
constant. What lies below a leaf is dormant, until a mutation turns that leaf into an operator.
"""

import numpy

from simplerace import Action, Rules, Sensors
from simplerace_bots.policy import Array, Policy
from simplerace_bots.race.networks import INPUTS, direct, read_inputs
from simplerace_games.jit import jitable
from simplerace_games.simplerace import GAME

NODES = 15
CONSTANT = 0  # kinds from 1 to INPUTS - 1 read that input
ADD, SUBTRACT, MULTIPLY, LESSER, GREATER, KINDS = range(INPUTS, INPUTS + 6)
MUTATION_RATE = 0.08


@jitable
def _evaluate(weights: Array, tree: int, memory: Array) -> float:
    for node in range(NODES - 1, -1, -1):
        at = 2 * (tree * NODES + node)
        kind, value = weights[at], weights[at + 1]
        if CONSTANT < kind < INPUTS:
            value = memory[int(kind)]
        elif kind >= INPUTS and node < NODES // 2:
            value = _operate(kind, memory[INPUTS + 2 * node + 1], memory[INPUTS + 2 * node + 2])
        memory[INPUTS + node] = value
    return float(memory[INPUTS])


@jitable
def _operate(kind: float, left: float, right: float) -> float:
    if kind == ADD:
        return left + right
    if kind == SUBTRACT:
        return left - right
    if kind == MULTIPLY:
        return left * right
    return min(left, right) if kind == LESSER else max(left, right)


@jitable
def trees(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    read_inputs(s, memory)
    return direct(_evaluate(weights, 0, memory), _evaluate(weights, 1, memory))


TREES = Policy(GAME, trees, 2 * 2 * NODES, INPUTS + NODES)


def random_trees(random: numpy.random.Generator, count: int) -> Array:
    shape = count, 2 * NODES
    nodes = random.integers(KINDS, size=shape), random.normal(0, 2, shape)
    return numpy.stack(nodes, axis=2).reshape(count, -1).astype(float)


def mutate_trees(random: numpy.random.Generator, parents: Array) -> Array:
    """Replace some nodes, and let every constant drift."""
    drifted = parents.copy()
    drifted[:, 1::2] += random.normal(0, 0.1, drifted[:, 1::2].shape)
    replaced = (random.random((len(parents), 2 * NODES)) < MUTATION_RATE).repeat(2, axis=1)
    return numpy.where(replaced, random_trees(random, len(parents)), drifted)
