"""The `simplerace-server` command."""

import asyncio
import gc
import logging
import signal
import ssl
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from simplerace_bots import builtin
from simplerace_bots.weights import checked_weights
from simplerace_cli.league.folders import opened
from simplerace_cli.listening import allow_many_files, explaining_port_errors, tls_context
from simplerace_cli.terminal import has_web, new_app, note, run_app, say, warn
from simplerace_league.background import in_background
from simplerace_league.contest.results import standings
from simplerace_league.department import Department, claim, playing
from simplerace_league.league_names import TOP, path_of
from simplerace_league.people.callers import LEAGUE, PUBLIC
from simplerace_league.people.staff import issue_setup_key
from simplerace_league.play.scheduler import Scheduler
from simplerace_league.service import NoSandbox, Service, running
from simplerace_protocol.address import DEFAULT_PORT
from simplerace_protocol.errors import UserError
from simplerace_server.clock import Clock, run_loop
from simplerace_server.net.server import Server, ServerLimits
from simplerace_server.play import compiler

if TYPE_CHECKING:
    from simplerace_web.addresses import Proxy

THREAD_TURN_SECONDS = 0.0002  # the longest that another thread keeps the event loop waiting

app = new_app()


@app.command()
def serve(
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS",
            help="The address to listen on. Use 0.0.0.0 to let other machines connect.",
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int,
        Option(min=0, max=65535, metavar="N", help="The port for bots. Use 0 for any free port."),
    ] = DEFAULT_PORT,
    web_port: Annotated[
        int | None,
        Option(
            min=0,
            max=65535,
            metavar="N",
            help="The port for the web pages. By default it is the one after --port.",
        ),
    ] = None,
    no_web: Annotated[bool, Option("--no-web", help="Do not serve the web pages.")] = False,
    league: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Also run the league in this folder: take its entries, play them, and close it at "
            "its deadline.",
        ),
    ] = None,
    leagues: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Run every league in this folder, each under its own name. An administrator can "
            "create more at /admin, and admit course systems there.",
        ),
    ] = None,
    tls_cert: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Encrypt both ports with TLS, using the certificate chain in this PEM file.",
        ),
    ] = None,
    tls_key: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="The certificate's private key, if it is in a file of its own."
        ),
    ] = None,
    public_url: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="The address at which visitors reach the front page, if the server is behind a "
            "proxy.",
        ),
    ] = None,
    trusted_proxy: Annotated[
        list[str] | None,
        Option(
            metavar="ADDRESS",
            help="The address or network of a proxy whose X-Forwarded-For header is trusted. "
            "You can repeat this option.",
        ),
    ] = None,
    max_connections: Annotated[
        int,
        Option(min=1, metavar="N", help="The most bots that may be connected at the same time."),
    ] = ServerLimits.connections,
    max_per_address: Annotated[
        int,
        Option(
            min=1,
            metavar="N",
            help="The most bots that may be connected from one IP address. A whole class may share "
            "one address.",
        ),
    ] = ServerLimits.per_address,
    max_lanes: Annotated[
        int,
        Option(
            min=1,
            metavar="N",
            help="The most practice trials that are played at the same time. Further bots wait for "
            "their turn.",
        ),
    ] = ServerLimits.lanes,
    max_trials: Annotated[
        int,
        Option(
            min=1,
            max=ServerLimits.trials,
            metavar="N",
            help="The most trials that a bot may ask for in one practice run.",
        ),
    ] = ServerLimits.trials,
    require_token: Annotated[
        bool,
        Option(
            "--require-token",
            help="Let a bot practise only if it has a team's token. This needs a league.",
        ),
    ] = False,
) -> None:
    """Run a server on which bots practise and race.

    It also serves pages on which people watch and drive. With --league, it runs that league too.
    """
    if league and leagues:
        raise UserError("bad_arguments", "choose --league or --leagues, not both")
    if require_token and not (league or leagues):
        raise UserError(
            "bad_arguments",
            "--require-token needs --league or --leagues, whose teams have the tokens",
        )
    limits = ServerLimits(max_connections, max_per_address, max_lanes, max_trials, require_token)
    allow_many_files()
    logging.basicConfig(format="%(asctime)s %(message)s")
    if no_web and web_port is not None:
        raise UserError("bad_arguments", "choose --web-port or --no-web, not both")
    has_proxy = public_url is not None or bool(trusted_proxy)
    if no_web and has_proxy:
        raise UserError(
            "bad_arguments",
            "--public-url and --trusted-proxy are for the pages",
            "leave out --no-web",
        )
    asked_for_pages = web_port is not None or has_proxy
    has_pages = not no_web and has_web("there are no pages", required=asked_for_pages)
    if has_pages and web_port is None:
        web_port = port + 1 if 0 < port < 65535 else 0
    proxy = None if web_port is None else _proxy(public_url, trusted_proxy or [])
    if leagues and proxy:
        _check_sub_path(proxy.sub_path)
    tls = tls_context(tls_cert, tls_key)
    run_loop(_serve(host, port, web_port, tls, proxy, league, leagues, limits))


