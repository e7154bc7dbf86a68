"""Every change to the database. Call these inside a transaction."""

import json
from collections.abc import Iterable, Sequence
from typing import Literal

from simplerace_league.people.callers import Caller
from simplerace_league.people.students import Student
from simplerace_league.records import (
    Decision,
    Entry,
    EntryKind,
    JobResult,
    Run,
    RunKind,
    RunSettings,
    Team,
)
from simplerace_league.store.database import Database
from simplerace_league.store.reading import Event

TeamColumn = Literal[
    "name",
    "alias",
    "token_hash",
    "extension",
    "chosen",
    "disqualified",
    "benchmark",
    "awaits_approval",
]


class Writer:
    def __init__(self, db: Database) -> None:
        self._db = db

    def set_metadata(self, key: str, value: object) -> None:
        self._db.rows("REPLACE INTO metadata VALUES (?, ?)", key, json.dumps(value))

    def add_event(self, event: Event) -> None:
        self._db.rows(f"INSERT INTO events ({', '.join(Event._fields)}) VALUES (?,?,?,?,?)", *event)

    def save_staff(self, member: Caller, token_hash: str) -> None:
        self._db.rows("REPLACE INTO staff VALUES (?, ?, ?)", member.name, member.role, token_hash)

    def remove_staff(self, member: Caller) -> None:
        self._db.rows("DELETE FROM staff WHERE name = ?", member.name)

    def add_team(self, name: str, alias: str) -> int:
        query = "INSERT INTO teams (name, alias) VALUES (?, ?) RETURNING id"
        return int(self._db.value(query, name, alias))

    def update_team(self, team_id: int, column: TeamColumn, value: object) -> None:
        self._db.rows(f"UPDATE teams SET {column} = ? WHERE id = ?", value, team_id)

    def keep_receipts(self, team: Team) -> None:
        """Call it before the team's name or the numbers of its versions change."""
        self._db.rows(
            "UPDATE entries SET receipt_team = ?, receipt_version = version "
            "WHERE team = ? AND receipt_team IS NULL",
            *(team.name, team.id),
        )

    def renumber_versions(self, team_id: int, entries: Sequence[Entry]) -> None:
        """Make these the team's versions, in this order."""
        for sign in (-1, 1):  # in two steps, as no two may ever share a number
            self._db.for_each(
                "UPDATE entries SET team = ?, version = ? WHERE id = ?",
                [(team_id, sign * number, entry.id) for number, entry in enumerate(entries, 1)],
            )

    def remove_team(self, team: Team, token_goes_to: int | None = None) -> None:
        token_hash = self._db.value("SELECT token_hash FROM teams WHERE id = ?", team.id)
        unusable_name = f"\n{team.id}"
        self._db.rows("DELETE FROM students WHERE team = ?", team.id)
        self._db.rows(
            "UPDATE teams SET removed = name, name = ?, alias = ?, token_hash = NULL WHERE id = ?",
            *(unusable_name, unusable_name, team.id),
        )
        if token_goes_to:
            self.update_team(token_goes_to, "token_hash", token_hash)

    def save_students(self, students: Iterable[Student]) -> None:
        self._db.for_each(
            "INSERT INTO students VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET "
            "team = excluded.team, student_id = excluded.student_id, name = excluded.name, "
            "email = excluded.email",
            students,
        )

    def save_student_tokens(self, hashes: Iterable[tuple[Student, str]]) -> None:
        rows = [(student.number, token_hash) for student, token_hash in hashes]
        self._db.for_each("REPLACE INTO student_tokens VALUES (?, ?)", rows)

    def remove_student_tokens(self, team_id: int) -> None:
        self._db.rows(
            "DELETE FROM student_tokens WHERE student IN (SELECT id FROM students WHERE team = ?)",
            team_id,
        )

    def note_leaving(self, students: Iterable[Student], now: float) -> None:
        rows = [(each.number, each.team, now) for each in students]
        self._db.for_each("INSERT INTO memberships VALUES (?, ?, ?)", rows)

    def add_decision(
        self, decision: Decision, *, team: int | None = None, student: int | None = None
    ) -> None:
        self._db.rows(
            f"INSERT INTO decisions (team, student, {', '.join(Decision._fields)}) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(team, student, *decision),
        )

    def move_course_records(self, team: Team, into: Team) -> None:
        """A team's choices of a version stay behind, unless the other team has no versions."""
        self._db.rows("UPDATE memberships SET team = ? WHERE team = ?", into.id, team.id)
        self._db.rows(
            "UPDATE decisions SET team = ? WHERE team = ? "
            "AND (kind NOT IN ('choice', 'pick') OR ?)",
            *(into.id, team.id, not into.versions),
        )

    def let_compete(self, team_id: int, until: float) -> None:
        """Versions of up to that time are no longer too late for the competition."""
        query = "UPDATE entries SET marks_only = 0 WHERE marks_only AND team = ? AND received <= ?"
        self._db.rows(query, team_id, until)

    def add_entry(
        self,
        team_id: int,
        version: int,
        received: float,
        kind: EntryKind,
        content: str,
        size: int,
        *,
        marks_only: bool = False,
        any_bot: bool = True,
    ) -> Entry:
        values = team_id, version, received, kind, content, size
        entry_id = self._db.value(
            "INSERT INTO entries (team, version, received, kind, content, size, marks_only, any_bot)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            *values,
            marks_only,
            any_bot,
        )
        return Entry(entry_id, *values, None, None, marks_only=marks_only, any_bot=any_bot)

    def forget_failures(self, entries: Iterable[Entry]) -> None:
        query = "UPDATE entries SET started = NULL, problem = NULL WHERE id = ? AND NOT erased"
        self._db.for_each(query, [[entry.id] for entry in entries])

    def add_builtin_team(self, bot: str, now: float) -> None:
        unusable_name = f"\n{bot}"
        team_id = self.add_team(unusable_name, unusable_name)
        self._db.rows("UPDATE teams SET landmark = ? WHERE id = ?", bot, team_id)
        entry = self.add_entry(team_id, 1, now, "builtin", bot, 0)
        self._db.rows("UPDATE entries SET started = 1 WHERE id = ?", entry.id)

    def add_run(
        self,
        kind: RunKind,
        entries: tuple[Entry, ...],
        seed: int,
        settings: RunSettings,
        now: float,
        milestone: str = "",
    ) -> int:
        run_id = self._db.value(
            "INSERT INTO runs (kind, entry, rival, seed, settings, created, milestone) "
            "VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id",
            kind,
            entries[0].id,
            entries[1].id if entries[1:] else None,
            hex(seed),
            json.dumps(settings._asdict()),
            now,
            milestone,
        )
        return int(run_id)

    def delete_replays(self, run_ids: Sequence[int]) -> None:
        rows = [[run_id] for run_id in run_ids]
        self._db.for_each("UPDATE jobs SET replay = NULL WHERE run = ?", rows)
        self._db.for_each("UPDATE runs SET pruned = 1 WHERE id = ?", rows)

    def void_runs(self, runs: Iterable[Run], reason: str, now: float) -> None:
        query = "UPDATE runs SET voided = ?, voided_at = ? WHERE id = ? AND voided IS NULL"
        self._db.for_each(query, [[reason, now, run.id] for run in runs])

    def count_attempt(self, run: Run) -> None:
        self._db.rows("UPDATE runs SET attempts = attempts + 1 WHERE id = ?", run.id)

    def add_job(self, run: Run, result: JobResult, now: float) -> None:
        """Does nothing if the job is stored already, so each trial counts once."""
        trials = result.sides[0].trials
        first = trials[0].trial
        if not self._db.rows(
            "INSERT INTO jobs VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING run",
            *(run.id, first, len(trials), result.replay),
        ):
            return
        self._db.rows("UPDATE runs SET updated = ? WHERE id = ?", now, run.id)
        for number, (entry, side) in enumerate(zip(run.entries, result.sides, strict=True)):
            rows = [(run.id, number, *trial) for trial in side.trials]
            self._db.for_each("INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?)", rows)
            self._db.rows(
                "INSERT INTO logs VALUES (?, ?, ?, ?, ?, ?, ?)",
                *(run.id, number, first, side.ms_a_step, side.problem),
                *(side.build_log, side.run_log),
            )
            if entry.kind != "connected":
                self._db.rows(
                    "UPDATE entries SET started = ?, problem = ? WHERE id = ? AND started IS NOT 1",
                    *(side.started, None if side.started else side.problem, entry.id),
                )
