"""A released mark stands. Each case is one in which two features meet."""

import pytest

from simplerace_league.operations import Unconfirmed
from simplerace_league.people.callers import PUBLIC, NotAllowed
from simplerace_protocol.errors import UserError
from tests.league import ops
from tests.league.harness import DAY, NOON, as_json, milestone, on_day, rows_of
from tests.league.terms import HALVING_STEPS, TRAINED, bot

ROSTER = "team,id,name\nAces,1,Ann\nAces,2,Al\nBolts,3,Bo\nCogs,4,Cy\n"
EVEN = "{between = [0, 20], points = 20}"  # the mark is the score
ONE = milestone("One", 10, EVEN)
TWO = milestone("Two", 20, EVEN)
LATE = "[late]\ngrace_days = 2\npenalty_percent = 25\nmax_days = 3\n"


@pytest.fixture
def term(make_term):
    term = make_term(LATE + ONE + TWO)
    term.roster(ROSTER)
    term.hand_in(1, "Aces", 12)
    return term


def first(term):
    return {name: points[0] for name, points in term.points().items()}


def told(term, student):
    return [each.mark and each.mark.points for each in term.view(term.student(student)).milestones]


@pytest.mark.parametrize("is_released", [True, False])
@pytest.mark.parametrize("order", [("Aces", "Bolts"), ("Bolts", "Aces")])
@pytest.mark.parametrize("trap", ["later upload", "override", "shorter extension"])
def test_a_merge_leaves_the_past_alone(term, trap, order, is_released):
    term.hand_in(2, "Bolts", 1)
    if trap == "override":
        term.do(ops.override_mark, "Bolts", "One", 0, reason="copied")
    if trap == "shorter extension":
        term.do(ops.extend, "Aces", NOON + 13 * DAY, milestone="One", reason="ill")
        term.do(ops.extend, "Bolts", NOON + 11 * DAY, milestone="One", reason="away")
        term.hand_in(12, "Aces", 15)
    term.go_to(17)
    if is_released:
        term.release("One")
    before = first(term)
    assert before["Ann"] == (15 if trap == "shorter extension" else 12)
    term.do(ops.merge_teams, *order)
    term.go_to(21)
    assert first(term) == before and not term.differences()
    assert term.points()["Ann"][1] == term.points()["Bo"][1] is not None


def test_a_merge_keeps_the_longer_extension_for_what_is_still_to_come(term):
    term.do(ops.extend, "Aces", NOON + 15 * DAY, milestone="One", reason="ill")
    term.do(ops.extend, "Bolts", NOON + 11 * DAY, milestone="One", reason="away")
    term.do(ops.merge_teams, "Aces", "Bolts")
    term.hand_in(14, "Bolts", 16)
    term.go_to(16)
    assert first(term) == {"Ann": 16, "Al": 16, "Bo": 16, "Cy": 0}


def test_a_merge_during_an_extension_lets_the_new_team_hand_in_for_those_who_have_it(term):
    term.do(ops.extend, "Aces", NOON + 15 * DAY, milestone="One", reason="ill")
    term.hand_in(2, "Bolts", 3)
    term.go_to(11)
    term.do(ops.merge_teams, "Aces", "Bolts")
    term.hand_in(14, "Bolts", 16)
    term.go_to(16)
    assert first(term) == {"Ann": 16, "Al": 16, "Bo": 3, "Cy": 0}
    term.do(ops.choose_version, "Aces", 1, milestone="One", reason="an appeal")
    term.play()
    assert first(term) == {"Ann": 12, "Al": 12, "Bo": 3, "Cy": 0}


def test_a_goal_follows_a_renamed_benchmark(make_term):
    goal = '{above = "Staff", points = 5}'
    term = make_term(milestone("One", 10, goal) + milestone("Two", 20, goal))
    term.benchmark("Staff", 8)
    term.hand_in(1, "Aces", 12)
    term.go_to(11)
    term.release("One")
    term.do(ops.rename_team, "Staff", "Sample")
    term.benchmark("Staff", 18)
    term.go_to(21)
    marks = term.marks()
    assert (term.points(), marks.differences, marks.warnings) == ({"Aces": [5, 5]}, [], [])
    assert "than Sample" in marks.marks[0].explanations[1].goals[0].goal


def test_a_disqualification_changes_places_only_at_the_next_release(make_term):
    goal = "{finals_place = 1, points = 5}"
    term = make_term(milestone("One", 10, goal), finalists=2, updates_close=on_day(10))
    for name, score in (("Aces", 12), ("Bolts", 11), ("Cogs", 3)):
        term.hand_in(1, name, score)
    term.go_to(11)
    term.release("One")
    term.do(ops.disqualify, "Aces", reason="copied")
    term.go_to(12)
    assert first(term) == {"Aces": 5, "Bolts": 0, "Cogs": 0}
    assert term.differences() == {"Aces": (5, 0), "Bolts": (0, 5)}
    assert "Bolts: from 0 to 5." in term.release("One").sentences
    assert first(term) == {"Aces": 0, "Bolts": 5, "Cogs": 0} and not term.differences()


