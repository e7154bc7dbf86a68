"""The wire protocol: framing here and in `framing`, the models in `messages`. No sockets."""

from typing import Literal

PROTOCOL = 1
MAX_LANES = 1000
MAX_CLIENT_BYTES = 4096  # beside `rows` and `notes`
MAX_NOTED_LANES = 20
MAX_STEP_NOTE_BYTES = 8 * 1024  # of one lane
MAX_TRIAL_NOTE_BYTES = 1024 * 1024
MAX_REPLY_NOTE_BYTES = MAX_NOTED_LANES * MAX_STEP_NOTE_BYTES
MAX_SERVER_BYTES = 1024 * 1024

Code = Literal[
    "bad_message",
    "bad_action",
    "unsupported_protocol",
    "too_large",
    "unauthorized",
    "timeout",
    "busy",
    "closed",
    "shutdown",
]


class Fault(Exception):
    """What ends a connection: a code for programs, and a cause and remedy for people."""

    def __init__(self, code: Code, cause: str, remedy: str = "") -> None:
        super().__init__(code, cause, remedy)
        self.code, self.cause, self.remedy = code, cause, remedy
        self.message = f"{cause}; {remedy}" if remedy else cause

    def __str__(self) -> str:
        return self.message
