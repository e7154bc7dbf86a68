"""Who is asking. A sign-in is the token itself in a cookie, so revoking it ends the sign-in."""

from aiohttp import web

from simplerace_league import teams
from simplerace_league.league import League
from simplerace_league.records import Team
from simplerace_web.middleware import Refusal

COOKIE = "simplerace"
SIGN_IN_DAYS = 14


def token_of(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else request.cookies.get(COOKIE, "")


def team_of(league: League, request: web.Request) -> Team | None:
    return teams.team_with_token(league, token_of(request))


def required_team(league: League, request: web.Request) -> Team:
    if team := team_of(league, request):
        return team
    if token_of(request):
        raise Refusal(401, "that is no team's token; copy all of it, or ask for a new one")
    raise Refusal(401, "this needs your team's token; sign in with it")


def is_organiser(league: League, request: web.Request) -> bool:
    return teams.is_stage_token(league, token_of(request))


def redirect(request: web.Request, to: str, token: str) -> web.Response:
    """Signs in, or with no token, out."""
    response = web.Response(status=303, headers={"Location": to})
    response.set_cookie(
        COOKIE,
        token,
        max_age=SIGN_IN_DAYS * 24 * 3600 if token else 0,
        httponly=True,
        samesite="Strict",
        secure=request.secure or request.headers.get("Origin", "").startswith("https:"),
    )
    return response
