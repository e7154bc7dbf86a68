"""Decisions about deadlines, versions and marks. Each returns what it did, in sentences."""

from typing import Any

from simplerace_league.contest import entries
from simplerace_league.course.marking import Marking
from simplerace_league.course.milestones import Milestone
from simplerace_league.course.releases import (
    changes_since,
    members_of,
    name_of,
    said_of,
    settle,
)
from simplerace_league.operations import ask_first, command, decide, record
from simplerace_league.people.callers import STAFF, Caller, NotAllowed
from simplerace_league.people.students import Student
from simplerace_league.people.teams import team_of_caller
from simplerace_league.records import Decision, Entry, Team
from simplerace_league.settings.model import MAX_POINTS
from simplerace_league.store.folder import League
from simplerace_league.times import show_time
from simplerace_protocol.errors import UserError


@command(*STAFF)
def extend(
    league: League,
    caller: Caller,
    name: str,
    until: float,
    milestone: str | None = None,
    reason: str = "",
    *,
    confirm: bool = False,
) -> list[str]:
    """Move the team's deadline for one milestone, or else for the competition."""
    before, zone = league.marking(), league.settings.zone
    found = None if milestone is None else _milestone(league, milestone, reason)
    team = league.team_now_or_then(name) if found else league.team_named(name)
    if found and until < found.due:
        due = show_time(found.due, zone)
        raise UserError(
            "tbd", f"{found.name} is due at {due}", "an extension cannot end before that"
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


@command("organiser", "team")
def choose_version(
    league: League,
    caller: Caller,
    name: str | None,
    version: int | None,
    milestone: str | None = None,
    reason: str = "",
) -> list[str]:
    """Choose the version that counts from now on, or for one milestone. None undoes a choice.

    A team's own pick is only from now on, and lasts until a later version starts.
    """
    if milestone is not None:
        caller.require("organiser")
        return _choose_for(league, caller, name or "", version, milestone, reason)
    team, is_own = team_of_caller(league, caller, name), caller.role == "team"
    if is_own and (refusal := entries.why_no_pick(league.status(), team, league.now())):
        raise NotAllowed("tbd", refusal)
    entry = _working_version(team, version, caller)
    if entry and entry.marks_only:
        raise UserError(
            "tbd", f"version {version} came after the deadline", "give an extension first"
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
            "tbd", f"version {version} was a connected bot, which no milestone can play"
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
        remedy = "pick another" if caller.role == "team" else "`league rejudge` tries it again"
        raise UserError("tbd", f"version {version} did not start", f"{remedy}")
    return entry


@command("organiser")
def override_mark(
    league: League,
    caller: Caller,
    who: str,
    milestone: str,
    points: float | None,
    reason: str,
    *,
    confirm: bool = False,
) -> list[str]:
    """Set the mark of a team, or of one student. With None, the mark that was earned counts."""
    before, found = league.marking(), _milestone(league, milestone, reason)
    most = before.tables.status.released.get(found.key, found).max_points
    if points is not None and not 0 <= points <= MAX_POINTS:
        raise UserError(
            "tbd", f"a mark of {points:g} is not possible", f"give 0 to {MAX_POINTS:,} points"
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
        said = [f"The mark of {target.name or target.key} {is_now}"]
        return said + said_of(changes_since(league, before, found))
    decide(league, caller, target.id, "override", found.key, points, reason)
    record(league, caller, action, target.id, reason=reason, **details)
    said = [f"The mark of the team {target.name} {is_now}"]
    if own := [
        name_of(league, team, member)
        for team, member in members_of(before)
        if member.team_at(found.due) == target.id
        if before.override(member, found.key, target.id)[1]
    ]:
        said.append(f"These students keep a mark of their own: {', '.join(own)}.")
    return said + _effects(league, before, target, found)


@command("organiser")
def accept(league: League, caller: Caller, name: str, milestone: str, reason: str) -> list[str]:
    """Let a version earn its mark although it drives like a trained built-in bot."""
    before, found = league.marking(), _milestone(league, milestone, reason)
    team = league.team_now_or_then(name)
    members = (m for t, m in members_of(before) if team.id in (t.id, m.team_at(found.due)))
    held = dict.fromkeys(filter(None, (before.held_entry(each, found) for each in members)))
    if not held:
        raise UserError(
            "tbd", f"no mark of {team.name} is held for {found.name}", "`league marks` lists them"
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
        raise UserError("tbd", "the reason is missing", "give one, as it is kept for appeals")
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
            "tbd",
            f"nobody was in {team.name} when {milestone.name} was due: {listed}",
            "name the team of that time",
        )
    said = (
        [f"This is only for those who were in the team when it was due: {listed}."]
        if listed
        else []
    )
    settle(league)
    return said + said_of(changes_since(league, before, milestone))
