"""`simplerace check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simplerace_cli.practice_options import BOT
from simplerace_cli.terminal import GameName, note, print_check, say
from simplerace_games import DEFAULT_GAME, find_game
from simplerace_league import settings
from simplerace_tools.checks.bots import check_bot
from simplerace_tools.checks.games import check_game
from simplerace_tools.practice.launching import BotFailed


def check(
    bot: Annotated[str | None, Argument(metavar="[BOT]", help=BOT)] = None,
    game: GameName = DEFAULT_GAME,
    league: Annotated[
        Path | None, Option(metavar="DIR", help="A league, or its league.toml: use its cap.")
    ] = None,
    step_ms: Annotated[
        float | None,
        Option(min=0.01, metavar="MS", help="Or name the cap; the game's own unless given."),
    ] = None,
) -> None:
    """Play a bot through the protocol's awkward cases, and time it. With no bot, check the game."""
    cap = step_ms or find_game(game).cap_ms
    if league:
        theirs = settings.parse_settings(
            (league / settings.FILE if league.is_dir() else league).read_bytes(),
            league if league.is_dir() else league.parent,
        )
        game, cap = theirs.game, step_ms or theirs.step_ms
    if bot is None:
        say(f"Checking the game {game}. To check a bot, name it.")
        check_game(find_game(game), print_check)
        return
    try:
        check_bot(bot, find_game(game), cap, print_check)
    except BotFailed as failure:
        note(failure.output)
        raise
