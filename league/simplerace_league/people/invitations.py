"""Students form teams by invitation. Each change is a move, so what was due stays as it was."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from simplerace_league.contest.entries import why_excluded, why_no_new_team
from simplerace_league.operations import (
    CHANGES,
    Confirm,
    Group,
    Help,
    Said,
    Token,
    ask_first,
    operation,
    record,
)
from simplerace_league.people import names
from simplerace_league.people.callers import Caller, NotAllowed
from simplerace_league.people.enrolment import made_up_alias
from simplerace_league.people.mentions import gives_away
from simplerace_league.people.students import Student
from simplerace_league.records import DecisionKind, Team
from simplerace_league.store.folder import League
from simplerace_league.times import Moment, show_time
from simplerace_protocol.errors import UserError
from simplerace_protocol.validation import Integer

OPEN_INVITATIONS = 5  # of a team
INVITATIONS_A_DAY = 20  # of a team
MAX_MOVES = 10  # after so many changes of team, a student can only leave
GUESSES = "attempts to join a team", 10
ASK_STAFF = "ask the organiser to change the teams"


@dataclass
class OpenInvitation:
    number: int
    made_by: str
    made: Moment


@dataclass
class Teammates:
    students: list[str]
    max_team_size: int
    teams_close: Moment | None
    invitations: list[OpenInvitation]
    may_leave: bool
    refused: str | None  # why the caller can neither invite nor join


@operation("teammates", "read", Group.OWN_TEAM, "team", path="/api/team/members")
def teammates(league: League, caller: Caller) -> Teammates:
    """List your team's students and its open invitations. A shared token gets neither."""
    team, settings = league.team_of(caller), league.settings
    students = league.people.students(team.id) if caller.person else []
    name_of = {each.number: each.name or "A student with no name" for each in students}
    refused = _why_no_change(league, caller, team) or _why_no_join(league, team)
    return Teammates(
        students=list(name_of.values()),
        max_team_size=settings.max_team_size,
        teams_close=settings.deadline(settings.teams_close),
        invitations=[
            OpenInvitation(each.id, name_of[each.person], each.made)
            for each in league.people.invitations(team.id)
            if each.person in name_of
        ],
        may_leave=not _why_no_leave(league, caller, team),
        refused=str(refused) if refused else None,
    )


@operation("invite", "change", Group.OWN_TEAM, "team", path="/api/team/invite", limit=CHANGES)
def invite(league: League, caller: Caller) -> Token:
    """Make a code with which one student can join your team."""
    team, now = league.team_of(caller), league.now()
    if reason := _why_no_change(league, caller, team) or _why_no_newcomer(league, team):
        raise reason
    if len(league.people.invitations(team.id)) >= OPEN_INVITATIONS:
        cause = f"a team may have {OPEN_INVITATIONS} open invitations"
        raise NotAllowed("too_many", cause, "withdraw one")
    made = [each.time for each in league.read.history(team.id) if each.action == "invite"]
    if sum(time > now - 24 * 3600 for time in made) >= INVITATIONS_A_DAY:
        cause = f"a team may make {INVITATIONS_A_DAY} invitations in 24 hours"
        raise NotAllowed("too_many", cause, "try tomorrow")
    record(league, caller, "invite", team.id)
    said = [
        "Give this code to the student whom you invite. It is shown just this once.",
        "Whoever joins with it can read all of your team's versions.",
    ]
    return Token(said, league.people.add_invitation(caller.person, now))


@operation("withdraw", "change", Group.OWN_TEAM, "team", path="/api/team/withdraw", limit=CHANGES)
def withdraw(
    league: League, caller: Caller, number: Annotated[Integer, Help("The invitation's number.")]
) -> Said:
    """Withdraw one of your team's invitations."""
    team = league.team_of(caller)
    if reason := _why_no_student(caller):
        raise reason
    if all(each.id != number for each in league.people.invitations(team.id)):
        cause = "your team has no open invitation with that number"
        raise UserError("no_such_invitation", cause, "it may have been used", field="number")
    league.people.end_invitation(number)
    record(league, caller, "withdraw", team.id)
    return Said(["The invitation is withdrawn, and its code no longer works."])


@operation("join", "change", Group.OWN_TEAM, "team", path="/api/team/join", limit=GUESSES)
def join(
    league: League,
    caller: Caller,
    code: Annotated[str, Field(max_length=200), Help("The code of your invitation.")],
    *,
    confirm: Confirm = False,
) -> Said:
    """Accept an invitation, and join that team. It first says what will happen."""
    own = league.team_of(caller)
    if reason := _why_no_change(league, caller, own) or _why_no_join(league, own):
        raise reason
    if len(own.members) > 1:
        raise NotAllowed("has_teammates", "you are in a team with others", "leave it first")
    invitation = league.people.invitation_with(code)
    if invitation is None or invitation.team == own.id:
        cause = "that is not the code of an open invitation from another team"
        raise UserError("no_such_invitation", cause, "ask for a new one", field="code")
    team = league.team_with_id(invitation.team)
    if why_excluded(team) or _why_no_newcomer(league, team):  # the reason is that team's own
        cause = "that team can take no new student now"
        raise NotAllowed("team_unavailable", cause, "ask the student who invited you")

    will = [
        f"You join the team that the public sees as {team.alias}. "
        f"With you, it has {len(team.members) + 1} students, who see each other's names.",
        "Marks that were already due stay as they are. Later ones are those of your new team.",
    ]
    if own.versions:
        will.append(
            "Your own versions do not come with you, and leave the standings and the ladder. "
            "Download any that you want to keep before you join."
        )
    if own.has_token:
        will.append("The shared token of your present team ends. Your own sign-in still works.")
    will.append("If you leave once any of you has handed in a version, you then work alone.")
    ask_first(confirm, *will)

    student = _move(league, caller, own, team.id)
    league.people.end_invitation(invitation.id)
    league.write.keep_receipts(own)
    league.write.remove_team(own)
    if gives_away(team.alias, [student]):
        league.write.update_team(team.id, "alias", _new_alias(league))
    record(league, caller, "dissolve", own.id, about=caller.person)
    record(league, caller, "join", team.id, about=caller.person)
    return Said([f"You are now in {team.name}."])


