"""Asking a platform, within limits of time and size."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.request import getproxies, proxy_bypass

from aiohttp import (
    ClientConnectionError,
    ClientConnectorDNSError,
    ClientError,
    ClientSession,
    ClientSSLError,
    ClientTimeout,
    DummyCookieJar,
)
from yarl import URL

from simplerace_protocol.errors import UserError
from simplerace_server.play.practice import VERSION

ANSWER_SECONDS = 20
MAX_ANSWER_BYTES = 16 << 20


class PlatformError(UserError):
    """A platform is out of reach, refuses us, or answers with something that is not LTI."""


class Answer(NamedTuple):
    status: int
    body: bytes
    next_page: str | None

    def json(self) -> Any:
        """The body of an answer that says that all went well."""
        if not 200 <= self.status < 300:
            raise PlatformError("platform_refused", self.refusal)
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            raise PlatformError("platform_mistake", "the platform's answer is not JSON") from None

    @property
    def is_outage(self) -> bool:
        """Whether any other request would fail too. Moodle answers 500 for one locked mark."""
        return self.status in (429, 502, 503, 504)

    @property
    def refusal(self) -> str:
        said = " ".join(self.body[:200].decode(errors="replace").split())
        return f"the platform answered with status {self.status}" + (f": {said}" if said else "")


def new_session() -> ClientSession:
    return ClientSession(
        headers={"User-Agent": f"simplerace/{VERSION}"},  # Canvas refuses a request without one
        timeout=ClientTimeout(ANSWER_SECONDS),
        cookie_jar=DummyCookieJar(),
    )


async def ask(
    http: ClientSession,
    method: str,
    address: str,
    headers: Mapping[str, str] | None = None,
    data: bytes | Mapping[str, str] | None = None,
) -> Answer:
    """Send one request. It follows no redirect, which could take a token to another host."""
    try:
        proxy = await asyncio.to_thread(_proxy_for, URL(address))
        async with http.request(
            method, address, headers=headers, data=data, proxy=proxy, allow_redirects=False
        ) as response:
            body = bytearray()
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > MAX_ANSWER_BYTES:
                    cause = f"the platform's answer is over {MAX_ANSWER_BYTES >> 20} MB"
                    raise PlatformError("platform_mistake", cause)
            following = response.links.get("next")
            return Answer(
                response.status, bytes(body), str(following["url"]) if following else None
            )
    except (ClientError, TimeoutError, ValueError) as error:
        raise PlatformError("platform_unreachable", _in_words(error)) from None


def _in_words(error: Exception) -> str:
    """Say why a request failed, for a teacher."""
    match error:
        case TimeoutError():
            return f"the platform did not answer within {ANSWER_SECONDS} seconds"
        case ClientConnectorDNSError():
            return f"the host {error.host} is unknown"
        case ClientSSLError():
            return f"there is no secure connection to {error.host}, whose certificate may be wrong"
        case ClientConnectionError():
            return "the platform cannot be reached, and may be down"
        case ValueError():
            return "the platform's address or token is not valid"
    return "the platform's answer is cut short or is not HTTP"


def _proxy_for(address: URL) -> str | None:
    """Find the campus's proxy. aiohttp's `trust_env` would also send the passwords of .netrc."""
    return None if proxy_bypass(address.host or "") else getproxies().get(address.scheme)
