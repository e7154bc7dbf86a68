"""Dropping and erasing students."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated

from typer import Argument, Option, confirm

from simplerace_cli.league.common import Folder, opened
from simplerace_cli.terminal import say
from simplerace_errors import UserError
from simplerace_league import commands
from simplerace_league.commands import ORGANISER, ErasureReport

STUDENT = Argument(metavar="STUDENT", help="A student's ID, email or name.")
MOST_LISTED = 10


def drop(folder: Folder, student: Annotated[str, STUDENT]) -> None:
    """Take a student off the list. The team keeps its versions and results."""
    with opened(folder) as league:
        dropped, team, teammates = commands.drop_student(league, ORGANISER, student)
    say(f"{dropped.name or dropped.key} is no longer on the list, and gets no marks.")
    if not teammates:
        say(f"{team.name} has no students now. `league remove` takes it out of the league.")
    if team.has_token:
        remedy = "`league token` replaces it" if teammates else "`league token --revoke` stops it"
        say(f"The token of {team.name} still works; {remedy}.")
    say("The league still holds the student's details, until you run `league erase`.")


def erase(
    folder: Folder,
    student: Annotated[str | None, STUDENT] = None,
    everyone: Annotated[bool, Option("--all", help="Erase every student.")] = False,
    team_code: Annotated[
        bool, Option("--team-code", help="Erase the team's code even if teammates remain.")
    ] = False,
    yes: Annotated[bool, Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Remove a student's name, email, ID, code and logs for good. The results stay."""
    if everyone == (student is not None):
        raise UserError("name one student, or give --all for everyone, but not both")
    with opened(folder) as league:
        if commands.finish_erasing(league, ORGANISER):
            say("An earlier erase was interrupted. It is finished now.")
        run = partial(commands.erase_everyone, league, ORGANISER)
        if student is not None:
            run = partial(commands.erase_student, league, ORGANISER, student, team_code=team_code)
        say("\n".join(_lines(run(preview=True))))
        if not (yes or sys.stdin.isatty()):
            raise UserError("nothing was erased; add --yes to go ahead")
        if not (yes or confirm("This cannot be undone. Erase?", err=True)):
            raise UserError("nothing was erased")
        run()
    say("Erased.")


def _lines(plan: ErasureReport) -> Iterator[str]:
    who = f"all students ({plan.students})"
    if one := plan.student:
        who = ", ".join(filter(None, [one.name, one.student_id, one.email]))
    yield f"This erases {who} from the list, the history and the logs."
    yield "Scores, ranks and replays stay. Marks go with the student, so save them first."
    for what, items in (
        (f"Teams whose code and logs are erased (versions: {plan.versions})", plan.code_erased),
        ("Teams whose token stops working", plan.tokens_revoked),
        ("Teams that get an anonymous name", plan.renamed),
        (f"Files of tokens that are {'rewritten' if one else 'deleted'}", plan.token_files),
        ("Old copies of the database that are deleted", plan.old_databases),
        ("Teams whose code stays for the teammates, unless you add --team-code", plan.code_kept),
        ("Teams whose code stays although it names the student", plan.code_that_names_them),
        ("Other teams that handed in the same files, and keep them", plan.same_code),
        ("Files in the folder that stay as they are, for you to check", plan.unchanged_files),
    ):
        if items:
            yield f"{what}: {_listed(items)}"
    yield (
        "It cannot reach backups, exports, gradebooks, reports, sources, class lists or a server's "
        "log outside the folder; delete those yourself. It does not recognise nicknames, so look "
        "through `league teams` afterwards."
    )


def _listed(items: Sequence[str]) -> str:
    more = len(items) - MOST_LISTED
    return ", ".join(items[:MOST_LISTED]) + f" and {more} more" * (more > 0)
