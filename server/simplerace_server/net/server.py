"""Accepts connections within its limits, and hands each to what its `hello` asks for."""

import asyncio
import logging
import ssl
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Protocol

from simplerace_games import find_game
from simplerace_protocol import Fault
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import MAX_TRIALS, Hello
from simplerace_server.clock import Clock
from simplerace_server.connection import HELLO_SECONDS, Connection
from simplerace_server.net.rooms import Rooms
from simplerace_server.play import practice
from simplerace_server.play.match import Watcher

WAIT_MINUTES = 10

log = logging.getLogger(__name__)
SHUTDOWN_SECONDS = 1
HEADROOM = 200  # connections past a limit that may say hello, to be let in or told why not


@dataclass(frozen=True)
class ServerLimits:
    connections: int = 2000
    per_address: int = 600  # a class shares one
    lanes: int = 10_000  # of practice, in flight
    trials: int = MAX_TRIALS  # in a request
    require_token: bool = False


class LanePool:
    """Practice matches of many lanes begin in the order in which they came, as lanes are free."""

    def __init__(self, size: int) -> None:
        self._free = size
        self._queue: dict[asyncio.Future[None], int] = {}  # to its lanes

    @asynccontextmanager
    async def holding(self, lanes: int, connections: Sequence[Connection]) -> AsyncIterator[None]:
        turn = asyncio.get_running_loop().create_future()
        self._queue[turn] = lanes
        try:
            self._admit()
            if not turn.done():
                await self._wait(turn, connections)
            yield
        finally:
            if self._queue.pop(turn, None) is None:
                self._free += lanes
            self._admit()

    async def _wait(self, turn: "asyncio.Future[None]", connections: Sequence[Connection]) -> None:
        reason = f"the server is busy; {len(self._queue) - 1} others were waiting before this bot"
        waits = [each.wait_for(turn, reason, 60 * WAIT_MINUTES) for each in connections]
        await asyncio.gather(*waits, return_exceptions=True)  # a bot that left waits no more
        if not turn.done():
            raise Fault(
                "busy",
                f"the server stayed busy for {WAIT_MINUTES} minutes",
                "try again later, or use one lane, which never has to wait",
            )

    def _admit(self) -> None:
        for turn, lanes in list(self._queue.items()):
            if lanes > self._free:
                return
            self._free -= self._queue.pop(turn)
            turn.set_result(None)


async def listen(
    accept: Callable[[], asyncio.Protocol], host: str, port: int, tls: ssl.SSLContext | None
) -> asyncio.Server:
    handshake = HELLO_SECONDS if tls else None
    return await asyncio.get_running_loop().create_server(
        accept, host, port, ssl=tls, ssl_handshake_timeout=handshake, backlog=1024
    )


class LeagueTeams(Protocol):
    """What a league adds to a server."""

    async def knows(self, token: str) -> bool: ...

    async def serve(self, connection: Connection) -> bool:
        """Take the connection over, or return False if it is no business of the league's."""


