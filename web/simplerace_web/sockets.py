"""WebSockets that cost little and always end."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from aiohttp import web

from simplerace_protocol import MAX_CLIENT_BYTES


async def open_socket(request: web.Request) -> web.WebSocketResponse:
    socket = web.WebSocketResponse(compress=False, max_msg_size=MAX_CLIENT_BYTES, timeout=1)
    await socket.prepare(request)
    return socket


async def until_either_ends(*work: Coroutine[Any, Any, None]) -> None:
    """A peer that has gone or does not read is an ordinary end."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        finished, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        with suppress(OSError):
            finished.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def hang_up(request: web.Request, socket: web.WebSocketResponse) -> None:
    transport = request.transport
    if transport and transport.get_write_buffer_size():  # a goodbye would wait behind that
        transport.abort()
    await socket.close(drain=False)
