"""Builds a term in bulk from stand-in results, as the league would have stored and pruned it."""

import json
import random
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import msgpack

from simplerace_league.contest.disk import OLD_VERSION_BYTES
from simplerace_league.contest.phases import close
from simplerace_league.course.releases import release_marks
from simplerace_league.ladder.matches import OLD_REPLAY_BYTES, add_matches
from simplerace_league.people.callers import LEAGUE, ORGANISER
from simplerace_league.people.importing import import_roster
from simplerace_league.play.runs import advance, due
from simplerace_league.records import Entry, Run, RunKind, RunSettings, TrialScore, plan_of
from simplerace_league.settings import Settings
from simplerace_league.store.folder import League, create
from simplerace_league.store.summaries import summary_of

VERSIONS, MATCHES, MILESTONES, RELEASED = 30, 10, 5, 3  # the last milestone is not due yet
LOG_BYTES = 4096  # of each bot in each job
REPLAY_BYTES = 130  # of each bot in each trial, as for a house bot of the car race
FULL_SIZE_TEAMS = 120  # with more, logs and replays are cut short, so that building stays quick
MEASURED_TEAM = 7
LEVELS = 20  # of skill
DAY = 24 * 3600
GOALS = (
    '[{score = 14, points = 2}, {between = [14, 17], points = 3}, {above = "sensible", points = 1}]'
)


def _insert(league: League, table: str, rows: list[dict[str, object]]) -> None:
    names = ", ".join(rows[0])
    query = f"INSERT INTO {table} ({names}) VALUES ({', '.join('?' for _ in rows[0])})"
    league.db.for_each(query, ([*row.values()] for row in rows))


@contextmanager
def _in_bulk(league: League) -> Iterator[None]:
    """A transaction without the triggers, which would take most of its time."""
    with league.db.writing():
        triggers = league.db.rows("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'")
        for name, _ in triggers:
            league.db.rows(f"DROP TRIGGER {name}")
        yield
        for _, statement in triggers:
            league.db.rows(statement)
    league.forget()


class StandIn:
    """The result of any run of one kind and level."""

    def __init__(
        self, league: League, kind: RunKind, settings: RunSettings, sides: int, level: int
    ) -> None:
        game, chance = league.game, random.Random(level)
        size, scale = (
            settings.size(game, kind),
            min(1, FULL_SIZE_TEAMS / len(league.read.team_names())),
        )
        means = [10 + level / 2.5, 14][:sides]
        trials = [
            [TrialScore(n, round(chance.gauss(mean, 4)), 0, "ok") for n in range(size)]
            for mean in means
        ]
        self.summary = summary_of(game, Run(0, kind, (), 0, settings, 0, None, size, ()), trials)
        self.name = f"{kind} {size} {level}"
        rows = [(self.name, side, *trial) for side in range(sides) for trial in trials[side]]
        league.db.for_each("INSERT INTO stand_ins VALUES (?, ?, ?, ?, ?, ?)", rows)
        self.sides, self.log = sides, "x" * int(LOG_BYTES * scale)
        self.jobs = [block.trials for block in plan_of(game, kind, settings.trials).blocks]
        self.bytes = sides * (size * REPLAY_BYTES + len(self.jobs) * LOG_BYTES)
        self.replays = [
            msgpack.packb(
                {
                    "trials": [{"trial": job.start, "seats": []}],
                    "actions": bytes(int(sides * len(job) * REPLAY_BYTES * scale)),
                }
            )
            for job in self.jobs
        ]


class Builder:
    def __init__(self, league: League) -> None:
        self.league, self._known = league, dict[object, StandIn]()
        league.db.rows("PRAGMA synchronous = OFF")
        league.db.rows("PRAGMA cache_size = -200000")
        league.db.rows(
            "CREATE TEMP TABLE stand_ins (name, side, trial, score, late_steps, verdict)"
        )
        league.db.rows("CREATE INDEX by_name ON stand_ins (name)")

    def result(self, kind: RunKind, settings: RunSettings, sides: int, level: int) -> StandIn:
        key = kind, settings.trials, level
        if key not in self._known:
            self._known[key] = StandIn(self.league, kind, settings, sides, level)
        return self._known[key]

    def store(
        self, runs: list[tuple[int, StandIn]], *, pruned: bool = False, has_trials: bool = True
    ) -> None:
        db = self.league.db
        db.for_each(
            "UPDATE runs SET summary = ?, bytes = ?, pruned = ?, updated = created WHERE id = ?",
            ((each.summary, each.bytes, pruned, run) for run, each in runs),
        )
        db.for_each(
            "INSERT INTO jobs (run, first, count, replay) VALUES (?, ?, ?, ?)",
            (
                (run, job.start, len(job), None if pruned else replay)
                for run, each in runs
                for job, replay in zip(each.jobs, each.replays, strict=True)
            ),
        )
        if not has_trials:
            return
        db.for_each(
            "INSERT INTO trials SELECT ?, side, trial, score, late_steps, verdict "
            "FROM stand_ins WHERE name = ?",
            ((run, each.name) for run, each in runs),
        )
        db.for_each(
            "INSERT INTO logs (run, side, first, ms_a_step, build_log, run_log) "
            "VALUES (?, ?, ?, 0.1, '', ?)",
            (
                (run, side, job.start, "" if pruned else each.log)
                for run, each in runs
                for side in range(each.sides)
                for job in each.jobs
            ),
        )

    def add_runs(
        self, kind: RunKind, sides: list[tuple[int, int | None, int, float]]
    ) -> list[tuple[int, StandIn]]:
        """Take each run's entry, rival, level and time."""
        settings = self.league.status().run_settings[kind]
        first = 1 + (self.league.db.value("SELECT max(id) FROM runs") or 0)
        text = json.dumps(settings._asdict())
        self.league.db.for_each(
            "INSERT INTO runs (id, kind, entry, rival, seed, settings, created) "
            "VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                (run, kind, entry, rival, hex(random.getrandbits(128)), text, created)
                for run, (entry, rival, _, created) in enumerate(sides, first)
            ),
        )
        return [
            (run, self.result(kind, settings, 2 if rival else 1, level))
            for run, (_, rival, level, _) in enumerate(sides, first)
        ]

    def play_what_is_due(self) -> None:
        league = self.league
        while True:
            advance(league, LEAGUE)
            wanted = due(league, LEAGUE)
            if wanted.new_matches:
                add_matches(league, LEAGUE, wanted.new_matches)
            elif not wanted.runs and not wanted.must_advance:
                return
            with league.db.writing():
                self.store(
                    [
                        (
                            run.id,
                            self.result(
                                run.kind, run.settings, len(run.entries), _level(run.entries[0])
                            ),
                        )
                        for run in wanted.runs
                    ]
                )


