"""Which marks the platform's gradebook still lacks. Nothing is queued: it is all derived."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pydantic import Field

from simplerace_league.course.platform import PlatformCourse, platform_course
from simplerace_league.course.releases import members_of, told_milestones
from simplerace_league.operations import Group, Said, guarded, operation
from simplerace_league.people.callers import STAFF, Caller
from simplerace_league.store import sent_marks
from simplerace_league.store.folder import League
from simplerace_league.store.sent_marks import Attempt, Cell
from simplerace_protocol.errors import Advice
from simplerace_protocol.validation import Strict

FIRST_WAIT_SECONDS = 10  # after a failure; each further one doubles it
CHECK_SECONDS = 3600  # between looks for deleted columns, and the longest wait after a failure

DeliveryState = Literal["sent", "above the maximum", "waiting", "not sent"]


class GradebookColumn(Strict):
    label: str
    max_points: float
    resource_id: str  # by which it is found again
    url: str = ""  # once the platform has it


class Gradebook(Strict):
    """What is known of the platform's gradebook as a whole."""

    columns: dict[str, GradebookColumn] = Field(default_factory=dict)  # by milestone
    problem: str = ""
    failures: int = 0  # in a row
    check_at: float = 0


class WantedMark(NamedTuple):
    """What the platform should have for one student and milestone."""

    person: int
    milestone: str
    cell: Cell
    handed_in: float | None
    last: Attempt | None

    @property
    def attempt(self) -> Attempt | None:
        """The last attempt, if it was to send just this."""
        return self.last if self.last and self.last.cell == self.cell else None

    @property
    def due_at(self) -> float | None:
        """None if the platform has it, or does not know the student or the column."""
        if not (self.cell.platform_id and self.cell.column_url):
            return None
        return self.attempt.retry_at if self.attempt else 0


class SendingPlan(NamedTuple):
    course: PlatformCourse
    wanted: dict[str, GradebookColumn]
    known: dict[str, GradebookColumn]
    due_at: float


class Delivery(NamedTuple):
    state: DeliveryState
    why: str = ""


class Deliveries(NamedTuple):
    marks: dict[tuple[int, str], Delivery]  # by student and the milestone's name
    counts: Counter[DeliveryState]
    problem: str


def stamp(league: League) -> object:
    return league.settings, sent_marks.stamp(league.db)


def plan(league: League) -> SendingPlan | None:
    """Say which columns there should be, and when the platform is next to be asked."""
    with league.db.reading():
        if not (course := _graded_course(league)):
            return None
        book, wanted = _gradebook(league), _wanted_columns(league)
        times = [book.check_at]
        if not book.problem:
            times += [each.due_at for each in _scores(league) if each.due_at is not None]
            if not all(is_current(book.columns.get(key), each) for key, each in wanted.items()):
                times.append(0)
        return SendingPlan(course, wanted, book.columns, min(times))


def is_current(known: GradebookColumn | None, wanted: GradebookColumn) -> bool:
    return known is not None and known.model_copy(update={"url": ""}) == wanted


def due_scores(league: League) -> list[WantedMark]:
    """Those that have failed least come first, so that one bad mark holds up no other."""
    with league.db.reading():
        now = league.now()
        due = [each for each in _scores(league) if each.due_at is not None and each.due_at <= now]
    return sorted(due, key=lambda each: each.attempt.tries if each.attempt else 0)


def begin(league: League, score: WantedMark) -> Attempt:
    """Store an attempt before it is made, since a platform may take a mark and never answer."""
    now, tries = league.now(), score.attempt.tries + 1 if score.attempt else 1
    # Platforms count whole seconds, and refuse a score that is no newer than the last.
    time = max(int(now), score.last.time + 1 if score.last else 0)
    attempt = Attempt(score.person, score.milestone, score.cell, time, tries, now + _wait(tries))
    with league.db.writing():
        sent_marks.save(league.db, attempt)
    return attempt


def finish(league: League, attempt: Attempt, problem: str) -> None:
    retry_at = attempt.retry_at if problem else None
    with league.db.writing():
        sent_marks.save(league.db, attempt._replace(retry_at=retry_at, problem=problem))


def store_columns(league: League, columns: dict[str, GradebookColumn]) -> None:
    _update(league, columns=columns)


def finish_round(league: League, problem: str) -> None:
    failures = _gradebook(league).failures + 1 if problem else 0
    wait = _wait(failures) if problem else CHECK_SECONDS
    _update(league, problem=problem, failures=failures, check_at=league.now() + wait)


