"""Dropping and erasing students."""

import sys
from functools import partial
from typing import Annotated

from typer import Argument, Option, confirm

from simplerace_cli.league.common import Folder
from simplerace_cli.league.folders import opened
from simplerace_cli.terminal import say
from simplerace_league import commands
from simplerace_league.commands import ORGANISER
from simplerace_protocol.errors import UserError

STUDENT = Argument(metavar="STUDENT", help="The student's ID, email or name.")


def drop(folder: Folder, student: Annotated[str, STUDENT]) -> None:
    """Take a student off the class list.

    The student's team keeps its versions and results.
    """
    with opened(folder) as league:
        say("\n".join(commands.drop_student(league, ORGANISER, student).sentences))


def erase(
    folder: Folder,
    student: Annotated[str | None, STUDENT] = None,
    everyone: Annotated[bool, Option("--all", help="Erase every student.")] = False,
    team_code: Annotated[
        bool, Option("--team-code", help="Erase the team's code even if teammates remain.")
    ] = False,
    yes: Annotated[bool, Option("--yes", help="Do not ask for confirmation.")] = False,
) -> None:
    """Erase a student's personal data for good.

    This removes the name, email, ID, code and logs, and keeps the anonymous results. It first says
    what it will erase, and asks you to confirm.
    """
    if everyone == (student is not None):
        raise UserError("tbd", "name one student, or give --all for everyone, but not both")
    with opened(folder) as league:
        if commands.finish_erasing(league, ORGANISER):
            say("An earlier erase was interrupted. It is finished now.")
        run = partial(commands.erase_everyone, league, ORGANISER)
        if student is not None:
            run = partial(commands.erase_student, league, ORGANISER, student, team_code=team_code)
        say("\n".join(run(preview=True).sentences()))
        if not (yes or sys.stdin.isatty()):
            raise UserError("tbd", "nothing was erased", "add --yes to go ahead")
        if not (yes or confirm("This cannot be undone. Erase?", err=True)):
            raise UserError("tbd", "nothing was erased")
        run()
    say("Erased.")
