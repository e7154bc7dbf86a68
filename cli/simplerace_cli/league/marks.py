"""Milestones and marks."""

import json
import sys
from collections.abc import Iterator
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from simplerace_cli.league.common import AsJson, Folder, Reason, TeamName, Yes, confirmed
from simplerace_cli.league.folders import opened
from simplerace_cli.terminal import note, print_table, require_one_format, say, warn
from simplerace_league import commands, queries
from simplerace_league.queries import ORGANISER, Marks, StudentMarks
from simplerace_protocol.errors import UserError
from simplerace_protocol.extras import require_extra

MilestoneName = Annotated[
    str, Argument(metavar="MILESTONE", help="The milestone's name, as league.toml has it.")
]


def marks(
    folder: Folder,
    as_json: AsJson = False,
    as_csv: Annotated[
        bool, Option("--csv", help="Print a CSV table with a row for each student.")
    ] = False,
    explain: Annotated[
        str | None,
        Option(
            metavar="WHO", help="Explain how the marks of this team or student were worked out."
        ),
    ] = None,
) -> None:
    """Show every student's points for each milestone."""
    require_one_format(as_json, as_csv)
    with opened(folder) as league:
        found = queries.marks(league, ORGANISER, explain)
        if not found.milestones:
            raise UserError(
                "tbd", "this league has no milestones", "add [[milestones]] to league.toml"
            )
    if as_json:
        print(json.dumps(found.as_json()))
    elif as_csv:
        queries.write_csv(sys.stdout, *found.as_table())
    elif explain:
        say("\n\n".join("\n".join(_explanation(each, found.zone)) for each in found.students))
    else:
        _print_marks(found)
    for warning in found.warnings:
        warn(warning)
    reports = [each for student in found.students for each in student.explanations]
    if waiting := {each.milestone for each in reports if each.is_waiting and not each.held_for}:
        warn(
            f"some marks for {', '.join(sorted(waiting))} are not decided yet. The server or "
            "`league run` plays what is due, and a goal for a place waits for the league's end."
        )


def _print_marks(found: Marks) -> None:
    titles = [f"{each.name} /{each.max_points:g}" for each in found.milestones]
    rows = [
        [
            *(each.student_id, each.name, each.team),
            *(report.remarks + _points(report.points) for report in each.explanations),
            f"{each.total:g}",
        ]
        for each in found.students
    ]
    print_table(["ID", "Name", "Team", *titles, "Total"], rows, left=3)
    say(
        "\nA dash means that the mark is not due or not decided yet. L means late, + that it "
        "may still rise, H that it is held, * that staff set it, and ≈ that a goal was "
        "decided within the noise. --explain says more."
    )
    for each in found.milestones:
        if each.preview:
            say(f"\nWhat some bots would earn for {each.name}, by a short run under its rules\n")
            samples = [
                [bot, "-" if score is None else f"{score:.2f}", _points(points)]
                for bot, score, points in each.preview
            ]
            print_table(["Bot", "Score", f"Points /{each.max_points:g}"], samples)
        if each.flagged:
            say(
                "\n".join([f"\nThe search for copies has flagged, for {each.name}:", *each.flagged])
            )
    if found.differences:
        say("\nThese released marks stand. Releasing again would change them.\n")
        changes = [
            [each.milestone, each.who, each.team, _points(each.before), _points(each.after)]
            for each in found.differences
        ]
        print_table(["Milestone", "Student", "Team", "Released", "Would be"], changes, left=3)
    if hidden := [each.name for each in found.milestones if each.seed and not each.released]:
        note(f"Teams see their marks for {', '.join(hidden)} after `simplerace league release`.")


def _points(points: float | None) -> str:
    return "-" if points is None else f"{points:g}"


def _explanation(student: StudentMarks, zone: tzinfo) -> Iterator[str]:
    who = ", ".join(filter(None, [student.name, student.student_id, f"team {student.team}"]))
    yield f"{who}: {student.total:g} points in all"
    for mark in student.explanations:
        yield f"\n{mark.milestone}: {_points(mark.points)} of {mark.max_points:g}"
        yield from (f"  {line}" for line in mark.sentences(zone))
        for goal in mark.goals if mark.is_due else ():
            result = f" ({goal.result}{', within the noise' * goal.is_close})" * bool(goal.result)
            yield f"  {goal.goal}: {_points(goal.points)} of {goal.max_points:g}{result}"


def override(
    folder: Folder,
    who: Annotated[
        str, Argument(metavar="WHO", help="A team's name, or a student's ID, email or name.")
    ],
    milestone: MilestoneName,
    reason: Reason,
    points: Annotated[
        float | None,
        Argument(
            metavar="POINTS",
            help="The new mark. Leave it out to go back to the mark that was earned.",
        ),
    ] = None,
    yes: Yes = False,
) -> None:
    """Set a team's or a student's mark by hand."""
    with opened(folder) as league:
        confirmed(
            partial(commands.override_mark, league, ORGANISER, who, milestone, points, reason), yes
        )


def late(
    folder: Folder,
    team: TeamName,
    milestone: MilestoneName,
    version: Annotated[
        int | None,
        Argument(
            metavar="VERSION",
            help="The version's number. Leave it out to take the late hand-in back.",
        ),
    ] = None,
) -> None:
    """Count one of a team's versions late for a milestone."""
    with opened(folder) as league:
        say("\n".join(commands.count_late(league, ORGANISER, team, milestone, version)))


def accept(folder: Folder, team: TeamName, milestone: MilestoneName, reason: Reason) -> None:
    """Give a team the mark that is held because its bot drives like a built-in one."""
    with opened(folder) as league:
        say("\n".join(commands.accept(league, ORGANISER, team, milestone, reason)))


def release(
    folder: Folder,
    milestone: MilestoneName,
    undo: Annotated[bool, Option("--undo", help="Hide the marks again.")] = False,
    yes: Yes = False,
) -> None:
    """Store the marks for a milestone, and let each student see theirs.

    Releasing again applies what has changed since.
    """
    with opened(folder) as league:
        confirmed(partial(commands.release_marks, league, ORGANISER, milestone, undo=undo), yes)


def handout(
    folder: Folder,
    out: Annotated[Path, Argument(metavar="OUT", help="The page to write, such as handout.html.")],
    url: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="The web address at which students reach the league."),
    ] = None,
) -> None:
    """Write the assignment as a web page.

    The page is made from the league's settings. It has the game, dates, goals and limits, and says
    how to start and how to hand in.
    """
    require_extra("web", "the handout cannot be written")
    from simplerace_web.handout import MARKER, handout_page

    out = out / "index.html" if out.is_dir() else out
    if out.exists() and MARKER.encode() not in out.read_bytes():
        raise UserError("tbd", f"{out} exists already and is not a handout", "choose a new name")
    with opened(folder) as league:
        page = handout_page(league, url.rstrip("/") if url else None, home="file")
        warnings = queries.course_warnings(league, ORGANISER)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(page, encoding="utf-8")
    say(f"Wrote {out}. The server shows the same page at /league/handout, always up to date.")
    for warning in warnings:
        warn(warning)
