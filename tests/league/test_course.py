"""Milestones, late days and marks."""

from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simplerace_league import access
from simplerace_league.contest.handing_in import Bot
from simplerace_league.course.milestones import LateRules, days_after
from simplerace_league.people.callers import PUBLIC, NotAllowed
from simplerace_league.settings import parse_settings
from simplerace_protocol.errors import UserError
from tests.league import ops
from tests.league.harness import (
    CHASER,
    DAY,
    HOUR,
    NOON,
    SENSIBLE,
    as_json,
    files_of,
    milestone,
    on_day,
    runs_of,
)
from tests.league.terms import Term, bot, stand_in_workers

ROSTER = (
    "team,id,name\nAces,1,Ann\nAces,2,Al\nBolts,3,Bo\nCogs,4,Cy\nCogs,5,Cat\nDots,6,Di\nElks,7,Ed\n"
)


def points_and_total(term):
    return {
        each.name or each.team: [*each.points.values(), each.total] for each in term.marks().marks
    }


TERM = (
    "[late]\ngrace_days = 1\npenalty_percent = 20\nmax_days = 3\n"
    + milestone("One", 10, '{score = 5, points = 2}, {above = "sensible", points = 3}')
    + milestone("Two", 20, "{between = [10, 20], points = 10}", "rules = {steps = 90}")
    + milestone("Three", 30, '{beats = "Staff", points = 4}, {finals_place = 1, points = 1}')
)


def test_a_term_gives_the_marks_that_were_worked_out_by_hand(make_term):
    term = make_term(TERM, updates_close=on_day(30), finalists=2)
    term.roster(ROSTER)
    term.do(ops.add_entry, "Staff", bot(17), term.time, benchmark=True)
    term.hand_in(1, "Aces", 12)
    term.hand_in(2, "Bolts", 4)
    term.hand_in(3, "Cogs", 10)  # level with sensible, so not above it
    term.hand_in(9, "Aces", None)  # it never starts, so the version before it counts
    term.do(ops.extend, "Dots", NOON + 14 * DAY, milestone="one", reason="was ill")
    term.hand_in(10.5, "Bolts", 11, ["One"])  # one day late, which is its grace day
    term.hand_in(11, "Bolts", 1)  # it was not asked to count late
    term.go_to(12)
    assert points_and_total(term)["Di"] == [None, None, None, 0]
    term.hand_in(13, "Dots", 14)
    term.go_to(15)
    term.roster("team,id,name\nAces,5,Cat\n")
    term.hand_in(19, "Aces", 18)
    term.hand_in(21.5, "Bolts", 16, ["Two"])  # two days late with no grace left: 6 less 40%
    term.hand_in(21.6, "Cogs", 15, ["Two"])  # two days late with one of grace: 5 less 20%
    term.hand_in(23.5, "Dots", 20)  # four days late is too late
    term.hand_in(29, "Dots", 3)
    # After the close: 4 less 20%, and no part in the finals.
    late = term.hand_in(30.5, "Cogs", 19, ["Three"])
    assert "count only for marks" in late.receipt
    term.go_to(34)
    with pytest.raises(NotAllowed, match="the league closed"):
        term.hand_in(34, "Elks", 20)
    by_hand = {
        "Ann": [5, 8, 5, 18],
        "Al": [5, 8, 5, 18],
        "Cat": [2, 8, 5, 15],  # the first from Cogs, and the others from Aces
        "Bo": [5, 3.6, 0, 8.6],
        "Cy": [2, 4, 3.2, 9.2],
        "Di": [5, 4, 0, 9],
        "Ed": [0, 0, 0, 0],
    }
    assert points_and_total(term) == by_hand

    term.do(ops.override_mark, "2", "Two", 6, reason="did not take part")
    # The appeal: Dots handed in the wrong file last.
    term.do(ops.choose_version, "Dots", 2, milestone="Three", reason="the wrong file was handed in")
    term.go_to(35)
    assert points_and_total(term) == by_hand | {"Al": [5, 6, 5, 16], "Di": [5, 4, 4, 13]}
    (bo,) = as_json(term.league, term.do(ops.marks, explain="bo"))["marks"]
    two = bo["explanations"][1]
    keys = ("version", "score", "days_late", "grace_days", "penalty_percent", "points")
    assert [two[key] for key in keys] == [4, 16, 2, 0, 40, 3.6]
    assert two["receipt"].startswith("Receipt: Bolts, version 4") and two["goals"][0]["points"] == 6
    history = "\n".join(line.what for line in term.do(ops.history_of))
    assert all(why in history for why in ("was ill", "did not take part", "the wrong file"))

    table = term.do(ops.standings)
    ranks = [(row.team, row.rank) for row in table.qualifying]
    assert ranks == [("Aces", 1), ("Staff", None), ("Bolts", 2), ("Cogs", 3), ("Dots", 4)]
    runs = [run for run in runs_of(term.league) if run.kind == "milestone"]
    runs = [run for run in runs if not run.milestone.endswith("preview")]
    assert {(run.milestone, run.settings.rules["steps"]) for run in runs} == {
        *(("one", 150), ("two", 90), ("three", 150))
    }
    assert len({run.seed for run in runs} - {term.league.status().seed}) == 3