class Server:
    def __init__(
        self,
        clock: Clock | None = None,
        league: LeagueTeams | None = None,
        limits: ServerLimits | None = None,
    ) -> None:
        self.clock, self.limits = clock or Clock(), limits or ServerLimits()
        self._league = league
        self.is_stopping = False
        self.new_watcher: Callable[[], Watcher] = Watcher  # for each practice match
        self._rooms = Rooms()
        self._lanes, self._low_priority_lock = LanePool(self.limits.lanes), asyncio.Lock()
        self._from_address: Counter[str | None] = Counter()
        self._connections: dict[Connection, asyncio.Task[None]] = {}
        self._listeners: list[asyncio.Server] = []

    async def listen(
        self, host: str = "127.0.0.1", port: int = 0, tls: ssl.SSLContext | None = None
    ) -> int:
        """Listen for bots and return the port, which the system chooses if `port` is 0."""
        listener = await listen(self.new_connection, host, port, tls)
        self._listeners.append(listener)
        return int(listener.sockets[0].getsockname()[1])

    def new_connection(self) -> Connection:
        return Connection(self.clock, self._opened)

    async def stop(self) -> None:
        """Tell every bot, and give them a moment to read it."""
        self.is_stopping = True
        for listener in self._listeners:
            listener.close()
        for connection in self._connections:
            connection.finish(Fault("shutdown", "the server is stopping", "connect again later"))
        if self._connections:
            await asyncio.wait(self._connections.values(), timeout=SHUTDOWN_SECONDS)
        for connection in list(self._connections):
            connection.abort()
        await asyncio.gather(*self._connections.values())

    def _opened(self, connection: Connection) -> None:
        excess = max(
            len(self._connections) - self.limits.connections,
            self._from_address[connection.address] - self.limits.per_address,
        )
        if excess >= HEADROOM:
            connection.abort()
            return
        self._from_address[connection.address] += 1
        self._connections[connection] = asyncio.create_task(self._serve(connection, excess >= 0))

    async def _serve(self, connection: Connection, is_too_many: bool) -> None:
        try:
            await self._route(connection, is_too_many)
        except Fault as fault:
            connection.finish(fault)
        except Exception:
            _fail([connection])
        await connection.closed
        del self._connections[connection]
        self._from_address[connection.address] -= 1
        if not self._from_address[connection.address]:
            del self._from_address[connection.address]

    async def _route(self, connection: Connection, is_too_many: bool) -> None:
        hello = await connection.greet()
        if hello.token and not (self._league and await self._league.knows(hello.token)):
            raise Fault(
                "unauthorized",
                "this token is unknown, used up or revoked",
                "check it, or ask the organiser for a new one",
            )
        is_recorded = hello.play.mode in ("qualify", "standby")
        if not is_recorded:
            self._admit_practice(hello, is_too_many)
        if self._league and await self._league.serve(connection):
            return
        if is_recorded:
            raise Fault(
                "unauthorized",
                f"{hello.play.mode} needs a league's server and a team's token",
                "check the address, and send your token in hello",
            )
        await self.practise(connection)

    def _admit_practice(self, hello: Hello, is_too_many: bool) -> None:
        if self.limits.require_token and not hello.token:
            raise Fault(
                "unauthorized",
                "practice here needs your team's token",
                "set SIMPLERACE_TOKEN, or sign in",
            )
        if is_too_many:
            raise Fault(
                "busy",
                "the server has too many connections, in all or from your address",
                "try again later",
            )
        play, trials = hello.play, hello.play.trials or 1
        if play.mode == "score" and not play.trials:
            with suppress(UserError):  # `practise` tells the bot
                trials = find_game(hello.game).standard_trials
        if (len(play.trial) if play.trial else trials) > self.limits.trials:
            raise Fault(
                "busy", f"this server plays up to {self.limits.trials} trials", "ask for fewer"
            )

    async def practise(self, connection: Connection) -> None:
        """Play what its `hello` asks for."""
        hello = connection.hello
        try:
            game = find_game(hello.game)
            planned, connections = practice.plan(game, hello.play, [hello.name]), [connection]
            connection.send_model(practice.welcome(game))
            if hello.play.room:
                meeting = await self._rooms.meet(hello.play.room, connection, game)
                if meeting is None:
                    return
                planned, connections = meeting
        except UserError as error:
            raise Fault("bad_message", f"in hello, {error.cause}", error.remedy) from None
        try:
            await self._run_in_turn(planned, connections)
        except Fault as fault:
            for each in connections:
                each.finish(fault)
        except Exception:
            _fail(connections)

    async def _run_in_turn(self, planned: practice.Plan, connections: list[Connection]) -> None:
        """Play the match when its turn comes.

        Only many lanes make a match wait, and then its steps go after all other work.
        """
        match = planned.match
        longest = max(len(block.trials) for block in match.blocks)
        lanes = min(longest, match.lanes, self.limits.lanes, *(each.lanes for each in connections))
        match = replace(
            match, max_lanes=lanes, low_priority_lock=self._low_priority_lock if lanes > 1 else None
        )
        async with self._lanes.holding(lanes, connections) if lanes > 1 else nullcontext():
            await practice.run(planned._replace(match=match), connections, [self.new_watcher()])


def _fail(connections: list[Connection]) -> None:
    log.exception("a match failed")
    for connection in connections:
        connection.finish(Fault("shutdown", "the server failed", "its log says why"))
