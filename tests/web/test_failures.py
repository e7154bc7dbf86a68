"""What teams and staff are told when a bot, a game or the host fails."""

import asyncio
from contextlib import closing
from dataclasses import replace

import pytest

from simplerace_league.play import coordinator, jobs, pool
from simplerace_league.play.pool import GameFault
from simplerace_league.records import JobResult, SideResult, TrialScore
from simplerace_league.sandbox.hosted_bot import HostFault
from simplerace_server.clock import Clock
from tests.installing import template
from tests.league import ops
from tests.league.harness import (
    CHASER,
    DAY,
    NOON,
    Course,
    Season,
    coordinate,
    milestone,
    report_of,
)
from tests.web.harness import bearer, open_site, staff
from tests.web.test_overview import playing


async def text_of(http, path, headers):
    answer = await http.get(path, headers=headers)
    assert answer.status == 200
    return await answer.text()


async def test_a_provisional_run_tries_the_second_seat(season, monkeypatch):
    async def play(workers, job):
        if job.block.lineup[0] == 0:
            return await jobs.play_job(job, {}, Clock())
        crashing = jobs.Source(archive=season.archive_path(crasher.content).read_bytes())
        return await jobs.play_job(replace(job, sources=[crashing]), {}, Clock())

    crasher = season.enter("Other", "from simplerace import run\nrun(lambda s: 1 / 0)")
    season.enter("Red", CHASER + "run(chase)")
    monkeypatch.setattr(coordinator, "play", play)
    await coordinate(season)
    report = report_of(season, "Red")
    assert (report.latest.score.verdict, report.latest.score.trials) == ("ok", 6)
    assert "second seat" in report.warning and "second seat" in report.latest.problem
    assert "ZeroDivisionError" in report.latest.run_log


@pytest.mark.parametrize("side", [0, 1])
async def test_a_failure_in_a_match_is_told_only_to_its_team(season, side):
    entries = season.enter("Red", "gp"), season.enter("Blue", "greedy")
    await season.play()
    with season.db.writing():
        settings = season.settings.run_settings["provisional"]
        run = season.read.run(season.write.add_run("ladder", entries, 1, settings, season.time))
    sides = [SideResult([TrialScore(0, 1, 0, "ok")], run_log="a private plan")] * 2
    sides[side] = SideResult([TrialScore(0, 0, 0, "closed")], True, 1, "it tripped", "", "own log")
    ops.store_job(season, ops.LEAGUE, run, JobResult(sides, None))
    tokens = bearer(season, "Red"), bearer(season, "Blue")
    async with open_site(season) as (http, _, _):
        for path in ("/team", "/api/team"):
            own, other = [await text_of(http, path, tokens[each]) for each in (side, 1 - side)]
            assert "it tripped" in own and "own log" in own and "a private plan" not in own
            assert "it tripped" not in other and "own log" not in other


async def test_a_mark_says_in_words_how_many_trials_failed_and_staff_see_the_team(tmp_path):
    text = milestone("One", 1, "{score = 1, points = 1}")
    with closing(Course(tmp_path / "league", text)) as course:
        course.hand_in(0, "Red", 5)
        course.hand_in(0, "Broken", None)
        course.go_to(0.5)
        course.time = NOON + 2 * DAY
        run = next(each for each in course.due() if each.kind == "milestone")
        trials = [TrialScore(at, 5, 0, "closed" if at < 2 else "ok") for at in range(run.size)]
        side = SideResult(trials, problem="a secret frame")
        ops.store_job(course, ops.LEAGUE, run, JobResult([side], None))
        marks = {
            name: course.do(ops.marks, explain=name).marks[0].explanations[0]
            for name in ("Red", "Broken")
        }
        red, broken = (" ".join(each.sentences(course.settings.zone)) for each in marks.values())
        assert f"It crashed or exited in 2 of its {run.size} trials." in red
        assert "It did not start" in broken
        assert not any(word in red + broken for word in ("verdict", "closed", "_failed", "secret"))
        async with open_site(course) as (http, _, _):
            page = await text_of(http, "/staff", staff(course, "Teacher"))
        assert "In One, trials of 1 team failed" in page and ">Red</a>" in page


async def test_a_rejudge_in_an_open_league_keeps_the_seed(season):
    season.enter("Red", "gp")
    await season.play()
    season.do(ops.rejudge, "Red", reason="appeal")
    await season.play()
    first, second = season.runs()
    assert first.voided and first.seed == second.seed
    assert season.read.trials(first) == season.read.trials(second)


async def test_staff_see_a_busy_host_and_the_team_loses_nothing(season, monkeypatch):
    faults = [HostFault("this host is too busy")]

    async def play(workers, job):
        if faults:
            raise faults.pop()
        return await jobs.play_job(job, {}, Clock())

    monkeypatch.setattr(coordinator, "play", play)
    season.enter("Red", "gp")
    async with playing(season) as until:
        found = await until(lambda now: now.troubles and not now.trials_left)
    assert "this host is too busy" in found.troubles[0]
    assert report_of(season, "Red").latest.score.verdict == "ok"


@pytest.mark.parametrize("fault", ["while True: pass", "1 / 0"])
async def test_a_broken_game_is_shown_with_its_line(tmp_path, install, monkeypatch, fault):
    first_line = "    pushes = [state.rules.push"
    source = template("sumo", (first_line, f"    {fault}\n{first_line}"))
    install("sumo", source)
    monkeypatch.setattr(pool, "STUCK_SECONDS", 1)
    line = source.splitlines().index(f"    {fault}") + 1
    with closing(Season(tmp_path / "league", game="sumo", sandbox="none", workers=1)) as league:
        entry = league.enter("Red", next(iter(league.game.house_bots)))
        async with playing(league) as until:
            found = await until(lambda now: now.troubles and not now.busy_workers)
        assert f"sumo_game.py, line {line}" in found.troubles[0]
        assert not league.read.entry(entry.id).failed
        with pytest.raises(GameFault):
            await asyncio.wait_for(coordinate(league), 20)
