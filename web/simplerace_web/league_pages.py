"""The league's public pages, and the stage."""

import asyncio
import json
from dataclasses import asdict

from aiohttp import web

from simplerace_league import queries
from simplerace_league.queries import PUBLIC, STAGE, Caller
from simplerace_league.service import League, Service
from simplerace_web import authentication
from simplerace_web.addresses import site_address
from simplerace_web.caching import Cached
from simplerace_web.handout import handout_page
from simplerace_web.middleware import RateLimit, Refusal, html
from simplerace_web.render import league_page
from simplerace_web.viewer_frames import Animation, animation_of


class LeaguePages:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._standings_page = Cached(service, _standings_page)
        self._standings_text = Cached(service, _standings_text)
        self._finals_page = Cached(service, _finals_page)
        self._ranks = Cached(service, _ranks)
        self._replays = RateLimit("replays", 240)
        self._one_animation_at_a_time = asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        replay = r"{run:\d{1,9}}/{trial:\d{1,9}}"
        return [
            web.get("/league", self._standings),
            web.get("/league/finals", self._finals),
            web.get(r"/league/teams/{id:\d{1,9}}", self._team),
            web.get(f"/league/replays/{replay}", self._replay),
            web.get("/league/handout", self._handout),
            web.get("/league/stage", self._stage),
            web.get(f"/parts/animations/{replay}", self._animation_part),
            web.get("/api/standings", self._standings_json),
        ]

    async def _standings(self, request: web.Request) -> web.Response:
        return html(await self._standings_page.get())

    async def _standings_json(self, request: web.Request) -> web.Response:
        return web.json_response(text=await self._standings_text.get())

    async def _finals(self, request: web.Request) -> web.Response:
        return html(await self._finals_page.get())

    async def _handout(self, request: web.Request) -> web.Response:
        return html(await self._service.read(handout_page, site_address(request)))

    async def _team(self, request: web.Request) -> web.Response:
        team, ranks = int(request.match_info["id"]), await self._ranks.get()
        return html(await self._service.read(_team_page, team, ranks))

    async def _animation(self, request: web.Request) -> Animation:
        self._replays.count(request.remote)
        run, trial = (int(request.match_info[key]) for key in ("run", "trial"))
        caller = await authentication.caller_of(self._service, request)
        async with self._one_animation_at_a_time:
            return await self._service.read(_animation, caller, run, trial)

    async def _replay(self, request: web.Request) -> web.Response:
        animations = [await self._animation(request)]
        return html(
            league_page(self._service.league, "replay", title="Replay", animations=animations)
        )

    async def _animation_part(self, request: web.Request) -> web.Response:
        return web.json_response(await self._animation(request))

    async def _stage(self, request: web.Request) -> web.Response:
        caller = await authentication.caller_of(self._service, request)
        return await self._service.read(_stage_page, caller)


def _standings_page(league: League) -> bytes:
    return league_page(league, "standings", page=queries.table(league, PUBLIC)).encode()


def _standings_text(league: League) -> str:
    return json.dumps(asdict(queries.standings(league, PUBLIC)))


def _finals_page(league: League) -> str:
    return league_page(league, "finals", page=queries.finals(league, PUBLIC))


def _ranks(league: League) -> dict[str, int | None]:
    return {row.team: row.rank for row in queries.standings(league, PUBLIC).qualifying}


def _team_page(league: League, team: int, ranks: dict[str, int | None]) -> str:
    profile = queries.team_profile(league, PUBLIC, team)
    if profile is None:
        raise Refusal(404, "there is no such team; the standings list them")
    return league_page(league, "team", page=profile, team=team, rank=ranks.get(profile.alias))


def _animation(league: League, caller: Caller, run: int, trial: int) -> Animation:
    replay = queries.replay(league, caller, run, trial)
    if replay is None:
        raise Refusal(404, "there is no such replay, or it is not public yet")
    return animation_of(replay, replay.trials[0])


def _stage_page(league: League, caller: Caller) -> web.Response:
    caller = STAGE if caller.is_staff else caller  # a show has only public names
    if caller.role != "stage" and queries.phase(league, caller) != "published":
        return authentication.sign_in_page(league, "stage", 401)
    return html(league_page(league, "stage", page=queries.finals(league, caller)))
