"""What went wrong with a bot that we started: a stable code, and a sentence for its author."""

import re
from itertools import takewhile
from pathlib import PurePath
from typing import NamedTuple

from simplerace_protocol import Fault
from simplerace_protocol.text import printable
from simplerace_server.launch.processes import Process
from simplerace_server.launch.starting import (
    LaunchFailed,
    Program,
    explain_failed_start,
    how_to_connect,
)
from simplerace_server.play.budget import verdict_of

MAX_EXCEPTION_CHARACTERS = 300
_FRAME = re.compile(r'  File "(.{1,500})", line (\d{1,9})(?:,? in (.{1,100}))?')
_STACK = re.compile(r"Stack \(most recent call first\):\n((?:  (?:File |\.\.\.|<).*\n)*)")

STUCK = ("timeout", "never_connected")
ENDED = ("build_failed", "start_failed", "closed")  # its output may say why


class Moment(NamedTuple):
    trial: int
    step: int


class Raised(NamedTuple):
    exception: str  # its type and message
    place: str | None
    is_last: bool  # if not, the bot may have handled it

    @property
    def where(self) -> str:
        return f" ({self.place})" if self.place else ""


def last_exception(log: str, exit_code: int | None, folder: PurePath) -> Raised | None:
    if exit_code != 1:  # Python's code after an exception that nothing handled
        return None
    lines = log.rstrip().split("\n")
    frame = max((at for at, line in enumerate(lines) if _FRAME.match(line)), default=len(lines))
    at = next((at for at in range(frame, len(lines)) if not lines[at].startswith(" ")), None)
    if re.match(r"\w+Error: ", lines[-1]):
        at = len(lines) - 1  # the SDK's own complaints have no frames
    if at is None:
        return None
    frames = takewhile(lambda line: line.startswith(" "), reversed(lines[:at]))
    place = next(iter(_own_places(list(frames), folder)), None)
    return Raised(lines[at][:MAX_EXCEPTION_CHARACTERS].rstrip("."), place, at == len(lines) - 1)


def split_stack(log: str, folder: PurePath) -> tuple[str, list[str]]:
    """The log without what faulthandler printed, and the team's frames in that, innermost first."""
    stack = next(iter(_STACK.findall(log)), "")
    unescaped = printable(stack.encode().decode("unicode_escape", "replace"))
    return _STACK.sub("", log), _own_places(unescaped.split("\n"), folder)


def _own_places(lines: list[str], folder: PurePath) -> list[str]:
    return [
        f"{PurePath(frame[1]).relative_to(folder).as_posix()}, line {frame[2]}"
        + (f", in {frame[3]}" if frame[3] not in (None, "<module>") else "")
        for frame in filter(None, map(_FRAME.match, lines))
        if PurePath(frame[1]).is_relative_to(folder)
    ]


class Failure(NamedTuple):
    verdict: str
    cause: str
    remedy: str = ""

    @property
    def problem(self) -> str:
        """The sentence for its team."""
        return f"{self.cause}; {self.remedy}" if self.remedy else self.cause


def of_launch(failed: LaunchFailed, program: Program) -> Failure:
    phase, seconds = failed.phase, failed.seconds
    if phase == "start" and program.protocol:
        verdict = "never_connected" if failed.exit_code is None else "start_failed"
        return Failure(verdict, f"it {explain_failed_start(program, failed)}")
    if phase == "start" and failed.exit_code == 0:
        return Failure("start_failed", "it ended without connecting", how_to_connect(program.run))
    if failed.exit_code is not None:
        subject = "its build failed" if phase == "build" else "it ended before it said hello"
        return Failure(f"{phase}_failed", f"{subject}, with exit code {failed.exit_code}")
    if phase == "build":
        return Failure("build_failed", f"its build took more than {seconds:g} s")
    return Failure(
        "never_connected",
        f"it did not connect to SIMPLERACE_SERVER in {seconds:g} s",
        how_to_connect(program.run),
    )


def of_fault(fault: Fault | None, process: Process, moment: Moment | None) -> Failure:
    fault = process.gateway_fault or fault
    if fault and not (fault.code == "closed" and process.exit.done()):
        return Failure(verdict_of(fault), fault.cause, fault.remedy)
    code = process.exit.result() if process.exit.done() else None
    when = _when(moment) or " before its trials were over"
    return Failure("closed", f"it exited with code {code}{when}")


def stuck_at(failure: Failure, place: str) -> Failure:
    """Say where the bot was stuck, which is of more use than a general remedy."""
    return Failure(failure.verdict, f"{failure.cause}; it was stuck at {place}")


def with_exception(failure: Failure, raised: Raised | None, moment: Moment | None) -> Failure:
    """A closer cause, if the bot's output ends with an exception."""
    if raised is None or failure.verdict not in ENDED:
        return failure
    if not raised.is_last:
        last = f"the last exception that it printed{raised.where} was {raised.exception}"
        return Failure(failure.verdict, f"{failure.problem}; {last}")
    what = "its build failed" if failure.verdict == "build_failed" else "it crashed"
    return Failure(failure.verdict, f"{what}{_when(moment)}{raised.where} with {raised.exception}")


def _when(moment: Moment | None) -> str:
    return f" at step {moment.step} of trial {moment.trial}" if moment else ""
