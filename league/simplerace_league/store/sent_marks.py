"""Reading and writing what was sent to a platform's gradebook."""

from typing import NamedTuple

from simplerace_league.store.database import Database


class Cell(NamedTuple):
    """A place in the platform's gradebook, and what it is to hold."""

    platform_id: str
    column_url: str
    points: float | None
    max_points: float


class Attempt(NamedTuple):
    person: int
    milestone: str
    cell: Cell
    time: int
    tries: int
    retry_at: float | None  # None once the platform has taken it
    problem: str = ""


def attempts(db: Database) -> dict[tuple[int, str], Attempt]:
    """The latest one for each student and milestone."""
    rows = db.rows("SELECT * FROM sent_marks")
    return {
        (person, key): Attempt(person, key, Cell(*cell), time, tries, retry_at, problem)
        for person, key, *cell, time, tries, retry_at, problem in rows
    }


def save(db: Database, attempt: Attempt) -> None:
    """Store it, unless its student has been erased meanwhile."""
    db.rows(
        "INSERT OR REPLACE INTO sent_marks "
        "SELECT id, ?, ?, ?, ?, ?, ?, ?, ?, ? FROM people WHERE id = ?",
        *(attempt.milestone, *attempt.cell, attempt.time, attempt.tries),
        *(attempt.retry_at, attempt.problem, attempt.person),
    )


def end_waits(db: Database) -> None:
    db.rows("UPDATE sent_marks SET retry_at = 0, tries = 0 WHERE retry_at NOT NULL")


def stamp(db: Database) -> object:
    """A cheap value that changes with all that decides what to send, and not with trials."""
    return db.rows(
        "SELECT (SELECT max(id) FROM released_marks), (SELECT max(id) FROM decisions), "
        "(SELECT max(rowid) FROM memberships), (SELECT max(rowid) FROM history), "
        "(SELECT group_concat(id || ' ' || platform_id) FROM people WHERE platform_id NOT NULL), "
        "(SELECT group_concat(key || value) FROM metadata)"
    )
