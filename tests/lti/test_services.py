"""A league's class list and marks, with a platform on real sockets."""

import asyncio
from contextlib import closing
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from simplerace_league.course import sending
from simplerace_league.course.platform import PlatformCourse
from simplerace_league.league_names import TOP
from simplerace_league.people.callers import ORGANISER
from simplerace_league.people.platform_list import import_platform_roster
from simplerace_league.store import sent_marks
from simplerace_league.store.folder import League
from simplerace_web.app import serving
from simplerace_web.lti import sender
from simplerace_web.lti.client import PlatformError, ask, new_session
from simplerace_web.lti.platforms import Platform, Platforms
from simplerace_web.lti.services import Services
from tests.league import ops
from tests.league.harness import DAY, NOON, Course, milestone
from tests.lti.platform import (
    INSTRUCTOR,
    LEARNER,
    NON_EDITING_TEACHER,
    RESULT_SCOPE,
    SCOPES,
    LearningPlatform,
)
from tests.server.harness import open_arena
from tests.support import refused
from tests.web.browsing import browser, engine, firefox_address  # noqa: F401
from tests.web.harness import department_of

EVEN = "{between = [0, 20], points = 20}"  # the mark is the score
ONE = milestone("One", 10, EVEN)


@pytest.fixture
async def lti(tmp_path, monkeypatch):
    """Ann and Al are the Aces, and Bo is the Bolts. A test makes each round of sending itself."""
    monkeypatch.setattr(sender, "POLL_SECONDS", 3600)
    platforms, keys = Platforms(tmp_path), web.Application()

    async def public_keys(request):
        return web.json_response({"keys": [platforms.key.as_dict(private=False)]})

    keys.router.add_get("/keys", public_keys)
    with closing(Course(tmp_path / "league", ONE)) as league:
        league.roster("team,id,name,email\nAces,1,Ann,\nAces,,Al,al@example.edu\nBolts,3,Bo,\n")
        async with (
            TestServer(keys) as key_server,
            LearningPlatform() as platform,
            new_session() as http,
            department_of(league) as department,
        ):
            platform.audience = "https://audience.example.edu"
            tool = platform.add_tool("", "", str(key_server.make_url("/keys")))
            course = platform.add_course("Robots")
            ours = {"issuer": platform.issuer, "client_id": tool.client_id}
            await platforms.admit(
                Platform(
                    **ours,
                    name="Test",
                    deployments=["1"],
                    login_url=platform.authorize_url,
                    token_url=platform.token_url,
                    keys_url=platform.keys_url,
                    audience=platform.audience,
                )
            )
            addresses = {"members_url": course.roster_url, "line_items_url": course.line_items_url}
            link = PlatformCourse(**ours, **addresses, deployment="1", context=course.id)
            with league.db.writing():
                league.write.set_metadata("platform_course", link.model_dump())
            course.enrol("Ann", sub="ann", number="1")
            course.enrol("Al", sub="al", email="AL@example.edu")
            course.enrol("Bo", sub="bo", number="3")
            services, service = Services(platforms, http), department.services[TOP]
            async with sender.with_platform(services, TOP, service):
                yield SimpleNamespace(
                    league=league,
                    platform=platform,
                    course=course,
                    department=department,
                    fetch=lambda **keys: import_platform_roster(service, ORGANISER, **keys),
                    send=sender.Sender(services, service).send_what_is_due,
                    new_sender=lambda: sender.Sender(services, service),
                )


@pytest.fixture
async def released(lti):
    await lti.fetch()
    lti.league.hand_in(1, "Aces", 12)
    lti.league.go_to(11)
    release(lti)
    return lti


def release(lti, name="One", **keys):
    lti.league.do(ops.release_marks, name, confirm=True, **keys)


def override(lti, who, points):
    lti.league.do(ops.override_mark, who, "One", points, reason="appeal", confirm=True)


def shown(lti):
    [column] = lti.course.line_items
    return {sub: mark for sub, mark in column.marks.items() if mark is not None}


def states(lti):
    return dict(lti.league.do(sending.deliveries).counts)


def teams(lti):
    ids, league = lti.league.people.platform_ids(), lti.league
    return {ids.get(e.number): league.team_with_id(e.team).name for e in league.people.students()}


async def test_a_list_in_pages_keeps_teams_and_leaves_out_staff(lti):
    for n in range(117):
        lti.course.enrol(f"Pupil {n}", number=f"P{n}")
    lti.course.enrol("Teacher", INSTRUCTOR, LEARNER)
    lti.course.enrol("Suspended", active=False)
    tutor = lti.course.enrol("Tutor", NON_EDITING_TEACHER)
    people = lti.league.people
    people.set_platform_id(people.save_staff(None, "Tutor", "assistant"), tutor.sub)
    preview = await lti.fetch(dry_run=True)
    assert len(preview.new_teams) == 117 and len(people.students()) == 3
    imported = await lti.fetch()
    assert imported.new_teams == preview.new_teams and imported.csv is None
    found = teams(lti)
    assert len(found) == 120 and [found[e] for e in ("ann", "al", "bo")] == [
        "Aces",
        "Aces",
        "Bolts",
    ]
    assert [each.path for each in lti.platform.asked].count("/token") == 1
    lti.platform.access_tokens.clear()
    assert not (await lti.fetch()).new_teams and teams(lti) == found


