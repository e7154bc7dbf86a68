"""The web server, on the same event loop as the matches."""

import logging
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from functools import partial

from aiohttp import web
from aiohttp.http import HttpProcessingError

from simplerace_league.service import Service
from simplerace_protocol import MAX_CLIENT_BYTES
from simplerace_server.net.server import Server, listen
from simplerace_web import browser_libraries, editor_files, middleware
from simplerace_web.addresses import NO_PROXY, Proxy
from simplerace_web.api import Api
from simplerace_web.editor_page import EditorPage
from simplerace_web.handing_in import HandingIn
from simplerace_web.kit import Kit
from simplerace_web.league_pages import LeaguePages
from simplerace_web.manual import Manual
from simplerace_web.practice_pages import PracticePages
from simplerace_web.render import STATIC
from simplerace_web.signing_up import SigningUp
from simplerace_web.sockets import IDLE_SECONDS, ConnectionLimits
from simplerace_web.staff import pages
from simplerace_web.staff.downloads import Downloads
from simplerace_web.staff.tasks import Tasks


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs every malformed request, with which anyone could fill the disk."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


@asynccontextmanager
async def serving(
    server: Server,
    service: Service | None,
    bot_address: Callable[[str], str],
    host: str,
    port: int,
    tls: ssl.SSLContext | None = None,
    proxy: Proxy = NO_PROXY,
) -> AsyncIterator[int]:
    """Yields the port. See `PracticePages` for `bot_address`."""
    limits = ConnectionLimits(server)
    app = web.Application(
        middlewares=[limits.middleware, proxy.middleware(), middleware.errors(service)],
        client_max_size=MAX_CLIENT_BYTES,
    )
    practice = PracticePages(server, bot_address, service)
    routes = [*practice.routes(), *browser_libraries.routes(), *editor_files.routes(service)]
    routes += [*Kit(service).routes(), *Manual(service).routes()]
    routes += EditorPage(service).routes()
    if service:
        league_pages = LeaguePages(service)
        handing_in = HandingIn(service, league_pages)
        downloads = Downloads(service, tasks := Tasks(service))
        routes += [
            *league_pages.routes(),
            *Api(service, tasks).routes(),
            *handing_in.routes(),
            *SigningUp(service).routes(),
            *pages.routes(service),
            *downloads.routes(),
        ]
        app.on_startup.append(downloads.clear)
        app.on_shutdown.append(handing_in.close)
        app.on_cleanup.append(downloads.clear)
    for prefix in proxy.prefixes:
        app.add_routes(web.route(each.method, prefix + each.path, each.handler) for each in routes)
        app.router.add_static(f"{prefix}/static", STATIC)
    app.on_response_prepare.append(middleware.add_headers)
    app.on_shutdown.append(practice.close)
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    runner = web.AppRunner(
        app,
        access_log=None,
        keepalive_timeout=IDLE_SECONDS,
        shutdown_timeout=1,
        auto_decompress=False,  # or a body could grow a thousandfold before any limit sees it
    )
    await runner.setup()
    try:
        assert runner.server
        listener = await listen(partial(limits.admit, runner.server), host, port, tls)
        with closing(listener):
            yield listener.sockets[0].getsockname()[1]
    finally:
        await runner.cleanup()
