"""A whole course: a browser and a server process, from registration to the platform's gradebook."""

import asyncio
import re
from datetime import UTC, datetime, timedelta
from importlib.resources import files

import pytest
from playwright.async_api import expect

from simplerace_league.settings.text import rewritten
from simplerace_protocol.files import write_atomically
from tests.league.harness import SMALL
from tests.lti.platform import INSTRUCTOR, LearningPlatform
from tests.support import free_port, server_process
from tests.web.browsing import attach, sees

# Rover has the fewest built-in bots, all of which play before the first mark is decided.
STARTER = files("simplerace_games.rover") / "python_starter/bot.py"
QUICK = SMALL | {"rules": {"steps": 10}}
expect.set_options(timeout=60_000)


async def until(holds):
    async with asyncio.timeout(60):
        while not holds():
            await asyncio.sleep(0.05)


async def click(page, name):
    await page.get_by_role("button", name=name).click()


async def register(page, platform, address, token):
    await page.goto(f"{address}/admin")
    await page.get_by_label("Token").fill(token)
    await click(page, "Sign in")
    await page.get_by_role("link", name="Admit a course system").click()
    await click(page, "Make a link")
    link = await page.get_by_text("/lti/register?key=").first.text_content()
    await page.goto(platform.registration_url(re.search(r"http\S+key=[\w-]+", link)[0]))
    await page.frame_locator("iframe").get_by_text("Finish").click()
    await sees(page, "The tool is pending")
    platform.tools[-1].active = True


async def launch(page, platform, course, member):
    await page.goto(platform.course_url(course, member))
    async with page.context.expect_page() as opened:
        await page.get_by_text("Launch").click()
    return await opened.value


async def release(page):
    """The page asks first if the search for copies is still under way."""
    await click(page, "Release the marks")
    question = page.get_by_role("dialog").get_by_text("The search for copies has not finished")
    await expect(question.or_(page.get_by_text("teams see their marks"))).to_be_visible()
    if await question.is_visible():
        await click(page, "Go ahead")


def add_milestone(file):
    """Add one that is due in a second. In rover a lower score is better, so any bot passes."""
    due = (datetime.now(UTC) + timedelta(seconds=1)).isoformat(timespec="seconds")
    text = (
        f'\n[[milestones]]\nname = "One"\ndue = {due}\ngoals = [{{score = 1000000, points = 5}}]\n'
    )
    write_atomically(file, file.read_bytes() + text.encode())


@pytest.mark.slow
async def test_a_course_goes_from_registration_to_marks_through_an_outage(tmp_path, browser):
    (tmp_path / "server.toml").write_text('sandbox = "none"\n')
    flags, file = ("--leagues", tmp_path, "--web-port", free_port()), tmp_path / "ai/league.toml"
    page, students_page = (
        await browser.new_page(),
        await (await browser.browser.new_context()).new_page(),
    )
    async with LearningPlatform() as platform:
        course = platform.add_course("AI", students=120)
        ada = course.members[-1]
        expected = {each.sub: 0 for each in course.members} | {ada.sub: 5}
        with server_process(*flags) as server:
            address = server.url.rstrip("/")
            token = (tmp_path / "administrator.token").read_text().strip()
            await register(page, platform, address, token)

            teacher = await launch(page, platform, course, course.enrol("Tess Cher", INSTRUCTOR))
            await teacher.locator("[name=game]").select_option("rover")
            await click(teacher, "Create the league")
            await teacher.wait_for_url("**/ai/staff")
            write_atomically(file, rewritten(file.read_bytes(), QUICK))
            await teacher.goto(f"{address}/ai/staff/roster")
            await click(teacher, "Fetch and preview")
            await sees(teacher, "Students in the course: 120.")
            assert sum(each.path.endswith("/Memberships") for each in platform.asked) == 3
            await click(teacher, "Import this list")
            await sees(teacher, "The list is imported. New teams: 120.")

            student = await launch(students_page, platform, course, ada)
            await expect(student.locator("h1")).to_contain_text(ada.name)
            await attach(student, "A .py file", "bot.py", STARTER.read_text())
            await click(student, "Hand in")
            await expect(student.locator("#upload .receipt")).to_contain_text("ersion 1")

            add_milestone(file)
            async with asyncio.timeout(60):
                while not await teacher.get_by_role("cell", name="5", exact=True).count():
                    await asyncio.sleep(0.5)
                    await teacher.goto(f"{address}/ai/staff/marks?q=student120")
            assert not any(each.marks for each in course.line_items)
            await release(teacher)
            await until(lambda: course.line_items and len(course.line_items[0].marks) == 120)
            [column] = course.line_items
            assert (column.fields["label"], column.marks) == ("One", expected)

            await teacher.locator("#marks").get_by_role("link", name=ada.name).click()
            platform.down = True
            await teacher.get_by_text("Override a mark").click()
            await teacher.get_by_label("The new mark").fill("3.5")
            await (
                teacher.locator("form", has_text="The new mark")
                .get_by_label("The reason")
                .fill("appeal")
            )
            await click(teacher, "Set the mark")
            await until(lambda: platform.asked[-1].status == 503)
        assert column.marks == expected

        with server_process(*flags):
            platform.down = False
            await until(lambda: column.marks[ada.sub] != 5)
            assert column.marks == expected | {ada.sub: 3.5} and len(column.scores) == 121
            await student.reload()
            await sees(student, "Your mark: 3.5 of 5")
