"""Everyone's marks, for staff."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from simplerace_league.course import explanations
from simplerace_league.course.explanations import MarkReport
from simplerace_league.course.gradebook import course_import
from simplerace_league.course.marking import Marking
from simplerace_league.course.milestones import Milestone
from simplerace_league.course.releases import (
    Change,
    differences,
    flagged_sentences,
    members_of,
    told_milestones,
    works_of,
)
from simplerace_league.operations import (
    File,
    Group,
    Help,
    guarded,
    operation,
)
from simplerace_league.people.callers import STAFF, Caller
from simplerace_league.people.importing import as_sheet
from simplerace_league.people.students import Student
from simplerace_league.records import Member, Team
from simplerace_league.spreadsheet import as_text, csv_text
from simplerace_league.store.folder import League
from simplerace_league.store.milestones import terms_of
from simplerace_league.times import Moment
from simplerace_protocol.errors import Advice, UserError

Explain = Annotated[str | None, Help("Explain the marks of only this team or student.", "WHO")]


class MarksRow(NamedTuple):
    team: Team
    member: Member
    student: Student


ChooseRows = Callable[[list[MarksRow]], Sequence[MarksRow]]


@dataclass
class StudentMarks:
    student_id: str
    name: str
    email: str
    team: str
    points: dict[str, float | None]  # by milestone
    total: float
    explanations: list[MarkReport]


@dataclass
class Sample:
    """What a known bot would earn, by a short run under the milestone's real rules."""

    bot: str
    score: float | None
    points: float | None  # without those for a place; None until it is played


@dataclass
class MilestoneSummary:
    name: str
    due: Moment
    max_points: float
    seed: str | None  # once it is due
    released: bool
    preview: list[Sample]  # until it is due
    flagged: list[str]  # by the search for copies
    held: list[str]  # teams


@dataclass
class Marks:
    milestones: list[MilestoneSummary]
    marks: list[StudentMarks]  # also of teams that have no students
    differences: list[Change]  # what releasing again would do
    warnings: list[str]


@operation(
    "marks-csv",
    "read",
    Group.MARKS,
    "organiser",
    command="marks --csv",
    path="/api/staff/downloads/marks.csv",
)
def marks_csv(league: League, caller: Caller, *, explain: Explain = None) -> File:
    """Write the marks as a CSV table, with a row for each student."""
    found = marks(league, caller, explain=explain)
    names = [str(as_text(each.name)) for each in found.milestones]
    rows = (
        [each.student_id, each.name, each.email, each.team, *each.points.values(), each.total]
        for each in found.marks
    )
    text = csv_text(["student_id", "name", "email", "team", *names, "total"], rows)
    return File([], "marks.csv", text.encode("utf-8-sig"), warnings=found.warnings)


@operation("course-import", "task", Group.FILES, "organiser", command="gradebook --into")
def gradebook_into(
    league: League,
    caller: Caller,
    *,
    into: Annotated[
        bytes,
        Help(
            "The gradebook that you exported from Canvas, Moodle, Blackboard or Brightspace.",
            "EXPORT",
            "file",
        ),
    ],
) -> File:
    """Write the released marks in the form that your course system imports."""
    found = marks(league, caller)
    if not found.milestones:
        cause, remedy = "this league has no milestones, and so no marks", "add one"
        raise UserError("no_milestones", cause, remedy, operation="settings")
    # A course system shows a student whatever it imports.
    told = {each.name for each in told_milestones(league.status()).values()}
    points, teams = {}, []
    for at, each in enumerate(found.marks):
        student = Student(at, 0, each.student_id, each.name, each.email)
        if student.key:
            points[student] = {
                mark.milestone: mark.points if mark.milestone in told else None
                for mark in each.explanations
            }
        else:
            teams.append(each.team)
    if not points:
        remedy = "import a class list, for which this export will do"
        raise UserError("no_students", "this league has no students", remedy, operation="roster")
    worth = {each.name: each.max_points for each in found.milestones}
    export, _ = as_sheet(into)
    done = course_import(export, worth, points)
    if teams:
        done.warnings.append(
            f"Teams with no students, whose marks are not in the file: {'; '.join(teams)}."
        )
    if names := [each.name for each in found.milestones if each.seed and each.name not in told]:
        text = (
            f"The marks for {', '.join(names)} are left out, as students cannot see them yet. "
            "Release them first. Marks for a place also wait until you publish."
        )
        done.warnings.append(Advice(text, "release"))
    said = [f"It is for {done.system}. Students in it: {done.students}.", *done.steps]
    name = f"marks-to-import{done.suffix}"
    return File(said, name, done.data, warnings=done.warnings + found.warnings)


@operation("marks", "read", Group.MARKS, *STAFF)
def marks(league: League, caller: Caller, *, explain: Explain = None) -> Marks:
    """Show every student's points for each milestone."""
    only = None if explain is None else league.team_or_student(explain)
    return _marks(league, only, lambda rows: rows)


@guarded("read", *STAFF)
def some_marks(league: League, caller: Caller, choose: ChooseRows) -> Marks:
    """Give the marks of only the rows that `choose` takes, and the summaries of all."""
    return _marks(league, None, choose)


