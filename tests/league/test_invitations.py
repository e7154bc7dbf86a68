"""Students form teams by invitation, and gain nothing by changing them."""

import pytest

from simplerace_league.operations import Unconfirmed
from simplerace_league.people.callers import PUBLIC
from simplerace_protocol.errors import UserError
from tests.league import ops
from tests.league.harness import DAY, NOON, milestone, on_day
from tests.league.terms import bot

ANN, BO, CY = "Ann Lee", "Bo Park", "Cy Moss"
CLASS = f"id,name\n1001,{ANN}\n1002,{BO}\n1003,{CY}\n"
COURSE = "[late]\ngrace_days = 2\nmax_days = 2\n" + "".join(
    milestone(name, day, "{between = [0, 20], points = 20}")
    for name, day in (("One", 2), ("Two", 8))
)


@pytest.fixture
def term(make_term):
    term = make_term(COURSE, max_team_size=2, teams_close=on_day(10))
    term.roster(CLASS)
    return term


def invite(term, name):
    return term.do(ops.invite, by=term.student(name)).token


def join(term, name, code):
    term.do(ops.join, code, confirm=True, by=term.student(name))


def leave(term, name):
    term.do(ops.leave, confirm=True, by=term.student(name))


def hand_in(term, name, score):
    term.do(ops.hand_in, bot(score), term.time + 1, by=term.student(name))


def refusal(action, *arguments, **options):
    with pytest.raises(UserError) as caught:
        action(*arguments, **options)
    return caught.value.code


def test_it_is_off_by_default(make_term):
    term = make_term("")
    term.roster(CLASS)
    assert refusal(invite, term, ANN) == "no_invitations"


def test_joining_asks_first_and_names_nobody(term):
    with pytest.raises(Unconfirmed) as asked:
        ops.join(term.league, term.student(BO), invite(term, ANN))
    assert "Ann" not in str(asked.value)
    assert term.student(BO).team != term.student(ANN).team


@pytest.mark.parametrize("is_released", [True, False])
def test_due_marks_stay_and_later_ones_follow_the_team(term, is_released):
    hand_in(term, ANN, 15)
    hand_in(term, BO, 5)
    term.go_to(3)
    assert refusal(invite, term, ANN) == "milestone_open"
    term.go_to(5)
    if is_released:
        term.release("One")
    join(term, BO, invite(term, ANN))
    assert [each.name for each in term.league.read.team_names()] == [ANN, CY]
    term.go_to(9)
    leave(term, BO)
    term.go_to(11)
    assert (term.points()[ANN], term.points()[BO]) == ([15, 15], [5, 15])
    assert not term.league.team_of(term.student(BO)).versions


def test_a_code_works_once_and_a_team_has_a_size(term):
    first, second = invite(term, ANN), invite(term, ANN)
    assert refusal(join, term, ANN, first) == "no_such_invitation"
    join(term, BO, first)
    assert refusal(join, term, CY, first) == "no_such_invitation"
    assert refusal(join, term, CY, second) == "team_unavailable"
    assert refusal(join, term, BO, invite(term, CY)) == "has_teammates"
    leave(term, ANN)
    assert refusal(join, term, CY, second) == "no_such_invitation"
    join(term, CY, invite(term, ANN))  # nothing was handed in, so they are free


def test_only_its_own_team_can_withdraw_an_invitation(term):
    code, *_ = [invite(term, ANN) for _ in range(5)]
    assert refusal(invite, term, ANN) == "too_many"
    number = ops.teammates(term.league, term.student(ANN)).invitations[0].number
    assert refusal(term.do, ops.withdraw, number, by=term.student(BO)) == "no_such_invitation"
    assert refusal(term.do, ops.withdraw, number, by=term.team(ANN)) == "not_a_student"
    assert ops.teammates(term.league, term.team(ANN)).students == []
    term.do(ops.withdraw, number, by=term.student(ANN))
    assert refusal(join, term, BO, code) == "no_such_invitation"


def test_leaving_after_a_version_fixes_both_teams_and_ends_shared_tokens(term):
    hand_in(term, BO, 5)
    join(term, BO, invite(term, ANN))
    leave(term, BO)
    for name in (ANN, BO):
        assert ops.caller_with_token(term.league, term.tokens[name]) == PUBLIC
        assert refusal(invite, term, name) == "team_fixed"
        assert refusal(join, term, name, invite(term, CY)) == "team_fixed"


def test_nobody_joins_an_extension_or_leaves_a_disqualification(term):
    code = invite(term, ANN)
    term.do(ops.extend, ANN, NOON + 3 * DAY, milestone="One", reason="ill", confirm=True)
    assert refusal(join, term, BO, code) == "team_unavailable"
    join(term, BO, invite(term, CY))
    term.do(ops.disqualify, CY, reason="copied")
    assert refusal(leave, term, BO) == "disqualified"


def test_nothing_changes_after_the_date(term):
    join(term, BO, invite(term, ANN))
    term.go_to(12)
    assert refusal(leave, term, BO) == refusal(invite, term, CY) == "too_late"


def test_an_alias_does_not_give_a_newcomer_away_and_an_import_keeps_the_team(term):
    term.do(ops.set_own_alias, "Park Rangers", by=term.student(ANN))
    join(term, BO, invite(term, ANN))
    term.roster(CLASS)
    assert ops.teammates(term.league, term.student(BO)).students == [ANN, BO]
    assert "Park" not in term.league.team_of(term.student(BO)).alias


def test_erasing_covers_invitations_and_the_team_that_was_removed(term):
    hand_in(term, BO, 5)
    term.play()
    join(term, BO, invite(term, ANN))
    leave(term, ANN)
    code = invite(term, CY)
    assert BO in str(term.do(ops.history_of))
    for student in ("1002", "1003"):
        term.do(ops.erase, student, confirm=True)
    assert term.league.people.invitation_with(code) is None
    assert BO.encode() not in (term.folder / "league.sqlite").read_bytes()
    assert not list((term.folder / "entries").glob("*.zip"))


def test_a_new_team_gives_no_new_uploads_or_challenges(make_term, monkeypatch):
    monkeypatch.setattr("simplerace_league.contest.entries.MAX_VERSIONS", 2)
    term = make_term("[ladder]\non = true\ntrials = 2\nchallenges = 1\n", max_team_size=2)
    term.roster(CLASS)
    hand_in(term, BO, 5)
    hand_in(term, CY, 5)
    term.play()
    rival = term.league.team_named(CY).alias
    term.do(ops.challenge, rival, by=term.student(BO))
    join(term, BO, invite(term, ANN))
    leave(term, BO)
    hand_in(term, BO, 6)
    term.play()
    assert refusal(hand_in, term, BO, 7) == "too_many"
    assert refusal(term.do, ops.challenge, rival, by=term.student(BO)) == "too_many"
