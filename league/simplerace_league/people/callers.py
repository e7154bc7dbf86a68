"""Who is asking, and the tokens by which they show it."""

import hashlib
import secrets
from typing import Literal, NamedTuple

from simplerace_protocol.errors import UserError

# A student has the role of their team.
# The stage shows the finals before they are published. The league acts by its own schedule.
Role = Literal["public", "team", "stage", "assistant", "organiser", "league"]
StaffRole = Literal["organiser", "assistant"]
STAFF: tuple[StaffRole, ...] = ("organiser", "assistant")
BUILT_IN_NAMES = ("public", "team", "stage", "organiser", "league", "setup link", "server admin")


class NotAllowed(UserError):
    """This caller may not do that, or not now."""


class Caller(NamedTuple):
    role: Role
    name: str
    team: int | None = None
    person: int | None = None  # none for a team's shared token, the stage and the command line

    @property
    def is_staff(self) -> bool:
        return self.role in STAFF

    def require(self, *roles: Role) -> None:
        """Refuse a caller who has none of these roles. With no roles, anyone passes."""
        if roles and self.role not in roles:
            who = " or the ".join(role for role in roles if role != "league" or len(roles) == 1)
            raise NotAllowed(
                "not_allowed", f"only the {who} may do that", "sign in with their token"
            )


PUBLIC = Caller("public", "public")
STAGE = Caller("stage", "stage")
ORGANISER = Caller("organiser", "organiser")
LEAGUE = Caller("league", "league")
ADMINISTRATOR = Caller("organiser", "server admin")


def new_token() -> str:
    return f"sr_{secrets.token_hex(16)}"  # the letters keep a spreadsheet from reading a number


def token_hash(token: str) -> str:
    """Only this is stored."""
    return hashlib.sha256(token.strip().encode(errors="replace")).hexdigest()
