"""Whole commands, each beside release 1.0.0 in the same run. Name rows to run only those."""

import argparse
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from harness import SCRIPTS, release_environment, running_server

from league import BOT

Environment = dict[str, str]
Timed = tuple[float, object]  # the seconds, and what must be the same in both releases

ARRAY_BOT = """
import numpy
from simplerace import run

run(lambda s: (s.speed < 7, numpy.where(s.angle_to_waypoint > 0, -1, 1)), arrays=True)
"""
RULES_ALONE = """
import os, sys, time
from simplerace_games import GAMES

os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
game, trials = GAMES["simplerace"], range(int(sys.argv[1]))
game.compile()
began, scores = time.perf_counter(), []
for house in (["sensible"], ["sensible", "sensible"], ["sensible", "combined"]):
    batch = game.batch(game.rules({}), 1, trials, house)
    while batch.step():
        pass
    scores += batch.scores(0)
print(time.perf_counter() - began, scores)
"""


class Row(NamedTuple):
    target: float
    rounds: int
    measure: Callable[[Environment], Timed]


def timed(env: Environment, *arguments: object) -> tuple[float, str]:
    command, began = [str(SCRIPTS / "simplerace"), *map(str, arguments)], time.perf_counter()
    output = subprocess.check_output(command, env=env, text=True)
    return time.perf_counter() - began, output


def score(bot: str, trials: int, env: Environment) -> Timed:
    seconds, output = timed(env, "score", bot, "--trials", trials, "--seed", 1)
    return seconds, output[: output.index("(95% interval)")]  # the table and the score


def version(env: Environment) -> Timed:
    return timed(env, "--version")


def first_start(env: Environment) -> Timed:
    with tempfile.TemporaryDirectory() as empty:
        began = time.perf_counter()
        with (
            running_server(env=env | {"NUMBA_CACHE_DIR": empty}) as server,
            socket.create_connection(("127.0.0.1", server.port)) as bot,
            bot.makefile() as messages,
        ):
            bot.sendall(b'{"type": "hello", "protocol": 1, "name": "first"}\n')
            welcome = next(each for each in map(json.loads, messages) if each["type"] == "welcome")
            return time.perf_counter() - began, welcome["sensors"]


def rules_alone(trials: int, env: Environment) -> Timed:
    command = [sys.executable, "-c", RULES_ALONE, str(trials)]
    seconds, scores = subprocess.check_output(command, env=env, text=True).split(maxsplit=1)
    return float(seconds), scores


def make_league(teams: int, trials: int, release: Environment) -> None:
    """By the release, so that both can open it."""
    timed(release, "league", "init", "open", "--seed", 1)
    sizes = f"trials = {trials}\nfinals_trials = {trials}\nprovisional_trials = {min(trials, 50)}"
    Path("open/league.toml").write_text(sizes)
    for number in range(1, teams + 1):
        Path("entry.py").write_text(BOT.format(limit=3 + 6 * number / teams))
        timed(release, "league", "add", "open", f"team {number}", "entry.py")


def close_league(env: Environment) -> Timed:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree("open", folder, dirs_exist_ok=True)
        seconds, _ = timed(env, "league", "finals", folder)
        table = json.loads(timed(env, "league", "standings", folder, "--json")[1])
    if not table["champion"] or any(row["verdict"] != "ok" for row in table["qualifying"]):
        raise SystemExit("the league did not finish cleanly, so the run does not count")
    return seconds, (table["champion"], [(r["team"], r["score"]) for r in table["qualifying"]])


def rows_of(trials: int) -> dict[str, Row]:
    return {
        "sensible": Row(3, 1, partial(score, "sensible", trials)),
        "readme": Row(1.8, 1, partial(score, "chaser.py", trials)),
        "arrays": Row(1.8, 1, partial(score, "arrays.py", trials)),
        "short": Row(1.8, 3, partial(score, "chaser.py", min(trials, 10))),
        "version": Row(3, 3, version),
        "first-start": Row(5, 1, first_start),
        "rules": Row(1.3, 1, partial(rules_alone, trials)),
        "league": Row(1.5, 1, close_league),
    }


def compare(name: str, row: Row, rounds: int, release: Environment, now: Environment) -> None:
    pairs = [(row.measure(release), row.measure(now)) for _ in range(rounds)]
    for (_, theirs), (_, ours) in pairs:
        if theirs != ours:
            raise SystemExit(f"{name} differs. The release gave\n{theirs}\nand this gave\n{ours}")
    before, after = (median(seconds for seconds, _ in side) for side in zip(*pairs, strict=True))
    ratio = before / after
    verdict = "met" if ratio >= row.target else "missed"
    print(
        f"{name:12}{before:8.2f} s{after:8.2f} s{ratio:8.2f}{row.target:8g}  {verdict}", flush=True
    )


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=", ".join(rows_of(0)))
    parser.add_argument("--rounds", type=int, help="take the median of so many")
    parser.add_argument("--trials", type=int, default=500, help="in each condition")
    parser.add_argument("--teams", type=int, default=12)
    options = parser.parse_args()
    rows = rows_of(options.trials)
    if unknown := set(options.rows) - rows.keys():
        parser.error(f"there is no row {unknown.pop()}; choose from {', '.join(rows)}")
    names = options.rows or list(rows)

    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    release, now = release_environment(scratch), dict(os.environ)
    readme = (Path(__file__).parent.parent / "README.md").read_text()
    os.chdir(scratch)
    Path("chaser.py").write_text(re.findall(r"```python\n(.*?)```", readme, re.DOTALL)[0])
    Path("arrays.py").write_text(ARRAY_BOT)
    for env in (release, now):  # fill numba's cache, and write the bytecode
        rules_alone(1, env)
        score("arrays.py", 1, env)
        with running_server(env=env | {"NUMBA_DISABLE_JIT": "1"}):
            pass
    if "league" in names:
        make_league(options.teams, options.trials, release)

    print(f"{'':12}{'1.0.0':>10}{'now':>10}{'ratio':>8}{'target':>8}")
    for name in names:
        compare(name, rows[name], options.rounds or rows[name].rounds, release, now)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
