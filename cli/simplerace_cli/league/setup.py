"""Making a league, and its teams and entries."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simplerace_bots import builtin
from simplerace_cli.league.common import (
    Folder,
    ForMilestone,
    Reason,
    TeamName,
    opened,
    with_service,
)
from simplerace_cli.terminal import GameName, note, print_csv, print_table, say, warn
from simplerace_errors import UserError
from simplerace_games import DEFAULT_GAME
from simplerace_league import commands, queries
from simplerace_league.commands import Bot
from simplerace_league.queries import ORGANISER, as_text, show_time
from simplerace_league.service import League, Service
from simplerace_league.settings import Settings, machine_zone, parse_deadline
from simplerace_protocol.messages import parse_seed
from simplerace_tools.practice.launching import files_to_hand_in

NewTeam = Annotated[bool, Option("--new-team", help="Make the team, though the roster lacks it.")]


def init(
    folder: Folder,
    name: Annotated[str | None, Option(metavar="TEXT", help="The league's title.")] = None,
    game: GameName = DEFAULT_GAME,
    seed: Annotated[
        str | None,
        Option(metavar="N", help="The closing seed, for a repeatable experiment. Else a secret."),
    ] = None,
) -> None:
    """Make a league's folder."""
    zone = machine_zone()
    keys = {"format": 2 if zone else 1, "name": name, "game": game, "timezone": zone}
    commands.create(folder, Settings.parse(keys), parse_seed(seed) if seed else None)
    with opened(folder) as league:
        say(f"Made {folder}. Its settings are in {folder / 'league.toml'}.")
        if league.settings.timezone:
            say(f"Its times are in the zone {league.settings.timezone}; `timezone` changes that.")
        else:
            note("Its times are in this machine's zone, until you set `timezone` in that file.")
        seed_hash = queries.standings(league, ORGANISER).seed_hash
        say(f"Announce the hash of the closing seed now: {seed_hash}")


def add(
    folder: Folder,
    team: TeamName,
    bot: Annotated[
        str,
        Argument(metavar="BOT", help="A .py file, weights, a folder, a zip or a built-in name."),
    ],
    new_team: NewTeam = False,
    benchmark: Annotated[
        bool,
        Option("--benchmark", help="A staff solution: it gets no rank, and goals may name it."),
    ] = False,
) -> None:
    """Hand in a version for a team. With no roster, a new name makes a new team."""
    with opened(folder) as league:
        received = league.now()
        found = _find_bot(league, bot)
        receipt = commands.add_entry(
            league, ORGANISER, team, found, received, new_team=new_team, benchmark=benchmark
        )
        if receipt.team_is_new:
            note(f"{receipt.team.name} is a new {'benchmark' if benchmark else 'team'}.")
        say(receipt.text)
        if receipt.team.chosen:
            warn("an earlier version was chosen, and still counts; `league choose` changes that.")


def _find_bot(league: League, bot: str) -> Bot:
    known = builtin.descriptions(league.game.name)
    if bot in known:
        builtin.command(league.game.name, bot)  # refuses one that cannot play here
        return Bot("builtin", bot)
    if not Path(bot).exists():
        raise UserError(f"{bot!r} is no file, folder or built-in bot; those are {', '.join(known)}")
    if league.folder.is_relative_to(Path(bot).resolve()):
        raise UserError(f"{bot} holds the league itself; give the bot's own folder")
    found = Bot.of_files(files_to_hand_in(Path(bot), league.game.name))
    with_service(league, Service.require_sandbox)
    return found


def teams(folder: Folder) -> None:
    """List the teams, and the version of each that counts."""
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
    revoke: Annotated[bool, Option("--revoke", help="Leave the team with no token.")] = False,
    new_team: NewTeam = False,
) -> None:
    """Give a team a new token. Its earlier one stops working."""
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


def alias(folder: Folder, team: TeamName, alias: Annotated[str, Argument(metavar="ALIAS")]) -> None:
    """Set the name under which the public sees a team."""
    with opened(folder) as league:
        commands.set_alias(league, ORGANISER, team, alias)
        say(f"The public sees {team} as {alias}.")


def extend(
    folder: Folder,
    team: TeamName,
    until: Annotated[
        str,
        Argument(metavar="UNTIL", help="2027-03-10 or 2027-03-10T17:00, in the league's zone."),
    ],
    milestone: ForMilestone = None,
    reason: Reason = "",
) -> None:
    """Give one team a later deadline, for the competition or for one milestone."""
    with opened(folder) as league:
        moment = parse_deadline(until, league.settings.zone)
        commands.extend(league, ORGANISER, team, moment, milestone, reason)
        what = f" for {milestone}" if milestone else ""
        say(f"{team} may hand in{what} until {show_time(moment, league.settings.zone)}.")
        if league.settings.milestones and not milestone:
            warn("this moves the deadline of no milestone; --milestone does that.")
        if moment < league.now() and not milestone:
            warn("that time has passed, so the team has no extension now.")


def choose(
    folder: Folder,
    team: TeamName,
    version: Annotated[
        int | None, Argument(metavar="VERSION", help="With none, the latest counts again.")
    ] = None,
    milestone: ForMilestone = None,
    reason: Reason = "",
) -> None:
    """Pick the version of a team that counts."""
    with opened(folder) as league:
        commands.choose_version(league, ORGANISER, team, version, milestone, reason)
        which = f"Version {version}" if version else "The latest version"
        say(f"{which} counts for {milestone}." if milestone else f"{which} counts.")
