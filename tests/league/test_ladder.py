"""The ladder in real leagues."""

import json
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from simplerace_league.contest.verify import verify
from simplerace_league.ladder import matches as ladder_commands
from simplerace_league.ladder.rules import bot_of
from simplerace_league.people.callers import PUBLIC, Caller, NotAllowed
from simplerace_league.play import coordinator, jobs
from simplerace_league.settings import parse_settings
from simplerace_league.store import erasing, summaries
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from simplerace_server.clock import Clock
from tests.league import ops
from tests.league.harness import (
    NOON,
    Season,
    at,
    coordinate,
    edit_results,
    standings,
    write_settings,
)
from tests.support import SCRIPTS, simplerace, wait_until

LADDER = {"on": True, "trials": 4, "matches": 3}
PARKED = "from simplerace import run\nrun(lambda s: (0, 0))"


def configure(season, steps=80, keys=(), **ladder):
    season.configure(
        steps=steps,
        trials=2,
        provisional_trials=1,
        finals_trials=2,
        ladder=LADDER | ladder,
        **dict(keys),
    )


@pytest.fixture
async def played(season):
    configure(season)
    for name, bot in (("a", "gp"), ("b", "greedy"), ("c", "combined")):
        season.enter(name, bot)
    await season.play()
    return season


def rows(league, caller=ops.ORGANISER):
    return {row.team: row for row in ops.ladder(league, caller).rows}


def matches(league):
    return [run for run in league.runs() if run.kind == "ladder"]


def as_team(league, name):
    return Caller("team", "team", league.team(name).id)


@pytest.mark.slow
def test_the_strong_lead_copies_are_level_and_a_killed_league_counts_each_match_once(tmp_path):
    keys = {"sandbox": "none", "steps": 400, "provisional_trials": 1, "step_ms": 1000}
    bots = {"gp": "gp", "one": "greedy", "other": "greedy"}
    with closing(Season(tmp_path / "league", ladder=LADDER | {"trials": 20}, **keys)) as league:
        for name, bot in bots.items():
            league.do(ops.add_entry, name, ops.Bot("builtin", bot), league.time)
        league.enter("parked", PARKED)
        dice, stored = (
            random.Random(1),
            "SELECT count(*) FROM jobs JOIN runs ON run = id WHERE kind = 'ladder'",
        )
        for _ in range(2):
            before = league.db.value(stored)
            with subprocess.Popen(
                [SCRIPTS / "simplerace", "league", "run", league.folder]
            ) as process:
                wait_until(lambda: league.db.value(stored) > before, 150)  # noqa: B023
                time.sleep(dice.uniform(0, 0.2))
                process.kill()
        assert league.due()
        assert "The ladder" in simplerace("league", "run", league.folder).stdout
        found = json.loads(simplerace("league", "ladder", league.folder, "--json").stdout)["ladder"]
        teams = {row["team"]: row for row in found if row["rank"]}
        assert next(iter(teams)) == "gp" and [*teams][-1] == "parked"
        one, other = teams["one"], teams["other"]
        assert abs(one["rating"] - other["rating"]) < one["ci95"] + other["ci95"]
        assert min(row["matches"] for row in teams.values()) >= 3
        assert sum(row["matches"] for row in found) == 2 * len(matches(league))
        trials = "SELECT count(*) FROM trials JOIN runs ON run = id WHERE kind = 'ladder'"
        assert league.db.value(trials) == 2 * 20 * len(matches(league))


async def test_scores_go_first_and_no_match_has_the_closing_seed(played):
    played.enter("d", "sensible")
    played.enter("a", "greedy")
    assert [run.kind for run in played.due()][:2] == ["provisional"] * 2
    await played.finals()
    assert (rows(played)["a"].version, rows(played)["sensible"].rating) == (2, 1000)
    assert all(row.matches >= 3 for row in rows(played).values() if row.rank)
    seeds = [run.seed for run in matches(played)]
    assert len({*seeds, played.status().seed}) == len(seeds) + 1
    assert [team.name for team in played.do(ops.list_teams).teams] == ["a", "b", "c", "d"]
    history = played.do(ops.ladder).team(played.team("a").id).history
    assert [label for label, _ in history] == ["v1", "v2"]


