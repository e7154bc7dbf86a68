"""Headless Chromium for the tests of the pages. conftest.py offers its fixtures to every file."""

import asyncio
import re
import shutil
from contextlib import ExitStack, contextmanager

import pytest
from playwright.async_api import async_playwright
from playwright.async_api import expect as expect_async
from playwright.sync_api import expect, sync_playwright

from tests.support import needs

MARKUP = "<img src=x onerror=alert(1)></script>"
expect.set_options(timeout=30_000)


def launch(playwright):
    """The headless shell is the same engine without a desktop, and opens a page far sooner."""
    program = shutil.which("chromium-headless-shell") or "chromium"
    needs(program)
    flags = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-gpu",
        "--disable-software-rasterizer",
    ]
    return playwright.chromium.launch(executable_path=shutil.which(program), args=flags)


@contextmanager
def running(loop):
    """Playwright leaves its loop marked as running, and no other could then run in this thread."""
    asyncio._set_running_loop(loop)
    try:
        yield
    finally:
        asyncio._set_running_loop(None)


@pytest.fixture(scope="session")
def shared_chromium():
    with ExitStack() as stack:
        with running(None):
            opened = launch(stack.enter_context(sync_playwright()))
            loop = asyncio.get_running_loop()
        yield opened, loop
        with running(loop):
            stack.close()


@pytest.fixture
def chromium(shared_chromium):
    """One for all tests. List it after any fixture that calls `asyncio.run` for a single test."""
    opened, loop = shared_chromium
    with running(loop):
        yield opened
        for window in opened.contexts:
            window.close()


@pytest.fixture
def new_page(chromium):
    """Opens tabs in a window of the test's own. A console error or a dialog fails the test."""
    window, errors = chromium.new_context(), []

    def make(url, offline=False):
        window.set_offline(offline)
        page = window.new_page()
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", errors.append)
        page.on("dialog", errors.append)
        page.goto(url)
        return page

    yield make
    window.close()
    assert not errors


@pytest.fixture
async def browser():
    """A window for an async test, whose site runs in the test's loop. It starts a Chromium."""
    async with async_playwright() as playwright:
        window = await (await launch(playwright)).new_context()
        errors = []
        window.on("weberror", lambda error: errors.append(error.error))
        yield window
        assert not errors


def step_of(page):
    return int(page.locator(".screen").get_attribute("data-step"))


def wait_for_a_step_after(page, step):
    expect(page.locator(".screen")).to_have_attribute("data-step", re.compile(r"\d"))
    while step_of(page) <= step:
        page.wait_for_timeout(20)


async def tab_to(target):
    """Fails for a control that the Tab key does not reach."""
    element = await target.filter(visible=True).first.element_handle()
    for _ in range(100):
        place = await element.evaluate("""e => e === document.activeElement ? "here"
            : e.compareDocumentPosition(document.activeElement) & 4 ? "Shift+Tab" : "Tab" """)
        if place == "here":
            return
        await target.page.keyboard.press(place)
    pytest.fail(f"the keyboard does not reach {target}")


async def press(page, name, within="main, dialog"):
    controls = page.locator(within).locator("a, button, summary")  # tabs repeat some names
    await tab_to(controls.filter(has_text=re.compile(f"^{name}$")))
    await page.keyboard.press("Enter")


async def follow(page, *names):
    for name in names:
        async with page.expect_navigation():
            await press(page, name)


async def fill(page, label, text):
    await tab_to(page.get_by_label(label))
    await page.keyboard.insert_text(text)


async def attach(page, label, name, text):
    await tab_to(field := page.get_by_label(label))
    await field.set_input_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


async def sees(page, text):
    await expect_async(page.get_by_text(text).filter(visible=True).first).to_be_visible()