@operation("resend", "change", Group.MARKS, *STAFF, command=None)
def resend(league: League, caller: Caller) -> Said:
    """Try again now to send the marks that the course's platform has not taken."""
    if not _graded_course(league):
        return Said(["This league has no platform that takes marks, so there is nothing to send."])
    sent_marks.end_waits(league.db)
    _update(league, failures=0, check_at=0)
    return Said(["The server tries again in a few seconds."])


@guarded("read", *STAFF)
def deliveries(league: League, caller: Caller) -> Deliveries | None:
    """Say of each mark whether the platform took it, and why not."""
    if not _graded_course(league):
        return None
    problem = _gradebook(league).problem
    names = {each.key: each.name for each in league.status().marked_milestones}
    marks = {
        (each.person, names.get(each.milestone, each.milestone)): found
        for each in _scores(league)
        if (found := _delivery(each, problem))
    }
    return Deliveries(marks, Counter(each.state for each in marks.values()), problem)


def sending_warnings(league: League, caller: Caller) -> list[str]:
    if not (found := deliveries(league, caller)):
        return []
    said = []
    if found.problem:
        said.append(f"The platform's gradebook cannot be updated: {found.problem}.")
    if count := found.counts["not sent"]:
        said.append(f"Marks that have not reached the platform's gradebook: {count}.")
    if count := found.counts["above the maximum"]:
        said.append(f"Marks above the maximum, which the platform may have cut: {count}.")
    return [Advice(text, "resend") for text in said]


def _delivery(score: WantedMark, problem: str) -> Delivery | None:
    cell, attempt = score.cell, score.attempt
    if not cell.platform_id:
        why = "The platform's ID for this student is unknown. Import the platform's class list."
        return Delivery("not sent", why)
    if attempt and attempt.retry_at is None:
        if cell.points is None:
            return None
        if cell.points > cell.max_points:
            why = f"It was sent whole, but Moodle cuts it to {cell.max_points:g}. Check it there."
            return Delivery("above the maximum", why)
        return Delivery("sent")
    hidden = (
        "The platform may still show a mark that is now hidden. " if cell.points is None else ""
    )
    if cause := (attempt and attempt.problem) or problem:
        return Delivery("not sent", f"{hidden}{cause[:1].upper()}{cause[1:]}.")
    return Delivery("waiting", hidden)


def _scores(league: League) -> Iterator[WantedMark]:
    """Give the marks that students may see, and a blank for each that was sent and is hidden."""
    marking, columns = league.marking(), _gradebook(league).columns
    ids, attempts = league.people.platform_ids(), sent_marks.attempts(league.db)
    told = told_milestones(marking.tables.status)
    for _, member in members_of(marking):
        if member.person is None:
            continue
        for key in sorted({*told, *columns}):
            last, milestone = attempts.get((member.person, key)), told.get(key)
            url = columns[key].url if key in columns else ""
            if milestone and (points := marking.standing_points(member, milestone)) is not None:
                stored = member.released.get(key)
                entry = marking.deadlines.entry(member, stored.entry) if stored else None
                # Never after the deadline, or the platform could take its own penalty on top.
                handed_in = min(entry.received, milestone.due) if entry else milestone.due
                cell = Cell(ids.get(member.person, ""), url, points, milestone.max_points)
                yield WantedMark(member.person, key, cell, handed_in, last)
            elif last and last.cell.column_url == url:
                yield WantedMark(member.person, key, last.cell._replace(points=None), None, last)


def _wanted_columns(league: League) -> dict[str, GradebookColumn]:
    """A platform takes no column that is worth nothing."""

    def resource_id(key: str) -> str:
        return "simplerace-" + hashlib.sha256(f"{league.id} {key}".encode()).hexdigest()[:20]

    return {
        each.key: GradebookColumn(
            label=each.name, max_points=each.max_points, resource_id=resource_id(each.key)
        )
        for each in league.status().marked_milestones
        if each.max_points
    }


def _graded_course(league: League) -> PlatformCourse | None:
    course = platform_course(league)
    return course if course and course.line_items_url else None


def _gradebook(league: League) -> Gradebook:
    return Gradebook.parse(league.metadata().get("platform_gradebook", {}))


def _update(league: League, **changes: object) -> None:
    with league.db.writing():
        book = _gradebook(league).model_copy(update=changes)
        league.write.set_metadata("platform_gradebook", book.model_dump())


def _wait(failures: int) -> int:
    return min(FIRST_WAIT_SECONDS << min(failures - 1, 20), CHECK_SECONDS)
