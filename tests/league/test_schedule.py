"""Deadlines, versions, seeds and the organiser's decisions, on a clock set by hand."""

import json
from contextlib import closing
from dataclasses import asdict

import pytest

from simplerace_league.contest import schedule
from simplerace_league.contest.replays import replays_of
from simplerace_league.people.callers import LEAGUE, PUBLIC, Caller
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from simplerace_server.launch import bundle
from simplerace_server.play.replay import Replay
from tests.league import ops
from tests.league.harness import NOON, SENSIBLE, at, report_of, standings
from tests.support import simplerace


def rows(league):
    return {row.team: row for row in standings(league).qualifying}


def own_status(league, name):
    return ops.own_status(league, Caller("team", "team", league.team(name).id))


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
    assert [run.kind for run in season.due()] == ["provisional"]
    with pytest.raises(UserError, match="the league closed"):
        season.enter("early", "gp")
    assert [run.kind for run in season.due()] == ["provisional", "closing"]
    season.team("newcomer")
    season.do(ops.extend, "newcomer", NOON + 300)
    assert season.enter("newcomer", "gp").version == 1


async def test_a_new_version_replaces_the_queued_one_on_a_fresh_seed(season):
    season.enter("a", "greedy")
    await season.play()
    season.enter("a", "sensible")
    replaced = season.due()[0]
    latest = season.enter("a", "gp")
    (run,) = season.due()
    assert run.entries == (latest,)
    assert len({run.seed, replaced.seed, season.status().seed}) == 3
    assert rows(season)["a"].version == 1  # until the new one is scored
    await season.play()
    assert (rows(season)["a"].version, rows(season)["a"].trials) == (3, 6)


@pytest.mark.parametrize("tried_before_the_close", [True, False])
async def test_a_broken_update_leaves_the_previous_version_standing(season, tried_before_the_close):
    season.enter("a", SENSIBLE)
    season.enter("a", "import no_such_package")
    season.due()  # it has its provisional run, as an upload does
    if tried_before_the_close:
        await season.play()
    await season.finals()
    assert (rows(season)["a"].version, rows(season)["a"].verdict) == (1, "ok")
    report = own_status(season, "a")
    assert "version 2 failed, so version 1 still stands" in report.problem
    assert "imports no_such_package" in report.problem
    assert "msgpack" in report.problem
    assert "ModuleNotFoundError" in report.failed.run_log


async def test_an_update_that_crashes_at_its_first_frame_did_not_start(season):
    season.enter("a", "gp")
    season.enter("a", "import simplerace\nsimplerace.run(lambda s: print(s) or s.sped)")
    season.do(ops.close)
    run = season.due()[-1]  # its first try is on the closing seed
    result = await season.play_job(run, next(schedule.blocks_left(season.game, run)))
    ops.store_job(season, LEAGUE, run, result)
    await season.play()
    assert (rows(season)["a"].version, rows(season)["a"].verdict) == (1, "ok")
    assert "waypoint_x" in report_of(season, "a").failed.run_log
    assert own_status(season, "a").failed.run_log == ""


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
    season.do(ops.choose_version, "a", 1)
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
    runs = [run for run in season.runs() if run.kind != "provisional"]
    pairings = [run for run in runs if run.kind == "pairing"]
    assert {(run.kind, run.settings.rules["mass"]) for run in runs} == {
        ("closing", 10),
        ("pairing", 12),
    }
    assert len({run.seed for run in runs}) == 1 + 3
    replays = [Replay.from_bytes(each.data) for each in replays_of(season, pairings[0])]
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
    before = standings(season, PUBLIC)
    with pytest.raises(UserError, match="finals are not finished"):
        season.do(ops.publish)
    await season.finals()
    hidden = standings(season, PUBLIC)
    assert (hidden.qualifying, hidden.finals, hidden.seed) == (before.qualifying, [], None)
    assert own_status(season, "gp").latest.kind == "provisional"
    season.do(ops.publish)
    assert standings(season, PUBLIC) == standings(season)


async def test_an_entry_after_publishing_gets_a_fresh_seed_and_leaves_the_finals_alone(season):
    season.enter("a", "greedy")
    season.enter("b", "combined")
    await season.finals()
    season.do(ops.publish)
    finals = standings(season).finals
    for name in ("a", "late"):
        season.do(ops.extend, season.team(name).name, NOON + 1000)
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
    season.do(ops.disqualify, first.team, reason="copied")
    await season.play()
    last = standings(season).qualifying[-1]
    assert (last.team, last.rank, last.verdict) == (first.team, None, "disqualified")
    assert last.score == first.score
    assert {each.team for each in standings(season).finals} == {second.team, third.team}
    season.do(ops.disqualify, first.team, undo=True, reason="appeal upheld")
    assert standings(season) == before


