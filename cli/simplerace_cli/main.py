"""The `simplerace` command."""

from typing import Annotated

import typer

from simplerace_bots import builtin
from simplerace_cli import check, league, new, practice, replays, submit, train
from simplerace_cli.terminal import new_app, print_table, run_app
from simplerace_games import DEFAULT_GAME, find_game
from simplerace_server.practice import VERSION

app = new_app()


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Score, race and replay bots. Try: simplerace score sensible"""
    if version:
        print(VERSION)
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def bots(game: practice.GameName = DEFAULT_GAME) -> None:
    """List the built-in bots."""
    house = find_game(game).house_bots
    rows = [[bot, "yes" * (bot in house), how] for bot, how in builtin.descriptions(game).items()]
    print_table(["Bot", "House", "How it drives"], rows, left=3)


for command in (
    new.new,
    practice.score,
    practice.race,
    check.check,
    bots,
    replays.replay,
    submit.submit,
    train.train,
):
    app.command()(command)
app.add_typer(league.app, name="league", no_args_is_help=True)


def main() -> None:
    run_app(app)
