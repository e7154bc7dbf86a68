"""What a class list changes: new teams, public names, and who is in which team."""

import secrets
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from simplerace_errors import UserError
from simplerace_league.people.class_list import Row
from simplerace_league.people.names import TeamName, by_name, check_unique, clean_name, much_like

MOST_COMPARED = 500  # names, each with all others
CLASHES_NAMED = 10
_COLOURS = "amber azure coral crimson golden indigo ivory jade olive scarlet silver violet"
_ANIMALS = "badger falcon gecko heron ibex jaguar lynx marten otter panda raven tiger"


class Student(NamedTuple):
    number: int | None  # in the database; None until the student is stored
    team: int
    student_id: str
    name: str
    email: str

    @property
    def key(self) -> str:
        """What tells this student from others."""
        return (self.student_id or self.email or self.name).casefold()


class Enrolment(NamedTuple):
    new_teams: list[TeamName]  # with ids below zero, until they are stored
    new_aliases: list[TeamName]
    students: list[Student]  # those on the list
    notes: list[str]  # for the teacher


def enrol(
    rows: Sequence[Row], teams: Sequence[TeamName], students: Sequence[Student], *, aliases: bool
) -> Enrolment:
    """Importing a list again updates it, and drops nobody.

    A student with no group is a team of one. A team that is named after one of its students gets
    a made-up alias, and with `aliases` every new team does.
    """
    rows = _without_repeats(rows)
    before = {student.key: student for student in students}
    members: dict[str, list[Row]] = {}
    spelling: dict[str, str] = {}
    for name, row in zip(_team_names(rows, teams, before), rows, strict=True):
        members.setdefault(spelling.setdefault(name.casefold(), name), []).append(row)

    known = by_name(teams)
    taken = {*known, *spelling, *(row.alias.casefold() for row in rows)}
    plan = Enrolment([], [], [], [])
    team_of: dict[int, int] = {}  # by line
    for name, group in members.items():
        given = {row.alias for row in group} - {""}
        if len(given) > 1:
            raise UserError(f"the roster gives {name} several aliases; keep one")
        team = known.get(name.casefold())
        alias = clean_name(next(iter(given), team.alias if team else name))
        if not given and ((aliases and not team) or any(_reveals(alias, row) for row in group)):
            alias = _made_up_alias(taken)
        if team is None:
            team = TeamName(-1 - len(plan.new_teams), name, alias)
            plan.new_teams.append(team)
        elif alias != team.alias:
            plan.new_aliases.append(team._replace(alias=alias))
        team_of |= {row.line: team.id for row in group}
    after = {team.id: team for team in (*teams, *plan.new_aliases, *plan.new_teams)}
    check_unique(list(after.values()))
    for row in rows:
        if row.student:
            number = before[row.student].number if row.student in before else None
            plan.students.append(
                Student(number, team_of[row.line], row.student_id, row.name, row.email)
            )
    plan.notes.extend(_changes(before, plan.students, after) + _look_alikes(rows))
    count = len(before.keys() | {student.key for student in plan.students})
    plan.notes.append(f"Students in all: {count}. New teams: {len(plan.new_teams)}.")
    return plan


def team_meant(name: str, teams: Sequence[TeamName], students: Sequence[Student]) -> str | None:
    """The team with a student of this name, or with a name much like it."""
    names = {team.id: team.name for team in teams}
    team_of = {student.name: names[student.team] for student in students}
    team_of |= {team.name: team.name for team in teams}
    close = much_like(name, team_of, cutoff=0.7)
    return team_of[close] if close else None


def _changes(
    before: dict[str, Student], students: Sequence[Student], teams: dict[int, TeamName]
) -> list[str]:
    """What an import does to those who were there already."""
    listed = {student.key: student for student in students}
    after = before | listed
    moved = [
        f"Student {key} moved from {teams[student.team].name} to {teams[after[key].team].name}."
        for key, student in before.items()
        if after[key].team != student.team
    ]
    left = {each.team for each in before.values()} - {each.team for each in after.values()}
    emptied = [
        f"{name} has no students now; `league token --revoke` stops it handing in."
        for name in sorted(teams[team].name for team in left)
    ]
    kept = [
        f"Student {key} is not on this list, and stays in {teams[student.team].name}."
        for key, student in before.items()
        if key not in listed and len(listed) > len(before) / 2  # not a list of a few newcomers
    ]
    return moved + emptied + kept


def _look_alikes(rows: Sequence[Row]) -> list[str]:
    """Groups whose names differ by a slip of the hand."""
    names = [*{row.team.casefold(): row.team for row in rows if row.team}.values()][:MOST_COMPARED]
    return [
        f"{close} and {name} are two teams; if that is a typo, "
        "correct the list and import it again."
        for at, name in enumerate(names)
        if (close := much_like(name, names[:at], cutoff=0.9))
    ]


def _without_repeats(rows: Sequence[Row]) -> list[Row]:
    seen: dict[object, Row] = {}
    clashes = []
    for row in rows:
        first = seen.setdefault(row.student or row.line, row)
        # With only a name, two equal rows could be two people.
        differs = str(first[1:]).casefold() != str(row[1:]).casefold()
        if first is not row and (differs or not (row.student_id or row.email)):
            groups = f" (in {first.team or 'no team'} and {row.team or 'no team'})"
            clashes.append(
                f"lines {first.line} and {row.line} are both {row.student!r}"
                + groups * (first.team != row.team)
            )
    if clashes:
        more = f" (of {len(clashes)} such pairs)" * (len(clashes) > CLASHES_NAMED)
        raise UserError(
            f"in the roster, {', '.join(clashes[:CLASHES_NAMED])}{more}; "
            "remove one of each pair, or give each student an ID of their own"
        )
    return list(seen.values())


def _team_names(
    rows: Sequence[Row], teams: Sequence[TeamName], students: dict[str, Student]
) -> list[str]:
    existing, known = {team.id: team for team in teams}, by_name(teams)
    uses = Counter((row.team or row.name).casefold() for row in rows)
    taken = {student.team for student in students.values()}
    names = []
    for row in rows:
        name = row.team
        if not name and row.student in students:
            name = existing[students[row.student].team].name
        elif not name:
            name = row.name or row.student_id or row.email
            number = row.student_id or row.email
            # A team of this name with no students is theirs: they entered before the list came.
            is_anothers = name.casefold() in known and known[name.casefold()].id in taken
            if row.name and number and (uses[name.casefold()] > 1 or is_anothers):
                name = f"{name} ({number})"
        try:
            names.append(clean_name(name))
        except UserError as error:
            raise UserError(f"on line {row.line} of the roster, {error}") from None
    return names


def _reveals(alias: str, row: Row) -> bool:
    own_team = f"{row.name} ({row.student_id or row.email})"
    private = (row.name, row.student_id, row.email, own_team)
    return alias.casefold() in (each.casefold() for each in private)


def _made_up_alias(taken: set[str]) -> str:
    while True:
        words = (secrets.choice(each.split()) for each in (_COLOURS, _ANIMALS))
        alias = f"{'-'.join(words)}-{secrets.randbelow(900) + 100}"
        if alias not in taken:
            taken.add(alias)
            return alias
