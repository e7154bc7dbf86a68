"""NEAT, whose networks begin minimal and gain links and nodes, protected in species.

Matt Simmerson's entry is one such network, from the usual inputs to motor and steer.
"""

from math import tanh

import numpy
from numpy.random import Generator

from simplerace import Action, Rules, Sensors
from simplerace_bots.evolution import best_first, competition_fitness, repeated_to
from simplerace_bots.method import Fitness, Improve, Stage
from simplerace_bots.policy import Array, Policy, neuron
from simplerace_bots.race.driving import race_method
from simplerace_bots.race.networks import INPUTS, direct, read_inputs
from simplerace_games.jit import jitable
from simplerace_games.simplerace import GAME

HIDDEN = 6  # at most
NODES = HIDDEN + 2
POPULATION = 100
SPECIES_WIDTH = 0.5
SURVIVING = 0.25
PRICE_OF_A_LINK = 0.005


def size_for(inputs: int) -> int:
    return NODES * (inputs + NODES)


@jitable
def activate(genome: Array, values: Array, inputs: int) -> Action:
    """Run a network. A link from a later node carries its value of the last step."""
    sources = inputs + NODES
    for node in range(NODES):
        values[inputs + node] = tanh(neuron(genome, node * sources, values, 0, sources))
    return direct(values[sources - 2], values[sources - 1])


def minimal(random: Generator, inputs: int) -> Array:
    """Make the first genomes, in which each output has links from a few inputs."""
    genomes, shape = numpy.zeros((POPULATION, NODES, inputs + NODES)), (POPULATION, 2, inputs)
    genomes[:, HIDDEN:, :inputs] = random.normal(0, 1, shape) * (random.random(shape) < 0.3)
    return genomes.reshape(POPULATION, -1)


def evolution(fitness: Fitness) -> Improve:
    def improve(rows: Array, random: Generator, generation: int) -> Array:
        rows = repeated_to(rows, POPULATION)
        scores = fitness(rows, random) - PRICE_OF_A_LINK * numpy.count_nonzero(rows, axis=1)
        rows, scores = best_first(rows, scores), numpy.sort(scores)[::-1]
        species = _speciate(rows)
        # Members share their fitness, so a species breeds by its mean and not by its size.
        shares = numpy.array([max(scores[members].mean(), 0.01) ** 4 for members in species])
        child_counts = random.multinomial(POPULATION - 1, shares / shares.sum())
        children = [rows[0]]
        for members, count in zip(species, child_counts, strict=True):
            parents = members[: max(1, round(SURVIVING * len(members)))]
            for child in range(count):
                fitter, other = rows[numpy.sort(random.choice(parents, 2))]
                is_champion = child == 0 and count > 3
                children.append(rows[members[0]] if is_champion else _breed(random, fitter, other))
        return numpy.array(children)

    return improve


def _speciate(rows: Array) -> list[list[int]]:
    species: list[list[int]] = []
    for index, row in enumerate(rows):
        near = (each for each in species if _distance(rows[each[0]], row) < SPECIES_WIDTH)
        if (home := next(near, None)) is None:
            species.append(home := [])
        home.append(index)
    return species


def _distance(one: Array, other: Array) -> float:
    matching, disjoint = (one != 0) & (other != 0), (one != 0) ^ (other != 0)
    difference = abs(one - other)[matching].sum() / max(matching.sum(), 1)
    return float(disjoint.sum() / max((matching | disjoint).sum(), 1) + 0.3 * difference)


def _breed(random: Generator, fitter: Array, other: Array) -> Array:
    """Make a child, with matching links from either parent and the rest from the fitter."""
    links = fitter != 0
    child = numpy.where(links & (other != 0) & (random.random(len(links)) < 0.5), other, fitter)
    child += links * random.normal(0, 0.3, len(links)) * (random.random(len(links)) < 0.4)
    table = child.reshape(NODES, -1)
    inputs, used = table.shape[1] - NODES, [*numpy.flatnonzero(table[:HIDDEN].any(axis=1))]
    if random.random() < 0.3:
        source = random.choice([*range(inputs), *(inputs + node for node in used)])
        table[random.choice([*used, HIDDEN, HIDDEN + 1]), source] += random.normal(0, 0.5)
    if links.any() and random.random() < 0.1:
        link = random.choice(numpy.flatnonzero(links))
        (target, source), node = divmod(link, table.shape[1]), link % HIDDEN
        if node not in used:  # the same split gives the same node, in any genome
            table[node, source], table[target, inputs + node] = 1, child[link]
        child[link] = 0
    return child


@jitable
def neat(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    read_inputs(s, memory)
    return activate(weights, memory, INPUTS)


POLICY = Policy(GAME, neat, size_for(INPUTS), INPUTS + NODES)
METHOD = race_method(
    POLICY,
    lambda random: minimal(random, INPUTS),
    [Stage(100, evolution(competition_fitness(POLICY, 2)))],
)
