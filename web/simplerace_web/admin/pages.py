"""The administrator's page, and the public list of leagues."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from aiohttp import web

from simplerace_games import GAMES
from simplerace_league import administration
from simplerace_league.contest.phases import create
from simplerace_league.department import Department
from simplerace_league.league_names import path_of
from simplerace_league.next_year import USUAL_WEEKS
from simplerace_league.people.callers import LEAGUE
from simplerace_league.people.staff import issue_setup_key
from simplerace_league.service import Service
from simplerace_league.settings.fields import Setting, declared
from simplerace_league.settings.host import host_settings
from simplerace_league.settings.model import Settings
from simplerace_league.store.database import StorageError
from simplerace_protocol.errors import UserError
from simplerace_protocol.extras import has_extra, missing_extra
from simplerace_protocol.text import is_printable
from simplerace_web.addresses import site_address
from simplerace_web.admin.sessions import TOKEN_FILE, Administrator
from simplerace_web.authentication import redirect
from simplerace_web.middleware import RateLimit, html, read_form, status_of
from simplerace_web.render import render

WRONG_TOKENS_A_MINUTE = 10  # from one address

Form = dict[str, str]
Action = Callable[[web.Request, Form], Awaitable[web.Response]]


class AdminPages:
    def __init__(self, department: Department, administrator: Administrator) -> None:
        self._department, self._administrator = department, administrator
        self._wrong_tokens = RateLimit("wrong tokens", WRONG_TOKENS_A_MINUTE)

    def routes(self) -> list[web.RouteDef]:
        actions: dict[str, Action] = {
            "create": self._create,
            "continue": self._continue,
            "link": self._link,
            "organiser": self._organiser,
            "archive": self._archive,
            "bring-back": self._bring_back,
            "settings": self._save_settings,
        }
        return [
            web.get("/leagues", self._leagues),
            web.get("/admin", self._first_page),
            web.post("/admin/sign-in", self._sign_in),
            web.post("/admin/sign-out", self._sign_out),
            *(web.post(f"/admin/{name}", self._guarded(name, e)) for name, e in actions.items()),
        ]

    async def _leagues(self, request: web.Request) -> web.Response:
        return html(render("leagues", titles=self._department.titles()))

    async def _first_page(self, request: web.Request) -> web.Response:
        if await self._administrator.is_asking(request):
            return html(await self._page())
        return html(render("admin/sign_in", file=TOKEN_FILE, wrong=False), 401)

    async def _sign_in(self, request: web.Request) -> web.Response:
        token = (await read_form(request)).get("token", "")
        self._wrong_tokens.require_room(request.remote)
        if await self._administrator.sign_in(request, response := redirect("/admin"), token):
            return response
        self._wrong_tokens.count(request.remote)
        return html(render("admin/sign_in", file=TOKEN_FILE, wrong=True), 401)

    async def _sign_out(self, request: web.Request) -> web.Response:
        self._administrator.sign_out(request, response := redirect("/admin"))
        return response

    def _guarded(
        self, name: str, action: Action
    ) -> Callable[[web.Request], Awaitable[web.Response]]:
        """Let only the administrator act. A refusal shows the page again, with what was typed."""

        async def handle(request: web.Request) -> web.Response:
            await self._administrator.require(request)
            form = await read_form(request)
            try:
                if not all(is_printable("".join(each.split())) for each in form.values()):
                    raise UserError("bad_value", "a character is not printable", "type it again")
                return await action(request, form)
            except StorageError:
                raise
            except UserError as error:
                return html(await self._page(error=error, typed={name: form}), status_of(error))

        return handle

    async def _page(
        self, said: str = "", error: UserError | None = None, typed: dict[str, Form] | None = None
    ) -> str:
        department, states = self._department, {}
        for name, service in sorted(department.services.items()):
            if name in department.services:  # it may have been archived in the meantime
                states[name] = await service.read(administration.summary_of)
        return render(
            "admin/home",
            states=states,
            department=department,
            archived=await asyncio.to_thread(administration.archived, department),
            path_of=path_of,
            games=GAMES,
            weeks=USUAL_WEEKS,
            settings=declared(Settings),
            zone=Settings.parse({}).timezone,
            host_settings=host_settings(),
            no_lti=None if has_extra("lti") else missing_extra("lti", "none can be admitted"),
            error=error,
            said=said,
            typed=typed or {},
        )

    def _service(self, name: str) -> Service:
        if service := self._department.services.get(name):
            return service
        raise administration.no_such_league(name)

    async def _create(self, request: web.Request, form: Form) -> web.Response:
        name, title = form.get("name", "").strip(), " ".join(form.get("title", "").split())
        keys = {"name": title or None, "game": form.get("game"), "timezone": form.get("timezone")}
        make = partial(create, settings=Settings.parse({k: v for k, v in keys.items() if v}))
        await administration.create_league(self._department, name, make)
        return await self._link(request, {"name": name})

    async def _continue(self, request: web.Request, form: Form) -> web.Response:
        name, title = form.get("name", "").strip(), " ".join(form.get("title", "").split())
        try:
            weeks = int(form.get("weeks", USUAL_WEEKS))
        except ValueError:
            raise UserError("bad_value", "the weeks are no whole number", "type one") from None
        earlier, organiser = form.get("earlier", ""), form.get("person", "")
        said, token = await administration.continue_league(
            self._department, name, earlier, weeks, title or None, organiser
        )
        return self._token_page(request, name, token, said)

    async def _link(self, request: web.Request, form: Form) -> web.Response:
        service = self._service(name := form.get("name", ""))
        if not (key := await service.change(issue_setup_key, LEAGUE, to_send=True)):
            raise UserError("has_organiser", f"{name} has an organiser", "issue a token instead")
        link = f"{site_address(request)}{path_of(name)}/staff/setup?key={key}"
        return html(render("admin/secret", title=service.league.settings.name, setup=link), 201)

    async def _organiser(self, request: web.Request, form: Form) -> web.Response:
        service = self._service(name := form.get("name", ""))
        token = await service.change(administration.issue_organisers_token, form.get("person", ""))
        return self._token_page(request, name, token, [])

    def _token_page(
        self, request: web.Request, name: str, token: str, said: list[str]
    ) -> web.Response:
        staff = f"{site_address(request)}{path_of(name)}/staff"
        title = self._service(name).league.settings.name
        return html(render("admin/secret", title=title, token=token, staff=staff, said=said), 201)

    async def _archive(self, request: web.Request, form: Form) -> web.Response:
        name = form.get("name", "")
        if not form.get("confirm"):
            return html(render("admin/archive", name=name))
        await administration.archive(self._department, name)
        return redirect("/admin")

    async def _bring_back(self, request: web.Request, form: Form) -> web.Response:
        await administration.bring_back(self._department, form.get("name", ""))
        return redirect("/admin")

    async def _save_settings(self, request: web.Request, form: Form) -> web.Response:
        values = {
            path: _value_of(setting, text)
            for path, setting in host_settings().items()
            if (text := form.get(path, "").strip())
        }
        await self._department.set_host_settings(values)
        return html(await self._page(said="The settings are saved."))


def _value_of(setting: Setting, text: str) -> object:
    """Read a field. What is no number stays text, and is refused with the other mistakes."""
    if setting.kind == "list":
        return [line.strip() for line in text.splitlines() if line.strip()]
    if setting.kind == "number":
        with suppress(ValueError):
            return int(text) if text.isdecimal() else float(text)
    return text
