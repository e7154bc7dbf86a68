"""Making a league, and its teams and entries."""

import csv
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simplerace_bots import builtin
from simplerace_cli.launching import files_to_hand_in
from simplerace_cli.league.common import Folder, TeamName, opened
from simplerace_cli.practice import GameName
from simplerace_cli.terminal import note, print_table, say, warn
from simplerace_errors import UserError
from simplerace_games import DEFAULT_GAME
from simplerace_league import entries, roster
from simplerace_league import teams as registry
from simplerace_league.league import League, create
from simplerace_league.play.jobs import host_of
from simplerace_league.records import Team, seed_hash
from simplerace_league.sandbox import probe
from simplerace_league.settings import Settings, parse_moment
from simplerace_league.spreadsheet import as_text
from simplerace_protocol.messages import parse_seed
from simplerace_server.clock import run_loop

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
    create(folder, Settings.parse({"name": name, "game": game}), parse_seed(seed) if seed else None)
    with opened(folder) as league:
        say(f"Made {folder}. Its settings are in {folder / 'league.toml'}.")
        say(f"Announce the hash of the closing seed now: {seed_hash(league.records().seed)}")


def add(
    folder: Folder,
    team: TeamName,
    bot: Annotated[
        str,
        Argument(metavar="BOT", help="A .py file, weights, a folder, a zip or a built-in name."),
    ],
    new_team: NewTeam = False,
) -> None:
    """Hand in a version for a team. With no roster, a new name makes a new team."""
    with opened(folder) as league:
        received, packed = league.now(), None
        if bot not in builtin.descriptions(league.game.name):
            if not Path(bot).exists():
                known = ", ".join(builtin.descriptions(league.game.name))
                raise UserError(f"{bot!r} is no file, folder or built-in bot; those are {known}")
            if league.folder.is_relative_to(Path(bot).resolve()):
                raise UserError(f"{bot} holds the league itself; give the bot's own folder")
            packed = entries.pack(files_to_hand_in(Path(bot), league.game.name))
            if problem := run_loop(probe.sandbox_problem(host_of(league))):
                raise UserError(problem)
        else:
            builtin.command(league.game.name, bot)  # refuses one that cannot play here
        with league.transaction():
            found = _find_or_add(league, team, new_team, is_builtin=not packed)
            if packed:
                entry = entries.hand_in(league, found, *packed, received)
            else:
                entry = entries.add_version(league, found, "builtin", bot, 0, received)
        say(entries.receipt(found, entry))
        if found.chosen:
            warn("an earlier version was chosen, and still counts; `league choose` changes that.")


def _find_or_add(league: League, name: str, surely_new: bool, *, is_builtin: bool = False) -> Team:
    """With a roster, an unknown name is more likely a slip, unless it is for a bot of ours."""
    known, key = registry.teams_by_name(league), registry.clean_name(name).casefold()
    if key in known:
        return known[key]
    if not surely_new and roster.placements(league):
        meant = roster.team_meant(league, name)
        if meant or not is_builtin:
            advice = f"write {meant}" if meant else "`league teams` lists the teams"
            raise UserError(f"{name} is not on the roster; {advice}, or add --new-team")
    note(f"{name} is a new team.")
    return registry.add_teams(league, {name: name})[0]


def teams(folder: Folder) -> None:
    """List the teams, and the version of each that counts."""
    with opened(folder) as league:
        records, rows = league.records(), []
        for team in records.teams.values():
            entry, versions = records.standing(team), records.versions[team.id]
            remarks = [
                "no token" if not team.token_hash else "",
                "chosen" if team.chosen else "",
                f"until {registry.show_time(team.extension)}" if team.extension else "",
                f"disqualified: {team.disqualified}" if team.disqualified is not None else "",
                "its latest version failed" if entries.update_problem(records, team) else "",
            ]
            remark = "; ".join(filter(None, remarks))
            rows.append([team.name, team.alias, remark, len(versions), entry and entry.version])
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
            registry.revoke_token(league, registry.find_team(league, team))
            say(f"{team} has no token now.")
            return
        with league.transaction():
            found = _find_or_add(league, team, new_team)
            issued = registry.issue_token(league, found)
        print_tokens({found.name: issued})


def print_tokens(tokens: dict[str, str]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows([("team", "token"), *((as_text(name), each) for name, each in tokens.items())])
    if tokens:
        note("Tokens are shown just this once. `simplerace league token` replaces a lost one.")


def alias(folder: Folder, team: TeamName, alias: Annotated[str, Argument(metavar="ALIAS")]) -> None:
    """Set the name under which the public sees a team."""
    with opened(folder) as league:
        registry.set_alias(league, registry.find_team(league, team), alias)
        say(f"The public sees {team} as {alias}.")


def extend(
    folder: Folder,
    team: TeamName,
    until: Annotated[
        str,
        Argument(metavar="UNTIL", help="Such as 2027-03-10T17:00, in this machine's time zone."),
    ],
) -> None:
    """Give one team a later deadline."""
    with opened(folder) as league:
        moment = parse_moment(until).timestamp()
        registry.extend(league, registry.find_team(league, team), moment)
        say(f"{team} may hand in until {registry.show_time(moment)}.")
        if moment < league.now():
            warn("that time has passed, so the team has no extension now.")


def choose(
    folder: Folder,
    team: TeamName,
    version: Annotated[
        int | None, Argument(metavar="VERSION", help="With none, the latest counts again.")
    ] = None,
) -> None:
    """Pick the version of a team that counts."""
    with opened(folder) as league:
        registry.choose_version(league, registry.find_team(league, team), version)
        say(f"Version {version} counts." if version else "The latest version counts.")
