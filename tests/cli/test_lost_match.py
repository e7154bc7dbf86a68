"""A student's way from a lost ladder match to a mended bot, through real processes."""

import asyncio
import re
from contextlib import closing
from pathlib import Path

import pytest

from simplerace_server.play.replay import Replay, own_seats
from tests.league import ops
from tests.league.harness import Season
from tests.support import server_process, simplerace

TRIALS = 6
# Every house bot has moved by step 5, so this fault shows only against a bot that starts late.
FAULT = "self.waits = True"
STUDENT = f"""
from simplerace import Action, note, run
class Bot:
    steps, waits = 0, False
    def act(self, s):
        if self.steps == 5 and s.opponent_present and s.opponent_vx == s.opponent_vy == 0:
            note("waiting for the start")
            {FAULT}
        self.steps += 1
        if self.waits:
            return Action(0, 0)
        return Action(1 if s.speed < 7 else 0, -1 if s.angle_to_waypoint > 0 else 1)
run(Bot)
"""
LATE_STARTER = """
from simplerace import Action, note, run
class Bot:
    steps = 0
    def act(self, s):
        note("the rival's secret")
        self.steps += 1
        drives = self.steps > 10 and s.speed < 1.5
        return Action(1 if drives else 0, -1 if s.angle_to_waypoint > 0 else 1)
run(Bot)
"""


@pytest.mark.slow
def test_a_lost_match_is_downloaded_understood_and_won(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seeds = iter(range(1, 1000))
    monkeypatch.setattr("secrets.randbits", lambda _: next(seeds))
    ladder = {"on": True, "trials": TRIALS, "matches": 2}
    keys = {"sandbox": "none", "steps": 500, "step_ms": 1000, "provisional_trials": 1}
    with closing(Season(tmp_path / "league", ladder=ladder, **keys)) as league:
        league.enter("Student", STUDENT)
        league.enter("Rival", LATE_STARTER)
        league.do(ops.set_alias, "Rival", "Tortoise")
        asyncio.run(league.play())
        token = league.token("Student")
    with server_process("--league", league.folder, "--web-port", 0) as server:
        listed = simplerace("download", "--url", server.url, "--token", token).stdout
        lost = re.search(r"(\d+) +ladder +1 +Tortoise +lost 0 to", listed)[1]
        anchor = re.search(r"(\d+) +ladder +1 +sensible", listed)[1]
        assert f"simplerace race mybot run-{lost}.replay" in simplerace("download", lost).stdout
        simplerace("download", anchor, "--out", "anchor.replay")
        refused = simplerace("download", 9999, check=False)
        assert refused.returncode == 1 and not Path("run-9999.replay").exists()

    file = f"run-{lost}.replay"
    assert simplerace("replay", "anchor.replay", "--notes").stdout == ""
    notes = simplerace("replay", file, "--notes").stdout.splitlines()
    own = Replay.from_bytes(Path(file).read_bytes()).own
    assert notes == [f"trial {n} step 5 {own}: waiting for the start" for n in range(TRIALS)]

    def margins(name, code):
        Path(name).write_text(code)
        simplerace("race", name, file, "--replay", "again.replay")
        return _margins("again.replay", Path(name).stem)

    assert margins("faulty.py", STUDENT) == _margins(file, own)
    assert min(margins("mended.py", STUDENT.replace(FAULT, "pass"))) > 0


def _margins(file, side):
    replay = Replay.from_bytes(Path(file).read_bytes())
    assert [trial.trial for trial in replay.trials] == [*range(TRIALS)]
    return [
        trial.seats[own].score - trial.seats[1 - own].score
        for trial, own in zip(replay.trials, own_seats(replay, side), strict=True)
    ]
