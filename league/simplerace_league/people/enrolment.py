"""What a class list changes: new teams, public names, and who is in which team."""

import secrets
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from simplerace_league.people.class_list import Row
from simplerace_league.people.columns import plain
from simplerace_league.people.mentions import Mentions, gives_away, spellings
from simplerace_league.people.names import TeamName, by_name, check_unique, clean_name, closest_name
from simplerace_league.people.students import (
    Student,
    namesakes,
    recognise,
    updated,
    without_repeats,
)
from simplerace_protocol.errors import Advice, UserError

MAX_COMPARED = 500  # names, each with all others
_COLOURS = "amber azure coral crimson golden indigo ivory jade olive scarlet silver violet"
_ANIMALS = "badger falcon gecko heron ibex jaguar lynx marten otter panda raven tiger"


class Enrolment(NamedTuple):
    new_teams: list[TeamName]  # with ids below zero, until they are stored
    new_aliases: list[TeamName]
    students: list[Student]  # those on the list
    teams: set[int]  # those on the list
    notes: list[str]  # for the teacher


def enrol(
    rows: Sequence[Row],
    teams: Sequence[TeamName],
    students: Sequence[Student],
    *,
    aliases: bool,
    recognised: dict[int, Student] | None = None,
) -> Enrolment:
    """Plan what a class list changes. Importing a list again updates it, and drops nobody.

    A student with no group is a team of one. A team that is named after one of its students gets
    a made-up alias, and with `aliases` every new team does. A list that tells its students apart
    by itself gives the `recognised` student of each line, and says itself who is absent.
    """
    rows = without_repeats(rows) if recognised is None else rows
    before = recognise(rows, students) if recognised is None else recognised
    # With what is stored too, so that no alias gives away a name that this list lacks.
    merged = {row.line: updated(before[row.line], row, 0) for row in rows if row.line in before}
    rows = [_with_details(row, merged[row.line]) if row.line in merged else row for row in rows]
    the_class = Mentions(spellings([*students, *map(_as_student, rows)]))
    members: dict[str, list[Row]] = {}
    spelling: dict[str, str] = {}
    for name, row in zip(_team_names(rows, teams, students, before), rows, strict=True):
        members.setdefault(spelling.setdefault(name.casefold(), name), []).append(row)

    known = by_name(teams)
    taken = {*known, *spelling, *(row.alias.casefold() for row in rows)}
    plan = Enrolment(new_teams=[], new_aliases=[], students=[], teams=set(), notes=[])
    team_of: dict[int, int] = {}  # by line
    for name, group in members.items():
        given = {row.alias for row in group} - {""}
        if len(given) > 1:
            raise UserError(
                "several_aliases", f"the class list gives {name} several aliases", "keep one"
            )
        team = known.get(name.casefold())
        alias = clean_name(next(iter(given), team.alias if team else name))
        if not given and _needs_alias(alias, team, group, before, the_class, aliases=aliases):
            alias = made_up_alias(taken)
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
            number = before[row.line].number if row.line in before else None
            plan.students.append(
                Student(number, team_of[row.line], row.student_id, row.name, row.email)
            )
    plan.teams.update(team_of.values())
    newcomers = [row for row in rows if row.student and row.line not in before]
    found = set(before.values())
    absent = [student for student in students if student not in found]
    plan.notes.extend(_changes(students, plan.students, after))
    if recognised is None:
        plan.notes.extend(_kept(students, plan.students, after) + _look_alikes(rows))
    plan.notes.extend(namesakes(newcomers, absent, len(plan.students)))
    lacking = [str(row.line) for row in rows if row.student and not row.student_id]
    if recognised is None and 0 < len(lacking) < len(plan.students):
        plan.notes.append(f"Lines whose student has no ID: {', '.join(lacking)}.")
    count = len(students) + len(newcomers)
    plan.notes.append(f"Students in all: {count}. New teams: {len(plan.new_teams)}.")
    return plan


def _as_student(row: Row) -> Student:
    return Student(None, 0, row.student_id, row.name, row.email)


def _with_details(row: Row, student: Student) -> Row:
    return row._replace(student_id=student.student_id, name=student.name, email=student.email)


