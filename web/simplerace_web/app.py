"""The web server, on the same event loop as the matches. Each league is a site of its own."""

import logging
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from functools import partial

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from simplerace_league.department import Department
from simplerace_league.league_names import RESERVED, TOP, path_of
from simplerace_league.service import Service
from simplerace_protocol import MAX_CLIENT_BYTES
from simplerace_server.net.server import Server, listen
from simplerace_web import browser_libraries, editor_files, middleware
from simplerace_web.addresses import NO_PROXY, Proxy
from simplerace_web.admin.site import department_routes
from simplerace_web.api import Api
from simplerace_web.authentication import redirect
from simplerace_web.editor_page import EditorPage
from simplerace_web.handing_in import HandingIn
from simplerace_web.kit import Kit
from simplerace_web.league_pages import LeaguePages
from simplerace_web.manual import Manual
from simplerace_web.practice_pages import Practice, PracticePages
from simplerace_web.render import STATIC
from simplerace_web.signing_up import SigningUp
from simplerace_web.sockets import IDLE_SECONDS, ConnectionLimits
from simplerace_web.staff import pages
from simplerace_web.staff.downloads import Downloads
from simplerace_web.staff.tasks import Tasks

SERVERS_OWN = ("admin", "leagues", "lti")  # the first parts of addresses that are no league's


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs every malformed request, with which anyone could fill the disk."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


class _Sites:
    """An application for each league, and one for the server. They can come and go as it runs."""

    def __init__(
        self, department: Department, practice: Practice, limits: ConnectionLimits, proxy: Proxy
    ) -> None:
        self._department = department
        self._practice, self._limits, self._proxy = practice, limits, proxy
        self._of_league: dict[str, web.Server] = {}
        self.servers_own: web.Server

    def handle(self, request: web.BaseRequest) -> Awaitable[web.StreamResponse]:
        first = self._proxy.first_part(request.path)
        site = self._of_league.get(self._league_at(first))
        # Linking a course is the server's work, but needs the cookie of the league's path.
        if site is None or first in SERVERS_OWN or request.path.endswith("/lti/link"):
            site = self.servers_own
        return site.request_handler(request)

    def _league_at(self, first: str) -> str:
        is_broken = first in self._department.broken and first not in RESERVED
        return first if first in self._of_league or is_broken else TOP

    @web.middleware
    async def _say_if_broken(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Answer for a broken league. The reason may name files, so only /admin gives it."""
        first = self._proxy.first_part(request.path)
        is_a_leagues = request.match_info.http_exception and first not in SERVERS_OWN
        if not (is_a_leagues and self._league_at(first) in self._department.broken):
            return await handler(request)
        remedy = "try again later, or tell the server's administrator"
        error = middleware.Refusal(503, "this league cannot be opened now", remedy)
        if "/api/" in request.path:
            return web.json_response(middleware.as_json(error), status=error.status)
        raise error

    @asynccontextmanager
    async def of_server(self, routes: Iterable[web.RouteDef]) -> AsyncIterator[None]:
        app = self._app(None, "", routes)
        app.middlewares.append(self._say_if_broken)
        async with _running(app) as self.servers_own:
            yield

    @asynccontextmanager
    async def of_league(self, name: str, service: Service) -> AsyncIterator[None]:
        league_pages = LeaguePages(service)
        handing_in = HandingIn(service, league_pages)
        downloads = Downloads(service, tasks := Tasks(service))
        routes = [
            *league_pages.routes(),
            *Api(service, tasks).routes(),
            *handing_in.routes(),
            *SigningUp(service).routes(),
            *pages.routes(service),
            *downloads.routes(),
        ]
        app = self._app(service, path_of(name), routes)
        app.on_startup.append(downloads.clear)
        app.on_shutdown.append(handing_in.close)
        app.on_cleanup.append(downloads.clear)
        async with _running(app) as self._of_league[name]:
            try:
                yield
            finally:
                del self._of_league[name]

    def _app(
        self, service: Service | None, path: str, routes: Iterable[web.RouteDef]
    ) -> web.Application:
        prefixes = self._proxy.prefixes(path)
        app = web.Application(
            middlewares=[
                self._limits.middleware,
                self._proxy.middleware(path),
                middleware.errors(service, prefixes),
            ],
            client_max_size=MAX_CLIENT_BYTES,
        )
        routes = [
            *routes,
            *PracticePages(self._practice, service, path).routes(),
            *browser_libraries.routes(),
            *editor_files.routes(service),
            *Kit(service).routes(),
            *Manual(service).routes(),
            *EditorPage(service).routes(),
        ]
        for prefix in prefixes:
            app.add_routes(web.route(e.method, prefix + e.path, e.handler) for e in routes)
            app.router.add_static(f"{prefix}/static", STATIC)
            if prefix:
                app.router.add_get(prefix, _to_front_page)
        app.on_response_prepare.append(middleware.add_headers)
        return app


async def _to_front_page(request: web.Request) -> web.Response:
    return redirect("/")


@asynccontextmanager
async def _running(app: web.Application) -> AsyncIterator[web.Server]:
    await (runner := web.AppRunner(app)).setup()
    try:
        assert runner.server
        yield runner.server
    finally:
        await runner.cleanup()


@asynccontextmanager
async def serving(
    server: Server,
    department: Department,
    bot_address: Callable[[str], str],
    host: str,
    port: int,
    tls: ssl.SSLContext | None = None,
    proxy: Proxy = NO_PROXY,
) -> AsyncIterator[int]:
    """Yields the port. See `Practice` for `bot_address`."""
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    limits, practice = ConnectionLimits(server), Practice(server, department, bot_address)
    sites = _Sites(department, practice, limits, proxy)
    async with AsyncExitStack() as stack:
        routes = await stack.enter_async_context(department_routes(department))
        await stack.enter_async_context(sites.of_server(routes))
        connections = web.Server(
            sites.handle,
            request_factory=sites.servers_own.request_factory,
            access_log=None,
            keepalive_timeout=IDLE_SECONDS,
            auto_decompress=False,  # or a body could grow a thousandfold before any limit sees it
        )
        await (runner := web.ServerRunner(connections, shutdown_timeout=1)).setup()
        stack.push_async_callback(runner.cleanup)
        # The leagues end before the connections, so that uploads under way are finished.
        await stack.enter_async_context(department.attaching(sites.of_league))
        stack.push_async_callback(practice.close)
        listener = await listen(partial(limits.admit, connections), host, port, tls)
        stack.enter_context(closing(listener))
        yield listener.sockets[0].getsockname()[1]
