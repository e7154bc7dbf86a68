"""The flags that the commands for practice share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from simplerace_errors import UserError
from simplerace_games.game import Game
from simplerace_protocol import MAX_LANES
from simplerace_server.maps import read_map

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


@dataclass(frozen=True)
class Options:
    game: Game
    lanes: int
    jobs: int | None
    server: str | None
    as_json: bool
    as_csv: bool
    debug: bool
    replay: Path | None
    records: bool = False  # keep every trial, also with no file to save them in


def parse_rules(game: Game, changes: list[str] | None, map_file: str | None) -> dict[str, Any]:
    chosen = {"map": read_map(game, map_file, Path())} if map_file else {}
    try:
        pairs = (change.split("=") for change in changes or [])
        return {key.strip(): float(value) for key, value in pairs} | chosen
    except ValueError:
        raise UserError("write --rule as KEY=NUMBER, such as --rule steps=500") from None