def _needs_alias(
    alias: str,
    team: TeamName | None,
    group: Sequence[Row],
    before: dict[int, Student],
    the_class: Mentions,
    *,
    aliases: bool,
) -> bool:
    if team is None or team.alias == team.name:
        return (aliases and not team) or gives_away(alias, map(_as_student, group), the_class)
    # Someone chose this alias, so it is checked only against those who join.
    joining = (row for row in group if row.line not in before or before[row.line].team != team.id)
    return gives_away(alias, map(_as_student, joining))


def suggested_team(name: str, teams: Sequence[TeamName], students: Sequence[Student]) -> str | None:
    """The team with a student of this name, or with a name much like it."""
    names = {team.id: team.name for team in teams}
    team_of = {student.name: names[student.team] for student in students}
    team_of |= {team.name: team.name for team in teams}
    close = closest_name(name, team_of, cutoff=0.7)
    return team_of[close] if close else None


def _changes(
    stored: Sequence[Student], students: Sequence[Student], teams: dict[int, TeamName]
) -> list[str]:
    """What an import does to those who were there already."""
    before = {student.number: student for student in stored}
    listed = {student.number: student for student in students if student.number is not None}
    after = before | listed
    corrected = [
        f"Student {student.key} now has the {what} {new}, in place of {old}."
        for number, student in before.items()
        for what, old, new in (
            ("ID", student.student_id, after[number].student_id),
            ("name", student.name, after[number].name),
            ("email", student.email, after[number].email),
        )
        if old and old != new
    ]
    moved = [
        f"Student {student.key} moved from {teams[student.team].name} "
        f"to {teams[after[key].team].name}."
        for key, student in before.items()
        if after[key].team != student.team
    ]
    left = {each.team for each in before.values()} - {
        each.team for each in (*after.values(), *students)
    }
    emptied = [
        f"{name} has no students now, and so no token."
        for name in sorted(teams[team].name for team in left)
    ]
    remaining = {each.team for each in (*after.values(), *students)}
    deserted = {each.team for key, each in before.items() if after[key].team != each.team}
    new_tokens = [
        f"A student has left {name}, so its token is replaced. Give the team the new one."
        for name in sorted(teams[team].name for team in deserted & remaining)
    ]
    return corrected + moved + emptied + new_tokens


def _kept(
    stored: Sequence[Student], students: Sequence[Student], teams: dict[int, TeamName]
) -> list[str]:
    if len(students) <= len(stored) / 2:  # a list of a few newcomers
        return []
    listed = {student.number for student in students}
    return [
        f"Student {student.key} is not on this list, and stays in {teams[student.team].name}."
        for student in stored
        if student.number not in listed
    ]


def _look_alikes(rows: Sequence[Row]) -> list[str]:
    """Note the groups whose names differ by a slip of the hand."""
    names = [*{row.team.casefold(): row.team for row in rows if row.team}.values()][:MAX_COMPARED]
    first = {plain(name) or name: name for name in reversed(names)}
    return [
        Advice(
            f"{close} and {name} are two teams; if that is a typo, "
            "correct the list and import it again.",
            "roster",
        )
        for at, name in enumerate(names)
        if (close := closest_name(name, names[:at], cutoff=0.9) or first[plain(name) or name])
        != name
    ]


def _team_names(
    rows: Sequence[Row],
    teams: Sequence[TeamName],
    students: Sequence[Student],
    before: dict[int, Student],
) -> list[str]:
    existing, known = {team.id: team for team in teams}, by_name(teams)
    uses = Counter((row.team or row.name).casefold() for row in rows)
    taken = {student.team for student in students}
    names = []
    for row in rows:
        name = row.team
        if not name and row.line in before:
            name = existing[before[row.line].team].name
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
            raise error.within(f"on line {row.line} of the class list") from None
    return names


def made_up_alias(taken: set[str]) -> str:
    while True:
        words = (secrets.choice(each.split()) for each in (_COLOURS, _ANIMALS))
        alias = f"{'-'.join(words)}-{secrets.randbelow(900) + 100}"
        if alias not in taken:
            taken.add(alias)
            return alias
