"""What staff can change. Each calls the function that the command of that name calls."""

from typing import Annotated, Any, Literal

from aiohttp import web
from pydantic import Field

from simplerace_league import commands, queries
from simplerace_league.commands import Unconfirmed
from simplerace_league.queries import Caller
from simplerace_league.service import League, Service
from simplerace_league.settings import parse_deadline
from simplerace_protocol.errors import UserError
from simplerace_protocol.validation import Integer
from simplerace_web.staff.routing import action_route, ask_first

Reason = Annotated[str, Field(max_length=1000)]
SHOWN_ONCE = "Copy it now, as it is shown just this once. Any earlier one has stopped working."


def extend(
    league: League,
    caller: Caller,
    team: str,
    until: str,
    milestone: str | None = None,
    reason: Reason = "",
    confirm: bool = False,
) -> str:
    moment = parse_deadline(until, league.settings.zone)
    return " ".join(
        commands.extend(league, caller, team, moment, milestone, reason, confirm=confirm)
    )


def late(
    league: League, caller: Caller, team: str, milestone: str, version: Integer | None = None
) -> str:
    return " ".join(commands.count_late(league, caller, team, milestone, version))


def accept(league: League, caller: Caller, team: str, milestone: str, reason: Reason) -> str:
    return " ".join(commands.accept(league, caller, team, milestone, reason))


def token(league: League, caller: Caller, team: str, new_team: bool = False) -> dict[str, Any]:
    found, _, issued = commands.issue_token(league, caller, team, new_team=new_team)
    return {"message": f"This is the token of {found.name}. {SHOWN_ONCE}", "token": issued}


def revoke_token(league: League, caller: Caller, team: str) -> str:
    return f"{commands.revoke_token(league, caller, team).name} has no token now."


def alias(league: League, caller: Caller, team: str, alias: str) -> str:
    found = commands.set_alias(league, caller, team, alias)
    return f"The public sees {found.name} as {found.alias}."


def rename(league: League, caller: Caller, team: str, name: str) -> str:
    return f"The team is now called {commands.rename_team(league, caller, team, name).name}."


def merge(league: League, caller: Caller, team: str, into: str, confirm: bool = False) -> str:
    ask_first(
        caller,
        confirm,
        f"The students and versions of {team} move to {into}, and {team} is gone.",
        "The versions are numbered again by their times.",
        "Marks that were already due stay as they are.",
    )
    return f"{team} is now a part of {commands.merge_teams(league, caller, team, into).name}."


def remove(league: League, caller: Caller, team: str, confirm: bool = False) -> str:
    will = f"{team} and its students are taken off every list, and its token stops working."
    ask_first(caller, confirm, will)
    return f"{commands.remove_team(league, caller, team)[0].name} is removed."


def approve(league: League, caller: Caller, team: str) -> str:
    return f"{commands.approve_team(league, caller, team).name} is approved."


def reject(league: League, caller: Caller, team: str, confirm: bool = False) -> str:
    ask_first(caller, confirm, f"{team} is removed, and its token stops working.")
    return f"{commands.reject_team(league, caller, team).name} is rejected."


def choose(
    league: League,
    caller: Caller,
    team: str,
    version: Integer | None = None,
    milestone: str | None = None,
    reason: Reason = "",
) -> str:
    return " ".join(commands.choose_version(league, caller, team, version, milestone, reason))


def disqualify(
    league: League, caller: Caller, team: str, reason: Reason, undo: bool = False
) -> str:
    found = (commands.reinstate if undo else commands.disqualify)(league, caller, team, reason)
    return f"{found.name} is {'reinstated' if undo else 'disqualified'}."


def rejudge(
    league: League,
    caller: Caller,
    reason: Reason,
    team: str | None = None,
    milestone: str | None = None,
    confirm: bool = False,
) -> str:
    whose = f"The runs of {team}" if team else "The runs of all teams"
    ask_first(
        caller,
        confirm,
        f"{whose}{f' for {milestone}' if milestone else ''} are played again"
        + ("." if team else ", under today's settings."),
        "The earlier results stay on record and no longer count.",
        "Ranks may change, and released marks stand.",
    )
    commands.rejudge(league, caller, team, reason, milestone)
    return "The runs are being played again. The overview shows how long that takes."


