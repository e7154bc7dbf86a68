"""Who runs the league, what they announce, and what they have done."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Literal

from simplerace_league.history import Event, worded
from simplerace_league.operations import (
    SHOWN_ONCE,
    Confirm,
    Deliver,
    Group,
    Help,
    Said,
    Token,
    ask_first,
    guarded,
    ignore,
    operation,
    record,
)
from simplerace_league.people import names
from simplerace_league.people.callers import (
    BUILT_IN_NAMES,
    STAFF,
    Caller,
    NotAllowed,
)
from simplerace_league.people.students import label_of
from simplerace_league.store.folder import League
from simplerace_league.times import Moment
from simplerace_protocol.errors import UserError
from simplerace_protocol.text import printable

MAX_STAFF = 200
MAX_ANNOUNCEMENT = 2000  # characters


NameOfPerson = Annotated[str, Help("The person's name.", "NAME")]


@dataclass
class StaffMember:
    name: str
    role: str


@dataclass
class StaffList:
    staff: list[StaffMember]


@dataclass
class Announcement:
    time: Moment
    text: str


@dataclass
class HistoryLine:
    time: Moment
    who: str
    team: str | None
    what: str


@dataclass
class History:
    history: list[HistoryLine]


@operation("staff", "read", Group.STAFF, *STAFF)
def list_staff(league: League, caller: Caller) -> StaffList:
    """List the staff."""
    return StaffList([StaffMember(each.name, each.role) for each in league.people.staff()])


@operation("add-staff", "change", Group.STAFF, "organiser", command="staff --role")
def add_staff(
    league: League,
    caller: Caller,
    name: NameOfPerson,
    *,
    role: Annotated[
        Literal["assistant", "organiser"],
        Help(
            "An organiser can do everything. An assistant can see everything, extend deadlines, "
            "issue tokens and post the announcement."
        ),
    ],
    confirm: Confirm = False,
    deliver: Deliver = ignore,
) -> Token:
    """Give someone a token for the staff pages, in place of any that they had."""
    name, staff = names.clean_name(name), league.people.staff()
    if name.casefold() in BUILT_IN_NAMES:
        raise UserError(
            "name_taken",
            f"the history uses {name!r} for the league itself",
            "give a person's name",
            field="name",
        )
    known = next((each for each in staff if each.name.casefold() == name.casefold()), None)
    if not known and len(staff) >= MAX_STAFF:
        raise UserError("too_many", f"a league may have {MAX_STAFF} staff", "revoke some first")
    if known and known.person == caller.person and role != caller.role:
        raise UserError(
            "own_role", "you cannot lower your own role", "ask another organiser", field="role"
        )
    if known:
        becomes = f", and becomes an {role}" if role != known.role else ""
        ask_first(
            confirm,
            f"{known.name} is an {known.role} already{becomes}.",
            "They get a new token, and the one that they have stops working.",
            routine=True,
        )
    person = league.people.save_staff(known.person if known else None, name, role)
    league.people.end_setup_key()
    record(league, caller, "add_staff", about=person, staff_role=role)
    token = league.people.issue("token", caller, person=person)
    deliver(f"{token}\n")
    return Token([f"With this token, {name} signs in at /staff.", SHOWN_ONCE], token)


def _staff_named(league: League, name: str) -> Caller:
    staff, wanted = league.people.staff(), names.clean_name(name).casefold()
    found = next((each for each in staff if each.name.casefold() == wanted), None)
    if not found:
        known = ", ".join(each.name for each in staff) or "nobody"
        cause = f"{name!r:.80} is not on the staff"
        raise UserError("no_such_staff", cause, f"the staff are: {known}")
    return found


@operation("role", "change", Group.STAFF, "organiser")
def set_role(
    league: League,
    caller: Caller,
    name: NameOfPerson,
    role: Annotated[Literal["assistant", "organiser"], Help("The new role.", "ROLE")],
) -> Said:
    """Change the role of someone on the staff, who signs in as before."""
    found = _staff_named(league, name)
    if found.person == caller.person:
        raise UserError("own_role", "you cannot change your own role", "ask another organiser")
    league.people.save_staff(found.person, found.name, role)
    record(league, caller, "staff_role", about=found.person, staff_role=role)
    return Said([f"{found.name} is an {role} now."])


@operation("revoke-staff", "change", Group.STAFF, "organiser", command="staff --revoke")
def revoke_staff(
    league: League, caller: Caller, name: NameOfPerson, *, confirm: Confirm = False
) -> Said:
    """Take someone off the staff, and end their token and those that they issued."""
    found = _staff_named(league, name)
    if found.person == caller.person:
        raise UserError("own_role", "you cannot revoke your own token", "ask another organiser")
    league.people.remove(found.person, league.now())
    record(league, caller, "revoke_staff", about=found.person)
    ended = league.people.end_tokens_issued_by(found.person)
    teams = [league.team_with_id(each.team) for each in ended if each.team]
    for team in teams:
        record(league, caller, "end_token", team.id, about=found.person)
    said = []
    if teams:
        said.append(
            f"{found.name} knows the tokens of these teams, so those end too, and the teams need "
            f"new ones: {', '.join(sorted(team.name for team in teams))}."
        )
    if links := sum(bool(each.person) for each in ended):
        said.append(f"The sign-in links that {found.name} made end too ({links}); make new ones.")
    if any(each == (None, None) for each in ended):
        said.append(f"The stage's token, which {found.name} issued, ends too.")
    if found.role == "organiser":  # who may have issued those of the whole class
        ask_first(confirm, *said)
    return Said([f"{found.name} is no longer on the staff.", *said])


@guarded("change", "league")
def issue_setup_key(league: League, caller: Caller, *, to_send: bool = False) -> str | None:
    """While there is no organiser, a key that creates one. It replaces the last of its kind.

    One that is sent to someone must outlast those that a server prints at each start.
    """
    if any(each.role == "organiser" for each in league.people.staff()):
        return None
    return league.people.issue("sent_setup" if to_send else "setup", caller)


def create_first_organiser(league: League, key: str, name: str) -> str:
    """Returns the organiser's token."""
    with league.db.writing():
        if not league.people.use_setup_key(key):
            raise NotAllowed(
                "link_used",
                "this link has been used, or a newer one has replaced it",
                "sign in with your token, or get the newest link from whoever runs the server",
            )
        caller = Caller("organiser", "setup link")
        return add_staff(league, caller, name, role="organiser", confirm=True).token


