"""Trains the network of `forecast` by Q(lambda), on the states that actions lead to."""

from typing import Any

import numpy
from numpy.random import Generator

from simplerace import Rules, Sensors
from simplerace_bots.method import new_seed
from simplerace_bots.policy import Array
from simplerace_bots.race import forecast, timing
from simplerace_bots.race.forecast import DISCOUNT, FIRST_WEIGHT, HIDDEN, INPUTS, LAYERS
from simplerace_bots.race.networks import ACTIONS, action_of
from simplerace_bots.race.timing import HOLD
from simplerace_games.game import blank
from simplerace_games.jit import compiled, load
from simplerace_games.simplerace import GAME

LANES, DECISIONS = 48, 300  # in each condition
EXPLORATION, TRACE = 0.08, 0.7
BATCH, EPOCHS = 256, 2
_SENSORS = blank(Sensors)
_COMMANDS = numpy.array([action_of(command) for command in range(ACTIONS)])

Floats = Any  # single precision, which trains twice as fast


def untrained(random: Generator) -> Array:
    weights = random.normal(0, HIDDEN**-0.5, forecast.SIZE)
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
    return [*signals, signals[-1] @ layers[-1] + forecast.USUAL_VALUE]


def _try_actions(
    weights: Array, kind: int, sensors: Array, inputs: Floats, won: Floats, values: tuple[Any, ...]
) -> None:
    memory, rules = numpy.empty(timing.SCRATCH), Rules(*values)
    for lane in range(len(won)):
        race = forecast.race_now(load(_SENSORS, sensors, lane), kind, rules)
        for command in range(ACTIONS):
            later, won[lane, command] = forecast.race_after(race, command, rules)
            forecast.read(later, weights, memory, inputs[lane, command])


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
    for _ in range(DECISIONS):
        compiled(_try_actions)(weights, kind, sensors, inputs, won, tuple(rules))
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
