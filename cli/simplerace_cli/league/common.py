"""The arguments and options that the league's commands share."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, confirm

from simplerace_cli.terminal import note, say
from simplerace_league.commands import Unconfirmed
from simplerace_protocol.errors import UserError

Folder = Annotated[Path, Argument(metavar="DIR", help="The league's folder.")]
NewFolder = Annotated[
    Path, Argument(metavar="OUT", help="The folder to write. It must be new or empty.")
]
TeamName = Annotated[str, Argument(metavar="TEAM", help="The team's name or alias.")]
NewTeam = Annotated[
    bool, Option("--new-team", help="Create the team even though it is not on the class list.")
]
Reason = Annotated[
    str,
    Option(
        metavar="TEXT",
        help="Why you do this. It is kept in the league's history, in case of an appeal.",
    ),
]
ForMilestone = Annotated[
    str | None, Option(metavar="NAME", help="Apply this only to the milestone of this name.")
]
AsJson = Annotated[bool, Option("--json", help="Print everything as JSON.")]
AsCsv = Annotated[bool, Option("--csv", help="Print a CSV table with a row for each team.")]


Yes = Annotated[bool, Option("--yes", help="Do not ask for confirmation.")]


def confirmed(run: Callable[..., list[str]], yes: bool) -> None:
    """Run a command that may ask first, and print what it did."""
    try:
        said = run(confirm=yes)
    except Unconfirmed as question:
        note("\n".join(question.will))
        if not sys.stdin.isatty():
            raise UserError("tbd", "nothing has changed", "add --yes to go ahead") from None
        if not confirm("Go ahead?", err=True):
            raise UserError("tbd", "nothing has changed") from None
        said = run(confirm=True)
    say("\n".join(said))
