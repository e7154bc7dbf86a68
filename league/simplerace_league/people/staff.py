"""Who runs the league, and what they announce."""

from simplerace_errors import UserError
from simplerace_league.operations import command, record
from simplerace_league.people import names
from simplerace_league.people.callers import (
    BUILT_IN_NAMES,
    Caller,
    NotAllowed,
    StaffRole,
    new_token,
    token_hash,
)
from simplerace_league.store.folder import League
from simplerace_protocol.text import printable

MAX_STAFF = 200
MAX_ANNOUNCEMENT = 2000  # characters


@command("organiser")
def add_staff(league: League, caller: Caller, name: str, role: StaffRole) -> str:
    """Returns the token. For a name that is there already, the earlier token stops working."""
    name, staff = names.clean_name(name), league.read.staff()
    if name.casefold() in BUILT_IN_NAMES:
        raise UserError(f"the history uses {name!r} for the league itself; give a person's name")
    known = next((each for each in staff if each.name.casefold() == name.casefold()), None)
    if not known and len(staff) >= MAX_STAFF:
        raise UserError(f"a league may have {MAX_STAFF} staff; revoke some first")
    if known == caller and role != caller.role:
        raise UserError("you cannot lower your own role; ask another organiser")
    name, token = known.name if known else name, new_token()
    league.write.save_staff(Caller(role, name), token_hash(token))
    league.write.set_metadata("setup_key_hash", None)
    record(league, caller, "add_staff", f"token issued to {name}, as {role}")
    return token


@command("organiser")
def revoke_staff(league: League, caller: Caller, name: str) -> Caller:
    staff, wanted = league.read.staff(), names.clean_name(name).casefold()
    found = next((each for each in staff if each.name.casefold() == wanted), None)
    if not found:
        known = ", ".join(each.name for each in staff) or "nobody"
        raise UserError(f"{name!r:.80} is not on the staff; the staff are: {known}")
    if found == caller:
        raise UserError("you cannot revoke your own token; ask another organiser")
    league.write.remove_staff(found)
    record(league, caller, "revoke_staff", f"token of {found.name} revoked")
    return found


@command("league")
def issue_setup_key(league: League, caller: Caller) -> str | None:
    """While there is no organiser, a key that creates one. It replaces any earlier key."""
    if any(each.role == "organiser" for each in league.read.staff()):
        return None
    key = new_token()
    league.write.set_metadata("setup_key_hash", token_hash(key))
    return key


def create_first_organiser(league: League, key: str, name: str) -> str:
    """Returns the organiser's token."""
    with league.db.writing():
        if league.metadata().get("setup_key_hash") != token_hash(key):
            raise NotAllowed(
                "this link has been used, or the server has since printed a new one; "
                "sign in with your token, or open the newest link in the server's log"
            )
        return add_staff(league, Caller("organiser", "setup link"), name, "organiser")


@command("organiser", "assistant")
def announce(league: League, caller: Caller, text: str) -> None:
    """It replaces the announcement before it. An empty text takes that away."""
    text = printable("\n".join(text.strip().splitlines()))
    if len(text) > MAX_ANNOUNCEMENT:
        raise UserError(f"an announcement may have {MAX_ANNOUNCEMENT} characters; shorten it")
    league.write.set_metadata("announcement", [league.now(), text] if text else None)
    record(league, caller, "announce", f"announced: {text}" if text else "announcement removed")


@command("organiser")
def note_download(league: League, caller: Caller, what: str) -> None:
    record(league, caller, "download", f"downloaded {what}")
