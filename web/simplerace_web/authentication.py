"""Who is asking. A program sends its token, and a browser has a session in a cookie."""

from typing import Literal, get_args

from aiohttp import web

from simplerace_league.people.callers import PUBLIC, Caller
from simplerace_league.people.sessions import (
    SESSION_SECONDS,
    Session,
    caller_with_session,
    caller_with_token,
    sign_in,
    sign_out,
)
from simplerace_league.people.signing_up import why_no_sign_up
from simplerace_league.service import Service
from simplerace_league.store.folder import League
from simplerace_web.addresses import url
from simplerace_web.middleware import Refusal, html
from simplerace_web.render import league_page

# A browser has a session of each kind, so a teacher who opens a student's link stays signed in.
SessionKind = Literal["staff", "stage", "team"]
SESSION_KINDS: tuple[SessionKind, ...] = get_args(SessionKind)


def _cookie_name(service: Service, kind: SessionKind) -> str:
    """A browser sends a cookie to every port and sub-path of the host, so it names its league."""
    return f"simplerace-{service.league.public_id}-{kind}"


def bearer_token(request: web.Request) -> str | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else None


def secret_of(service: Service, request: web.Request, kind: SessionKind) -> str:
    """The request's token, or else its session of this kind."""
    token = bearer_token(request)
    return request.cookies.get(_cookie_name(service, kind), "") if token is None else token


async def caller_of(service: Service, request: web.Request, *first: SessionKind) -> Caller:
    """Find who is asking. Of a browser's sessions, those of these kinds are tried first."""
    if (token := bearer_token(request)) is not None:
        return await service.read(caller_with_token, token)
    for kind in dict.fromkeys([*first, *SESSION_KINDS]):
        if secret := secret_of(service, request, kind):
            caller = await service.read(caller_with_session, secret)
            if caller != PUBLIC:
                return caller
    return PUBLIC


async def required_team(service: Service, request: web.Request) -> Caller:
    if (caller := await caller_of(service, request, "team")).role == "team":
        # All tabs share one sign-in, so a page says in `?team=` which team it shows.
        if request.query.get("team", str(caller.team)) != str(caller.team):
            raise Refusal(
                409, "this browser has since signed in as another team", "reload the page"
            )
        return caller
    if bearer_token(request):
        raise Refusal(401, "that is no team's token", "copy all of it, or ask for a new one")
    raise Refusal(401, "this needs your team's token", "sign in with it")


async def required_staff(service: Service, request: web.Request) -> Caller:
    if (caller := await caller_of(service, request)).is_staff:
        return caller
    if caller.role == "public":
        raise Refusal(401, "this needs a staff token", "sign in with yours, or ask for a new one")
    raise Refusal(403, "this is for staff", "sign in with a staff token")


async def required_organiser(service: Service, request: web.Request) -> Caller:
    caller = await required_staff(service, request)
    caller.require("organiser")
    return caller


def sign_in_page(
    league: League, to: str, status: int, *, wrong: bool = False, path: str = ""
) -> web.Response:
    """`to` is what the visitor wants to see: `team`, `staff` or `stage`. `path` is a staff page."""
    can_sign_up = to == "team" and not why_no_sign_up(league, PUBLIC)
    page = league_page(league, "sign_in", to=to, path=path, wrong=wrong, can_sign_up=can_sign_up)
    return html(page, status)


def redirect(to: str) -> web.Response:
    return web.Response(status=303, headers={"Location": url(to)})


def kind_of(caller: Caller) -> SessionKind:
    return "staff" if caller.is_staff else "stage" if caller.role == "stage" else "team"


async def signed_in(
    service: Service, request: web.Request, response: web.Response, token: str
) -> web.Response:
    """Begin a session for this token, in place of the browser's earlier one of that kind."""
    if session := await service.change(sign_in, token):
        await signed_out(service, request, response, kind_of(session.caller))
        set_session(service, request, response, session)
    return response


def set_session(
    service: Service, request: web.Request, response: web.Response, session: Session, path: str = ""
) -> None:
    """Give the browser a session. `path` is the league's, if another site is being asked."""
    name = _cookie_name(service, kind_of(session.caller))
    set_cookie(request, response, name, session.secret, path)


async def signed_out(
    service: Service, request: web.Request, response: web.Response, *kinds: SessionKind
) -> web.Response:
    for name in (_cookie_name(service, kind) for kind in kinds):
        if secret := request.cookies.get(name):
            await service.change(sign_out, secret)
            set_cookie(request, response, name, "")
    return response


def set_cookie(
    request: web.Request, response: web.Response, name: str, secret: str, path: str = ""
) -> None:
    response.set_cookie(
        name,
        secret,
        path=url(f"{path}/"),
        max_age=SESSION_SECONDS if secret else 0,
        httponly=True,
        samesite="Strict",
        secure=request.secure or request.headers.get("Origin", "").startswith("https:"),
    )
