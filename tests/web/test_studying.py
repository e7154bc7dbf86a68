"""A league's notes and downloads: who gets them, and how long they are kept."""

import asyncio
import shutil
from contextlib import closing

import pytest

from simplerace_league import records
from simplerace_league.contest import studying
from simplerace_league.contest.trial_table import trial_table
from simplerace_league.ladder import matches
from simplerace_league.people.callers import ORGANISER, Caller
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from simplerace_server.play.replay import Replay, notes_of, recompute
from tests.games.harness import world
from tests.league import ops
from tests.league.harness import CHASER, NOON, Season, at, erase, milestone, rows_of
from tests.web.harness import ROSTER, bearer, open_site, staff

MARKUP = "</script><img src=x onerror=alert(1)>"
LADDER = {"on": True, "trials": 2, "matches": 2}
KEYS = {"sandbox": "none", "steps": 5, "step_ms": 1000, "trials": 6, "provisional_trials": 6}


def noting(text):
    return f"{CHASER}from simplerace import note\nrun(lambda s: note({text!r}) or chase(s))\n"


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    with closing(Season(tmp_path_factory.mktemp("notes") / "l", ladder=LADDER, **KEYS)) as league:
        league.do(ops.import_roster, ROSTER.encode())
        league.enter("Aces", noting(f"aces-note {MARKUP}"))
        league.enter("Bolts", noting("bolts-note with thanks to Ann Lee"))
        asyncio.run(league.play())
        matches.challenge(league, caller(league, "Aces"), league.team("Bolts").alias)
        asyncio.run(league.play())
    return league.folder


@pytest.fixture
def league(played, tmp_path):
    copy = Season.__new__(Season)
    copy.time = NOON + 100
    League.__init__(copy, shutil.copytree(played, tmp_path / "league"), lambda: copy.time)
    with closing(copy):
        yield copy


def caller(league, name):
    return Caller("team", "team", league.team(name).id)


def between_teams(league, kind="ladder"):
    runs = (run for run in league.runs() if run.kind == kind)
    return next(run for run in runs if all(entry.kind == "code" for entry in run.entries))


def download(league, team, run):
    return Replay.from_bytes(studying.own_replay(league, caller(league, team), run.id).read())


def refusal(league, team, run):
    with pytest.raises(UserError) as error:
        download(league, team, run)
    return error.value.code


def authors(replay):
    seats = (seat for trial in replay.trials for seat in trial.seats)
    return {note[2].partition("-")[0] for seat in seats for note in notes_of(seat)}


def noted_runs(league):
    return {run for (run,) in league.db.rows("SELECT run FROM notes")}


@pytest.mark.parametrize("kind", ["ladder", "challenge"])
@pytest.mark.parametrize("team", ["Aces", "Bolts"])
def test_a_download_has_every_trial_and_only_the_teams_own_notes(league, team, kind):
    replay = download(league, team, between_teams(league, kind))
    assert (replay.own, authors(replay)) == (league.team(team).alias, {team.lower()})
    assert [trial.trial for trial in replay.trials] == [0, 1]
    for trial, scores in recompute(replay):
        assert scores == [seat.score for seat in trial.seats]
        assert [bool(seat.notes) for seat in trial.seats] == [
            seat.name == replay.own for seat in trial.seats
        ]


def test_a_provisional_run_has_notes_in_its_first_trials_and_is_for_its_team(league):
    run = between_teams(league, "provisional")
    trials = download(league, "Aces", run).trials
    assert [bool(trial.seats[0].notes) for trial in trials] == ([True] * 5 + [False]) * 3
    assert refusal(league, "Bolts", run) == "no_such_run"


async def test_a_replays_page_shows_each_reader_only_its_own_notes(league):
    run, aces = between_teams(league), league.team("Aces").id
    readers = [
        (bearer(league, "Aces"), {"aces"}),
        ({}, set()),
        (bearer(league, "Bolts"), {"bolts"}),
        (bearer(league, "Cogs"), set()),
        (helper := staff(league, "Al", "assistant"), {"aces", "bolts"}),
    ]
    async with open_site(league) as (http, _, _):
        for headers, expected in readers:
            answer = await http.get(f"/league/replays/{run.id}/0", headers=headers)
            page = await answer.text()
            assert {each for each in ("aces", "bolts") if f"{each}-note" in page} == expected
            assert ("Download all trials" in page) == bool(expected)
            assert MARKUP not in page and answer.headers["Cache-Control"] == "no-store"
            shown = await http.get(f"/parts/animations/{run.id}/0", headers=headers)
            assert (await shown.json())["notes"] == [[], []]  # on the stage, and in a corridor
        own = await http.get("/team", headers=readers[0][0])
        assert f'href="/api/team/runs/{run.id}"' in await own.text()
        path = f"/api/staff/teams/{aces}/runs/{run.id}"
        assert path in await (await http.get(f"/staff/teams/{aces}", headers=helper)).text()
        file = await (await http.get(path, headers=helper)).read()
        assert authors(Replay.from_bytes(file)) == {"aces"}


async def test_the_list_leads_to_a_trial_with_notes_and_one_without_says_how_to_get_them(league):
    path = f"/league/replays/{between_teams(league, 'provisional').id}"
    async with open_site(league) as (http, _, _):
        own, first, sixth = [
            await (await http.get(each, headers=bearer(league, "Aces"))).text()
            for each in ("/team", f"{path}/0", f"{path}/5")
        ]
        public = await (await http.get(f"{path}/5")).text()
    assert f'href="{path}/0" aria-label="Watch' in own
    assert "aces-note" in first and "--bot mybot" not in first
    assert "--bot mybot --trial 5" in sixth and "--bot mybot" not in public