def _marks(league: League, only: Team | Student | None, choose: ChooseRows) -> Marks:
    team_id = only.team if isinstance(only, Student) else only and only.id
    marking = league.marking_of(team_id) if team_id else league.marking()
    students = {each.number: each for each in league.people.students()}
    status = marking.tables.status
    wanted = [
        (team, member)
        for team, member in members_of(marking)
        if member.person or team.versions or not students
        if _is_meant(only, team, member)
    ]
    listed = [
        MarksRow(team, member, students.get(member.person) or Student(None, team.id, "", "", ""))
        for team, member in wanted
    ]
    rows = []
    for team, member, student in choose(listed):
        reports = [
            explanations.explain(league, marking, member, each) for each in status.marked_milestones
        ]
        points = {each.milestone: each.points for each in reports}
        total = round(sum(each or 0 for each in points.values()), 2)
        details = student.student_id, student.name, student.email
        rows.append(StudentMarks(*details, team.name, points, total, reports))
    return Marks(
        milestones=[_summary(league, marking, each, wanted) for each in status.marked_milestones],
        marks=rows,
        differences=differences(league, works_of(league, marking), wanted),
        warnings=list(_warnings(league, marking)),
    )


def _is_meant(only: Team | Student | None, team: Team, member: Member) -> bool:
    if isinstance(only, Student):
        return member.person == only.number
    if only and only.is_removed:
        return any(each.team == only.id for each in member.memberships)
    return only is None or only.id == team.id


def _summary(
    league: League, marking: Marking, milestone: Milestone, members: list[tuple[Team, Member]]
) -> MilestoneSummary:
    flagged = {pair.entry for pair in league.read.flagged_pairs(milestone.key)}
    owners = {league.read.entry(each).team for each in flagged}
    marked = {
        entry.id
        for _, member in _who_had(
            marking, members, lambda team: team.id in owners or team.is_removed
        )
        for entry in marking.marked_versions(member, milestone)
    }
    return MilestoneSummary(
        name=milestone.name,
        due=milestone.due,
        max_points=milestone.max_points,
        seed=hex(milestone.seed) if milestone.seed else None,
        released=milestone.key in marking.tables.status.released,
        preview=[
            Sample(
                team.name,
                played.score.score if played.score else None,
                played.points and round(played.points, 2),
            )
            for team, played in marking.preview(milestone)
        ],
        flagged=flagged_sentences(league, milestone, marked),
        held=_held(marking, milestone, members),
    )


def _held(marking: Marking, milestone: Milestone, members: list[tuple[Team, Member]]) -> list[str]:
    held = (
        team.name
        for team, member in _who_had(marking, members, lambda team: team.drives_like_a_bot)
        if marking.held_entry(member, milestone)
        if not marking.override(member, milestone.key, member.team_at(milestone.due))
    )
    return list(dict.fromkeys(held))


def _who_had(
    marking: Marking, members: list[tuple[Team, Member]], is_meant: Callable[[Team], bool]
) -> list[tuple[Team, Member]]:
    """The members who were ever in such a team."""
    teams = (*marking.tables.teams.values(), *marking.tables.removed_teams.values())
    meant = {team.id for team in teams if is_meant(team)}
    return [
        (t, member) for t, member in members if any(e.team in meant for e in member.memberships)
    ]


@guarded("read", *STAFF)
def course_warnings(league: League, caller: Caller) -> list[str]:
    marking = league.marking()
    found = list(_warnings(league, marking))
    members = list(members_of(marking))
    changed = dict.fromkeys(
        each.milestone for each in differences(league, works_of(league, marking), members)
    )
    found += [
        f"Some marks for {name} would now differ from the released ones, which stand until you "
        "release them again."
        for name in changed
    ]
    return found + [
        f"The marks of {', '.join(held)} for {each.name} are held until an organiser decides, "
        "because they drive like a trained built-in bot."
        for each in marking.tables.status.milestones
        if (held := _held(marking, each, members))
    ]


def _warnings(league: League, marking: Marking) -> Iterator[str]:
    status = marking.tables.status
    for name in marking.unknown_rivals():
        yield Advice(
            f"A goal names {name}, which is neither a built-in bot nor a benchmark, so its marks "
            "cannot be decided. Correct the name, or add the bot as a benchmark.",
            "add.benchmark",
        )
    listed = {each.key: each for each in status.milestones}
    for key, stored in league.stored_milestones().items():
        if key not in listed and key in status.released:
            yield (
                f"league.toml no longer has the milestone {stored['name']}. "
                "Its released marks stand until you hide them."
            )
        elif key not in listed and "seed" in stored:
            yield (
                f"The milestone {stored['name']} was played, but league.toml no longer has it. "
                "Its results and decisions come back if you restore that name."
            )
    for key, each in listed.items():
        written = league.settings.milestone_settings[each.name.casefold()]
        if status.milestone_settings[key] != written:
            yield Advice(
                f"{each.name} was played with other rules, trials or cap than league.toml has now. "
                "To use the new settings, rejudge the milestone.",
                "rejudge.milestone",
            )
        if key in status.released and terms_of(status.released[key]) != terms_of(each):
            yield (
                f"The date, goals or late rules of {each.name} have changed since its release. "
                "They apply once you release it again."
            )
    for team in marking.tables.teams.values():
        if team.disqualified is not None and status.milestones:
            text = (
                f"{team.name} is disqualified, which does not change its marks. An override does."
            )
            yield Advice(text, "override")