@operation("leave", "change", Group.OWN_TEAM, "team", path="/api/team/leave", limit=CHANGES)
def leave(league: League, caller: Caller, *, confirm: Confirm = False) -> Said:
    """Leave your team, for a new team of one. It first says what will happen."""
    team = league.team_of(caller)
    if reason := _why_no_leave(league, caller, team):
        raise reason
    # Otherwise a student could go round the class for its code.
    is_final = any(each.versions for each in league.with_earlier_teams(team))
    will = [
        f"You leave {team.name}, and begin a team of one that has no versions.",
        "Marks that were already due stay as they are. Later ones are those of your new team.",
    ]
    if _has_decision(league, team, "extension"):
        will.append("The team's extension does not come with you.")
    if team.has_token:
        will.append("The team's shared token ends. Each student's own sign-in still works.")
    if is_final:
        will.append(
            "As a version has been handed in, neither you nor those who stay can invite anyone "
            "or join a team afterwards. Only the staff can change that."
        )
    ask_first(confirm, *will)

    name = _new_alias(league)
    names.check_unique([*league.read.team_names(), names.TeamName(-1, name, name)])
    new_team = league.write.add_team(name, name)
    _move(league, caller, team, new_team)
    record(league, caller, "leave", team.id, about=caller.person, is_final=is_final)
    record(league, caller, "begin_alone", new_team, about=caller.person, is_final=is_final)
    return Said([f"You have left {team.name}. Your team of one is called {name}."])


def _move(league: League, caller: Caller, team: Team, into: int) -> Student:
    """Move the caller, and end the shared token that they know."""
    student = next(e for e in league.people.students(team.id) if e.number == caller.person)
    league.people.save_students([student._replace(team=into)], league.now())
    if league.people.end_team_token(team.id):
        record(league, caller, "end_token", team.id, about=caller.person)
    return student


def _new_alias(league: League) -> str:
    return made_up_alias({*names.by_name(league.read.team_names())})


def _why_no_student(caller: Caller) -> NotAllowed | None:
    if caller.person is None:
        cause = "a team's shared token does not say which student you are"
        return NotAllowed("not_a_student", cause, "sign in with your own link, or from your course")
    return None


def _why_no_change(league: League, caller: Caller, team: Team) -> NotAllowed | None:
    """Why the caller can neither invite, join nor leave."""
    settings, status, now = league.settings, league.status(), league.now()
    if settings.max_team_size == 1:
        return NotAllowed("no_invitations", "students do not form teams in this league", ASK_STAFF)
    if reason := _why_no_student(caller) or why_excluded(team):
        return reason
    if all(each.person != caller.person for each in team.members):  # another request came first
        return NotAllowed("team_changed", "your team has just changed", "try again")
    end = settings.deadline(settings.teams_close)
    if end and now > end:
        cause = f"forming teams ended at {show_time(end, status.zone)}"
        return NotAllowed("too_late", cause, ASK_STAFF)
    if why_no_new_team(status, now) or status.published:
        return NotAllowed("too_late", "the league takes no new teams any more", ASK_STAFF)
    return None


def _why_no_leave(league: League, caller: Caller, team: Team) -> NotAllowed | None:
    if reason := _why_no_change(league, caller, team):
        return reason
    if len(team.members) == 1:
        return NotAllowed("no_teammates", "you are the only student in your team")
    if _has_decision(league, team, "override"):
        return NotAllowed("staff_decision", "the staff have made a decision for you", ASK_STAFF)
    return None


def _why_no_join(league: League, team: Team) -> NotAllowed | None:
    """Why this team can be on neither side of an invitation."""
    if any(each.details.get("is_final") for each in league.read.history(team.id)):
        cause = "a student left after a version was handed in, so your team is fixed"
        return NotAllowed("team_fixed", cause, ASK_STAFF)
    if any(len(each.memberships) > MAX_MOVES for each in team.members):
        return NotAllowed("too_many", f"a student may change teams {MAX_MOVES} times", ASK_STAFF)
    if _has_decision(league, team, "extension", "override", "choice"):
        cause = "the staff have made a decision, such as an extension, for your team as it is"
        return NotAllowed("staff_decision", cause, ASK_STAFF)
    deadlines, now = league.deadlines(), league.now()
    for milestone in deadlines.status.milestones:
        last = max((deadlines.last_moment(each, milestone) for each in team.members), default=0)
        if milestone.due <= now <= last:  # or a newcomer could count the team's version late
            cause = f"{milestone.name} is due and still takes work, so nobody can join a team"
            remedy = f"try again after {show_time(last, deadlines.status.zone)}"
            return NotAllowed("milestone_open", cause, remedy)
    return None


def _why_no_newcomer(league: League, team: Team) -> NotAllowed | None:
    if len(team.members) >= (size := league.settings.max_team_size):
        return NotAllowed("team_full", f"a team may have {size} students, and yours is full")
    return _why_no_join(league, team)


def _has_decision(league: League, team: Team, *kinds: DecisionKind) -> bool:
    """Whether one is in force for the competition, or for a milestone that is not yet due."""
    keys = ["", *(each.key for each in league.status().milestones if each.due >= league.now())]
    return any(team.decision(kind, key) for kind in kinds for key in keys)