async def test_after_a_rejudge_the_standings_equal_a_full_recomputation(season):
    enter_house(season)
    await season.finals()
    earlier = rows(season)["gp"].score
    season.configure(steps=300)
    assert not season.due()  # the close fixed its terms
    season.do(ops.rejudge, None, reason="trials were too short")
    await season.play()
    assert rows(season)["gp"].score > earlier
    earlier_scores = report_of(season, "gp").earlier_scores
    assert earlier_scores == [(1, "closing", earlier, "rejudged: trials were too short")]
    by_sql = season.db.rows(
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
    season.do(ops.rejudge, "gp", reason="appeal")
    assert [run.entries[0].content for run in season.due()] == ["gp"]
    await season.play()
    assert standings(season) == before


async def test_a_close_can_be_undone_until_it_is_published(season):
    season.enter("a", "greedy")
    await season.finals()
    season.do(ops.reopen, reason="closed by mistake")
    season.enter("a", "gp")
    await season.finals()
    season.do(ops.publish)
    assert rows(season)["a"].version == 2
    with pytest.raises(UserError, match="public now"):
        season.do(ops.reopen, reason="again")


async def test_reopening_draws_a_closing_seed_that_nobody_has_seen(season):
    season.enter("a", "greedy")
    season.enter("b", "gp")
    await season.finals()
    before, seen = standings(season), {run.seed for run in season.runs()}
    announced = season.do(ops.reopen, reason="closed by mistake").message.split()[-1]
    assert before.seed_hash != announced == standings(season).seed_hash
    await season.finals()
    again = [run for run in season.runs() if run.kind != "provisional" and run.voided is None]
    assert len(again) == 3 and seen.isdisjoint(run.seed for run in again)
    printed = simplerace("league", "reopen", season.folder, "--reason", "again").stdout
    assert "Announce" in printed and standings(season).seed_hash in printed


async def test_a_job_that_comes_back_twice_counts_once(season):
    season.enter("a", "gp")
    (run,) = season.due()
    result = await season.play_job(run, next(schedule.blocks_left(season.game, run)))
    for _ in range(2):
        ops.store_job(season, LEAGUE, run, result)
    assert [trial.trial for trial in season.read.trials(run)] == [0, 1]
    assert season.due()[0].left == 4


@pytest.mark.parametrize(
    "edit", [{"steps": 200}, {"provisional_trials": 3}, {"step_ms": 40}, {"reserve_ms": 100}]
)
async def test_provisional_scores_under_other_settings_are_played_again_and_never_mixed(
    season, edit
):
    season.enter("a", "sensible")
    season.enter("b", "greedy")
    season.enter("b", "sensible")
    await season.play()
    season.configure(**edit)
    assert [row.verdict for row in rows(season).values()] == ["pending", "pending"]
    season.enter("c", "sensible")
    await season.play()
    counted = [run for run in season.runs() if run.voided is None]
    assert [run.settings for run in counted] == [season.settings.run_settings["provisional"]] * 3
    assert [row.verdict for row in rows(season).values()] == ["ok"] * 3
    assert "were changed" in report_of(season, "a").earlier_scores[0].reason


async def test_an_earlier_version_under_other_rules_does_not_stand_in_for_a_queued_one(season):
    season.enter("a", "sensible")
    await season.play()
    season.enter("a", "gp")
    season.configure(steps=200)
    assert (rows(season)["a"].version, rows(season)["a"].score) == (2, None)


async def test_other_edits_and_those_after_the_close_leave_provisional_scores_alone(season):
    season.enter("a", "sensible")
    await season.play()
    before = standings(season, PUBLIC).qualifying
    season.configure(network_ms=10, finalists=2, trials=6)
    assert not season.due()
    season.do(ops.close)
    season.configure(steps=200)
    assert standings(season, PUBLIC).qualifying == before


def test_a_folder_and_its_zip_have_one_hash_and_a_link_is_refused(tmp_path):
    folder = tmp_path / "bot"
    (folder / "__pycache__").mkdir(parents=True)
    (folder / "__pycache__" / "bot.pyc").write_text("clutter")
    (folder / "bot.py").write_text(SENSIBLE)
    content, archive = bundle.pack(bundle.read_bot(folder))
    (tmp_path / "bot.zip").write_bytes(archive)
    for same in ("bot.zip", "bot/bot.py"):
        assert bundle.pack(bundle.read_bot(tmp_path / same)).sha256 == content
    (folder / "secret").symlink_to(tmp_path / "bot.zip")
    with pytest.raises(UserError, match="is a link"):
        bundle.read_bot(folder)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (
            "import simplerace\nsimplerace.run(lambda s: (1, 0.5))",
            "0.5; send a whole number from -1",
        ),
        ("import simplerace", "ended without connecting; a Python bot must call run"),
        ({"bot.toml": 'run = "true"'}, "ended without connecting; it must connect"),
    ],
)
async def test_an_update_with_no_valid_action_leaves_the_working_version(season, code, words):
    season.enter("a", "sensible")
    season.enter("a", code)
    await season.play()
    report = own_status(season, "a")
    assert report.counts == 1
    assert words in report.problem
