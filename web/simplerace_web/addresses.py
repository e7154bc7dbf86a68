"""Where visitors find the pages, which behind a proxy is not where the server listens."""

from contextlib import suppress
from contextvars import ContextVar

from aiohttp import web

from simplerace_protocol.address import Url, parse_url
from simplerace_protocol.errors import UserError

# Under these, a path would mean one thing with the sub-path and another without it.
_OWN_FOLDERS = ("api", "parts", "sockets", "static", "watch")


def _public_url(text: str) -> Url:
    try:
        public = parse_url(text)
    except UserError as error:
        raise error.within("in --public-url") from None
    if public.sub_path and (folder := public.sub_path.split("/")[1]) in _OWN_FOLDERS:
        raise UserError(
            "reserved_path",
            f"the server uses /{folder}/ itself",
            "give --public-url another path, such as /race/",
        )
    return public


PUBLIC_URL: ContextVar[Url | None] = ContextVar("public_url", default=None)


def url(path: str) -> str:
    """Every address that is given to a visitor comes from here, or from `url` in page.js."""
    public = PUBLIC_URL.get()
    return public.sub_path + path if public else path


def _origin_and_host(request: web.Request) -> tuple[str, str]:
    """aiohttp does not check the Host header, and its `url` fails on a broken one."""
    with suppress(ValueError):
        if request.host.isascii() and (host := request.url.host_subcomponent):
            return str(request.url.origin()), host
    raise UserError(
        "bad_host_header", "the request's Host header is not a host's name", "check the address"
    )


def site_host(request: web.Request) -> str:
    """The name by which the visitor knows this server, with no port."""
    return _origin_and_host(request)[1]


def site_address(request: web.Request) -> str:
    """The front page's whole address, with no slash at its end."""
    return _origin_and_host(request)[0] + url("")
