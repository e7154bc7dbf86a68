"""Listing teams, and giving them tokens; approving, renaming, merging and removing them."""

import sys
from typing import Annotated

from typer import Argument, Option

from simplerace_cli.league.common import Folder, NewTeam, TeamName
from simplerace_cli.league.folders import opened
from simplerace_cli.terminal import note, print_csv, print_table, say
from simplerace_league import commands, queries
from simplerace_league.queries import ORGANISER, as_text, show_time


def teams(folder: Folder) -> None:
    """List the teams, and which version of each counts."""
    with opened(folder) as league:
        rows = []
        for team in queries.teams(league, ORGANISER):
            remarks = [
                "benchmark" if team.is_benchmark else "" if team.has_token else "no token",
                "waits for approval" if team.awaits_approval else "",
                "chosen" if team.has_chosen_version else "",
                f"until {show_time(team.extension, league.settings.zone)}"
                if team.extension
                else "",
                f"disqualified: {team.disqualified}" if team.disqualified is not None else "",
                "its latest version failed" if team.update_problem else "",
            ]
            remark = "; ".join(filter(None, remarks))
            rows.append([team.name, team.alias, remark, team.versions, team.counts])
        print_table(["Team", "Alias", "Remarks", "Versions", "Counts"], rows, left=3)


def token(
    folder: Folder,
    team: TeamName,
    revoke: Annotated[
        bool, Option("--revoke", help="Stop the team's token from working, and give it no new one.")
    ] = False,
    new_team: NewTeam = False,
) -> None:
    """Give a team a new token.

    The token is printed only once, and the team's earlier token stops working.
    """
    with opened(folder) as league:
        if revoke:
            commands.revoke_token(league, ORGANISER, team)
            say(f"{team} has no token now.")
            return
        found, is_new, issued = commands.issue_token(league, ORGANISER, team, new_team=new_team)
        if is_new:
            note(f"{found.name} is a new team.")
        print_tokens({found.name: issued})


def print_tokens(tokens: dict[str, str]) -> None:
    print_csv(["team", "token"], ((as_text(name), each) for name, each in tokens.items()))
    sys.stdout.flush()
    if tokens:
        note("Tokens are shown just this once. `simplerace league token` replaces a lost one.")


def alias(
    folder: Folder,
    team: TeamName,
    alias: Annotated[str, Argument(metavar="ALIAS", help="The name that the public sees.")],
) -> None:
    """Set the name under which the public sees a team."""
    with opened(folder) as league:
        commands.set_alias(league, ORGANISER, team, alias)
        say(f"The public sees {team} as {alias}.")


def approve(
    folder: Folder,
    team: TeamName,
    reject: Annotated[
        bool, Option("--reject", help="Reject the team instead, which removes it.")
    ] = False,
) -> None:
    """Approve a team that has signed up.

    `simplerace league teams` shows which teams are waiting.
    """
    with opened(folder) as league:
        if reject:
            name = commands.reject_team(league, ORGANISER, team).name
            say(f"{name} is rejected, and its token no longer works.")
        else:
            say(f"{commands.approve_team(league, ORGANISER, team).name} is approved.")


def rename(
    folder: Folder,
    team: TeamName,
    name: Annotated[str, Argument(metavar="NAME", help="The team's new name.")],
) -> None:
    """Give a team another name.

    It keeps its token, its versions and its receipts.
    """
    with opened(folder) as league:
        renamed = commands.rename_team(league, ORGANISER, team, name)
        say(f"{team} is now called {renamed.name}. The public sees it as {renamed.alias}.")


def merge(
    folder: Folder,
    team: TeamName,
    into: Annotated[str, Argument(metavar="INTO", help="The team that remains.")],
) -> None:
    """Merge one team into another.

    The students and versions of TEAM move to INTO, and TEAM is removed.
    """
    with opened(folder) as league:
        merged = commands.merge_teams(league, ORGANISER, team, into)
        say(f"{team} is now part of {merged.name}.")
        if entry := merged.counting_version():
            say(
                f"Its versions are numbered in the order in which they came. Version "
                f"{entry.version} of {len(merged.versions)} counts; `league choose` picks another."
            )
        if league.settings.milestones:
            say("Marks for the milestones that were already due stay as they are.")
        if merged.has_token:
            say(f"The team has one token. If {merged.name} had its own, that is the one.")


def remove(folder: Folder, team: TeamName) -> None:
    """Remove a team and its students from the league.

    Its token stops working. Its receipts are kept.
    """
    with opened(folder) as league:
        removed, students = commands.remove_team(league, ORGANISER, team)
        say(f"{removed.name} is removed, and its token no longer works.")
        for student in students:
            who = student.name or student.student_id or student.email
            say(f"{who} is no longer on the roster. Importing a class list brings them back.")
        if removed.versions:
            say("`league report` still shows its receipts.")
