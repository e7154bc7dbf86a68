"""Linking a league to a course on a platform, and signing in those who come from there."""

import secrets
from collections.abc import Collection, Sequence
from itertools import count
from typing import Literal, NamedTuple

from simplerace_league.contest.entries import why_no_new_team
from simplerace_league.course.platform import PlatformCourse, platform_course
from simplerace_league.operations import (
    CHANGES,
    SHOWN_ONCE,
    Confirm,
    Group,
    Said,
    Token,
    ask_first,
    operation,
    record,
)
from simplerace_league.people import names
from simplerace_league.people.callers import BUILT_IN_NAMES, LEAGUE, Caller, NotAllowed, StaffRole
from simplerace_league.people.enrolment import made_up_alias
from simplerace_league.people.members import PlatformUser, may_be_listed, student_for
from simplerace_league.people.sessions import SESSION_SECONDS, Session
from simplerace_league.people.staff import MAX_STAFF
from simplerace_league.people.students import Student
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError

CourseRole = Literal["student", "assistant", "teacher"]
_MEMBERSHIP = "http://purl.imsglobal.org/vocab/lis/v2/membership"
_ASK = "ask the course's teacher"


class Launch(NamedTuple):
    """What a platform has vouched for."""

    course: PlatformCourse
    member: PlatformUser
    role: CourseRole | None


def course_role(roles: Sequence[str]) -> CourseRole | None:
    """The least of someone's roles in the course. Those in the institution do not count."""
    held = {each.removeprefix(f"{_MEMBERSHIP}#").removeprefix(f"{_MEMBERSHIP}/") for each in roles}
    if any(each.partition("#")[0] == "Learner" for each in held):
        return "student"
    if any(each.startswith(("Instructor#TeachingAssistant", "Instructor#Grader")) for each in held):
        return "assistant"
    return "teacher" if "Instructor" in held else None


def enter(league: League, launch: Launch) -> Session:
    """Sign someone in. One who is new joins as an assistant, or as a team of one."""
    with league.db.writing():
        stored = platform_course(league)
        if not stored or stored.key != launch.course.key:
            raise NotAllowed("not_linked", "this course has just lost its league", _ASK)
        person = _person(league, launch)
        # Some platforms give the addresses of their services only to teachers.
        news = launch.course.model_dump(exclude_defaults=True)
        if (course := stored.model_copy(update=news)) != stored:
            league.write.set_metadata("platform_course", course.model_dump())
            record(league, LEAGUE, "update_course")
        now = league.now()
        secret = league.people.begin_launched_session(person, now, now + SESSION_SECONDS)
        caller = league.people.caller_with_session(secret, now)
        assert caller
        return Session(caller, secret)


def organiser_in(league: League, launch: Launch) -> Caller | None:
    """The organiser whom the league knows by this launch's platform ID."""
    with league.db.reading():
        if league.metadata().get("platform_issuer") != launch.course.issuer:
            return None
        found = _on_staff(league, _known(league, launch.member))
        return found if found and found.role == "organiser" else None


def link_course(league: League, caller: Caller, launch: Launch) -> None:
    """Link the league to the launch's course, with its teacher as an organiser.

    If the caller is a person, the teacher is that person.
    """
    caller.require("organiser", "league")
    with league.db.writing():
        if linked := platform_course(league):
            raise UserError(
                "already_linked",
                f"that league belongs to the course {linked.title or linked.context}",
                "unlink it first",
            )
        if league.metadata().get("platform_issuer") != launch.course.issuer:
            for each in league.people.platform_ids():  # which would mean other people here
                league.people.set_platform_id(each, None)
        league.write.set_metadata("platform_issuer", launch.course.issuer)
        league.write.set_metadata("platform_course", launch.course.model_dump())
        league.people.end_setup_key()
        record(league, caller, "link_course")
        if earlier := _known(league, launch.member):
            league.people.set_platform_id(earlier, None)
        if caller.person:
            league.people.set_platform_id(caller.person, launch.member.platform_id)
        else:
            _add_staff(league, launch.member, "organiser")


@operation("unlink", "change", Group.STAFF, "organiser")
def unlink_course(league: League, caller: Caller, *, confirm: Confirm = False) -> Said:
    """Unlink the league from its course in the course system.

    Its students, staff and marks stay.
    """
    if not (course := platform_course(league)):
        return Said(["The league is linked to no course."])
    said = (
        f"Nobody can come here from {course.title or 'the course'} any more, and it gets no marks."
    )
    ask_first(confirm, said, "Its teacher can link it again from there.", routine=True)
    league.write.set_metadata("platform_course", None)
    record(league, caller, "unlink_course")
    return Said([said])


@operation("own-token", "change", Group.OWN_TEAM, "team", path="/api/team/token", limit=CHANGES)
def issue_own_token(league: League, caller: Caller, *, confirm: Confirm = False) -> Token:
    """Get a token of your own for the commands, if you sign in from a course system."""
    if not has_platform_id(league, caller):
        cause = "this is for students who come from a course system"
        raise UserError("not_linked", cause, "use the token with which you signed in")
    if caller.person in league.people.with_tokens():
        ask_first(confirm, "Your earlier token or sign-in link stops working.", routine=True)
    else:  # only the first, so that no student can fill the history
        record(league, caller, "own_token", caller.team, about=caller.person)
    token = league.people.issue("token", caller, person=caller.person)
    return Token(["This is your token.", SHOWN_ONCE], token)


