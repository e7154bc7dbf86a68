"""A version counts late only if its team asks for that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from simplerace_league.contest.entries import MAX_PICKS, why_excluded
from simplerace_league.course.deadlines import Cost, Deadlines
from simplerace_league.course.milestones import Milestone, days_text
from simplerace_league.course.releases import changes_since, said_of, settle
from simplerace_league.operations import (
    CHANGES,
    Group,
    Help,
    MilestoneName,
    NameOfTeam,
    Said,
    decide,
    operation,
    record,
)
from simplerace_league.people.callers import Caller, NotAllowed
from simplerace_league.records import Entry, Member, Team
from simplerace_league.store.folder import League
from simplerace_league.times import Moment, show_time
from simplerace_protocol.errors import UserError
from simplerace_protocol.validation import Integer


@dataclass
class LateOffer:
    """A milestone for which a version that is handed in now could count late."""

    milestone: str
    is_default: bool
    cost: str
    until: Moment  # when the team can no longer hand in, or take it back


def offers(deadlines: Deadlines, caller: Caller, team: Team, moment: float) -> list[LateOffer]:
    return [
        LateOffer(
            milestone=milestone.name,
            is_default=deadlines.is_late_by_default(team, milestone, moment),
            cost=_cost(deadlines, caller, members, milestone, moment),
            until=max(deadlines.last_moment(each, milestone) for each in members),
        )
        for milestone in deadlines.status.milestones
        if (members := deadlines.late_members(team, milestone, moment))
    ]


def ask_with_upload(
    league: League, caller: Caller, team: Team, entry: Entry, late_for: Sequence[str] | None
) -> list[str]:
    """Count a new version late for these milestones, or with None for the default ones.

    `team` is as it was before the version came. Returns sentences for the receipt.
    """
    deadlines, said = league.deadlines(), []
    offered = {each.milestone: each for each in offers(deadlines, caller, team, entry.received)}
    if late_for is None:
        late_for = [each.milestone for each in offered.values() if each.is_default]
    for milestone in {
        each.key: each for each in map(deadlines.status.milestone_named, late_for)
    }.values():
        if offer := offered.pop(milestone.name, None):
            _ask(league, caller, team, milestone, entry)
            said.append(_confirmation(league, entry, offer))
        elif all(entry.received <= deadlines.deadline(each, milestone) for each in team.members):
            said.append(f"It is on time for {milestone.name}, and so costs nothing.")
        else:
            raise NotAllowed(
                "not_late", f"{_why_not(deadlines, team, milestone)}", "hand it in without that"
            )
    return said + [
        f"It does not count for {name}, and costs nothing. To change that, ask on the team's page."
        for name in offered
    ]


LateVersion = Annotated[
    Integer | None,
    Help("The version's number. Without one, the late hand-in is taken back.", "VERSION"),
]


@operation("late", "change", Group.MARKS, "organiser")
def count_late(
    league: League,
    caller: Caller,
    team: NameOfTeam,
    milestone: MilestoneName,
    version: LateVersion = None,
) -> Said:
    """Count one of a team's versions late for a milestone."""
    return Said(_count_late(league, caller, league.team_named(team), milestone, version))


@operation("own-late", "change", Group.OWN_TEAM, "team", path="/api/team/late", limit=CHANGES)
def count_own_late(
    league: League, caller: Caller, milestone: MilestoneName, version: LateVersion = None
) -> Said:
    """Count one of your team's versions late for a milestone."""
    return Said(_count_late(league, caller, league.team_of(caller), milestone, version))


def _count_late(
    league: League, caller: Caller, team: Team, milestone: str, version: int | None
) -> list[str]:
    before = league.marking()
    deadlines = before.deadlines
    found = deadlines.status.milestone_named(milestone)
    if caller.role == "team":
        _check_team_may_ask(league, deadlines, team, found)
    if version is None:
        if not any(deadlines.lateness(each, found) for each in team.members):
            raise UserError(
                "not_late",
                f"no version counts late for {found.name}, so there is none to take back",
            )
        _ask(league, caller, team, found, None)
        said = [f"No version counts late for {found.name} now, and no grace days are spent on it."]
    else:
        entry = team.version(version)
        possible = offers(deadlines, caller, team, entry.received)
        offer = next((each for each in possible if each.milestone == found.name), None)
        if entry.kind == "connected" or entry.failed:
            raise UserError(
                "version_failed",
                f"version {version} cannot be played",
                "choose one that starts",
                field="version",
            )
        if offer is None:
            raise UserError(
                "not_late",
                f"version {version} cannot count late for {found.name}",
                "choose one that came after the deadline, and at most "
                f"{days_text(found.late.useful_days)} late",
                field="version",
            )
        _ask(league, caller, team, found, entry)
        said = [_confirmation(league, entry, offer)]
    settle(league)
    return said + (said_of(changes_since(league, before, found)) if caller.is_staff else [])


def _check_team_may_ask(
    league: League, deadlines: Deadlines, team: Team, milestone: Milestone
) -> None:
    if reason := why_excluded(team):
        raise reason
    if not deadlines.late_members(team, milestone, league.now()):
        raise NotAllowed(
            "not_late", f"{_why_not(deadlines, team, milestone)}", "ask the staff if that is wrong"
        )
    if sum(each.kind == "late" for each in team.decisions) >= 2 * MAX_PICKS:
        raise NotAllowed(
            "too_many", f"a team may ask for that {2 * MAX_PICKS} times", "ask the organiser"
        )


def _why_not(deadlines: Deadlines, team: Team, milestone: Milestone) -> str:
    if any(deadlines.chosen(each, milestone) for each in team.members):
        return f"the organiser has chosen the version that counts for {milestone.name}"
    moments = [deadlines.last_moment(each, milestone) for each in team.members]
    last = show_time(max(moments, default=milestone.due), deadlines.status.zone)
    return f"{milestone.name} takes late versions only from its deadline until {last}"


def _ask(
    league: League, caller: Caller, team: Team, milestone: Milestone, entry: Entry | None
) -> None:
    league.update_milestone(milestone)
    decide(league, caller, team.id, "late", milestone.key, entry and entry.id)
    details: dict[str, Any] = {"milestone": milestone.name, "version": entry and entry.version}
    record(league, caller, "late" if entry else "undo_late", team.id, **details)


def _confirmation(league: League, entry: Entry, offer: LateOffer) -> str:
    until = show_time(offer.until, league.settings.zone)
    return (
        f"Version {entry.version} counts late for {offer.milestone}. {offer.cost} "
        f"The team can take that back on its page until {until}."
    )


def _cost(
    deadlines: Deadlines, caller: Caller, members: list[Member], milestone: Milestone, moment: float
) -> str:
    """A student is told their own cost. Teammates may have different days left."""
    own = [each for each in members if each.person == caller.person] or members
    costs = [
        deadlines.cost(each, milestone, deadlines.days_late(each, milestone, moment) or 0)
        for each in own
    ]
    return cost_text(costs)


def cost_text(costs: Sequence[Cost]) -> str:
    days, grace, penalty = map(max, zip(*costs, strict=True))
    up_to = "up to " if len(set(costs)) > 1 else ""
    parts = []
    if grace:
        parts.append(f"spends {up_to}{days_text(grace)} of grace")
    if penalty:
        parts.append(f"loses {up_to}{penalty:g}% of its points")
    return f"It is {days_text(days)} late, so it {' and '.join(parts) or 'costs nothing'}."
