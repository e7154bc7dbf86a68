"""A class of hosted per-step Python bots, from the close to the champion, and a tenth of it."""

import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import floor
from harness import SCRIPTS, peak_megabytes
from speed_inputs import CHASER

from simplerace_league.contest.handing_in import Bot, add_entry
from simplerace_league.contest.phases import create
from simplerace_league.contest.results import standings
from simplerace_league.people.callers import ORGANISER
from simplerace_league.settings import Settings
from simplerace_league.store.folder import League


def close_league(count: int) -> float:
    """Prints its figures, and returns the seconds."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        create(folder, Settings())
        with closing(League(folder)) as league:
            for number in range(1, count + 1):
                bot = Bot.of_files({"bot.py": CHASER.format(limit=3 + 6 * number / count).encode()})
                add_entry(league, ORGANISER, f"team {number}", bot, league.now())
            began, memory = time.perf_counter(), 0.0
            command = [str(SCRIPTS / "simplerace"), "league", "finals", name]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                while process.poll() is None:
                    with suppress(IndexError):  # it has just ended
                        memory = peak_megabytes(process.pid)
                    time.sleep(0.1)
            seconds, table = time.perf_counter() - began, standings(league, ORGANISER)
        if not table.champion or any(row.verdict != "ok" for row in table.qualifying):
            raise SystemExit("the league did not finish cleanly, so the run does not count")
        size = sum(file.stat().st_size for file in folder.rglob("*")) / 2**20
    trials = [each.trials for each in table.qualifying] + [each.trials for each in table.pairings]
    steps = 1000 * sum(trials)
    print(
        f"{count} teams: {seconds:.0f} s, {steps / seconds / floor.measure():.1f} × the floor, "
        f"coordinator {memory:.0f} MB, folder {size:.0f} MB, "
        f"{sum(row.late_steps for row in table.qualifying)} late steps"
    )
    return seconds


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 120
    tenth, whole = close_league(size // 10), close_league(size)
    print(f"ten times the teams took {whole / tenth:.1f} times as long")