async def test_workers_go_to_scores_then_to_the_newest_first_match(played, monkeypatch):
    order = []

    async def in_this_loop(self, job):
        order.append([source.house for source in job.sources])
        return await jobs.play_job(job, {}, Clock())

    configure(played, keys={"workers": 1}, matches=4)
    assert played.due()
    played.enter("d", "gp")
    monkeypatch.setattr(coordinator, "play", in_this_loop)
    monkeypatch.setattr(coordinator, "POLL_SECONDS", 0.001)
    monkeypatch.setattr(coordinator, "PLANNING_SHARE", 1000)
    await coordinate(played)
    assert order[:5] == [["gp"]] * 3 + [["gp", "sensible"]] * 2


async def test_a_rejudge_leaves_no_trace_and_a_restart_changes_nothing(played):
    old = {run.id for run in matches(played) if any(e.team == 1 for e in run.entries)}
    played.do(ops.rejudge, "a", reason="appeal")
    assert (rows(played)["a"].rating, rows(played)["a"].matches) == (None, 0)
    await played.play()
    assert old.isdisjoint(each.id for each in played.do(ops.ladder).team(1).matches)
    before = rows(played)
    played.db.rows("DELETE FROM trials WHERE run IN (SELECT id FROM runs WHERE voided IS NOT NULL)")
    with closing(League(played.folder)) as reopened:
        assert rows(reopened) == before


async def test_matches_under_other_rules_and_of_a_disqualified_team_do_not_count(played):
    played.do(ops.disqualify, "c", reason="copied")
    assert "c" not in rows(played)
    configure(played, steps=90)
    assert {row.matches for row in rows(played).values()} == {0}


async def test_a_freeze_hides_later_results_until_publish(played):
    configure(played, freeze=at(100))
    before = rows(played, PUBLIC)
    played.time = NOON + 101
    played.enter("a", "combined")
    played.enter("d", "gp")
    await played.finals()
    assert rows(played, PUBLIC) == rows(played, as_team(played, "a")) == before != rows(played)
    first, *_, last = matches(played)
    assert ops.replay(played, PUBLIC, first.id, 0) and not ops.replay(played, PUBLIC, last.id, 0)
    assert max(each.id for each in ops.ladder(played, PUBLIC).team(1).matches) < last.id
    played.do(ops.publish)
    assert rows(played, PUBLIC) == rows(played)


def page(league, name, caller=ops.ORGANISER):
    return ops.ladder(league, caller).team(league.team(name).id)


async def test_the_same_bot_keeps_its_matches_whichever_version_counts(played, tmp_path):
    first, count = page(played, "a"), len(matches(played))
    played.enter("a", "gp")
    assert rows(played)["a"].rating == first.row.rating  # even while it waits for its score
    await played.play()
    again = page(played, "a")
    assert (again.row, len(matches(played))) == (replace(first.row, version=2), count)
    assert (again.matches, again.beats) == (first.matches, first.beats)
    played.enter("a", "greedy")
    await played.play()
    (_, one), (_, two), (_, three) = page(played, "a").history
    assert one == two != three
    picked = []
    for version in (1, 2):
        played.time += 1
        ops.pick(played, as_team(played, "a"), version)
        await played.play()
        picked.append(replace(rows(played)["a"], version=None))
    assert picked[0] == picked[1]
    await played.finals()
    played.do(ops.export, tmp_path)
    with ThreadPoolExecutor(1) as executor:
        assert verify(tmp_path, executor).decisions.ladder


async def test_a_merge_makes_one_player_of_two_copies_and_drops_their_meetings(season):
    configure(season)
    for name in "ab":
        season.enter(name, "gp")
    await season.play()
    against_others = [run for run in matches(season) if run.entries[1].content != "gp"]
    assert len(against_others) < len(matches(season))
    season.do(ops.merge_teams, "b", "a")
    assert rows(season)["a"].matches == len(against_others)


