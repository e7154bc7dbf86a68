"""Importing the class list of the course's platform."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from simplerace_league.course.platform import PlatformMember, platform_course
from simplerace_league.operations import Group, operation
from simplerace_league.people.callers import Caller
from simplerace_league.people.class_list import Row, clean_cell
from simplerace_league.people.enrolment import Enrolment, enrol
from simplerace_league.people.importing import Aliases, DryRun, Imported, imported, store
from simplerace_league.people.names import by_name, clean_name
from simplerace_league.people.students import Student, id_key, label_of, recognise, updated
from simplerace_league.service import Service
from simplerace_league.store.folder import League
from simplerace_protocol.errors import Advice, UserError


class _Plan(NamedTuple):
    enrolment: Enrolment
    platform_ids: list[str]  # of its students
    notes: list[str]


@operation("platform-roster", "slow change", Group.CLASS_LIST, "organiser", command=None)
async def import_platform_roster(
    service: Service, caller: Caller, *, aliases: Aliases = False, dry_run: DryRun = False
) -> Imported:
    """Import the class list of the course's platform, whose students need no token."""
    course = await service.read(platform_course)
    if not (course and course.members_url and service.platform_members):
        raise UserError(
            "no_platform",
            "this league has no platform that gives its class list",
            "import a file, or ask the platform's administrator to share the course's members",
            operation="roster",
        )
    members = await service.platform_members(course)
    run = service.read if dry_run else service.change
    return await run(_import, caller, members, aliases=aliases, dry_run=dry_run)


def _import(
    league: League, caller: Caller, members: list[PlatformMember], *, aliases: bool, dry_run: bool
) -> Imported:
    with league.db.reading() if dry_run else league.db.writing():
        plan = _plan(league, members, aliases=aliases)
        if not dry_run:
            numbers, _ = store(league, caller, plan.enrolment)
            for number, platform_id in zip(numbers, plan.platform_ids, strict=True):
                league.people.set_platform_id(number, platform_id)
    return imported(plan.notes, plan.enrolment, tokens={}, dry_run=dry_run)


def _plan(league: League, members: list[PlatformMember], *, aliases: bool) -> _Plan:
    students, dropped = league.people.students(), league.people.dropped_students()
    ids, teams = league.people.platform_ids(), league.read.team_names()
    stored = {each.number: each for each in (*students, *dropped)}
    # Moodle's list calls a teacher who cannot edit a learner.
    staff = {ids[person] for person in ids if person not in stored}
    learners = [each for each in members if each.is_learner and each.platform_id not in staff]
    if not learners:
        raise UserError("no_rows", "the course has no active students", "enrol them there first")
    id_on = {line: each.platform_id for line, each in enumerate(learners, 1)}
    linked = {ids[person]: stored[person] for person in ids if person in stored}
    rows = _rows(learners)
    found = {line: linked[each] for line, each in id_on.items() if each in linked}
    for group in (students, dropped):
        unlinked = [each for each in group if each.number not in ids]
        found |= _by_id_or_email([row for row in rows if row.line not in found], unlinked)
    doubts = [
        _doubt(row, found[row.line], learners[row.line - 1])
        for row in rows
        if row.line in found and found[row.line].number not in ids
    ]
    gone = set(dropped)
    returning = {line: each for line, each in found.items() if each in gone}
    present = {line: each for line, each in found.items() if line not in returning}
    taken = Counter([*by_name(teams), *(row.name.casefold() for row in rows)])
    rows = [
        row if row.line in present else _newcomer(row, found.get(row.line), id_on[row.line], taken)
        for row in rows
    ]
    plan = enrol(rows, teams, students, aliases=aliases, recognised=present)
    plan.students[:] = [
        each._replace(number=returning[row.line].number) if row.line in returning else each
        for row, each in zip(rows, plan.students, strict=True)
    ]
    notes = [f"Students in the course: {len(rows)}.", *filter(None, doubts)]
    if others := len(members) - len(learners):
        notes.append(f"Staff and inactive members, who are left out: {others}.")
    if withheld := sum(not each.name for each in learners):
        notes.append(f"Students whose names the platform withholds: {withheld}.")
    notes += [f"{label_of(each)} was dropped, and comes back." for each in returning.values()]
    listed = set(present.values())
    notes += [
        Advice(f"{label_of(each)} is not in the course, and stays until you drop them.", "drop")
        for each in students
        if each not in listed
    ]
    return _Plan(plan, list(id_on.values()), notes + plan.notes)


def _doubt(row: Row, student: Student, member: PlatformMember) -> str | None:
    """Point out a match by ID that the email or the name speaks against, or nothing confirms."""
    if not row.student_id or id_key(row.student_id) != id_key(student.student_id):
        return None
    pairs = [(clean_cell(member.email), student.email), (row.name, student.name)]
    agreements = [new.casefold() == old.casefold() for new, old in pairs if new and old]
    if agreements and all(agreements):
        return None
    theirs, ours = (
        ", ".join(filter(None, each)) or "no details" for each in zip(*pairs, strict=True)
    )
    return (
        f"Check the ID {student.student_id}, which a student may have typed: the course has "
        f"{theirs}, and the league has {ours}. The import lets the first sign in as the second."
    )


def _rows(learners: Sequence[PlatformMember]) -> list[Row]:
    """An ID or an email that two students share is left out, as it tells nobody apart."""
    ids = Counter(id_key(each.student_id) for each in learners)
    emails = Counter(each.email.casefold() for each in learners)
    return [
        Row(
            line,
            team="",
            alias="",
            student_id=clean_cell(each.student_id) if ids[id_key(each.student_id)] == 1 else "",
            name=clean_cell(each.name),
            email=clean_cell(each.email) if emails[each.email.casefold()] == 1 else "",
        )
        for line, each in enumerate(learners, 1)
    ]


def _by_id_or_email(rows: Sequence[Row], students: Sequence[Student]) -> dict[int, Student]:
    """A name is not enough, since whoever is matched can sign in as that student."""

    def keys(person: Row | Student) -> set[str]:
        return {id_key(person.student_id), person.email.casefold()} - {""}

    listed = {key for row in rows for key in keys(row)}
    shared = listed & {key for each in students for key in keys(each)}
    rows = [row for row in rows if keys(row) & shared]
    found = recognise(rows, [each for each in students if keys(each) & shared])
    return {
        row.line: found[row.line]
        for row in rows
        if row.line in found and keys(row) & keys(found[row.line])
    }


def _newcomer(row: Row, dropped: Student | None, platform_id: str, taken: Counter[str]) -> Row:
    """Make sure that the student has a name, and gets a team that is nobody else's."""
    tag = hashlib.sha256(platform_id.encode()).hexdigest()[:8]
    if dropped:
        was = updated(dropped, row, 0)
        row = row._replace(student_id=was.student_id, name=was.name, email=was.email)
    if not row.student:
        row = row._replace(name=f"Student {tag}")
    number = row.student_id or row.email
    distinct = f"{row.name} ({number or tag})".strip()
    try:
        clean_name(distinct)
    except UserError:
        return row._replace(team=f"Team {tag}")
    # Students may choose their names on a platform, so a name must open no team that exists.
    if row.name and taken[row.name.casefold()] > 1 and not (dropped and number):
        return row._replace(team=f"Team {tag}" if distinct.casefold() in taken else distinct)
    return row
