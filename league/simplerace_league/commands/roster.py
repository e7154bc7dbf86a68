"""Importing a class list."""

from collections.abc import Callable
from typing import NamedTuple

from simplerace_league.commands.history import record
from simplerace_league.people.callers import Caller, new_token, token_hash
from simplerace_league.people.class_list import MAX_BYTES, ClassList, parse_class_list
from simplerace_league.people.columns import Choices
from simplerace_league.people.roster import Enrolment, enrol
from simplerace_league.sandbox import workbook
from simplerace_league.store.folder import League


class RosterImport(NamedTuple):
    sheets: list[str]  # of a workbook: the one that was read, and then those left out
    class_list: ClassList
    enrolment: Enrolment


def import_roster(
    league: League,
    caller: Caller,
    data: bytes,
    deliver: Callable[[dict[str, str]], None],
    *,
    aliases: bool = False,
    columns: Choices = (),
    dry_run: bool = False,
) -> RosterImport:
    """If `deliver` cannot take the new tokens, nothing changes."""
    caller.require("organiser")
    sheets: list[str] = []
    # Reading may take seconds, so it comes before the transaction.
    if workbook.is_workbook(data) and len(data) <= MAX_BYTES:
        data, sheets = workbook.first_sheet(data)
    found = parse_class_list(data, columns)
    with league.db.writing():
        plan = enrol(found.rows, league.read.team_names(), league.read.students(), aliases=aliases)
        if not dry_run:
            deliver(_store(league, caller, plan))
    return RosterImport(sheets, found, plan)


def _store(league: League, caller: Caller, plan: Enrolment) -> dict[str, str]:
    """Returns the token of each new team."""
    for team in plan.new_aliases:
        league.write.update_team(team.id, "alias", team.alias)
    ids, tokens = {}, {}
    for team in plan.new_teams:
        ids[team.id] = league.write.add_team(team.name, team.alias)
        tokens[team.name] = new_token()
        league.write.update_team(ids[team.id], "token_hash", token_hash(tokens[team.name]))
    now_in = {each.number: each.team for each in plan.students}
    leaving = (
        each for each in league.read.students() if now_in.get(each.number, each.team) != each.team
    )
    league.write.note_leaving(leaving, league.now())
    league.write.save_students(
        student._replace(team=ids.get(student.team, student.team)) for student in plan.students
    )
    what = f"roster imported; students: {len(plan.students)}, new teams: {len(tokens)}"
    record(league, caller, "import_roster", what)
    return tokens