async def test_erasing_neither_joins_different_versions_nor_parts_the_same_ones(season):
    configure(season, steps=10, matches=1)
    for bot in (PARKED + "#1", PARKED + "#2", PARKED, PARKED):
        season.enter("a", bot)
        await season.play()
    before = page(season, "a")
    for _ in range(2):
        with season.db.writing():
            erasing.erase_code(season.db, [season.team("a").id])
        assert page(season, "a") == before
    assert (before.row.version, before.row.matches) == (4, 1)
    assert len({bot_of(each) for each in season.entries()}) == 3


AFTER_THE_FREEZE = {
    "a rejudge of one": lambda league: league.do(ops.rejudge, "a", reason="appeal"),
    "a rejudge of all": lambda league: league.do(ops.rejudge, None, reason="appeal"),
    "a choice": lambda league: league.do(ops.choose_version, "a", 1),
    "a choice undone": lambda league: league.do(ops.choose_version, "b", None),
    "a pick": lambda league: ops.pick(league, as_team(league, "a"), 1),
    "a disqualification": lambda league: league.do(ops.disqualify, "a", reason="copied"),
    "a reinstatement": lambda league: league.do(ops.disqualify, "c", undo=True, reason="cleared"),
    "other rules": lambda league: configure(league, steps=90, freeze=at(100)),
    "other bots": lambda league: configure(league, bots=["gp"], freeze=at(100)),
    "an upload": lambda league: league.enter("a", "greedy"),
}


@pytest.mark.parametrize("change", AFTER_THE_FREEZE.values(), ids=AFTER_THE_FREEZE)
async def test_nothing_after_the_freeze_changes_what_the_public_sees(played, monkeypatch, change):
    def seen():
        view = ops.ladder(played, PUBLIC)
        return view.rows, view.close_matches(), [page(played, name, PUBLIC) for name in "abcd"]

    configure(played, freeze=at(100))
    played.do(ops.choose_version, "b", 1)
    played.do(ops.disqualify, "c", reason="copied")
    for name in "ab":
        played.enter(name, "combined")
    await played.play()
    standing = rows(played)
    played.enter("d", "gp")  # it starts only after the freeze
    played.time = NOON + 101
    before = seen()
    assert rows(played, PUBLIC) == standing
    monkeypatch.setattr(ladder_commands, "OLD_REPLAY_BYTES", 0)
    monkeypatch.setattr(ladder_commands, "RECENT_RUNS", 0)
    change(played)
    assert seen() == before
    await played.play()
    assert seen() == before and rows(played) != standing
    assert all(ops.replay(played, PUBLIC, each.id, each.typical_trial) for each in before[1])


async def test_a_version_that_failed_before_the_freeze_stays_off_the_frozen_ladder(played):
    configure(played, freeze=at(100))
    entry = played.enter("a", "combined")
    played.db.rows("UPDATE entries SET started = 0 WHERE id = ?", entry.id)
    await played.play()
    played.time = NOON + 101
    before = rows(played, PUBLIC)
    played.do(ops.rejudge, "a", reason="the host was at fault")
    await played.play()
    assert rows(played, PUBLIC) == before
    assert (before["a"].version, rows(played)["a"].version) == (1, 2)


async def test_a_challenge_is_unrated_limited_and_seen_by_its_two_teams(played):
    configure(played, challenges=2)
    a, b, c = (as_team(played, name) for name in "abc")
    before = rows(played)
    for wrong in ("a", "nobody"):
        with pytest.raises(UserError, match="not the public name of another team"):
            ops.challenge(played, a, wrong)
    run = ops.challenge(played, a, "B").id
    ops.challenge(played, a, "sensible")
    with pytest.raises(NotAllowed, match="2 challenges in 24 hours"):
        ops.challenge(played, a, "b")
    await played.play()
    assert rows(played) == before
    (given,) = ops.challenges(played, b).challenges
    assert (given.teams, given.wins[::-1]) == (
        ("b", "a"),
        ops.challenges(played, a).challenges[1].wins,
    )
    assert [bool(ops.replay(played, each, run, 0)) for each in (a, b, c, PUBLIC)] == [
        1,
        1,
        0,
        0,
    ]
    played.time += 24 * 3600
    ops.challenge(played, a, "b")


