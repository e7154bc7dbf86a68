"""`league similar`: what it flags among honest bots and copies, and how long a class takes."""

import json
import random
import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from copies_bots import COPIED, HONEST, disguised_copies, honest_bots, python_bot
from harness import SCRIPTS

from simplerace_bots.builtin import shipped_path
from simplerace_games.simplerace import GAME
from simplerace_league.contest.handing_in import Bot, add_entry
from simplerace_league.contest.phases import create
from simplerace_league.people.callers import ORGANISER
from simplerace_league.settings import Settings
from simplerace_league.store.folder import League
from simplerace_server.launch.bundle import Files, read_bot


def similar(bots: dict[str, Files], seed: int) -> list[Any]:
    """Prints the time, and returns the pairs."""
    with tempfile.TemporaryDirectory() as name:
        create(Path(name), Settings(), seed)
        with closing(League(Path(name))) as league:
            for team, files in bots.items():
                bot = Bot.of_files(files)
                add_entry(league, ORGANISER, team, bot, league.now(), new_team=True)
        began = time.perf_counter()
        command = [str(SCRIPTS / "simplerace"), "league", "similar", name, "--json"]
        found = json.loads(subprocess.check_output(command))
    print(f"{len(bots)} teams: {time.perf_counter() - began:.0f} s")
    if found["left_out"]:
        raise SystemExit(f"some bots were left out, so the run does not count: {found['left_out']}")
    return list(found["pairs"])


def find_the_copies(seed: int) -> None:
    """The rebuilt entries are handed in too, so that each is compared with all the others."""
    rebuilt = [name for name in GAME.shipped_bots if name != "champion"]
    entries = {
        f"2007 {name}": read_bot(shipped_path(name), lambda weights: weights) for name in rebuilt
    }
    copies, honest = {}, []
    for pair in similar(entries | honest_bots() | disguised_copies(), seed):
        names = [name.removeprefix("2007 ") for name in pair["teams"]]
        if COPIED.get(names[0], names[0]) != COPIED.get(names[1], names[1]):
            honest.append(pair)
        elif names[0] != names[1]:
            copies[next(name for name in names if name in COPIED)] = pair
    for pair in [*copies.values(), *honest[:3]]:
        print(f"  {' and '.join(pair['teams'])}: {pair['similarity']}, flagged: {pair['flagged']}")
    found, wrong = (sum(pair["flagged"] for pair in each) for each in (copies.values(), honest))
    print(f"seed {seed}: flagged {found} of {len(COPIED)} copies, and {wrong} honest pairs")
    if found < len(COPIED) or wrong:
        raise SystemExit(1)


def time_a_class(count: int) -> None:
    """Each team has one of the honest bots, with constants of its own."""
    chance, bodies = random.Random(1), list(HONEST.values())

    def moved(number: re.Match[str]) -> str:
        return f"{float(number[0]) * chance.uniform(0.5, 1.5):.3f}"

    similar(
        {
            f"team {n}": python_bot(re.sub(r"\d+\.\d+", moved, bodies[n % len(bodies)]) + f"# {n}")
            for n in range(count)
        },
        seed=1,
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["time"]:
        time_a_class(int(sys.argv[2]) if sys.argv[2:] else 120)
    else:
        for each in sys.argv[1:] or ["1"]:
            find_the_copies(int(each))
