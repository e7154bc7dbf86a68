"""The people who run a league from its pages."""

from enum import StrEnum
from functools import partial
from typing import Annotated

from typer import Argument, Option

from simplerace_cli.league.common import Folder, Yes, confirmed
from simplerace_cli.league.folders import opened
from simplerace_cli.terminal import note, print_table, say
from simplerace_league import commands, queries
from simplerace_league.queries import ORGANISER
from simplerace_protocol.errors import UserError


class Role(StrEnum):
    organiser = "organiser"
    assistant = "assistant"


def staff(
    folder: Folder,
    name: Annotated[
        str | None,
        Argument(metavar="NAME", help="The person's name. Leave it out to list the staff."),
    ] = None,
    role: Annotated[
        Role | None,
        Option(
            help="An organiser can do everything. An assistant can see everything, "
            "extend deadlines, issue tokens and post the announcement."
        ),
    ] = None,
    revoke: Annotated[
        bool,
        Option("--revoke", help="Remove the person from the staff. Their token stops working."),
    ] = False,
    yes: Yes = False,
) -> None:
    """Give someone a token for the staff pages, or list the staff.

    The token is printed only once, and an earlier token of that person stops working.
    """
    with opened(folder) as league:
        if name is None and not (role or revoke):
            rows = [[each.name, each.role] for each in queries.staff(league, ORGANISER)]
            print_table(["Name", "Role"], rows, left=2)
        elif name is None:
            raise UserError(
                "tbd", "the person's name is missing", "give it after the league's folder"
            )
        elif revoke:
            confirmed(partial(commands.revoke_staff, league, ORGANISER, name), yes)
        elif role:
            say(commands.add_staff(league, ORGANISER, name, role.value))
            note("The token is shown just this once. Sign in with it at /staff on the server.")
        else:
            raise UserError(
                "tbd",
                "the person's role is missing",
                "add --role organiser or --role assistant, or add --revoke to remove them",
            )


def announce(
    folder: Folder,
    text: Annotated[
        str, Argument(metavar="TEXT", help="The message. Leave it out to remove the current one.")
    ] = "",
) -> None:
    """Show a message on every team's page."""
    with opened(folder) as league:
        commands.announce(league, ORGANISER, text)
    say("Every team's page now shows it." if text.strip() else "There is no announcement now.")
