"""What went wrong with a hosted bot: a stable code, and a sentence for its team."""

import re
from itertools import takewhile
from pathlib import PurePath
from typing import NamedTuple

from simplerace_league.sandbox.bubblewrap import Host, describe
from simplerace_league.settings import Limits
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
_SDK_NOTE = re.compile(r"The bot failed in trial (\d{1,9}), step (\d{1,9})\.")

# A bot often dies of a refused request before the league's watch sees the excess.
_SIGNS_OF_LIMITS = {
    "process_limit": r"can't start new thread|Cannot fork|unable to create native thread"
    r"|BlockingIOError: \[Errno 11\]",
    "memory_limit": r"MemoryError|bad_alloc|Cannot allocate memory|out of memory",
    "disk_limit": r"No space left on device",
}
ENDED_BY_THE_LEAGUE = set(_SIGNS_OF_LIMITS)
STUCK = ("timeout", "never_connected")


class Raised(NamedTuple):
    exception: str  # its type and message
    place: str | None
    moment: str | None
    is_last: bool  # if not, the bot may have handled it


def last_exception(log: str, folder: PurePath) -> Raised | None:
    lines = log.rstrip().split("\n")
    note = _SDK_NOTE.fullmatch(lines[-1])
    moment = f"step {note[2]} of trial {note[1]}" if note else None
    lines = lines[:-1] if note else lines
    frame = max((at for at, line in enumerate(lines) if _FRAME.match(line)), default=len(lines))
    at = next((at for at in range(frame, len(lines)) if not lines[at].startswith(" ")), None)
    if note and lines and at != len(lines) - 1 and re.match(r"\w+Error: ", lines[-1]):
        at = len(lines) - 1  # the SDK's own complaints have no frames
    if at is None:
        return None
    frames = takewhile(lambda line: line.startswith(" "), reversed(lines[:at]))
    place = next(iter(_own_places(list(frames), folder)), None)
    is_last = bool(note) or at == len(lines) - 1
    return Raised(lines[at][:MAX_EXCEPTION_CHARACTERS].rstrip("."), place, moment, is_last)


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


def of_limit(verdict: str, limits: Limits) -> Failure:
    amount = {
        "process_limit": f"{limits.processes} processes and threads",
        "memory_limit": f"{limits.memory_mb} MB of memory",
        "disk_limit": f"{limits.disk_mb} MB of disk, or too many files",
    }
    return Failure(verdict, f"it used more than {amount[verdict]}")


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
    return Failure("never_connected", f"it did not connect to SIMPLERACE_SERVER in {seconds:g} s")


def of_fault(fault: Fault | None, process: Process) -> Failure:
    fault = process.gateway_fault or fault
    if fault and not (fault.code == "closed" and process.exit.done()):
        return Failure(verdict_of(fault), fault.cause, fault.remedy)
    code = process.exit.result() if process.exit.done() else None
    return Failure("closed", f"it exited with code {code} before its trials were over")


def stuck_at(failure: Failure, place: str) -> Failure:
    """Say where the bot was stuck, which is of more use than a general remedy."""
    return Failure(failure.verdict, f"{failure.cause}; it was stuck at {place}")


def explained(
    failure: Failure, log: str, exit_code: int | None, folder: PurePath, host: Host
) -> Failure:
    """A closer cause, where the end of the bot's output gives one."""
    if failure.verdict not in ("build_failed", "start_failed", "closed") or exit_code == 0:
        return failure
    # Python exits with 1 after an exception that nothing handled.
    raised = last_exception(log, folder) if exit_code == 1 else None
    last_output = raised.exception if raised and raised.is_last else log[-4000:]
    for verdict, signs in _SIGNS_OF_LIMITS.items():
        if host.sandboxed and re.search(signs, last_output):
            return of_limit(verdict, host.limits)
    return Failure(failure.verdict, _of_exception(failure, raised, host)) if raised else failure


def _of_exception(failure: Failure, raised: Raised, host: Host) -> str:
    place = f" ({raised.place})" if raised.place else ""
    if not raised.is_last:
        return (
            f"{failure.problem}; the last exception that it printed{place} was {raised.exception}"
        )
    if missing := re.match(r"ModuleNotFoundError: No module named '([\w.]+)'", raised.exception):
        packages = ", ".join(describe(host.python).packages) or "none"
        return (
            f"it imports {missing[1]}{place}, which is not installed. Beside the standard library "
            f"and simplerace, the packages available are: {packages}"
        )
    what = "its build failed" if failure.verdict == "build_failed" else "it crashed"
    moment = f" at {raised.moment}" if raised.moment else ""
    return f"{what}{moment}{place} with {raised.exception}"
