"""The course on an LTI platform that a league belongs to."""

from simplerace_league.store.folder import League
from simplerace_protocol.validation import Strict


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