async def test_namesakes_and_nameless_students_get_teams_of_their_own(lti):
    for name in ("Ann", "Cy", "Cy", "Aces", "x" * 500, "<b>\0"):
        lti.course.enrol(name)
    for _ in range(2):
        lti.course.enrol("Hidden", withheld=True)
        lti.course.enrol("Twin", number="7", email="twins@example.edu")
    await lti.fetch()
    found = teams(lti)
    assert len(found) == 13 and len(set(found.values())) == 12
    await lti.fetch()
    assert teams(lti) == found


async def test_the_platforms_id_goes_first_and_nobody_is_dropped(lti):
    await lti.fetch()
    before = lti.league.people.platform_ids()
    lti.league.do(ops.drop_student, "Al")
    ann, al, bo = lti.course.members
    ann.name, ann.number, al.withheld, bo.active = "Anne", "100", True, False
    notes = (await lti.fetch()).notes
    assert "Bo (3) is not in the course, and stays until you drop them." in notes
    assert [each.name for each in lti.league.people.students()] == ["Anne", "Al", "Bo"]
    assert lti.league.people.platform_ids() == before


async def test_a_list_that_breaks_off_or_leaves_the_host_changes_nothing(lti):
    lti.platform.page_size, lti.platform.down_after = 1, 2
    with refused("platform_refused"):
        await lti.fetch()
    lti.platform.down = False
    lti.platform.issuer = lti.platform.issuer.replace("localhost", "127.0.0.1")
    with refused("platform_mistake"):
        await lti.fetch()
    assert not lti.league.people.platform_ids()


async def test_marks_follow_a_release_an_override_and_hiding_within_one_second(released):
    lti = released
    await lti.send()
    assert shown(lti) == {"ann": 12, "al": 12, "bo": 0} and states(lti) == {"sent": 3}
    scores = lti.course.line_items[0].scores
    assert scores[0]["submission"]["submittedAt"].startswith("2023-11-15T22:13:20")
    lti.platform.asked.clear()
    await lti.new_sender().send_what_is_due()
    assert not lti.platform.asked
    override(lti, "Al", 15)
    await lti.send()
    assert shown(lti) == {"ann": 12, "al": 15, "bo": 0} and len(scores) == 4
    release(lti, undo=True)
    await lti.send()
    assert shown(lti) == states(lti) == {}


@pytest.mark.parametrize("may_read", [True, False])
async def test_a_teachers_comment_stays_if_it_can_be_read(released, may_read):
    if not may_read:
        released.platform.tools[0].scopes = set(SCOPES) - {RESULT_SCOPE}
    await released.send()
    comments = released.course.line_items[0].comments
    comments["al"] = "Well done"
    override(released, "Al", 15)
    await released.send()
    assert (shown(released)["al"], comments["al"]) == (15, "Well done" if may_read else None)


async def test_an_extension_raises_the_mark_that_was_sent(released):
    await released.send()
    released.league.do(ops.extend, "Bolts", NOON + 13 * DAY, milestone="One", reason="ill")
    released.league.hand_in(12, "Bolts", 7)
    released.league.go_to(14)
    await released.send()
    assert shown(released)["bo"] == 7


async def test_only_what_a_student_may_see_is_sent(lti):
    lti.league.rewrite(milestone("One", 10, "{finals_place = 1, points = 5}"))
    await lti.fetch()
    lti.league.hand_in(1, "Aces", 12)
    lti.league.hand_in(1, "Bolts", 2)
    lti.league.go_to(11)
    override(lti, "Bo", 1)
    await lti.send()
    assert shown(lti) == {}
    lti.league.do(ops.close, confirm=True)
    lti.league.go_to(12)
    release(lti)
    await lti.send()
    assert shown(lti) == {}
    lti.league.do(ops.publish, confirm=True)
    await lti.send()
    assert shown(lti) == {"ann": 5, "al": 5, "bo": 1}


