"""What all commands share: the check of the caller, the transaction, and the line of history."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from simplerace_league.people.callers import Caller, Role
from simplerace_league.store.folder import League
from simplerace_league.store.reading import Event

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Command = Callable[Concatenate[League, Caller, Arguments], Result]


def command(*roles: Role) -> Callable[[Command[Arguments, Result]], Command[Arguments, Result]]:
    def decorate(change: Command[Arguments, Result]) -> Command[Arguments, Result]:
        @wraps(change)
        def run(
            league: League, caller: Caller, /, *args: Arguments.args, **kwargs: Arguments.kwargs
        ) -> Result:
            caller.require(*roles)
            with league.db.writing():
                return change(league, caller, *args, **kwargs)

        return run

    return decorate


def record(league: League, caller: Caller, name: str, what: str, team: int | None = None) -> None:
    """`name` is the command's, for programs, and `what` is for people."""
    league.write.add_event(Event(league.now(), team, what, caller.name, name))
