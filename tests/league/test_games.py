"""Each game's league of hosted bots, from entries to a verified champion."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from simplerace_games import GAMES
from simplerace_league.contest.verify import verify
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from tests.league import ops
from tests.league.harness import Season, needs_sandbox, standings

IDLE = "from simplerace import run\nfrom simplerace.{} import Action\nrun(lambda s: Action())"
QUITS = "from simplerace import run\nrun(lambda s: 1 / 0)"


@pytest.mark.parametrize(
    ("game", "keys"),
    [
        ("hockey", {"steps": 500, "trials": 10, "finals_trials": 20}),
        ("circuit", {"steps": 300, "trials": 2, "finals_trials": 2}),
        ("rover", {"steps": 300, "trials": 2, "provisional_trials": 1, "finals_trials": 1}),
    ],
)
@pytest.mark.slow
async def test_a_league_runs_to_a_champion(game, keys, tmp_path):
    needs_sandbox()
    GAMES[game].compile()
    with closing(Season(tmp_path / "league", game=game, **keys)) as league:
        league.enter("idle", IDLE.format(game))
        league.enter("starter", GAMES[game].python_starter.read_text())
        league.enter("quits", QUITS)
        await league.finals()
        table = standings(league)
        assert [row.team for row in table.qualifying] == ["starter", "idle", "quits"]
        worst = league.game.worst_score(league.game.rules(league.settings.rules))
        assert (table.qualifying[2].score, table.champion) == (worst, "starter")
        (tmp_path / "out").mkdir()
        league.do(ops.export, tmp_path / "out")
    with ThreadPoolExecutor(1) as executor:
        assert verify(tmp_path / "out", executor).standings.champion == "starter"
        results = json.loads((tmp_path / "out/results.json").read_text())
        results["standings"]["champion"] = "idle"
        (tmp_path / "out/results.json").write_text(json.dumps(results))
        with pytest.raises(UserError, match="ranks do not follow"):
            verify(tmp_path / "out", executor)


def test_a_leagues_map_is_in_its_terms_and_its_backup(tmp_path):
    ring = '{"width": 20, "segments": [{"right": 360, "radius": 90}]}'
    with closing(Season(tmp_path / "league", game="circuit")) as league:
        (league.folder / "ring.json").write_text(ring)
        league.configure(game="circuit", rules={"map": "ring.json"})
        assert league.settings.run_settings["pairing"].rules["map"] == ring
        (tmp_path / "copy").mkdir()
        league.do(ops.backup, tmp_path / "copy")
        with pytest.raises(UserError, match="must lie beside it"):
            league.configure(game="circuit", rules={"map": "../ring.json"})
    with closing(League(tmp_path / "copy")) as copy:
        assert copy.settings.rules["map"] == ring
