"""The work that has a target, each beside the baseline, which must give the same results."""

import json
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from harness import FailedError, running_server
from releases import Release, Timed
from speed_inputs import CHASER, write_inputs


class Row(NamedTuple):
    target: float
    measure: Callable[[Release, int], Timed]  # with the seed, in a folder of the release's own
    rounds: int = 1


def starter(release: Release, language: str, game: str = "simplerace") -> str:
    folder = f"{language}-{game}"
    if not Path(folder).exists():
        release.simplerace("new", language, folder, "--game", game)
    return folder


def play(line: str, release: Release, seed: int) -> Timed:
    """Time a command after a short run that warms its caches. The result is every trial's score."""
    release.simplerace(*line.split(), "--trials", 1)
    return release.simplerace(*line.split(), "--seed", seed, "--csv")


def compare(release: Release, seed: int) -> Timed:
    line = ["compare", "fast.py", "slow.py", "--seed", seed, "--csv"]
    release.simplerace(*line, "--trials", 2)
    return release.simplerace(*line)


def score_starter(language: str, game: str, release: Release, seed: int) -> Timed:
    return play(f"score {starter(release, language, game)} --game {game}", release, seed)


def short_score(release: Release, seed: int) -> Timed:
    line = ["score", "readme.py", "--trials", 10, "--seed", seed, "--csv"]
    release.simplerace(*line)
    return release.simplerace(*line)


def evaluate(release: Release, seed: int) -> Timed:
    release.python("evaluating.py", 50, seed)
    return release.python("evaluating.py", 500, seed)


def step_lanes(release: Release, seed: int) -> Timed:
    seconds, result = release.python("stepping.py", seed).result.split(maxsplit=1)
    return Timed(float(seconds), result)


def final_scores(release: Release, league: str) -> str:
    table = json.loads(release.simplerace("league", "standings", league, "--json").result)
    if any(row["verdict"] != "ok" for row in table["qualifying"]):
        raise FailedError(f"{release.name}: a bot of the league failed")
    return str((table["champion"], [(row["team"], row["score"]) for row in table["qualifying"]]))


def close_league(release: Release, seed: int) -> Timed:
    release.simplerace("score", "fast.py", "--trials", 50)
    with TemporaryDirectory(dir=".") as league:
        release.simplerace("league", "init", league, "--seed", seed)
        for number in range(1, 13):
            Path("entry.py").write_text(CHASER.format(limit=3 + number / 2))
            release.simplerace("league", "add", league, f"team {number}", "entry.py")
        seconds = release.simplerace("league", "finals", league).seconds
        return Timed(seconds, final_scores(release, league))


def ladder_match(bot: str, release: Release, seed: int) -> Timed:
    """Time a challenge between two teams that have played before, on an idle server.

    A match always has a fresh seed, so the result is that of a short closing run afterwards.
    """
    with TemporaryDirectory(dir=".") as league:
        release.simplerace("league", "init", league, "--seed", seed)
        Path(league, "league.toml").write_text(
            "trials = 2\nprovisional_trials = 2\nfinalists = 0\n"
            "[ladder]\non = true\ntrials = 50\nmatches = 1\n"
        )
        for team in ("one", "two"):
            release.simplerace("league", "add", league, team, bot)
        token = release.simplerace("league", "token", league, "one").result
        token = token.rpartition(",")[2].strip()
        release.simplerace("league", "run", league)
        with running_server("--league", league, env=release.env) as server:
            server.wait_until_idle()
            began = time.perf_counter()
            server.ask("/api/challenges", token, b'{"team": "two"}')
            while True:
                match = json.loads(server.ask("/api/challenges", token))["challenges"][0]
                seconds = time.perf_counter() - began
                if match["means"] or seconds > release.limit_seconds:
                    break
                time.sleep(0.05)
        if not match["means"] or min(match["means"]) < 1:
            raise FailedError(f"{release.name}: the match ended as {match}")
        release.simplerace("league", "finals", league)
        return Timed(seconds, final_scores(release, league))


def java_match(release: Release, seed: int) -> Timed:
    return ladder_match(starter(release, "java"), release, seed)


ROWS = {
    "sensible": Row(2, partial(play, "score sensible"), rounds=3),
    "readme": Row(1.5, partial(play, "score readme.py")),
    "compare": Row(1.5, compare),
    "evaluate": Row(1.5, evaluate),
    "arrays": Row(1.8, partial(play, "score arrays.py")),
    "short": Row(1.8, short_score, rounds=3),
    "java": Row(2, partial(score_starter, "java", "simplerace")),
    "champion": Row(2, partial(play, "score champion")),
    "circuit": Row(2, partial(score_starter, "python", "circuit")),
    "rover": Row(2, partial(score_starter, "python", "rover")),
    "java-match": Row(3, java_match),
    "simulate-match": Row(3, partial(ladder_match, "search.py")),
    "close": Row(1.5, close_league),
    "vector": Row(2, step_lanes),
}


def _measure(row: Row, release: Release, seed: int) -> Timed:
    folder = Path("now" if release.name == "now" else "baseline")
    folder.mkdir(exist_ok=True)
    with chdir(folder):
        write_inputs()
        return row.measure(release, seed)


def print_table(
    names: list[str], baseline: Release, now: Release, seed: int, rounds: int | None
) -> None:
    print(f"{'':16}{baseline.name:>10}{'now':>10}{'ratio':>8}{'target':>8}")
    for name in names or ROWS:
        row, theirs, ours = ROWS[name], [], []
        for _ in range(rounds or row.rounds):
            theirs.append(_measure(row, baseline, seed))
            ours.append(_measure(row, now, seed))
            if theirs[-1].result != ours[-1].result:
                raise FailedError(f"{name} gave\n{theirs[-1].result}\nand now\n{ours[-1].result}")
        before, after = (median(each.seconds for each in side) for side in (theirs, ours))
        verdict = "met" if before / after >= row.target else "missed"
        figures = f"{before:8.2f} s{after:8.2f} s{before / after:8.2f}{row.target:8g}"
        print(f"{name:16}{figures}  {verdict}", flush=True)
