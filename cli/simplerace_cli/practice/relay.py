"""Passes a launched bot on to another server, asking there for what its launcher wants played."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from simplerace_protocol import MAX_CLIENT_BYTES, MAX_SERVER_BYTES, Fault
from simplerace_protocol.address import Address
from simplerace_protocol.errors import UserError
from simplerace_protocol.framing import JsonLines, Message, Msgpack, codec_for
from simplerace_server.launch.starting import Launched

CONNECT_SECONDS = 10


class Relay:
    def __init__(
        self, to: Address, changes: Message, max_lanes: int, on_message: Callable[[Message], None]
    ) -> None:
        """Make a relay to this server.

        `changes` replace keys of the bot's hello. `on_message` sees what the server sends.
        """
        self._to, self._changes, self._max_lanes = to, changes, max_lanes
        self._on_message = on_message

    async def accept(self, bot: Launched) -> "asyncio.Task[Message]":
        """Wait for the bot's hello, and begin the conversation."""
        while True:
            reader, writer = await bot.streams()
            with ExitStack() as unless_accepted, suppress(Fault):
                unless_accepted.callback(writer.close)
                buffer = bytearray(await read(reader))
                codec = codec_for(buffer[0], MAX_CLIENT_BYTES) if buffer else None
                hello = codec and await next_message(reader, codec, buffer)
                if codec and hello and hello.get("token") == bot.token:
                    unless_accepted.pop_all()
                    break
        conversation = asyncio.create_task(self._converse(hello, codec, reader, writer))
        conversation.add_done_callback(lambda _: writer.close())
        return conversation

    async def _converse(
        self,
        hello: Message,
        codec: Msgpack | JsonLines,
        from_bot: asyncio.StreamReader,
        to_bot: asyncio.StreamWriter,
    ) -> Message:
        """Pass messages both ways, and return `done` or raise the server's error."""
        host, port, tls = self._to.host, self._to.port, self._to.tls
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                from_server, to_server = await asyncio.open_connection(host, port, ssl=tls or None)
        except OSError as error:
            raise UserError(
                "cannot_connect",
                f"cannot connect to {host}:{port} ({str(error) or 'no answer'})",
                "check the address, and that simplerace-server runs there",
            ) from None
        if isinstance(hello.get("lanes"), int | float):
            hello["lanes"] = min(hello["lanes"], self._max_lanes)
        to_server.write(codec.encode(hello | self._changes))
        copying = asyncio.create_task(_copy(from_bot, to_server))
        codec.limit, buffer = MAX_SERVER_BYTES, bytearray()
        try:
            while message := await self._receive(from_server, codec, buffer):
                self._on_message(message)
                if not to_bot.is_closing():
                    to_bot.write(codec.encode(message))
                if message["type"] == "done":
                    return message
                if isinstance(fault := from_bot.exception(), Fault):
                    raise fault  # our translator's, of which the server knows nothing
                if message["type"] == "error":
                    raise Fault(message["code"], message["message"])
        finally:
            copying.cancel()
            to_server.close()
        if isinstance(fault := from_bot.exception(), Fault):
            raise fault
        raise Fault(
            "closed", f"{host}:{port} closed the connection", "if it uses TLS, write tls://"
        )

    async def _receive(
        self, server: asyncio.StreamReader, codec: Msgpack | JsonLines, buffer: bytearray
    ) -> Message | None:
        try:
            return await next_message(server, codec, buffer)
        except Fault:
            raise UserError(
                "not_a_bot_port",
                f"{self._to.host}:{self._to.port} is not a simplerace port for bots",
                "bots usually connect to 9000, and the pages are on 9001",
            ) from None


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(Fault):
        while (data := await read(reader)) and not writer.is_closing():
            writer.write(data)


async def next_message(
    reader: asyncio.StreamReader, codec: Msgpack | JsonLines, buffer: bytearray
) -> Message | None:
    """Read the next message, or None once the peer has gone."""
    while (message := codec.take(buffer)) is None:
        if not (data := await read(reader)):
            return None
        buffer += data
    return message


async def read(reader: asyncio.StreamReader) -> bytes:
    try:
        return await reader.read(MAX_SERVER_BYTES)
    except OSError:
        return b""
