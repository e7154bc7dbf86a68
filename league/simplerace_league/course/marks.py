"""Everyone's marks, for staff."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any, NamedTuple

from simplerace_league.access import query
from simplerace_league.course.explanations import MarkReport, explain
from simplerace_league.course.marking import Marking
from simplerace_league.course.milestones import Milestone
from simplerace_league.course.releases import (
    Change,
    differences,
    flagged_sentences,
    members_of,
)
from simplerace_league.people.callers import STAFF, Caller
from simplerace_league.people.students import Student
from simplerace_league.records import Member, Team
from simplerace_league.spreadsheet import as_text
from simplerace_league.store.folder import League
from simplerace_league.store.milestones import terms_of
from simplerace_league.times import iso_time


@dataclass
class StudentMarks:
    student_id: str
    name: str
    email: str
    team: str
    points: dict[str, float | None]  # by milestone
    total: float
    explanations: list[MarkReport]


class Sample(NamedTuple):
    """What a known bot would earn, by a short run under the milestone's real rules."""

    bot: str
    score: float | None
    points: float | None  # without those for a place; None until it is played


class MilestoneSummary(NamedTuple):
    name: str
    due: float
    max_points: float
    seed: str | None  # once it is due
    released: bool
    preview: list[Sample]  # until it is due
    flagged: list[str]  # by the search for copies
    held: list[str]  # teams


class Marks(NamedTuple):
    milestones: list[MilestoneSummary]
    students: list[StudentMarks]  # and teams that have none
    differences: list[Change]  # what releasing again would do
    warnings: list[str]
    zone: tzinfo

    def as_json(self) -> dict[str, Any]:
        return {
            "milestones": [
                each._asdict()
                | {
                    "due": iso_time(each.due, self.zone),
                    "preview": [sample._asdict() for sample in each.preview],
                }
                for each in self.milestones
            ],
            "marks": [
                vars(each)
                | {"explanations": [mark.as_json(self.zone) for mark in each.explanations]}
                for each in self.students
            ],
            "differences": [each._asdict() for each in self.differences],
            "warnings": self.warnings,
        }

    def as_table(self) -> tuple[list[str], list[list[object]]]:
        names = [str(as_text(each.name)) for each in self.milestones]
        rows: list[list[object]] = [
            [each.student_id, each.name, each.email, each.team, *each.points.values(), each.total]
            for each in self.students
        ]
        return ["student_id", "name", "email", "team", *names, "total"], rows


@query(*STAFF)
def marks(league: League, caller: Caller, who: str | None = None) -> Marks:
    """List the marks of every student, of one, or of those who are now in one team."""
    only = None if who is None else league.team_or_student(who)
    marking, students = league.marking(), {each.number: each for each in league.people.students()}
    status = marking.tables.status
    wanted = [
        (team, member)
        for team, member in members_of(marking)
        if member.person or team.versions or not students
        if _is_meant(only, team, member)
    ]
    rows = []
    for team, member in wanted:
        student = students.get(member.person, Student(None, team.id, "", "", ""))
        reports = [explain(league, marking, member, each) for each in status.marked_milestones]
        points = {each.milestone: each.points for each in reports}
        total = round(sum(each or 0 for each in points.values()), 2)
        details = student.student_id, student.name, student.email
        rows.append(StudentMarks(*details, team.name, points, total, reports))
    return Marks(
        milestones=[_summary(league, marking, each, wanted) for each in status.marked_milestones],
        students=rows,
        differences=differences(league, marking, wanted),
        warnings=list(_warnings(league, marking)),
        zone=status.zone,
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
    marked = {e.id for _, member in members for e in marking.marked_versions(member, milestone)}
    held = (
        team.name
        for team, member in members
        if marking.held_entry(member, milestone)
        if not marking.override(member, milestone.key, member.team_at(milestone.due))[0]
    )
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
        flagged=flagged_sentences(league, marking, milestone, marked),
        held=list(dict.fromkeys(held)),
    )


@query(*STAFF)
def course_warnings(league: League, caller: Caller) -> list[str]:
    marking = league.marking()
    found = list(_warnings(league, marking))
    members = list(members_of(marking))
    changed = dict.fromkeys(each.milestone for each in differences(league, marking, members))
    found += [
        f"Some marks for {name} would now differ from the released ones, which stand until you "
        "release them again."
        for name in changed
    ]
    return found + [
        f"The marks of {', '.join(held)} for {each.name} are held until an organiser decides, "
        "because they drive like a trained built-in bot."
        for each in marking.tables.status.milestones
        if (held := _summary(league, marking, each, members).held)
    ]


def _warnings(league: League, marking: Marking) -> Iterator[str]:
    status = marking.tables.status
    for name in marking.unknown_rivals():
        yield (
            f"A goal names {name}, which is neither a built-in bot nor a benchmark, so its marks "
            "cannot be decided. "
            "Correct the name in league.toml, or add the bot with `league add --benchmark`."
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
            yield (
                f"{each.name} was played with other rules, trials or cap than league.toml has now. "
                "To play it again with the new settings, use `league rejudge --milestone`."
            )
        if key in status.released and terms_of(status.released[key]) != terms_of(each):
            yield (
                f"The date, goals or late rules of {each.name} have changed since its release. "
                "They apply once you release it again."
            )
    for team in marking.tables.teams.values():
        if team.disqualified is not None and status.milestones:
            yield (
                f"{team.name} is disqualified, which does not change its marks. "
                "`league override` does."
            )
