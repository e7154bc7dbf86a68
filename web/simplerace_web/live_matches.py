"""The practice matches under way, and those who watch them. A match never waits for a spectator."""

import asyncio
import json
import secrets

from aiohttp import web

from simplerace_games.game import Batch
from simplerace_server.clock import Clock
from simplerace_server.match import Match, Player, Watcher
from simplerace_web import viewer_frames
from simplerace_web.middleware import Refusal
from simplerace_web.sockets import hang_up, open_socket, until_either_ends

MAX_SPECTATORS = 1000
MOST_FRAMES_A_SECOND = 30  # of a lockstep match, which is shown as fast as it goes
UNREAD_SECONDS = 10
SPECTATORS_A_TURN = 10


class LiveMatch(Watcher):
    """Spectators are sent its newest frame when they are ready for one, so none has a backlog."""

    def __init__(self, live_matches: "LiveMatches") -> None:
        self.id = secrets.token_urlsafe(6)
        self.match: Match | None = None
        self.names: list[str] = []
        self.spectators: list[asyncio.Event] = []
        self.is_over = False
        self.heading = self.frame = ""  # JSON
        self._live_matches = live_matches
        self._step = self._lanes = self._steps_before = 0
        self._shown_at = 0.0
        live_matches.by_id[self.id] = self

    @property
    def progress(self) -> float:
        played = self._steps_before + self._step * self._lanes
        return played / self.match.steps if self.match else 0

    def started(self, match: Match, trials: range, seated: list[Player], batch: Batch) -> None:
        self._steps_before += self._step * self._lanes
        self.match, self.names = match, [player.name for player in seated]
        self._batch, self._trial, self._lanes, self._step = batch, trials[0], len(trials), 0
        self.heading = ""

    def stepped(self) -> None:
        self._step += 1
        if self.spectators and self.match:
            now = self._live_matches.clock.now()
            if self.match.realtime or now - self._shown_at > 1 / MOST_FRAMES_A_SECOND:
                self._shown_at = now
                # After the bots have their frames.
                asyncio.get_running_loop().call_soon(self._show)

    def closed(self) -> None:
        self.is_over = True
        del self._live_matches.by_id[self.id]
        if self.spectators:
            self._show()

    def _show(self) -> None:
        if match := self.match:
            self.heading = self.heading or json.dumps(
                viewer_frames.describe(match.game, match.rules, self.names, self._trial)
            )
            self.frame = json.dumps(viewer_frames.snapshot(match.game, self._batch, self._step))
        self._wake(self.spectators[:])

    def _wake(self, spectators: list[asyncio.Event]) -> None:
        """A few at a time, so that matches get their turns in between."""
        for news in spectators[:SPECTATORS_A_TURN]:
            news.set()
        if rest := spectators[SPECTATORS_A_TURN:]:
            asyncio.get_running_loop().call_soon(self._wake, rest)

    def admit(self) -> asyncio.Event:
        self.spectators.append(news := asyncio.Event())
        if len(self.spectators) == 1:
            self._show()
        news.set()
        return news


class LiveMatches:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.by_id: dict[str, LiveMatch] = {}
        self._spectators = 0

    def new_watcher(self) -> LiveMatch:
        return LiveMatch(self)

    async def spectate(self, request: web.Request) -> web.WebSocketResponse:
        if self._spectators >= MAX_SPECTATORS:
            raise Refusal(503, f"{MAX_SPECTATORS} people are watching already; try again later")
        self._spectators += 1
        try:
            socket = await open_socket(request)
            if live := self.by_id.get(request.match_info["id"]):
                await until_either_ends(_send_frames(live, socket), _ignore_input(socket))
            await hang_up(request, socket)
            return socket
        finally:
            self._spectators -= 1


async def _send_frames(live: LiveMatch, socket: web.WebSocketResponse) -> None:
    news, heading, was_over = live.admit(), "", False
    try:
        while not was_over:
            await news.wait()
            news.clear()
            was_over, frame = live.is_over, live.frame
            async with asyncio.timeout(UNREAD_SECONDS):
                if live.heading not in ("", heading):
                    await socket.send_str(heading := live.heading)
                if heading:
                    await socket.send_str(frame)
    finally:
        live.spectators.remove(news)


async def _ignore_input(socket: web.WebSocketResponse) -> None:
    """A spectator has nothing to say but goodbye."""
    await socket.receive()
