"""What users are told when something needs their attention. Any other exception is our bug."""

from collections.abc import Mapping
from copy import copy
from typing import Self


class UserError(ValueError):
    """Something that the user can correct.

    Programs read `code` and `fields`, and people read the cause and the remedy. Neither of those
    names a league's command or page. `operation` does that, as `merge` or `erase.team_code`, and
    the terminal and the pages each say where to find it.

    It is a ValueError so that pydantic's validators can raise it, and because programs that use
    the SDK catch that. Our own code catches UserError, so that a bug is never shown as advice.
    """

    def __init__(
        self, code: str, cause: str, remedy: str = "", *, field: str = "", operation: str = ""
    ) -> None:
        super().__init__(code, cause, remedy)
        self.code, self.cause, self.remedy, self.operation = code, cause, remedy, operation
        # Each key or argument that is at fault, such as late.grace_days, with its message.
        self.fields: Mapping[str, str] = {field: str(self)} if field else {}

    def __str__(self) -> str:
        return f"{self.cause}; {self.remedy}" if self.remedy else self.cause

    @property
    def sentence(self) -> str:
        """The cause and the remedy, with a full stop unless they end in a question."""
        return str(self) if str(self).endswith("?") else f"{self}."

    def within(self, place: str) -> Self:
        """Make the same error with a place before its cause, such as "in league.toml"."""
        error = copy(self)
        error.cause = f"{place}, {self.cause}"
        return error


class Advice(str):
    """A warning or a note, with the operation that acts on it."""

    operation: str

    def __new__(cls, text: str, operation: str = "") -> Self:
        advice = super().__new__(cls, text)
        advice.operation = operation
        return advice