def has_platform_id(league: League, caller: Caller) -> bool:
    return caller.person in league.people.platform_ids()


def _known(league: League, member: PlatformUser) -> int | None:
    ids = league.people.platform_ids()
    return next((person for person, each in ids.items() if each == member.platform_id), None)


def _on_staff(league: League, person: int | None) -> Caller | None:
    return next((each for each in league.people.staff() if each.person == person), None)


def _person(league: League, launch: Launch) -> int:
    member, teaches = launch.member, launch.role in ("teacher", "assistant")
    known = _known(league, member)
    if known and (staff := _on_staff(league, known)):
        by_hand = {each.about for each in league.read.events("add_staff", "staff_role")}
        if not (teaches or staff.role == "organiser" or known in by_hand):
            cause = "you joined as an assistant, and the course no longer lists you as one"
            raise NotAllowed("role_lost", cause, _ASK)
        return known
    if not launch.role:
        raise NotAllowed("no_role", "you are neither a student nor a teacher in this course", _ASK)
    student = student_for(league, member)
    if student and student.number:  # who stays one until dropped, whatever the course calls them
        if student in league.people.dropped_students():
            if teaches:  # Moodle's class list calls a teacher who cannot edit a learner
                league.people.set_platform_id(student.number, None)
                return _add_staff(league, member, "assistant")
            raise NotAllowed("dropped", "you have been taken off this league's class list", _ASK)
        if not known:
            league.people.set_platform_id(student.number, member.platform_id)
            record(league, LEAGUE, "recognise", student.team, about=student.number)
        return student.number
    if known:
        raise NotAllowed("revoked", "you have been taken off this league's staff", _ASK)
    return _add_staff(league, member, "assistant") if teaches else _enrol(league, member)


def _add_staff(league: League, member: PlatformUser, role: StaffRole) -> int:
    _remove_unused_namesake(league, member)
    staff = league.people.staff()
    if len(staff) >= MAX_STAFF:
        raise NotAllowed("too_many", f"a league may have {MAX_STAFF} staff", _ASK)
    taken = {*BUILT_IN_NAMES, *(each.name.casefold() for each in staff)}
    person = league.people.save_staff(None, _free_name(member.name or "Teacher", taken), role)
    league.people.set_platform_id(person, member.platform_id)
    record(league, LEAGUE, "launch_staff", about=person, staff_role=role)
    return person


def _remove_unused_namesake(league: League, member: PlatformUser) -> None:
    """Free the name of someone from an earlier league's staff who could never sign in here.

    Their role does not pass on, since a name proves nothing.
    """
    used = {*league.people.platform_ids(), *league.people.with_tokens()}
    used_before = {each.about for each in league.read.events("add_staff", "launch_staff")}
    for each in league.people.staff():
        if each.name.casefold() == member.name.casefold() and each.person not in used | used_before:
            league.people.remove(each.person, league.now())
            record(league, LEAGUE, "revoke_staff", about=each.person)


def _enrol(league: League, member: PlatformUser) -> int:
    if may_be_listed(league, member):
        cause = "you may be on this league's class list, but your email does not show who you are"
        remedy = "ask the teacher to import the class list from the course"
        raise NotAllowed("not_recognised", cause, remedy)
    teams = league.read.team_names()
    if late := why_no_new_team(league.status(), league.now()):
        raise NotAllowed(late.code, late.cause, f"{_ASK} to put you on the class list")
    if len(teams) >= league.settings.max_teams:
        raise NotAllowed("league_full", "this league is full", f"{_ASK} to make room")
    # No two students may share what class lists and erasing tell them apart by.
    others = [*league.people.students(), *league.people.dropped_students()]
    email = member.email
    if email.casefold() in {each.email.casefold() for each in others}:
        email = ""
    taken = {*names.by_name(teams), *(each.name.casefold() for each in others)}
    team_name = _free_name(member.name or email or f"Student {secrets.token_hex(3)}", taken)
    name = member.name if email else team_name
    team = league.write.add_team(team_name, made_up_alias(taken))
    # They may have typed a classmate's student ID, and a class list would take them for that one.
    league.people.save_students([Student(None, team, "", name, email)], league.now())
    [student] = league.people.students(team)
    assert student.number
    league.people.set_platform_id(student.number, member.platform_id)
    record(league, LEAGUE, "launch_student", team, about=student.number)
    return student.number


def _free_name(wanted: str, taken: Collection[str]) -> str:
    """Add a number to a name that is taken."""
    name = names.clean_name(wanted[: names.MAX_NAME - len(" (20000)")])
    numbered = (f"{name} ({number})" if number > 1 else name for number in count(1))
    return next(each for each in numbered if each.casefold() not in taken)
