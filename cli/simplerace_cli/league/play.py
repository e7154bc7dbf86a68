"""Playing a league, and the decisions that make it play again."""

import time
from typing import Annotated

from typer import Argument, Option

from simplerace_cli.league.common import Folder, ForMilestone, Reason, TeamName
from simplerace_cli.league.folders import opened, with_service
from simplerace_cli.league.ladder import print_ladder
from simplerace_cli.league.standings import print_standings
from simplerace_cli.terminal import err, note, progress_bar, say, warn
from simplerace_league import commands, queries
from simplerace_league.queries import ORGANISER
from simplerace_league.service import League, Progress
from simplerace_protocol.errors import UserError

LINE_SECONDS = 15  # between lines of progress, where there is no terminal for a bar


def run(folder: Folder) -> None:
    """Play all the trials that are due, and show the standings.

    You need this only if no server is running the league.
    """
    with opened(folder) as league:
        play_what_is_due(league)


def finals(folder: Folder) -> None:
    """Close the league, and play the closing trials and finals."""
    with opened(folder) as league:
        if not any(team.versions for team in queries.teams(league, ORGANISER)):
            raise UserError(
                "tbd", "nobody has entered yet", "`simplerace league add` hands in a bot"
            )
        commands.close(league, ORGANISER)
        play_what_is_due(league)


def play_what_is_due(league: League) -> None:
    _play(league)
    print_standings(league)
    if not (ladder := queries.ladder(league, ORGANISER)).why_absent:
        say("")
        print_ladder(ladder)
    for team in queries.teams(league, ORGANISER):
        if team.update_problem:
            warn(f"{team.name}: {team.update_problem}.")
    for warning in queries.course_warnings(league, ORGANISER):
        warn(warning)
    if due := [each.name for each in queries.course(league, ORGANISER).milestones if each.is_due]:
        note(f"`simplerace league marks` shows the marks for {', '.join(due)}.")


def _play(league: League) -> None:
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

        with_service(league, lambda service: service.play_what_is_due(report))


def stage(folder: Folder) -> None:
    """Print a token for showing the finals to an audience.

    With it, a browser can show the finals at /league/stage before they are published.
    """
    with opened(folder) as league:
        say(commands.issue_stage_token(league, ORGANISER))
        note(
            "Sign in with it at /league/stage on the server's pages. An earlier one stops working."
        )


def publish(folder: Folder) -> None:
    """Make the closing results, seeds and replays public."""
    with opened(folder) as league:
        commands.publish(league, ORGANISER)
        say(f"Published. The closing seed was {queries.standings(league, ORGANISER).seed}.")
        for team in queries.teams(league, ORGANISER):
            if team.extension and team.extension > league.now():
                warn(
                    f"{team.name} may still hand in. A new version would replace its score, "
                    "on a fresh seed, and have no part in the finals."
                )


def disqualify(
    folder: Folder,
    team: TeamName,
    reason: Reason,
    undo: Annotated[
        bool, Option("--undo", help="Put a disqualified team back into the ranking.")
    ] = False,
) -> None:
    """Take a team out of the ranking.

    Its results are kept.
    """
    with opened(folder) as league:
        found = (commands.reinstate if undo else commands.disqualify)(
            league, ORGANISER, team, reason
        )
        say(f"{found.name} is {'reinstated' if undo else 'disqualified'}.")
        due = queries.due(league, ORGANISER)
        if due.runs or due.must_advance or due.new_matches:
            note("Some trials are due now. If no server is running, play them with `league run`.")


def rejudge(
    folder: Folder,
    reason: Reason,
    team: Annotated[
        str | None,
        Argument(
            metavar="TEAM",
            help="The team's name or alias. Leave it out to rejudge all teams, with the settings "
            "that league.toml has now.",
        ),
    ] = None,
    milestone: ForMilestone = None,
) -> None:
    """Play one team's trials again, or those of all teams.

    The earlier results are kept, but no longer count.
    """
    with opened(folder) as league:
        before = queries.standings(league, ORGANISER).champion
        commands.rejudge(league, ORGANISER, team, reason, milestone)
        play_what_is_due(league)
        if before and (after := queries.standings(league, ORGANISER).champion) != before:
            warn(f"the champion was {before}, and is now {after or 'undecided'}.")
        if edited := queries.settings_edited_since_the_close(league, ORGANISER):
            warn(
                f"the close fixed {', '.join(edited)} for all teams, so your edit had no effect. "
                "To apply it, rejudge with no team."
            )
        note("`simplerace league report` shows a team's earlier scores beside the new one.")


def reopen(folder: Folder, reason: Reason) -> None:
    """Open a closed league again.

    This works only until the league is published. The results of the close are kept, but no longer
    count. The league draws a new closing seed, whose hash you must announce.
    """
    with opened(folder) as league:
        seed_hash = commands.reopen(league, ORGANISER, reason)
        say("The league is open again, with a new closing seed.")
        say(f"Announce its hash now, in place of the old one: {seed_hash}")
