"""Where visitors find the pages, which behind a proxy is not where the server listens."""

import re
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass

from aiohttp import web

from simplerace_protocol.errors import UserError

_FORM = re.compile(
    r"(?P<scheme>https?)://(?P<name>[a-z0-9.-]+|\[[0-9a-f:]+\])(:(?P<port>\d{1,5}))?"
    r"(?P<path>(/[\w~-][\w.~-]*)*)/?",
    re.ASCII | re.IGNORECASE,
)
# Under these, a path would mean one thing with the sub-path and another without it.
_OWN_FOLDERS = ("api", "parts", "sockets", "static", "watch")


@dataclass(frozen=True)
class PublicUrl:
    scheme: str
    host: str  # as a browser's Origin has it: in small letters, and with no default port
    sub_path: str  # empty, or with a slash before it and none after

    @classmethod
    def parse(cls, text: str) -> "PublicUrl":
        found = _FORM.fullmatch(text)
        if not found or int(found["port"] or 0) > 65535:
            raise UserError(
                "tbd",
                f"--public-url cannot be {text!r}",
                "give the front page's address in plain ASCII, such as https://example.edu/race/",
            )
        scheme, name, path = found["scheme"].lower(), found["name"].lower(), found["path"]
        if path and (folder := path.split("/")[1]) in _OWN_FOLDERS:
            raise UserError(
                "tbd",
                f"the server uses /{folder}/ itself",
                "give --public-url another path, such as /race/",
            )
        usual = 443 if scheme == "https" else 80
        port = int(found["port"] or usual)
        return cls(scheme, name if port == usual else f"{name}:{port}", path)

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}"

    def __str__(self) -> str:
        return f"{self.origin}{self.sub_path}/"


PUBLIC_URL: ContextVar[PublicUrl | None] = ContextVar("public_url", default=None)


def url(path: str) -> str:
    """Every address that is given to a visitor comes from here, or from `url` in page.js."""
    public = PUBLIC_URL.get()
    return public.sub_path + path if public else path


def _origin_and_host(request: web.Request) -> tuple[str, str]:
    """aiohttp does not check the Host header, and its `url` fails on a broken one."""
    with suppress(ValueError):
        if request.host.isascii() and (host := request.url.host_subcomponent):
            return str(request.url.origin()), host
    raise UserError("tbd", "the request's Host header is not a host's name", "check the address")


def site_host(request: web.Request) -> str:
    """The name by which the visitor knows this server, with no port."""
    return _origin_and_host(request)[1]


def site_address(request: web.Request) -> str:
    """The front page's whole address, with no slash at its end."""
    return _origin_and_host(request)[0] + url("")
