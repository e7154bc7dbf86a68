"""Ordinary bots, each of which asks a client of its game's older protocol.

Each is run as `python -m MODULE NAME [HOST PORT]`. With no address, the socket that the client
will come to is its standard input. It exits with a sentence, and with code 2 if the client broke
the protocol.
"""

import socket
import sys
from collections.abc import Callable

from simplerace_protocol.errors import UserError


def main(serve: Callable[[str, socket.socket], None], *, udp: bool = False) -> None:
    name, *address = sys.argv[1:]
    prefix = f"{name}: " if address else ""
    try:
        with (
            _bound(address[0], int(address[1]), udp) if address else socket.socket(fileno=0) as port
        ):
            serve(name, port)
    except (UserError, OSError) as error:
        print(f"{prefix}{error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UserError) and not address else 1)


def _bound(host: str, port: int, udp: bool) -> socket.socket:
    if not udp:
        return socket.create_server((host, port))
    bound = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
    bound.bind((host, port))
    return bound
