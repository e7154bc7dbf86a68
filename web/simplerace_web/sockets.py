"""Connections that cost little and always end: limits that aiohttp lacks, and WebSockets."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, cast

from aiohttp import web
from aiohttp.typedefs import Handler

from simplerace_protocol import MAX_CLIENT_BYTES
from simplerace_server.clock import Timer
from simplerace_server.net.server import Server

MAX_CONNECTIONS = 4000
IDLE_SECONDS = 30


async def open_socket(request: web.Request) -> web.WebSocketResponse:
    socket = web.WebSocketResponse(compress=False, max_msg_size=MAX_CLIENT_BYTES, timeout=1)
    await socket.prepare(request)
    return socket


async def until_either_ends(*work: Coroutine[Any, Any, None]) -> None:
    """Run these together until one ends.

    A peer that has gone or does not read is an ordinary end.
    """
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


class _Refused(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        cast(asyncio.Transport, transport).abort()


class ConnectionLimits:
    def __init__(self, server: Server) -> None:
        self._clock = server.clock
        self._silent: dict[web.RequestHandler, Timer] = {}

        @web.middleware
        async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
            if timer := self._silent.pop(request.protocol, None):
                timer.cancel()
            return await handler(request)

        self.middleware = middleware

    def admit(self, handlers: web.Server) -> asyncio.Protocol:
        if len(handlers.connections) >= MAX_CONNECTIONS:
            return _Refused()
        handler = handlers()
        self._silent[handler] = self._clock.call_later(IDLE_SECONDS, lambda: self._close(handler))
        return handler

    def _close(self, handler: web.RequestHandler) -> None:
        del self._silent[handler]
        handler.force_close()
