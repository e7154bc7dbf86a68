import numpy
import pytest

from simplerace_bots import method
from simplerace_bots.circuit import throttle
from simplerace_bots.hockey import paper
from simplerace_bots.method import find_method
from simplerace_bots.policy import mean_scores, play_out
from simplerace_bots.weights import shipped_weights
from simplerace_games import circuit
from simplerace_games.hockey import GAME as HOCKEY
from simplerace_games.hockey import Rules, Sensors
from simplerace_games.seeds import random_fractions


def shipped(name):
    return find_method(name).policy, numpy.array([shipped_weights(name).weights])


@pytest.mark.parametrize("name", ["elman", "linear-mirrored"])
def test_an_evolved_player_nets_90_goals_in_100(name):
    assert mean_scores(*shipped(name), 2027, range(500), None)[0] >= 0.9


@pytest.mark.parametrize("name", ["elman", "linear-mirrored"])
def test_a_mirrored_player_answers_a_mirrored_rink_with_mirrored_forces(name):
    policy, (weights,) = shipped(name)
    memory, other_memory = numpy.zeros((2, policy.memory))
    for row in numpy.random.default_rng(1).normal(0, 0.05, (5, len(Sensors._fields))):
        s = Sensors(*row)
        mirrored = Sensors(
            -s.puck_x, s.puck_y, -s.right_x, s.right_y, -s.left_x, s.left_y,
            -s.puck_vx, s.puck_vy, -s.right_vx, s.right_vy, -s.left_vx, s.left_vy, *s[12:],
        )  # fmt: skip
        left_x, left_y, right_x, right_y = policy.act(s, weights, memory, Rules())
        answer = policy.act(mirrored, weights, other_memory, Rules())
        assert answer == pytest.approx((-right_x, right_y, -left_x, left_y))


@pytest.mark.slow
def test_the_mirrored_learner_begins_as_the_shipped_run_did():
    file = shipped_weights("elman")
    *_, again = method.train(file.method, find_method(file.method), file.seed, 3, None)
    assert again.curve == pytest.approx(file.curve[:3], abs=0.1)


def test_the_learners_game_is_the_servers():
    (policy, weights), rules = shipped("elman"), HOCKEY.rules({"steps": 500})  # so some games fail
    HOCKEY.compile()
    (on_lanes,) = play_out(policy, HOCKEY.batch(rules, 1, range(30), [None]), rules, [weights])
    starts = numpy.array([random_fractions(1, trial, "face-off", 8) for trial in range(30)])
    memory = numpy.zeros(policy.memory)
    games = [paper.game_of(policy)(weights[0], start, memory, tuple(rules)) for start in starts]
    assert [score for score, _ in games] == on_lanes.tolist()
    merits = {score: [merit for each, merit in games if each == score] for score in (0, 1)}
    assert max(merits[0]) < 0 < min(merits[1])


@pytest.mark.parametrize("is_skilled", [False, True])
def test_the_second_phase_begins_at_the_threshold(is_skilled, monkeypatch):
    monkeypatch.setattr(paper, "MUTANTS", 100)
    file = shipped_weights("elman")
    file = file.model_copy(update={"weights": [*file.weights[:-1], 0.0], "curve": []})
    (after,) = method.train("elman", find_method("elman"), 1, 1, file if is_skilled else None)
    *champion, phase_2 = after.rivals[0]
    assert phase_2 == is_skilled
    assert champion != file.weights[:-1] and any(champion)


def raced(policy, weights, trials=1, house=(None,), **changes):
    """The last sensors of seat 0 in each trial."""
    circuit.GAME.compile()
    rules = circuit.GAME.rules(changes)
    batch = circuit.GAME.batch(rules, 2027, range(trials), house)
    play_out(policy, batch, rules, [weights])
    return [circuit.Sensors(*row) for row in numpy.reshape(batch.sensors[0], (trials, -1))]


def test_the_evolved_driver_finishes_ten_noisy_races_quickly():
    for s in raced(*shipped("differential"), trials=10, noise=1):
        assert s.laps == 4 and s.damage < 10_000 and s.best_lap_time < 0.75 * 70


@pytest.mark.parametrize("name", ["q-iterative", "q-traditional"])
@pytest.mark.slow
def test_q_learning_laps_cleanly_beats_every_constant_throttle_and_overtakes(name):
    policy, weights = shipped(name)
    (learned,) = raced(policy, weights)
    assert learned.damage == 0
    for level in range(4):
        constant = weights.copy()
        throttle._parts(constant[0])[1][:] = numpy.eye(throttle.LEVELS)[level]
        assert raced(policy, constant)[0].best_lap_time > learned.best_lap_time
    (in_traffic,) = raced(policy, weights, house=(None, "cruiser", "cruiser"))
    assert in_traffic.laps >= 3 and in_traffic.damage < 10_000  # so it has lapped them


def test_the_iterative_version_finds_the_shipped_table():
    *_, file = method.train("q-iterative", find_method("q-iterative"), 1, 3, None)
    assert file.curve == pytest.approx(shipped_weights("q-iterative").curve, rel=0.02)
