"""The page and the route by which anyone makes a team."""

import asyncio

from aiohttp import web

from simplerace_league.operations import operations
from simplerace_league.people.callers import PUBLIC
from simplerace_league.people.signing_up import MAX_MEMBERS, SignedUp, why_no_sign_up
from simplerace_league.service import Service
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from simplerace_web import authentication
from simplerace_web.middleware import RateLimit, html, read_form, read_json, status_of
from simplerace_web.render import league_page

MAX_BODY_BYTES = 64 * 1024
MEMBER_FIELDS = ("name", "email", "student_id")


class SigningUp:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._operation = operations()["sign-up"]
        self._attempts = RateLimit("sign-ups", 300)  # a class shares one address
        self._wrong_codes = RateLimit("wrong codes", 30)
        self._one_at_a_time = asyncio.Lock()  # or many guesses could pass before one is counted

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/sign-up", self._form),
            web.post("/sign-up", self._from_form),
            web.post("/api/teams", self._from_json),
        ]

    async def _sign_up(self, request: web.Request, keys: object) -> SignedUp:
        self._attempts.count(request.remote)
        values = self._operation.checked(self._service.league, keys)
        async with self._one_at_a_time:
            # The right code must wait too, or the limit would still tell it from the wrong ones.
            self._wrong_codes.require_room(request.remote)
            try:
                made: SignedUp = await self._service.run(self._operation, PUBLIC, values)
            except UserError as error:
                if error.code == "wrong_code":
                    self._wrong_codes.count(request.remote)
                raise
        return made

    async def _from_json(self, request: web.Request) -> web.Response:
        made = await self._sign_up(request, await read_json(request, MAX_BODY_BYTES))
        text = self._operation.as_json(self._service.league, made).decode()
        return web.json_response(text=text, status=201)

    async def _form(self, request: web.Request) -> web.Response:
        return html(await self._service.read(_form_page, {}, None))

    async def _from_form(self, request: web.Request) -> web.Response:
        typed = await read_form(request, MAX_BODY_BYTES)
        members = [
            {key: typed.get(f"{key}-{number}") for key in MEMBER_FIELDS}
            for number in range(1, MAX_MEMBERS + 1)
        ]
        keys = {"name": typed.get("name"), "code": typed.get("code"), "members": members}
        try:
            made = await self._sign_up(request, keys)
        except UserError as error:
            return html(await self._service.read(_form_page, typed, error), status_of(error))
        page = league_page(self._service.league, "signed_up", made=made)
        return await authentication.signed_in(self._service, request, html(page, 201), made.token)


def _form_page(league: League, typed: dict[str, str], problem: UserError | None) -> str:
    return league_page(
        league,
        "sign_up",
        refused=why_no_sign_up(league, PUBLIC),
        registration=league.settings.registration,
        most_members=MAX_MEMBERS,
        typed=typed,
        problem=problem,
    )
