"""The history is stored as data, and put into words when it is shown."""

from collections.abc import Mapping
from datetime import tzinfo
from typing import Any, NamedTuple

from simplerace_league.people.mentions import ERASED
from simplerace_league.times import show_time


class Event(NamedTuple):
    time: float
    action: str  # a key of WORDS
    role: str  # of who did it
    person: int | None  # who did it
    team: int | None
    about: int | None  # the person whom it concerns
    name: str  # of a team, at that time
    new_name: str
    reason: str
    details: Mapping[str, Any]  # they hold nothing personal, so erasing leaves them


WORDS = {
    "hand_in": "version {version} handed in",
    "disk_full": "upload refused, because the disk was nearly full",
    "late": "{prefix}version {version} handed in late",
    "undo_late": "{prefix}late hand-in taken back",
    "rename": "renamed from {name} to {new_name}",
    "merge": "{name} merged into {new_name}",
    "remove": "removed; students: {students}, versions: {versions}",
    "alias": "alias set to {new_name}",
    "token": "token issued",
    "revoke_token": "token revoked",
    "end_token": "token ended, because {about} knew it and has left",
    "stage": "token for the stage issued",
    "disqualify": "disqualified",
    "reinstate": "reinstated",
    "close": "league closed",
    "reopen": "reopened",
    "publish": "results published",
    "rejudge": "rejudged",
    "rejudge_milestone": "{milestone} rejudged",
    "announce": "announced",
    "remove_announcement": "announcement removed",
    "settings": "settings changed",
    "download": "downloaded {what}",
    "challenge": "challenged {name}",
    "links": "sign-in links issued; students: {students}",
    "renew_links": "sign-in links renewed; students: {students}",
    "roster": "roster imported; students: {students}, new teams: {teams}",
    "move": "student {about} joined, from {name}",
    "invite": "invitation made",
    "withdraw": "invitation withdrawn",
    "join": "student {about} joined by invitation",
    "dissolve": "removed, because student {about} joined another team",
    "leave": "student {about} left",
    "begin_alone": "begun by student {about}, who left another team",
    "sign_up": "signed up; members: {students}{left_out}",
    "approve": "approved",
    "reject": "rejected",
    "add_staff": "token issued to {about}, as {staff_role}",
    "revoke_staff": "token of {about} revoked",
    "staff_role": "{about} made an {staff_role}",
    "link_course": "linked to a course",
    "update_course": "the course's title or addresses updated",
    "unlink_course": "unlinked from its course",
    "launch_staff": "{about} joined from the course, as {staff_role}",
    "launch_student": "student {about} joined from the course",
    "recognise": "student {about} came from the course for the first time",
    "own_token": "student {about} took a token",
    "drop": "student {about} dropped",
    "erase": "a student erased",
    "erase_all": "all students erased",
    "erase_earlier": "entries of earlier leagues erased; teams: {teams}",
    "interruption": "run {run} was interrupted at trial {trial}",
    "extend": "{prefix}deadline extended to {until}",
    "choose": "{prefix}version {version} chosen",
    "choose_latest": "{prefix}the latest version counts",
    "override": "{prefix}mark set to {points:g}{for_student}",
    "undo_override": "{prefix}override undone{for_student}",
    "accept": "{prefix}version {version} accepted as the team's own work",
    "release": "marks for {milestone} released",
    "hide_marks": "marks for {milestone} hidden again",
    "mark_changed": "{prefix}released mark changed from {before:g} to {points:g}{for_student}",
    "fell_due": "{milestone} fell due",
    "note": "",
}


def worded(event: Event, about: str | None, zone: tzinfo) -> str:
    """Say what happened. `about` names the person whom it concerns, unless they were erased."""
    details, about = event.details, about or ERASED
    parts = {
        **details,
        "name": event.name,
        "new_name": event.new_name,
        "about": about,
        "prefix": f"{details['milestone']}: " if details.get("milestone") else "",
        "for_student": f" for student {about}" if details.get("for_student") else "",
        "until": show_time(details["until"], zone) if "until" in details else "",
        "left_out": "",
    }
    if left_out := details.get("left_out"):
        parts["left_out"] = f"; left out, as they are in the league already: {left_out}"
    return ": ".join(filter(None, [WORDS[event.action].format_map(parts), event.reason]))
