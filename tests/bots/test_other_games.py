import numpy
import pytest

from simplerace_bots import hockey, method
from simplerace_bots.catalogue import shipped_weights
from simplerace_bots.methods import METHODS
from simplerace_bots.policy import mean_scores, play_out
from simplerace_games.hockey import GAME as HOCKEY
from simplerace_games.seeds import random_fractions


def shipped(name):
    return METHODS[name].policy, numpy.array([shipped_weights(name).weights])


def test_elman_nets_70_goals_in_100():
    assert mean_scores(*shipped("elman"), 2027, range(500), None)[0] >= 0.7


def test_the_learners_game_is_the_servers():
    (policy, weights), rules = shipped("elman"), HOCKEY.rules({})
    HOCKEY.compile()
    (on_lanes,) = play_out(policy, HOCKEY.batch(rules, 1, range(30), [None]), rules, [weights])
    starts = numpy.array([random_fractions(1, trial, "face-off", 8) for trial in range(30)])
    memory = numpy.zeros(policy.memory)
    games = [hockey.game_of(policy)(weights[0], start, memory, tuple(rules)) for start in starts]
    assert [score for score, _ in games] == on_lanes.tolist()
    merits = {score: [merit for each, merit in games if each == score] for score in (0, 1)}
    assert max(merits[0]) < 0 < min(merits[1])


@pytest.mark.parametrize("is_skilled", [False, True])
def test_the_second_phase_begins_at_the_threshold(is_skilled, monkeypatch):
    monkeypatch.setattr(hockey, "MUTANTS", 100)
    file = shipped_weights("elman")
    file = file.model_copy(update={"weights": [*file.weights[:-1], 0.0], "curve": []})
    (after,) = method.train("elman", METHODS["elman"], 1, 1, file if is_skilled else None)
    *champion, phase_2 = after.rivals[0]
    assert phase_2 == is_skilled
    assert champion != file.weights[:-1] and any(champion)
