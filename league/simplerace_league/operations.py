"""What all commands share: the check of the caller, the transaction, and the line of history."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from simplerace_league.history import WORDS, Event
from simplerace_league.people.callers import Caller, Role
from simplerace_league.records import Decision, DecisionKind
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError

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


class Unconfirmed(UserError):
    """The command asks first. `will` says what it would do."""

    def __init__(self, *will: str) -> None:
        super().__init__("unconfirmed", " ".join(will))
        self.will = will


def ask_first(confirm: bool, *will: str) -> None:
    """Stop, and so store nothing, if there is something to ask that has not been confirmed."""
    if will and not confirm:
        raise Unconfirmed(*will)


def record(
    league: League,
    caller: Caller,
    action: str,
    team: int | None = None,
    *,
    about: int | None = None,
    name: str = "",
    new_name: str = "",
    reason: str = "",
    **details: object,
) -> None:
    """Add to the history. Nothing personal may go into `details`, which erasing leaves alone."""
    assert action in WORDS
    who = caller.role if caller.person else caller.name
    texts = name, new_name, reason
    league.write.add_event(
        Event(league.now(), action, who, caller.person, team, about, *texts, details)
    )


def decide(
    league: League,
    caller: Caller,
    team: int,
    kind: DecisionKind,
    milestone: str,
    value: float | None,
    reason: str = "",
) -> None:
    """Add a decision for a team. `milestone` is a key, or empty for the competition."""
    decision = Decision(0, kind, milestone, value, league.now(), reason)
    league.write.add_decision(decision, caller, team=team)