async def test_real_bots_are_marked_against_other_bots_on_the_same_trials(season):
    goals = '{above = "sensible", points = 1}, {above = "Idle", points = 2}, '
    season.configure(steps=400, sandbox="none")
    with (season.folder / "league.toml").open("a") as file:
        file.write(milestone("One", 1, goals + '{beats = "idle", points = 4}'))
    season.reload_settings()
    season.enter("copy", SENSIBLE)
    idle = Bot.of_files(files_of(CHASER + "run(lambda s: Action(0, 0))\n"))
    season.do(ops.add_entry, "Idle", idle, season.time, benchmark=True)
    season.time += 2 * DAY
    await season.play()
    (mark,) = season.do(ops.marks).marks[0].explanations
    assert [goal.points for goal in mark.goals] == [0, 2, 4]
    assert mark.goals[0].result == f"{mark.score:.2f} against {mark.score:.2f}"
    assert mark.goals[0].is_close


def test_a_team_sees_a_forecast_and_then_only_what_is_released(make_term):
    goals = '{score = 5, points = 2}, {above = "gp", points = 3}, {beats = "gp", points = 1}'
    term = make_term(milestone("One", 10, goals, "rules = {steps = 77}"))
    term.hand_in(1, "Aces", 8)
    term.go_to(10)  # the last moment that is on time
    (view,) = term.view(term.team("Aces")).milestones
    assert ([goal.points for goal in view.goals], view.forecast_version) == ([2, 0, 0], 1)
    assert [goal.result for goal in view.goals[1:]] == [
        "8.00 against 10.00, each on different trials",
        "8.00 against 10.00",
    ]
    assert view.rules is None and term.view(PUBLIC).milestones[0].rules is None
    with pytest.raises(UserError, match="has not been played"):
        term.do(ops.release_marks, "One")
    term.go_to(10.001)
    (view,) = term.view(term.team("Aces")).milestones
    assert (view.rules, view.mark, view.goals[0].points) == ({"steps": 77}, None, None)
    term.do(ops.release_marks, "One")
    assert term.view(term.team("Aces")).milestones[0].mark.points == 2
    assert term.view(PUBLIC).milestones[0].mark is None
    with pytest.raises(NotAllowed):
        ops.marks(term.league, term.team("Aces"))
    played = [run for run in runs_of(term.league) if run.milestone]
    sees = access.sees_run
    assert not any(sees(term.team("Aces"), term.league.status(), run, term.time) for run in played)


def test_later_changes_leave_a_mark_as_it_was(make_term):
    text = milestone("One", 10, "{between = [0, 20], points = 20}")
    term = make_term(text)
    term.hand_in(1, "Aces", 15)
    term.hand_in(2, "Aces", 7)
    term.go_to(11)
    term.do(ops.choose_version, "Aces", 1)
    term.rewrite(text, steps=60)
    term.do(ops.rejudge, None, reason="a new cap")
    term.go_to(12)
    (run,) = (run for run in runs_of(term.league) if run.milestone)
    assert points_and_total(term) == {"Aces": [7, 7]} and run.voided is None
    assert term.do(ops.course_warnings)[0].operation == "rejudge.milestone"
    term.do(ops.rejudge, None, reason="the wrong rules", milestone="One")
    term.go_to(13)
    before, after = (run for run in runs_of(term.league) if run.milestone)
    assert (after.seed, after.settings.rules["steps"]) == (before.seed, 60) and before.voided
    assert term.do(ops.course_warnings) == []


