"""How soon the editor's races move, and whether a class that opens it delays real-time frames."""

import asyncio
import os
import re
import shutil
import time
from concurrent.futures import ProcessPoolExecutor

import aiohttp
from harness import RunningServer, running_server
from playwright.sync_api import Page, sync_playwright
from spectators import race

from simplerace_server.clock import run_loop
from simplerace_web.browser_libraries import FOLDER, folder_path

BROWSERS = 120
GAMES = ("simplerace", "hockey", "circuit", "rover")
FIREFOX = {"network.dns.disabled": True}  # so that it does not call its maker


def seconds_until_it_moves(page: Page, began: float) -> float:
    page.locator(".screen[data-step]:not([data-step='0'])").wait_for(timeout=60_000)
    return time.perf_counter() - began


def time_runs(page: Page, address: str) -> str:
    began = time.perf_counter()
    page.goto(address)
    first = seconds_until_it_moves(page, began)
    page.locator("[name=run]:enabled").wait_for(timeout=60_000)
    began = time.perf_counter()
    page.evaluate("() => { viewer.clear(); delete viewer.screen.dataset.step; run(); }")
    return f"first race {first:.1f} s, later Run {seconds_until_it_moves(page, began):.2f} s"


def time_browsers(server: RunningServer) -> None:
    with sync_playwright() as playwright:
        browsers = [
            playwright.chromium.launch(executable_path=shutil.which("chromium-headless-shell")),
            playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=shutil.which("firefox-esr"),
                firefox_user_prefs={**FIREFOX},
            ),
        ]
        for browser in browsers:
            for game in GAMES:
                with browser.new_context() as window:  # with an empty cache
                    times = time_runs(window.new_page(), f"{server.url}/editor?game={game}")
                print(f"{browser.browser_type.name}, {game}: {times}", flush=True)


async def open_at_once(server: RunningServer) -> str:
    async def size_of(path: str) -> int:
        async with http.get(path, raise_for_status=True) as response:
            return sum([len(chunk) async for chunk in response.content.iter_any()])

    async def visit() -> int:
        page = await (await http.get("/editor", raise_for_status=True)).text()
        paths = {
            *re.findall(r'(?:src|href)="(/(?:static|libraries)/[^"]+)"', page),
            *(folder_path() + file.stem for file in FOLDER.glob("*.gz")),
            *("/editor/worker.js", "/editor/python/simplerace.zip"),
        }
        return sum([await size_of(path) for path in sorted(paths)])

    await asyncio.sleep(8)  # until the match is under way
    unlimited = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(
        server.url, connector=unlimited, auto_decompress=False
    ) as http:
        began = time.perf_counter()
        sizes = await asyncio.gather(*(visit() for _ in range(BROWSERS)))
    return f"{BROWSERS} visits of {sizes[0] / 1e6:.1f} MB in {time.perf_counter() - began:.1f} s"


if __name__ == "__main__":
    with running_server() as server:
        with ProcessPoolExecutor(1, initializer=os.setsid) as pool:
            match = pool.submit(race, server.address)
            print(f"{run_loop(open_at_once(server))}; real-time match: {match.result()}")
        time_browsers(server)