def _level(entry: Entry) -> int:
    return entry.team % LEVELS


def _settings(began: float) -> str:
    text = 'format = 2\ntimezone = "UTC"\nsandbox = "none"\n[ladder]\non = true\n'
    for number in range(1, MILESTONES + 1):
        moment = datetime.fromtimestamp(began + number * VERSIONS / MILESTONES * DAY, UTC)
        text += (
            f'[[milestones]]\nname = "Part {number}"\ndue = {moment.isoformat()}\ngoals = {GOALS}\n'
        )
    return text


def build(folder: Path, teams: int) -> None:
    """Each team has two students, and hands in a version a day."""
    began = int(time.time()) - (VERSIONS - 0.25) * DAY
    create(folder, Settings(), seed=1)
    (folder / "league.toml").write_text(_settings(began))
    with closing(League(folder)) as league:
        builder = Builder(league)
        students = (
            f"s{n:05},Student {n},s{n}@example.edu,team {1 + n // 2}\n" for n in range(2 * teams)
        )
        import_roster(
            league,
            ORGANISER,
            f"student_id,name,email,team\n{''.join(students)}".encode(),
        )
        with _in_bulk(league):
            _add_versions(builder, teams, began)
        builder.play_what_is_due()
        for number in range(1, RELEASED + 1):
            release_marks(league, ORGANISER, f"Part {number}", confirm=True)


def _add_versions(builder: Builder, teams: int, began: float) -> None:
    league, chance = builder.league, random.Random(1)
    entries = [
        Entry(
            (version - 1) * teams + team,
            team,
            version,
            began + (version - 0.5) * DAY + team,
            "code",
            f"{chance.getrandbits(256):064x}",
            2000,
            True,
            None,
            any_bot=True,
        )
        for version in range(1, VERSIONS + 1)
        for team in range(1, teams + 1)
    ]
    _insert(league, "entries", [entry._asdict() for entry in entries])
    league.db.rows(
        "INSERT INTO history SELECT received, 'hand_in', 'team', NULL, team, NULL, '', '', '', "
        "json_object('version', version) FROM entries ORDER BY id"
    )
    for number in range(1, MILESTONES):
        marked = (each.id for each in entries if each.version == number * VERSIONS // MILESTONES)
        league.write.save_comparison(f"part {number}", marked, [])

    scores = builder.add_runs("provisional", [(e.id, None, _level(e), e.received) for e in entries])
    kept = teams * (2 + OLD_VERSION_BYTES // scores[0][1].bytes)
    builder.store(scores[:-kept], pruned=True)
    builder.store(scores[-kept:])
    league.db.rows(  # its own page would try to explain them
        "UPDATE jobs SET replay = NULL WHERE run IN "
        "(SELECT runs.id FROM runs JOIN entries ON entries.id = entry WHERE team = ?)",
        MEASURED_TEAM,
    )

    def match(entry: Entry) -> tuple[int, int, int, float]:
        other = 1 + (entry.team + chance.randrange(min(30, teams - 1))) % teams
        level = (LEVELS + _level(entry) - other % LEVELS) // 2
        return entry.id, entry.id - entry.team + other, level, entry.received

    matches = builder.add_runs("ladder", [match(each) for each in entries for _ in range(MATCHES)])
    kept = teams * MATCHES + OLD_REPLAY_BYTES // matches[0][1].bytes
    builder.store(matches[:-kept], pruned=True, has_trials=False)
    builder.store(matches[-kept:])


def finish(folder: Path) -> None:
    """Close the league, and play its closing runs and finals."""
    with closing(League(folder)) as league:
        close(league, ORGANISER, confirm=True)
        Builder(league).play_what_is_due()
