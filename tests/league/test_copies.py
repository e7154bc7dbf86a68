"""The search for copies."""

from contextlib import closing

import pytest

from simplerace_bots import builtin
from simplerace_games import GAMES
from simplerace_league.contest.handing_in import Bot
from simplerace_league.copies.similarity import Compared, compare
from simplerace_league.people.callers import ORGANISER, PUBLIC, NotAllowed
from simplerace_league.play import recording
from simplerace_league.service import running
from simplerace_protocol.errors import UserError
from simplerace_server.launch.starters import starter_files
from tests.league import ops
from tests.league.harness import Season, as_json

BOT = """
import random
from simplerace import Action, run
def sign(value, dead):
    return (value > dead) - (value < -dead)
run(lambda s: Action({}))
"""
BRAKER = "sign(2.5 + 22 * s.distance_to_waypoint - s.speed, 0.5), -sign(s.angle_to_waypoint, 0.3)"
DISGUISED = (
    "-sign(s.speed - 21 * s.distance_to_waypoint - 2.6, .52), sign(-s.angle_to_waypoint, .31)"
)
STEADY = "int(s.speed < 4), -sign(s.angle_to_waypoint, 0.05)"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


async def test_copies_are_flagged_and_other_bots_are_not(season, tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "STEPS", 2250)
    season.configure(sandbox="none", workers=1, entry="both")
    with closing(Season(tmp_path / "2026", sandbox="none")) as earlier:
        earlier.enter("Old", BOT.format(BRAKER))
    before = contents(earlier.folder)
    starter = starter_files("simplerace")
    for name, bot in {
        "Disguised": BOT.format(DISGUISED),
        "Honest": BOT.format(STEADY),
        "House": "gp",
        "Starter": starter | {"notes.txt": "to do"},
        "Dice": BOT.format("random.randint(-1, 1), random.randint(-1, 1)"),
        "Broken": "import nothing_of_the_kind",
        "Broken too": "import nothing_of_the_kind",
    }.items():
        season.enter(name, bot)
    season.do(ops.add_entry, "Remote", Bot("connected", "x"), season.time, new_team=True)
    progress = []
    async with running(season, builtin.command) as service:
        with pytest.raises(NotAllowed):
            await ops.similar(service, PUBLIC)
        with pytest.raises(UserError, match="is not a league"):
            await ops.similar(service, ORGANISER, against=tmp_path)
        found = await ops.similar(
            service, ORGANISER, against=earlier.folder, progress=lambda *now: progress.append(now)
        )
    report = as_json(season, found)
    assert sorted(pair["teams"] for pair in report["pairs"] if pair["flagged"]) == [
        ["Broken", "Broken too"],
        ["Disguised", "Old (2026)"],
        ["House", "gp"],
    ]
    assert report["unchanged_starters"] == ["Starter"]
    reasons = {each.name: each.reason for each in found.left_out}
    assert sorted(reasons) == ["Broken", "Broken too", "Dice", "Remote"]
    assert "nothing_of_the_kind" in reasons["Broken"]
    assert "at random" in reasons["Dice"]
    assert "connected" in reasons["Remote"]
    assert progress[-1] == (12, 12)
    assert contents(earlier.folder) == before


@pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)
def test_a_recording_is_shown_alike_on_any_number_of_lanes(game, monkeypatch):
    monkeypatch.setattr(recording, "STEPS", 200)
    monkeypatch.setattr(recording, "STEPS_OF_A_SLOW_GAME", 36)
    rules = game.rules({"steps": 12})
    recorded = recording.record(game, rules, 1)._replace(blocks=[])
    clips, width = recorded.clips[:2], len(game.sensors)
    for lanes in {1, game.lanes(2)}:
        batch = recording.Playback(game, recorded).game.batch(rules, 1, range(lanes), [None])
        for step in range(12):
            for lane in range(lanes):
                assert batch.sensors[0][lane * width :][:width] == clips[lane].rows[step]
            batch.actions[0][0] = 0.1
            assert batch.step() == (step < 11)


def test_many_copies_of_one_bot_are_all_flagged_in_a_report_of_bounded_size():
    answers = {"key": [bytes([0, 255, 127] * 50)] * 2}
    bots = [Compared(f"team {n}", "team", 1, "key") for n in range(50)]
    pairs = compare(GAMES["simplerace"], bots, answers, 30).pairs
    assert {bot for pair in pairs if pair.flagged for bot in pair.bots} == set(bots)
    assert len(pairs) <= 10 * len(bots)
