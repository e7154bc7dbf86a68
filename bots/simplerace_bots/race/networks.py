"""The sample networks of 2007: direct ones give motor and steer, others a value for each action."""

from math import pi

from simplerace import Action, Rules, Sensors
from simplerace_bots.policy import Array, Policy, elman, layer, neuron
from simplerace_games.jit import jitable
from simplerace_games.simplerace import GAME

INPUTS = 8
HIDDEN = 4
ACTIONS = 9
DEAD_ZONE = 0.3


@jitable
def read_inputs(s: Sensors, into: Array) -> None:
    """A constant, and the first-person sensors at sizes near 1."""
    into[0], into[1] = 1.0, s.speed / 10
    into[2], into[3] = s.angle_to_waypoint, 2 * s.distance_to_waypoint
    into[4], into[5] = s.angle_to_next_waypoint / pi, s.distance_to_next_waypoint
    into[6], into[7] = s.angle_to_opponent / pi, s.distance_to_opponent


@jitable
def direct(motor: float, steer: float) -> Action:
    return Action(
        1.0 * (motor > DEAD_ZONE) - (motor < -DEAD_ZONE),
        1.0 * (steer > DEAD_ZONE) - (steer < -DEAD_ZONE),
    )


@jitable
def action_of(command: int) -> Action:
    return Action(command // 3 - 1.0, command % 3 - 1.0)


@jitable
def _outputs(weights: Array, first: int, memory: Array, at: int, count: int) -> Action:
    motor = neuron(weights, first, memory, at, count)
    return direct(motor, neuron(weights, first + count, memory, at, count))


@jitable
def most_valued(weights: Array, first: int, memory: Array, at: int, count: int) -> Action:
    """Choose the action whose neuron, reading so many values from `at`, is highest."""
    best, highest = 0, 0.0
    for command in range(ACTIONS):
        value = neuron(weights, first + command * count, memory, at, count)
        if command == 0 or value > highest:
            best, highest = command, value
    return action_of(best)


@jitable
def perceptron(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    read_inputs(s, memory)
    return _outputs(weights, 0, memory, 0, INPUTS)


@jitable
def mlp(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    read_inputs(s, memory)
    return _outputs(weights, layer(weights, 0, memory, 0, INPUTS, HIDDEN), memory, INPUTS, HIDDEN)


@jitable
def recurrent(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    read_inputs(s, memory)
    first = elman(weights, 0, memory, 0, INPUTS, HIDDEN)
    return _outputs(weights, first, memory, INPUTS + HIDDEN, HIDDEN)


@jitable
def value_perceptron(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    read_inputs(s, memory)
    return most_valued(weights, 0, memory, 0, INPUTS)


@jitable
def value_mlp(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    read_inputs(s, memory)
    first = layer(weights, 0, memory, 0, INPUTS, HIDDEN)
    return most_valued(weights, first, memory, INPUTS, HIDDEN)


PERCEPTRON = Policy(GAME, perceptron, 2 * INPUTS, INPUTS)
MLP = Policy(GAME, mlp, HIDDEN * (INPUTS + 2), INPUTS + HIDDEN)
RECURRENT = Policy(GAME, recurrent, HIDDEN * (INPUTS + HIDDEN + 2), INPUTS + 2 * HIDDEN)
VALUE_PERCEPTRON = Policy(GAME, value_perceptron, ACTIONS * INPUTS, INPUTS)
VALUE_MLP = Policy(GAME, value_mlp, HIDDEN * (INPUTS + ACTIONS), INPUTS + HIDDEN)
