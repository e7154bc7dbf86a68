"""Every read of the database. Call these inside a transaction."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from simplerace_games.game import Game
from simplerace_league.contest.ranking import BriefScore, Score, brief_score_of, score_of
from simplerace_league.ladder.rules import MatchScore, match_score
from simplerace_league.people.callers import Caller
from simplerace_league.people.names import MAX_TEAMS, TeamName
from simplerace_league.people.students import Student
from simplerace_league.records import Decision, Entry, Run, RunSettings, Team, Teams, TrialScore
from simplerace_league.store.database import Database

Value = TypeVar("Value")
Row = TypeVar("Row", Entry, Run)
_DECISION = ", ".join(Decision._fields)


class Event(NamedTuple):
    time: float
    team: int | None
    what: str
    who: str
    command: str


class JobLog(NamedTuple):
    ms_a_step: float | None
    problem: str | None
    build_log: str
    run_log: str


@lru_cache(maxsize=64)
def _run_settings(text: str) -> RunSettings:
    """Thousands of runs share a few of these."""
    return RunSettings(**json.loads(text))


def _reusing(rows: tuple[Row, ...], earlier: tuple[Row, ...]) -> tuple[Row, ...]:
    """Rows that have not changed stay the same objects, which spares the garbage collector."""
    by_id = {row.id: row for row in earlier}
    return tuple(by_id[row.id] if by_id.get(row.id) == row else row for row in rows)


class Reader:
    """Threads share its caches, whose values are never changed, only replaced."""

    def __init__(self, db: Database, game: Game) -> None:
        self._db, self._game = db, game
        self._teams: dict[int, tuple[int, Team]] = {}  # each with its revision
        self._all_teams: tuple[int, dict[int, Team]] = 0, {}
        self._derived: dict[str, tuple[object, dict[int, tuple[Team, Any]]]] = {}
        # The trials of a finished run never change.
        self._score_of = lru_cache(maxsize=2 * MAX_TEAMS)(self._compute_score)
        self._brief_score_of = lru_cache(maxsize=10 * MAX_TEAMS)(self._compute_brief_score)
        self._match_score_of = lru_cache(maxsize=10 * MAX_TEAMS)(self._compute_match_score)

    def revision(self) -> int:
        """It grows with every change to a team, a result or the metadata, by any process."""
        return int(self._db.value("SELECT max(number) FROM revisions"))

    def for_each_team(
        self, name: str, depends_on: object, compute: Callable[[Team], Value]
    ) -> list[Value]:
        """It is computed again only for teams that have changed, or when `depends_on` has."""
        depended_on, known = self._derived.get(name, (None, {}))
        if depended_on != depends_on:
            known = {}
        found = {}
        for team in self.teams().values():
            before = known.get(team.id)
            found[team.id] = before if before and before[0] is team else (team, compute(team))
        self._derived[name] = depends_on, found
        return [value for _, value in found.values()]

    def team(self, team_id: int) -> Team | None:
        revision = self._db.value("SELECT number FROM revisions WHERE team = ?", team_id)
        return self._team_at(team_id, revision) if revision else None

    def teams(self) -> Teams:
        """Only the teams that have changed since the last call are read again."""
        revision = self.revision()
        since, teams = self._all_teams
        if since == revision:
            return teams
        if since > revision:  # another thread's transaction began after ours
            since, teams = 0, {}
        teams = dict(teams)
        query = "SELECT team, number FROM revisions WHERE number > ?"
        for team_id, number in self._db.rows(query, since):
            team = self._team_at(team_id, number)
            if team and not team.is_builtin:
                teams[team_id] = team
            else:
                teams.pop(team_id, None)
        teams = {team_id: teams[team_id] for team_id in sorted(teams)}
        if not self._db.is_writing:
            self._all_teams = revision, teams
        return teams

    def builtin_teams(self) -> Teams:
        """The built-in bots that the ladder or a goal has named. The schema says landmarks."""
        rows = self._db.rows("SELECT id FROM teams WHERE landmark IS NOT NULL ORDER BY landmark")
        return {team.id: team for team in filter(None, (self.team(each) for (each,) in rows))}

    def team_names(self) -> list[TeamName]:
        rows = self._db.rows(
            "SELECT id, name, alias FROM teams "
            "WHERE removed IS NULL AND landmark IS NULL ORDER BY id"
        )
        return [TeamName(*row) for row in rows]

    def removed_teams(self) -> list[Team]:
        """Under the names that they had, with their versions and nothing else."""
        query = "SELECT id, removed FROM teams WHERE removed IS NOT NULL ORDER BY id"
        return [
            Team(team_id, name, name, versions=self._entries("team", team_id))
            for team_id, name in self._db.rows(query)
        ]

    def team_with_token(self, token_hash: str) -> TeamName | None:
        """The token is the team's, or that of one of its students."""
        rows = self._db.rows(
            "SELECT id, name, alias FROM teams WHERE token_hash = ? OR id = "
            "(SELECT team FROM students JOIN student_tokens ON student = id WHERE token_hash = ?)",
            *(token_hash, token_hash),
        )
        return TeamName(*rows[0]) if rows else None

    def students_with_tokens(self) -> set[int]:
        return {student for (student,) in self._db.rows("SELECT student FROM student_tokens")}

    def staff(self) -> list[Caller]:
        return [Caller(*row) for row in self._db.rows("SELECT role, name FROM staff ORDER BY name")]

    def staff_with_token(self, token_hash: str) -> Caller | None:
        rows = self._db.rows("SELECT role, name FROM staff WHERE token_hash = ?", token_hash)
        return Caller(*rows[0]) if rows else None

    def students(self, team_id: int | None = None) -> list[Student]:
        which = "? IS NULL" if team_id is None else "team = ?"
        query = f"SELECT id, team, student_id, name, email FROM students WHERE {which} ORDER BY id"
        return [Student(*row) for row in self._db.rows(query, team_id)]

    def memberships(self) -> defaultdict[int | None, list[tuple[int, float]]]:
        """For each student, the teams that they have left and when, earliest first."""
        found = defaultdict(list)
        query = "SELECT student, team, until FROM memberships ORDER BY rowid"
        for student, team, until in self._db.rows(query):
            found[student].append((team, until))
        return found

    def student_overrides(self) -> dict[tuple[int | None, str], Decision]:
        """By student and milestone."""
        query = f"SELECT student, {_DECISION} FROM decisions WHERE team IS NULL ORDER BY id"
        rows = ((student, Decision(*row)) for student, *row in self._db.rows(query))
        latest = {(student, each.milestone): each for student, each in rows}
        return {key: each for key, each in latest.items() if each.value is not None}

    def run(self, run_id: int) -> Run | None:
        query = "SELECT team FROM runs JOIN entries ON entries.id = entry WHERE runs.id = ?"
        team = self.team(self._db.value(query, run_id) or 0)
        return next(run for run in team.runs if run.id == run_id) if team else None

    def trials(self, run: Run, side: int = 0) -> list[TrialScore]:
        return self._trials(run.id, side)

    def score(self, run: Run) -> Score:
        assert not run.left
        return self._score_of(run.id)

    def brief_score(self, run: Run) -> BriefScore:
        """For earlier versions, which are too many to keep their whole scores in memory."""
        assert not run.left
        return self._brief_score_of(run.id)

    def match_score(self, run: Run) -> MatchScore:
        assert not run.left
        return self._match_score_of(run.id)

    def challenges_of(self, team_id: int, most: int) -> list[Run]:
        own = "IN (SELECT id FROM entries WHERE team = ?)"
        rows = self._db.rows(
            f"SELECT id FROM runs WHERE (entry {own} OR rival {own}) AND kind = 'challenge' "
            "AND voided IS NULL ORDER BY id DESC LIMIT ?",
            *(team_id, team_id, most),
        )
        return list(filter(None, (self.run(run_id) for (run_id,) in rows)))

    def match_replay_sizes(self) -> list[tuple[int, int]]:
        """Each ladder match and challenge that has replays, newest first, with their bytes."""
        return self._db.rows(
            "SELECT id, ifnull(sum(length(replay)), 0) FROM runs JOIN jobs ON run = id "
            "WHERE kind IN ('ladder', 'challenge') AND NOT pruned GROUP BY id ORDER BY id DESC"
        )

    def logs(self, run: Run) -> list[JobLog]:
        """The first side's, with the jobs that failed before the others."""
        rows = self._db.rows(
            "SELECT ms_a_step, problem, build_log, run_log FROM logs "
            "WHERE run = ? AND side = 0 ORDER BY problem IS NULL, first",
            run.id,
        )
        return [JobLog(*row) for row in rows]

    def replays(self, run: Run, trial: int | None = None) -> Iterator[bytes]:
        """The replay of each job, or of the one that played this trial."""
        query = "SELECT replay FROM jobs WHERE run = ? AND first = ?"
        for trials in run.stored:
            is_wanted = trial is None or trial in trials
            if is_wanted and (replay := self._db.value(query, run.id, trials.start)):
                yield replay

    def history(self, team_id: int | None = None) -> list[Event]:
        which = "team = ?" if team_id else "? IS NULL"
        query = f"SELECT time, team, what, who, command FROM events WHERE {which} ORDER BY rowid"
        return [Event(*row) for row in self._db.rows(query, team_id)]

    def _trials(self, run_id: int, side: int) -> list[TrialScore]:
        query = "SELECT trial, score, late_steps, verdict FROM trials WHERE run = ? AND side = ?"
        return [*map(TrialScore._make, self._db.rows(f"{query} ORDER BY trial", run_id, side))]

    def _compute_score(self, run_id: int) -> Score:
        return score_of(self._game, self._trials(run_id, 0))

    def _compute_brief_score(self, run_id: int) -> BriefScore:
        query = "SELECT score FROM trials WHERE run = ? AND side = 0 ORDER BY trial"
        return brief_score_of(self._game, [score for (score,) in self._db.rows(query, run_id)])

    def _compute_match_score(self, run_id: int) -> MatchScore:
        return match_score(self._game, [self._trials(run_id, side) for side in (0, 1)])

    def _team_at(self, team_id: int, revision: int) -> Team | None:
        known = self._teams.get(team_id)
        if known and known[0] == revision:
            return known[1]
        rows = self._db.rows(
            "SELECT name, alias, landmark, token_hash, extension, chosen, disqualified, "
            "benchmark, awaits_approval FROM teams WHERE id = ? AND removed IS NULL",
            team_id,
        )
        if not rows:
            return None
        name, alias, builtin_bot, token_hash, extension, chosen, disqualified, *flags = rows[0]
        is_benchmark, awaits_approval = map(bool, flags)
        query = f"SELECT {_DECISION} FROM decisions WHERE team = ? ORDER BY id"
        versions = _reusing(self._entries("team", team_id), known[1].versions if known else ())
        runs = _reusing(self._runs(team_id, versions), known[1].runs if known else ())
        team = Team(
            id=team_id,
            name=builtin_bot or name,
            alias=builtin_bot or alias,
            has_token=bool(token_hash),
            extension=extension,
            chosen=chosen,
            disqualified=disqualified,
            versions=versions,
            runs=runs,
            is_builtin=bool(builtin_bot),
            is_benchmark=is_benchmark,
            awaits_approval=awaits_approval,
            decisions=tuple(map(Decision._make, self._db.rows(query, team_id))),
        )
        if not self._db.is_writing:
            self._teams[team_id] = revision, team
        return team

    def _entries(self, column: str, value: int) -> tuple[Entry, ...]:
        query = f"SELECT {', '.join(Entry._fields)} FROM entries WHERE {column} = ?"
        return tuple(map(Entry._make, self._db.rows(f"{query} ORDER BY version", value)))

    def _runs(self, team_id: int, versions: tuple[Entry, ...]) -> tuple[Run, ...]:
        own = "entry IN (SELECT id FROM entries WHERE team = ?)"
        stored = defaultdict(list)
        for run_id, first, count in self._db.rows(
            f"SELECT run, first, count FROM runs JOIN jobs ON run = id WHERE {own} ORDER BY 1, 2",
            team_id,
        ):
            stored[run_id].append(range(first, first + count))
        entries, runs = {entry.id: entry for entry in versions}, []
        for run_id, kind, entry, rival, seed, text, attempts, voided, *rest in self._db.rows(
            "SELECT id, kind, entry, rival, seed, settings, attempts, voided, created, updated, "
            f"pruned, milestone, voided_at FROM runs WHERE {own} ORDER BY id",
            team_id,
        ):
            sides = (entries[entry], *(self._entries("id", rival) if rival else ()))
            settings = _run_settings(text)
            size, jobs = settings.size(self._game, kind), tuple(stored[run_id])
            runs.append(
                Run(
                    run_id,
                    kind,
                    sides,
                    int(seed, 16),
                    settings,
                    attempts,
                    voided,
                    size,
                    jobs,
                    *rest,
                )
            )
        return tuple(runs)
