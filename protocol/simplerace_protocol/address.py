"""Addresses as people write them: of a server's port for bots, and of its pages."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlsplit

from simplerace_protocol.errors import UserError

DEFAULT_PORT = 9000
_WEB_PORTS = {"http": 80, "https": 443}
# Only characters that need no quoting in a page, a header or a command.
_HOST_AND_PATH = re.compile(r"[\w.:\[\]-]{1,300}(/[\w~-][\w.~-]{0,300}){0,30}/*", re.ASCII)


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
    raise UserError(
        "bad_address", f"{text!r:.80} is not an address", "write HOST:PORT, or tls://HOST:PORT"
    )


@dataclass(frozen=True)
class Url:
    """Where a server's front page is."""

    scheme: str
    host: str  # as a browser's Origin has it: in small letters, and with no default port
    sub_path: str  # empty, or with a slash before it and none after

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}"

    def __str__(self) -> str:
        return f"{self.origin}{self.sub_path}/"


def parse_url(text: str) -> Url:
    with suppress(ValueError):
        parts = urlsplit(text)
        is_plain = _HOST_AND_PATH.fullmatch(text.partition("://")[2])
        if is_plain and parts.scheme in _WEB_PORTS and (name := parts.hostname):
            host = f"[{name}]" if ":" in name else name
            if parts.port not in (None, _WEB_PORTS[parts.scheme]):
                host += f":{parts.port}"
            return Url(parts.scheme, host, parts.path.rstrip("/"))
    raise UserError(
        "bad_url",
        f"{text!r:.80} is not a web address",
        "give the front page's address in plain ASCII, such as https://example.edu/race/",
    )
