"""Migrations, transactions and caches, on real SQLite files."""

import random
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest

from simplerace_league.contest.ranking import score_of
from simplerace_league.ladder.rules import match_score
from simplerace_league.people.callers import ORGANISER, PUBLIC, STAGE, Caller, NotAllowed
from simplerace_league.store import migrations
from simplerace_league.store.database import StorageError
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from tests.league import ops
from tests.league.harness import NOON, Course, milestone, standings
from tests.support import ROOT


def dump(path):
    with closing(sqlite3.connect(path)) as db:
        return [*db.iterdump(), db.execute("PRAGMA user_version").fetchone()]


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(ROOT / "tests/stored/v1/closed-league", tmp_path / "old")


def test_a_migration_keeps_a_private_copy_and_gives_the_schema_of_a_new_league(old, season):
    before = dump(old / "league.sqlite")
    with closing(League(old)) as league:
        schema = "SELECT name, type FROM sqlite_master ORDER BY name"
        assert league.db.rows(schema) == season.db.rows(schema)
    assert dump(old / "league.v1.sqlite") == before
    assert (old / "league.v1.sqlite").stat().st_mode & 0o077 == 0
    assert not list(season.folder.glob("*.v*.sqlite"))


def test_a_migration_that_fails_halfway_changes_nothing(old, monkeypatch):
    before, statements = dump(old / "league.sqlite"), migrations._statements
    monkeypatch.setattr(migrations, "_statements", lambda n: [*statements(n), "SELECT nonsense"])
    with pytest.raises(sqlite3.OperationalError):
        League(old)
    assert dump(old / "league.sqlite") == before


def test_an_empty_settings_file_of_the_release_still_means_the_defaults(old):
    (old / "league.toml").write_text("")
    with closing(League(old)) as league:
        assert league.settings.trials == 500


def test_a_damaged_database_is_the_users_error_and_wrong_sql_is_our_bug(season, old):
    with pytest.raises(sqlite3.OperationalError):
        season.db.rows("SELECT nonsense")
    (old / "league.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(StorageError, match="cannot be used"):
        League(old)


async def test_what_is_cached_equals_a_fresh_read_after_any_changes(season):
    season.configure(steps=5, finalists=3)
    chance, names = random.Random(1), ["a", "b", "c"]

    def roll_back(name):
        with suppress(KeyError), season.db.writing():
            season.enter(name, "gp")
            season.teams()
            raise KeyError

    changes = [
        lambda name: season.enter(name, "gp"),
        lambda name: season.enter(name, "greedy"),
        lambda name: season.do(ops.choose_version, name, chance.choice([1, None])),
        lambda name: season.do(ops.disqualify, name, reason="why"),
        lambda name: season.do(ops.disqualify, name, undo=True, reason="why"),
        lambda name: season.do(ops.disqualify, name, undo=True, reason="why"),
        lambda name: season.do(ops.rejudge, chance.choice([name, None]), reason="why"),
        lambda name: season.do(ops.set_alias, name, f"alias {chance.random()}"),
        lambda name: season.do(ops.close),
        lambda name: season.do(ops.reopen, reason="why"),
        roll_back,
    ]
    for name in names:
        season.enter(name, "sensible")
    with closing(League(season.folder, season.now)) as other_process:
        for _ in range(60):
            with suppress(UserError):
                chance.choice(changes)(chance.choice(names))
            if chance.random() < 0.4:
                await season.play()
            with closing(League(season.folder, season.now)) as fresh:
                for cached in (season, other_process):
                    assert cached.read.teams() == fresh.read.teams()
                    assert standings(cached) == standings(fresh)
                    team = Caller("team", "team", chance.randint(1, 3))
                    assert ops.own_status(cached, team) == ops.own_status(fresh, team)
    assert any(run.kind == "pairing" for run in season.runs())
    for run in (run for run in season.runs() if not run.left):
        sides = [season.read.trials(run, side) for side in range(len(run.entries))]
        if run.kind == "pairing":
            assert season.read.match_score(run) == match_score(season.game, sides)
        else:
            assert season.read.score(run) == score_of(season.game, sides[0])


def test_a_teams_status_reads_no_more_among_many_teams_than_among_few(season):
    def statements():
        with closing(League(season.folder, season.now)) as fresh:
            seen = []
            fresh.db._connection().set_trace_callback(seen.append)
            assert ops.own_status(fresh, Caller("team", "team", 1)).team == "first"
            return len(seen)

    season.team("first")
    few = statements()
    for number in range(30):
        season.enter(str(number), "gp")
    assert statements() == few


@pytest.mark.parametrize(
    "command",
    [
        lambda league: ops.marks(league, ORGANISER, explain="first"),
        lambda league: ops.report(league, ORGANISER, "first"),
        lambda league: ops.extend(league, ORGANISER, "first", NOON, milestone="One", reason="ill"),
    ],
    ids=["marks", "report", "extend"],
)
def test_a_command_about_one_team_reads_no_other(tmp_path, command):
    with closing(Course(tmp_path, milestone("One", -1, "{score = 5, points = 5}"))) as course:
        for name, score in (("first", 7), ("second", 8)):  # a copy would be read, to name it
            course.hand_in(-2, name, score)
        course.go_to(0)
        course.do(ops.release_marks, "One", confirm=True)
        teams = course.teams()
        course.forget()
        seen = []
        course.db._connection().set_trace_callback(seen.append)
        command(course)
        read = [
            t.name for t in teams if any(e.endswith(f"FROM teams WHERE id = {t.id}") for e in seen)
        ]
        assert read == ["first"]


def test_queries_change_nothing_even_after_the_deadline(season):
    season.enter("a", "gp")
    season.configure(updates_close="2020-01-01T00:00:00Z")
    before = dump(season.db.path)
    assert ops.own_status(season, Caller("team", "team", 1)).queue == 1
    assert ops.finals(season, PUBLIC).table.standings.phase == "open"
    assert season.do(ops.due).must_advance
    assert dump(season.db.path) == before


@pytest.mark.parametrize("caller", [PUBLIC, STAGE, Caller("team", "team", 1)], ids=lambda c: c.role)
def test_only_the_organiser_decides_and_reads_names(season, caller):
    season.enter("a", "gp")
    for attempt in (
        lambda: ops.disqualify(season, caller, "a", reason="why"),
        lambda: ops.close(season, caller),
        lambda: ops.report(season, caller, "a"),
        lambda: ops.history_of(season, caller),
    ):
        with pytest.raises(NotAllowed):
            attempt()


def test_each_command_is_one_line_of_history_that_says_who_asked(season):
    season.do(ops.import_roster, b"team\na\nb\n", deliver=print)
    ops.hand_in(season, Caller("team", "team", 1), ops.Bot.of_files({"bot.py": b""}), season.time)
    season.do(ops.extend, "b", season.time)
    season.configure(updates_close="2020-01-01T00:00:00Z")
    season.due()
    assert [(line.who, line.team, line.what[:15]) for line in season.do(ops.history_of)] == [
        ("organiser", None, "roster imported"),
        ("team", "a", "version 1 hande"),
        ("organiser", "b", "deadline extend"),
        ("league", None, "league closed"),
    ]
