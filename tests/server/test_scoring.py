from math import sqrt

import pytest

from simplerace_games.simplerace import GAME
from simplerace_protocol.messages import Play
from simplerace_protocol.records import Estimate
from simplerace_server.play.practice import plan
from simplerace_server.play.scoring import estimate, overall


@pytest.mark.parametrize(
    ("count", "t"),
    [(2, 12.706), (3, 4.303), (4, 3.182), (5, 2.776), (6, 2.571), (11, 2.228), (500, 1.965)],
)
def test_the_interval_follows_students_table(count, t):
    result = estimate([count] + [0] * (count - 1))  # mean 1, standard error 1
    assert (result.mean, result.ci95) == (1, pytest.approx(t, rel=0.002))


def test_one_trial_has_no_interval():
    assert estimate([7]) == Estimate(mean=7, ci95=None)
    assert overall([estimate([7]), estimate([9])]) == Estimate(mean=8, ci95=None)


def test_conditions_add_their_errors_and_not_their_distance():
    total = overall([Estimate(mean=m, ci95=c) for m, c in [(0, 1), (30, 2), (60, 4)]])
    assert (total.mean, total.ci95) == (30, pytest.approx(sqrt(21) / 3))


@pytest.mark.parametrize(
    ("play", "standard"),
    [
        ({"mode": "score"}, True),
        ({"mode": "score", "trials": 500, "rules": {"mass": 10, "drag": None}}, True),
        ({"mode": "score", "trials": 499}, False),
        ({"mode": "score", "trial": 0}, False),
        ({"mode": "score", "rules": {"mass": 11}}, False),
        ({"opponent": "gp", "seed": 1}, True),
        ({"trials": 2}, False),
    ],
    ids=str,
)
def test_standard(play, standard):
    assert plan(GAME, Play.parse(play), ["bot"]).standard is standard
