"""Every read of the database. Call these inside a transaction."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from operator import is_
from typing import Any, NamedTuple, TypeVar

from simplerace_games.game import Game
from simplerace_league.contest.ranking import BriefScore, Score, brief_score_of, score_of
from simplerace_league.course.milestones import Basis, GoalMark, Mark
from simplerace_league.history import Event
from simplerace_league.ladder.rules import MatchScore, match_score
from simplerace_league.people.names import MAX_TEAMS, TeamName
from simplerace_league.records import (
    Decision,
    Entry,
    FlaggedPair,
    Member,
    Membership,
    Run,
    RunSettings,
    Team,
    Teams,
    TrialScore,
)
from simplerace_league.store.database import Database

Value = TypeVar("Value")
Row = TypeVar("Row", Entry, Run)
_DECISION = ", ".join(Decision._fields)


class JobLog(NamedTuple):
    ms_a_step: float | None
    problem: str | None
    build_log: str
    run_log: str


@lru_cache(maxsize=64)
def _run_settings(text: str) -> RunSettings:
    """Thousands of runs share a few of these."""
    return RunSettings(**json.loads(text))


def _mark(text: str) -> Mark:
    mark = Mark(**(stored := json.loads(text)))
    return mark._replace(
        goals=tuple(GoalMark(**each) for each in stored["goals"]), basis=Basis(*mark.basis)
    )


def _reusing(rows: tuple[Row, ...], earlier: tuple[Row, ...]) -> tuple[Row, ...]:
    """Rows that have not changed stay the same objects, which spares the garbage collector."""
    by_id = {row.id: row for row in earlier}
    return tuple(by_id[row.id] if by_id.get(row.id) == row else row for row in rows)


class _KnownTeam(NamedTuple):
    revision: int
    team: Team


class _Derived(NamedTuple):
    inputs: list[Team]
    value: Any


class Reader:
    """Threads share its caches, whose values are never changed, only replaced."""

    def __init__(self, db: Database, game: Game) -> None:
        self._db, self._game = db, game
        self._teams: dict[int, _KnownTeam] = {}
        self._all_teams: tuple[int, dict[int, Team]] = 0, {}
        self._derived: dict[str, tuple[object, dict[int, _Derived]]] = {}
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
        """Compute a value for each team, or reuse it.

        It is reused until `depends_on` changes, or the team, or one that a member was in before.
        """
        depended_on, known = self._derived.get(name, (None, {}))
        if depended_on != depends_on:
            known = {}
        found = {}
        for team in self.teams().values():
            inputs = [team, *map(self.any_team, team.related)]
            before = known.get(team.id)
            is_same = before is not None and all(map(is_, before.inputs, inputs))
            found[team.id] = before if before and is_same else _Derived(inputs, compute(team))
        if not self._db.is_writing:
            self._derived[name] = depends_on, found
        return [each.value for each in found.values()]

    def team(self, team_id: int) -> Team | None:
        """Find a team, unless it was removed or merged."""
        revision = self._db.value("SELECT number FROM revisions WHERE team = ?", team_id)
        team = self._team_at(team_id, revision) if revision else None
        return None if team is None or team.is_removed else team

    def any_team(self, team_id: int) -> Team:
        revision = self._db.value("SELECT number FROM revisions WHERE team = ?", team_id)
        team = self._team_at(team_id, revision)
        assert team
        return team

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
            if team and not (team.is_builtin or team.is_removed):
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

    def removed_teams(self) -> Teams:
        """Those that were removed or merged, under the names that they had."""
        rows = self._db.rows("SELECT id FROM teams WHERE removed IS NOT NULL ORDER BY id")
        return {team_id: self.any_team(team_id) for (team_id,) in rows}

    def run(self, run_id: int) -> Run | None:
        query = "SELECT team FROM runs JOIN entries ON entries.id = entry WHERE runs.id = ?"
        team = self._db.value(query, run_id)
        return next(run for run in self.any_team(team).runs if run.id == run_id) if team else None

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

    def failed_match(self, entry_id: int) -> tuple[Run, int, JobLog] | None:
        """The latest ladder match or challenge in which a version failed, its side and its log."""
        rows = self._db.rows(
            "SELECT id, side, ms_a_step, problem, build_log, run_log FROM runs "
            "JOIN logs ON run = id AND side = (entry != ?) WHERE (entry = ? OR rival = ?) "
            "AND kind IN ('ladder', 'challenge') AND voided IS NULL AND problem IS NOT NULL "
            "ORDER BY id DESC, first LIMIT 1",
            *(entry_id, entry_id, entry_id),
        )
        for run_id, side, *log in rows:
            if run := self.run(run_id):
                return run, side, JobLog(*log)
        return None

    def teams_that_failed(self, milestone: str) -> list[int]:
        """The teams with a version that failed in some of a milestone's trials."""
        rows = self._db.rows(
            "SELECT DISTINCT team FROM runs JOIN entries ON entries.id = entry "
            "WHERE runs.kind = 'milestone' AND milestone = ? AND voided IS NULL AND EXISTS "
            "(SELECT * FROM logs WHERE run = runs.id AND logs.problem IS NOT NULL) ORDER BY team",
            milestone,
        )
        return [team for (team,) in rows]

    def replays(self, run: Run, trial: int | None = None) -> Iterator[bytes]:
        """The replay of each job, or of the one that played this trial."""
        query = "SELECT replay FROM jobs WHERE run = ? AND first = ?"
        for trials in run.stored:
            is_wanted = trial is None or trial in trials
            if is_wanted and (replay := self._db.value(query, run.id, trials.start)):
                yield replay

    def history(self, team_id: int | None = None) -> list[Event]:
        which = "team = ?" if team_id else "? IS NULL"
        rows = self._db.rows(f"SELECT * FROM history WHERE {which} ORDER BY rowid", team_id)
        return [Event._make([*row, json.loads(details)]) for *row, details in rows]

    def compared_entries(self) -> dict[str, set[int]]:
        """For each milestone, the entries among which copies were looked for."""
        rows = self._db.rows("SELECT milestone, entries FROM comparisons")
        return {milestone: set(json.loads(entries)) for milestone, entries in rows}

    def flagged_pairs(self, milestone: str) -> list[FlaggedPair]:
        pairs = self._db.value("SELECT pairs FROM comparisons WHERE milestone = ?", milestone)
        return [FlaggedPair(*each) for each in json.loads(pairs or "[]")]

    def entry(self, entry_id: int) -> Entry:
        return self._entries("id", entry_id)[0]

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
        if known and known.revision == revision:
            return known.team
        rows = self._db.rows(
            "SELECT name, alias, landmark, removed, disqualified, benchmark, awaits_approval, "
            "EXISTS (SELECT * FROM credentials WHERE team = id) FROM teams WHERE id = ?",
            team_id,
        )
        if not rows:
            return None
        name, alias, builtin_bot, removed, disqualified, *flags = rows[0]
        is_benchmark, awaits_approval, has_token = map(bool, flags)
        held = _reusing(self._entries("team", team_id), known.team.versions if known else ())
        runs = _reusing(self._runs(team_id, held), known.team.runs if known else ())
        moved = self._db.rows(
            "SELECT entry FROM moved_versions JOIN entries ON id = entry WHERE from_team = ? "
            "ORDER BY version",
            team_id,
        )
        query = "SELECT entry, time FROM moved_versions WHERE into_team = ?"
        gets_marks = not (builtin_bot or removed or is_benchmark or awaits_approval)
        team = Team(
            id=team_id,
            name=builtin_bot or removed or name,
            alias=builtin_bot or removed or alias,
            has_token=has_token,
            disqualified=disqualified,
            versions=held or tuple(self.entry(entry) for (entry,) in moved),
            runs=runs,
            is_builtin=bool(builtin_bot),
            is_benchmark=is_benchmark,
            awaits_approval=awaits_approval,
            is_removed=bool(removed),
            decisions=self._decisions("team", team_id),
            members=self._members(team_id) if gets_marks else (),
            merged_at=dict(self._db.rows(query, team_id)),
        )
        if not self._db.is_writing:
            self._teams[team_id] = _KnownTeam(revision, team)
        return team

    def _members(self, team_id: int) -> tuple[Member, ...]:
        rows = self._db.rows(
            "SELECT person, until FROM memberships WHERE team = ? ORDER BY person", team_id
        )
        if not rows:
            return (Member(None, (Membership(team_id),), (), self._released("team", team_id)),)
        return tuple(self._member(person) for person, until in rows if until is None)

    def _member(self, person: int) -> Member:
        query = "SELECT team, until FROM memberships WHERE person = ? ORDER BY rowid"
        memberships = tuple(
            Membership(team) if until is None else Membership(team, until)
            for team, until in self._db.rows(query, person)
        )
        # A team may have had its marks before the class list came.
        released = self._released("team", memberships[0].team) | self._released("student", person)
        return Member(person, memberships, self._decisions("student", person), released)

    def _decisions(self, column: str, value: int) -> tuple[Decision, ...]:
        query = f"SELECT {_DECISION} FROM decisions WHERE {column} = ? ORDER BY id"
        return tuple(map(Decision._make, self._db.rows(query, value)))

    def _released(self, column: str, value: int) -> dict[str, Mark | None]:
        query = f"SELECT milestone, mark FROM released_marks WHERE {column} = ? ORDER BY id"
        latest = dict(self._db.rows(query, value))
        return {key: None if text == "null" else _mark(text) for key, text in latest.items()}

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
