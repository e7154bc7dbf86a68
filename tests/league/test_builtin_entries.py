"""Built-in bots and our learners: refused from teams, and missing from their sandbox."""

import json
import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from simplerace_bots import builtin
from simplerace_league.contest.handing_in import Bot
from simplerace_league.copies import search
from simplerace_league.copies.search import bots_to_compare
from simplerace_league.people.callers import Caller
from simplerace_league.play import jobs
from simplerace_protocol.errors import UserError
from simplerace_server.clock import Clock
from tests.league import ops
from tests.league.harness import (
    SENSIBLE,
    Season,
    files_of,
    job_for,
    needs_sandbox,
    play_hosted,
    verdicts,
)

CHAMPION = builtin.shipped_path("champion")
TRAINED = json.dumps(json.loads(CHAMPION.read_bytes()) | {"weights": [0.5]}, sort_keys=True)
BORROWER = {"bot.py": "import helper" + SENSIBLE, "helper.py": "import simplerace_bots.builtin"}


def code(files):
    return Bot.of_files(files_of(files))


def hand_in(league, name, bot):
    team = Caller("team", "team", league.team(name).id)
    return ops.hand_in(league, team, bot, league.time).entry


@pytest.mark.parametrize(
    ("bot", "cause"),
    [
        (Bot("builtin", "sensible"), "sensible is a built-in bot"),
        (code({"bot.py": SENSIBLE, "a/mine.txt": CHAMPION.read_bytes()}), "mine.txt' is a weights"),
        (code({"bot.py": SENSIBLE, "mine.json": TRAINED}), "leave that file out"),
        (code({"bot.toml": 'run = "python -m simplerace_bots w"'}), "bot.toml runs simplerace_"),
        (code({"bot.toml": 'run = "python -m simplerace_bots.house simplerace gp"'}), "toml runs"),
        (
            code({"bot.toml": 'run = "python a.py"', "a.py": "from simplerace_bots import house"}),
            "'a.py' imports simplerace_bots",
        ),
    ],
)
def test_only_staff_may_hand_in_a_built_in_bot_unless_the_league_allows_it(season, bot, cause):
    with pytest.raises(UserError, match=cause):
        hand_in(season, "Ada", bot)
    assert not season.entries()
    assert season.do(ops.add_entry, "Ada", bot, season.time).entry.any_bot
    season.configure(sandbox="none", builtin_entries=True)
    assert hand_in(season, "Ada", bot).any_bot


def test_a_teams_own_network_and_its_training_script_are_taken(season):
    files = {"bot.py": SENSIBLE, "n.json": '{"weights": [1]}', "train.py": "import simplerace_bots"}
    assert not hand_in(season, "Ada", code(files)).any_bot


async def test_a_team_reads_why_its_import_failed_and_the_same_bot_of_the_staff_plays(tmp_path):
    needs_sandbox()
    with closing(Season(tmp_path / "league", steps=10)) as league:
        hand_in(league, "Ada", code(BORROWER))
        compared = league.do(bots_to_compare, None).bots
        sources = search._bots("simplerace", [], compared, builtin.command)[1]
        assert not sources[compared[0].entry.content]().any_bot
        league.enter("Staff", BORROWER)
        await league.play()
        theirs, ours = league.entries()
    assert theirs.failed and ours.started
    assert "helper.py, line 1" in theirs.problem
    assert "takes no built-in bots or learners from teams" in theirs.problem


async def test_a_policy_and_the_environments_need_no_built_in_bots(tmp_path):
    bot = "import simplerace.envs\nfrom simplerace import evaluate, from_policy, run\n"
    bot += "run(from_policy(lambda rows: [4] * len(rows)))"
    (side,) = await play_hosted(tmp_path, bot, step_ms=1000)
    assert verdicts(side) == {"ok"}, side.problem


@pytest.mark.parametrize("any_bot", [False, True])
async def test_no_file_of_the_built_in_bots_is_readable_however_they_are_installed(
    tmp_path, any_bot
):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (packages,) = venv.glob("lib/*/site-packages")
    shutil.copytree(CHAMPION.parent, packages / "simplerace_bots/shipped")  # as a wheel does
    look = f"find /sdk {venv} {CHAMPION.parents[2]} -name champion.json 2>/dev/null"
    job = job_for(tmp_path / "league", {"bot.toml": f'run = "{look}"'}, any_bot=any_bot)
    job = replace(job, host=job.host._replace(python=str(venv / "bin/python")))
    (side,) = (await jobs.play_job(job, {}, Clock())).sides
    found = {path.split("/")[1] == "sdk" for path in side.run_log.split()}
    assert found == ({True, False} if any_bot else set())
