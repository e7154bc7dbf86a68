"""Uploads stop before the disk is full, and old versions give up their logs and replays."""

import pytest

from simplerace_league.contest import disk
from simplerace_league.times import show_time
from tests.league import ops
from tests.league.harness import SENSIBLE, report_of
from tests.web.harness import bearer, configure, open_site, staff


def refusals(season):
    return [(e.team, e.time) for e in season.do(ops.history_of) if "refused" in e.what]


@pytest.mark.parametrize("room", [-1, 0], ids=["before-the-body", "too-little-for-this-bot"])
async def test_an_upload_is_refused_and_staff_see_whose_and_when(season, room):
    team, boss = bearer(season, "Aces"), staff(season, "Ida")
    season.free_bytes = lambda: disk.RESERVED_BYTES + room
    async with open_site(season) as (http, _, _):
        answer = await http.post("/api/entries", data=SENSIBLE, headers=team)
        assert (answer.status, (await answer.json())["code"]) == (507, "disk_full")
        assert not season.entries() and not any((season.folder / "entries").iterdir())
        assert refusals(season) == [("Aces", season.time)]
        told = f"Aces at {show_time(season.time, season.settings.zone)}"
        assert told in await (await http.get("/staff", headers=boss)).text()

        season.time += 60
        season.free_bytes = lambda: 2 * disk.RESERVED_BYTES
        assert (await http.post("/api/entries", data=SENSIBLE, headers=team)).status == 201
        assert told not in await (await http.get("/staff", headers=boss)).text()
    assert len(refusals(season)) == 1


async def test_the_history_keeps_a_teams_first_refusals_and_its_latest(season, monkeypatch):
    monkeypatch.setattr(disk, "MAX_REFUSALS", 3)
    team, began = bearer(season, "Aces"), season.time
    season.free_bytes = lambda: 0
    async with open_site(season) as (http, _, _):
        for _ in range(5):
            season.time += 1
            await http.post("/api/entries", data=SENSIBLE, headers=team)
    assert [time - began for _, time in refusals(season)] == [1, 2, 5]


async def test_old_versions_keep_their_scores_and_the_logs_of_failures(season, monkeypatch):
    configure(season)
    monkeypatch.setattr(disk, "OLD_VERSION_BYTES", 0)
    talking = f"print('hello')\n{SENSIBLE}"
    for code in (talking, "print('last words')\n1 / 0", talking, talking):
        season.enter("a", code)
        await season.play()
    runs = season.runs()
    assert [bool(run.pruned) for run in runs] == [True, True, False, False]
    assert [any(season.read.replays(run)) for run in runs] == [False, False, True, True]
    old, failed, _, latest = (season.read.logs(run)[0].run_log for run in runs)
    assert old == "" and "last words" in failed and "hello" in latest

    season.do(ops.choose_version, "a", 1)
    report = report_of(season, "a")
    assert report.latest.score.score == report.scores[1].score and not report.latest.has_replays
