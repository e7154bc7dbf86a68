"""Fetching a course's members, by the Names and Role Provisioning Services."""

from pydantic import BaseModel, Field

from simplerace_league.course.platform import PlatformCourse, PlatformMember
from simplerace_web.lti.client import PlatformError
from simplerace_web.lti.services import Services, parsed

SCOPE = "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"
MEDIA_TYPE = "application/vnd.ims.lti-nrps.v2.membershipcontainer+json"
MAX_MEMBERS = 20_000
_IN_COURSE = "http://purl.imsglobal.org/vocab/lis/v2/membership"
_STAFF = {"Instructor", "TeachingAssistant", "ContentDeveloper", "Administrator", "Manager"}
_TEST_USER = "http://purl.imsglobal.org/vocab/lti/system/person#TestUser"


class _Member(BaseModel, coerce_numbers_to_str=True):
    user_id: str = Field(min_length=1, max_length=255)
    roles: list[str] = []
    status: str | None = None
    name: str | None = None
    given_name: str | None = None
    family_name: str | None = None
    email: str | None = None
    lis_person_sourcedid: str | None = None

    @property
    def is_learner(self) -> bool:
        """A role is short, or a URI. Those in the institution keep their URI, and so fit none."""
        roles = {
            each.removeprefix(_IN_COURSE).lstrip("#/").partition("#")[0] for each in self.roles
        }
        is_active = self.status in (None, "Active") and _TEST_USER not in self.roles
        return is_active and "Learner" in roles and roles.isdisjoint(_STAFF)


class _Page(BaseModel):
    members: list[_Member]


async def fetch_members(services: Services, course: PlatformCourse) -> list[PlatformMember]:
    assert course.members_url
    found: dict[str, PlatformMember] = {}
    async for answer in services.pages(course, SCOPE, course.members_url, MEDIA_TYPE):
        for each in parsed(_Page, answer).members:
            found[each.user_id] = PlatformMember(
                platform_id=each.user_id,
                is_learner=each.is_learner,
                student_id=each.lis_person_sourcedid or "",
                name=each.name or " ".join(filter(None, [each.given_name, each.family_name])),
                email=each.email or "",
            )
        if len(found) > MAX_MEMBERS:
            cause = f"the course has over {MAX_MEMBERS:,} members"
            raise PlatformError("too_many", cause, "import a file", operation="roster")
    return list(found.values())
