"""The front page, and practice: starting a race, watching and driving."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache
from itertools import islice
from typing import Any

from aiohttp import web
from pydantic import BaseModel

from simplerace_bots import builtin
from simplerace_games import DEFAULT_GAME, GAMES, find_game
from simplerace_games.game import Game
from simplerace_league.contest.status import own_status
from simplerace_league.department import Department
from simplerace_league.people.callers import PUBLIC
from simplerace_league.people.signing_up import why_no_sign_up
from simplerace_league.service import Service
from simplerace_protocol.validation import Strict
from simplerace_server.clock import Clock
from simplerace_server.connection import Connection
from simplerace_server.launch import starting
from simplerace_server.net.server import Server
from simplerace_server.play.match import Block, Match, Player, play
from simplerace_server.play.practice import VERSION, welcome
from simplerace_server.play.remote import RealtimeBot
from simplerace_web import authentication, viewer_frames
from simplerace_web.addresses import site_host, url
from simplerace_web.live_matches import LiveMatches, drive
from simplerace_web.middleware import RateLimit, Refusal, html, league_heading, read_json
from simplerace_web.render import render

MAX_PROCESSES = 8  # each takes about 170 MB
START_SECONDS = 60  # its first start compiles it

MAX_RACES = 100
MATCHES_LISTED = 30


class BuiltinProcesses:
    """Built-in bots that are not house bots. Each plays a page's race as a process of its own."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._slots = asyncio.Semaphore(MAX_PROCESSES)

    @asynccontextmanager
    async def connected(self, game: str, name: str) -> AsyncIterator[Connection]:
        program = starting.Program(name, builtin.command(game, name))
        if self._slots.locked():
            raise Refusal(
                429, f"{MAX_PROCESSES} such bots are playing already", "choose a house bot"
            )
        async with self._slots, starting.start(program) as bot:
            try:
                hello = bot.hello(self._clock)
                connection = await starting.before_exit(bot.process, hello, START_SECONDS)
            except starting.LaunchFailed:
                raise Refusal(
                    503, f"{name} did not start", f"try `simplerace check {name}`"
                ) from None
            connection.hello = connection.hello.model_copy(update={"name": name})
            yield connection


class RaceRequest(Strict):
    game: str = DEFAULT_GAME
    bots: list[str]


class StartedRace(BaseModel):
    watch: str  # the path of its page


@cache
def _sample_json(game_name: str) -> str:
    return json.dumps(viewer_frames.sample_animation(game_name))


class Practice:
    """What the sites of one server share. `bot_address` takes the host that a visitor names."""

    def __init__(
        self, server: Server, department: Department, bot_address: Callable[[str], str]
    ) -> None:
        self.server, self.department, self.bot_address = server, department, bot_address
        self.processes = BuiltinProcesses(server.clock)
        self.live_matches = LiveMatches(server)
        server.new_watcher = self.live_matches.new_watcher
        self.races: set[asyncio.Task[None]] = set()
        self.samples: dict[str, asyncio.Task[str]] = {}  # by game
        self.starts = RateLimit("races", 120)  # a class shares one address

    async def close(self) -> None:
        self.server.is_stopping = True
        for race in self.races:
            race.cancel()
        await asyncio.gather(*self.races, return_exceptions=True)


