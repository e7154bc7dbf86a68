"""Each language's starter: a full CompetitionScore locally, and as a league's hosted entry.

Name languages to measure only those.
"""

import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median
from subprocess import DEVNULL, check_call, check_output

import floor
from harness import SCRIPTS

from simplerace_cli.new import Language
from simplerace_cli.practice import launching, playing
from simplerace_games import GAMES
from simplerace_league.contest.results import standings
from simplerace_league.people.callers import ORGANISER
from simplerace_league.store.folder import League
from simplerace_protocol.messages import Play
from simplerace_server.clock import run_loop
from simplerace_server.launch.starting import Program
from simplerace_server.play.practice import plan

ROUNDS = 3
TOOLCHAINS = {"rust": "rustc --print sysroot", "go": "go env GOROOT"}


def steps_a_second(program: Program) -> float:
    """From its launch to its exit."""
    planned = plan(GAMES["simplerace"], Play(mode="score"), [program.name])
    began = time.perf_counter()
    run_loop(playing.play_locally([program], planned, [], debug=False))
    return planned.match.steps / (time.perf_counter() - began)


def simplerace(*arguments: str | Path) -> None:
    check_call([SCRIPTS / "simplerace", *arguments], stdout=DEVNULL)


def main(folder: Path, languages: list[str]) -> None:
    GAMES["simplerace"].compile()
    simplerace("league", "init", folder / "league")
    asked = [TOOLCHAINS[each].split() for each in languages if each in TOOLCHAINS]
    toolchains = [check_output(command, text=True).strip() for command in asked]
    (folder / "league/league.toml").write_text(f"finalists = 0\ntoolchains = {toolchains}")
    starters = []
    for language in languages:
        simplerace("new", language, folder / language)
        simplerace("league", "add", folder / "league", language, folder / language)
        starters.append(launching.find_program(str(folder / language), "simplerace", ExitStack()))
        run_loop(launching.build(starters[-1]))
    rounds = [[floor.measure(), *map(steps_a_second, starters)] for _ in range(ROUNDS)]
    base, *speeds = (median(column) for column in zip(*rounds, strict=True))
    simplerace("league", "finals", folder / "league")
    with closing(League(folder / "league")) as league:
        hosted = {row.team: row for row in standings(league, ORGANISER).qualifying}
    print(f"floor {base:,.0f} steps/s; the target is 12 × that")
    for language, speed in zip(languages, speeds, strict=True):
        row = hosted[language]
        print(
            f"{language:11}{speed:10,.0f} steps/s{speed / base:6.1f} × the floor; "
            f"hosted: {row.verdict}, {row.score:.2f}, {row.late_steps} late steps"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:] or list(Language))
