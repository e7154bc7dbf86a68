"""A server's address as people write it."""

from typing import NamedTuple
from urllib.parse import urlsplit

from simplerace_protocol.errors import UserError

DEFAULT_PORT = 9000


class Address(NamedTuple):
    host: str
    port: int
    tls: bool


def parse_address(text: str) -> Address:
    try:
        parts = urlsplit(text if "://" in text else f"tcp://{text.strip()}")
        if parts.hostname and parts.scheme in ("tcp", "tls"):
            return Address(parts.hostname, parts.port or DEFAULT_PORT, parts.scheme == "tls")
    except ValueError:
        pass
    raise UserError("tbd", f"{text!r:.80} is not an address", "write HOST:PORT, or tls://HOST:PORT")