@pytest.mark.slow
async def test_secret_runs_take_no_notes_and_an_export_has_none(league, tmp_path):
    before = noted_runs(league)
    with (league.folder / "league.toml").open("a") as file:
        file.write(milestone("One", 1, "{score = 0, points = 1}"))
    league.reload_settings()
    league.time += 100_000
    await league.play()
    await league.finals()
    league.do(ops.publish)
    secret = [run for run in league.runs() if run.kind not in records.OPEN_RUNS]
    assert {run.kind for run in secret} >= {"milestone", "closing", "pairing"}
    assert noted_runs(league) == before
    assert {refusal(league, "Aces", run) for run in secret} == {"no_such_run"}
    assert not {run.seed for run in secret} & {r.seed for r in league.runs() if r.id in before}
    (out := tmp_path / "out").mkdir()
    await asyncio.to_thread(league.do, ops.export, out)
    replays, pages = [*out.rglob("*.replay")], [*out.rglob("replay-*.html")]
    assert replays and not any(authors(Replay.from_bytes(each.read_bytes())) for each in replays)
    assert pages and not any("aces-note" in each.read_text() for each in pages)


def test_a_match_from_after_the_freeze_is_neither_listed_nor_given(league):
    league.configure(ladder=LADDER | {"freeze": at(1)}, **KEYS)
    listed = studying.own_runs(league, caller(league, "Aces")).runs
    assert {each.kind for each in listed} == {"provisional", "challenge"}
    assert refusal(league, "Aces", run := between_teams(league)) == "no_such_run"
    assert studying.team_replay(league, ORGANISER, league.team("Aces").id, run.id).read()


def test_a_rejudge_during_the_freeze_does_not_show(league):
    league.configure(ladder=LADDER | {"freeze": at(50)}, **KEYS)
    run = between_teams(league)
    league.do(ops.rejudge, "Aces", reason="appeal", confirm=True)
    assert run.id in [each.id for each in studying.own_runs(league, caller(league, "Aces")).runs]
    assert authors(download(league, "Aces", run)) == {"aces"}
    league.configure(ladder=LADDER, **KEYS)
    assert refusal(league, "Aces", run) == "no_such_run"


def test_after_a_merge_the_two_sides_can_be_told_apart(league):
    run = between_teams(league)
    league.do(ops.merge_teams, "Bolts", "Aces")
    replay = download(league, "Aces", run)
    assert authors(replay) == {"aces", "bolts"}
    assert [seat.name == replay.own for seat in replay.trials[0].seats] == [True, False]


def test_erasing_deletes_the_notes_that_name_the_student_and_those_of_erased_code(league):
    run = between_teams(league)
    erase(league, "1001")
    assert authors(download(league, "Aces", run)) == {"aces"}
    assert authors(download(league, "Bolts", run)) == set()  # they named her
    erase(league, "1002", team_code=True)
    assert not noted_runs(league)


async def test_a_team_keeps_its_newest_notes_and_costs_a_rival_none(league, monkeypatch):
    old = between_teams(league, "challenge")
    size = sum(map(len, league.read.notes(old, 0).values()))
    monkeypatch.setitem(records.OPEN_RUNS, "challenge", records.NoteLimits(20, size))
    new = matches.challenge(league, caller(league, "Aces"), "sensible").id
    await league.play()
    assert authors(download(league, "Aces", league.read.run(new))) == {"aces"}
    assert authors(download(league, "Aces", old)) == set()
    assert authors(download(league, "Bolts", old)) == {"bolts"}


def test_a_recent_match_is_kept_and_an_old_one_is_pruned_with_its_notes(league, monkeypatch):
    run = between_teams(league, "challenge")
    monkeypatch.setattr(matches, "OLD_REPLAY_BYTES", 0)
    matches.challenge(league, caller(league, "Aces"), "sensible")
    assert download(league, "Aces", run).trials
    monkeypatch.setattr(matches, "RECENT_RUNS", 0)
    matches.challenge(league, caller(league, "Aces"), "sensible")
    assert refusal(league, "Aces", run) == "replay_pruned" and run.id not in noted_runs(league)


async def test_a_version_that_never_started_is_listed_without_a_file(league):
    league.enter("Aces", "raise SystemExit(1)")
    await league.play()
    failed, *others = studying.own_runs(league, caller(league, "Aces")).runs
    assert (failed.version, failed.download) == (2, None)
    assert refusal(league, "Aces", failed) == "no_replay"
    assert others and all(each.download for each in others)


async def test_only_staff_download_a_secret_map(tmp_path):
    with closing(Season(tmp_path / "mars", game="rover")) as league:
        (league.folder / "secret.wrld").write_text(world())
        league.configure(game="rover", rules={"map": "secret.wrld", "steps": 5})
        entry = league.enter("Aces", *league.game.sample_bots)
        await league.play()
        [run] = league.runs()
        assert refusal(league, "Aces", run) == "secret_map"
        assert studying.own_runs(league, caller(league, "Aces")).runs[0].download is None
        file = studying.team_replay(league, ORGANISER, entry.team, run.id)
        assert b"vehicleParams" in file.read()


def test_the_table_of_trials_agrees_with_the_replays_and_holds_no_formula(league):
    league.do(ops.rename_team, "Aces", "=1+1")
    run = between_teams(league)
    rows = rows_of(league.do(trial_table).read().decode("utf-8-sig"))
    own = [row for row in rows if (row["run"], row["team"]) == (str(run.id), "'=1+1")]
    replay = download(league, "=1+1", run)
    assert [(int(row["seat"]), float(row["score"]), row["opponent"]) for row in own] == [
        (number, seat.score, "Bolts")
        for trial in replay.trials
        for number, seat in enumerate(trial.seats)
        if seat.name == replay.own
    ]
    assert len(rows) == league.db.value("SELECT count(*) FROM trials")
