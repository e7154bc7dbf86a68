"""The caller is a person: their own marks, their sessions, and what ends when they leave."""

import csv
import io
from contextlib import closing

import aiohttp
import pytest
from playwright.async_api import expect

from simplerace_league.people.sessions import SESSION_SECONDS
from simplerace_league.store import erasing
from tests.league import ops
from tests.league.harness import SENSIBLE, Course, Season
from tests.support import server_process, wait_until
from tests.web.harness import ONE, ROSTER, ask, cookie_of, headers_of, open_site, read


def links_of(league):
    """Each student's own token, by first name."""
    links = league.do(ops.issue_links, url="http://127.0.0.1", renew=True)
    rows = csv.DictReader(io.StringIO(links.csv))
    return {row["name"].split()[0]: row["token"] for row in rows}


async def status_of(http, path, headers):
    return (await http.get(path, headers=headers)).status


async def upload(http, token):
    return (await http.post("/api/entries", data=SENSIBLE, headers=headers_of(token))).status


@pytest.fixture
def league(tmp_path):
    with closing(Course(tmp_path / "league", ONE, steps=5)) as made:
        made.roster(ROSTER)
        yield made


@pytest.fixture
def boss(league):
    return league.do(ops.add_staff, "Teacher", role="organiser").token


@pytest.fixture
def released(league):
    league.hand_in(0.5, "Aces", 7)
    league.hand_in(0.5, "Bolts", 1)
    league.go_to(2)
    league.do(ops.release_marks, "One")


@pytest.fixture
async def site(league):
    async with open_site(league) as (http, _, port):
        yield http, f"http://127.0.0.1:{port}"


@pytest.fixture
def http(site):
    return site[0]


async def test_each_student_reads_their_own_mark_and_no_other(league, released, http):
    league.do(ops.override_mark, "1002", "One", 0, reason="did nothing")
    league.do(ops.override_mark, "1003", "One", 1, reason="did little")
    links = links_of(league) | {"shared": league.token("Aces")}
    for reader, student, points, reasons in (
        ("Ann", "Ann Lee", 5, set()),
        ("Bo", "Bo Park", 0, {"did nothing"}),
        ("Cy", "Cy Moss", 1, {"did little"}),
        ("shared", None, 5, set()),
    ):
        cookie = await cookie_of(http, links[reader])
        page = await (await http.get("/team", headers=cookie)).text()
        answer = await http.get("/api/team", headers=headers_of(links[reader]))
        course = (await answer.json())["course"]
        assert (course["student"], course["milestones"][0]["mark"]["points"]) == (student, points)
        assert ("Your mark" if student else "Your team&#39;s mark") + f": {points} of 5" in page
        for text in (page, await answer.text()):
            assert {each for each in ("did nothing", "did little") if each in text} == reasons


async def test_the_history_says_which_student_handed_in(league, boss, http):
    links = links_of(league)
    for token in (links["Bo"], league.token("Aces"), links["Ann"]):
        assert await upload(http, token) == 201

    async def handed_in():
        answer = await http.get("/api/staff/history", headers=headers_of(boss))
        return [e["who"] for e in (await answer.json())["history"] if "handed in" in e["what"]]

    assert await handed_in() == ["Bo Park (1002)", "team", "Ann Lee (1001)"]
    assert "<td>Bo Park (1002)</td>" in await read(http, "/staff/teams/1", boss)
    league.do(ops.erase, "1002", confirm=True)
    assert await handed_in() == ["team", "team", "Ann Lee (1001)"]


async def test_a_session_and_a_token_cannot_stand_in_for_each_other(league, http):
    token = league.token("Aces")
    cookie = await cookie_of(http, token)
    name, secret = cookie["Cookie"].split("=")
    assert secret != token and await status_of(http, "/api/team", cookie) == 200
    assert await status_of(http, "/api/team", headers_of(secret)) == 401
    assert await status_of(http, "/api/team", {"Cookie": f"{name}={token}"}) == 401
    assert (await http.post("/sign-in", data={"token": secret})).status == 401
    stored = b"".join(path.read_bytes() for path in league.folder.glob("league.sqlite*"))
    assert secret.encode() not in stored


async def test_signing_out_ends_only_that_session_and_on_the_server(league, http):
    token = league.token("Aces")
    here, there = [await cookie_of(http, token) for _ in range(2)]
    await http.post("/sign-out", headers=here)
    readers = here, there, headers_of(token)
    assert [await status_of(http, "/api/team", each) for each in readers] == [401, 200, 200]


