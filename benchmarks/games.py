"""How fast the other games run, compiled and on one core, beside the floor."""

import time
from collections.abc import Callable
from statistics import median

import floor
import numpy

from simplerace_bots.hockey import paper
from simplerace_bots.weights import shipped_weights
from simplerace_games import circuit
from simplerace_games.hockey import Rules

ROUNDS, GAMES = 5, 2000


def hockey_games_a_second() -> float:
    """With goals too narrow for the puck, so that every game lasts its 10 s."""
    policy = paper.METHODS["elman"].policy
    play, weights = paper.game_of(policy), numpy.array(shipped_weights("elman").weights)
    starts, memory = numpy.random.default_rng(1).random((GAMES, 8)), numpy.zeros(policy.memory)
    rules = tuple(Rules(goal_width=0.0))
    play(weights, starts[0], memory, rules)
    began = time.perf_counter()
    for start in starts:
        play(weights, start, memory, rules)
    return GAMES / (time.perf_counter() - began)


def circuit_trials_a_second() -> float:
    """One house car on one lane, with noise, through the batch that the server steps."""
    circuit.GAME.compile()
    began = time.perf_counter()
    for trial in range(20):
        batch = circuit.GAME.batch(circuit.Rules(noise=1.0), 1, [trial], ["driver"])
        while batch.step():
            pass
    return 20 / (time.perf_counter() - began)


def report(name: str, measure: Callable[[], float], steps: int, seconds: float) -> None:
    """`measure` gives trials a second, each of so many steps and simulated seconds."""
    floors, rates = zip(*((floor.measure(), measure()) for _ in range(ROUNDS)), strict=True)
    base, rate = median(floors), median(rates)
    print(
        f"{name}: {1000 / rate:.3f} ms a trial, {rate * seconds:,.0f} × real time, "
        f"{rate * steps / base:.1f} × the floor of {base:,.0f} steps/s"
    )


if __name__ == "__main__":
    report("hockey, with elman", hockey_games_a_second, 1000, 10)
    report("circuit, one car", circuit_trials_a_second, 9000, 180)
