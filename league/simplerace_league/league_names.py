"""The names that a server's leagues may have, and the addresses that follow from them."""

import re

from simplerace_protocol.errors import UserError

TOP = "league"  # the league in this folder has its pages at the top, and not under its name
# The first parts of the server's own addresses.
RESERVED = {
    *("admin", "api", "drive", "editor", "health", "leagues", "libraries", "lti", "manual"),
    *("parts", "sign-in", "sign-out", "sign-up", "sockets", "staff", "starters", "static"),
    *("team", "watch", "wheels"),
}


def check_name(name: str, sub_path: str) -> None:
    """Refuse a name that cannot be in an address, below a proxy's `sub_path`."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
        raise UserError(
            "bad_name",
            f"{name!r:.60} cannot be a part of a league's address",
            "use up to 40 small letters, digits and hyphens, such as ai-2027",
            field="name",
        )
    if name in RESERVED:
        cause = f"the server uses the address /{name} itself"
        raise UserError("bad_name", cause, "choose another name", field="name")
    if name != TOP and f"{sub_path}/".startswith(f"/{name}/"):
        cause = f"the server's own address begins with /{name}"
        raise UserError("bad_name", cause, "choose another name", field="name")


def path_of(name: str) -> str:
    """Where a league's pages are, with no slash at the end."""
    return "" if name == TOP else f"/{name}"
