"""The `simplerace` command. It imports only the subcommand that was asked for."""

import gc
import sys
from collections.abc import Iterable
from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Annotated

from simplerace_cli import league

if TYPE_CHECKING:
    from typer import Typer

MODULES = {
    "new": "new",
    "score": "practice.scores",
    "race": "practice.scores",
    "compare": "practice.compare",
    "explain": "practice.explain",
    "check": "checks.check",
    "bots": "bots",
    "replay": "replays",
    "submit": "submit",
    "challenge": "submit",
    "download": "submit",
    "logout": "submit",
    "train": "train",
    "league": "league.group",
}


def _app_with(commands: Iterable[str]) -> "Typer":
    import typer

    from simplerace_cli.terminal import new_app

    app = new_app()

    @app.callback(invoke_without_command=True)
    def root(
        context: typer.Context,
        asked: Annotated[
            bool, typer.Option("--version", help="Show the version of simplerace.")
        ] = False,
    ) -> None:
        """Write, test and hand in bots, or run a league for them.

        To see it work, try `simplerace score sensible`. Add --help to any command to learn more
        about it.
        """
        if asked:
            print(version("simplerace"))
            raise typer.Exit
        if context.invoked_subcommand is None:
            print(context.get_help())

    for name in commands:
        module = import_module(f"simplerace_cli.{MODULES[name]}")
        if name == "league":
            app.add_typer(module.app, name=name, no_args_is_help=True)
        else:
            app.command()(getattr(module, name))
    return app


def __getattr__(name: str) -> "Typer":
    """Make `app`, with every subcommand, when it is asked for."""
    if name != "app":
        raise AttributeError(name)
    return _app_with(MODULES)


def main() -> None:
    if sys.argv[1:] == ["--version"]:
        print(version("simplerace"))
        sys.exit(0)
    gc.disable()  # what the imports make lasts to the end, so it is never worth searching
    from simplerace_cli.terminal import new_app, run_app

    if sys.argv[1:] in ([], ["-h"], ["--help"]):  # one line of help is not worth loading the league
        app = _app_with(name for name in MODULES if name != "league")
        app.add_typer(new_app(), name="league", help=league.HELP)
    else:
        app = _app_with(MODULES.keys() & sys.argv[1:2] or MODULES)
    gc.freeze()
    gc.enable()
    run_app(app)
