"""Who is asking, and what is secret from whom. Every query decides that by these functions."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from simplerace_league.competition.records import Status
from simplerace_league.people.callers import PUBLIC, STAGE, Caller, Role, token_hash
from simplerace_league.store.folder import League

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Query = Callable[Concatenate[League, Caller, Arguments], Result]


def query(*roles: Role) -> Callable[[Query[Arguments, Result]], Query[Arguments, Result]]:
    """With no roles, anyone may ask. A query sees one state of the database."""

    def decorate(read: Query[Arguments, Result]) -> Query[Arguments, Result]:
        @wraps(read)
        def run(
            league: League, caller: Caller, /, *args: Arguments.args, **kwargs: Arguments.kwargs
        ) -> Result:
            if roles:
                caller.require(*roles)
            with league.db.reading():
                return read(league, caller, *args, **kwargs)

        return run

    return decorate


def sees_the_close(caller: Caller, status: Status) -> bool:
    """That is the closing seed and scores, the finals, and their replays."""
    return bool(status.closed if caller.role in ("stage", "organiser") else status.published)


def sees_real_names(caller: Caller) -> bool:
    return caller.role == "organiser"


def caller_with_token(league: League, token: str) -> Caller:
    """An unknown token is one of the public."""
    if team := league.read.team_with_token(token_hash(token)):
        return Caller("team", "team", team.id)
    return STAGE if league.metadata().get("stage_token_hash") == token_hash(token) else PUBLIC


def revision(league: League) -> object:
    """It differs after any change to the teams, the results or the settings."""
    return league.read.revision(), league.settings
