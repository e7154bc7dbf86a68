"""Playing a league, and the decisions that make it play again."""

import time
from typing import Annotated

from typer import Argument, Option

from simplerace_bots import builtin
from simplerace_cli.league.common import Folder, Reason, TeamName, opened
from simplerace_cli.league.standings import print_standings
from simplerace_cli.terminal import err, note, progress_bar, say, warn
from simplerace_errors import UserError
from simplerace_league import entries, schedule, teams
from simplerace_league.league import League
from simplerace_league.play.connected_teams import Desk
from simplerace_league.play.coordinator import Coordinator, Progress
from simplerace_league.standings import standings
from simplerace_server.clock import Clock, run_loop

LINE_SECONDS = 15  # between lines of progress, where there is no terminal for a bar


def run(folder: Folder) -> None:
    """Play what is due, and exit."""
    with opened(folder) as league:
        play_what_is_due(league)


def finals(folder: Folder) -> None:
    """Close the league, and play it to the end."""
    with opened(folder) as league:
        if not league.records().entries:
            raise UserError("nobody has entered yet; `simplerace league add` hands in a bot")
        schedule.due(league)  # a deadline that has passed is the time of the close
        schedule.close(league, league.now())
        play_what_is_due(league)


def play_what_is_due(league: League) -> None:
    run_loop(_play(league))
    records = league.records()
    print_standings(league)
    for team in records.teams.values():
        if problem := entries.update_problem(records, team):
            warn(f"{team.name}: {problem}.")


async def _play(league: League) -> None:
    desk = Desk(league, builtin.command, Clock(), takes_connections=False)
    began = last_line = time.monotonic()
    played, before = 0, Progress(0, [])
    with progress_bar() as bar:
        task = bar.add_task("Playing")

        def report(now: Progress) -> None:
            nonlocal played, before, last_line
            played += max(0, before.trials_left - now.trials_left)
            bar.update(task, completed=played, total=played + now.trials_left)
            if now.waiting_for and now.waiting_for != before.waiting_for:
                names = ", ".join(now.waiting_for)
                note(f"Waiting for {names} to connect to simplerace-server --league.")
            if played and not err.is_terminal and time.monotonic() - last_line > LINE_SECONDS:
                last_line = time.monotonic()
                minutes = (last_line - began) * now.trials_left / played / 60
                note(f"{now.trials_left:,} trials to go, about {minutes:.1f} min")
            before = now

        try:
            await Coordinator(league, builtin.command, desk).play_what_is_due(report)
        finally:
            await desk.close()


def stage(folder: Folder) -> None:
    """Give a token with which a browser can show the finals before they are published."""
    with opened(folder) as league:
        say(teams.issue_stage_token(league))
        note(
            "Sign in with it at /league/stage on the server's pages. An earlier one stops working."
        )


def publish(folder: Folder) -> None:
    """Make the closing results, seeds and replays public."""
    with opened(folder) as league:
        schedule.publish(league)
        say(f"Published. The closing seed was {league.records().seed:#x}.")
        for team in league.records().teams.values():
            if team.extension and team.extension > league.now():
                warn(
                    f"{team.name} may still hand in. A new version would replace its score, "
                    "on a fresh seed, and have no part in the finals."
                )


def disqualify(
    folder: Folder,
    team: TeamName,
    reason: Reason,
    undo: Annotated[bool, Option("--undo", help="Let the team back in.")] = False,
) -> None:
    """Take a team out of the ranking. Its results are kept."""
    with opened(folder) as league:
        found = teams.find_team(league, team)
        (teams.reinstate if undo else teams.disqualify)(league, found, reason)
        say(f"{found.name} is {'reinstated' if undo else 'disqualified'}.")
        if schedule.due(league):
            note("Some trials are due now. A running server plays them, or `league run`.")


def rejudge(
    folder: Folder,
    reason: Reason,
    team: Annotated[
        str | None, Argument(metavar="TEAM", help="With none, all, under today's league.toml.")
    ] = None,
) -> None:
    """Play a team's runs again. The earlier results are kept."""
    with opened(folder) as league:
        before = standings(league).champion
        schedule.rejudge(league, teams.find_team(league, team) if team else None, reason)
        play_what_is_due(league)
        if before and (after := standings(league).champion) != before:
            warn(f"the champion was {before}, and is now {after or 'undecided'}.")
        if edited := schedule.terms_edited_since_the_close(league):
            warn(
                f"the close fixed {', '.join(edited)} for all teams, so your edit had no effect. "
                "To apply it, rejudge with no team."
            )
        note("`simplerace league report` shows a team's earlier scores beside the new one.")


def reopen(folder: Folder, reason: Reason) -> None:
    """Undo a close that is not yet published. Its results are kept, and no longer count."""
    with opened(folder) as league:
        schedule.reopen(league, reason)
        say("The league is open again.")
