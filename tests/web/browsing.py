"""Headless browsers for the tests of the pages. conftest.py offers the fixtures to every file."""

import asyncio
import json
import re
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from playwright._impl._driver import compute_driver_executable
from playwright.async_api import async_playwright
from playwright.async_api import expect as expect_async
from playwright.sync_api import expect, sync_playwright

from tests.support import needs

MARKUP = "<img src=x onerror=alert(1)></script>"
FIREFOX_DOWNLOADS = TemporaryDirectory(prefix="simplerace-downloads-")
FIREFOX_PREFERENCES = {
    # It looks up no name and uses no proxy, so none of its own services reaches the internet.
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "dom.push.connection.enabled": False,
    # All pages share one process, which outlives them.
    "fission.autostart": False,
    "dom.ipc.processCount": 1,
    "dom.ipc.keepProcessesAlive.web": 1,
    "dom.ipc.processPrelaunch.enabled": False,
    "security.fileuri.strict_origin_policy": True,  # as users have it; Playwright turns it off
    "browser.download.alwaysOpenPanel": False,  # it would take the keyboard
    "ui.useOverlayScrollbars": 1,  # they take no width, as on a phone
}
expect.set_options(timeout=30_000)


@pytest.fixture(
    scope="module", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)]
)
def engine(request):
    """Runs a test in each browser. A module's fixture lists it to be made anew for each."""
    return request.param


@pytest.fixture(scope="session")
def firefox_address(tmp_path_factory):
    """Firefox takes seconds to start, so sync and async tests all connect to this one."""
    needs("firefox-esr")
    options = {
        "channel": "moz-firefox",
        "executablePath": shutil.which("firefox-esr"),
        "firefoxUserPrefs": FIREFOX_PREFERENCES,
        "downloadsPath": FIREFOX_DOWNLOADS.name,
        "host": "127.0.0.1",
    }
    file = tmp_path_factory.mktemp("firefox") / "options.json"
    file.write_text(json.dumps(options))
    # `python -m playwright` would not pass on the signal that ends it.
    command = [*compute_driver_executable(), "launch-server", "--browser=firefox", "--config", file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def launch_chromium(playwright):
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


def open_browser(playwright, engine, request):
    if engine == "firefox":
        return playwright.firefox.connect(request.getfixturevalue("firefox_address"))
    return launch_chromium(playwright)


@pytest.fixture(scope="session")
def shared_playwright():
    with ExitStack() as stack:
        with running(None):
            playwright = stack.enter_context(sync_playwright())
            loop = asyncio.get_running_loop()
        yield playwright, loop, {}
        with running(loop):
            stack.close()


@pytest.fixture
def shared_browser(shared_playwright, engine, request):
    """One for all tests. List it after any fixture that calls `asyncio.run` for a single test."""
    playwright, loop, opened = shared_playwright
    with running(loop):
        if engine not in opened:
            opened[engine] = open_browser(playwright, engine, request)
        yield opened[engine]
        for window in opened[engine].contexts:
            window.close()


@pytest.fixture
def new_page(shared_browser):
    """Opens tabs in a window of the test's own. A console error or a dialog fails the test."""
    window, errors = shared_browser.new_context(), []

    def make(url, offline=False):
        window.set_offline(offline)
        page = window.new_page()
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: errors.append(dialog))
        page.goto(url)
        return page

    yield make
    window.close()
    assert not errors


@pytest.fixture
async def browser(engine, request):
    """A window for an async test, whose site runs in the test's loop."""
    async with async_playwright() as playwright:
        window = await (await open_browser(playwright, engine, request)).new_context()
        errors = []
        window.on("weberror", lambda error: errors.append(error.error))
        yield window
        await window.browser.close()
        assert not errors


def step_of(page):
    return int(page.locator(".screen").get_attribute("data-step"))


def wait_for_a_step_after(page, step):
    expect(page.locator(".screen")).to_have_attribute("data-step", re.compile(r"\d"))
    while step_of(page) <= step:
        page.wait_for_timeout(20)


async def tab_to(target):
    """Fails for a control that the Tab key does not reach."""
    await target.page.bring_to_front()  # in Firefox, Enter presses no button in a window behind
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


async def saved_by(page, action):
    """Awaits `action`, and returns the text of the file that the browser then saves."""
    if page.context.browser.browser_type.name == "chromium":
        async with page.expect_download() as started:
            await action
        return (await (await started.value).path()).read_text("utf-8-sig")
    # In Firefox, Playwright reports no download of a blob, and gives no path for any.
    folder = Path(FIREFOX_DOWNLOADS.name)
    before = set(folder.iterdir())
    await action
    async with asyncio.timeout(30):
        while True:
            await asyncio.sleep(0.05)
            new = list(set(folder.iterdir()) - before)
            if len(new) == 1 and new[0].suffix != ".part" and new[0].stat().st_size:
                return new[0].read_text("utf-8-sig")


async def sees(page, text):
    await expect_async(page.get_by_text(text).filter(visible=True).first).to_be_visible()
