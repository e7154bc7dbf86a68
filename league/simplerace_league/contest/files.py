"""The reads that are written to files."""

from collections.abc import Callable
from pathlib import Path
from typing import TextIO

from simplerace_league.access import query
from simplerace_league.contest import archive
from simplerace_league.contest import teachers_files as gradebook
from simplerace_league.course.gradebook import CourseImport, course_import
from simplerace_league.course.marks import marks
from simplerace_league.people.callers import Caller
from simplerace_league.people.class_list import MAX_BYTES
from simplerace_league.people.students import Student
from simplerace_league.sandbox import workbook
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError


@query("organiser")
def export(
    league: League, caller: Caller, out: Path, add_pages: Callable[[], None] | None = None
) -> None:
    """The pages are made from the same state of the league as the results."""
    archive.export(league, out)
    if add_pages:
        add_pages()


@query("organiser")
def backup(league: League, caller: Caller, out: Path) -> None:
    league.copy_to(out)


@query("organiser")
def write_gradebook(league: League, caller: Caller, file: TextIO) -> None:
    gradebook.write_gradebook(league, file)


def gradebook_into(league: League, caller: Caller, export: bytes) -> CourseImport:
    """The marks, as a file for the course system that made this export."""
    caller.require("organiser")
    found = marks(league, caller)
    if not found.milestones:
        raise UserError(
            "tbd",
            "this league has no milestones, and so no marks",
            "add a [[milestones]] table to league.toml, with a name, a due date and goals",
        )
    points, teams = {}, []
    for at, each in enumerate(found.students):
        student = Student(at, 0, each.student_id, each.name, each.email)
        if student.key:
            points[student] = {
                mark.milestone: None if mark.is_secret else mark.points
                for mark in each.explanations
            }
        else:
            teams.append(each.team)
    if not points:
        raise UserError(
            "tbd",
            "this league has no students",
            "add them with `simplerace league roster`, which also reads this export",
        )
    if workbook.is_workbook(export) and len(export) <= MAX_BYTES:
        export, _ = workbook.first_sheet(export)
    done = course_import(export, {each.name: each.max_points for each in found.milestones}, points)
    if teams:
        done.warnings.append(
            f"Teams with no students, whose marks are not in the file: {'; '.join(teams)}."
        )
    if names := [each.name for each in found.milestones if each.seed and not each.released]:
        done.warnings.append(
            f"The marks for {', '.join(names)} are not released, so they can still change."
        )
    done.warnings.extend(found.warnings)
    return done


@query("organiser")
def write_sources(league: League, caller: Caller, out: Path) -> list[list[str]]:
    """Returns the groups of teams with identical entries."""
    return gradebook.write_sources(league, out)
