"""The entries of earlier leagues, which a league keeps only for the search for copies."""

from typing import Annotated

from simplerace_games.game import counted
from simplerace_league.operations import Confirm, Group, Help, Said, ask_first, operation, record
from simplerace_league.people.callers import Caller
from simplerace_league.people.erasure import erase_earlier_teams, kept_earlier_teams
from simplerace_league.people.leaving import finish_erasing
from simplerace_league.people.mentions import Mentions, gives_away, spellings
from simplerace_league.records import Team
from simplerace_league.store.folder import League
from simplerace_league.times import local_time
from simplerace_protocol.errors import UserError


def names_in_later_leagues(league: League, teams: list[Team]) -> dict[int, str]:
    """Name each team so that staff can find it here, with nothing of a student's name.

    The year tells two leagues of the same title apart.
    """
    people, settings = league.people, league.settings
    students = [*people.students(), *people.dropped_students(), *people.former_details()]
    the_class, ever_in = Mentions(spellings(students)), people.teams_of_students()

    def name_of(team: Team) -> str:
        members = [each for each in students if team.id in ever_in.get(each.number, ())]
        # A removed team has lost its alias, and goes by its private name.
        is_private = team.is_removed or gives_away(team.alias, members, the_class)
        year = local_time(team.versions[-1].received, settings.zone).year
        alias = f"Team no. {team.id}" if is_private else team.alias
        return f"{alias} ({settings.name}, {year})"

    return {team.id: team.name if team.is_earlier else name_of(team) for team in teams}


@operation("erase-earlier", "slow change", Group.FILES, "organiser")
def erase_earlier(
    league: League,
    caller: Caller,
    name: Annotated[
        str | None, Help("The earlier team's alias, or its whole name in a report.", "ALIAS")
    ] = None,
    *,
    everyone: Annotated[bool, Help("Erase those of every earlier team.", flag="--all")] = False,
    confirm: Confirm = False,
) -> Said:
    """Erase entries that were kept from an earlier league.

    Erasing a student in that league does not reach the code that this one keeps to find copies.
    """
    if everyone == (name is not None):
        remedy = "name one earlier team, or ask for all, but not both"
        raise UserError("bad_arguments", "it is not clear what to erase", remedy, field="name")
    finish_erasing(league, caller)
    with league.db.writing():
        teams = kept_earlier_teams(league)
        if name is not None:
            teams = _earlier_named(teams, name)
        if not teams:
            return Said(["This league keeps no entries of earlier leagues."])
        whose = ", ".join(each.name for each in teams) if name else counted(len(teams), "team")
        ask_first(confirm, f"This erases the earlier entries of {whose}, and cannot be undone.")
        erase_earlier_teams(league, teams)
        record(league, caller, "erase_earlier", teams=len(teams))
        league.write.set_metadata("must_purge", True)
    finish_erasing(league, caller)
    return Said([f"The earlier entries of {whose} are erased."])


def _earlier_named(teams: list[Team], name: str) -> list[Team]:
    wanted = " ".join(name.split()).casefold()
    found = [each for each in teams if f"{each.name.casefold()} (".startswith(f"{wanted} (")]
    if not found:
        known = ", ".join(each.name for each in teams) or "none"
        cause = f"no earlier team is called {name!r:.80}"
        raise UserError("no_such_team", cause, f"the league keeps {known:.10000}", field="name")
    return found
