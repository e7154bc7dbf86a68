"""Where visitors find the pages and who they are, which a proxy in between would hide."""

from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from simplerace_protocol.address import Url, parse_url
from simplerace_protocol.errors import UserError

# Under these, a path would mean one thing with the sub-path and another without it.
_OWN_FOLDERS = ("api", "manual", "parts", "sockets", "static", "watch")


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
SUB_PATH = ContextVar("sub_path", default="")  # the proxy's, and then the league's


def url(path: str) -> str:
    """Add the sub-path of the site that is being asked.

    Every address that is given to a visitor comes from here, or from `url` in page.js.
    """
    return SUB_PATH.get() + path


def _origin_and_host(request: web.Request) -> tuple[str, str]:
    """Read the Host header.

    aiohttp does not check the Host header, and its `url` fails on a broken one.
    """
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


@dataclass(frozen=True)
class Proxy:
    """Makes a request that came through a proxy look as the visitor sent it."""

    public_url: Url | None = None
    trusted: Sequence[IPv4Network | IPv6Network] = ()

    @classmethod
    def parse(cls, public_url: str | None, trusted: Sequence[str]) -> "Proxy":
        public = None if public_url is None else _public_url(public_url)
        return cls(public, [_network(each) for each in trusted])

    @property
    def sub_path(self) -> str:
        return self.public_url.sub_path if self.public_url else ""

    def prefixes(self, path: str) -> list[str]:
        """The paths under which the routes of the site at `path` are served.

        One proxy strips the sub-path and another keeps it, so every route is served twice.
        """
        return [*dict.fromkeys([path, self.sub_path + path])]

    def first_part(self, path: str) -> str:
        """The first part of a path after the sub-path, which may name a league."""
        return f"{path}/".removeprefix(f"{self.sub_path}/").lstrip("/").partition("/")[0]

    def visitor(self, peer: str, forwarded_for: str) -> str:
        """Find the visitor's IP address.

        Each proxy appends its own peer, so what is left of a stranger may be invented.
        """
        address = _address(peer)
        for text in reversed(forwarded_for.split(",")):
            is_trusted = address and any(address in network for network in self.trusted)
            if not is_trusted or not (earlier := _address(text.strip())):
                break
            address = earlier
        return str(address or peer)

    def middleware(self, path: str) -> Middleware:
        @web.middleware
        async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
            PUBLIC_URL.set(public := self.public_url)
            SUB_PATH.set(self.sub_path + path)
            forwarded_for = ",".join(request.headers.getall("X-Forwarded-For", []))
            request = request.clone(
                rel_url=request.rel_url,
                remote=self.visitor(request.remote or "", forwarded_for),
                scheme=public.scheme if public else request.scheme,
                host=public.host if public else request.host,
            )
            return await handler(request)

        return middleware


NO_PROXY = Proxy()


def _network(text: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(text, strict=False)
    except ValueError:
        raise UserError(
            "bad_network",
            f"--trusted-proxy cannot be {text!r}",
            "give an IP address or a network, such as 127.0.0.1 or 10.0.0.0/24",
        ) from None


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return address.ipv4_mapped or address if isinstance(address, IPv6Address) else address