async def test_a_session_expires(league, http):
    cookie = await cookie_of(http, league.token("Aces"))
    league.time += SESSION_SECONDS
    assert await status_of(http, "/api/team", cookie) == 200
    league.time += 1
    assert await status_of(http, "/api/team", cookie) == 401


@pytest.mark.parametrize(
    ("change", "still_in"),
    [
        pytest.param(lambda it: it.token("Aces"), {"Ann", "Bo", "Di"}, id="new-token"),
        pytest.param(lambda it: it.do(ops.revoke_token, "Aces"), {"Di"}, id="revoked"),
        pytest.param(links_of, {"shared"}, id="new-links"),
        pytest.param(lambda it: it.do(ops.drop_student, "1001"), {"Bo", "Di"}, id="dropped"),
        pytest.param(lambda it: it.do(ops.erase, "1001", confirm=True), {"Bo", "Di"}, id="erased"),
        pytest.param(lambda it: it.roster("team,id\nBolts,1001"), {"Ann", "Bo", "Di"}, id="moved"),
    ],
)
async def test_a_session_ends_with_its_token(league, http, change, still_in):
    tokens = links_of(league) | {"shared": league.token("Aces")}
    del tokens["Cy"]
    cookies = {who: await cookie_of(http, token) for who, token in tokens.items()}
    change(league)
    for shown in (cookies, {who: headers_of(token) for who, token in tokens.items()}):
        assert {e for e in shown if await status_of(http, "/api/team", shown[e]) == 200} == still_in


async def test_two_leagues_on_one_host_share_no_session(league, site, tmp_path):
    with closing(Season(tmp_path / "other", sandbox="none")) as other:
        jar = aiohttp.CookieJar(unsafe=True)  # like a browser's, it takes no notice of ports
        async with (
            open_site(other) as (_, _, port),
            aiohttp.ClientSession(cookie_jar=jar) as browser,
        ):
            first, second = site[1], f"http://127.0.0.1:{port}"

            async def teams():
                answers = [await browser.get(f"{each}/api/team") for each in (first, second)]
                return [(await each.json()).get("team") for each in answers]

            await browser.post(f"{first}/sign-in", data={"token": league.token("Aces")})
            assert await teams() == ["Aces", None]
            await browser.post(f"{second}/sign-in", data={"token": other.token("Zips")})
            assert await teams() == ["Aces", "Zips"]
            await browser.post(f"{first}/sign-out")
            assert await teams() == [None, "Zips"]


async def test_a_teacher_who_opens_a_students_link_stays_staff(
    league, released, boss, site, browser
):
    page, address = await browser.new_page(), site[1]
    await page.goto(f"{address}/team#token={boss}")
    await page.wait_for_url("**/staff")
    await page.goto(f"{address}/team#token={links_of(league)['Di']}")
    await expect(page.get_by_text("Your mark: 0 of 5")).to_be_visible()
    assert (await page.goto(f"{address}/staff/marks")).status == 200
    for signs_out_on, staff_status in (("/team", 200), ("/staff", 401)):
        await page.goto(address + signs_out_on)
        async with page.expect_navigation():
            await page.get_by_role("button", name="Sign out").click()
        await expect(page.get_by_label("Token")).to_be_visible()
        assert (await page.goto(f"{address}/staff/marks")).status == staff_status


async def test_staff_are_told_that_a_teams_token_ends_with_a_dropped_student(league, boss, http):
    shared = league.token("Aces")
    _, done = await ask(http, "/api/staff/drop", boss, student="1002", confirm=True)
    assert "The token of Aces ends, because Bo Park (1002) knows it" in done["message"]
    assert await upload(http, shared) == 401
    assert "token ended, because 1002 knew it" in await read(http, "/staff/teams/1", boss)
    assert "no token" in await read(http, "/staff/teams?q=Aces", boss)


async def test_a_move_gives_the_old_team_a_new_token(league, boss, http):
    old, kept = league.token("Aces"), league.token("Bolts")
    answer = await http.post(
        "/api/staff/roster", data="team,id\nBolts,1001\n", headers=headers_of(boss)
    )
    done = await answer.json()
    assert any("A student has left Aces, so its token is replaced" in e for e in done["notes"])
    [row] = csv.DictReader(io.StringIO(done["csv"]))
    assert row["team"] == "Aces"
    assert [await upload(http, each) for each in (old, row["token"], kept)] == [401, 201, 201]


