"""A teacher's way from a new league to marks, in a browser and by keyboard alone."""

import csv
import io
import re

import pytest
from playwright.async_api import expect

from tests.league import ops
from tests.league.harness import SENSIBLE
from tests.web.browsing import attach, fill, follow, press, saved_by, sees, tab_to
from tests.web.harness import open_site

CLASS_LIST = "id,name,email,group\n1001,Ann,ann@example.edu,Red\n1002,Bo,,Red\n1003,Cy,,Blue\n"
expect.set_options(timeout=60_000)


async def download(page, name):
    text = await saved_by(page, press(page, name, within=".card"))
    return list(csv.DictReader(io.StringIO(text)))


async def set_up_the_course(page, link, due):
    """Returns the students' links, and an assistant's token."""
    await page.goto(link)
    await fill(page, "Your name", "Teacher")
    await follow(page, "Create my token", "Go to the staff pages", "Import your class list")
    await attach(page, "The file", "class.csv", CLASS_LIST)
    await press(page, "Preview")
    await sees(page, "New team: Blue")
    assert [row["team"] for row in await download(page, "Import this list")] == ["Red", "Blue"]
    links = await download(page, "Make and download the links")
    await follow(page, "Settings")
    await press(page, "Add a milestone")
    await fill(page, "Name of the milestone", "Week 4")
    await fill(page, re.compile(r"^\s*Due"), due)
    await fill(page, re.compile(r"^\s*Score\s*$"), "0")
    await fill(page, re.compile(r"^\s*Points"), "5")
    await press(page, "Save the settings")
    await expect(page.locator(".save .receipt")).not_to_be_empty()
    await follow(page, "Staff and news")
    await fill(page, "The person's name", "Assistant")
    await press(page, "Issue a token")
    return [row["link"] for row in links], await page.locator(".receipt code").text_content()


async def hand_in(page, link):
    await page.goto(link)
    await attach(page, "A .py file", "bot.py", SENSIBLE)
    await press(page, "Hand in")
    await expect(page.locator("#upload .receipt")).to_contain_text("ersion 1")


async def extend(page, address, token, until):
    await page.goto(address)
    await fill(page, "oken", token)
    await follow(page, "Sign in", "Teams", "Red")
    await press(page, "Give an extension")
    await fill(page, "The new deadline", until)
    await press(page, "Extend")
    await expect(page.locator("#extend [name=reason]:invalid")).to_be_focused()
    await fill(page, "The reason", "was ill")
    await press(page, "Extend")
    await sees(page, "Red may hand in for Week 4 until")


async def mark(page):
    await follow(page, "Teams", "Red")
    await sees(page, "Week 4: 5 of 5")
    await press(page, "Override a mark")
    await tab_to(page.get_by_label("The team or the student"))
    await page.keyboard.type("Bo")
    await fill(page, "The new mark", "3.5")
    await fill(page, "The reason", "appeal")
    await press(page, "Set the mark")
    await sees(page, "3.5 points")
    await follow(page, "Marks")
    await press(page, "Release the marks")
    await sees(page, "teams see their marks")
    await follow(page, "Downloads")
    assert len(await download(page, "Gradebook")) == 3
    return {row["name"]: float(row["Week 4"]) for row in await download(page, "Marks")}


@pytest.mark.slow
async def test_a_teacher_goes_from_a_new_league_to_marks(season, browser):
    season.configure(sandbox="none", steps=10, timezone="UTC")
    key = ops.issue_setup_key(season, ops.LEAGUE)
    async with open_site(season) as (_, _, port):
        staff = f"http://127.0.0.1:{port}/staff"
        teacher, other = await browser.new_page(), await browser.browser.new_page()
        links, token = await set_up_the_course(teacher, f"{staff}/setup?key={key}", "2023-11-15")
        season.time += 2 * 86400  # a day after the deadline, so only the extension saves the mark
        await hand_in(other, links[0])
        await follow(other, "Sign out")
        await extend(other, staff, token, "2023-11-17")
        season.time += 10 * 86400
        await season.play()
        assert await mark(teacher) == {"Ann": 5, "Bo": 3.5, "Cy": 0}
        await other.goto(links[0])
        await sees(other, "Your mark: 5 of 5")


