"""Deadlines, versions, seeds and the organiser's decisions, on a clock set by hand."""

import json
from contextlib import closing
from dataclasses import asdict
from datetime import UTC, datetime

import pytest

from simplerace_bots import builtin
from simplerace_errors import UserError
from simplerace_league import entries, results, schedule, teams
from simplerace_league.league import League
from simplerace_league.play import jobs
from simplerace_league.report import report_of
from simplerace_league.standings import standings
from simplerace_server.clock import Clock
from tests.league.harness import NOON, SENSIBLE


def at(seconds):
    return datetime.fromtimestamp(NOON + seconds, UTC).isoformat()


def rows(league, **options):
    return {row.team: row for row in standings(league, **options).qualifying}


def enter_house(season):
    for bot in ("sensible", "gp", "greedy", "combined"):
        season.enter(bot, bot)


def test_each_deadline_holds_to_the_second_and_an_extension_lifts_both(season):
    season.configure(entries_close=at(100), updates_close=at(200))
    season.time = NOON + 99
    season.enter("early", "gp")  # at the deadline itself
    with pytest.raises(UserError, match="first entries closed"):
        season.enter("newcomer", "gp")
    season.time = NOON + 199
    season.enter("early", "greedy")
    assert [run.kind for run in schedule.due(season)] == ["provisional"]
    with pytest.raises(UserError, match="the league closed"):
        season.enter("early", "gp")
    assert [run.kind for run in schedule.due(season)] == ["closing"]
    teams.extend(season, season.team("newcomer"), NOON + 300)
    assert season.enter("newcomer", "gp").version == 1


async def test_a_new_version_replaces_the_queued_one_on_a_fresh_seed(season):
    season.enter("a", "greedy")
    await season.play()
    season.enter("a", "sensible")
    replaced = schedule.due(season)[0]
    latest = season.enter("a", "gp")
    (run,) = schedule.due(season)
    assert run.entries == (latest,)
    assert len({run.seed, replaced.seed, season.records().seed}) == 3
    assert rows(season)["a"].version == 1  # until the new one is scored
    await season.play()
    assert (rows(season)["a"].version, rows(season)["a"].trials) == (3, 6)


@pytest.mark.parametrize("tried_before_the_close", [True, False])
async def test_a_broken_update_leaves_the_previous_version_standing(season, tried_before_the_close):
    season.enter("a", SENSIBLE)
    season.enter("a", "import no_such_package")
    if tried_before_the_close:
        await season.play()
    await season.finals()
    assert (rows(season)["a"].version, rows(season)["a"].verdict) == (1, "ok")
    report = report_of(season, season.team("a"), public=True)
    assert "version 2 failed, so version 1 still stands" in report.update_problem
    assert "imports no_such_package" in report.update_problem
    assert "msgpack" in report.update_problem
    assert "ModuleNotFoundError" in report.failed.run_log


async def test_an_update_that_crashes_at_its_first_frame_did_not_start(season):
    season.enter("a", "gp")
    season.enter("a", "import simplerace\nsimplerace.run(lambda s: print(s) or s.sped)")
    schedule.close(season, season.time - 0.5)  # so that its first try is on the closing seed
    await season.play()
    assert (rows(season)["a"].version, rows(season)["a"].verdict) == (1, "ok")
    assert "waypoint_x" in report_of(season, season.team("a")).failed.run_log
    assert report_of(season, season.team("a"), public=True).failed.run_log == ""


async def test_a_team_whose_only_version_fails_scores_zero_and_is_no_finalist(season):
    season.enter("a", "gp")
    season.enter("b", {"bot.toml": 'build = "exit 3"\nrun = "true"'})
    await season.finals()
    assert (rows(season)["b"].score, rows(season)["b"].verdict) == (0, "build_failed")
    assert [each.team for each in standings(season).finals] == ["a"]


async def test_the_teacher_can_pick_a_version_even_after_the_close(season):
    season.enter("a", "gp")
    season.enter("a", "greedy")
    season.enter("b", "gp")
    await season.finals()
    teams.choose_version(season, season.team("a"), 1)
    await season.play()
    table = rows(season)
    assert (table["a"].version, table["a"].score) == (1, table["b"].score)
    assert table["a"].rank == table["b"].rank == 1


async def test_every_pair_of_finalists_plays_half_in_each_seat_under_the_finals_rules(season):
    season.configure(finalists=3, finals_rules={"mass": 12})
    enter_house(season)
    await season.finals()
    table = standings(season)
    assert {each.team for each in table.finals} == {row.team for row in table.qualifying[:3]}
    assert sum(each.wins for each in table.finals) == len(table.pairings) == 3
    assert table.champion == table.finals[0].team
    runs = [run for run in season.records().runs.values() if run.kind != "provisional"]
    pairings = [run for run in runs if run.kind == "pairing"]
    assert {(run.kind, run.terms.rules["mass"]) for run in runs} == {
        ("closing", 10),
        ("pairing", 12),
    }
    assert len({run.seed for run in runs}) == 1 + 3
    replays = results.replays_of(season, pairings[0])
    in_seat_0 = [trial.seats[0].name for replay in replays for trial in replay.trials]
    assert in_seat_0 == [name for name in table.pairings[0].teams for _ in range(2)]


