"""Running a small program of our own in the sandbox, to learn what this host gives."""

import shutil
import sys
from contextlib import AsyncExitStack

from simplerace_games import DEFAULT_GAME, find_game
from simplerace_league.sandbox import process_tree
from simplerace_league.sandbox.bubblewrap import Host
from simplerace_league.sandbox.hosted_bot import HostedBot, HostFault, Source
from simplerace_league.sandbox.interpreter import describe
from simplerace_server import bundle
from simplerace_server.match import Match


async def try_script(script: str, host: Host) -> tuple[str, str]:
    """What a Python script prints when it is run as an entry, and the verdict that it gets."""
    game = find_game(DEFAULT_GAME)
    source = Source(archive=bundle.pack({"bot.py": script.encode()})[1])
    async with AsyncExitStack() as stack:
        bot = HostedBot(source, host, stack)
        await bot.seat(Match(game, game.rules({}), 0, []))
        failure = await bot.diagnose()
        return bot.run_log.text(), failure.verdict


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
        else:
            if "it works" in output:
                return None
            reason = f"Python does not run in the sandbox: {output.strip()[-300:]}"
    return (
        f"there is no working sandbox for uploaded code: {reason}. The organiser can mend that, "
        'or trust all entrants with sandbox = "none" in league.toml'
    )
