"""What a team says of itself when it signs up."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from simplerace_league.people.class_list import MAX_CELL
from simplerace_protocol.errors import UserError
from simplerace_protocol.text import is_printable
from simplerace_protocol.validation import Strict

MAX_MEMBERS = 10
Text = Annotated[str, Field(max_length=MAX_CELL)]


class NewMember(Strict):
    student_id: Text = ""
    name: Text = ""
    email: Text = ""

    @field_validator("*")
    @classmethod
    def _one_printable_line(cls, text: str) -> str:
        text = " ".join(text.split())
        if not is_printable(text):
            raise UserError(
                "unprintable_text",
                f"{text!r:.80} cannot describe a member",
                "use printable characters",
            )
        return text


class SignUp(Strict):
    name: Text
    code: Text = ""
    members: list[NewMember] = Field(default_factory=list, max_length=MAX_MEMBERS)

    @field_validator("members", mode="before")
    @classmethod
    def _plain_names_too(cls, members: Any) -> Any:
        if not isinstance(members, list):
            return members
        return [{"name": each} if isinstance(each, str) else each for each in members]
