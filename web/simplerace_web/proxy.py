"""Makes a request that came through a proxy look as the visitor sent it."""

from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from simplerace_protocol.errors import UserError
from simplerace_web.addresses import PUBLIC_URL


@dataclass(frozen=True)
class Proxy:
    public_url: Url | None = None
    trusted: Sequence[IPv4Network | IPv6Network] = ()

    @classmethod
    def parse(cls, public_url: str | None, trusted: Sequence[str]) -> "Proxy":
        public = None if public_url is None else _public_url(public_url)
        return cls(public, [_network(each) for each in trusted])

    @property
    def prefixes(self) -> list[str]:
        """One proxy strips the sub-path and another keeps it, so every route is served twice."""
        sub_path = self.public_url.sub_path if self.public_url else ""
        return ["", sub_path] if sub_path else [""]

    def visitor(self, peer: str, forwarded_for: str) -> str:
        """Each proxy appends its own peer, so what is left of a stranger may be invented."""
        address = _address(peer)
        for text in reversed(forwarded_for.split(",")):
            is_trusted = address and any(address in network for network in self.trusted)
            if not is_trusted or not (earlier := _address(text.strip())):
                break
            address = earlier
        return str(address or peer)

    def middleware(self) -> Middleware:
        @web.middleware
        async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
            PUBLIC_URL.set(public := self.public_url)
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