@pytest.mark.parametrize(
    ("goal", "scores", "close"),
    [
        ("finals_place = 1", (12, 11, 3), [False, False, False]),
        ("finals_place = 1", (12, 3, 3), [False, False, False]),
        ("finals_place = 2", (12, 3, 3), [False, True, True]),
        ("ladder_place = 2", (12, 3, 1), [False, True, True]),  # neither has won a trial
        ("ladder_place = 1", (12, 10, 10), [False, False, False]),
    ],
)
def test_points_for_a_place_are_close_if_chance_could_have_decided(make_term, goal, scores, close):
    text = milestone("One", 10, f"{{{goal}, points = 5}}")
    ladder = {"on": True, "matches": 6, "trials": 40}
    term = make_term(text, finalists=2, updates_close=on_day(10), ladder=ladder)
    for name, score in zip(("Aces", "Bolts", "Cogs"), scores, strict=True):
        term.hand_in(1, name, score)
    term.go_to(11)
    found = [each.explanations[0].goals[0].is_close for each in term.marks().marks]
    assert found == close


@pytest.mark.parametrize(("later", "mark"), [(17, 17), (4, 12)])
def test_an_extension_can_only_raise_a_released_mark(term, later, mark):
    term.go_to(14)
    term.release("One")
    term.do(ops.extend, "Aces", NOON + 16 * DAY, milestone="One", reason="ill")
    term.hand_in(15, "Aces", later)
    term.go_to(15.5)
    assert told(term, "Ann")[0] == 12
    term.go_to(16.5)
    assert told(term, "Ann")[0] == first(term)["Ann"] == mark


def test_edits_and_rejudges_wait_for_the_next_release(term):
    term.go_to(14)
    term.release("One")
    term.rewrite(LATE + ONE + TWO, steps=HALVING_STEPS)
    term.do(ops.rejudge, None, reason="the wrong rules", milestone="One")
    assert first(term)["Ann"] == 12
    term.play()
    assert term.differences() == {"Ann": (12, 6), "Al": (12, 6)}
    for text in (milestone("One", 30, EVEN), milestone("First", 9, EVEN), ""):
        term.rewrite(LATE + text + TWO, steps=HALVING_STEPS)
        term.play()
        assert term.marks().marks[0].points["One"] == 12
        assert 12 in told(term, "Ann")
    term.rewrite(LATE + ONE + TWO, steps=HALVING_STEPS)
    term.release("One")
    assert told(term, "Ann")[0] == 6


def test_a_late_version_is_marked_by_the_goals_that_were_released(term):
    term.go_to(10.5)
    term.release("One")
    term.rewrite(LATE + milestone("One", 10, "{between = [0, 20], points = 40}") + TWO)
    term.hand_in(11, "Aces", 15, ["One"])
    term.go_to(14)
    assert (first(term)["Ann"], term.marks().milestones[0].max_points) == (15, 20)
    assert term.differences()["Ann"] == (15, 30)


def test_a_renamed_milestone_keeps_its_marks_and_decisions(term):
    term.do(ops.override_mark, "Bo", "Two", 3, reason="agreed")
    term.go_to(11)
    term.release("One")
    renamed = milestone("First", 10, EVEN) + milestone("Second", 20, EVEN)
    term.rewrite(LATE + renamed)
    term.play()
    term.rewrite(LATE + renamed + milestone("One", 30, EVEN))
    assert term.marks().marks[0].points == {"First": 12, "Second": None, "One": None}
    assert term.points()["Bo"] == [0, 3, None] and told(term, "Ann") == [12, None, None]


def test_too_many_points_and_a_shorter_extension_ask_first(term):
    term.do(ops.extend, "Aces", NOON + 13 * DAY, milestone="One", reason="ill")
    before = term.do(ops.history_of)
    with pytest.raises(Unconfirmed, match="shortens"):
        term.do(ops.extend, "Aces", NOON + 12 * DAY, milestone="One", reason="ill")
    with pytest.raises(Unconfirmed, match="worth 20"):
        term.do(ops.override_mark, "Aces", "One", 45, reason="a slip")
    assert term.do(ops.history_of) == before
    term.do(ops.override_mark, "Aces", "One", 21, reason="a bonus", confirm=True)
    assert first(term)["Ann"] == 21