async def test_the_tokens_that_an_assistant_saw_end_with_them(league, boss, http):
    helper, unseen = (
        league.do(ops.add_staff, "Helper", role="assistant").token,
        league.token("Bolts"),
    )
    cookie = await cookie_of(http, helper)
    seen = (await ask(http, "/api/staff/token", helper, team="Aces"))[1]["token"]
    _, done = await ask(http, "/api/staff/revoke-staff", boss, name="Helper")
    assert done["message"].endswith("and the teams need new ones: Aces.")
    assert [await upload(http, each) for each in (seen, unseen)] == [401, 201]
    assert await status_of(http, "/staff", cookie) == 401


async def test_revoking_an_organiser_who_issued_tokens_asks_first(league, boss, http):
    colleague = league.do(ops.add_staff, "Colleague", role="organiser").token
    seen = (await ask(http, "/api/staff/token", colleague, team="Aces"))[1]["token"]
    status, asked = await ask(http, "/api/staff/revoke-staff", boss, name="Colleague")
    assert status == 409 and "Aces" in asked["will"][0]
    assert await status_of(http, "/api/team", headers_of(seen)) == 200
    await ask(http, "/api/staff/revoke-staff", boss, name="Colleague", confirm=True)
    assert await status_of(http, "/api/team", headers_of(seen)) == 401


def test_an_interrupted_erase_finishes_at_the_next_start(league, monkeypatch):
    def is_on_disk():
        files = league.folder.glob("league.sqlite*")
        return any(b"Di Ray" in path.read_bytes() for path in files)

    def interrupt(_):
        raise KeyboardInterrupt

    archive = league.archive_path(league.hand_in(0, "Bolts", 1).entry.content)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(erasing, "purge", interrupt)
        league.do(ops.erase, "1004", confirm=True)
    assert archive.exists() and is_on_disk()
    with server_process("--league", league.folder):
        wait_until(lambda: not league.metadata()["must_purge"])
    assert not archive.exists() and not is_on_disk()


@pytest.mark.parametrize("path", ["/staff/roster", "/staff/teams?q=ann@example"])
async def test_a_dropped_student_is_found_and_erased_on_the_pages(
    league, boss, site, browser, path
):
    for student in ("1001", "1004"):
        league.do(ops.drop_student, student)
    await browser.set_extra_http_headers(headers_of(boss))
    page = await browser.new_page()
    await page.goto(site[1] + path)
    await expect(page.locator("#dropped summary")).to_have_count(1 if "?" in path else 2)
    await page.get_by_text("Ann Lee").click()
    await page.get_by_role("button", name="Erase the student's data").first.click()
    await expect(page.get_by_role("dialog")).to_contain_text("This erases Ann Lee, 1001")
    await page.get_by_role("button", name="Go ahead").click()
    await expect(page.get_by_text("The data is erased.")).to_be_visible()
    await expect(page.get_by_text("Ann Lee")).to_have_count(0)
    assert [each.name for each in league.do(ops.dropped_students)] == ["Di Ray"]


@pytest.mark.slow
async def test_staff_decide_for_the_team_that_a_student_was_in(
    league, released, boss, site, browser
):
    league.do(ops.merge_teams, "Bolts", "Aces")
    await browser.set_extra_http_headers(headers_of(boss))
    page = await browser.new_page()
    await page.goto(f"{site[1]}/staff/teams/1")
    for name, fields, said in (
        ("extend", {"until": "2030-01-01"}, "Bolts may hand in for One until"),
        ("choose", {"version": "2"}, "Version 2 counts for One"),
        ("override", {"points": "2"}, "Di Ray (1004): from 0 to 2."),
    ):
        form = page.locator(f"#{name}")
        await form.locator("summary").click()
        await form.locator("select").first.select_option(label="Bolts, as it was for One")
        for key, text in (fields | {"reason": "appeal"}).items():
            await form.locator(f"[name={key}]").fill(text)
        await form.get_by_role("button").click()
        await expect(form.locator(".receipt")).to_contain_text(said)
    assert [each[0] for each in league.points().values()] == [5, 5, 5, 2]
    assert not league.team_named("Aces").decisions