async def test_an_outage_and_a_restart_lose_nothing_and_the_waits_grow(released):
    lti = released
    lti.platform.down_after = 7
    await lti.send()
    assert states(lti) == {"sent": 1, "not sent": 2}
    assert len(lti.league.do(sending.sending_warnings)) == 2
    for wait in (10, 20, 40):
        lti.platform.asked.clear()
        lti.league.time += wait - 1
        await lti.send()
        assert not lti.platform.asked
        lti.league.time += 1
        await lti.send()
        assert len(lti.platform.asked) == 1
    lti.platform.down = False
    lti.league.do(sending.resend)
    await lti.new_sender().send_what_is_due()
    assert len(shown(lti)) == 3 and not lti.league.do(sending.sending_warnings)


async def test_an_outage_is_told_in_plain_words():
    async with new_session() as http:
        async with TestServer(web.Application()) as server:
            address = server.make_url("/")
            with pytest.raises(PlatformError, match="no secure connection"):
                await ask(http, "GET", str(address.with_scheme("https")))
        with pytest.raises(
            PlatformError, match=r"^the platform cannot be reached, and may be down$"
        ):
            await ask(http, "GET", str(address))


async def test_a_mark_whose_answer_was_lost_is_taken_back(released):
    await released.send()
    released.league.db.rows("UPDATE sent_marks SET retry_at = 1e12")
    release(released, undo=True)
    await released.send()
    assert shown(released) == {}


async def test_a_refused_mark_holds_up_no_other_and_goes_with_its_student(released):
    lti = released
    lti.course.member("ann").roles = (INSTRUCTOR,)
    override(lti, "Bo", 25)
    await lti.send()
    assert states(lti) == {"not sent": 1, "sent": 1, "above the maximum": 1}
    assert "400" in lti.league.do(sending.deliveries).marks[1, "One"].why
    lti.league.do(ops.erase, "Ann", confirm=True)
    assert {e.cell.platform_id for e in sent_marks.attempts(lti.league.db).values()} == {"al", "bo"}


async def test_a_column_is_found_again_follows_its_milestone_and_is_made_again(released):
    lti = released
    await lti.send()
    sending.store_columns(lti.league, {})  # as if the platform's answer had been lost
    await lti.send()
    lti.league.rewrite(milestone("First", 10, "{between = [0, 20], points = 40}"))
    release(lti, "First")
    await lti.send()
    fields = lti.course.line_items[0].fields
    assert (fields["label"], fields["scoreMaximum"], shown(lti)["ann"]) == ("First", 40, 24)
    lti.course.line_items.clear()
    lti.league.time += sending.CHECK_SECONDS
    await lti.send()
    assert shown(lti) == {"ann": 24, "al": 24, "bo": 0}


async def test_moving_merging_and_dropping_leave_the_gradebook_alone(released):
    await released.send()
    released.league.roster("team,id\nBolts,1\n")
    released.league.do(ops.merge_teams, "Aces", "Bolts", confirm=True)
    released.league.do(ops.drop_student, "Al")
    await released.send()
    assert len(released.course.line_items[0].scores) == 3


async def test_the_sender_notices_another_connection_and_a_late_platform_id(lti, monkeypatch):
    monkeypatch.setattr(sender, "POLL_SECONDS", 0.01)
    lti.league.go_to(11)
    await lti.send()
    running = asyncio.create_task(lti.new_sender().keep_sending(TOP))
    with closing(League(lti.league.folder)) as other:
        ops.release_marks(other, ORGANISER, "One", confirm=True)
        assert states(lti) == {"not sent": 3}
        other.people.set_platform_id(1, "ann")
    async with asyncio.timeout(20):
        while states(lti) != {"sent": 1, "not sent": 2}:
            await asyncio.sleep(0.01)
    running.cancel()
    assert shown(lti) == {"ann": 0}


@pytest.mark.slow
async def test_a_teacher_fetches_the_list_and_sees_what_was_sent(released, browser):  # noqa: F811
    lti = released
    token = lti.league.do(ops.add_staff, "Teacher", role="organiser").token
    lti.course.enrol("Cy Moss", number="4")
    lti.course.member("bo").roles = (INSTRUCTOR,)
    override(lti, "Al", 25)
    await lti.send()
    async with open_arena() as arena, serving(arena, lti.department, str, "127.0.0.1", 0) as port:
        page, site = await browser.new_page(), f"http://127.0.0.1:{port}"
        await page.goto(f"{site}/team#token={token}")
        await page.get_by_text("have not reached the platform's gradebook: 1.").wait_for()
        await page.goto(f"{site}/staff/roster")
        await page.get_by_role("button", name="Fetch and preview").click()
        await page.get_by_text("New team: Cy Moss").wait_for()
        assert len(teams(lti)) == 3
        await page.get_by_role("button", name="Import this list").click()
        await page.get_by_text("The list is imported. New teams: 1.").wait_for()
        await page.goto(f"{site}/staff/marks")
        await page.get_by_role("row", name="Bo").get_by_text("status 400").wait_for()
        await page.get_by_role("button", name="Try again now").click()
        await page.get_by_text("The server tries again").wait_for()
