"""Importing a class list."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from simplerace_league.operations import command, record
from simplerace_league.people.callers import Caller
from simplerace_league.people.class_list import MAX_BYTES, ClassList, Row, parse_class_list
from simplerace_league.people.columns import Choices
from simplerace_league.people.enrolment import Enrolment, enrol
from simplerace_league.people.names import TeamName
from simplerace_league.people.students import Student, recognise
from simplerace_league.sandbox import workbook
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError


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
        before = league.read.team_names(), league.people.students()
    return RosterImport(sheets, found, enrol(found.rows, *before, aliases=aliases), aliases, before)


@command("organiser")
def apply_roster(
    league: League, caller: Caller, planned: RosterImport, deliver: Callable[[dict[str, str]], None]
) -> RosterImport:
    now = league.read.team_names(), league.people.students()
    if now != planned.before:
        plan = enrol(planned.class_list.rows, *now, aliases=planned.aliases)
        planned = planned._replace(enrolment=plan, before=now)
    deliver(_store(league, caller, planned.enrolment))
    return planned


def _store(league: League, caller: Caller, plan: Enrolment) -> dict[str, str]:
    """Returns the token of each new team, and of each that a student has left."""
    people = league.people
    for team in plan.new_aliases:
        league.write.update_team(team.id, "alias", team.alias)
    ids, tokens = {}, {}
    for team in plan.new_teams:
        ids[team.id] = league.write.add_team(team.name, team.alias)
        tokens[team.name] = people.issue("token", caller, team=ids[team.id])
    listed = [each._replace(team=ids.get(each.team, each.team)) for each in plan.students]
    was_in = {each.number: each.team for each in people.students()}
    people.save_students(_with_returning(listed, people.dropped_students()), league.now())
    record(league, caller, "roster", students=len(listed), teams=len(plan.new_teams))
    moved = [each for each in listed if was_in.get(each.number, each.team) != each.team]
    names = {team.id: team.name for team in league.read.team_names()}
    for each in moved:
        record(
            league, caller, "move", each.team, about=each.number, name=names[was_in[each.number]]
        )
    for left in dict.fromkeys(was_in[each.number] for each in moved):
        people.end_team_token(left)  # which the student knows
        if people.students(left):
            tokens[names[left]] = people.issue("token", caller, team=left)
    return tokens


def _with_returning(listed: list[Student], dropped: list[Student]) -> list[Student]:
    """A dropped student who is listed again is the same person, and has their marks back."""
    newcomers = [
        Row(at, "", "", each.student_id, each.name, each.email)
        for at, each in enumerate(listed)
        if each.number is None
    ]
    found = {}
    with suppress(UserError):  # if it is not clear who they are, they begin anew
        found = recognise(newcomers, dropped)
    return [
        each._replace(number=found[at].number) if at in found else each
        for at, each in enumerate(listed)
    ]
