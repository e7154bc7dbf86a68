"""Every change to the database. Call these inside a transaction."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Literal

from simplerace_games.game import Game
from simplerace_league.course.milestones import Mark
from simplerace_league.history import Event
from simplerace_league.people.callers import Caller
from simplerace_league.records import (
    Decision,
    Entry,
    EntryKind,
    FlaggedPair,
    JobResult,
    Member,
    Run,
    RunKind,
    RunSettings,
    Team,
)
from simplerace_league.store import summaries
from simplerace_league.store.database import Database

TeamColumn = Literal["name", "alias", "disqualified", "benchmark", "awaits_approval", "earlier"]


class Writer:
    def __init__(self, db: Database) -> None:
        self._db = db

    def set_metadata(self, key: str, value: object) -> None:
        self._db.rows("REPLACE INTO metadata VALUES (?, ?)", key, json.dumps(value))

    def add_event(self, event: Event) -> None:
        *values, details = event
        query = f"INSERT INTO history VALUES ({', '.join('?' for _ in event)})"
        self._db.rows(query, *values, json.dumps(details))

    def keep_first_events(self, action: str, team_id: int, count: int) -> None:
        self._db.rows(
            "DELETE FROM history WHERE rowid IN (SELECT rowid FROM history "
            "WHERE action = ? AND team = ? ORDER BY rowid LIMIT -1 OFFSET ?)",
            *(action, team_id, count),
        )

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

    def move_versions(self, team: Team, into: Team, now: float) -> None:
        """Give one team's versions to another, and number them all by their times."""
        moved = [(entry.id, team.id, into.id, now) for entry in team.versions]
        self._db.for_each("INSERT INTO moved_versions VALUES (?, ?, ?, ?)", moved)
        entries = sorted([*into.versions, *team.versions], key=lambda entry: entry.received)
        for sign in (-1, 1):  # in two steps, as no two may ever share a number
            self._db.for_each(
                "UPDATE entries SET team = ?, version = ? WHERE id = ?",
                [(into.id, sign * number, entry.id) for number, entry in enumerate(entries, 1)],
            )

    def remove_team(self, team: Team) -> None:
        """Take it off every list, and free its names. Its rows stay."""
        unusable_name = f"\n{team.id}"
        self._db.rows(
            "UPDATE teams SET removed = name, name = ?, alias = ? WHERE id = ?",
            *(unusable_name, unusable_name, team.id),
        )

    def add_decision(
        self, decision: Decision, by: Caller, *, team: int | None = None, student: int | None = None
    ) -> int:
        """Store it under a new id, which is returned."""
        row = decision._asdict() | {"id": None, "team": team, "student": student}
        row |= {"role": by.role, "person": by.person}
        query = f"INSERT INTO decisions ({', '.join(row)}) VALUES ({', '.join('?' for _ in row)})"
        return int(self._db.value(f"{query} RETURNING id", *row.values()))

    def add_released_mark(self, member: Member, key: str, mark: Mark | None, now: float) -> None:
        """None takes back the mark that was released."""
        team = None if member.person else member.team_at(now)
        self._db.rows(
            "INSERT INTO released_marks VALUES (NULL, ?, ?, ?, ?, ?)",
            *(key, member.person, team, now, json.dumps(mark and mark._asdict(), default=asdict)),
        )

    def save_comparison(
        self, milestone: str, entries: Iterable[int], pairs: Sequence[FlaggedPair]
    ) -> None:
        row = milestone, json.dumps(sorted({*entries})), json.dumps(pairs)
        self._db.rows("REPLACE INTO comparisons VALUES (?, ?, ?)", *row)

    def set_drives_like(self, entry_id: int, bot: str) -> None:
        query = "UPDATE entries SET drives_like = ? WHERE id = ? AND drives_like IS NOT ?"
        self._db.rows(query, bot, entry_id, bot)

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
        label: str = "",
    ) -> Entry:
        values = team_id, version, received, kind, content, size
        entry_id = self._db.value(
            "INSERT INTO entries "
            "(team, version, received, kind, content, size, marks_only, any_bot, label) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
            *values,
            marks_only,
            any_bot,
            label,
        )
        return Entry(
            entry_id, *values, None, None, marks_only=marks_only, any_bot=any_bot, label=label
        )

    def forget_failures(self, entries: Iterable[Entry]) -> None:
        query = "UPDATE entries SET started = NULL, problem = NULL WHERE id = ? AND NOT erased"
        self._db.for_each(query, [[entry.id] for entry in entries])

    def add_builtin_team(self, bot: str, now: float) -> None:
        unusable_name = f"\n{bot}"
        team_id = self.add_team(unusable_name, unusable_name)
        self._db.rows("UPDATE teams SET landmark = ? WHERE id = ?", bot, team_id)
        entry = self.add_entry(team_id, 1, now, "builtin", bot, 0)
        self._db.rows("UPDATE entries SET started = 1 WHERE id = ?", entry.id)

    def add_earlier_team(self, name: str) -> int:
        number = self._db.value("SELECT ifnull(max(id), 0) + 1 FROM teams")
        unusable_name = f"\n{number}"
        team_id = self.add_team(unusable_name, unusable_name)
        self.update_team(team_id, "earlier", name)
        return team_id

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

    def prune(self, run_ids: Sequence[int]) -> None:
        """Delete replays, notes, logs and a ladder match's trials, but no cause of a failure."""
        rows = [[run_id] for run_id in run_ids]
        sound_match = (
            "(SELECT id FROM runs WHERE id = ? AND kind = 'ladder' AND summary NOT NULL "
            "AND NOT EXISTS (SELECT * FROM logs WHERE logs.run = id AND problem NOT NULL))"
        )
        for statement in (
            f"DELETE FROM trials WHERE run = {sound_match}",
            f"DELETE FROM logs WHERE run = {sound_match}",
            "UPDATE logs SET build_log = '', run_log = '' WHERE run = ? AND problem IS NULL",
            "DELETE FROM notes WHERE run = ?",
            "UPDATE jobs SET replay = NULL WHERE run = ?",
            "UPDATE runs SET pruned = 1 WHERE id = ?",
        ):
            self._db.for_each(statement, rows)

    def keep_newest_notes(
        self, entry_id: int, kind: RunKind, most_bytes: int, freeze: float | None
    ) -> None:
        """Trim the notes of the entry's team. Runs after a freeze push out none from before it."""
        self._db.rows(
            "DELETE FROM notes WHERE rowid IN (SELECT number FROM (SELECT notes.rowid AS number, "
            "sum(length(data)) OVER (PARTITION BY updated > ? ORDER BY run DESC, trial, side) "
            "AS total FROM notes CROSS JOIN runs ON runs.id = run WHERE kind = ? "
            "AND notes.entry IN (SELECT id FROM entries WHERE team = "
            "(SELECT team FROM entries WHERE id = ?))) WHERE total > ?)",
            *(freeze, kind, entry_id, most_bytes),
        )

    def void_pruned_matches(self, team: Team | None, reason: str, now: float) -> None:
        """Void those of one team, or of all."""
        self._db.rows(
            "UPDATE runs SET voided = ?, voided_at = ? WHERE kind = 'ladder' AND pruned "
            "AND voided IS NULL AND EXISTS "
            "(SELECT * FROM entries WHERE entries.id IN (entry, rival) AND team = ifnull(?, team))",
            *(reason, now, team.id if team else None),
        )

    def void_runs(self, runs: Iterable[Run], reason: str, now: float) -> None:
        query = "UPDATE runs SET voided = ?, voided_at = ? WHERE id = ? AND voided IS NULL"
        self._db.for_each(query, [[reason, now, run.id] for run in runs])

    def count_attempt(self, run: Run) -> None:
        self._db.rows("UPDATE runs SET attempts = attempts + 1 WHERE id = ?", run.id)

    def add_job(self, game: Game, run: Run, result: JobResult, now: float) -> None:
        """Does nothing if the job is stored already, so each trial counts once."""
        trials = result.sides[0].trials
        first = trials[0].trial
        if not self._db.rows(
            "INSERT INTO jobs VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING run",
            *(run.id, first, len(trials), result.replay),
        ):
            return
        logs = "".join(side.build_log + side.run_log for side in result.sides)
        size = len(result.replay or b"") + len(logs.encode())
        query = "UPDATE runs SET updated = ?, bytes = bytes + ? WHERE id = ?"
        self._db.rows(query, now, size, run.id)
        for number, (entry, side) in enumerate(zip(run.entries, result.sides, strict=True)):
            rows = [(run.id, number, *trial) for trial in side.trials]
            self._db.for_each("INSERT INTO trials VALUES (?, ?, ?, ?, ?, ?)", rows)
            self._db.rows(
                "INSERT INTO logs VALUES (?, ?, ?, ?, ?, ?, ?)",
                *(run.id, number, first, side.ms_a_step, side.problem),
                *(side.build_log, side.run_log),
            )
            played = {each.trial for each in side.trials}  # an interruption drops the last ones
            self._db.for_each(
                "INSERT INTO notes VALUES (?, ?, ?, ?, ?)",
                [
                    (run.id, number, each.trial, entry.id, each.data)
                    for each in side.notes
                    if each.trial in played
                ],
            )
            if entry.kind != "connected" and run.kind != "answers":
                self._db.rows(
                    "UPDATE entries SET started = ?, problem = ? WHERE id = ? AND started IS NOT 1",
                    *(side.started, None if side.started else side.problem, entry.id),
                )
        summaries.store_if_finished(self._db, game, run.id)
