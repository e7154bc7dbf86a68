"""The failures that only a hosted bot can have: the league's limits, and its packages."""

import re
from pathlib import PurePath

from simplerace_league.sandbox.bubblewrap import Host, describe
from simplerace_league.settings import Limits
from simplerace_server.launch import verdicts
from simplerace_server.launch.verdicts import Failure, Moment

# A bot often dies of a refused request before the league's watch sees the excess.
_SIGNS_OF_LIMITS = {
    "process_limit": r"can't start new thread|Cannot fork|unable to create native thread"
    r"|BlockingIOError: \[Errno 11\]",
    "memory_limit": r"MemoryError|bad_alloc|Cannot allocate memory|out of memory",
    "disk_limit": r"No space left on device",
}
_SIGNS_OF_A_DOWNLOAD = (
    r"(?i)failure in name resolution|unknown ?host|could(n't| not) resolve host|EAI_AGAIN"
    r"|network is unreachable|could not transfer artifact|dial tcp: lookup"
)
ENDED_BY_THE_LEAGUE = set(_SIGNS_OF_LIMITS)


def of_limit(verdict: str, limits: Limits) -> Failure:
    amount = {
        "process_limit": f"{limits.processes} processes and threads",
        "memory_limit": f"{limits.memory_mb} MB of memory",
        "disk_limit": f"{limits.disk_mb} MB of disk, or too many files",
    }
    return Failure(verdict, f"it used more than {amount[verdict]}")


def explained(
    failure: Failure,
    log: str,
    exit_code: int | None,
    folder: PurePath,
    host: Host,
    moment: Moment | None,
) -> Failure:
    """A closer cause, where the end of the bot's output gives one."""
    if failure.verdict not in verdicts.ENDED or exit_code == 0:
        return failure
    raised = verdicts.last_exception(log, exit_code, folder)
    last_output = raised.exception if raised and raised.is_last else log[-4000:]
    for verdict, signs in _SIGNS_OF_LIMITS.items():
        if host.sandboxed and re.search(signs, last_output):
            return of_limit(verdict, host.limits)
    if host.sandboxed and re.search(_SIGNS_OF_A_DOWNLOAD, last_output):
        return Failure(
            failure.verdict,
            f"{failure.cause}: it tried to download something, and a league's bots have no network",
            "put all that it needs among its files, and build it without downloads",
        )
    missing = re.match(r"ModuleNotFoundError: No module named '([\w.]+)'", last_output)
    if raised and raised.is_last and missing:
        packages = ", ".join(describe(host.python).packages) or "none"
        return Failure(
            failure.verdict,
            f"it imports {missing[1]}{raised.where}, which is not installed. Beside the standard "
            f"library and simplerace, the packages available are: {packages}",
        )
    return verdicts.with_exception(failure, raised, moment)
