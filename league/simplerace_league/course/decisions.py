"""Decisions about deadlines, versions and marks."""

from typing import Annotated, Any

from simplerace_league.contest import entries
from simplerace_league.course.marking import Marking
from simplerace_league.course.milestones import Milestone
from simplerace_league.course.releases import (
    changes_since,
    marking_again,
    members_of,
    name_of,
    said_of,
    settle,
)
from simplerace_league.operations import (
    Confirm,
    ForMilestone,
    Group,
    Help,
    MilestoneName,
    NameOfTeam,
    Reason,
    Said,
    ShownReason,
    ask_first,
    decide,
    operation,
    record,
)
from simplerace_league.people.callers import STAFF, Caller
from simplerace_league.people.students import Student, label_of
from simplerace_league.records import Decision, Entry, Team
from simplerace_league.settings import parse_deadline
from simplerace_league.settings.model import MAX_POINTS
from simplerace_league.store.folder import League
from simplerace_league.times import show_time
from simplerace_protocol.errors import UserError
from simplerace_protocol.validation import Integer


@operation("extend", "change", Group.MARKS, *STAFF)
def extend(
    league: League,
    caller: Caller,
    team: NameOfTeam,
    until: Annotated[
        float,
        Help(
            "The new deadline, such as 2027-03-10 or 2027-03-10T17:00, in the league's time zone.",
            "UNTIL",
            read=lambda league, text: parse_deadline(text, league.settings.zone),
        ),
    ],
    *,
    milestone: ForMilestone = None,
    reason: ShownReason = "",
    confirm: Confirm = False,
) -> Said:
    """Give one team a later deadline.

    This moves the deadline of one milestone, or else that of the competition.
    """
    return Said(_extend(league, caller, team, until, milestone, reason, confirm))


def _extend(
    league: League,
    caller: Caller,
    name: str,
    until: float,
    milestone: str | None,
    reason: str,
    confirm: bool,
) -> list[str]:
    zone = league.settings.zone
    found = None if milestone is None else _milestone(league, milestone, reason)
    team = league.team_now_or_then(name) if found else league.team_named(name)
    before = league.marking_of(team.id)
    if found and until < found.due:
        due = show_time(found.due, zone)
        raise UserError(
            "before_deadline",
            f"{found.name} is due at {due}",
            "an extension cannot end before that",
            field="until",
        )
    key, title = (found.key, found.name) if found else ("", "")
    earlier = team.decision("extension", key)
    if earlier and until < (earlier.value or 0):
        ends = show_time(earlier.value or 0, zone)
        ask_first(confirm, f"{team.name} has an extension until {ends}, and this shortens it.")
    decide(league, caller, team.id, "extension", key, until, reason)
    record(league, caller, "extend", team.id, reason=reason, milestone=title, until=until)
    said = [
        f"{team.name} may hand in for {title or 'the competition'} until {show_time(until, zone)}."
    ]
    if found is None:
        league.write.let_compete(team.id, until)
        if league.settings.milestones:
            said.append("The milestones keep their deadlines.")
        if until < league.now():
            said.append("That time has passed, so the team has no extension now.")
        return said
    if found.key in before.tables.status.released:
        said.append("Its released mark stands, and rises if a later version earns more.")
    return said + _effects(league, before, team, found)


@operation("choose", "change", Group.MARKS, "organiser")
def choose_version(
    league: League,
    caller: Caller,
    team: NameOfTeam,
    version: Annotated[
        Integer | None,
        Help("The version's number. Without one, the latest counts again.", "VERSION"),
    ] = None,
    *,
    milestone: ForMilestone = None,
    reason: Reason = "",
) -> Said:
    """Choose which of a team's versions counts, from now on or for one milestone."""
    if milestone is not None:
        return Said(_choose_for(league, caller, team, version, milestone, reason))
    return Said(_choose(league, caller, league.team_named(team), version, reason))


def pick_version(league: League, caller: Caller, version: int | None) -> None:
    """Make a team's own choice, which lasts until a later version starts."""
    team = league.team_of(caller)
    if refusal := entries.why_no_pick(league.status(), team, league.now()):
        raise refusal
    _choose(league, caller, team, version, "")


def _choose(
    league: League, caller: Caller, team: Team, version: int | None, reason: str
) -> list[str]:
    is_own = caller.role == "team"
    entry = _working_version(team, version, caller)
    if entry and entry.marks_only:
        raise UserError(
            "too_late",
            f"version {version} came after the deadline",
            "give an extension first",
            field="version",
            operation="extend",
        )
    if not is_own and team.decision("pick", ""):
        decide(league, caller, team.id, "pick", "", None)
    decide(league, caller, team.id, "pick" if is_own else "choice", "", entry and entry.id, reason)
    action = "choose" if entry else "choose_latest"
    record(league, caller, action, team.id, reason=reason, version=version)
    return [f"Version {version} counts." if entry else "The latest version counts."]


def _choose_for(
    league: League, caller: Caller, name: str, version: int | None, milestone: str, reason: str
) -> list[str]:
    before, found = league.marking(), _milestone(league, milestone, reason)
    team = league.team_now_or_then(name)
    entry = _working_version(team, version, caller)
    if entry and entry.kind == "connected":
        raise UserError(
            "wrong_entry",
            f"version {version} was a connected bot, which no milestone can play",
            field="version",
        )
    decide(league, caller, team.id, "choice", found.key, entry and entry.id, reason)
    action = "choose" if entry else "choose_latest"
    record(league, caller, action, team.id, reason=reason, milestone=found.name, version=version)
    said = [f"The version that was on time counts for {found.name}, or a better late one."]
    if entry:
        said = [f"Version {version} counts for {found.name}, with no penalty and no grace days."]
    if found.key in before.tables.status.released:
        said.append("The released mark follows as soon as that version has been played.")
    if team.decision("override", found.key):
        said.append("The team's mark is overridden, and the override still goes first.")
    return said + _effects(league, before, team, found)


