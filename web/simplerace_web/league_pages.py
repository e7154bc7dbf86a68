"""The league's public pages, and the stage."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from aiohttp import web

from simplerace_league.league import League
from simplerace_web import authentication, views
from simplerace_web.middleware import RateLimit, Refusal, html
from simplerace_web.render import render
from simplerace_web.viewer_frames import Animation, animation_of

FRESH_SECONDS = 2


class LeaguePages:
    def __init__(self, league: League) -> None:
        self._league = league
        self._pages: dict[str, str] = {}
        self._revision: object = None
        self._made_at = 0.0
        self._replays = RateLimit("replays", 240)
        self._one_animation_at_a_time = asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        replay = r"{run:\d{1,9}}/{trial:\d{1,9}}"
        return [
            web.get("/league", self._standings),
            web.get("/league/finals", self._finals),
            web.get(r"/league/teams/{id:\d{1,9}}", self._team),
            web.get(f"/league/replays/{replay}", self._replay),
            web.get("/league/stage", self._stage),
            web.get(f"/parts/films/{replay}", self._animation_part),
            web.get("/api/standings", self._standings_json),
        ]

    def _render(self, template: str, **values: Any) -> str:
        return render(template, league=self._league.settings.name, **values)

    def _shared(self, key: str, make: Callable[[], str]) -> str:
        """A whole hall asks for these every few seconds, so each is made once for all."""
        league = self._league
        if league.revision != self._revision and abs(league.now() - self._made_at) >= FRESH_SECONDS:
            self._pages, self._revision, self._made_at = {}, league.revision, league.now()
        if key not in self._pages:
            self._pages[key] = make()
        return self._pages[key]

    def _table(self) -> views.View:
        return views.table(self._league, public=True)

    async def _standings(self, request: web.Request) -> web.Response:
        return html(self._shared("standings", lambda: self._render("standings", **self._table())))

    async def _standings_json(self, request: web.Request) -> web.Response:
        text = self._shared("json", lambda: json.dumps(asdict(self._table()["table"])))
        return web.json_response(text=text)

    async def _finals(self, request: web.Request) -> web.Response:
        def make() -> str:
            return self._render("finals", **views.finals(self._league, public=True))

        return html(self._shared("finals", make))

    async def _team(self, request: web.Request) -> web.Response:
        team = self._league.records().teams.get(int(request.match_info["id"]))
        if team is None:
            raise Refusal(404, "there is no such team; the standings list them")

        def make() -> str:
            return self._render("team", **views.team(self._league, team, self._table()["table"]))

        return html(self._shared(f"team {team.id}", make))

    async def _animation(self, request: web.Request) -> Animation:
        self._replays.count(request.remote)
        run, trial = (int(request.match_info[key]) for key in ("run", "trial"))
        public = not authentication.is_organiser(self._league, request)
        async with self._one_animation_at_a_time:
            replay = views.replay(self._league, run, trial, public=public)
            if replay is None:
                raise Refusal(404, "there is no such replay, or it is not public yet")
            return await asyncio.to_thread(animation_of, replay, replay.trials[0])

    async def _replay(self, request: web.Request) -> web.Response:
        return html(
            self._render("replay", title="Replay", animations=[await self._animation(request)])
        )

    async def _animation_part(self, request: web.Request) -> web.Response:
        return web.json_response(await self._animation(request))

    async def _stage(self, request: web.Request) -> web.Response:
        league = self._league
        if not league.records().published and not authentication.is_organiser(league, request):
            return html(self._render("sign_in", stage=True, wrong=False), 401)
        return html(self._render("stage", **views.finals(league, public=False)))
