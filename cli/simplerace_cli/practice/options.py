"""What the commands that play bots share: their flags, and what they print when a bot fails."""

import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from simplerace_cli.practice.launching import BotFailed, command_line
from simplerace_cli.practice.runs import Options
from simplerace_cli.terminal import note, step_progress
from simplerace_games import find_game
from simplerace_games.game import Game
from simplerace_protocol import MAX_LANES
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import MAX_CHOSEN_TRIALS, Play
from simplerace_server.play.maps import read_map

BOT = (
    "The bot: a .py file, a folder, a zip, a weights file or the name of a built-in "
    "bot. Write legacy:PORT to wait on that port for a client of the game's older "
    "protocol."
)
MAX_JOBS = 128

Trials = Annotated[
    int | None,
    Option(
        metavar="N",
        help="How many trials to play in each condition, such as alone or against an opponent. "
        "By default this is the game's standard number, which is 500 in simplerace.",
    ),
]
Seed = Annotated[
    str | None,
    Option(
        metavar="N",
        help="The seed that decides all randomness. Give the seed of an earlier run to repeat "
        "it. By default it is random.",
    ),
]
Lanes = Annotated[
    int,
    Option(
        min=1,
        max=MAX_LANES,
        metavar="N",
        help="The most trials that one bot process plays at the same time.",
    ),
]
Jobs = Annotated[
    int | None,
    Option(
        "--jobs",
        min=1,
        max=MAX_JOBS,
        metavar="N",
        help="How many processes share the trials. By default a long run uses every core.",
    ),
]
ServerAddress = Annotated[
    str | None,
    Option(
        metavar="HOST:PORT",
        help="Play on this server instead of on your machine. Write tls://HOST:PORT if it uses "
        "TLS.",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print only the result, as JSON.")]
AsCsv = Annotated[bool, Option("--csv", help="Print only a CSV table with a row for each trial.")]
ChosenTrials = Annotated[
    list[int] | None,
    Option(
        metavar="N",
        help="Play only this trial of an earlier run. Give that run's --seed too. You can repeat "
        f"this option up to {MAX_CHOSEN_TRIALS} times.",
    ),
]
Debug = Annotated[
    bool,
    Option(
        "--debug",
        help="Play one trial at a time with no time limit, show what the bot prints, and let it "
        "stop at breakpoints.",
    ),
]
RuleChanges = Annotated[
    list[str] | None,
    Option(
        "--rule",
        metavar="KEY=VALUE",
        help="Change a rule of the game, as in --rule steps=500. You can repeat this option.",
    ),
]
MapFile = Annotated[
    str | None,
    Option(
        "--map",
        metavar="FILE",
        help="Play on this map or track. Give a file, or the name of a built-in one.",
    ),
]
ReplayFile = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Save a replay in this file, to watch with `simplerace replay`.",
        dir_okay=False,
    ),
]


def options(
    game: str, lanes: int, jobs: int | None, *, debug: bool = False, **more: Any
) -> Options:
    progress = partial(step_progress, hidden=debug)
    return Options(
        game=find_game(game), lanes=lanes, jobs=jobs, progress=progress, debug=debug, **more
    )


def request(game: Game, changes: list[str] | None, map_file: str | None, **keys: Any) -> Play:
    """Make a request from the flags.

    The request always has a seed, except in a room, where the server chooses one.
    """
    if keys["seed"] is None and not keys.get("room"):
        if keys.get("trial") is not None:
            raise UserError(
                "missing_option",
                "--trial repeats a trial of an earlier run",
                "give that run's --seed too",
            )
        keys["seed"] = secrets.randbits(128)
    return Play.parse(keys | {"rules": _rules(game, changes, map_file)})


def was_typed(context: Context, parameter: str) -> bool:
    source = context.get_parameter_source(parameter)
    return source is not None and source.name == "COMMANDLINE"


def refuse_options(reason: str, given: Mapping[str, object]) -> None:
    """Refuse those of these options that have a value."""
    if names := [name for name, value in given.items() if value is not None]:
        raise UserError("conflicting_options", reason, f"leave out {' and '.join(names)}")


def _rules(game: Game, changes: list[str] | None, map_file: str | None) -> dict[str, Any]:
    chosen = {"map": read_map(game, map_file, Path())} if map_file else {}
    try:
        pairs = (change.split("=") for change in changes or [])
        return {key.strip(): float(value) for key, value in pairs} | chosen
    except ValueError:
        raise UserError(
            "bad_rule",
            "a --rule was not understood",
            "write it as KEY=NUMBER, such as --rule steps=500",
        ) from None


@contextmanager
def explaining_failure(request: Play, options: Options) -> Iterator[None]:
    try:
        yield
    except BotFailed as failure:
        if failure.output:
            note(failure.output)
        if options.replay:
            note("No replay was saved, because the run failed.")
        if failure.played and (request.seed is not None or options.against) and not options.debug:
            trials = (request.trial or []) if failure.trial is None else [failure.trial]
            note(f"To repeat it: {command_for_trial(request.seed, *trials)} --debug")
        raise


def command_for_trial(seed: int | None, *trials: int) -> str:
    """The command that was typed, with this seed, and narrowed to any trials that are given."""
    kept, words = [], iter(sys.argv[1:])
    replaced = ("--seed", "--trial", "--lanes", "--jobs")
    for word in words:
        if word in replaced:
            next(words, None)
        elif word.partition("=")[0] not in (*replaced, "--json", "--csv", "--debug"):
            kept.append(word)
    if seed is not None:
        kept += ["--seed", str(seed) if seed < 2**32 else hex(seed)]
    for trial in trials:
        kept += ["--trial", str(trial)]
    return command_line(["simplerace", *kept])
