"""A whole term: 30 versions of each team, five milestones and a ladder, beside its targets."""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

import term_folder
from harness import SCRIPTS, cpu_seconds, peak_megabytes, running_server

from simplerace_league.people.callers import ORGANISER
from simplerace_league.people.staff import add_staff
from simplerace_league.people.teams import issue_token
from simplerace_league.store.folder import DATABASE, League

SMALL, LARGE = 120, 1200
PAGES = {
    "public": [
        "/",
        "/league",
        "/league/teams/7",
        "/league/ladder",
        "/league/ladder/7",
        "/league/tv",
        "/parts/tv",
        "/league/finals",
        "/league/handout",
    ],
    "team": ["/team", "/api/team"],
    "staff": [
        "/staff",
        "/staff/teams",
        "/staff/teams/7",
        "/staff/marks",
        "/staff/results",
        "/staff/history",
        "/staff/roster",
        "/staff/settings",
        "/staff/people",
        "/staff/downloads",
    ],
}
COMMANDS = [
    ["marks", "--explain", "team 7"],
    ["report", "team 7"],
    ["extend", "team 7", "2099-01-01", "--milestone", "Part 2", "--reason", "illness"],
]


def show(
    what: str, figure: float, unit: str, target: float | None = None, cpu: float | None = None
) -> None:
    line = f"  {what:<36}{figure:8.2f} {unit:<3}"
    if cpu is not None:
        line += f" (CPU {cpu:.2f} s)"
    if target:
        line += f"  under {target} {unit}: {'met' if figure < target else 'MISSED'}"
    print(line, flush=True)


def measure_server(folder: Path) -> None:
    with closing(League(folder)) as league:
        tokens = {
            "team": issue_token(league, ORGANISER, "team 7").token,
            "staff": add_staff(league, ORGANISER, "Staff", role="organiser").token,
        }
    began = time.perf_counter()
    with running_server("--league", str(folder)) as server:
        show("the server is ready", time.perf_counter() - began, "s", 3, cpu_seconds(server.pid))
        server.wait_until_idle()
        show(
            "it has planned its work", time.perf_counter() - began, "s", cpu=cpu_seconds(server.pid)
        )
        for who, paths in PAGES.items():
            for path in paths:
                began, cpu = time.perf_counter(), cpu_seconds(server.pid)
                server.ask(path, tokens.get(who))
                show(path, time.perf_counter() - began, "s", 1, cpu_seconds(server.pid) - cpu)
        show("the server's memory", peak_megabytes(server.pid), "MB", 400)


def measure_command(folder: Path, line: list[str], seconds: float | None, megabytes: float) -> None:
    name, *arguments = line
    command = [str(SCRIPTS / "simplerace"), "league", name, str(folder), *arguments]
    began = time.perf_counter()
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{name} failed")
    show(name, time.perf_counter() - began, "s", seconds, usage.ru_utime + usage.ru_stime)
    show(f"the memory of {name}", usage.ru_maxrss / 1024, "MB", megabytes)


def measure(built: Path, teams: int) -> None:
    print(f"{teams} teams", flush=True)
    # In another process, since a command's peak memory begins at that of its parent.
    with ProcessPoolExecutor(1) as pool, tempfile.TemporaryDirectory(dir=built.parent) as scratch:
        if not built.exists():
            began = time.perf_counter()
            pool.submit(term_folder.build, Path(scratch, "new"), teams).result()
            Path(scratch, "new").rename(built)
            show("building", time.perf_counter() - began, "s")
        folder = Path(shutil.copytree(built, Path(scratch, "league")))
        measure_server(folder)
        for line in COMMANDS:
            measure_command(folder, line, 1, 120)
        if teams <= term_folder.FULL_SIZE_TEAMS:
            show("the database", (folder / DATABASE).stat().st_size / 1024**2, "MB", 300)
        pool.submit(term_folder.finish, folder).result()
        if teams <= term_folder.FULL_SIZE_TEAMS:
            show(
                "the database after the close",
                (folder / DATABASE).stat().st_size / 1024**2,
                "MB",
                300,
            )
        measure_command(folder, ["export", str(Path(scratch, "export"))], None, 250)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("teams", type=int, nargs="*", default=[SMALL, LARGE])
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep the terms here, and reuse them"
    )
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        terms = asked.keep or Path(temporary)
        terms.mkdir(parents=True, exist_ok=True)
        for size in asked.teams:
            measure(terms / str(size), size)
