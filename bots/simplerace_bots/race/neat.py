"""Matt Simmerson's entry: one NEAT network, from the usual inputs to motor and steer."""

from simplerace import Action, Rules, Sensors
from simplerace_bots.evolution import competition_fitness
from simplerace_bots.method import Stage
from simplerace_bots.policy import Array, Policy
from simplerace_bots.race import topology
from simplerace_bots.race.methods import race_method
from simplerace_bots.race.networks import INPUTS, read_inputs
from simplerace_bots.race.topology import NODES, activate
from simplerace_games.jit import jitable
from simplerace_games.simplerace import GAME


@jitable
def neat(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    read_inputs(s, memory)
    return activate(weights, memory, INPUTS)


POLICY = Policy(GAME, neat, topology.size_for(INPUTS), INPUTS + NODES)
METHOD = race_method(
    POLICY,
    lambda random: topology.minimal(random, INPUTS),
    [Stage(100, topology.neat(competition_fitness(POLICY, 2)))],
)
