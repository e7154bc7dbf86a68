"""Who is asking. A sign-in is the token itself in a cookie, so revoking it ends the sign-in."""

from aiohttp import web

from simplerace_league import queries
from simplerace_league.queries import PUBLIC, Caller
from simplerace_league.service import League, Service
from simplerace_web.addresses import url
from simplerace_web.middleware import RateLimit, Refusal, html
from simplerace_web.render import league_page

SIGN_IN_DAYS = 14


def _cookie_name() -> str:
    """A league under a sub-path is also sent the cookie of one at the root of its host."""
    return "simplerace" + url("").replace("/", "-")


def token_of(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else request.cookies.get(_cookie_name(), "")


async def caller_of(service: Service, request: web.Request) -> Caller:
    token = token_of(request)
    return await service.read(queries.caller_with_token, token) if token else PUBLIC


async def required_team(service: Service, request: web.Request) -> Caller:
    if (caller := await caller_of(service, request)).role == "team":
        return caller
    if token_of(request):
        raise Refusal(401, "that is no team's token; copy all of it, or ask for a new one")
    raise Refusal(401, "this needs your team's token; sign in with it")


async def required_staff(service: Service, request: web.Request) -> Caller:
    if (caller := await caller_of(service, request)).is_staff:
        return caller
    if caller.role == "public":
        raise Refusal(401, "this needs a staff token; sign in with yours, or ask for a new one")
    raise Refusal(403, "this is for staff; sign in with a staff token")


async def required_organiser(service: Service, request: web.Request) -> Caller:
    caller = await required_staff(service, request)
    caller.require("organiser")
    return caller


async def acting_team(service: Service, request: web.Request, limit: RateLimit) -> Caller:
    """All tabs share one sign-in, so a page says in `?team=` which team it shows."""
    caller = await required_team(service, request)
    if request.query.get("team", str(caller.team)) != str(caller.team):
        raise Refusal(409, "this browser has since signed in as another team; reload the page")
    limit.count(caller)
    return caller


def sign_in_page(league: League, to: str, status: int, *, wrong: bool = False) -> web.Response:
    """`to` is what the visitor wants to see: `team`, `staff` or `stage`."""
    can_sign_up = to == "team" and not queries.why_no_sign_up(league, PUBLIC)
    return html(league_page(league, "sign_in", to=to, wrong=wrong, can_sign_up=can_sign_up), status)


def redirect(request: web.Request, to: str, token: str) -> web.Response:
    return signed_in(request, web.Response(status=303, headers={"Location": url(to)}), token)


def signed_in(request: web.Request, response: web.Response, token: str) -> web.Response:
    """With no token, it signs out."""
    response.set_cookie(
        _cookie_name(),
        token,
        path=url("/"),
        max_age=SIGN_IN_DAYS * 24 * 3600 if token else 0,
        httponly=True,
        samesite="Strict",
        secure=request.secure or request.headers.get("Origin", "").startswith("https:"),
    )
    return response