async def test_a_house_bot_plays_on_when_its_rival_crashes(season):
    season.enter("house", "gp")
    season.enter("crash", "import simplerace\nsimplerace.run(lambda s: (1, 0 // (s.speed < 1)))")
    await season.finals()
    (pairing,) = standings(season).pairings
    assert pairing.totals[0] > 0 == pairing.totals[1]
    assert pairing.verdicts == ["ok", "closed"]


async def test_nothing_of_the_close_is_public_until_it_is_published(season):
    enter_house(season)
    await season.play()
    before = standings(season, public=True)
    with pytest.raises(UserError, match="not played out"):
        schedule.publish(season)
    await season.finals()
    hidden = standings(season, public=True)
    assert (hidden.qualifying, hidden.finals, hidden.seed) == (before.qualifying, [], None)
    assert report_of(season, season.team("gp"), public=True).latest.kind == "provisional"
    schedule.publish(season)
    assert standings(season, public=True) == standings(season)


async def test_an_entry_after_publishing_gets_a_fresh_seed_and_leaves_the_finals_alone(season):
    season.enter("a", "greedy")
    season.enter("b", "combined")
    await season.finals()
    schedule.publish(season)
    finals = standings(season).finals
    for name in ("a", "late"):
        teams.extend(season, season.team(name), NOON + 1000)
        season.enter(name, "gp")
    await season.play()
    assert {name: row.fresh_seed for name, row in rows(season).items()} == {
        "a": True,
        "b": False,
        "late": True,
    }
    assert standings(season).finals == finals


async def test_disqualifying_keeps_the_score_and_lets_the_next_team_into_the_finals(season):
    season.configure(finalists=2)
    enter_house(season)
    await season.finals()
    before = standings(season)
    first, second, third, _ = before.qualifying
    teams.disqualify(season, season.team(first.team), "copied")
    await season.play()
    last = standings(season).qualifying[-1]
    assert (last.team, last.rank, last.verdict) == (first.team, None, "disqualified")
    assert last.score == first.score
    assert {each.team for each in standings(season).finals} == {second.team, third.team}
    teams.reinstate(season, season.team(first.team), "appeal upheld")
    assert standings(season) == before


async def test_after_a_rejudge_the_standings_equal_a_full_recomputation(season):
    enter_house(season)
    await season.finals()
    earlier = rows(season)["gp"].score
    season.configure(steps=300)
    assert not schedule.due(season)  # the close fixed its terms
    schedule.rejudge(season, None, "trials were too short")
    await season.play()
    assert rows(season)["gp"].score > earlier
    set_aside = report_of(season, season.team("gp")).set_aside
    assert set_aside == [(1, "closing", earlier, "rejudged: trials were too short")]
    by_sql = season.db.execute(
        "SELECT name, avg(score) FROM trials JOIN runs ON run = runs.id "
        "JOIN entries ON entry = entries.id JOIN teams ON team = teams.id "
        "WHERE runs.kind = 'closing' AND voided IS NULL GROUP BY name"
    )
    assert {name: row.score for name, row in rows(season).items()} == pytest.approx(dict(by_sql))
    with closing(League(season.folder)) as reopened:
        assert json.dumps(asdict(standings(reopened))) == json.dumps(asdict(standings(season)))


async def test_rejudging_one_team_replays_its_runs_alone_with_the_same_results(season):
    enter_house(season)
    await season.finals()
    before = standings(season)
    schedule.rejudge(season, season.team("gp"), "appeal")
    assert [run.entries[0].content for run in schedule.due(season)] == ["gp"]
    await season.play()
    assert standings(season) == before


async def test_a_close_can_be_undone_until_it_is_published(season):
    season.enter("a", "greedy")
    await season.finals()
    schedule.reopen(season, "closed by mistake")
    season.enter("a", "gp")
    await season.finals()
    schedule.publish(season)
    assert rows(season)["a"].version == 2
    with pytest.raises(UserError, match="public now"):
        schedule.reopen(season, "again")


async def test_a_job_that_comes_back_twice_counts_once(season):
    season.enter("a", "gp")
    (run,) = schedule.due(season)
    job = jobs.job_of(season, run, next(jobs.legs_left(season.game, run)), builtin.command)
    result = await jobs.play_job(job, {}, Clock())
    results.store(season, run, result)
    results.store(season, run, result)
    assert [trial.trial for trial in results.trials_of(season, run)] == [0, 1]
    assert schedule.due(season)[0].left == 4


def test_a_folder_and_its_zip_have_one_hash_and_a_link_is_refused(tmp_path):
    folder = tmp_path / "bot"
    (folder / "__pycache__").mkdir(parents=True)
    (folder / "__pycache__" / "bot.pyc").write_text("clutter")
    (folder / "bot.py").write_text(SENSIBLE)
    content, archive = entries.pack(entries.read_bot(folder))
    (tmp_path / "bot.zip").write_bytes(archive)
    for same in ("bot.zip", "bot/bot.py"):
        assert entries.pack(entries.read_bot(tmp_path / same))[0] == content
    (folder / "secret").symlink_to(tmp_path / "bot.zip")
    with pytest.raises(UserError, match="is a link"):
        entries.read_bot(folder)
