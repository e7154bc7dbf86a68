"""Practice matches, their results, and the people who watch or drive. No match waits for them."""

import asyncio
import json
import secrets
import socket
from contextlib import AbstractAsyncContextManager, AsyncExitStack, closing, suppress
from weakref import WeakKeyDictionary

from aiohttp import WSMsgType, web

from simplerace_games.game import Batch
from simplerace_protocol import PROTOCOL, Fault
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import Play
from simplerace_protocol.records import TrialResult
from simplerace_server.connection import Connection
from simplerace_server.net.server import Server
from simplerace_server.play import animation
from simplerace_server.play.match import Match, Player, Watcher
from simplerace_server.play.remote import Remote
from simplerace_web.middleware import Refusal
from simplerace_web.sockets import hang_up, open_socket, until_either_ends

MAX_SPECTATORS = 1000
MAX_FRAMES_A_SECOND = 30  # of a lockstep match, which is shown as fast as it goes
UNREAD_SECONDS = 10
SPECTATORS_AT_ONCE = 10
RESULTS_KEPT = 200
RESULT_SECONDS = 3600


class LiveMatch(Watcher):
    """Spectators are sent its newest frame when they are ready for one, so none has a backlog."""

    def __init__(self, live_matches: "LiveMatches") -> None:
        self.id = secrets.token_urlsafe(6)
        self.league_path: str | None = None  # None if it is the server's, which every site shows
        self.match: Match | None = None
        self.names: list[str] = []
        self.spectators: list[asyncio.Event] = []
        self.ending: animation.Ending | None = None
        self.ended_at = 0.0
        self.heading = self.frame = ""  # JSON
        self._live_matches = live_matches
        self._step = self._lanes = self._steps_before = self._trials_ended = 0
        self._shown_at = 0.0
        self._for_driver: animation.Animation = {}
        self._seated: list[Player] = []
        self._sides: dict[Player, animation.Side] = {}
        live_matches.by_id[self.id] = self

    @property
    def progress(self) -> float:
        played = self._steps_before + self._step * self._lanes
        return played / self.match.steps if self.match else 0

    def is_shown_at(self, path: str) -> bool:
        return self.league_path in (None, path)

    def started(self, match: Match, trials: range, seated: list[Player], batch: Batch) -> None:
        self._steps_before += self._step * self._lanes
        self.match, self.names = match, [player.name for player in seated]
        self._batch, self._trial, self._lanes, self._step = batch, trials[0], len(trials), 0
        self.heading, self._seated = "", seated
        for player in seated:
            if isinstance(player, Remote):
                self._live_matches.by_connection[player.connection] = self
                if player.connection.league_path is not None:
                    self.league_path = player.connection.league_path

    def stepped(self) -> None:
        self._step += 1
        if self.spectators and self.match:
            now = self._live_matches.clock.now()
            if self.match.realtime or now - self._shown_at > 1 / MAX_FRAMES_A_SECOND:
                self._shown_at = now
                # After the bots have their frames.
                asyncio.get_running_loop().call_soon(self._show)

    def ended(self, results: list[list[TrialResult]]) -> None:
        for player, own in zip(self._seated, results, strict=True):
            before = self._sides.get(player, animation.Side(player.name, "ok", trials=0))
            total = before.total + sum(each.score for each in own)
            self._sides[player] = before._replace(total=total, trials=before.trials + len(own))
        self._trials_ended += self._lanes

    def closed(self) -> None:
        del self._live_matches.by_id[self.id]
        if self.match:
            self._show()
            self.for_driver()  # while there is a batch to ask
            self.ending, self.ended_at = self._ending(self.match), self._live_matches.clock.now()
            self._live_matches.keep(self)
            # Only the last frame is needed from here on.
            del self._batch, self._seated, self._sides

    def _ending(self, match: Match) -> animation.Ending:
        trials = sum(len(block.trials) for block in match.blocks)
        if self._trials_ended < trials:
            seated = [animation.Side(player.name, player.verdict) for player in self._seated]
            return animation.cut_short(seated, self._live_matches.server.is_stopping)
        sides = [side._replace(verdict=player.verdict) for player, side in self._sides.items()]
        if trials == 1:
            return animation.trial_ending(match.game, self._batch, sides)
        return animation.match_ending(match.game, sides)

    def for_driver(self) -> animation.Animation:
        """What a person is shown that the messages to a bot leave out."""
        if self.match and not self.ending:
            shown = animation.beyond_sensors(self.match.game, self._batch)
            self._for_driver = shown | {"names": self.names}
        return self._for_driver

    def _show(self) -> None:
        if (match := self.match) and not self.ending:
            self.heading = self.heading or json.dumps(
                animation.describe(match.game, match.rules, self.names, self._trial)
            )
            self.frame = json.dumps(animation.snapshot(match.game, self._batch, self._step))
        self._wake(self.spectators[:])

    def _wake(self, spectators: list[asyncio.Event]) -> None:
        """Wake spectators a few at a time, so that matches get their turns in between."""
        for changed in spectators[:SPECTATORS_AT_ONCE]:
            changed.set()
        if rest := spectators[SPECTATORS_AT_ONCE:]:
            asyncio.get_running_loop().call_soon(self._wake, rest)

    def admit(self) -> asyncio.Event:
        self.spectators.append(changed := asyncio.Event())
        if len(self.spectators) == 1:
            self._show()
        changed.set()
        return changed


