"""Answering the teams that have signed up."""

from typing import Annotated

from typer import Option

from simplerace_cli.league.common import Folder, TeamName, opened
from simplerace_cli.terminal import say
from simplerace_league import commands
from simplerace_league.commands import ORGANISER


def approve(
    folder: Folder,
    team: TeamName,
    reject: Annotated[bool, Option("--reject", help="Remove the team instead.")] = False,
) -> None:
    """Let in a team that has signed up. `league teams` shows which are waiting."""
    with opened(folder) as league:
        if reject:
            name = commands.reject_team(league, ORGANISER, team).name
            say(f"{name} is rejected, and its token no longer works.")
        else:
            say(f"{commands.approve_team(league, ORGANISER, team).name} is approved.")
