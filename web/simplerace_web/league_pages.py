"""The league's public pages, and the stage."""

import asyncio
from collections.abc import Callable
from dataclasses import asdict
from typing import NamedTuple, TypeVar

from aiohttp import web

from simplerace_league.access import hides_game_source
from simplerace_league.contest import results, studying
from simplerace_league.contest.ranking import Qualifier
from simplerace_league.contest.reports import public_settings
from simplerace_league.contest.results import finals, phase, table, team_profile
from simplerace_league.contest.upload_limits import MAX_UPLOAD_BYTES
from simplerace_league.course import own_view
from simplerace_league.ladder import views
from simplerace_league.ladder.rules import LadderRow
from simplerace_league.ladder.views import LadderView
from simplerace_league.people.callers import PUBLIC, STAGE, Caller
from simplerace_league.people.signing_up import why_no_sign_up
from simplerace_league.service import Service
from simplerace_league.store.folder import League
from simplerace_league.wheels import offered_wheels
from simplerace_server.launch.starters import starter_languages
from simplerace_server.play.animation import Animation
from simplerace_web import authentication
from simplerace_web.addresses import site_address
from simplerace_web.caching import Cached
from simplerace_web.middleware import RateLimit, Refusal, html
from simplerace_web.render import heading_of, league_page, render
from simplerace_web.viewer_frames import animation_of

Made = TypeVar("Made")
NO_REPLAY = "there is no such replay, or it is not public yet, or it was deleted to save room"


class Place(NamedTuple):
    """Where the public sees a team."""

    qualifier: Qualifier | None
    provisional: bool
    on_ladder: LadderRow | None


class _Standings(NamedTuple):
    rows: dict[int, Qualifier]  # by the team's id
    provisional: bool
    page: bytes


class LeaguePages:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._table = Cached(service, _standings_and_page)
        self._finals_page = Cached(service, _finals_page)
        self._ladder = Cached(service, _ladder_and_page)
        self._replays = RateLimit("replays", 240)
        self._one_animation_at_a_time = asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        replay = r"{run:\d{1,9}}/{trial:\d{1,9}}"
        return [
            web.get("/league", self._standings),
            web.get("/league/finals", self._finals),
            web.get(r"/league/teams/{id:\d{1,9}}", self._team),
            web.get(f"/league/replays/{replay}", self._replay),
            web.get("/league/ladder", self._ladder_page),
            web.get(r"/league/ladder/{id:\d{1,9}}", self._team_on_ladder),
            web.get("/league/tv", self._tv),
            web.get("/parts/tv", self._tv_matches),
            web.get("/parts/reader", self._reader),
            web.get("/league/handout", self._handout),
            web.get("/league/stage", self._stage),
            web.get(f"/parts/animations/{replay}", self._animation_part),
        ]

    async def place_of(self, team: int) -> Place:
        standings, on_ladder = await self._table.get(), None
        if self._service.league.settings.ladder.on:
            ladder, _ = await self._ladder.get()
            on_ladder = ladder.row_of(team)
        return Place(standings.rows.get(team), standings.provisional, on_ladder)

    async def _reader(self, request: web.Request) -> web.Response:
        """Name the reader's team. All get the same tables, so the browser marks its row."""
        caller = await authentication.caller_of(self._service, request, "team")
        return web.json_response({"team": caller.team})

    async def _standings(self, request: web.Request) -> web.Response:
        return html((await self._table.get()).page)

    async def _finals(self, request: web.Request) -> web.Response:
        return html(await self._finals_page.get())

    async def _ladder_page(self, request: web.Request) -> web.Response:
        _, page = await self._ladder.get()
        return html(page)

    async def _team_on_ladder(self, request: web.Request) -> web.Response:
        (ladder, _), team = await self._ladder.get(), int(request.match_info["id"])
        return html(await self._service.read(_ladder_team_page, ladder, team))

    async def _tv(self, request: web.Request) -> web.Response:
        (ladder, _), league = await self._ladder.get(), self._service.league
        return html(league_page(league, "tv", ladder=ladder, game=league.game))

    async def _tv_matches(self, request: web.Request) -> web.Response:
        ladder, _ = await self._ladder.get()
        matches = await self._service.read(lambda _: ladder.close_matches())
        top = [asdict(row) for row in ladder.rows if row.rank][:10]
        return web.json_response({"matches": [asdict(each) for each in matches], "top": top})

    async def _handout(self, request: web.Request) -> web.Response:
        return html(await self._service.read(handout_page, site_address(request)))

    async def _team(self, request: web.Request) -> web.Response:
        team = int(request.match_info["id"])
        row = (await self._table.get()).rows.get(team)
        return html(await self._service.read(_team_page, team, row.rank if row else None))

    async def _animated(self, request: web.Request, make: Callable[..., Made]) -> Made:
        self._replays.count(request.remote)
        run, trial = (int(request.match_info[key]) for key in ("run", "trial"))
        caller = await authentication.caller_of(self._service, request)
        async with self._one_animation_at_a_time:
            return await self._service.read(make, caller, run, trial)

    async def _replay(self, request: web.Request) -> web.Response:
        return html(await self._animated(request, _replay_page))

    async def _animation_part(self, request: web.Request) -> web.Response:
        return web.json_response(await self._animated(request, _animation))

    async def _stage(self, request: web.Request) -> web.Response:
        caller = await authentication.caller_of(self._service, request)
        return await self._service.read(_stage_page, caller)