def _proxy(public_url: str | None, trusted: list[str]) -> "Proxy":
    from simplerace_web.addresses import Proxy

    proxy = Proxy.parse(public_url, trusted)
    if public_url and not trusted:
        note("All visitors share one rate limit, until you name the proxy with --trusted-proxy.")
    return proxy


def _check_sub_path(sub_path: str) -> None:
    from simplerace_web.app import SERVERS_OWN

    if (first := sub_path.strip("/").partition("/")[0]) in SERVERS_OWN:
        cause = f"with --leagues, the server uses /{first}/ itself"
        raise UserError("reserved_path", cause, "give --public-url another path, such as /race/")


async def _serve(
    host: str,
    port: int,
    web_port: int | None,
    tls: ssl.SSLContext | None,
    proxy: "Proxy | None",
    league: Path | None,
    leagues: Path | None,
    limits: ServerLimits,
) -> None:
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):  # Windows has no loop.add_signal_handler
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
    async with AsyncExitStack() as stack:
        if leagues:
            stack.enter_context(closing(claim(leagues)))
        clock = Clock()
        sys.setswitchinterval(THREAD_TURN_SECONDS)
        await stack.enter_async_context(compiler.Compiler.running())
        department = Department(
            partial(_started, clock, Scheduler()), leagues, proxy.sub_path if proxy else ""
        )
        stack.push_async_callback(department.close)
        if league:
            await department.add(TOP, league)
        await department.scan()
        server = Server(clock, department.bots, limits)
        pages = await stack.enter_async_context(AsyncExitStack())  # they stop after the matches
        stack.push_async_callback(server.stop)
        with explaining_port_errors(host, port, "--port"):
            port = await server.listen(host, port, tls)
        scheme = "tls://" if tls else ""
        address = None
        lines = [f"Listening for bots on {scheme}{host}:{port}"]
        if web_port is not None and proxy:
            from simplerace_web.app import serving

            site = serving(
                server,
                department,
                lambda name: f"{scheme}{name}:{port}",
                host,
                web_port,
                tls,
                proxy,
            )
            with explaining_port_errors(host, web_port, "--web-port"):
                web_port = await pages.enter_async_context(site)
            name = {"0.0.0.0": "localhost", "::": "localhost", "::1": "[::1]"}.get(host, host)
            where = f"{'https' if tls else 'http'}://{name}:{web_port}"
            address = str(proxy.public_url or where).rstrip("/")
            if proxy.public_url:
                where = f"{proxy.public_url}, which the proxy must pass on to {where}"
            lines.append(f"Watch and drive at {where}")
        if host in ("127.0.0.1", "localhost", "::1"):
            who = "Only bots on this machine" if proxy and proxy.public_url else "Only this machine"
            lines.append(f"{who} can connect. To let others in, add --host 0.0.0.0")
        gc.freeze()  # or a full collection would walk those, and hold up real time
        gc.set_threshold(700, 10, 100)  # many short pauses, and seldom a long one
        say("\n".join(lines))
        for name, service in [*department.services.items()]:
            await _announce(service, address and address + path_of(name))
        if leagues and not department.services:
            say(f"No league runs yet. Each needs a folder of its own in {leagues}")
        if leagues and address:
            from simplerace_web.admin.sessions import TOKEN_FILE

            token_file = leagues / TOKEN_FILE
            say(f"The administrator signs in at {address}/admin, with the token in {token_file}")
        await stack.enter_async_context(department.attaching(playing))
        await stack.enter_async_context(in_background(department.keep_scanning()))
        await stopping.wait()
    say("Stopped.")


@asynccontextmanager
async def _started(clock: Clock, scheduler: Scheduler, folder: Path) -> AsyncIterator[Service]:
    with await asyncio.to_thread(opened, folder) as league:
        check_weights = partial(checked_weights, league.game.name)
        async with running(league, builtin.command, clock, check_weights, scheduler) as service:
            await service.connected_teams.open()
            compiler.start(league.game)  # its pages play replays, and its workers share the cache
            await service.read(standings, PUBLIC)  # fills the league's caches
            yield service


async def _announce(service: Service, address: str | None) -> None:
    league = service.league
    say(f"Running the league {league.settings.name!r} in {league.folder}")
    if address and (key := await service.change(issue_setup_key, LEAGUE)):
        say(f"To become its organiser, open this link once: {address}/staff/setup?key={key}")
    try:
        if league.settings.entry != "connected":
            await service.require_sandbox()
    except NoSandbox as problem:
        warn(f"{problem}.")


def main() -> None:
    run_app(app)
