"""Finding plug-in games, and what is said when one is missing, broken or changed."""

import json
import subprocess
import sys
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import pytest

from simplerace import evaluate
from simplerace_bots import builtin
from simplerace_games import GAMES, find_game
from simplerace_league.contest.verify import verify
from simplerace_league.play import jobs
from simplerace_league.sandbox.hosted_bot import HostFault
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from simplerace_server.launch.starters import game_files, starter_files
from simplerace_server.play.match import Block
from simplerace_server.play.replay import Replay
from tests.installing import template
from tests.league import ops
from tests.league.harness import Season, work
from tests.support import ROOT, refused, simplerace

NEWER = ("rules_version=1", "rules_version=2")


def test_the_template_is_short_and_its_name_is_checked():
    assert len(template("sumo").splitlines()) < 120
    assert "tug_of_war_game/__init__.py" in game_files("tug-of-war")
    for name, message in (("My Game", "small letters"), ("hockey", "built-in game")):
        with pytest.raises(UserError, match=message):
            game_files(name)


def test_a_game_is_imported_only_when_it_is_asked_for(install):
    install("sumo", template("sumo"))
    code = """if True:
        import sys, simplerace.envs, simplerace_cli.main, simplerace_web.app
        simplerace_cli.main.app
        from simplerace_games import GAMES
        assert "sumo" in GAMES and GAMES["hockey"]
        print(*sys.modules)
    """
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "simplerace_games.hockey" in modules
    assert not {"sumo_game", "simplerace_games.circuit", "simplerace_games.rover"} & {*modules}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("\nimport nowhere", r"No module named 'nowhere' \(.*sumo_game.py, line 2\)"),
        ("def f(:", "SyntaxError"),
        ("raise SystemExit('two\\nlines')", "SystemExit: two lines"),
        ("GAME = 3", "must name what make_game"),
        (template("other"), "must name what make_game"),
        (template("sumo", ("    score=score,\n", "")), "give start, sense, step and score"),
        (template("sumo", ("] = 0.02", "] = 2")), "push needs a default that is a number from 0"),
        (template("sumo", ('1 down", "", -1, 1, "whole"', '1 down"')), "push_y has no range"),
        (template("sumo", ("    ring: Annotated", "    step: Annotated")), "cannot use step"),
        (template("sumo", ("rules_version=1", "higher_wins=False")), "give a worst_score"),
        (template("sumo", ("rules_version=1", "controls={'w': {}}")), "use left, right"),
    ],
    ids=range(11),
)
def test_a_broken_plug_in_gives_one_line_and_harms_no_other_game(install, source, cause):
    install("sumo", source)
    install("whole", template("whole"))
    with refused("broken_game") as error:
        find_game("sumo")
    error.match(f"package sumo-game does not load: .*{cause}")
    assert "\n" not in str(error.value)
    assert evaluate("simple", game="whole", trials=2)["trials"] == 4


@pytest.mark.parametrize("name", ["sumo", "hockey"])
def test_two_games_of_one_name_are_both_refused(install, name):
    if name not in GAMES:
        install(name, template(name))
    install(name, "", package="second_game")
    with refused("broken_game") as error:
        find_game(name)
    error.match("second-game")
    assert find_game("rover")


async def test_a_league_its_jobs_replays_and_export_say_what_to_install(install, tmp_path):
    install("sumo", template("sumo"))
    folder, out = tmp_path / "league", tmp_path / "export"
    with closing(Season(folder, game="sumo", trials=2, finalists=0, sandbox="none")) as season:
        season.enter("Red", "simple")
        await season.finals()
        out.mkdir()
        season.do(ops.export, out)
        job = jobs.job_of(season, season.runs()[0], Block(range(1), (0,)), builtin.command)
    replay = next(out.glob("replays/*")).read_bytes()
    for source, message in (
        (None, "get the package 'sumo-game'"),
        (template("sumo", NEWER), "needs version 1 .* version 2 is installed.* 'sumo-game'"),
    ):
        install("sumo", source)
        for attempt in (
            lambda: League(folder),
            lambda: Replay.from_bytes(replay),
            lambda: verify(out, None),
            lambda: work(job),
        ):
            with pytest.raises((UserError, HostFault), match=message):
                attempt()


def test_the_rules_may_change_until_the_first_entry(install, tmp_path):
    install("sumo", template("sumo"))
    Season(tmp_path / "league", game="sumo").close()
    install("sumo", template("sumo", NEWER))
    with closing(League(tmp_path / "league")) as league:
        assert league.game.rules_version == 2


def test_the_manuals_batch_form_is_a_game(install):
    page = (ROOT / "docs/games.md").read_text("utf-8")
    install("guess", page.split("```python\n")[-1].partition("```")[0])
    assert evaluate("halving", game="guess", trials=20, seed=1)["mean"] > 15


def test_the_starter_of_a_new_game_scores(install, tmp_path):
    files = game_files("sumo")
    install("sumo", files["sumo_game/__init__.py"].decode())
    site = Path(find_spec("sumo_game").origin).parent
    (site / "starter.py").write_bytes(files["sumo_game/starter.py"])
    (tmp_path / "bot.py").write_bytes(starter_files("sumo")["bot.py"])
    flags = "--game", "sumo", "--trials", 4, "--seed", 1, "--jobs", 1, "--json"
    assert json.loads(simplerace("score", tmp_path, *flags).stdout)["mean"] > 0