def override(
    league: League,
    caller: Caller,
    who: str,
    milestone: str,
    reason: Reason,
    points: float | None = None,
    confirm: bool = False,
) -> str:
    return " ".join(
        commands.override_mark(league, caller, who, milestone, points, reason, confirm=confirm)
    )


def release(
    league: League, caller: Caller, milestone: str, undo: bool = False, confirm: bool = False
) -> str:
    return " ".join(commands.release_marks(league, caller, milestone, undo=undo, confirm=confirm))


def close(league: League, caller: Caller, confirm: bool = False) -> str:
    ask_first(
        caller,
        confirm,
        "The competition takes no more versions, and the closing runs and the finals are played.",
        "You can reopen it until you publish, which discards those results.",
    )
    commands.close(league, caller)
    return "The league is closed. The overview shows how long its runs take."


def reopen(league: League, caller: Caller, reason: Reason, confirm: bool = False) -> str:
    ask_first(
        caller,
        confirm,
        "The closing runs and the finals no longer count.",
        "The league draws a new closing seed, whose hash you must announce.",
    )
    seed_hash = commands.reopen(league, caller, reason)
    return (
        "The league is open again, with a new closing seed. "
        f"Announce its hash now, in place of the old one: {seed_hash}"
    )


def publish(league: League, caller: Caller, confirm: bool = False) -> str:
    ask_first(
        caller,
        confirm,
        "Everyone can see the closing scores, the finals, their replays and the closing seed.",
        "The league can then never be reopened.",
    )
    commands.publish(league, caller)
    return "The results are public."


def stage(league: League, caller: Caller) -> dict[str, Any]:
    issued = commands.issue_stage_token(league, caller)
    return {"message": f"This token opens the stage. {SHOWN_ONCE}", "token": issued}


def drop(league: League, caller: Caller, student: str, confirm: bool = False) -> str:
    ask_first(caller, confirm, f"The student {student} leaves the list, and gets no marks.")
    return " ".join(commands.drop_student(league, caller, student).sentences)


def erase(
    league: League,
    caller: Caller,
    student: str | None = None,
    everyone: bool = False,
    team_code: bool = False,
    confirm: bool = False,
) -> str:
    def run(*, preview: bool) -> commands.ErasureReport:
        if student is None:
            return commands.erase_everyone(league, caller, preview=preview)
        return commands.erase_student(league, caller, student, team_code=team_code, preview=preview)

    if everyone == (student is not None):
        raise UserError("tbd", "name one student, or ask for everyone, but not both")
    if not confirm:
        raise Unconfirmed(*run(preview=True).sentences())
    run(preview=False)
    return "The data is erased."


def add_staff(
    league: League, caller: Caller, name: str, role: Literal["organiser", "assistant"]
) -> dict[str, Any]:
    issued = commands.add_staff(league, caller, name, role)
    return {"message": f"This is the token of {name}. {SHOWN_ONCE}", "token": issued}


def revoke_staff(league: League, caller: Caller, name: str, confirm: bool = False) -> str:
    return " ".join(commands.revoke_staff(league, caller, name, confirm=confirm))


def announce(league: League, caller: Caller, text: str = "") -> str:
    commands.announce(league, caller, text)
    is_shown = queries.announcement(league, caller)
    return "Every team's page now shows it." if is_shown else "There is no announcement now."


ACTIONS: list[Any] = [
    *(extend, token, revoke_token, alias, rename, merge, remove, choose, disqualify, rejudge),
    *(override, late, accept, release, close, reopen, publish, stage, drop, erase),
    *(approve, reject, add_staff, revoke_staff, announce),
]


def routes(service: Service) -> list[web.RouteDef]:
    return [action_route(service, each) for each in ACTIONS]
