"""The `simplerace-server` command."""

import asyncio
import errno
import logging
import signal
import ssl
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from simplerace_cli import builtin
from simplerace_cli.league.common import opened
from simplerace_cli.terminal import new_app, run_app, say, warn
from simplerace_games import GAMES
from simplerace_league.coordinator import Coordinator
from simplerace_league.desk import Desk
from simplerace_league.jobs import host_of
from simplerace_league.league import League
from simplerace_league.probe import sandbox_problem
from simplerace_protocol.address import DEFAULT_PORT
from simplerace_server.clock import Clock, run_loop
from simplerace_server.server import Server

app = new_app()


@app.command()
def serve(
    host: Annotated[str, Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 picks a free one.")] = DEFAULT_PORT,
    league: Annotated[
        Path | None, Option(metavar="DIR", help="Also run this league, by its deadlines.")
    ] = None,
    tls_cert: Annotated[
        Path | None, Option(metavar="FILE", help="Serve TLS with this PEM certificate chain.")
    ] = None,
    tls_key: Annotated[
        Path | None, Option(metavar="FILE", help="Its private key, if that is in another file.")
    ] = None,
) -> None:
    """Host races for bots."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    run_loop(_serve(host, port, _tls_context(tls_cert, tls_key), league))


def _tls_context(cert: Path | None, key: Path | None) -> ssl.SSLContext | None:
    if not cert:
        if key:
            raise ValueError("--tls-key needs --tls-cert")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert, key)
    except OSError as error:
        raise ValueError(
            f"cannot load the certificate {cert} and its key ({error.strerror}); "
            "give PEM files with --tls-cert and --tls-key"
        ) from None
    return context


async def _serve(host: str, port: int, tls: ssl.SSLContext | None, folder: Path | None) -> None:
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):  # Windows has no loop.add_signal_handler
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
    async with AsyncExitStack() as stack:
        clock, desk, league = Clock(), None, None
        if folder:
            league = stack.enter_context(opened(folder))
            desk = Desk(league, builtin.command, clock, takes_connections=True)
            stack.push_async_callback(desk.close)
            await desk.open()
        for game in GAMES.values():
            game.compile()
        server = Server(clock, desk)
        stack.push_async_callback(server.stop)
        await _listen(server, host, port, tls)
        work: list[asyncio.Task[Any]] = [asyncio.create_task(stopping.wait())]
        if league and desk:
            await _announce(league)
            work.append(asyncio.create_task(Coordinator(league, builtin.command, desk).serve()))
        finished, unfinished = await asyncio.wait(work, return_when=asyncio.FIRST_COMPLETED)
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)
        finished.pop().result()
    say("Stopped.")


async def _listen(server: Server, host: str, port: int, tls: ssl.SSLContext | None) -> None:
    try:
        port = await server.listen(host, port, tls)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ValueError(f"port {port} is in use; choose another with --port") from None
        raise ValueError(f"cannot listen on {host}:{port} ({error.strerror})") from None
    say(f"Listening for bots on {'tls://' if tls else ''}{host}:{port}")
    if host in ("127.0.0.1", "localhost", "::1"):
        say("Only this machine can connect. To let others in, add --host 0.0.0.0")


async def _announce(league: League) -> None:
    say(f"Running the league {league.settings.name!r} in {league.folder}")
    if league.settings.entry != "connected" and (problem := await sandbox_problem(host_of(league))):
        warn(f"{problem}.")


def main() -> None:
    run_app(app)