class PracticePages:
    def __init__(self, practice: Practice, service: Service | None) -> None:
        self._practice, self._service = practice, service
        self._server, self._live_matches = practice.server, practice.live_matches

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._front_page),
            web.get("/health", self._health),
            web.get("/watch/{id}", self._watch_page),
            web.get("/drive", self._drive_page),
            web.get("/static/games/{name}.js", self._script),
            web.get("/parts/matches", self._matches),
            web.get("/parts/sample", self._sample),
            web.get("/sockets/watch/{id}", self._live_matches.spectate),
            web.get("/sockets/drive", self._drive),
            web.post("/api/races", self._start_race),
        ]

    def _game(self, request: web.Request) -> Game:
        usual = self._service.league.game.name if self._service else DEFAULT_GAME
        return find_game(request.query.get("game", usual))

    def _page(self, request: web.Request, template: str, **values: Any) -> web.Response:
        game = self._game(request)
        address = self._practice.bot_address(site_host(request))
        shared: dict[str, Any] = {
            "game": game,
            "games": GAMES,
            "bots": builtin.descriptions(game.name),
            "address": address,
        }
        return html(render(template, league=league_heading(self._service), **shared | values))

    async def _front_page(self, request: web.Request) -> web.Response:
        service = self._service
        can_sign_up = service and not await service.read(why_no_sign_up, PUBLIC)
        titles = {} if service else self._practice.department.titles()
        return self._page(
            request, "front", can_sign_up=can_sign_up, titles=titles, **self._under_way()
        )

    async def _matches(self, request: web.Request) -> web.Response:
        return self._page(request, "_matches", **self._under_way())

    def _under_way(self) -> dict[str, object]:
        begun = [each for each in self._live_matches.by_id.values() if each.match]
        return {"matches": list(islice(reversed(begun), MATCHES_LISTED)), "count": len(begun)}

    async def _sample(self, request: web.Request) -> web.Response:
        name = find_game(request.query.get("game", "")).name
        if name not in self._practice.samples:
            self._practice.samples[name] = asyncio.create_task(
                asyncio.to_thread(_sample_json, name)
            )
        return web.json_response(text=await asyncio.shield(self._practice.samples[name]))

    async def _script(self, request: web.Request) -> web.Response:
        if request.match_info["name"] not in GAMES:
            raise web.HTTPNotFound
        script = viewer_frames.script_of(request.match_info["name"])
        return web.Response(text=script, content_type="text/javascript")

    async def _health(self, request: web.Request) -> web.Response:
        return web.json_response({"status": "ok", "version": VERSION})

    async def _watch_page(self, request: web.Request) -> web.Response:
        live = self._live_matches.find(request.match_info["id"])
        if live is None or live.match is None:
            raise Refusal(
                404, "this match's result is no longer kept", "the front page lists those under way"
            )
        return self._page(request, "watch", live=live, game=live.match.game)

    async def _drive_page(self, request: web.Request) -> web.Response:
        return self._page(request, "drive", room=f"room-{secrets.randbelow(9000) + 1000}")

    async def _drive(self, request: web.Request) -> web.WebSocketResponse:
        self._practice.starts.count(request.remote)
        token = None
        if self._service and (await authentication.caller_of(self._service, request, "team")).team:
            token = authentication.secret_of(self._service, request, "team")
        game = self._game(request)
        opponent = request.query.get("opponent", "")
        may_play = token or not self._server.limits.require_token
        if (
            not may_play
            or opponent in game.house_bots
            or opponent not in builtin.descriptions(game.name)
        ):
            return await drive(self._live_matches, request, token)
        opponent_process = self._practice.processes.connected(game.name, opponent)
        return await drive(self._live_matches, request, token, opponent_process)

    async def _start_race(self, request: web.Request) -> web.Response:
        self._practice.starts.count(request.remote)
        if self._service and self._server.limits.require_token:
            caller = await authentication.required_team(self._service, request)
            if (status := await self._service.read(own_status, caller)).awaits_approval:
                raise Refusal(403, str(status.refused))
        asked = RaceRequest.parse(await read_json(request))
        game = find_game(asked.game)
        known = builtin.descriptions(game.name)
        if not 1 <= len(asked.bots) <= min(game.seats, 2) or not set(asked.bots) <= known.keys():
            count = "one or two" if game.seats > 1 else "one"
            raise Refusal(400, f"bots must be {count} of {', '.join(known)}")
        if len(self._practice.races) >= MAX_RACES:
            raise Refusal(429, f"{MAX_RACES} races are on already", "watch one of those")
        block = Block(range(1), tuple(range(len(asked.bots))))
        match = Match(game, game.rules({}), secrets.randbits(128), [block], realtime=True)
        async with AsyncExitStack() as stack:
            players = [await self._seat(match, bot, stack) for bot in asked.bots]
            live, processes = self._live_matches.new_watcher(), stack.pop_all()

        async def to_the_end() -> None:
            async with processes:
                await play(match, players, self._server.clock, [live])

        race = asyncio.create_task(to_the_end())
        self._practice.races.add(race)
        race.add_done_callback(self._practice.races.discard)
        return web.json_response(dict(StartedRace(watch=url(f"/watch/{live.id}"))), status=201)

    async def _seat(self, match: Match, bot: str, stack: AsyncExitStack) -> Player:
        if bot in match.game.house_bots:
            return Player(bot, bot)
        connection = await stack.enter_async_context(
            self._practice.processes.connected(match.game.name, bot)
        )
        connection.send_model(welcome(match.game))
        return RealtimeBot(connection, match)
