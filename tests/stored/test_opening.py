"""Files that a release stored. Every later one must open them, so they are never rewritten."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy
import pytest

from simplerace_bots.method import find_method
from simplerace_bots.policy import competition_scores, mean_scores
from simplerace_cli.train import load_weights
from simplerace_games import GAMES
from simplerace_league.contest.verify import verify
from simplerace_league.people.callers import ORGANISER
from simplerace_league.store.folder import League
from simplerace_server.play.maps import read_map
from simplerace_server.play.replay import Replay, recompute
from tests.league import ops

V1 = Path(__file__).with_name("v1")


def test_a_league_has_its_standings_entries_and_replays(tmp_path):
    with closing(League(shutil.copytree(V1 / "league", tmp_path / "league"))) as league:
        table = ops.standings(league, ORGANISER)
        assert (table.name, table.phase, table.champion) == ("Sample", "published", "Red")
        assert table.pairings[0].totals == [4, 3] and not ops.due(league, ORGANISER).runs
        (tmp_path / "out").mkdir()
        ops.write_sources(league, ORGANISER, tmp_path / "out")
        ops.export(league, ORGANISER, tmp_path / "out")
    assert "SPEED_LIMIT" in (tmp_path / "out/Red/bot.py").read_text()
    with ThreadPoolExecutor(1) as executor:
        assert (
            verify(tmp_path / "out", executor).standings
            == verify(V1 / "export", executor).standings
            == table
        )


@pytest.mark.parametrize(
    ("game", "score"), [("simplerace", 4), ("hockey", 1), ("circuit", 120.09), ("rover", 69670)]
)
def test_a_replay_gives_its_score(game, score):
    ((_, scores),) = recompute(Replay.from_bytes((V1 / f"{game}.replay").read_bytes()))
    assert scores == [score]


def test_weights_drive_as_they_did():
    file = load_weights(V1 / "weights.json")
    policy, weights = find_method(file.method).policy, numpy.array([file.weights])
    assert competition_scores(policy, weights, 1, 4) == pytest.approx([13.75])


def test_hockey_weights_play_as_they_did():
    file = load_weights(V1 / "hockey-weights.json")
    policy, weights = find_method(file.method).policy, numpy.array([file.weights])
    scores = [mean_scores(policy, weights, 1, range(100), rival)[0] for rival in (None, "striker")]
    assert scores == [0.72, -0.05]


def test_a_track_has_its_length():
    game = GAMES["circuit"]
    rules = game.rules({"map": read_map(game, "ring.json", V1)})
    assert game.public_rules(rules)["map"]["sections"][-1][3] == pytest.approx(502.65, abs=0.01)
