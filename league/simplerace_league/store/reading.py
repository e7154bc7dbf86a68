"""Every read of the database. Call these inside a transaction."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from operator import is_
from typing import Any, NamedTuple, TypeVar

from simplerace_games.game import Game
from simplerace_league.contest.ranking import BriefScore, Score
from simplerace_league.course.milestones import Basis, GoalMark, Mark
from simplerace_league.history import Event
from simplerace_league.ladder.rules import MatchScore
from simplerace_league.people.names import TeamName
from simplerace_league.records import (
    Decision,
    Entry,
    FlaggedPair,
    Member,
    Membership,
    Run,
    RunKind,
    RunSettings,
    Team,
    Teams,
    TrialScore,
)
from simplerace_league.store.database import Database

Value = TypeVar("Value")
Row = TypeVar("Row", Entry, Run)
_DECISION = ", ".join(Decision._fields)
_ENTRY = ", ".join(Entry._fields)
_LISTED = "IN (SELECT value FROM json_each(?))"


class JobLog(NamedTuple):
    ms_a_step: float | None
    problem: str | None
    build_log: str
    run_log: str


@lru_cache(maxsize=64)
def _run_settings(text: str) -> RunSettings:
    """Thousands of runs share a few of these."""
    return RunSettings(**json.loads(text))


def _summary(run: Run) -> dict[str, Any]:
    assert run.summary, "the run is not finished"
    found: dict[str, Any] = json.loads(run.summary)
    return found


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
        """Find a team, unless it was removed or merged, or is of an earlier league."""
        revision = self._db.value("SELECT number FROM revisions WHERE team = ?", team_id)
        team = self._team_at(team_id, revision) if revision else None
        return None if team is None or team.is_removed or team.is_earlier else team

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
            if team and not (team.is_builtin or team.is_removed or team.is_earlier):
                teams[team_id] = team
            else:
                teams.pop(team_id, None)
        teams = {team_id: teams[team_id] for team_id in sorted(teams)}
        if not self._db.is_writing:
            self._all_teams = revision, teams
        return teams

    def teams_around(self, team_id: int) -> Teams:
        """The team, the benchmarks, the disqualified, and all that moves or merges link to them."""
        rows = self._db.rows(
            "WITH RECURSIVE links (one, other) AS ("
            "SELECT a.team, b.team FROM memberships a JOIN memberships b USING (person) "
            "WHERE a.team != b.team UNION SELECT from_team, into_team FROM moved_versions "
            "UNION SELECT into_team, from_team FROM moved_versions), "
            "found (id) AS (SELECT id FROM teams WHERE id = ? OR benchmark "
            "OR disqualified NOT NULL UNION SELECT other FROM links JOIN found ON one = id) "
            "SELECT id FROM found ORDER BY id",
            team_id,
        )
        teams = filter(None, (self.team(each) for (each,) in rows))
        return {team.id: team for team in teams if not team.is_builtin}

    def builtin_teams(self) -> Teams:
        """The built-in bots that the ladder or a goal has named. The schema says landmarks."""
        rows = self._db.rows("SELECT id FROM teams WHERE landmark IS NOT NULL ORDER BY landmark")
        return {team.id: team for team in filter(None, (self.team(each) for (each,) in rows))}

    def team_names(self) -> list[TeamName]:
        rows = self._db.rows(
            "SELECT id, name, alias FROM teams "
            "WHERE removed IS NULL AND landmark IS NULL AND earlier IS NULL ORDER BY id"
        )
        return [TeamName(*row) for row in rows]

    def removed_teams(self) -> Teams:
        """Those that were removed or merged, under the names that they had."""
        rows = self._db.rows("SELECT id FROM teams WHERE removed IS NOT NULL ORDER BY id")
        return {team_id: self.any_team(team_id) for (team_id,) in rows}

    def earlier_teams(self) -> Teams:
        rows = self._db.rows("SELECT id FROM teams WHERE earlier IS NOT NULL ORDER BY id")
        return {team_id: self.any_team(team_id) for (team_id,) in rows}

    def run(self, run_id: int) -> Run | None:
        return next(iter(self._runs("id = ?", run_id)), None)

    def trials(self, run: Run, side: int = 0) -> list[TrialScore]:
        query = "SELECT trial, score, late_steps, verdict FROM trials WHERE run = ? AND side = ?"
        return [*map(TrialScore._make, self._db.rows(f"{query} ORDER BY trial", run.id, side))]

    def score(self, run: Run) -> Score:
        return Score(**_summary(run))

    def brief_score(self, run: Run) -> BriefScore:
        found = _summary(run)
        return BriefScore(found["score"], found["ci95"])

    def match_score(self, run: Run) -> MatchScore:
        found = _summary(run)
        found.update(wins=tuple(found["wins"]), means=tuple(found["means"]))
        return MatchScore(**found)

    def pruned_matches(self, entries: Collection[int]) -> list[Run]:
        """The ladder matches of these versions that no `Team` holds, void ones included."""
        listed = json.dumps([*entries])
        which = f"(entry {_LISTED} OR rival {_LISTED}) AND kind = 'ladder' AND pruned"
        return list(self._runs(which, listed, listed))

    def matched_entries(self, until: float) -> set[int]:
        """The versions that had been given a ladder match by then."""
        exists = (
            "EXISTS (SELECT * FROM runs WHERE {} = entries.id AND kind = 'ladder' AND created <= ?)"
        )
        query = f"SELECT id FROM entries WHERE {exists.format('entry')} OR {exists.format('rival')}"
        return {entry for (entry,) in self._db.rows(query, until, until)}

    def challenges_of(self, team_id: int, most: int) -> list[Run]:
        own = "IN (SELECT id FROM entries WHERE team = ?)"
        rows = self._db.rows(
            f"SELECT id FROM runs WHERE (entry {own} OR rival {own}) AND kind = 'challenge' "
            "AND voided IS NULL ORDER BY id DESC LIMIT ?",
            *(team_id, team_id, most),
        )
        return list(filter(None, (self.run(run_id) for (run_id,) in rows)))

    def finished_runs(self, team_id: int, kind: RunKind, most: int, until: float) -> list[Run]:
        """The team's latest that were finished by then and not void, on either side."""
        own = "IN (SELECT id FROM entries WHERE team = ?)"
        rows = self._db.rows(
            f"SELECT id FROM runs WHERE (entry {own} OR rival {own}) AND kind = ? "
            "AND summary NOT NULL AND updated <= ? AND (voided IS NULL OR voided_at > ?) "
            "ORDER BY id DESC LIMIT ?",
            *(team_id, team_id, kind, until, until, most),
        )
        return list(self._runs(f"id {_LISTED}", json.dumps([run_id for (run_id,) in rows])))

    def notes(self, run: Run, side: int, trial: int | None = None) -> dict[int, bytes]:
        """One side's notes by trial, or only those of this trial."""
        query = (
            "SELECT trial, data FROM notes WHERE run = ? AND side = ? AND trial = ifnull(?, trial)"
        )
        return dict(self._db.rows(query, run.id, side, trial))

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

    def has_replay(self, run: Run) -> bool:
        query = "SELECT EXISTS (SELECT 1 FROM jobs WHERE run = ? AND typeof(replay) = 'blob')"
        return bool(self._db.value(query, run.id))  # typeof does not read the replay

    def replays(self, run: Run, trial: int | None = None) -> Iterator[bytes]:
        """The replay of each job, or of the one that played this trial."""
        query = "SELECT replay FROM jobs WHERE run = ? AND first = ?"
        for trials in run.stored:
            is_wanted = trial is None or trial in trials
            if is_wanted and (replay := self._db.value(query, run.id, trials.start)):
                yield replay

    def history(self, team_id: int | None = None) -> list[Event]:
        which = "team = ?" if team_id else "? IS NULL"
        return self._events(which, team_id)

    def events(self, *actions: str) -> list[Event]:
        return self._events(f"action {_LISTED}", json.dumps(actions))

    def compared_entries(self) -> dict[str, set[int]]:
        """For each milestone, the entries among which copies were looked for."""
        rows = self._db.rows("SELECT milestone, entries FROM comparisons")
        return {milestone: set(json.loads(entries)) for milestone, entries in rows}

    def flagged_pairs(self, milestone: str) -> list[FlaggedPair]:
        pairs = self._db.value("SELECT pairs FROM comparisons WHERE milestone = ?", milestone)
        return [FlaggedPair(*each) for each in json.loads(pairs or "[]")]

    def entry(self, entry_id: int) -> Entry:
        return self._entries("id", entry_id)[0]

    def _events(self, which: str, value: object) -> list[Event]:
        rows = self._db.rows(f"SELECT * FROM history WHERE {which} ORDER BY rowid", value)
        return [Event._make([*row, json.loads(details)]) for *row, details in rows]

    def _team_at(self, team_id: int, revision: int) -> Team | None:
        known = self._teams.get(team_id)
        if known and known.revision == revision:
            return known.team
        rows = self._db.rows(
            "SELECT name, alias, landmark, removed, earlier, disqualified, benchmark, "
            "awaits_approval, EXISTS (SELECT * FROM credentials WHERE team = id) "
            "FROM teams WHERE id = ?",
            team_id,
        )
        if not rows:
            return None
        name, alias, builtin_bot, removed, earlier, disqualified, *flags = rows[0]
        is_benchmark, awaits_approval, has_token = map(bool, flags)
        held = _reusing(self._entries("team", team_id), known.team.versions if known else ())
        own = (
            "entry IN (SELECT id FROM entries WHERE team = ?) AND NOT (kind = 'ladder' AND pruned)"
        )
        runs = _reusing(self._runs(own, team_id, at_hand=held), known.team.runs if known else ())
        moved = self._db.rows(
            "SELECT entry FROM moved_versions JOIN entries ON id = entry WHERE from_team = ? "
            "ORDER BY version",
            team_id,
        )
        query = "SELECT entry, time FROM moved_versions WHERE into_team = ?"
        gets_marks = not (builtin_bot or removed or earlier or is_benchmark or awaits_approval)
        team = Team(
            id=team_id,
            name=builtin_bot or removed or earlier or name,
            alias=builtin_bot or removed or earlier or alias,
            has_token=has_token,
            disqualified=disqualified,
            versions=held or tuple(self.entry(entry) for (entry,) in moved),
            runs=runs,
            is_builtin=bool(builtin_bot),
            is_benchmark=is_benchmark,
            awaits_approval=awaits_approval,
            is_removed=bool(removed),
            is_earlier=bool(earlier),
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
        query = f"SELECT {_ENTRY} FROM entries WHERE {column} = ?"
        return tuple(map(Entry._make, self._db.rows(f"{query} ORDER BY version", value)))

    def _runs(
        self, which: str, *values: object, at_hand: tuple[Entry, ...] = ()
    ) -> tuple[Run, ...]:
        """The runs that meet an SQL condition. The entries `at_hand` are not read again."""
        stored = defaultdict(list)
        for run_id, first, count in self._db.rows(
            f"SELECT run, first, count FROM runs JOIN jobs ON run = id WHERE {which} ORDER BY 1, 2",
            *values,
        ):
            stored[run_id].append(range(first, first + count))
        rows = self._db.rows(
            "SELECT id, kind, entry, rival, seed, settings, attempts, voided, created, updated, "
            f"pruned, milestone, voided_at, summary, bytes FROM runs WHERE {which} ORDER BY id",
            *values,
        )
        entries = {entry.id: entry for entry in at_hand}
        named = {each for _, _, entry, rival, *_ in rows for each in (entry, rival) if each}
        if missing := [*named - entries.keys()]:
            found = self._db.rows(
                f"SELECT {_ENTRY} FROM entries WHERE id {_LISTED}", json.dumps(missing)
            )
            entries |= {entry.id: entry for entry in map(Entry._make, found)}
        runs = []
        for run_id, kind, entry, rival, seed, text, attempts, voided, *rest in rows:
            sides = (entries[entry], entries[rival]) if rival else (entries[entry],)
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
