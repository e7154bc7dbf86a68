"""The champion's model of the house bots, its second stage, and its files of release 1.0.0."""

from pathlib import Path

import numpy
import pytest

from simplerace import Rules, Sensors
from simplerace_bots import method
from simplerace_bots.policy import mean_scores
from simplerace_bots.race import champion, forecast
from simplerace_bots.weights import shipped_weights
from simplerace_cli.train import load_weights
from simplerace_games.simplerace import GAME
from simplerace_games.simplerace.world import cars

RELEASED = Path(__file__).parents[1] / "stored/v1/champion.json"
POLICY = champion.METHOD.policy


def scores(file, opponent, trials):
    return mean_scores(POLICY, numpy.array([file.weights]), 1, range(trials), opponent)[0]


@pytest.mark.parametrize(
    ("opponent", "score"),
    [(None, 25.875), ("sensible", 22.125), ("combined", 22.625), ("gp", 19.375)],
)
def test_the_file_of_release_1_keeps_its_scores(opponent, score):
    assert scores(load_weights(RELEASED), opponent, 8) == score


@pytest.mark.parametrize(
    ("opponent", "kind"),
    [
        ("sensible", forecast.SENSIBLE),
        ("combined", forecast.COMBINED),
        ("greedy", champion.UNKNOWN),
        ("gp", champion.UNKNOWN),
    ],
)
def test_an_opponent_is_recognised_by_its_moves_despite_collisions(opponent, kind):
    batch, collisions = GAME.batch(Rules(), 1, [0], ["sensible", opponent]), 0
    memory = numpy.zeros(POLICY.memory)
    for step in range(1000):
        s, memory[champion.STEP] = Sensors(*batch.sensors[0]), step
        found = champion._recognise(s, memory, Rules())
        collisions += s.collided
        batch.step()
    assert found == kind and collisions


@pytest.mark.parametrize("kind", [forecast.SENSIBLE, forecast.COMBINED])
def test_the_forecast_is_what_the_game_then_does(kind):
    batch = GAME.batch(Rules(), 1, [0], [None, [*GAME.conditions.values()][kind]])
    taken = 0
    for _ in range(100):
        s = Sensors(*batch.sensors[0])
        command = 6 if s.angle_to_waypoint > 0 else 8
        command -= 3 * (s.speed > 6)
        now = forecast.race_now(s, kind, Rules())
        race, won = forecast.race_after(now, command, Rules(), now, numpy.zeros(forecast.MOVES))
        batch.actions[0][0], batch.actions[0][1] = champion.action_of(command)
        for _ in range(champion.HOLD):
            batch.step()
        later = Sensors(*batch.sensors[0])
        assert won == pytest.approx(later.score - s.score, abs=0.03)
        assert race.taken == later.score + later.opponent_score - s.score - s.opponent_score
        if not race.taken:  # or else the opponent may have steered by a hidden waypoint
            assert numpy.allclose((race.own, race.other), cars(later))
        taken += race.taken
    assert taken > 3


def test_a_file_of_release_1_trains_on_into_the_second_stage(monkeypatch):
    monkeypatch.setattr(forecast, "DECISIONS", 10)
    before = load_weights(RELEASED)
    (after,) = method.train("champion", champion.METHOD, 1, 101, before)
    assert after.weights[: forecast.FIRST_WEIGHT] == before.weights
    assert len(after.weights) == POLICY.size and any(after.weights[-forecast.HIDDEN :])


def test_smaller_waypoints_are_left_to_the_learned_times():
    old, new = (
        mean_scores(POLICY, numpy.array([file.weights]), 1, range(2), None, {"waypoint_radius": 8})
        for file in (load_weights(RELEASED), shipped_weights("champion"))
    )
    assert new == old > 10


def test_keeping_rated_races_changes_no_action(monkeypatch):
    weights = numpy.array(GAME.trained_bot("champion").file.weights)
    rate, found = champion._recall, []

    def actions(recall):
        monkeypatch.setattr(champion, "_recall", recall)
        batch, memory = GAME.batch(Rules(), 1, [0], [None]), numpy.zeros(champion.MEMORY)
        for _ in range(4):
            action = champion.champion(Sensors(*batch.sensors[0]), weights, memory, Rules())
            batch.actions[0][0], batch.actions[0][1] = action
            batch.step()
        return action, memory[champion.FIRST_VALUES : champion.NEXT_KEPT].tolist()

    assert actions(lambda *given: found.append(rate(*given)) or found[-1]) == actions(lambda *_: 0)
    assert sum(found) >= 2
