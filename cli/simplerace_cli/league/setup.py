"""Making a league, handing in for a team, and deciding which of its versions counts."""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from simplerace_cli.league.common import (
    Folder,
    ForMilestone,
    NewTeam,
    Reason,
    TeamName,
    Yes,
    confirmed,
)
from simplerace_cli.league.folders import find_entry, opened
from simplerace_cli.terminal import GameName, LateFor, NotLate, late_milestones, note, say, warn
from simplerace_games import DEFAULT_GAME
from simplerace_league import commands, queries
from simplerace_league.queries import ORGANISER
from simplerace_league.settings import Settings, parse_deadline
from simplerace_protocol.messages import parse_seed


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
) -> None:
    """Create a league in a new folder."""
    keys = {"name": name, "game": game}
    commands.create(folder, Settings.parse(keys), parse_seed(seed) if seed else None)
    with opened(folder) as league:
        say(f"Made {folder}. Its settings are in {folder / 'league.toml'}.")
        say(f"Its times are in the zone {league.settings.timezone}; `timezone` changes that.")
        seed_hash = queries.standings(league, ORGANISER).seed_hash
        say(f"Announce the hash of the closing seed now: {seed_hash}")


def add(
    folder: Folder,
    team: TeamName,
    bot: Annotated[
        str,
        Argument(
            metavar="BOT",
            help="The bot: a .py file, a folder, a zip, a weights file or the name of a built-in "
            "bot.",
        ),
    ],
    new_team: NewTeam = False,
    benchmark: Annotated[
        bool,
        Option(
            "--benchmark",
            help="Add it as a staff solution. It appears in the standings with no rank, and a "
            "milestone's goals can name it.",
        ),
    ] = False,
    late_for: LateFor = None,
    not_late: NotLate = False,
) -> None:
    """Hand in a bot for a team.

    If you have not imported a class list, an unknown name creates a new team.
    """
    with opened(folder) as league:
        received = league.now()
        found = find_entry(league, bot)
        receipt = commands.add_entry(
            league,
            ORGANISER,
            team,
            found,
            received,
            new_team=new_team,
            benchmark=benchmark,
            late_for=late_milestones(late_for, not_late),
        )
        if receipt.team_is_new:
            note(f"{receipt.team.name} is a new {'benchmark' if benchmark else 'team'}.")
        say(receipt.text)
        if receipt.team.chosen:
            warn("an earlier version was chosen, and still counts; `league choose` changes that.")


def extend(
    folder: Folder,
    team: TeamName,
    until: Annotated[
        str,
        Argument(
            metavar="UNTIL",
            help="The new deadline, such as 2027-03-10 or 2027-03-10T17:00, in the league's time "
            "zone.",
        ),
    ],
    milestone: ForMilestone = None,
    reason: Reason = "",
    yes: Yes = False,
) -> None:
    """Give one team a later deadline.

    This moves the deadline of the competition, or with --milestone that of one milestone.
    """
    with opened(folder) as league:
        moment = parse_deadline(until, league.settings.zone)
        confirmed(partial(commands.extend, league, ORGANISER, team, moment, milestone, reason), yes)


def choose(
    folder: Folder,
    team: TeamName,
    version: Annotated[
        int | None,
        Argument(
            metavar="VERSION",
            help="The version's number. Leave it out to make the latest version count again.",
        ),
    ] = None,
    milestone: ForMilestone = None,
    reason: Reason = "",
) -> None:
    """Choose which of a team's versions counts."""
    with opened(folder) as league:
        say("\n".join(commands.choose_version(league, ORGANISER, team, version, milestone, reason)))
