"""A plug-in game whose seats differ, as those of a game of turns do."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from simplerace import evaluate
from simplerace_cli.checks import games as game_checks
from simplerace_cli.checks.games import RandomPlayer
from simplerace_games import find_game
from simplerace_league.contest.verify import verify
from simplerace_league.records import plan_of
from simplerace_server.clock import Clock, run_loop
from simplerace_server.play.explanation import explain
from simplerace_server.play.match import Match, Player, play
from simplerace_server.play.replay import Recorder
from tests.installing import template
from tests.league import ops
from tests.league.harness import Season

SHORT = ('"whole")] = 300', '"whole")] = 20')
FIRST_WINS = (
    "return int(is_over(state) and",
    "return int(seat == 0) or 0 * int(is_over(state) and",
)


@pytest.fixture
def game(install):
    install("sumo", template("sumo", SHORT, FIRST_WINS))
    return find_game("sumo")


def test_it_is_scored_from_every_seat(game):
    done = evaluate(lambda _: (0, 0), game="sumo", trials=4, seed=1)
    assert done["competition_score"] == 0.5
    assert [each["mean"] for each in done["conditions"].values()] == [0.5, 0.5]


def test_a_qualifying_run_has_every_seat_but_the_car_race_only_the_first(game):
    def seats(game):
        blocks = plan_of(game, "provisional", 3).blocks
        return [block.lineup.index(0) for block in blocks for _ in block.trials]

    assert seats(game) == [0, 0, 1] * 2
    assert seats(replace(game, seats=3)) == [0, 1, 2] * 2
    assert seats(find_game("simplerace")) == [0] * 9


def test_its_check_passes_with_a_remark(game, monkeypatch):
    monkeypatch.setattr(game_checks, "CHECKS", [game_checks.the_seats_are_fair])
    lines = []
    game_checks.check_game(game, lambda passed, text: lines.append((passed, text)))
    assert lines[0][0] is None
    assert "seat 0 scored 1 and seat 1 scored 0" in lines[0][1]


@pytest.mark.parametrize(("every_seat", "score"), [(True, 0.5), (False, 1)], ids=["now", "in-1.1"])
async def test_its_league_verifies(game, tmp_path, every_seat, score):
    object.__setattr__(game, "scores_every_seat", every_seat)
    with closing(Season(tmp_path / "league", game="sumo", trials=2, finals_trials=2)) as league:
        league.enter("simple", "simple")
        league.enter("careful", "careful")
        await league.finals()
        (tmp_path / "out").mkdir()
        league.do(ops.export, tmp_path / "out")
    object.__setattr__(game, "scores_every_seat", True)
    with ThreadPoolExecutor(1) as executor:
        rows = verify(tmp_path / "out", executor).standings.qualifying
    assert [row.score for row in rows] == [score, score]


def test_explain_follows_the_bot_from_seat_to_seat(game):
    blocks, house = plan_of(game, "provisional", 2)
    players = [RandomPlayer(game), *(Player(name, name) for name in house)]
    recorder = Recorder()
    run_loop(play(Match(game, game.rules({}), 1, blocks), players, Clock(), [recorder]))
    found = explain(recorder.replay(), {})
    assert (found.score, found.worst[0].trial) == (0.5, 1)
