"""Who runs the league, and what they announce."""

from simplerace_league.operations import ask_first, command, record
from simplerace_league.people import names
from simplerace_league.people.callers import (
    BUILT_IN_NAMES,
    Caller,
    NotAllowed,
    StaffRole,
)
from simplerace_league.store.folder import League
from simplerace_protocol.errors import UserError
from simplerace_protocol.text import printable

MAX_STAFF = 200
MAX_ANNOUNCEMENT = 2000  # characters


@command("organiser")
def add_staff(league: League, caller: Caller, name: str, role: StaffRole) -> str:
    """Returns the token. For a name that is there already, the earlier token stops working."""
    name, staff = names.clean_name(name), league.people.staff()
    if name.casefold() in BUILT_IN_NAMES:
        raise UserError(
            "tbd", f"the history uses {name!r} for the league itself", "give a person's name"
        )
    known = next((each for each in staff if each.name.casefold() == name.casefold()), None)
    if not known and len(staff) >= MAX_STAFF:
        raise UserError("tbd", f"a league may have {MAX_STAFF} staff", "revoke some first")
    if known and known.person == caller.person and role != caller.role:
        raise UserError("tbd", "you cannot lower your own role", "ask another organiser")
    person = league.people.save_staff(known.person if known else None, name, role)
    league.people.end_setup_key()
    record(league, caller, "add_staff", about=person, staff_role=role)
    return league.people.issue("token", caller, person=person)


@command("organiser")
def revoke_staff(league: League, caller: Caller, name: str, *, confirm: bool = False) -> list[str]:
    """Take someone off the staff, and end the tokens that they were shown. Says what it did."""
    staff, wanted = league.people.staff(), names.clean_name(name).casefold()
    found = next((each for each in staff if each.name.casefold() == wanted), None)
    if not found:
        known = ", ".join(each.name for each in staff) or "nobody"
        raise UserError("tbd", f"{name!r:.80} is not on the staff", f"the staff are: {known}")
    if found.person == caller.person:
        raise UserError("tbd", "you cannot revoke your own token", "ask another organiser")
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
    return [f"{found.name} is no longer on the staff.", *said]


@command("league")
def issue_setup_key(league: League, caller: Caller) -> str | None:
    """While there is no organiser, a key that creates one. It replaces any earlier key."""
    if any(each.role == "organiser" for each in league.people.staff()):
        return None
    return league.people.issue("setup", caller)


def create_first_organiser(league: League, key: str, name: str) -> str:
    """Returns the organiser's token."""
    with league.db.writing():
        if not league.people.use_setup_key(key):
            raise NotAllowed(
                "tbd",
                "this link has been used, or the server has since printed a new one",
                "sign in with your token, or open the newest link in the server's log",
            )
        return add_staff(league, Caller("organiser", "setup link"), name, "organiser")


@command("organiser", "assistant")
def announce(league: League, caller: Caller, text: str) -> None:
    """It replaces the announcement before it. An empty text takes that away."""
    text = printable("\n".join(text.strip().splitlines()))
    if len(text) > MAX_ANNOUNCEMENT:
        raise UserError(
            "tbd", f"an announcement may have {MAX_ANNOUNCEMENT} characters", "shorten it"
        )
    league.write.set_metadata("announcement", [league.now(), text] if text else None)
    record(league, caller, "announce" if text else "remove_announcement", reason=text)


@command("organiser")
def note_download(league: League, caller: Caller, what: str) -> None:
    record(league, caller, "download", what=what)
