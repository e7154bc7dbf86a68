"""Blair and Sklar's learner for hockey: a champion that moves towards each mutant who beats it."""

from collections.abc import Callable
from functools import cache
from math import exp, sqrt
from typing import Any

import numpy
from numpy import uint64
from numpy.random import Generator

from simplerace_bots.evolution import against
from simplerace_bots.method import Measure, Method, Stage
from simplerace_bots.policy import Array, Policy
from simplerace_games.hockey import GAME, Action, Rules, Sensors
from simplerace_games.hockey.batch import rounded_action
from simplerace_games.hockey.contacts import HALF_LENGTH
from simplerace_games.hockey.rink import FRACTIONS, advance, face_off, sense
from simplerace_games.jit import compiled, jitable

INPUTS, HIDDEN, OUTPUTS = 13, 8, 4  # the inputs begin with a constant
MUTANTS = 5000  # in one of our generations; the paper counts each as one
CHALLENGERS = 100  # after which two other starts are drawn
SPREAD, PULL = 0.05, 0.1
TEST_GAMES, PLAY_OFF = 100, 400
ANNEALING_THRESHOLD = 0.15
NEUTRAL = Action(0.0, 0.0, 0.0, 0.0)


@jitable
def _tanh(x: float) -> float:
    return 1 - 2 / (exp(2 * min(x, 20.0)) + 1)  # twice as quick as the library's


@jitable
def _sums(weights: Array, first: int, memory: Array, at: int, reads: int) -> tuple[float, ...]:
    """Sum the inputs of four neurons at once, which the processor overlaps."""
    a = b = c = d = 0.0
    for source in range(reads):
        value, row = memory[uint64(at + source)], first + 4 * source
        a, b = a + value * weights[uint64(row)], b + value * weights[uint64(row + 1)]
        c, d = c + value * weights[uint64(row + 2)], d + value * weights[uint64(row + 3)]
    return a, b, c, d


@jitable
def _read(s: Sensors, into: Array) -> None:
    """Write the inputs in the paper's units, in which the rink is 2 wide."""
    into[0], into[1], into[2], into[3] = 1.0, 2 * s.puck_x, 2 * s.puck_y, 2 * s.left_x
    into[4], into[5], into[6], into[7] = 2 * s.left_y, 2 * s.right_x, 2 * s.right_y, 2 * s.puck_vx
    into[8], into[9], into[10] = 2 * s.puck_vy, 2 * s.left_vx, 2 * s.left_vy
    into[11], into[12] = 2 * s.right_vx, 2 * s.right_vy


@jitable
def _forces(z: tuple[float, ...], rules: Rules) -> Action:
    size = sqrt(z[0] * z[0] + z[1] * z[1] + z[2] * z[2] + z[3] * z[3]) + 1e-9
    scale = rules.force * _tanh(size) / size
    return Action(scale * z[0], scale * z[1], scale * z[2], scale * z[3])


@jitable
def _through_hidden(s: Sensors, weights: Array, memory: Array, reads: int, rules: Rules) -> Action:
    """Run the network. Its hidden units lie after the inputs, for an Elman network to read."""
    _read(s, memory)
    low, high = _sums(weights, 0, memory, 0, reads), _sums(weights, 4 * reads, memory, 0, reads)
    for unit in range(4):
        memory[INPUTS + unit], memory[INPUTS + 4 + unit] = _tanh(low[unit]), _tanh(high[unit])
    memory[INPUTS + HIDDEN] = 1.0
    return _forces(_sums(weights, HIDDEN * reads, memory, INPUTS, HIDDEN + 1), rules)


