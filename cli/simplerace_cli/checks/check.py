"""`simplerace check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simplerace_cli.checks.bots import check_bot
from simplerace_cli.checks.games import check_game
from simplerace_cli.practice.launching import BotFailed
from simplerace_cli.terminal import GameName, note, print_check, say
from simplerace_games import DEFAULT_GAME, find_game
from simplerace_league import settings


def check(
    bot: Annotated[
        str | None,
        Argument(
            metavar="[BOT]",
            help="The bot: a .py file, a folder, a zip, a weights file or the name of a "
            "built-in bot.",
        ),
    ] = None,
    game: GameName = DEFAULT_GAME,
    league: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Use the game and the time limit of this league. Give its folder or its "
            "league.toml.",
        ),
    ] = None,
    step_ms: Annotated[
        float | None,
        Option(
            min=0.01,
            metavar="MS",
            help="The time limit for one step, in milliseconds. By default this is the "
            "league's, or else the game's.",
        ),
    ] = None,
) -> None:
    """Check that a bot follows the protocol and is fast enough.

    The bot is tried on the awkward things that a server may do, such as splitting a message. With
    no bot, this checks the game that --game names, which is useful if you wrote that game.
    """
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
