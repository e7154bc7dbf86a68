"""What idle leagues cost, and how long an upload waits during another league's milestone."""

import argparse
import os
import re
import secrets
import shutil
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import term_folder
from harness import running_server
from slow_bots import BOT, simplerace

from simplerace_cli.league.folders import opened
from simplerace_league.contest.handing_in import Bot, add_entry
from simplerace_league.people.callers import LEAGUE, ORGANISER
from simplerace_league.people.teams import issue_token
from simplerace_league.play.runs import due
from simplerace_league.settings import Settings
from simplerace_league.store.folder import League, create

TEAMS = 120


def build_terms(root: Path, count: int) -> None:
    """Make leagues at the end of a term. They are copies of one, each with an id of its own."""
    term_folder.build(root / "term-0", TEAMS)
    for number in range(1, count):
        shutil.copytree(root / "term-0", root / f"term-{number}")
    for folder in root.iterdir():
        with opened(folder) as league:  # with the server's built-in bots, which previews need
            with league.db.writing():
                league.write.set_metadata("id", secrets.token_hex(16))
            term_folder.Builder(league).play_what_is_due()


def build_course(folder: Path) -> None:
    """Make a league whose teams each have a hosted bot with a provisional score."""
    create(folder, Settings(), seed=1)
    (folder / "league.toml").write_text('format = 2\ntimezone = "UTC"\n')
    with closing(League(folder)) as league:
        for number in range(TEAMS):
            bot = Bot.of_files({"bot.py": BOT.format(pause="", limit=5 + number / 50).encode()})
            add_entry(league, ORGANISER, f"team {number}", bot, time.time(), new_team=True)
        term_folder.Builder(league).play_what_is_due()


def with_children(pid: int) -> list[Path]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = (int(child) for each in lists for child in each.read_text().split())
    return [Path(f"/proc/{pid}"), *(each for child in children for each in with_children(child))]


def cpu_seconds(pid: int) -> float:
    """Add up the time of the process and its children, also those that have ended."""
    stats = ((each / "stat").read_text().rpartition(")")[2].split() for each in with_children(pid))
    return sum(int(ticks) for each in stats for ticks in each[11:15]) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int) -> float:
    text = "".join((each / "status").read_text() for each in with_children(pid))
    return sum(map(int, re.findall(r"VmRSS:\s+(\d+)", text))) / 1024


def milestone_trials_left(folder: Path) -> int:
    with closing(League(folder)) as league:
        return sum(run.left for run in due(league, LEAGUE).runs if run.kind == "milestone")


def main(scratch: Path, leagues: int, seconds: float) -> None:
    root, bot = scratch / "leagues", scratch / "bot.py"
    os.environ["SIMPLERACE_CONFIG"] = str(scratch)  # where `submit` saves the token
    build_terms(root, leagues - 2)
    build_course(root / "milestone")
    build_course(root / "upload")
    with closing(League(root / "upload")) as league:
        token = issue_token(league, ORGANISER, "team 0").token
    began = time.perf_counter()
    with running_server("--leagues", str(root)) as server:
        print(f"{leagues} leagues were served after {time.perf_counter() - began:.1f} s.")
        time.sleep(seconds)  # in which it compiles the game and tries the languages
        before = cpu_seconds(server.pid)
        time.sleep(seconds)
        share = (cpu_seconds(server.pid) - before) / seconds
        size = megabytes(server.pid)
        print(f"Idle: {size:.0f} MB and {share:.1%} of a core; the targets are 500 MB and 2%.")

        with (root / "milestone/league.toml").open("a") as file:
            file.write(f'[[milestones]]\nname = "One"\ndue = {datetime.now(UTC).isoformat()}\n')
            file.write("goals = [{score = 14, points = 1}]\n")
        time.sleep(5)
        bot.write_text(BOT.format(pause="", limit=7.01))
        began = time.perf_counter()
        simplerace("submit", bot, "--url", f"{server.url}/upload", "--token", token, "--wait")
        print(f"The upload was scored after {time.perf_counter() - began:.1f} s; the target is 45.")
        print(f"The milestone had {milestone_trials_left(root / 'milestone')} trials left.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--leagues", type=int, default=20, help="at least 3")
    parser.add_argument("--seconds", type=float, default=60, help="to settle, and then to measure")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), options.leagues, options.seconds)
