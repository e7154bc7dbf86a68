"""Files that a release stored. Every later one must open them, so they are never rewritten."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy
import pytest

from simplerace_bots.methods import METHODS
from simplerace_bots.policy import competition_scores
from simplerace_cli.train import load_weights
from simplerace_games import GAMES
from simplerace_league import archive, marks, schedule
from simplerace_league.league import League
from simplerace_league.standings import standings
from simplerace_league.verify import verify
from simplerace_server.maps import read_map
from simplerace_server.replay import Replay, recompute

V1 = Path(__file__).with_name("v1")


def test_a_league_has_its_standings_entries_and_replays(tmp_path):
    with closing(League(shutil.copytree(V1 / "league", tmp_path / "league"))) as league:
        table = standings(league)
        assert (table.name, table.phase, table.champion) == ("Sample", "published", "Red")
        assert table.pairings[0].totals == [4, 3] and not schedule.due(league)
        (tmp_path / "out").mkdir()
        marks.export_sources(league, tmp_path / "out")
        archive.export(league, tmp_path / "out")
    assert "SPEED_LIMIT" in (tmp_path / "out/Red/bot.py").read_text()
    with ThreadPoolExecutor(1) as executor:
        assert verify(tmp_path / "out", executor) == verify(V1 / "export", executor) == table


@pytest.mark.parametrize(
    ("game", "score"), [("simplerace", 4), ("hockey", 1), ("circuit", 120.09), ("rover", 69670)]
)
def test_a_replay_gives_its_score(game, score):
    ((_, scores),) = recompute(Replay.from_bytes((V1 / f"{game}.replay").read_bytes()))
    assert scores == [score]


def test_weights_drive_as_they_did():
    file = load_weights(V1 / "weights.json")
    policy, weights = METHODS[file.method].policy, numpy.array([file.weights])
    assert competition_scores(policy, weights, 1, 4) == pytest.approx([13.75])


def test_a_track_has_its_length():
    game = GAMES["circuit"]
    rules = game.rules({"map": read_map(game, "ring.json", V1)})
    assert game.public_rules(rules)["map"]["sections"][-1][3] == pytest.approx(502.65, abs=0.01)