@jitable
def linear(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    _read(s, memory)
    return _forces(_sums(weights, 0, memory, 0, INPUTS), rules)


@jitable
def feed_forward(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    return _through_hidden(s, weights, memory, INPUTS, rules)


@jitable
def elman(s: Sensors, weights: Array, memory: Array, rules: Rules) -> Action:
    return _through_hidden(s, weights, memory, INPUTS + HIDDEN, rules)


@cache
def game_of(policy: Policy) -> Callable[..., tuple[float, float]]:
    """Plays solo from a start. Gives the score, and a merit that orders games as phase 1 does."""
    act = policy.act

    def kernel(weights: Array, start: Any, memory: Array, values: Any) -> tuple[float, float]:
        rules, first = Rules(*values), face_off(start, False)
        memory[:] = 0
        rink, s = first, sense(first, first, rules)
        for step in range(rules.steps):
            before, rink = (
                rink,
                advance(rink, rounded_action(act(s, weights, memory, rules)), NEUTRAL, rules),
            )
            s = sense(before, rink, rules)
            if s.score:
                return s.score, s.score * (3 - step / rules.steps)
        x, y = s.puck_x, s.puck_y
        to_enemy = sqrt(x * x + (y - HALF_LENGTH) * (y - HALF_LENGTH))
        merit = -to_enemy / (to_enemy + sqrt(x * x + (y + HALF_LENGTH) * (y + HALF_LENGTH)))
        if x == first.puck.x and y == first.puck.y:
            merit -= 1e-6 * sqrt((x - rink.red.x) ** 2 + (y - rink.red.y) ** 2)
        return 0.0, merit

    return compiled(kernel)


def _method(act: Any, size: int, generations: int) -> Method:
    """Make the learner. Its first row is the best so far, and its second the champion.

    After the network's weights comes one more number, which is 1 in phase 2.
    """
    policy = Policy(GAME, act, size + 1, INPUTS + HIDDEN + 1)

    def test(rows: Array, random: Generator) -> Array:
        return against(policy, None, TEST_GAMES)(rows[-1:], random)

    def climb(rows: Array, random: Generator, generation: int) -> Array:
        champion, memory, values = (
            rows[-1, :size].copy(),
            numpy.zeros(policy.memory),
            tuple(Rules()),
        )
        by_goals, play, mutants = rows[-1, size] > 0, game_of(policy), 0

        def result(weights: Array, start: Array) -> float:
            return play(weights, start, memory, values)[0 if by_goals else 1]

        def new_start() -> tuple[Array, float]:
            """Draw a start: in phase 2, one from which the champion fails."""
            for _ in range(TEST_GAMES):
                start = random.random(FRACTIONS)
                if (champions := result(champion, start)) < 1 or not by_goals:
                    break
            return start, champions

        while mutants < MUTANTS:
            (first, to_beat), (second, to_beat_too) = new_start(), new_start()
            for _ in range(CHALLENGERS):
                mutant, mutants = champion + random.normal(0, SPREAD, size), mutants + 1
                if (lead := result(mutant, first) - to_beat) >= 0:
                    other_lead = result(mutant, second) - to_beat_too
                    if other_lead >= 0 and lead + other_lead > 0:
                        champion += PULL * (mutant - champion)
                        break
        rows = numpy.array([rows[0], [*champion, by_goals]])
        rows[1, size] = by_goals or test(rows, random)[0] >= ANNEALING_THRESHOLD
        scores = against(policy, None, PLAY_OFF)(rows, random.spawn(1)[0])
        return rows[[int(scores.argmax()), 1]]

    measure = Measure("Net goals a game, solo", test, "the paper's best", 0.8)
    return Method(
        policy, lambda _: numpy.zeros((1, size + 1)), [Stage(generations, climb)], measure
    )


_TO_OUTPUTS = OUTPUTS * (HIDDEN + 1)
METHODS = {
    "linear": _method(linear, OUTPUTS * INPUTS, 60),
    "feed-forward": _method(feed_forward, HIDDEN * INPUTS + _TO_OUTPUTS, 60),
    "elman": _method(elman, HIDDEN * (INPUTS + HIDDEN) + _TO_OUTPUTS, 60),
}
