"""A team's page, the standings, the ladder and the forms, in a browser."""

import asyncio
import os
from contextlib import closing

import pytest
from playwright.async_api import expect

from simplerace_league.service import Service
from tests.league import ops
from tests.league.harness import SENSIBLE, Course
from tests.web.browsing import MARKUP
from tests.web.harness import open_site
from tests.web.test_handing_in import sign_in
from tests.web.test_states import LADDER, upload


@pytest.fixture
def course(tmp_path):
    with closing(Course(tmp_path / "league", "", ladder=LADDER, registration="open")) as made:
        for name, score in [("Zoë Racers", 12), ("Red", 10), (MARKUP, 5)]:
            upload(made, name, score)
        made.go_to(0.1)
        yield made


@pytest.fixture
async def site(course):
    async with open_site(course) as (_, _, port):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
async def page(course, site, browser):
    page = await browser.new_page()
    await sign_in(page, site, course.token("Red"))
    return page


async def test_the_score_rank_and_rating_are_beside_the_form(course, page):
    [row] = (each for each in course.do(ops.ratings).ladder if each.team == "Red")
    place = page.locator("#place")
    figures = ["10.00", "2", f"{row.rating:.0f}", str(row.rank)]
    await expect(place.locator("dd b")).to_have_text(figures)
    assert (await place.bounding_box())["y"] == (await page.locator("#upload").bounding_box())["y"]


@pytest.mark.parametrize("path", ["/league", "/league/ladder"])
async def test_the_search_and_the_readers_row_outlast_an_update(course, site, page, path):
    await page.goto(site + path)
    own, names = page.locator("tr[aria-current] th"), page.locator("tbody th:visible")
    await expect(own).to_have_text("Red")
    await page.get_by_label("Find a team").fill("racers ZOE")
    await expect(names).to_have_text(["Zoë Racers"])
    upload(course, "Zoe's racers", 1)
    course.go_to(0.2)
    await expect(names).to_have_text(["Zoë Racers", "Zoe's racers"], timeout=30_000)
    await page.get_by_role("button", name="Go to your team").click()
    await expect(own.get_by_role("link", name="Red")).to_be_focused()


async def test_a_phone_shows_a_drawn_match_without_scrolling_sideways(course, site, page):
    await page.set_viewport_size({"width": 360, "height": 700})
    await page.goto(f"{site}/league/ladder/{course.team('Red').id}")
    await expect(page.locator("section", has_text="It draws with")).to_contain_text("2 drawn")
    match = page.locator("tbody tr", has_text="sensible").first
    await expect(match.locator("td").first).to_have_text("Drawn")
    await expect(match).to_contain_text("0 won, 2 drawn, 0 lost")
    assert await page.locator(".scrolls").evaluate("e => e.scrollWidth <= e.clientWidth")


async def test_a_second_click_on_a_slow_connection_loses_no_token(site, page, monkeypatch):
    run, calls = Service.run, []

    async def slowly(*arguments, **options):
        calls.append(arguments)
        result = await run(*arguments, **options)
        await asyncio.sleep(0.5)
        return result

    await page.goto(f"{site}/sign-up")
    await page.get_by_label("Your team's name").fill("Green")
    monkeypatch.setattr(Service, "run", slowly)
    await page.get_by_role("button", name="Sign up").evaluate(
        "button => { button.click(); setTimeout(() => button.click(), 200); }"
    )
    await expect(page.locator(".command code")).to_contain_text("sr_", timeout=30_000)
    assert len(calls) == 1


async def test_a_form_acts_once_however_soon_the_server_answers(course, page):
    await page.get_by_label("Its name on the ladder").fill("gp")
    button = page.get_by_role("button", name="Challenge")
    await button.evaluate("({ form }) => { form.requestSubmit(); form.requestSubmit(); }")
    await expect(page.locator("#challenge .receipt")).not_to_be_empty()
    await page.evaluate("addEventListener('submit', () => (window.wasSent = true), true)")
    await button.dispatch_event("click", {"detail": 2})  # the second of a double click
    assert not await page.evaluate("window.wasSent")
    assert len(ops.challenges(course, course.caller("Red")).challenges) == 1


async def test_copying_the_command_hands_nothing_in(page):
    button = page.locator("#upload [data-copy]")
    assert await button.evaluate("button => button.type") == "button"


async def test_a_file_that_was_saved_again_is_asked_for_again(course, page, tmp_path):
    if page.context.browser.browser_type.name == "firefox":
        pytest.skip("Playwright gives a browser that it connects to a copy of the file")
    (bot := tmp_path / "bot.py").write_text("# a draft")
    await page.locator("[type=file]").set_input_files(bot)
    # Chromium notes a file's time a moment after it was chosen, or when it is first read.
    assert await page.locator("[type=file]").evaluate("e => e.files[0].text()") == "# a draft"
    bot.write_text(SENSIBLE)
    os.utime(bot, (1, 1))
    await page.get_by_role("button", name="Hand in").click()
    await expect(page.locator("#upload .problem")).to_contain_text("Choose it again")
    assert len(course.team("Red").versions) == 1
    await page.locator("[type=file]").set_input_files(bot)
    await page.get_by_role("button", name="Hand in").click()
    await expect(page.locator("#upload .receipt")).to_contain_text("version 2")