def test_students_see_their_own_marks_and_a_shared_token_sees_the_teams(term):
    term.go_to(11)
    term.do(ops.override_mark, "Al", "One", 0, reason="did not take part")
    term.release("One")
    assert (told(term, "Ann")[0], told(term, "Al")[0]) == (12, 0)
    for reader in (term.team("Aces"), term.student("Ann")):
        assert term.view(reader).milestones[0].mark.points == 12
        assert "take part" not in str(as_json(term.league, term.view(reader)))


def test_an_ordinary_upload_after_a_deadline_costs_nothing(term):
    receipt = term.hand_in(11.9, "Aces", 18)
    assert "does not count for One, and costs nothing" in receipt.receipt
    (one, _), used = (view := term.view(term.team("Aces"))).milestones, view.grace_days_used
    assert (one.marked_version, one.forecast_version, one.late_version, used) == (1, 1, None, 0)
    term.hand_in(21.9, "Aces", 20, ["Two"])
    term.go_to(24)
    assert term.points()["Ann"] == [12, 20]


def test_only_the_last_late_version_is_marked_and_its_days_are_spent_whatever_it_earns(term):
    term.hand_in(10.5, "Aces", 19, ["One"])
    receipt = term.hand_in(11.5, "Aces", 5, ["one"])
    assert "spends 2 days of grace" in receipt.receipt and "take that back" in receipt.receipt
    term.hand_in(20.5, "Aces", 16, ["Two"])
    term.go_to(24)
    assert term.points()["Ann"] == [12, 12]


def test_late_is_the_default_with_nothing_on_time_and_can_be_taken_back(term):
    assert "counts late for One" in term.hand_in(10.5, "Bolts", 8).receipt
    assert "does not count" in term.hand_in(10.6, "Cogs", 9, []).receipt
    bolts = term.team("Bolts")
    term.do(ops.count_own_late, "One", None, by=bolts)
    assert "does not count" in term.hand_in(12.5, "Bolts", 16).receipt
    assert term.view(bolts).grace_days_used == 0
    term.do(ops.count_own_late, "One", 1, by=term.team("Cogs"))
    term.go_to(14)
    assert (first(term)["Bo"], first(term)["Cy"]) == (0, 9)
    for version in (2, None):
        with pytest.raises(NotAllowed):
            term.do(ops.count_own_late, "One", version, by=bolts)
    term.do(ops.count_late, "Bolts", "One", 2)
    term.play()
    assert first(term)["Bo"] == 12


def test_a_late_result_is_told_only_when_the_team_can_hand_in_no_more(term):
    term.go_to(10.2)
    term.release("One")
    term.hand_in(10.5, "Aces", 19, ["One"])
    term.go_to(12.9)
    assert told(term, "Ann")[0] == first(term)["Ann"] == 12 and not term.differences()
    assert term.marks().marks[0].explanations[0].awaits_late
    term.release("One")
    assert told(term, "Ann")[0] == 12
    term.go_to(13.1)
    assert told(term, "Ann")[0] == 19
    assert "from 12 to 19" in term.do(ops.history_of)[-1].what


def test_a_late_version_that_does_not_start_leaves_the_one_before_it(term):
    term.hand_in(10.5, "Aces", 19, ["One"])
    term.hand_in(12.5, "Aces", None, ["One"])
    term.go_to(14)
    assert (first(term)["Ann"], term.view(term.team("Aces")).grace_days_used) == (19, 1)


def test_grace_days_follow_the_students(term):
    term.hand_in(2, "Cogs", 7)
    term.hand_in(11.5, "Aces", 14, ["One"])
    term.go_to(11.6)
    term.roster("team,id,name\nDots,1,Ann\nDots,4,Cy\n")
    assert "does not count for One" in term.hand_in(12, "Dots", 1).receipt
    assert [term.view(term.student(each)).grace_days_used for each in ("Ann", "Cy")] == [2, 0]
    receipt = term.hand_in(21.5, "Dots", 20, ["Two"])
    assert "up to 50%" in receipt.receipt
    term.go_to(24)
    assert (term.points()["Ann"], term.points()["Cy"]) == ([14, 10], [7, 20])


@pytest.mark.parametrize("is_released", [True, False])
def test_a_chosen_version_counts_in_place_of_a_better_late_one(term, is_released):
    term.hand_in(10.5, "Aces", 19, ["One"])
    term.go_to(14)
    if is_released:
        term.release("One")
    assert (
        "Version 1 counts"
        in term.do(ops.choose_version, "Aces", 1, milestone="One", reason="agreed").sentences[0]
    )
    assert (first(term)["Ann"], term.view(term.team("Aces")).grace_days_used) == (12, 0)


def test_a_decision_that_would_reach_nobody_is_refused(term):
    term.go_to(11)
    term.roster("team,id,name\nDots,1,Ann\n")
    with pytest.raises(UserError, match=r"Ann \(1\) was in Aces"):
        term.do(ops.override_mark, "Dots", "One", 3, reason="agreed")


