"""What a team is told about a failure, and what stays secret."""

import pytest

from simplerace_league.contest import schedule
from simplerace_league.people.callers import LEAGUE, Caller
from simplerace_server.play import lockstep
from tests.league import ops
from tests.league.harness import CHASER, SENSIBLE, play_hosted, report_of

HANDLED = "import traceback\ntry: import torch\nexcept ImportError: traceback.print_exc()\n"
CAUSES = {
    "syntax": ("x = 1\ndef f(:", "it crashed (bot.py, line 2) with SyntaxError", ""),
    "in-a-library": ("import json\njson.loads('')", "(bot.py, line 2) with json.decoder.JSON", ""),
    "handled-then-no-run": (HANDLED, "must call run", "torch"),
    "handled-memory-error": ("print('MemoryError')\n1 / 0", "with ZeroDivisionError", ""),
    "handled-then-exit": (HANDLED + "exit('no model')", "last exception that it printed", ""),
    "handled-then-no-action": (
        HANDLED + CHASER + "run(lambda s: None)",
        "it crashed at step 0 of trial 0 with TypeError: act returned None",
        "",
    ),
    "stuck-in-compiled-code": (
        {
            "bot.py": "import simplerace, łoś\nsimplerace.run(łoś.act)",
            "łoś.py": "import itertools\ndef act(s):\n    sum(itertools.repeat(0))",
        },
        "it was stuck at łoś.py, line 3, in act",
        "called from bot.py, line 2\n",
    ),
    "stuck-and-printing": (
        CHASER + "def act(s):\n    while True: print('x' * 99)\nrun(act)",
        "it was stuck at bot.py, line 6, in act",
        "bytes left out",
    ),
    "killed-before-run": (
        "print('loading')\nx = b'x' * (300 << 20)\nwhile x: pass",
        "200 MB",
        "loading",
    ),
    "ended-without-a-flush": (
        CHASER + "import os\nrun(lambda s: os._exit(3) if s.speed else print('first') or chase(s))",
        "exited with code 3",
        "first\n",
    ),
}


@pytest.mark.parametrize(("bot", "cause", "output"), CAUSES.values(), ids=CAUSES)
@pytest.mark.slow
async def test_the_cause_is_in_the_terms_of_the_bots_code(
    tmp_path, monkeypatch, bot, cause, output
):
    monkeypatch.setattr(lockstep, "SILENCE_SECONDS", 0.3)
    (side,) = await play_hosted(tmp_path, bot, step_ms=10, reserve_ms=20, memory_mb=200)
    assert cause in side.problem
    assert output in side.run_log
    assert "/sdk/" not in side.run_log


async def test_a_closing_frame_in_an_exception_is_secret_until_publish(season):
    season.enter("a", "sensible")
    season.enter("a", CHASER + "def act(s):\n    raise Exception('sec' + 'ret')\nrun(act)")
    season.do(ops.close)
    (run,) = (each for each in season.due() if each.kind == "closing")
    for block in schedule.blocks_left(season.game, run):
        ops.store_job(season, LEAGUE, run, await season.play_job(run, block))
    await season.play()
    team = Caller("team", "team", season.team("a").id)
    report = ops.own_status(season, team)
    assert "hidden until" in report.problem and not report.failed.replays
    assert "secret" not in f"{report.problem}{report.failed}{report.summary}"
    season.do(ops.publish)
    assert "secret" in ops.own_status(season, team).problem


async def test_the_way_back_from_a_crash_works(season):
    season.enter("a", SENSIBLE)
    await season.play()
    season.enter("a", CHASER + "run(lambda s: 1 / 0 if s.speed > 2 else chase(s))")
    await season.play()
    assert "pick version 1 on the team's page" in report_of(season, "a").warning
    season.enter("a", SENSIBLE)
    await season.play()
    report = report_of(season, "a")
    assert (report.summary, report.warning) == ("Version 3 counts.", None)
