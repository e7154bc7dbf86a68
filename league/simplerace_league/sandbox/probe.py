"""Running a small program of our own in the sandbox, to learn what this host gives."""

import asyncio
import re
import shutil
import subprocess
import sys
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from simplerace_games import find_game
from simplerace_league.sandbox.bubblewrap import Host, describe
from simplerace_league.sandbox.hosted_bot import HostedBot, HostFault, Source
from simplerace_server.launch import bundle, process_tree
from simplerace_server.launch.verdicts import Failure
from simplerace_server.play.match import Match

OLDEST_BUBBLEWRAP = (0, 7)  # the first with --size, which limits a bot's disk
APPARMOR_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


async def try_script(script: str, host: Host) -> tuple[str, str]:
    """What a Python script prints when it is run as an entry, and the verdict that it gets."""
    bot, failure = await _try_entry({"bot.py": script}, host)
    return bot.run_log.text(), failure.verdict


async def try_build(files: dict[str, str], host: Host) -> tuple[str, Failure]:
    """What the build of an entry prints, and why the entry did not play."""
    bot, failure = await _try_entry(files, host)
    return bot.build_log.text(), failure


async def _try_entry(files: dict[str, str], host: Host) -> tuple[HostedBot, Failure]:
    game = find_game(host.game)
    source = Source(
        archive=bundle.pack({name: text.encode() for name, text in files.items()}).archive
    )
    async with AsyncExitStack() as stack:
        bot = HostedBot(source, host, stack)
        await bot.seat(Match(game, game.rules({}), 0, []))
        return bot, await bot.diagnose()


async def sandbox_problem(host: Host) -> str | None:
    """Why code that is handed in cannot be run safely here, if it cannot."""
    describe(host.python)
    if not host.sandboxed:
        return None
    if sys.platform != "linux":
        reason = "the sandbox needs Linux"
    elif not shutil.which("bwrap"):
        reason = "bubblewrap is not installed (apt install bubblewrap)"
    elif not process_tree.AVAILABLE:
        reason = "this kernel does not list a process's children, so CPU time cannot be counted"
    else:
        try:
            output, _ = await try_script("import simplerace; print('it works')", host)
        except HostFault as fault:
            reason = str(fault)
            if version := await asyncio.to_thread(_outdated_bubblewrap):
                reason = (
                    f"bubblewrap {version} is too old; install "
                    f"{'.'.join(map(str, OLDEST_BUBBLEWRAP))} or later, or use the Docker image"
                )
            elif _apparmor_restricts_namespaces():
                return (
                    f"there is no working sandbox for uploaded code: {reason}. The likely cause is "
                    f"kernel.{APPARMOR_RESTRICTION.name}, which is on here, as it is by default "
                    "on Ubuntu 24.04. The organiser can load an AppArmor profile that grants "
                    "`userns` to bwrap, or with Docker to the container; docs/hosting.md has both "
                    'under "Ubuntu 24.04". Or, on the host and outside any container, '
                    f"`sudo sysctl kernel.{APPARMOR_RESTRICTION.name}=0` lifts the restriction "
                    "for all programs until the next boot"
                )
        else:
            if "it works" in output:
                return None
            reason = f"Python does not run in the sandbox: {output.strip()[-300:]}"
    return (
        f"there is no working sandbox for uploaded code: {reason}. The organiser can fix that, "
        'or trust all entrants with sandbox = "none" in league.toml'
    )


def _outdated_bubblewrap() -> str | None:
    """Its version, if that is too old."""
    with suppress(OSError, subprocess.SubprocessError):
        said = subprocess.check_output(["bwrap", "--version"], stderr=subprocess.DEVNULL, timeout=5)
        found = re.search(rb"(\d+)\.(\d+)[.\d]*", said)
        if found and (int(found[1]), int(found[2])) < OLDEST_BUBBLEWRAP:
            return found[0].decode()
    return None


def _apparmor_restricts_namespaces() -> bool:
    try:
        return APPARMOR_RESTRICTION.read_text().strip() == "1"
    except OSError:
        return False
