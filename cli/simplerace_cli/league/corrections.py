"""Renaming, merging and removing teams."""

from typing import Annotated

from typer import Argument

from simplerace_cli.league.common import Folder, TeamName, opened
from simplerace_cli.terminal import say
from simplerace_league import commands
from simplerace_league.commands import ORGANISER


def rename(folder: Folder, team: TeamName, name: Annotated[str, Argument(metavar="NAME")]) -> None:
    """Give a team another name. It keeps its token, versions and receipts."""
    with opened(folder) as league:
        renamed = commands.rename_team(league, ORGANISER, team, name)
        say(f"{team} is now called {renamed.name}. The public sees it as {renamed.alias}.")


def merge(
    folder: Folder,
    team: TeamName,
    into: Annotated[str, Argument(metavar="INTO", help="The team that stays.")],
) -> None:
    """Move a team's students and versions into another team, and remove it."""
    with opened(folder) as league:
        merged = commands.merge_teams(league, ORGANISER, team, into)
        say(f"{team} is now part of {merged.name}.")
        if entry := merged.counting_version():
            say(
                f"Its versions are numbered in the order in which they came. Version "
                f"{entry.version} of {len(merged.versions)} counts; `league choose` picks another."
            )
        if merged.has_token:
            say(f"The team has one token. If {merged.name} had its own, that is the one.")


def remove(folder: Folder, team: TeamName) -> None:
    """Take a team and its students off the league's lists. Its receipts are kept."""
    with opened(folder) as league:
        removed, students = commands.remove_team(league, ORGANISER, team)
        say(f"{removed.name} is removed, and its token no longer works.")
        for student in students:
            who = student.name or student.student_id or student.email
            say(f"{who} is no longer on the roster. Importing a class list brings them back.")
        if removed.versions:
            say("`league report` still shows its receipts.")
