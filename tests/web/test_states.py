"""Every page, in every state of a team and of the league."""

import re
from contextlib import closing

import pytest

from simplerace_league.contest import schedule
from simplerace_league.records import JobResult, SideResult, TrialScore
from tests.league import ops
from tests.league.harness import DAY, NOON, Course
from tests.web.harness import ONE, bearer, open_site, read, routes_of, staff

LADDER = {"on": True, "trials": 2, "matches": 1, "bots": ["gp"]}


def upload(course, name, score):
    course.time += 1
    return ops.hand_in(course, course.caller(name), course.bot(score), course.time).entry


def play_a_block(course, entry, verdict, problem=None):
    """Store the first block of a version's provisional run, and leave the rest to be played."""
    run = course.team_with_id(entry.team).run_of("provisional", entry)
    block = next(iter(schedule.blocks_left(course.game, run)))
    trials = [TrialScore(trial, 0, 0, verdict) for trial in block.trials]
    side = SideResult(trials, started=verdict != "start_failed", problem=problem)
    ops.store_job(course, ops.LEAGUE, run, JobResult([side], None))


def fill_with_teams(course):
    """Make a team in each state, which is its name."""
    course.roster("team,id,name\nScored,1,Ann Lee\nFailed,2,Bo Park\nEmpty,3,Cy Moss\n")
    for name in ("Scored", "Updating", "Stands", "Picked", "Chosen", "Disqualified", "Extended"):
        upload(course, name, 5)
    for name, score in [("Failed", None), ("Stands", None), ("Picked", 6), ("Chosen", 6)]:
        upload(course, name, score)
    course.do(ops.add_entry, "Benchmark", course.bot(7), course.time, benchmark=True)
    course.go_to(0.1)
    ops.pick(course, course.caller("Picked"), 1)
    ops.challenge(course, course.caller("Scored"), "gp")
    course.do(ops.choose_version, "Chosen", 1)
    course.do(ops.disqualify, "Disqualified", reason="copying")
    course.do(ops.extend, "Extended", NOON + 9 * DAY)
    ops.sign_up(course, ops.PUBLIC, "Unapproved")
    upload(course, "Queued", 5)
    upload(course, "Updating", 8)
    play_a_block(course, upload(course, "Playing", 5), "ok")
    play_a_block(course, upload(course, "Crashing", 5), "closed", "it tripped")
    play_a_block(course, upload(course, "Failing", None), "start_failed", "it broke")
    first, _ = upload(course, "Bad pick", None), upload(course, "Bad pick", 5)
    ops.pick(course, course.caller("Bad pick"), 1)
    play_a_block(course, first, "start_failed", "it broke")


def pass_the_deadline(course):
    course.time = NOON + 1.5 * DAY


def play_and_release(course):
    course.go_to(1.6)
    course.do(ops.release_marks, "One", confirm=True)


def close(course):
    upload(course, "Empty", 5)
    course.do(ops.close, confirm=True)
    ops.advance(course, ops.LEAGUE)


def play_the_finals(course):
    course.go_to(10)


def publish(course):
    course.do(ops.publish, confirm=True)


def reopen(course):
    course.do(ops.reopen, reason="a mistake", confirm=True)


STEPS = [fill_with_teams, pass_the_deadline, play_and_release, close, play_the_finals]
STATES = {"new": []} | {step.__name__: STEPS[: at + 1] for at, step in enumerate(STEPS)}
STATES |= {last.__name__: [*STEPS, last] for last in (publish, reopen)}


@pytest.fixture
def course(tmp_path):
    with closing(Course(tmp_path / "league", ONE, ladder=LADDER, registration="approval")) as made:
        yield made


@pytest.mark.parametrize("state", STATES)
@pytest.mark.slow
async def test_no_page_fails(course, monkeypatch, state):
    for step in STATES[state]:
        step(course)
    teacher, assistant = staff(course, "Teacher"), staff(course, "Assistant", "assistant")
    tokens = {team.id: bearer(course, team.name) for team in course.teams()}
    routes = routes_of(monkeypatch)
    async with open_site(course) as (http, _, _):
        pages = [each.removeprefix("GET ") for each in routes if each.startswith("GET ")]
        pages = [each for each in pages if not re.match("/sockets|/static|/parts/sample", each)]
        asked = [
            (path, who) for path in pages if "{" not in path for who in ({}, assistant, teacher)
        ]
        for team, token in tokens.items():
            asked += [(path, token) for path in ("/team", "/api/team", "/api/challenges")]
            asked += [
                (re.sub(r"\{\w+\}", "1", re.sub(r"\{(id|team)\}", str(team), path)), teacher)
                for path in pages
                if re.search(r"\{(id|team)\}", path)
            ]
        failed = []
        for path, headers in asked:
            async with http.get(path, headers=headers) as answer:
                if answer.status >= 500 or (path == "/team" and answer.status != 200):
                    failed.append((path, answer.status))
    assert {"/league/ladder", "/staff/marks", "/staff/teams/{team}"} <= set(pages)
    assert not failed


async def test_a_picked_version_that_fails_to_start_is_reported(course):
    fill_with_teams(course)
    told = "The team picked version 1, but it failed to start."
    async with open_site(course) as (http, _, _):
        page = await read(http, "/team", token := course.token("Bad pick"))
        assert told in page and "it broke" in page
        upload(course, "Bad pick", 6)
        assert told not in await read(http, "/team", token)


async def test_a_failed_version_keeps_its_cause(course):
    for cause in ("it lacks a module", "it has a typo"):
        play_a_block(course, upload(course, "Red", None), "start_failed", cause)
    upload(course, "Red", 5)
    async with open_site(course) as (http, _, _):
        page = await read(http, "/team", course.token("Red"))
    assert "it lacks a module" in page and "it has a typo" in page


def test_a_version_that_has_failed_has_no_place_in_the_queue(course):
    play_a_block(course, entry := upload(course, "Red", None), "start_failed", "it broke")
    assert course.team("Red").run_of("provisional", entry).left
    assert ops.own_status(course, course.caller("Red")).queue is None
