"""Headless Chromium for the tests of the pages. conftest.py offers its fixtures to every file."""

import asyncio
import re
import shutil
from contextlib import ExitStack, contextmanager

import pytest
from playwright.async_api import async_playwright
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
