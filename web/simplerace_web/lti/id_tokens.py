"""Checking the token that a platform sends with a launch, and reading it."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from aiohttp import ClientSession
from joserfc import jws, jwt
from joserfc.errors import JoseError
from joserfc.jwk import RSAKey

from simplerace_league.course.platform import PlatformCourse
from simplerace_league.people.callers import NotAllowed
from simplerace_league.people.class_list import bare_id, clean_cell
from simplerace_league.people.launching import Launch, course_role
from simplerace_league.people.members import PlatformUser
from simplerace_protocol.text import is_printable
from simplerace_web.lti.client import PlatformError, ask
from simplerace_web.lti.platforms import Platform, is_safe_address
from simplerace_web.middleware import RateLimit

LTI = "https://purl.imsglobal.org/spec/lti/claim/"
MEMBERS = "https://purl.imsglobal.org/spec/lti-nrps/claim/namesroleservice"
MARKS = "https://purl.imsglobal.org/spec/lti-ags/claim/endpoint"
SKEW_SECONDS = 60  # between the platform's clock and ours
LOGIN_SECONDS = 600  # from a login to its launch
KEYS_SECONDS = 3600  # so that a key which the platform withdraws stops working
FETCHES_A_MINUTE = 6
MAX_KEYS = 100
MAX_ID = 255
AGAIN = "open the link in your course again"
_TELL = "tell the server's administrator"
_MALFORMED = (JoseError, ValueError, TypeError, KeyError, AttributeError, RecursionError)


class _Fetched(NamedTuple):
    time: float
    keys: list[RSAKey]


class Signatures:
    def __init__(self, http: ClientSession, now: Callable[[], float] = time.time) -> None:
        self._http, self._now = http, now
        self._fetched: dict[str, _Fetched] = {}  # by address
        self._fetching: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._fetches = RateLimit("requests for the platform's keys", FETCHES_A_MINUTE, now)

    async def claims(self, platform: Platform, token: str) -> dict[str, Any]:
        """The claims of a token that this platform has signed."""
        wrong = NotAllowed("bad_signature", "the platform has not signed this launch", AGAIN)
        try:
            kid = jws.extract_compact(token.encode()).headers().get("kid")
        except _MALFORMED:
            raise wrong from None
        address = platform.keys_url
        async with self._fetching[address]:
            if not self._keys(address, kid):
                self._fetches.count(address)
                answer = await ask(self._http, "GET", address)
                self._fetched[address] = _Fetched(self._now(), _rsa_keys(answer.json()))
        registry = jws.JWSRegistry(algorithms=["RS256"], strict_check_header=False)
        for key in self._keys(address, kid):
            with suppress(*_MALFORMED):
                return {**jwt.decode(token, key, registry=registry).claims}
        raise wrong

    def _keys(self, address: str, kid: object) -> list[RSAKey]:
        fetched = self._fetched.get(address)
        if not fetched or self._now() - fetched.time > KEYS_SECONDS:
            return []
        return [key for key in fetched.keys if kid in (None, key.kid)]


def _rsa_keys(key_set: Any) -> list[RSAKey]:
    if not isinstance(key_set, dict) or not isinstance(key_set.get("keys"), list):
        raise PlatformError("platform_mistake", "the platform's address of keys gives none", _TELL)
    keys = []
    for each in key_set["keys"][:MAX_KEYS]:
        with suppress(*_MALFORMED):  # a key of another kind spoils none of the others
            keys.append(RSAKey.import_key({**each}))
    return keys


def read_launch(claims: dict[str, Any], platform: Platform, nonce: str, now: float) -> Launch:
    """Refuse claims that are not those of a launch for this login."""
    _check_sender(claims, platform)
    _check_times(claims, now)
    if claims.get("nonce") != nonce:
        raise NotAllowed("wrong_nonce", "this launch belongs to another login", AGAIN)
    kind = claims.get(f"{LTI}message_type"), claims.get(f"{LTI}version")
    if kind != ("LtiResourceLinkRequest", "1.3.0"):
        cause = "this is not the launch of a link in LTI 1.3"
        raise NotAllowed("wrong_message", cause, "add simplerace to the course as a plain link")
    context, roles = _part(claims, f"{LTI}context"), claims.get(f"{LTI}roles")
    if not isinstance(roles, list):
        raise NotAllowed("missing_claim", "the launch has no roles", _TELL)
    _required(_part(claims, f"{LTI}resource_link").get("id"), "link")
    _required(claims.get(f"{LTI}target_link_uri"), "target")
    course = PlatformCourse(
        issuer=platform.issuer,
        client_id=platform.client_id,
        deployment=claims[f"{LTI}deployment_id"],
        context=_required(context.get("id"), "course"),
        title=_text(context.get("title")),
        members_url=_service(_part(claims, MEMBERS).get("context_memberships_url")),
        line_items_url=_service(_part(claims, MARKS).get("lineitems")),
    )
    parts = _text(claims.get("given_name")), _text(claims.get("family_name"))
    member = PlatformUser(
        platform_id=_required(claims.get("sub"), "user"),
        student_id=bare_id(_text(_part(claims, f"{LTI}lis").get("person_sourcedid"))),
        name=_text(claims.get("name")) or _text(" ".join(parts)),
        email=_text(claims.get("email")),
    )
    return Launch(course, member, course_role([*map(str, roles)]))


def _check_sender(claims: dict[str, Any], platform: Platform) -> None:
    if claims.get("iss") != platform.issuer:
        raise NotAllowed("wrong_issuer", "this launch names another platform", _TELL)
    ours = platform.client_id
    # We trust no other audience, so a token that has one is refused.
    if claims.get("aud") not in (ours, [ours]) or claims.get("azp", ours) != ours:
        raise NotAllowed("wrong_audience", "this launch is meant for another tool", _TELL)
    if (deployment := claims.get(f"{LTI}deployment_id")) not in platform.deployments:
        raise NotAllowed(
            "unknown_deployment",
            f"the deployment {deployment!r:.260} of {platform.name} is not admitted",
            "ask the server's administrator to add it",
        )


def _check_times(claims: dict[str, Any], now: float) -> None:
    earliest, latest = now - SKEW_SECONDS, now + SKEW_SECONDS
    match claims.get("iat"), claims.get("nbf", 0), claims.get("exp"):
        case int(made) | float(made), int(begins) | float(begins), int(ends) | float(ends):
            if earliest - LOGIN_SECONDS <= made <= latest and begins <= latest and earliest < ends:
                return
    cause = "this launch has expired, or the platform's clock or this server's is wrong"
    raise NotAllowed("wrong_time", cause, AGAIN)


def _part(claims: dict[str, Any], name: str) -> dict[str, Any]:
    found = claims.get(name)
    return found if isinstance(found, dict) else {}


def _required(value: object, what: str) -> str:
    if not (isinstance(value, str) and 0 < len(value) <= MAX_ID and is_printable(value)):
        remedy = "sign in to the course system, and open the link inside a course"
        raise NotAllowed("missing_claim", f"the launch names no {what}", remedy)
    return value


def _text(value: object) -> str:
    return clean_cell(value) if isinstance(value, str) else ""


def _service(address: object) -> str | None:
    return address if isinstance(address, str) and is_safe_address(address) else None
