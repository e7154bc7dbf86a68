"""Finding the league of a launch's course, or letting its teacher create or link one."""

import asyncio
import re
import secrets
from contextlib import closing, suppress
from pathlib import Path
from zoneinfo import available_timezones

from aiohttp import web

from simplerace_games import DEFAULT_GAME, GAMES
from simplerace_league.administration import ARCHIVE, create_league
from simplerace_league.contest.phases import create
from simplerace_league.course.platform import PlatformCourse, course_in_folder, platform_course
from simplerace_league.department import Department
from simplerace_league.league_names import TOP, path_of
from simplerace_league.next_year import USUAL_WEEKS, create_from
from simplerace_league.people import launching
from simplerace_league.people.callers import LEAGUE, PUBLIC, Caller, NotAllowed
from simplerace_league.people.launching import Launch
from simplerace_league.people.sessions import caller_with_token
from simplerace_league.settings import Settings
from simplerace_league.store.database import StorageError
from simplerace_league.store.folder import DATABASE, League
from simplerace_protocol.errors import UserError
from simplerace_web import authentication
from simplerace_web.addresses import site_address, url
from simplerace_web.lti.expiring import Expiring
from simplerace_web.lti.id_tokens import AGAIN
from simplerace_web.lti.pages import arrival
from simplerace_web.middleware import html, read_form, status_of
from simplerace_web.render import render

LEAGUES_OF_A_TEACHER = 10
SETUP_SECONDS = 1800
MAX_SETUPS = 2000
_ASK = "ask the server's administrator"


