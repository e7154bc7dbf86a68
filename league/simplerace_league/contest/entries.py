"""Who may hand in, until when, and what they are told."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import tzinfo
from typing import Literal

from simplerace_league.course.deadlines import Deadlines
from simplerace_league.people.callers import NotAllowed
from simplerace_league.records import Entry, EntryKind, Status, Team
from simplerace_league.times import exact_time, show_time
from simplerace_protocol.errors import UserError

MAX_VERSIONS = 500
MAX_TEAM_BYTES = 2 * 1024**3  # all of one team's versions, zipped
MAX_PICKS = 500
NO_ANSWER = "it never answered a frame"  # release 1.0.0 stored no cause for this

VersionState = Literal["queued", "failed", "counts", "late", "unused"]


def why_excluded(team: Team) -> NotAllowed | None:
    """Why the team may take no part, whatever the time."""
    if team.awaits_approval:
        return NotAllowed("not_approved", f"{team.name} is waiting for an organiser to approve it")
    if team.disqualified is not None:
        return NotAllowed("disqualified", f"{team.name} is disqualified")
    return None


def why_no_new_team(status: Status, moment: float) -> NotAllowed | None:
    ends = (status.entries_close, status.updates_close, status.closed)
    end = min(filter(None, ends), default=None)
    if end and (moment > end or status.closed):
        cause = f"signing up ended at {show_time(end, status.zone)}"
        return NotAllowed("too_late", cause, "ask the organiser for a token")
    return None


def why_no_pick(status: Status, team: Team, moment: float) -> NotAllowed | None:
    """Why the team may not pick the version that counts."""
    if reason := why_excluded(team) or why_too_late(status, team, moment):
        return reason
    remedy = "ask the organiser to choose a version"
    if team.chosen:
        cause = "the organiser has chosen the version that counts"
        return NotAllowed("version_chosen", cause, "ask them to change it")
    if status.published:  # the team could try each version on the closing seed
        return NotAllowed("published", "the results are public", remedy)
    if sum(each.kind == "pick" for each in team.decisions) >= MAX_PICKS:
        return NotAllowed("too_many", f"a team may pick a version {MAX_PICKS} times", remedy)
    return None


def why_refused(deadlines: Deadlines, team: Team, moment: float) -> NotAllowed | None:
    """Why the team may not hand in at this moment."""
    if reason := why_excluded(team):
        return reason
    if deadlines.takes_work(team, moment):
        return None
    return why_too_late(deadlines.status, team, moment)


def why_too_late(status: Status, team: Team, moment: float) -> NotAllowed | None:
    """Why a version of this moment has no part in the standings, the ladder and the finals."""
    if team.is_benchmark or (team.extension and moment <= team.extension):
        return None
    if not status.is_open_at(moment):
        what, end = "the league closed", min(filter(None, [status.updates_close, status.closed]))
    elif not team.competing and status.entries_close and moment > status.entries_close:
        what, end = "first entries closed", status.entries_close
    else:
        return None
    if team.extension and team.extension > end:
        what, end = f"the extension for {team.name} ended", team.extension
    cause, remedy = (
        f"{what} at {show_time(end, status.zone)}",
        "only the staff can give an extension",
    )
    return NotAllowed("too_late", cause, remedy, operation="extend")


def why_unsuitable(
    status: Status, teams: Sequence[Team], kind: EntryKind, size: int
) -> UserError | None:
    """Why this entry is not taken, even on time. The versions of `teams` share one limit."""
    if (kind, status.entry) == ("code", "connected"):
        remedy = "connect your bot with mode qualify"
        return UserError("wrong_entry", "this league takes no uploads", remedy)
    if (kind, status.entry) == ("connected", "hosted"):
        remedy = "hand in your bot's folder"
        return UserError("wrong_entry", "this league takes no connected bots", remedy)
    sizes = {each.id: each.size for team in teams for each in team.versions}
    if len(sizes) >= MAX_VERSIONS or size + sum(sizes.values()) > MAX_TEAM_BYTES:
        return UserError(
            "too_many",
            f"a team may hand in {MAX_VERSIONS} versions and {MAX_TEAM_BYTES >> 30} GB in all, "
            "with those of its students' earlier teams",
            "pick the one that counts on your team's page",
        )
    return None


def receipt(team: Team, entry: Entry, zone: tzinfo) -> str:
    what = f"SHA-256 {entry.content}" if entry.kind == "code" else f"{entry.kind} {entry.content}"
    name, version = entry.receipt_team or team.name, entry.receipt_version or entry.version
    now = "" if version == entry.version else f" (now version {entry.version})"
    when = exact_time(entry.received, zone)
    return f"Receipt: {name}, version {version}, {when}, {what}{now}"


def choice_note(team: Team) -> str | None:
    chosen = next((each for each in team.versions if each.id == team.chosen), None)
    if chosen is None:
        return None
    return (
        f"The organiser chose version {chosen.version} to count. "
        "No other version is played until the organiser changes that."
    )


def state_of(team: Team, entry: Entry, queued: Entry | None) -> VersionState:
    if entry.failed:
        return "failed"
    if entry == queued:
        return "queued"
    if entry.marks_only:
        return "late"
    return "counts" if entry == team.counting_version() and team.disqualified is None else "unused"


def summary(team: Team, queued: Entry | None) -> str:
    """Which version counts, in whole sentences."""
    if not team.versions:
        return "Nothing was handed in."
    pick = team.failed_pick
    dropped = f"The team picked version {pick.version}, but it failed to start." if pick else None
    sentences = [dropped, _which_counts(team, queued), late_note(team.versions[-1])]
    return " ".join(filter(None, sentences))


def late_note(entry: Entry) -> str | None:
    if not entry.marks_only:
        return None
    return (
        f"Version {entry.version} came too late for the competition, and can count only for marks."
    )


def _which_counts(team: Team, queued: Entry | None) -> str | None:
    counting = team.counting_version()
    if counting is None:
        return None
    if team.disqualified is not None:
        return "No version counts, because the team is disqualified."
    if note := choice_note(team):
        return note
    if counting.failed:
        return "No version works yet."
    if counting != queued or counting.started:
        why = ", because the team picked it. The next version that starts will count in its place"
        return f"Version {counting.version} counts{why if team.picked else ''}."
    others = tuple(each for each in team.versions if each != counting and not each.failed)
    other = replace(team, versions=others).counting_version()
    otherwise = f" If it does not, version {other.version} counts." if other else ""
    return f"Version {counting.version} will count if it starts.{otherwise}"


def update_problem(team: Team, cause: str | None = None) -> str | None:
    """If the team's latest version did not start: why, and what counts in its place."""
    counting = team.counting_version()
    if not counting or not team.versions[-1].failed:
        return None
    stands = f"version {counting.version} still stands"
    if counting.failed:
        stands = "the organiser must choose another" if team.chosen else "no version works"
    latest = team.versions[-1]
    return f"version {latest.version} failed, so {stands}: {cause or latest.problem or NO_ANSWER}"


def seat_warning(version: int) -> str:
    return (
        f"Version {version} counts, but it failed when it was tried in the second seat. That is in "
        "no provisional score, but half of the trials of every match are in that seat."
    )


def crash_warning(
    version: int, scores: Mapping[int, float], *, higher_wins: bool, may_pick: bool
) -> str:
    """For a version that counts though it failed halfway. `scores` are provisional, by version."""
    text = (
        f"Version {version} counts, but it failed partway, and a failed trial gets the worst score."
    )
    best = (max if higher_wins else min)(scores, key=scores.__getitem__, default=version)
    if version not in scores or scores[best] == scores[version]:
        return text
    way_back = f"ask the organiser to choose version {best}"
    if may_pick:
        way_back = f"pick version {best} on the team's page"
    return (
        f"{text} Its provisional score is {scores[version]:.2f}, and version {best} had "
        f"{scores[best]:.2f}. To go back, {way_back}."
    )
