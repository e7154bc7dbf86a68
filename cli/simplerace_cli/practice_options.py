"""What the commands that play bots share: their flags, and what they print when a bot fails."""

import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from simplerace_cli.terminal import note, step_progress
from simplerace_errors import UserError
from simplerace_games import find_game
from simplerace_games.game import Game
from simplerace_protocol import MAX_LANES
from simplerace_protocol.messages import Play
from simplerace_server.maps import read_map
from simplerace_tools.practice.launching import BotFailed, command_line
from simplerace_tools.practice.runs import Options

BOT = "A built-in name, a .py file, weights, a folder or zip with a bot.toml, or legacy:PORT."
MAX_JOBS = 128

Trials = Annotated[int | None, Option(metavar="N", help="For each condition; 500 is standard.")]
Seed = Annotated[str | None, Option(metavar="N", help="Repeats a run. Random unless given.")]
Lanes = Annotated[
    int, Option(min=1, max=MAX_LANES, metavar="N", help="Play at most so many trials at once.")
]
Jobs = Annotated[
    int | None,
    Option(
        "--jobs",
        min=1,
        max=MAX_JOBS,
        metavar="N",
        help="Share the trials among so many processes. A long run uses every core.",
    ),
]
ServerAddress = Annotated[
    str | None, Option(metavar="HOST:PORT", help="Play on this server; tls://HOST:PORT for TLS.")
]
AsJson = Annotated[bool, Option("--json", help="Print only the `done` message.")]
AsCsv = Annotated[bool, Option("--csv", help="Print only a row for each trial.")]
OneTrial = Annotated[int | None, Option(metavar="N", help="Play just this trial of the seed.")]
Debug = Annotated[
    bool, Option("--debug", help="One lane, no deadline; prints and breakpoints work.")
]
RuleChanges = Annotated[
    list[str] | None, Option("--rule", metavar="KEY=VALUE", help="Change a rule; may be repeated.")
]
MapFile = Annotated[str | None, Option("--map", metavar="FILE", help="Or a built-in map's name.")]
ReplayFile = Annotated[Path | None, Option(metavar="FILE", help="Save a replay.", dir_okay=False)]


def options(
    game: str, lanes: int, jobs: int | None, *, debug: bool = False, **more: Any
) -> Options:
    progress = partial(step_progress, hidden=debug)
    return Options(
        game=find_game(game), lanes=lanes, jobs=jobs, progress=progress, debug=debug, **more
    )


def request(game: Game, changes: list[str] | None, map_file: str | None, **keys: Any) -> Play:
    """It always has a seed, except in a room, where the server chooses one."""
    if keys["seed"] is None and not keys.get("room"):
        if keys.get("trial") is not None:
            raise UserError("--trial repeats a trial of an earlier run; give that run's --seed too")
        keys["seed"] = secrets.randbits(128)
    return Play.parse(keys | {"rules": _rules(game, changes, map_file)})


def _rules(game: Game, changes: list[str] | None, map_file: str | None) -> dict[str, Any]:
    chosen = {"map": read_map(game, map_file, Path())} if map_file else {}
    try:
        pairs = (change.split("=") for change in changes or [])
        return {key.strip(): float(value) for key, value in pairs} | chosen
    except ValueError:
        raise UserError("write --rule as KEY=NUMBER, such as --rule steps=500") from None


@contextmanager
def explaining_failure(request: Play, options: Options) -> Iterator[None]:
    try:
        yield
    except BotFailed as failure:
        if failure.output:
            note(failure.output)
        if options.replay:
            note("No replay was saved, because the run failed.")
        if failure.played and request.seed is not None and not options.debug:
            trial = request.trial if failure.trial is None else failure.trial
            note(f"To repeat it: {command_for_trial(request.seed, trial)} --debug")
        raise


def command_for_trial(seed: int, trial: int | None) -> str:
    """The command that was typed, narrowed to one trial if that is known."""
    kept, words = [], iter(sys.argv[1:])
    replaced = ("--seed", "--trial", "--lanes", "--jobs")
    for word in words:
        if word in replaced:
            next(words, None)
        elif word.partition("=")[0] not in (*replaced, "--json", "--csv", "--debug"):
            kept.append(word)
    shown = str(seed) if seed < 2**32 else hex(seed)
    only = [] if trial is None else ["--trial", str(trial)]
    return command_line(["simplerace", *kept, "--seed", shown, *only])
