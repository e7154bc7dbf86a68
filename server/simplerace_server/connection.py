"""One client's socket: framing, `hello`, and a clean end. What is played is decided elsewhere."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from pydantic import BaseModel

from simplerace_protocol import MAX_CLIENT_BYTES, MAX_REPLY_NOTE_BYTES, MAX_SERVER_BYTES, Fault
from simplerace_protocol.framing import JsonLines, Message, Msgpack, codec_for
from simplerace_protocol.messages import Error, Hello, Waiting, parse_hello, to_wire
from simplerace_server.clock import Clock

HELLO_SECONDS = 10
DRAIN_SECONDS = 5
WAITING_SECONDS = 3
MAX_UNREAD_BYTES = 2 * MAX_SERVER_BYTES
WHAT_THIS_IS = (
    b"This is a simplerace server's port for bots. They send length-prefixed msgpack or JSON "
    b'lines, beginning with {"type":"hello","protocol":1,"name":"me"}\n'
)


class Connection(asyncio.Protocol):
    hello: Hello
    address: str | None
    league_path: str | None = None  # where the pages of its token's league are

    def __init__(self, clock: Clock, on_open: Callable[["Connection"], None]) -> None:
        self.clock = clock
        self.on_message: Callable[[Message], None] = self._take_hello
        loop = asyncio.get_running_loop()
        self._has_hello: asyncio.Future[None] = loop.create_future()
        self.ended: asyncio.Future[Fault | None] = loop.create_future()  # no more messages
        self.closed: asyncio.Future[None] = loop.create_future()  # no more socket
        self._on_open = on_open
        self._buffer = bytearray()
        self._codec: Msgpack | JsonLines = Msgpack(MAX_CLIENT_BYTES)
        self._first_bytes = self.speaks_msgpack = True

    @property
    def lanes(self) -> int:
        return self.hello.lanes if self.speaks_msgpack else 1

    @property
    def translating_seconds(self) -> float:
        """What our own end has spent on a bot that reads lines, which is not the bot's time."""
        return float(self._transport.get_extra_info("translating_seconds") or 0)

    def allow_replies(self, rows_size: int) -> None:
        self._codec.notes_limit = MAX_REPLY_NOTE_BYTES
        if isinstance(self._codec, Msgpack):
            self._codec.rows_limit = max(rows_size, self._codec.rows_limit)

    async def greet(self) -> Hello:
        """Wait for `hello`."""
        await self.clock.wait(HELLO_SECONDS, until=self._has_hello)
        if self._has_hello.done():
            self._raise_if_ended()
            return self.hello
        raise Fault(
            "timeout",
            f"no complete hello came within {HELLO_SECONDS} s",
            "send it as soon as you connect, and flush it",
        )

    async def wait_for(self, future: "asyncio.Future[Any]", reason: str, seconds: float) -> bool:
        """Tell the bot why it waits until the future is done. False if the time runs out first."""
        either = asyncio.ensure_future(
            asyncio.wait([future, self.ended], return_when=asyncio.FIRST_COMPLETED)
        )
        deadline = self.clock.now() + seconds
        try:
            while not future.done() and (left := deadline - self.clock.now()) > 0:
                self._raise_if_ended()
                self.send_model(Waiting(reason=reason))
                await self.clock.wait(min(WAITING_SECONDS, left), until=either)
        finally:
            either.cancel()
        return future.done()

    def send(self, message: Message) -> None:
        self.write(self._codec.encode(message))

    def write(self, data: bytes) -> None:
        if not self.ended.done() and not self._transport.is_closing():
            self._transport.write(data)

    def send_model(self, model: BaseModel) -> None:
        self.send(to_wire(model))

    def finish(self, fault: Fault | None = None) -> None:
        """End the conversation. Closing at once could reset it before the client has read all."""
        if self.ended.done():
            return
        if fault:
            self.send_model(Error(code=fault.code, message=fault.message))
        self._end(fault)
        if not self._transport.is_closing() and self._transport.can_write_eof():
            with suppress(OSError):  # the peer has gone, and the loop has yet to notice
                self._transport.write_eof()
        timer = self.clock.call_later(DRAIN_SECONDS, self.abort)
        self.closed.add_done_callback(lambda _: timer.cancel())

    def abort(self) -> None:
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.set_write_buffer_limits(MAX_UNREAD_BYTES)
        peer = transport.get_extra_info("peername")
        self.address = peer[0] if isinstance(peer, tuple) else None  # a browser's pipe has none
        self._on_open(self)

    def data_received(self, data: bytes) -> None:
        if self.ended.done():
            return
        if self._first_bytes:
            self._first_bytes = False
            codec = codec_for(data[0], MAX_CLIENT_BYTES)
            if codec is None:
                self._transport.write(WHAT_THIS_IS)
                self.finish()
                return
            self._codec, self.speaks_msgpack = codec, isinstance(codec, Msgpack)
        self._buffer += data
        try:
            while self._buffer and (message := self._codec.take(self._buffer)) is not None:
                self.on_message(message)
        except Fault as fault:
            self.finish(fault)

    def eof_received(self) -> None:
        if self._buffer.strip():
            self.finish(
                Fault(
                    "bad_message",
                    "the connection ended in the middle of a message",
                    "send all of it before you close",
                )
            )
        self.finish(Fault("closed", "the bot closed its connection", "keep it open until done"))

    def pause_writing(self) -> None:
        fault = Fault(
            "timeout",
            "the bot stopped reading what the server sends",
            "read each frame, then answer it",
        )
        asyncio.get_running_loop().call_soon(self.finish, fault)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.ended.done():
            lost = Fault("closed", "the bot's connection was lost")
            self._end(exc if isinstance(exc, Fault) else lost)
        self.closed.set_result(None)

    def _end(self, fault: Fault | None) -> None:
        self._buffer.clear()
        self.ended.set_result(fault)
        self.on_message = self._too_early  # frees the seat
        if not self._has_hello.done():
            self._has_hello.set_result(None)

    def _raise_if_ended(self) -> None:
        if self.ended.done():
            raise self.ended.result() or Fault("closed", "the conversation is over")

    def _take_hello(self, message: Message) -> None:
        self.hello = parse_hello(message)
        self.on_message = self._too_early
        self._has_hello.set_result(None)

    @staticmethod
    def _too_early(message: Message) -> None:
        raise Fault(
            "bad_action" if message["type"] in ("act", "acts") else "bad_message",
            f"{message['type']!r:.40} came before any frame",
            "after hello, only answer frames",
        )