class LiveMatches:
    def __init__(self, server: Server) -> None:
        self.server, self.clock = server, server.clock
        self.by_id: dict[str, LiveMatch] = {}  # those under way
        self.by_connection: WeakKeyDictionary[Connection, LiveMatch] = WeakKeyDictionary()
        self._finished: dict[str, LiveMatch] = {}  # oldest first
        self._spectators = 0

    def new_watcher(self) -> LiveMatch:
        return LiveMatch(self)

    def keep(self, finished: LiveMatch) -> None:
        self._finished[finished.id] = finished
        if len(self._finished) > RESULTS_KEPT:
            del self._finished[next(iter(self._finished))]

    def find(self, match_id: str, path: str) -> LiveMatch | None:
        """Find a match that the site at this path shows."""
        found = self._finished.get(match_id)
        if not found or self.clock.now() - found.ended_at >= RESULT_SECONDS:
            found = self.by_id.get(match_id)
        return found if found and found.is_shown_at(path) else None

    async def spectate(self, path: str, request: web.Request) -> web.WebSocketResponse:
        if self._spectators >= MAX_SPECTATORS:
            raise Refusal(503, f"{MAX_SPECTATORS} people are watching already", "try again later")
        self._spectators += 1
        try:
            socket = await open_socket(request)
            if live := self.find(request.match_info["id"], path):
                await until_either_ends(_send_frames(live, socket), _ignore_input(socket))
            await hang_up(request, socket)
            return socket
        finally:
            self._spectators -= 1


async def _send_frames(live: LiveMatch, socket: web.WebSocketResponse) -> None:
    changed, heading, ending = live.admit(), "", None
    try:
        while not ending:
            await changed.wait()
            changed.clear()
            ending, frame = live.ending, live.frame
            async with asyncio.timeout(UNREAD_SECONDS):
                if live.heading not in ("", heading):
                    await socket.send_str(heading := live.heading)
                if heading:
                    await socket.send_str(frame)
                if ending:
                    await socket.send_json({"ending": ending})
    finally:
        live.spectators.remove(changed)


async def _ignore_input(socket: web.WebSocketResponse) -> None:
    """Wait for a message, which ends the connection, as a spectator sends none."""
    await socket.receive()


async def drive(
    matches: LiveMatches,
    request: web.Request,
    token: str | None,
    league_path: str,
    opponent: AbstractAsyncContextManager[Connection] | None = None,
) -> web.WebSocketResponse:
    """Seat a person as an ordinary real-time bot, whose JSON lines go over a WebSocket.

    An opponent that is a process meets the person in a room of their own.
    """
    server = matches.server
    options = {key: request.query.get(key) or None for key in ("opponent", "room", "seed")}
    if opponent:
        options |= {"opponent": None, "room": secrets.token_hex(8)}
    hello = {
        "type": "hello",
        "protocol": PROTOCOL,
        "name": request.query.get("name") or "keyboard",
        "token": token,
        "game": request.query.get("game"),
        "play": {"clock": "realtime", **options},
    }
    browser = await open_socket(request)
    ours, theirs = socket.socketpair()
    loop = asyncio.get_running_loop()
    _, person = await loop.connect_accepted_socket(server.new_connection, theirs)
    reader, writer = await asyncio.open_connection(sock=ours)
    writer.write(f"{json.dumps(hello)}\n".encode())

    async def to_browser() -> None:
        async for line in reader:
            if live := matches.by_connection.get(person):
                await browser.send_json(live.for_driver() | json.loads(line))
            else:
                await browser.send_str(line.decode())
        # A bot is sent no frame after the last step, but a person wants to see it.
        if (live := matches.by_connection.get(person)) and live.ending:
            frame = live.for_driver() | json.loads(live.frame)
            await browser.send_json({"type": "ending", "ending": live.ending, "frame": frame})

    async def to_match() -> None:
        async for message in browser:
            if message.type is WSMsgType.TEXT and not writer.is_closing():
                writer.write(f"{message.data}\n".encode())
                await writer.drain()

    async def bring_opponent() -> None:
        async with AsyncExitStack() as stack:
            try:
                connection = await stack.enter_async_context(opponent) if opponent else None
            except (Refusal, UserError) as refusal:
                await browser.send_json({"type": "error", "code": "busy", "message": str(refusal)})
                return
            if connection:
                connection.hello = connection.hello.model_copy(update={"play": Play.parse(options)})
                connection.league_path = league_path if token else None
                with suppress(Fault):
                    await server.practise(connection)
            await asyncio.Future()  # the person's side says when it is over

    with closing(writer):
        await until_either_ends(to_browser(), to_match(), bring_opponent())
    await hang_up(request, browser)
    return browser