def _standings_and_page(league: League) -> _Standings:
    found = table(league, PUBLIC)
    rows = {found.ids[row.team]: row for row in found.standings.qualifying}
    page = league_page(league, "standings", page=found).encode()
    return _Standings(rows, found.standings.provisional, page)


def _finals_page(league: League) -> str:
    return league_page(league, "finals", page=finals(league, PUBLIC))


def _team_page(league: League, team: int, rank: int | None) -> str:
    profile = team_profile(league, PUBLIC, team)
    if profile is None:
        raise Refusal(404, "there is no such team", "the standings list them")
    return league_page(league, "team", page=profile, team=team, rank=rank)


def _animation(league: League, caller: Caller, run: int, trial: int) -> Animation:
    """It has no notes, since the stage and the corridor's screen may be signed in as staff."""
    replay = results.replay(league, caller, run, trial)
    if replay is None:
        raise Refusal(404, NO_REPLAY)
    return animation_of(replay, replay.trials[0])


def _replay_page(league: League, caller: Caller, run: int, trial: int) -> str:
    found = studying.watch(league, caller, run, trial)
    if found is None:
        raise Refusal(404, NO_REPLAY)
    animations = [animation_of(found.replay, found.replay.trials[0])]
    return league_page(
        league, "replay", title="Replay", animations=animations, download=found.download
    )


def _stage_page(league: League, caller: Caller) -> web.Response:
    caller = STAGE if caller.is_staff else caller  # a show has only public names
    if caller.role != "stage" and phase(league, caller) != "published":
        return authentication.sign_in_page(league, "stage", 401)
    return html(league_page(league, "stage", page=finals(league, caller)))


def handout_page(league: League, address: str | None, home: str = "server") -> str:
    """Make the task's page. It is for the public, so it holds no secret rule."""
    settings, starters = public_settings(league, PUBLIC), starter_languages(league.game)
    if settings.languages and settings.entry == "hosted":
        starters = tuple(each for each in starters if each in map(str.lower, settings.languages))
    return render(
        "handout",
        home=home,
        league=heading_of(league) if home == "server" else None,
        name=league.settings.name,
        game=league.game,
        course=own_view.course(league, PUBLIC),
        settings=settings,
        ladder=league.status().ladder,
        address=address,
        wheels=offered_wheels(league),
        hides_game=hides_game_source(league, league.game),
        starters=starters,
        can_sign_up=not why_no_sign_up(league, PUBLIC),
        upload_mb=MAX_UPLOAD_BYTES >> 20,
    )


def _ladder_and_page(league: League) -> tuple[LadderView, bytes]:
    view = views.ladder(league, PUBLIC)
    return view, league_page(league, "ladder", ladder=view).encode()


def _ladder_team_page(league: League, ladder: LadderView, team: int) -> str:
    if ladder.why_absent or (page := ladder.team(team)) is None:
        raise Refusal(404, ladder.why_absent or "there is no such team; the ladder lists them")
    return league_page(league, "ladder_team", ladder=ladder, page=page, team=team)
