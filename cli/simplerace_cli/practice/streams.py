"""Messages over asyncio's streams, for the tools that stand between or in place of a server."""

import asyncio

from simplerace_protocol import MAX_SERVER_BYTES
from simplerace_protocol.framing import JsonLines, Message, Msgpack


async def next_message(
    reader: asyncio.StreamReader, codec: Msgpack | JsonLines, buffer: bytearray
) -> Message | None:
    """None once the peer has gone."""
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