def test_a_date_that_moves_opens_the_milestone_again_and_a_lost_name_is_told(make_term):
    term = make_term(milestone("One", 10, "{score = 9, points = 1}"))
    term.hand_in(1, "Aces", 7)
    term.go_to(11)
    term.rewrite(milestone("One", 13, "{score = 9, points = 1}"))
    term.hand_in(12, "Aces", 9)
    assert points_and_total(term) == {"Aces": [None, 0]}
    term.go_to(14)
    assert (
        points_and_total(term) == {"Aces": [1, 1]}
        and term.view(term.team("Aces")).milestones[0].mark is None
    )
    term.rewrite(milestone("First", 13.5, '{above = "sensibel", points = 1}'))
    term.go_to(15)
    unknown, lost = term.do(ops.course_warnings)
    assert "sensibel" in unknown and "One was played" in lost
    assert points_and_total(term) == {"Aces": [None, 0]}


def test_no_late_version_is_played_that_cannot_raise_the_mark(make_term):
    term = make_term(
        "[late]\npenalty_percent = 10\n" + milestone("One", 1, "{score = 5, points = 1}")
    )
    term.hand_in(0.5, "Aces", 6)
    term.hand_in(1.5, "Aces", 9)
    term.go_to(2)
    assert [run.entries[0].version for run in runs_of(term.league) if run.milestone] == [1]


def test_an_extension_after_the_close_lets_a_late_version_compete(make_term):
    text = "[late]\ngrace_days = 2\n" + milestone("One", 1, "{score = 5, points = 1}")
    term = make_term(text, updates_close=on_day(1))
    term.hand_in(1.5, "Aces", 6)
    term.go_to(1.6)
    assert term.do(ops.standings).qualifying == [] and points_and_total(term) == {"Aces": [1, 1]}
    term.do(ops.extend, "Aces", term.time)
    term.go_to(1.7)
    assert [row.score for row in term.do(ops.standings).qualifying] == [6]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.floats(0.1, 1.3), st.integers(0, 20)), min_size=1, max_size=5))
def test_a_late_version_never_lowers_a_mark(tmp_path_factory, uploads):
    text = "[late]\ngrace_days = 1\npenalty_percent = 15\n"
    text += milestone("One", 1, "{between = [0, 20], points = 10}")
    with (
        stand_in_workers(),
        closing(Term(tmp_path_factory.mktemp("term") / "league", text)) as term,
    ):
        term.hand_in(0.5, "Aces", 9)
        day, marks = 1, [4.5]
        for wait, score in uploads:
            term.hand_in(day := day + wait, "Aces", score, ["One"])
            term.go_to(day)
            marks.append(points_and_total(term)["Aces"][0])
    assert min(marks) == 4.5


def test_a_late_day_ends_at_the_same_time_of_day_when_the_clocks_change():
    zone = ZoneInfo("Europe/Berlin")
    due = datetime(2027, 3, 27, 17, tzinfo=zone).timestamp()
    assert days_after(due, 1, zone) - due == 23 * HOUR


@pytest.mark.parametrize(
    ("rules", "days"),
    [(LateRules(0, 100, 7), 0), (LateRules(2, 100, 7), 2), (LateRules(1, 25, 7), 4)],
)
def test_late_days_end_when_the_penalty_takes_all(rules, days):
    assert rules.useful_days == days


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (milestone("A", 1, "{points = 1}"), "only points; give each goal exactly one of"),
        (milestone("A", 1, '{score = 1, beats = "gp", points = 1}'), "score and beats"),
        (milestone("A", 1, "{scor = 1, points = 1}"), "milestone 'A'.*did you mean score"),
        (milestone("A", 1, "{between = [9, 2], points = 1}"), "the higher one"),
        (milestone("A", 1, "{ladder_place = 3, points = 1}"), "the ladder is off"),
        (milestone("A", 1, "{score = 1, points = 1}", "rules = {laps = 2}"), "no rule 'laps'"),
        (milestone("A", 1, "{score = 1, points = 1}", "step_ms = 2"), "above the first"),
        (milestone("A", 1, "{score = 1, points = 1}") * 2, "the same name"),
        ('[milestones]\nname = "A"\n', "double brackets"),
        ('[[milestones]]\nname = "A"\ndue = "Friday"\n', "no date and time"),
        ("[late]\npenalty_percent = 0.1\n", "write 10 for a tenth"),
        ("grace_days = 2\n", r"under a line \[late\]"),
    ],
)
def test_a_wrong_milestone_is_refused_with_its_cause(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_settings(text.encode())
