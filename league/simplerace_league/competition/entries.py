"""Who may hand in, until when, and what they are told."""

from datetime import tzinfo

from simplerace_league.competition.records import Entry, EntryKind, Status, Team
from simplerace_league.competition.times import show_time

MAX_VERSIONS = 500
MAX_TEAM_BYTES = 2 * 1024**3  # all of one team's versions, zipped


def why_refused(status: Status, team: Team, moment: float) -> str | None:
    """Why the team may not hand in at this moment."""
    if team.disqualified is not None:
        return f"{team.name} is disqualified"
    if team.extension and moment <= team.extension:
        return None
    remedy = "only the organiser can give an extension (`simplerace league extend`)"
    if not status.is_open_at(moment):
        closed = min(filter(None, [status.updates_close, status.closed]))
        return f"the league closed at {show_time(closed, status.zone)}; {remedy}"
    if not team.versions and status.entries_close and moment > status.entries_close:
        return f"first entries closed at {show_time(status.entries_close, status.zone)}; {remedy}"
    return None


def why_unsuitable(status: Status, team: Team, kind: EntryKind, size: int) -> str | None:
    """Why this entry is not taken, even on time."""
    if (kind, status.entry) == ("code", "connected"):
        return "this league takes no uploads; connect your bot with mode qualify"
    if (kind, status.entry) == ("connected", "hosted"):
        return "this league takes no connected bots; hand in your bot's folder"
    total = size + sum(each.size for each in team.versions)
    if len(team.versions) >= MAX_VERSIONS or total > MAX_TEAM_BYTES:
        return (
            f"a team may hand in {MAX_VERSIONS} versions and {MAX_TEAM_BYTES >> 30} GB in all; "
            "the organiser can choose which of yours counts"
        )
    return None


def receipt(team: Team, entry: Entry, zone: tzinfo | None) -> str:
    what = f"SHA-256 {entry.content}" if entry.kind == "code" else f"{entry.kind} {entry.content}"
    name, version = entry.receipt_team or team.name, entry.receipt_version or entry.version
    now = f" (now version {entry.version})" * (version != entry.version)
    when = show_time(entry.received, zone)
    return f"Receipt: {name}, version {version}, {when}, {what}{now}"


def update_problem(team: Team) -> str | None:
    """If the team's latest version did not start: why, and what counts in its place."""
    counting = team.counting_version()
    if not counting or not team.versions[-1].failed:
        return None
    stands = f"version {counting.version} still stands"
    if counting.failed:
        stands = "`league choose` must pick another" if team.chosen else "no version works"
    latest = team.versions[-1]
    return f"version {latest.version} failed, so {stands}: {latest.problem}"
