"""The course on an LTI platform that a league belongs to."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from simplerace_league.store.database import StorageError
from simplerace_league.store.folder import League, metadata_in
from simplerace_protocol.errors import UserError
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

    @property
    def key(self) -> tuple[str, ...]:
        """What tells it from every other course."""
        return self.issuer, self.client_id, self.deployment, self.context


def platform_course(league: League) -> PlatformCourse | None:
    found = league.metadata().get("platform_course")
    return PlatformCourse.parse(found) if found else None


def course_in_folder(folder: Path) -> PlatformCourse | None:
    """The course of a league that is not open, as far as its database can be read."""
    with suppress(StorageError, UserError):
        return PlatformCourse.parse(metadata_in(folder).get("platform_course"))
    return None
