"""How long an honest upload waits for its score behind ten bots that sleep within their limits."""

import os
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from harness import SCRIPTS, running_server

from simplerace_league.people.callers import ORGANISER
from simplerace_league.people.teams import issue_token
from simplerace_league.store.folder import League

SLOW_BOTS, TARGET_SECONDS = 10, 45
BOT = """import time
from simplerace import Action, run

def act(s):
    {pause}
    return Action(motor=s.speed < {limit}, steer=-1 if s.angle_to_waypoint > 0 else 1)

run(act)
"""


def simplerace(*arguments: str | Path) -> None:
    subprocess.run([SCRIPTS / "simplerace", *arguments], check=True, stdout=subprocess.DEVNULL)


def main(scratch: Path) -> None:
    folder, bot = scratch / "league", scratch / "bot.py"
    os.environ["SIMPLERACE_CONFIG"] = str(scratch)  # where `submit` saves the tokens
    simplerace("league", "init", folder)
    with closing(League(folder)) as league:
        *slow, honest = (issue_token(league, ORGANISER, f"team {n}") for n in range(SLOW_BOTS + 1))
    with running_server("--league", str(folder)) as server:
        for number, team in enumerate(slow):
            bot.write_text(BOT.format(pause="time.sleep(0.008)", limit=5 + number))
            simplerace("submit", bot, "--url", server.url, "--token", team.token)
        bot.write_text(BOT.format(pause="", limit=7))
        began = time.perf_counter()
        simplerace("submit", bot, "--url", server.url, "--token", honest.token, "--wait")
        seconds = time.perf_counter() - began
    print(f"The honest upload had its score after {seconds:.1f} s; the target is {TARGET_SECONDS}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
