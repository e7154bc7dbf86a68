"""The ladder's pages and API, and challenges."""

import json
from dataclasses import asdict
from typing import Any

from aiohttp import web

from simplerace_league import commands, queries
from simplerace_league.queries import PUBLIC, LadderView, MatchReport
from simplerace_league.service import League, Service
from simplerace_protocol.validation import Strict
from simplerace_web import authentication
from simplerace_web.addresses import url
from simplerace_web.caching import Cached
from simplerace_web.middleware import RateLimit, Refusal, html, read_json
from simplerace_web.render import league_page


class ChallengeRequest(Strict):
    team: str


class LadderPages:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._ladder = Cached(service, _ladder_and_page)
        self._attempts = RateLimit("challenges", 30)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/league/ladder", self._page),
            web.get(r"/league/ladder/{id:\d{1,9}}", self._team),
            web.get("/league/tv", self._tv),
            web.get("/parts/tv", self._tv_matches),
            web.get("/api/ladder", self._json),
            web.get("/api/challenges", self._challenges),
            web.post("/api/challenges", self._challenge),
        ]

    async def _page(self, request: web.Request) -> web.Response:
        return html((await self._ladder.get())[1])

    async def _json(self, request: web.Request) -> web.Response:
        ladder, _, text = await self._ladder.get()
        if ladder.why_absent:
            raise Refusal(404, ladder.why_absent)
        return web.json_response(text=text)

    async def _team(self, request: web.Request) -> web.Response:
        ladder, team = (await self._ladder.get())[0], int(request.match_info["id"])
        return html(await self._service.read(_team_page, ladder, team))

    async def _tv(self, request: web.Request) -> web.Response:
        ladder, league = (await self._ladder.get())[0], self._service.league
        return html(league_page(league, "tv", ladder=ladder, game=league.game))

    async def _tv_matches(self, request: web.Request) -> web.Response:
        ladder = (await self._ladder.get())[0]
        matches = await self._service.read(lambda _: ladder.close_matches())
        top = [asdict(row) for row in ladder.rows if row.rank][:10]
        return web.json_response({"matches": [each._asdict() for each in matches], "top": top})

    async def _challenges(self, request: web.Request) -> web.Response:
        caller = await authentication.required_team(self._service, request)
        found = await self._service.read(queries.challenges, caller)
        return web.json_response({"challenges": [_challenge_json(each) for each in found]})

    async def _challenge(self, request: web.Request) -> web.Response:
        caller = await authentication.acting_team(self._service, request, self._attempts)
        opponent = ChallengeRequest.parse(await read_json(request)).team
        run = await self._service.change(commands.challenge, caller, opponent)
        message = "The challenge is made. Its result will appear on your team's page."
        return web.json_response({"id": run, "message": message}, status=201)


def _ladder_and_page(league: League) -> tuple[LadderView, bytes, str]:
    ladder = queries.ladder(league, PUBLIC)
    page = league_page(league, "ladder", ladder=ladder)
    return ladder, page.encode(), json.dumps(ladder.as_json())


def _team_page(league: League, ladder: LadderView, team: int) -> str:
    if ladder.why_absent or (page := ladder.team(team)) is None:
        raise Refusal(404, ladder.why_absent or "there is no such team; the ladder lists them")
    return league_page(league, "ladder_team", ladder=ladder, page=page, team=team)


def _challenge_json(match: MatchReport) -> dict[str, Any]:
    trial = match.typical_trial
    replay = None if trial is None else url(f"/league/replays/{match.id}/{trial}")
    keys = ("id", "teams", "versions", "trials", "wins", "means")
    return {key: getattr(match, key) for key in keys} | {"replay": replay}