def test_a_student_keeps_a_mark_through_a_drop_and_the_removal_of_an_old_team(term):
    term.hand_in(2, "Bolts", 6)
    term.go_to(11)
    term.do(ops.override_mark, "Al", "One", 3, reason="agreed")
    term.roster("team,id,name\nAces,3,Bo\n")
    term.do(ops.remove_team, "Bolts")
    term.do(ops.drop_student, "Al")
    assert first(term) == {"Ann": 12, "Bo": 6, "Cy": 0}
    term.roster("team,id,name\nCogs,2,Al\n")
    term.do(ops.rejudge, None, reason="to be sure", milestone="One")
    term.play()
    assert first(term) == {"Ann": 12, "Al": 3, "Bo": 6, "Cy": 0}


def test_a_bot_that_drives_like_a_trained_one_is_held_until_an_organiser_decides(term):
    term.hand_in(2, "Bolts", 19, drives_like=TRAINED)
    term.do(ops.add_entry, "Cogs", bot(18, TRAINED), term.time)
    term.hand_in(10.1, "Bolts", 2)  # the copy is no longer the team's latest version
    term.go_to(14)
    assert first(term) == {"Ann": 12, "Al": 12, "Bo": None, "Cy": 18}
    assert term.marks().milestones[0].held == ["Bolts"]
    with pytest.raises(
        Unconfirmed, match=r"Bolts \(version 1\) drives like the built-in bot champ"
    ):
        term.do(ops.release_marks, "One")
    term.release("One")
    assert told(term, "Bo")[0] is None and TRAINED not in str(term.view(term.student("Bo")))
    term.do(ops.accept, "Bolts", "One", reason="it is their own work")
    assert told(term, "Bo")[0] == 19


def test_release_asks_about_copies_among_teams_and_about_an_unfinished_search(term):
    term.hand_in(2, "Bolts", 11, drives_like=12)
    term.time = NOON + 11 * DAY
    ops.advance(term.league, ops.LEAGUE)
    with pytest.raises(Unconfirmed, match="has not finished"):
        term.do(ops.release_marks, "One")
    term.play()
    with pytest.raises(Unconfirmed, match=r"Aces \(version 1\) drives like Bolts \(version 1\)"):
        term.do(ops.release_marks, "One")
    assert first(term)["Bo"] == 11


def test_secret_rules_stay_secret_until_nobody_can_hand_in(make_term):
    term = make_term(LATE + milestone("One", 10, EVEN, "rules = {steps = 77}"))
    term.roster(ROSTER)
    term.do(ops.extend, "Cogs", NOON + 15 * DAY, milestone="One", reason="ill")
    for day, rules in ((10.1, None), (13.1, None), (17.9, None), (18.1, {"steps": 77})):
        term.go_to(day)
        for reader in (PUBLIC, term.team("Aces")):
            assert term.view(reader).milestones[0].rules == rules


def test_staff_see_what_known_bots_would_earn_under_the_real_rules(make_term):
    term = make_term(milestone("One", 10, EVEN, f"rules = {{steps = {HALVING_STEPS}}}"))
    term.benchmark("Staff", 16)
    term.go_to(1)
    earned = {each.bot: each.points for each in term.marks().milestones[0].preview}
    assert earned == {
        "starter": 3,
        "greedy": 5,
        "sensible": 5,
        "combined": 5,
        "gp": 5,
        TRAINED: 9.5,
        "Staff": 8,
    }
    previews = [run for run in term.league.tables().teams[1].runs if run.milestone]
    assert previews and not any(ops.replay(term.league, PUBLIC, r.id, 0) for r in previews)


def test_a_gradebook_has_only_the_marks_that_students_can_see(term):
    term.hand_in(10.5, "Aces", 19, ["One"])
    export = b"First name,Last name,ID number,Last downloaded from this course\nAnn,,1,1\n"
    for day, is_released, cell in ((11, False, ""), (13.1, False, ""), (13.2, True, "19")):
        term.go_to(day)
        if is_released:
            term.release("One")
        done = term.do(ops.gradebook_into, into=export)
        assert rows_of(done.data.decode("utf-8-sig"))[0]["One"] == cell
        assert any("Release them" in each for each in done.warnings) != is_released


def test_a_late_version_that_is_held_leaves_the_released_mark_and_shows_to_staff(term):
    term.go_to(10.2)
    term.release("One")
    term.hand_in(10.5, "Aces", 19, ["One"], drives_like=TRAINED)
    term.go_to(14)
    assert (told(term, "Ann")[0], term.marks().milestones[0].held) == (12, ["Aces"])
    assert "H" in term.marks().marks[0].explanations[0].remarks
    term.do(ops.accept, "Aces", "One", reason="it is their own work")
    assert told(term, "Ann")[0] == 19
