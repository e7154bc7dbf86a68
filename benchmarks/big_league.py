"""A league of 1,200 teams with 20 versions each, beside the baseline.

The parts are `rush`, `status` and `export`. With no argument, all three are run.
"""

import argparse
import asyncio
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

import aiohttp
import big_folder
from harness import SCRIPTS, RunningServer, running_server
from releases import add_baseline, installed
from spectators import race

from simplerace_server.clock import run_loop

TEAMS, UPLOADERS = 1200, 120
RUSH_SECONDS = 30  # as long as the real-time match
UPLOADS_AT, DEADLINE_AT = 6, 14
REFRESH_SECONDS = 2  # as an open page does
PATIENCE = aiohttp.ClientTimeout(total=60)

Environment = dict[str, str] | None


def bearer(team: int) -> dict[str, str]:
    return {"Authorization": f"Bearer {big_folder.token_of(team)}"}


@contextmanager
def copied(folder: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        yield Path(shutil.copytree(folder, Path(scratch, "league")))


def hold_the_database(folder: Path) -> None:
    """For 2 s of every 6, the first time across the uploads."""
    with closing(sqlite3.connect(folder / "league.sqlite", timeout=60, isolation_level=None)) as db:
        time.sleep(UPLOADS_AT - 0.5)
        for _ in range((RUSH_SECONDS - UPLOADS_AT) // 6):
            db.execute("BEGIN EXCLUSIVE")
            time.sleep(2)
            db.execute("COMMIT")
            time.sleep(4)


async def rush(server: RunningServer, folder: Path) -> str:
    """Each uploader also has the standings and its own status open."""
    uploads, pages = Counter[object](), Counter[object]()
    unlimited = aiohttp.TCPConnector(limit=0)

    async def ask(tally: Counter[object], path: str, team: int, body: str | None = None) -> None:
        try:
            method = "POST" if body else "GET"
            async with http.request(method, path, data=body, headers=bearer(team)) as response:
                await response.read()
                tally[response.status] += 1
        except (TimeoutError, aiohttp.ClientError):
            tally["no answer"] += 1

    async def read_pages(team: int) -> None:
        await asyncio.sleep(REFRESH_SECONDS * team / UPLOADERS)
        while time.time() < began + RUSH_SECONDS:
            await ask(pages, "/league", team)
            await ask(pages, "/api/team", team)
            await asyncio.sleep(REFRESH_SECONDS)

    async def upload(team: int) -> None:
        await asyncio.sleep(began + UPLOADS_AT - time.time())
        await ask(uploads, "/api/entries", team, big_folder.BOT.format(limit=3 + team / 40))

    async with aiohttp.ClientSession(server.url, connector=unlimited, timeout=PATIENCE) as http:
        # The server has been up for a while: its rules are compiled, and its caches filled.
        score = ["score", "sensible", "--trials", "50", "--server", server.address]
        subprocess.run([str(SCRIPTS / "simplerace"), *score], check=True, capture_output=True)
        await ask(Counter(), "/league", 1)
        # The bot has a session of its own, so that this process does not hold it up.
        with ProcessPoolExecutor(2, initializer=os.setsid) as pool:
            began, settings = time.time(), folder / "league.toml"
            deadline = datetime.fromtimestamp(began + DEADLINE_AT, UTC).isoformat()
            settings.write_text(f"updates_close = {deadline}\n{settings.read_text()}")
            match, held = pool.submit(race, server.address), pool.submit(hold_the_database, folder)
            teams = range(1, UPLOADERS + 1)
            await asyncio.gather(*map(read_pages, teams), *map(upload, teams))
            held.result()
            timing = match.exception() or match.result()
    return f"uploads {dict(uploads)}, pages {dict(pages)}, real-time match: {timing}"


async def status_ms(server: RunningServer) -> float:
    """The median time of /api/team, for teams in turn."""
    times = []
    async with aiohttp.ClientSession(server.url, timeout=PATIENCE) as http:
        await (await http.get("/league")).read()
        for team in [*range(1, UPLOADERS + 1)] * 3:
            began = time.perf_counter()
            await (await http.get("/api/team", headers=bearer(team), raise_for_status=True)).read()
            times.append(1000 * (time.perf_counter() - began))
    return median(times)


def export(folder: Path, env: Environment) -> tuple[float, float]:
    """Its seconds, and its peak memory in MB."""
    command = [str(SCRIPTS / "simplerace"), "league", "export", str(folder), f"{folder}-out"]
    began = time.perf_counter()
    process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(process.communicate()[1].decode())
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def main(parts: list[str], baseline: str, scratch: Path) -> None:
    versions: dict[str, Environment] = {"now": None, baseline: installed(baseline).env}
    if {"rush", "status"} & {*parts}:
        big_folder.make(scratch / "big", TEAMS, closed=False)
    if "rush" in parts:
        for name, env in versions.items():
            with (
                copied(scratch / "big") as folder,
                running_server("--league", str(folder), env=env) as server,
            ):
                print(f"rush, {name}: {run_loop(rush(server, folder))}")
    if "status" in parts:
        big_folder.make(scratch / "small", TEAMS // 10, closed=False)
        for name, env in versions.items():
            times = []
            for size in ("small", "big"):
                with (
                    copied(scratch / size) as folder,
                    running_server("--league", str(folder), env=env) as server,
                ):
                    times.append(run_loop(status_ms(server)))
            print(
                f"/api/team, {name}: {times[0]:.1f} ms among {TEAMS // 10} teams, and "
                f"{times[1]:.1f} ms among {TEAMS}, which is {times[1] / times[0]:.2f} times that"
            )
    if "export" in parts:
        big_folder.make(scratch / "closed", TEAMS, closed=True)
        seconds = {}
        for name, env in versions.items():
            with copied(scratch / "closed") as folder:
                seconds[name], megabytes = export(folder, env)
            print(f"export, {name}: {seconds[name]:.0f} s, {megabytes:.0f} MB")
        print(f"the export takes {seconds['now'] / seconds[baseline]:.2f} of the baseline's time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["rush", "status", "export"])
    add_baseline(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        main(options.parts, options.baseline, Path(name))
