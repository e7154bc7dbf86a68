"""Playing a league from the terminal, and the commands that need no league or make one."""

import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simplerace_cli.league.folders import Folder, opened, with_service
from simplerace_cli.league.tables import print_ladder, print_standings
from simplerace_cli.terminal import GameName, err, note, progress_bar, say, warn
from simplerace_games import DEFAULT_GAME
from simplerace_games.game import counted
from simplerace_league import service
from simplerace_league.contest.phases import create
from simplerace_league.contest.results import standings
from simplerace_league.contest.verify import Confirmation
from simplerace_league.course.marks import course_warnings
from simplerace_league.course.own_view import course
from simplerace_league.ladder.views import ratings
from simplerace_league.next_year import USUAL_WEEKS, create_from
from simplerace_league.people.callers import ORGANISER
from simplerace_league.people.teams import list_teams
from simplerace_league.play.coordinator import TrialsLeft
from simplerace_league.settings import Settings
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from simplerace_protocol.records import parse_seed

LINE_SECONDS = 15  # between lines of progress, where there is no terminal for a bar


def init(
    folder: Folder,
    name: Annotated[
        str | None, Option(metavar="TEXT", help="The league's title, which its pages show.")
    ] = None,
    game: GameName = DEFAULT_GAME,
    seed: Annotated[
        str | None,
        Option(
            metavar="N",
            help="The seed of the closing trials. Give one only for an experiment that you want to "
            "repeat. By default it is random and secret.",
        ),
    ] = None,
    old: Annotated[
        Path | None,
        Option(
            "--from",
            metavar="OLD",
            help="Take the settings, benchmarks and staff of the league in this folder, and keep "
            "its entries for the search for copies. That league is not changed.",
        ),
    ] = None,
    shift_weeks: Annotated[
        int | None,
        Option(
            metavar="N",
            help=f"With --from, move every date by this many weeks. The default is {USUAL_WEEKS}.",
        ),
    ] = None,
) -> None:
    """Create a league in a new folder."""
    carried = []
    if old:
        if seed or game != DEFAULT_GAME:
            raise UserError("bad_arguments", "--from takes no --game or --seed", "leave them out")
        weeks = USUAL_WEEKS if shift_weeks is None else shift_weeks
        carried = create_from(old, folder, weeks, name).sentences
    elif shift_weeks is not None:
        raise UserError("bad_arguments", "--shift-weeks needs another option", "add --from")
    else:
        keys = {"name": name, "game": game}
        create(folder, Settings.parse(keys), parse_seed(seed) if seed else None)
    with opened(folder) as league:
        say(f"Made {folder}. Its settings are in {folder / 'league.toml'}.")
        for sentence in carried:
            say(sentence)
        say(f"Its times are in the zone {league.settings.timezone}; `timezone` changes that.")
        seed_hash = standings(league, ORGANISER).seed_hash
        say(f"Announce the hash of the closing seed now: {seed_hash}")


def run(folder: Folder) -> None:
    """Play all the trials that are due, and show the standings.

    You need this only if no server is running the league.
    """
    with opened(folder) as league:
        play_what_is_due(league)


def play_what_is_due(league: League) -> None:
    _play(league)
    print_standings(league, standings(league, ORGANISER))
    if league.settings.ladder.on:
        say("")
        print_ladder(league, ratings(league, ORGANISER))
    for team in list_teams(league, ORGANISER).teams:
        if team.update_problem:
            warn(f"{team.name}: {team.update_problem}.")
    for warning in course_warnings(league, ORGANISER):
        warn(warning)
    if due := [each.name for each in course(league, ORGANISER).milestones if each.is_due]:
        note(f"`simplerace league marks` shows the marks for {', '.join(due)}.")


def _play(league: League) -> None:
    began = last_line = time.monotonic()
    played, before = 0, TrialsLeft(0, [])
    with progress_bar() as bar:
        task = bar.add_task("Playing")

        def report(now: TrialsLeft) -> None:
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


def verify(
    out: Annotated[
        Path,
        Argument(metavar="OUT", help="The folder or zip that `simplerace league export` wrote."),
    ],
    seed_hash: Annotated[
        str | None,
        Option(
            metavar="HASH",
            help="The hash of the closing seed that the organiser announced before the close. The "
            "export must match it.",
        ),
    ] = None,
) -> None:
    """Check that the results in an export are genuine.

    It plays the recorded actions again, and confirms every score and the hash of the closing seed.
    """
    if seed_hash and not re.fullmatch("[0-9a-f]{64}", seed_hash := seed_hash.strip().lower()):
        raise UserError(
            "bad_hash", "--seed-hash takes 64 hexadecimal digits", "copy all of the hash"
        )
    with progress_bar() as bar:
        confirmed = service.verify(
            out, seed_hash, lambda runs, total: bar.track(runs, total, description="Replaying")
        )
    table = confirmed.standings
    scores = sum(row.score is not None for row in table.qualifying)
    finals = (
        counted(len(table.heats), "heat")
        if table.heats
        else counted(len(table.pairings), "pairing")
    )
    say(f"Confirmed: {counted(scores, 'closing score')}, {finals} and their ranks.")
    for line in _decisions(confirmed):
        say(line)
    say("This confirms results.json. The pages beside it are not checked.")
    say(f"The closing seed has the hash {table.seed_hash}")
    if not seed_hash:
        say("Compare that with the one announced before the close, or give it with --seed-hash.")


def _decisions(confirmed: Confirmation) -> Iterator[str]:
    """What the organiser decided cannot be derived, so a reader should see it."""
    decisions = confirmed.decisions
    yield f"The finals had {decisions.finalists} places."
    if ladder := decisions.ladder:
        chose = ", which chose the finalists" if ladder.chooses_finalists else ""
        yield f"The ratings of the ladder{chose} follow from its {len(ladder.runs)} matches."
    for each in decisions.disqualifications:
        when = f" at {each.time}" if each.time else ""
        undone = f", and reinstated at {each.undone}" if each.undone else ""
        yield f"{each.team} was disqualified{when}{undone}."
    for rejudge in decisions.rejudges:
        yield f"{rejudge.team or 'Every team'} was rejudged at {rejudge.time}."
    for team in confirmed.unchecked:
        yield f"Release 1.0.0 did not export what decides whether {team} belongs in the finals."
