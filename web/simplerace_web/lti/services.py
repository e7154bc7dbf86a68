"""Asking a platform's services, with access tokens."""

import json
import secrets
import time
from collections.abc import AsyncIterator
from typing import Any, NamedTuple, TypeVar

from aiohttp import ClientSession
from joserfc import jwt
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from yarl import URL

from simplerace_league.course.platform import PlatformCourse
from simplerace_web.lti.client import Answer, PlatformError, ask
from simplerace_web.lti.platforms import Platform, Platforms

MAX_PAGES = 500
ASSERTION_SECONDS = 300
Shape = TypeVar("Shape")


class _Granted(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$")
    expires_in: float = 3600


class _Token(NamedTuple):
    text: str
    until: float


def parsed(shape: type[Shape], answer: Answer) -> Shape:
    try:
        return TypeAdapter(shape).validate_python(answer.json())
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "its top"
        cause = f"the platform's answer is not as LTI asks, at {where:.80}"
        raise PlatformError("platform_mistake", cause) from None


def check_origin(address: str, first: str) -> None:
    """Refuse an address that would take our token to another host."""
    try:
        is_same = address.isprintable() and URL(address).origin() == URL(first).origin()
    except ValueError:
        is_same = False
    if not is_same:
        cause = f"the platform points to {address!r:.100}, which is not on its own host"
        raise PlatformError("platform_mistake", cause)


class Services:
    def __init__(self, platforms: Platforms, http: ClientSession) -> None:
        self._platforms, self._http = platforms, http
        self._tokens: dict[tuple[str, str, str], _Token] = {}

    async def ask(
        self,
        course: PlatformCourse,
        scope: str,
        method: str,
        address: str,
        media_type: str,
        body: dict[str, Any] | None = None,
    ) -> Answer:
        """Send one request, and send it again if the platform has ended our token early."""
        platform = self._platforms.find(course.issuer, course.client_id)
        if platform is None:
            cause, remedy = "the platform is no longer admitted", "ask the server's administrator"
            raise PlatformError("no_such_platform", cause, remedy)
        key = platform.issuer, platform.client_id, scope
        data = None if body is None else json.dumps(body).encode()
        headers = {"Accept" if body is None else "Content-Type": media_type}

        async def ask_with(token: _Token) -> Answer:
            bearer = {"Authorization": f"Bearer {token.text}"}
            return await ask(self._http, method, address, headers | bearer, data)

        token = self._tokens.get(key)
        if token and time.monotonic() < token.until:
            answer = await ask_with(token)
            if answer.status != 401:
                return answer
        token = self._tokens[key] = await self._new_token(platform, scope)
        return await ask_with(token)

    async def pages(
        self, course: PlatformCourse, scope: str, first: str, media_type: str
    ) -> AsyncIterator[Answer]:
        address, seen = first, set[str]()
        while address not in seen and len(seen) < MAX_PAGES:
            seen.add(address)
            yield (answer := await self.ask(course, scope, "GET", address, media_type))
            if answer.next_page is None:
                return
            check_origin(address := answer.next_page, first)
        cause = f"the platform's list goes in a circle, or has over {MAX_PAGES} pages"
        raise PlatformError("platform_mistake", cause)

    async def _new_token(self, platform: Platform, scope: str) -> _Token:
        now, key = int(time.time()), self._platforms.key
        claims = {
            "iss": platform.client_id,
            "sub": platform.client_id,
            "aud": platform.audience or platform.token_url,
            "iat": now - 5,  # the platform's clock may be behind ours
            "exp": now + ASSERTION_SECONDS,
            "jti": secrets.token_urlsafe(),
        }
        form = {
            "grant_type": "client_credentials",
            "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            "client_assertion": jwt.encode({"alg": "RS256", "kid": key.kid}, claims, key),
            "scope": scope,
        }
        granted = parsed(_Granted, await ask(self._http, "POST", platform.token_url, data=form))
        return _Token(granted.access_token, time.monotonic() + 0.9 * granted.expires_in)
