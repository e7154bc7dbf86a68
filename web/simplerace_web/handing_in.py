"""Signing in and out, and a team's own page."""

import asyncio
import re
from contextlib import suppress

from aiohttp import web

from simplerace_league.contest.reports import public_settings
from simplerace_league.contest.status import OwnStatus, own_status
from simplerace_league.contest.studying import own_runs
from simplerace_league.ladder import views
from simplerace_league.people.callers import Caller
from simplerace_league.people.invitations import teammates
from simplerace_league.people.launching import has_platform_id
from simplerace_league.people.sessions import caller_with_token
from simplerace_league.service import Service
from simplerace_league.store.folder import League
from simplerace_server.play.explanation import Explanation
from simplerace_web import authentication
from simplerace_web.addresses import site_address
from simplerace_web.explanations import TeamExplanations
from simplerace_web.league_pages import LeaguePages, Place
from simplerace_web.middleware import RateLimit, html, read_form
from simplerace_web.render import league_page

STOPPING_SECONDS = 30


class HandingIn:
    def __init__(self, service: Service, league_pages: LeaguePages) -> None:
        self._service, self._league_pages = service, league_pages
        self._sign_ins = RateLimit("sign-ins", 300)  # a class shares one address
        self._explanations = TeamExplanations(service)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/team", self._page),
            web.post("/sign-in", self._sign_in),
            web.post("/sign-out", self._sign_out),
        ]

    async def close(self, _: web.Application) -> None:
        self._explanations.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._service.finish_uploads(), STOPPING_SECONDS)

    async def _sign_in(self, request: web.Request) -> web.Response:
        self._sign_ins.count(request.remote)
        fields = await read_form(request)
        token, path = fields.get("token", "").strip(), fields.get("path", "")
        path = path if re.fullmatch("/staff/[a-z0-9/-]{1,80}", path) else "/staff"
        caller = await self._service.read(caller_with_token, token)
        if caller.role == "public":
            to = fields["to"] if fields.get("to") in ("staff", "stage") else "team"
            return await self._service.read(
                authentication.sign_in_page, to, 401, wrong=True, path=path
            )
        staff_page = "/league/stage" if fields.get("to") == "stage" else path
        page = {"team": "/team", "stage": "/league/stage"}.get(caller.role, staff_page)
        return await authentication.signed_in(
            self._service, request, authentication.redirect(page), token
        )

    async def _sign_out(self, request: web.Request) -> web.Response:
        """A team's page ends only the team's session. Otherwise all of them end."""
        kinds = ("team",) if request.query.get("of") == "team" else authentication.SESSION_KINDS
        return await authentication.signed_out(
            self._service, request, authentication.redirect("/team"), *kinds
        )

    async def _page(self, request: web.Request) -> web.Response:
        caller = await authentication.caller_of(self._service, request, "team")
        if caller.role != "team":
            return await self._service.read(authentication.sign_in_page, "team", 200)
        status = await self._service.read(own_status, caller)
        run = status.latest
        is_scored = run and run.kind == "provisional" and run.score is not None
        explained = (run.run, self._explanations.of(caller, run.run)) if run and is_scored else None
        place, address = await self._league_pages.place_of(status.id), site_address(request)
        return html(await self._service.read(_own_page, caller, status, place, explained, address))


def _own_page(
    league: League,
    caller: Caller,
    status: OwnStatus,
    place: Place,
    explained: tuple[int, Explanation | None] | None,
    address: str,
) -> str:
    return league_page(
        league,
        "own",
        challenges=views.challenges(league, caller).challenges
        if league.settings.ladder.on
        else None,
        most_challenges=league.settings.ladder.challenges,
        me=status,
        mates=teammates(league, caller) if league.settings.max_team_size > 1 else None,
        has_platform_id=has_platform_id(league, caller),
        runs=own_runs(league, caller).runs,
        place=place,
        game=league.game,
        explained=explained,
        settings=public_settings(league, caller),
        address=address,
    )
