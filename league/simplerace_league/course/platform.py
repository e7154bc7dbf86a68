"""The course on an LTI platform that a league belongs to."""

from typing import NamedTuple

from simplerace_league.store.folder import League
from simplerace_protocol.validation import Strict


class PlatformMember(NamedTuple):
    """Someone on the platform's class list. What the platform withholds is empty."""

    platform_id: str
    is_learner: bool  # an active one, with no role on the staff
    student_id: str
    name: str
    email: str


class PlatformCourse(Strict):
    issuer: str
    client_id: str
    deployment: str
    context: str  # the platform's ID for the course
    title: str = ""
    members_url: str | None = None  # if the platform gives its class list
    line_items_url: str | None = None  # if it takes marks


def platform_course(league: League) -> PlatformCourse | None:
    found = league.metadata().get("platform_course")
    return PlatformCourse.parse(found) if found else None
