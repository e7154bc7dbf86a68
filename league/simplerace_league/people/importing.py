"""Importing a class list."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from simplerace_league.operations import command, record
from simplerace_league.people.callers import Caller
from simplerace_league.people.class_list import MAX_BYTES, ClassList, parse_class_list
from simplerace_league.people.columns import Choices
from simplerace_league.people.enrolment import Enrolment, enrol
from simplerace_league.people.names import TeamName
from simplerace_league.people.students import Student
from simplerace_league.people.teams import give_new_token
from simplerace_league.sandbox import workbook
from simplerace_league.store.folder import League


class RosterImport(NamedTuple):
    sheets: list[str]  # of a workbook: the one that was read, and then those left out
    class_list: ClassList
    enrolment: Enrolment
    aliases: bool
    before: tuple[list[TeamName], list[Student]]  # what the enrolment was planned against

    def sentences(self) -> Iterator[str]:
        found, plan = self.class_list, self.enrolment
        if self.sheets[1:]:
            yield f"Read the sheet {self.sheets[0]}, and left out {', '.join(self.sheets[1:])}."
        for field, headings in found.taken.items():
            yield f"Column for {field}: {' + '.join(headings)}"
        if found.left_out:
            yield f"Columns left out: {', '.join(found.left_out)}"
        if found.skipped:
            lines = ", ".join(map(str, found.skipped))
            yield f"Lines left out, as they hold no real student: {lines}"
        yield f"Students on this list: {len(plan.students)}. Teams on this list: {len(plan.teams)}."
        yield from plan.notes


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
    planned = plan_roster(league, caller, data, aliases=aliases, columns=columns)
    return planned if dry_run else apply_roster(league, caller, planned, deliver)


def plan_roster(
    league: League, caller: Caller, data: bytes, *, aliases: bool = False, columns: Choices = ()
) -> RosterImport:
    """It may take seconds, and changes nothing, so it need not hold up the other commands."""
    caller.require("organiser")
    sheets: list[str] = []
    if workbook.is_workbook(data) and len(data) <= MAX_BYTES:
        data, sheets = workbook.first_sheet(data)
    found = parse_class_list(data, columns)
    with league.db.reading():
        before = league.read.team_names(), league.read.students()
    return RosterImport(sheets, found, enrol(found.rows, *before, aliases=aliases), aliases, before)


@command("organiser")
def apply_roster(
    league: League, caller: Caller, planned: RosterImport, deliver: Callable[[dict[str, str]], None]
) -> RosterImport:
    now = league.read.team_names(), league.read.students()
    if now != planned.before:
        plan = enrol(planned.class_list.rows, *now, aliases=planned.aliases)
        planned = planned._replace(enrolment=plan, before=now)
    deliver(_store(league, caller, planned.enrolment))
    return planned


def _store(league: League, caller: Caller, plan: Enrolment) -> dict[str, str]:
    """Returns the token of each new team."""
    for team in plan.new_aliases:
        league.write.update_team(team.id, "alias", team.alias)
    ids, tokens = {}, {}
    for team in plan.new_teams:
        ids[team.id] = league.write.add_team(team.name, team.alias)
        tokens[team.name] = give_new_token(league, ids[team.id])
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
