"""The rules of the competition, on made-up results. No bot is started, and nothing is stored."""

from dataclasses import replace
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from simplerace_games import GAMES
from simplerace_league.contest import schedule
from simplerace_league.contest.entries import why_refused
from simplerace_league.contest.ranking import Score
from simplerace_league.contest.standings import Rankings
from simplerace_league.course.deadlines import Deadlines
from simplerace_league.records import Decision, Entry, Run, RunSettings, Status, Team

SETTINGS = RunSettings(2, {"steps": 1000}, 1, 200, 50)
KINDS = dict.fromkeys(["provisional", "closing", "pairing"], SETTINGS)
OPEN = Status("League", GAMES["simplerace"], 7, 2, KINDS, entries_close=100, updates_close=200)
CLOSED = replace(OPEN, closed=200)
EXTENDED = (Decision(1, "extension", "", 300, 0, ""),)
IDS = count(1)


class Scores(dict):
    def score(self, run):
        return Score(self[run.id], 0.1, 6, 0, "ok")


def version(team, number, received=10, *, failed=False):
    return Entry(next(IDS), team, number, received, "code", "", 0, not failed, None)


def league(status, *teams):
    """Each team is a list of its versions: a time of receipt, and a closing score or None."""
    scores, found = Scores(), {}
    for number, versions in enumerate(teams, 1):
        entries, runs = [], []
        for received, score in versions:
            entries.append(version(number, len(entries) + 1, received))
            if score is not None:
                runs.append(
                    Run(next(IDS), "closing", (entries[-1],), 7, SETTINGS, 0, None, 6, (range(6),))
                )
                scores[runs[-1].id] = score
        found[number] = Team(number, f"t{number}", "", versions=tuple(entries), runs=tuple(runs))
    return Rankings(status, found, scores)


@pytest.mark.parametrize(
    ("teams", "finalists"),
    [
        pytest.param([[(1, 5)], [(2, 9)], [(3, 7)]], ["t2", "t3"], id="the-best"),
        pytest.param([[(3, 5)], [(2, 9)], [(1, 5)]], ["t2", "t3"], id="of-equals-the-earlier"),
        pytest.param([[(1, 5)], [(2, 9)], [(3, None)]], [], id="nobody-while-one-is-pending"),
        pytest.param([[(1, 9), (4, 1)], [(2, 5)], [(3, 7)]], ["t3", "t2"], id="the-latest-counts"),
        pytest.param(
            [[(1, 1), (400, 9)], [(2, 5)], [(3, 7)]], ["t3", "t2"], id="not-after-publish"
        ),
        pytest.param(
            [[(1, 9), (400, None)], [(2, 5)], []], ["t1", "t2"], id="nor-pending-after-it"
        ),
    ],
)
def test_the_finalists(teams, finalists):
    tables = league(replace(CLOSED, published=300), *teams)
    assert [each.row.team for each in tables.finalists()] == finalists


@pytest.mark.parametrize(
    ("team", "moment", "refusal"),
    [
        (Team(1, "a", "a"), 100, None),
        (Team(1, "a", "a"), 100.001, "first entries closed"),
        (Team(1, "a", "a", versions=(version(1, 1),)), 200, None),
        (Team(1, "a", "a", versions=(version(1, 1),)), 200.001, "the league closed"),
        (Team(1, "a", "a", decisions=EXTENDED), 300, None),
        (Team(1, "a", "a", decisions=EXTENDED, disqualified=""), 1, "is disqualified"),
    ],
)
@pytest.mark.parametrize("status", [OPEN, CLOSED], ids=["before-the-close", "after-it"])
def test_only_the_time_of_receipt_decides(status, team, moment, refusal):
    reason = why_refused(Deadlines(status, lambda _: team), team, moment)
    assert refusal in reason.cause if refusal else reason is None


@given(st.lists(st.booleans(), min_size=1, max_size=6))
def test_the_latest_version_that_started_counts(failures):
    versions = tuple(version(1, n, failed=failed) for n, failed in enumerate(failures, 1))
    working = [each for each in versions if not each.failed]
    assert Team(1, "a", "a", versions=versions).counting_version() == (working or versions)[-1]
    choice = Decision(1, "choice", "", versions[0].id, 0, "")
    assert Team(1, "a", "a", decisions=(choice,), versions=versions).counting_version().version == 1


def test_the_finals_are_wanted_once_every_closing_run_is_played():
    def missing(*teams):
        wanted = schedule.wanted(league(CLOSED, *teams))
        runs = [each for each in wanted if not each.run and each.kind != "provisional"]
        return [(each.kind, *(e.team for e in each.entries)) for each in runs]

    assert missing([(1, 5)], [(2, None)], [(3, 7)]) == [("closing", 2)]
    assert missing([(1, 5)], [(2, 1)], [(3, 7)]) == [("pairing", 1, 3)]


@given(st.integers(1, 1200), st.data())
def test_the_jobs_that_are_left_hold_each_missing_trial_once(trials, data):
    settings = SETTINGS._replace(trials=trials)
    run = Run(1, "closing", (), 7, settings, 0, None, 3 * trials, ())
    jobs = [block.trials for block in schedule.blocks_left(OPEN.game, run)]
    stored = [part for job in jobs if (part := job[: data.draw(st.integers(0, len(job)))])]
    left = schedule.blocks_left(OPEN.game, run._replace(stored=tuple(stored)))
    played = [trial for part in (*stored, *(block.trials for block in left)) for trial in part]
    assert sorted(played) == list(range(3 * trials))