def _working_version(team: Team, version: int | None, caller: Caller) -> Entry | None:
    entry = None if version is None else team.version(version)
    if entry and entry.failed:
        raise UserError(
            "version_failed",
            f"version {version} did not start",
            "choose another, or have it played again" if caller.is_staff else "pick another",
            field="version",
            operation="rejudge" if caller.is_staff else "",
        )
    return entry


@operation("override", "change", Group.MARKS, "organiser")
def override_mark(
    league: League,
    caller: Caller,
    who: Annotated[str, Help("The team or the student whose mark it is.", "WHO")],
    milestone: MilestoneName,
    points: Annotated[
        float | None,
        Help("The new mark. Without one, the mark that was earned counts again.", "POINTS"),
    ] = None,
    *,
    reason: ShownReason,
    confirm: Confirm = False,
) -> Said:
    """Set a team's or a student's mark by hand.

    Give a team by its name, and a student by their ID, email or name.
    """
    before, found = league.marking(), _milestone(league, milestone, reason)
    most = before.tables.status.released.get(found.key, found).max_points
    if points is not None and not 0 <= points <= MAX_POINTS:
        raise UserError(
            "out_of_range",
            f"a mark of {points:g} is not possible",
            f"give 0 to {MAX_POINTS:,} points",
            field="points",
        )
    target = league.team_or_student(who)
    if points is not None and points > most:
        ask_first(confirm, f"{found.name} is worth {most:g}, and a mark of {points:g} is more.")
    action = "undo_override" if points is None else "override"
    details: dict[str, Any] = {
        "milestone": found.name,
        "points": points,
        "for_student": isinstance(target, Student),
    }
    mark = "the one that was earned" if points is None else f"{points:g}"
    is_now = f"for {found.name} is now {mark}, out of {most:g}."
    if isinstance(target, Student):
        decision = Decision(0, "override", found.key, points, league.now(), reason)
        league.write.add_decision(decision, caller, student=target.number)
        record(league, caller, action, target.team, about=target.number, reason=reason, **details)
        said = [f"The mark of {label_of(target)} {is_now}"]
        return Said(said + said_of(changes_since(league, before, found)))
    decide(league, caller, target.id, "override", found.key, points, reason)
    record(league, caller, action, target.id, reason=reason, **details)
    said = [f"The mark of the team {target.name} {is_now}"]
    if own := [
        name_of(league, team, member)
        for team, member in members_of(before)
        if member.team_at(found.due) == target.id
        if before.own_override(member, found.key)
    ]:
        said.append(f"These students keep a mark of their own: {', '.join(own)}.")
    return Said(said + _effects(league, before, target, found))


@operation("accept", "change", Group.MARKS, "organiser")
def accept(
    league: League, caller: Caller, team: NameOfTeam, milestone: MilestoneName, *, reason: Reason
) -> Said:
    """Give a team the mark that is held because its bot drives like a built-in one."""
    return Said(
        _accept(
            league,
            caller,
            league.team_now_or_then(team),
            _milestone(league, milestone, reason),
            reason,
        )
    )


def _accept(league: League, caller: Caller, team: Team, found: Milestone, reason: str) -> list[str]:
    before = league.marking()
    members = (m for t, m in members_of(before) if team.id in (t.id, m.team_at(found.due)))
    held = dict.fromkeys(filter(None, (before.held_entry(each, found) for each in members)))
    if not held:
        raise UserError(
            "not_held",
            f"no mark of {team.name} is held for {found.name}",
            "the marks show which are",
            operation="marks",
        )
    for entry in held:
        decide(league, caller, entry.team, "acceptance", found.key, entry.id, reason)
        details: dict[str, Any] = {"milestone": found.name, "version": entry.version}
        record(league, caller, "accept", team.id, reason=reason, **details)
    settle(league)
    said = [f"The mark of {team.name} for {found.name} is no longer held."]
    return said + said_of(changes_since(league, before, found))


def _milestone(league: League, name: str, reason: str) -> Milestone:
    """Find the milestone for a decision, and store it, so that the decision outlasts a rename."""
    found = league.status().milestone_named(name)
    if not reason.strip():
        raise UserError(
            "missing",
            "the reason is missing",
            "give one, as it is kept for appeals",
            field="reason",
        )
    league.update_milestone(found)
    return found


def _effects(league: League, before: Marking, team: Team, milestone: Milestone) -> list[str]:
    """Say whom a decision for a team does not reach, and which released marks it changed."""
    elsewhere = {
        name_of(league, team, member): before.deadlines.team_for(member, milestone).name
        for member in team.members
        if member.team_at(milestone.due) != team.id
    }
    listed = ", ".join(f"{who} was in {other}" for who, other in elsewhere.items())
    if elsewhere and all(m.team_at(milestone.due) != team.id for _, m in members_of(before)):
        raise UserError(
            "reaches_nobody",
            f"nobody was in {team.name} when {milestone.name} was due: {listed}",
            "name the team of that time",
            field="team",
        )
    said = (
        [f"This is only for those who were in the team when it was due: {listed}."]
        if listed
        else []
    )
    settle(league, marking_again(league, before))
    return said + said_of(changes_since(league, before, milestone))
