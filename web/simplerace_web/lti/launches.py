"""A platform's login, and the launch that follows it."""

import hmac
import re
import secrets
import time
from collections.abc import Callable

from aiohttp import ClientSession, web
from yarl import URL

from simplerace_league.people.callers import NotAllowed
from simplerace_league.people.launching import Launch
from simplerace_web.addresses import site_address, url
from simplerace_web.lti.courses import Courses
from simplerace_web.lti.expiring import Expiring
from simplerace_web.lti.id_tokens import AGAIN, LOGIN_SECONDS, Signatures, read_launch
from simplerace_web.lti.pages import framed
from simplerace_web.lti.platforms import Platform, Platforms
from simplerace_web.middleware import RateLimit, Refusal, html, read_form
from simplerace_web.render import render

MAX_FORM_BYTES = 64 * 1024
MAX_NONCES = 100_000
LAUNCHES_A_MINUTE = 30  # by one person
_LOGIN_FIELDS = ("iss", "client_id", "login_hint", "lti_message_hint")


class Launches:
    """A login is kept only in the browser's cookie, so strangers can fill no memory with them."""

    def __init__(
        self,
        platforms: Platforms,
        http: ClientSession,
        courses: Courses,
        now: Callable[[], float] = time.time,
    ) -> None:
        self._platforms, self._courses, self._now = platforms, courses, now
        self._signatures = Signatures(http, now)
        self._secret = secrets.token_bytes()  # a restart forgets the used nonces, and this too
        self._used = Expiring[bool]("launches", MAX_NONCES, LOGIN_SECONDS, now)
        self._rate = RateLimit("launches", LAUNCHES_A_MINUTE, now)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/lti/login", framed(self._login)),
            web.post("/lti/login", framed(self._login)),
            web.post("/lti/launch", self._launch),
        ]

    async def _login(self, request: web.Request) -> web.Response:
        given = {**request.query, **await read_form(request, MAX_FORM_BYTES)}
        fields = {key: given[key] for key in _LOGIN_FIELDS if given.get(key)}
        if not {"iss", "login_hint"} <= fields.keys():
            raise Refusal(
                400, "this address is for a course system", "open the link in your course"
            )
        platform = self._platform(fields["iss"], fields.get("client_id"))
        if request.headers.get("Sec-Fetch-Dest") in ("iframe", "frame", "embed", "object"):
            return html(render("lti/framed", login=URL(url("/lti/login")).with_query(fields)))
        state = f"{int(self._now()) + LOGIN_SECONDS}-{secrets.token_hex(16)}"
        nonce = self._nonce(state, platform)
        to = (
            URL(platform.login_url)
            .update_query(
                {key: value for key, value in fields.items() if key.endswith("_hint")},
            )
            .update_query(
                scope="openid",
                response_type="id_token",
                response_mode="form_post",
                prompt="none",
                client_id=platform.client_id,
                redirect_uri=f"{site_address(request)}/lti/launch",
                state=state,
                nonce=nonce,
            )
        )
        response = web.Response(status=302, headers={"Location": str(to)})
        _set_cookie(response, state, nonce)
        return response

    async def _launch(self, request: web.Request) -> web.Response:
        fields = await read_form(request, MAX_FORM_BYTES)
        response = await self._courses.enter(request, await self._checked(request, fields))
        _set_cookie(response, fields["state"], "")
        return response

    async def _checked(self, request: web.Request, fields: dict[str, str]) -> Launch:
        if "error" in fields:
            cause = f"the course system refused to sign you in, with {fields['error']!r:.60}"
            raise NotAllowed("login_refused", cause, AGAIN)
        state = fields.get("state", "")
        platform, nonce = self._login_of(request, state)
        claims = await self._signatures.claims(platform, fields.get("id_token", ""))
        launch = read_launch(claims, platform, nonce, self._now())
        self._login_of(request, state)  # again, as it may have ended while the keys were fetched
        if self._used.get(nonce):
            raise NotAllowed("nonce_used", "this launch has been used", AGAIN)
        self._rate.count((platform.issuer, launch.member.platform_id))
        self._used.add(nonce, True)
        return launch

    def _login_of(self, request: web.Request, state: str) -> tuple[Platform, str]:
        """The platform and the nonce of a login that this browser began."""
        parts = re.fullmatch(r"([0-9]{1,12})-[0-9a-f]{32}", state)
        if parts and self._now() < int(parts[1]):
            nonce = request.cookies.get(_cookie_name(state), "")
            for platform in self._platforms.admitted:
                if nonce.isascii() and hmac.compare_digest(nonce, self._nonce(state, platform)):
                    return platform, nonce
        cause = "this launch began too long ago or in another browser, or cookies are blocked"
        raise NotAllowed("wrong_state", cause, AGAIN)

    def _nonce(self, state: str, platform: Platform) -> str:
        signed = repr((state, platform.issuer, platform.client_id)).encode()
        return hmac.new(self._secret, signed, "sha256").hexdigest()

    def _platform(self, issuer: str, client_id: str | None) -> Platform:
        found = [each for each in self._platforms.admitted if each.issuer == issuer]
        found = [each for each in found if client_id in (None, each.client_id)]
        if len(found) != 1:
            cause = f"the platform {issuer!r:.200} is not admitted with this client ID"
            raise NotAllowed(
                "unknown_platform", cause, "ask the server's administrator to admit it"
            )
        return found[0]


def _cookie_name(state: str) -> str:
    return f"simplerace-login-{state}"  # one for each, so that two tabs do not disturb each other


def _set_cookie(response: web.Response, state: str, nonce: str) -> None:
    response.set_cookie(
        _cookie_name(state),
        nonce,
        path=url("/lti/launch"),
        max_age=LOGIN_SECONDS if nonce else 0,
        httponly=True,
        samesite="None",  # the launch comes from the platform's site
        secure=True,
    )
