"""Accepts connections, and hands each to what its `hello` asks for."""

import asyncio
import logging
import secrets
import ssl
from collections.abc import Callable
from typing import Protocol

from simplerace_games import find_game
from simplerace_protocol import Fault
from simplerace_server import practice
from simplerace_server.clock import Clock
from simplerace_server.connection import Connection
from simplerace_server.match import Watcher
from simplerace_server.rooms import Rooms

log = logging.getLogger(__name__)
GOODBYE_SECONDS = 1
MAX_PRACTISING = 500  # matches, and rooms with a bot waiting


class LeagueDesk(Protocol):
    """What a league adds to a server."""

    def knows(self, token: str) -> bool: ...

    async def serve(self, connection: Connection) -> bool:
        """Returns False if the connection is no business of the league's."""


class Server:
    def __init__(self, clock: Clock | None = None, desk: LeagueDesk | None = None) -> None:
        self.clock = clock or Clock()
        self._desk = desk
        self.new_watcher: Callable[[], Watcher] = Watcher  # for each practice match
        self._rooms = Rooms()
        self._practising = 0
        self._invitations: dict[str, asyncio.Future[Connection]] = {}
        self._connections: dict[Connection, asyncio.Task[None]] = {}
        self._listeners: list[asyncio.Server] = []

    async def listen(
        self, host: str = "127.0.0.1", port: int = 0, tls: ssl.SSLContext | None = None
    ) -> int:
        """Returns the port, which the system chooses if `port` is 0."""
        listener = await asyncio.get_running_loop().create_server(
            self.new_connection,
            host,
            port,
            ssl=tls,
            ssl_handshake_timeout=10 if tls else None,
            backlog=1024,
        )
        self._listeners.append(listener)
        return int(listener.sockets[0].getsockname()[1])

    def new_connection(self) -> Connection:
        return Connection(self.clock, self._opened)

    def invite(self) -> tuple[str, "asyncio.Future[Connection]"]:
        """A one-time token for a launched bot, and its connection once it has said hello."""
        token = secrets.token_hex(16)
        arrival = self._invitations[token] = asyncio.get_running_loop().create_future()
        arrival.add_done_callback(lambda _: self._invitations.pop(token))
        return token, arrival

    async def stop(self) -> None:
        """Tell every bot, and give them a moment to read it."""
        for listener in self._listeners:
            listener.close()
        for connection in self._connections:
            connection.finish(Fault("shutdown", "the server is stopping; connect again later"))
        if self._connections:
            await asyncio.wait(self._connections.values(), timeout=GOODBYE_SECONDS)
        for connection in list(self._connections):
            connection.abort()
        await asyncio.gather(*self._connections.values())

    def _opened(self, connection: Connection) -> None:
        self._connections[connection] = asyncio.create_task(self._attend(connection))

    async def _attend(self, connection: Connection) -> None:
        try:
            await self._route(connection)
        except Fault as fault:
            connection.finish(fault)
        except Exception:
            _fail([connection])
        await connection.closed
        del self._connections[connection]

    async def _route(self, connection: Connection) -> None:
        hello = await connection.greet()
        arrival = self._invitations.get(hello.token or "")
        if arrival and not arrival.done():
            arrival.set_result(connection)
        elif hello.token and not (self._desk and self._desk.knows(hello.token)):
            raise Fault("unauthorized", "this token is unknown or used up; practice needs none")
        elif self._desk and await self._desk.serve(connection):
            return
        elif hello.play.mode in ("qualify", "standby"):
            raise Fault(
                "unauthorized", f"{hello.play.mode} needs a league's server and a team's token"
            )
        elif self._practising >= MAX_PRACTISING:
            raise Fault("busy", f"{MAX_PRACTISING} practice matches are on; try again in a minute")
        else:
            self._practising += 1
            try:
                await self._practise(connection)
            finally:
                self._practising -= 1

    async def _practise(self, connection: Connection) -> None:
        hello = connection.hello
        try:
            game = find_game(hello.game)
            planned, connections = practice.plan(game, hello.play, [hello.name]), [connection]
            connection.tell(practice.welcome(game))
            if hello.play.room:
                meeting = await self._rooms.meet(hello.play.room, connection, game)
                if meeting is None:
                    return
                planned, connections = meeting
        except ValueError as error:
            raise Fault("bad_message", f"in hello, {error}") from None
        try:
            await practice.run(planned, connections, [self.new_watcher()])
        except Exception:
            _fail(connections)


def _fail(connections: list[Connection]) -> None:
    log.exception("a match failed")
    for connection in connections:
        connection.finish(Fault("shutdown", "the server failed; its log says why"))