async def test_old_replays_are_deleted_and_those_that_count_are_kept(played, monkeypatch):
    monkeypatch.setattr(ladder_commands, "OLD_REPLAY_BYTES", 0)
    monkeypatch.setattr(ladder_commands, "RECENT_RUNS", 0)
    played.enter("a", "greedy")
    await played.play()
    counting = {run.id for run in played.tables().ladder().matches}
    with_replays = played.db.rows(
        "SELECT run FROM jobs JOIN runs ON run = id WHERE kind = 'ladder' AND replay NOT NULL"
    )
    assert {run for (run,) in with_replays} == counting
    every = played.db.rows("SELECT id FROM runs WHERE kind = 'ladder'")
    assert counting == {run.id for run in matches(played)} < {run for (run,) in every}
    played.do(ops.choose_version, "a", 1)
    assert rows(played)["a"].matches == 0  # so it plays again, and `verify` has its replays


async def test_a_teams_past_on_the_ladder_is_the_same_once_it_is_pruned(played):
    played.enter("a", "greedy")
    await played.play()

    def past():
        found = played.do(ops.ladder).team(1)
        return found._replace(matches=[replace(m, typical_trial=None) for m in found.matches])

    before, counting = past(), played.tables().ladder().matches
    old = [run.id for run in matches(played) if run not in counting]
    with played.db.writing():
        played.write.prune(old)
    assert old and past() == before and len(before.history) == 2
    assert not any(played.read.trials(played.read.run(each)) for each in old)
    played.do(ops.rejudge, "a", reason="appeal")
    assert not past().matches


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda ladder: ladder["ladder"][0].update(rating=3000), "ratings do not follow"),
        (lambda ladder: ladder["runs"].pop(), "ratings do not follow"),
        (lambda ladder: ladder["runs"].append(ladder["runs"][0]), "repeats a seed"),
    ],
)
async def test_the_ladder_can_choose_the_finalists_and_verify_confirms_it(
    played, tmp_path, change, cause
):
    configure(played, keys={"finalists_from": "ladder", "finalists": 2}, matches=4)
    played.do(ops.close)
    await played.play()
    top = [row.team for row in rows(played).values() if row.rank][:2]
    assert sorted(row.team for row in standings(played).finals) == sorted(top)
    played.do(ops.export, tmp_path)
    with ThreadPoolExecutor(1) as executor:
        assert verify(tmp_path, executor).decisions.ladder.chooses_finalists
        edit_results(tmp_path, lambda results: change(results["ladder"]))
        with pytest.raises(UserError, match=cause):
            verify(tmp_path, executor)


async def test_the_ladders_finalists_are_not_those_of_the_scores(played):
    configure(played, keys={"finalists_from": "ladder", "finalists": 2})
    played.do(ops.close)
    for run in played.due():
        await played.play_run(run)
    *top, worst = [row.team for row in rows(played).values() if row.rank]
    closing_run = played.team(worst).run_of("closing", played.team(worst).versions[0])
    played.db.rows("UPDATE trials SET score = 99 WHERE run = ?", closing_run.id)
    summaries.store_if_finished(played.db, played.game, closing_run.id)
    with closing(League(played.folder)) as fresh:
        assert standings(fresh).qualifying[0].team == worst
        assert sorted(row.team for row in standings(fresh).finals) == sorted(top)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('game = "rover"\n[ladder]\non = true', "rover has only one seat"),
        ("[ladder]\ntrials = 5", "ladder.trials: the number is odd"),
        ('finalists_from = "ladder"', "finalists_from: the ladder is off"),
        ("matches = 5", "put it under a line .ladder."),
    ],
)
def test_wrong_ladder_settings_are_named(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_settings(text.encode())


def test_the_command_says_when_there_is_no_ladder_or_no_such_bot(season):
    def error():
        return simplerace("league", "ladder", season.folder, check=False).stderr

    assert "turn it on under [ladder]. See league.toml." in error()
    write_settings(season.folder, ladder={"on": True, "bots": ["champon"]})
    assert "ladder.bots: 'champon' is no built-in bot" in error()
