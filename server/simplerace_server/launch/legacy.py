"""Where a client of an older protocol finds its gateway, and how that gateway is run."""

import errno
import socket
import sys

from simplerace_games import find_game
from simplerace_games.game import OlderProtocol
from simplerace_protocol.errors import UserError

PORT_VARIABLE = "SIMPLERACE_PORT"
CLIENT_BROKE_THE_PROTOCOL = 2  # a gateway's exit code


def protocol_of(game: str) -> OlderProtocol:
    if older := find_game(game).older_protocol:
        return older
    raise UserError(
        "wrong_protocol",
        f"{game} has no older protocol",
        "use a bot that speaks the protocol of simplerace, such as one from `simplerace new`",
    )


def gateway_command(game: str, name: str) -> list[str]:
    return [sys.executable, "-P", "-m", protocol_of(game).gateway, name]


def open_port(game: str, *, usual: bool) -> socket.socket:
    """Open the client's port before it starts, since most old clients try to connect only once."""
    if sys.platform == "win32":
        raise UserError(
            "unsupported_system",
            'protocol = "legacy" does not work on Windows',
            "use WSL, or legacy:PORT",
        )
    older = protocol_of(game)
    address = "127.0.0.1", older.port if usual else 0
    try:
        if not older.is_udp:
            return socket.create_server(address)
        with socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.bind(address)
            return udp.dup()
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise PortTaken(
            "port_taken",
            f"port {older.port} is in use, perhaps by another bot",
            f"in bot.toml's run, give the client ${PORT_VARIABLE} as its port",
        ) from None


class PortTaken(UserError):
    """In a league this is the host's fault, and not the bot's."""
