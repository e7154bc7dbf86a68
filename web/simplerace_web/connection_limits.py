"""Limits that aiohttp lacks: on connections, and on the wait for a first request."""

import asyncio
from typing import cast

from aiohttp import web
from aiohttp.typedefs import Handler

from simplerace_server.clock import Timer
from simplerace_server.net.server import Server

MAX_CONNECTIONS = 4000
IDLE_SECONDS = 30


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
