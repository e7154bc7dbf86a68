"""Who shows a token, and the sessions by which a browser stays signed in without keeping it."""

from typing import NamedTuple

from simplerace_league.people.callers import PUBLIC, Caller
from simplerace_league.store.folder import League

SESSION_SECONDS = 14 * 24 * 3600


class Session(NamedTuple):
    caller: Caller
    secret: str


def caller_with_token(league: League, token: str) -> Caller:
    """An unknown token is one of the public."""
    return league.people.caller_with_token(token) or PUBLIC


def caller_with_session(league: League, secret: str) -> Caller:
    return league.people.caller_with_session(secret, league.now()) or PUBLIC


def sign_in(league: League, token: str) -> Session | None:
    with league.db.writing():
        if caller := league.people.caller_with_token(token):
            now = league.now()
            return Session(caller, league.people.begin_session(token, now, now + SESSION_SECONDS))
    return None


def sign_out(league: League, secret: str) -> None:
    with league.db.writing():
        league.people.end_session(secret)