class Courses:
    def __init__(self, department: Department, folder: Path) -> None:
        self._department, self._folder = department, folder
        self._setups = Expiring[Launch]("first launches", MAX_SETUPS, SETUP_SECONDS)
        self._linking = asyncio.Lock()  # so that a course gets one league

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/lti/create", self._set_up),
            web.post("/lti/link", self._set_up),
            web.post("/{league}/lti/link", self._set_up),
        ]

    async def enter(self, request: web.Request, launch: Launch) -> web.Response:
        if name := await self._league_of(launch.course):
            service = self._department.services[name]
            return arrival(request, name, service, await service.change(launching.enter, launch))
        if launch.role != "teacher":
            remedy = "come back once its teacher has opened this link"
            raise NotAllowed("no_league_yet", "this course has no league yet", remedy)
        self._setups.add(key := secrets.token_urlsafe(), launch)
        return await self._form(request, launch, {"key": key})

    async def _league_of(self, course: PlatformCourse) -> str | None:
        """Name the course's league. It raises if there is one that is not open."""
        read = set()
        for name, service in [*self._department.services.items()]:
            with suppress(StorageError):  # which must not keep other courses out
                if (linked := await service.read(platform_course)) and linked.key == course.key:
                    return name
                read.add(name)
        await asyncio.to_thread(_refuse_if_put_away, self._folder, read, course)
        return None

    async def _organised(self, launch: Launch) -> dict[str, Caller]:
        """The leagues that know this teacher as an organiser."""
        found = {}
        for name, service in [*self._department.services.items()]:
            with suppress(StorageError):
                if caller := await service.read(launching.organiser_in, launch):
                    found[name] = caller
        return found

    async def _form(
        self,
        request: web.Request,
        launch: Launch,
        typed: dict[str, str],
        error: UserError | None = None,
    ) -> web.Response:
        title = launch.course.title
        usual = {
            "title": title,
            "name": "-".join(re.findall("[a-z0-9]+", title.lower()))[:40],
            "game": DEFAULT_GAME,
            "weeks": str(USUAL_WEEKS),
            "timezone": (await asyncio.to_thread(Settings.parse, {})).timezone,
        }
        page = render(
            "lti/setup",
            course=launch.course,
            typed=usual | typed,
            error=error,
            address=site_address(request),
            games=await asyncio.to_thread(lambda: [*GAMES]),
            zones=sorted(await asyncio.to_thread(available_timezones)),
            organised=[*await self._organised(launch)],
        )
        return html(page, status_of(error) if error else 200)

    async def _set_up(self, request: web.Request) -> web.Response:
        typed = await read_form(request)
        if not (launch := self._setups.get(key := typed.get("key", ""))):
            raise NotAllowed("link_used", "this page has been used, or has expired", AGAIN)
        try:
            async with self._linking:
                if await self._league_of(launch.course):
                    response = await self.enter(request, launch)  # a colleague was first
                elif request.path.endswith("/create"):
                    response = await self._create(request, launch, typed)
                else:
                    response = await self._link(request, launch, typed)
        except UserError as error:
            return await self._form(request, launch, typed, error)
        if response.status == 200:
            self._setups.pop(key)
        return response

    async def _create(
        self, request: web.Request, launch: Launch, typed: dict[str, str]
    ) -> web.Response:
        name, organised = typed.get("name", "").strip(), await self._organised(launch)
        if name == TOP:
            raise UserError("bad_name", f"the address /{TOP} is the server's own", "choose another")
        if len(organised) >= LEAGUES_OF_A_TEACHER:
            cause = f"you organise {LEAGUES_OF_A_TEACHER} leagues, which is the most"
            raise UserError("too_many", cause, f"{_ASK} to archive one, or to create this one")
        if (earlier := typed.get("earlier", "")) and earlier not in organised:
            raise NotAllowed("not_allowed", "you do not organise that league", "choose another")

        def make(draft: Path) -> None:
            if earlier:
                create_from(self._folder / earlier, draft, _weeks(typed), typed.get("title"))
            else:
                keys = {key: typed.get(key) for key in ("game", "timezone")}
                create(draft, Settings.parse(keys | {"name": typed.get("title")}))
            with closing(League(draft)) as league:
                staff = league.people.staff()  # those of the earlier league
                teacher = next((e for e in staff if e.name == organised[earlier].name), LEAGUE)
                launching.link_course(league, teacher, launch)

        service = await create_league(self._department, name, make)
        return arrival(request, name, service, await service.change(launching.enter, launch))

    async def _link(
        self, request: web.Request, launch: Launch, typed: dict[str, str]
    ) -> web.Response:
        name, caller = typed.get("league", "").strip(" /") or TOP, PUBLIC
        if service := self._department.services.get(name):
            if request.match_info.get("league", TOP) != name:
                # The browser sends a league's session only to that league's own path.
                to = url(f"{path_of(name)}/lti/link")
                return web.Response(status=307, headers={"Location": to})
            if token := typed.get("token"):
                caller = await service.read(caller_with_token, token)
            else:
                known = await service.read(launching.organiser_in, launch)
                caller = known or await authentication.caller_of(service, request, "staff")
        if not service or caller.role != "organiser":
            cause = "nothing shows that you organise a league at that address"
            raise NotAllowed("not_allowed", cause, "check the address, and give your staff token")
        await service.change(launching.link_course, caller, launch)
        return arrival(request, name, service, await service.change(launching.enter, launch))


def _weeks(typed: dict[str, str]) -> int:
    if not re.fullmatch("[0-9]{1,4}", weeks := typed.get("weeks", "")):
        raise UserError("bad_value", f"{weeks!r:.20} is no number of weeks", "give one such as 52")
    return int(weeks)


def _refuse_if_put_away(folder: Path, read: set[str], course: PlatformCourse) -> None:
    present = [each.parent for each in folder.glob(f"*/{DATABASE}")]
    broken = [each for each in present if each.name not in read and "." not in each.name]
    archived = [each.parent for each in folder.glob(f"{ARCHIVE}/*/{DATABASE}")]
    for each in [*broken, *archived]:
        if (linked := course_in_folder(each)) and linked.key == course.key:
            if each in archived:
                cause = "this course's league has been archived"
                raise NotAllowed("league_archived", cause, f"{_ASK} if you still need it")
            raise NotAllowed("league_broken", "this course's league cannot be opened now", _ASK)