@operation("announce", "change", Group.STAFF, *STAFF)
def announce(
    league: League,
    caller: Caller,
    text: Annotated[
        str, Help("The message. Without one, the current message is removed.", "TEXT", is_long=True)
    ] = "",
) -> Said:
    """Show a message on every team's page."""
    text = printable("\n".join(text.strip().splitlines()))
    if len(text) > MAX_ANNOUNCEMENT:
        raise UserError(
            "too_long",
            f"an announcement may have {MAX_ANNOUNCEMENT} characters",
            "shorten it",
            field="text",
        )
    league.write.set_metadata("announcement", [league.now(), text] if text else None)
    record(league, caller, "announce" if text else "remove_announcement", reason=text)
    return Said(["Every team's page now shows it." if text else "There is no announcement now."])


@guarded("change", "organiser")
def note_download(league: League, caller: Caller, what: str) -> None:
    record(league, caller, "download", what=what)


@guarded("read", "team", *STAFF)
def announcement(league: League, caller: Caller) -> Announcement | None:
    if caller.team and league.team_with_id(caller.team).awaits_approval:
        return None
    found = league.metadata().get("announcement")
    return Announcement(*found) if found else None


@operation("history", "read", Group.STAFF, *STAFF)
def history(league: League, caller: Caller) -> History:
    """List every change to the league, with who made it and why."""
    return History(history_of(league, caller))


@guarded("read", *STAFF)
def history_of(league: League, caller: Caller, team_id: int | None = None) -> list[HistoryLine]:
    names = {team.id: team.name for team in league.read.team_names()}
    names |= {team.id: team.name for team in league.read.removed_teams().values()}
    person = cache(league.people.person)

    def line(event: Event) -> HistoryLine:
        actor, about = person(event.person), person(event.about)
        who = label_of(actor) if actor else event.role
        whom = about and (about.student_id or about.email or about.name)
        what = worded(event, whom, league.settings.zone)
        return HistoryLine(event.time, who, names.get(event.team or 0), what)

    return [line(event) for event in league.read.history(team_id)]


@operation("stage", "change", Group.RESULTS, "organiser")
def issue_stage_token(
    league: League, caller: Caller, *, confirm: Confirm = False, deliver: Deliver = ignore
) -> Token:
    """Make a token for showing the finals to an audience.

    With it, a browser can show the finals at /league/stage before they are published.
    """
    if league.people.has_stage_token():
        will = "The stage has a token already. It stops working, even in a show that has begun."
        ask_first(confirm, will, routine=True)
    record(league, caller, "stage")
    token = league.people.issue("stage", caller)
    deliver(f"{token}\n")
    return Token(["This token opens the stage, at /league/stage.", SHOWN_ONCE], token)
