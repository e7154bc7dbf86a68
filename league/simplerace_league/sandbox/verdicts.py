"""What went wrong with a hosted bot: a stable code, and a sentence for its team."""

import re
from pathlib import PurePath
from typing import NamedTuple

from simplerace_league.sandbox import tracebacks
from simplerace_league.sandbox.bubblewrap import Host
from simplerace_league.sandbox.interpreter import describe
from simplerace_league.settings import Limits
from simplerace_protocol import Fault
from simplerace_server.launch.processes import Process
from simplerace_server.launch.starting import (
    LaunchFailed,
    Program,
    explain_failed_start,
    how_to_connect,
)
from simplerace_server.play.pace import verdict_of

# A bot often dies of a refused request before the league's watch sees the excess.
_SIGNS_OF_LIMITS = {
    "process_limit": r"can't start new thread|Cannot fork|unable to create native thread"
    r"|BlockingIOError: \[Errno 11\]",
    "memory_limit": r"MemoryError|bad_alloc|Cannot allocate memory|out of memory",
    "disk_limit": r"No space left on device",
}
ENDED_BY_THE_LEAGUE = set(_SIGNS_OF_LIMITS)
STUCK = ("timeout", "never_connected")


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
    raised = tracebacks.last_exception(log, folder) if exit_code == 1 else None
    last_output = raised.exception if raised and raised.is_last else log[-4000:]
    for verdict, signs in _SIGNS_OF_LIMITS.items():
        if host.sandboxed and re.search(signs, last_output):
            return of_limit(verdict, host.limits)
    return Failure(failure.verdict, _of_exception(failure, raised, host)) if raised else failure


def _of_exception(failure: Failure, raised: tracebacks.Raised, host: Host) -> str:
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