@pytest.fixture
async def organiser(season, browser):
    """A page that shows the overview."""
    token = season.do(ops.add_staff, "Teacher", role="organiser").token
    async with open_site(season) as (_, _, port):
        page = await browser.new_page()
        await page.goto(f"http://127.0.0.1:{port}/team#token={token}")
        await page.wait_for_url("**/staff")
        yield page


@pytest.mark.slow
async def test_what_cannot_be_undone_asks_first_and_cancelling_does_nothing(season, organiser):
    season.team("Red")
    page = organiser
    await follow(page, "Teams", "Red")
    # Playwright does not see the body of a request in Firefox.
    sent = await page.evaluate_handle("""() => {
        const [bodies, send] = [[], fetch];
        fetch = (to, options) => (options?.body && bodies.push(options.body), send(to, options));
        return bodies;
    }""")
    await press(page, "Merge or remove the team")
    for key in ("Escape", "Enter"):  # Cancel has the keyboard at first
        await press(page, "Remove the team")
        await expect(page.get_by_role("dialog")).to_contain_text("taken off every list")
        await page.keyboard.press(key)
        await expect(page.get_by_role("button", name="Remove the team")).to_be_focused()
    assert len(season.teams()) == 1 and await sent.json_value() == ['{"team":"Red"}'] * 2
    await press(page, "Remove the team")
    await follow(page, "Go ahead")
    assert season.teams() == []


@pytest.mark.slow
async def test_the_answer_to_a_sign_up_is_not_shown_beside_another_team(season, organiser):
    season.configure(sandbox="none", registration="approval")
    page = organiser
    for name in ("Red", "Blue"):
        await page.request.post(page.url.replace("/staff", "/api/teams"), data={"name": name})
    await page.goto(f"{page.url}/sign-ups")
    for name, left in (("Red", 1), ("Blue", 0)):
        await press(page, "Approve")
        await expect(page.locator(".answer")).to_contain_text(name)
        await expect(page.locator(".answer")).to_be_focused()
        assert await page.locator("tbody tr").count() == left
        assert not await page.locator("table").get_by_text(name).count()


@pytest.mark.slow
async def test_the_forms_for_uploads_the_search_for_copies_and_the_host(season, organiser):
    season.configure(sandbox="none", steps=10)
    season.team("Red")
    page = organiser
    await follow(page, "Downloads")
    await press(page, "Search for copies")
    await sees(page, "nobody has entered yet; hand in a bot first")
    await follow(page, "Teams", "Red")
    await press(page, "Hand in a version for it")
    await attach(page, "A .py file", "bot.py", SENSIBLE)
    await press(page, "Hand in")
    await expect(page.locator("#add .receipt")).to_contain_text("ersion 1")
    await follow(page, "Teams")
    await press(page, "Add a benchmark")
    await fill(page, "The benchmark's name", "Staff")
    await tab_to(page.get_by_label("Or a built-in bot"))
    await page.keyboard.type("greedy")
    await press(page, "Add the benchmark")
    await expect(page.locator("tbody tr", has_text="Staff")).to_contain_text("benchmark")
    assert [entry.kind for entry in season.entries()] == ["code", "builtin"]
    await follow(page, "Downloads")
    await press(page, "Check this host")
    await sees(page, "falls short")  # the sandbox is off
    await expect(page.locator("#doctor")).to_contain_text("It is kept until")  # one task at a time
    await press(page, "Search for copies")
    await follow(page, "Read the report")
    await sees(page, "The search compared 2 teams")  # a benchmark counts as one


@pytest.mark.slow
async def test_a_phone_shows_a_long_email_and_what_the_history_says(season, organiser):
    email = "maximiliane.student2097@students.informatics.example.edu"
    season.do(ops.import_roster, f"email,team\n{email},Red\n".encode())
    await organiser.set_viewport_size({"width": 390, "height": 800})
    for name in ("Teams", "Red", "History"):
        await follow(organiser, name)
        assert await organiser.evaluate("document.documentElement.scrollWidth") == 390
        if name != "Red":
            table = await organiser.locator("table").bounding_box()
            assert table["x"] + table["width"] <= 390
