"""What isolation and timing this host really gives, found by trying."""

import json
import math
import shutil
import socket
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import quantiles

from simplerace_games import find_game
from simplerace_games.game import counted
from simplerace_league.records import finals_kind
from simplerace_league.sandbox import languages, probe
from simplerace_league.sandbox.bubblewrap import Host, describe
from simplerace_league.sandbox.hosted_bot import HostedBot, Source
from simplerace_league.settings import FILE, Limits, Settings
from simplerace_server.clock import Clock
from simplerace_server.launch import bundle, process_tree
from simplerace_server.play.budget import Cap
from simplerace_server.play.lockstep import WALL_FACTOR, LockstepBot
from simplerace_server.play.match import Block, Match, play

_ISOLATION = """
import json, os, socket

def fails(attempt):
    try:
        attempt()
    except OSError:
        return True
    return False

print(json.dumps({{
    "The league's files are out of sight": fails(lambda: open({settings!r})),
    "The host's network is out of reach": fails(lambda: socket.create_connection({address!r}, 1)),
    "Other processes are out of sight": sum(map(str.isdigit, os.listdir("/proc"))) < 5,
    "The system is read-only": fails(lambda: open("/usr/simplerace-doctor", "x")),
    "Bots are not root": os.getuid() != 0,
}}))
"""
_LIMIT_TESTS = {
    "memory_limit": "data = b'x' * (200 << 20)",
    "process_limit": "for _ in range(30): threading.Thread(target=time.sleep, args=[9]).start()",
    "disk_limit": "open('big', 'wb').write(bytes(9 << 20))",
}
_BUSY_BOT = """
import time, simplerace
def act(s):
    until = time.process_time() + 0.0005
    while time.process_time() < until: pass
    return [0] * {actions}
simplerace.run(act)
"""


@dataclass
class HostCheck:
    ok: bool | None  # None for a plain fact
    text: str


async def examine(
    settings: Settings, folder: Path, teams: int, workers: int
) -> AsyncIterator[HostCheck]:
    host = Host.of(settings, folder)
    python = describe(host.python)
    yield HostCheck(None, f"Hosted bots get Python {python.version} from {python.executable}")
    yield HostCheck(None, f"Packages: {', '.join(map(' '.join, python.packages.items()))}")
    if problem := await probe.sandbox_problem(host):
        yield HostCheck(False, problem[0].upper() + problem[1:])
    elif host.sandboxed:
        limits = ", ".join(f"{key} {value:g}" for key, value in settings.limits)
        yield HostCheck(None, f"Limits: {limits}")
        async for finding in _isolation(host):
            yield finding
    else:
        yield HostCheck(False, 'With sandbox = "none", entries have your rights and no limits')
    if not problem:
        yield await _metering(host, settings.game)
        async for finding in _languages(host):
            yield finding
    yield await _timers()
    free = shutil.disk_usage(folder).free
    yield HostCheck(free > 1 << 30, f"{free / (1 << 30):.1f} GB of disk is free")
    yield _length_of_close(settings, teams, workers)


async def _isolation(host: Host) -> AsyncIterator[HostCheck]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        script = _ISOLATION.format(
            settings=str(host.league_folder / FILE), address=listener.getsockname()
        )
        output, _ = await probe.try_script(script, host)
    for text, holds in json.loads(output).items():
        yield HostCheck(holds, text)
    tight = host._replace(limits=Limits(memory_mb=100, processes=16, disk_mb=8, start_seconds=5))
    for verdict, excess in _LIMIT_TESTS.items():
        _, got = await probe.try_script(f"import threading, time\n{excess}\ntime.sleep(9)", tight)
        yield HostCheck(got == verdict, f"The {verdict.replace('_', ' ')} stops a bot")


async def _languages(host: Host) -> AsyncIterator[HostCheck]:
    checks = await languages.try_languages(host)
    working = [f"{each.language} ({each.tool})" for each in checks if each.tool]
    yield HostCheck(None, f"Languages that build here: {', '.join(working) or 'none'}")
    if absent := [each.language for each in checks if not each.tool and not each.problem]:
        where = f"under /usr, or name its folder in toolchains in {FILE}"
        yield HostCheck(
            None,
            f"Not found: {', '.join(absent)}. To offer one, install it "
            f"{where if host.sandboxed else 'on the PATH'}",
        )
    for each in checks:
        if each.problem:
            yield HostCheck(
                None, f"{each.language} is installed, but does not work: {each.problem}"
            )


async def _metering(host: Host, game_name: str) -> HostCheck:
    if not process_tree.AVAILABLE:
        return HostCheck(False, "CPU time cannot be read here, so the cap counts wall time")
    game = find_game(game_name)
    code = _BUSY_BOT.format(actions=len(game.actions)).encode()
    match = Match(game, game.rules({"steps": 50}), 0, [Block(range(10), (0,))], Cap(10, 200))
    async with AsyncExitStack() as stack:
        bot = HostedBot(Source(archive=bundle.pack({"bot.py": code}).archive), host, stack)
        player = await bot.seat(match)
        await play(match, [player], Clock())
        if player.verdict != "ok" or not isinstance(player, LockstepBot):
            return HostCheck(False, f"A bot of ours did not run: {(await bot.diagnose()).problem}")
    charged = player.ms_a_step or 0
    return HostCheck(
        0.45 < charged < 0.75,
        f"The cap counts CPU time: a bot that works 0.50 ms a step is charged {charged:.2f}",
    )


async def _timers() -> HostCheck:
    clock, delays = Clock(), []
    for _ in range(200):
        began = time.perf_counter()
        await clock.wait(0.001)
        delays.append(1000 * (time.perf_counter() - began))
    slowest = quantiles(delays, n=100)[-1]
    return HostCheck(None, f"99% of timers set for 1 ms fire within {slowest:.1f} ms")


def duration(seconds: float) -> str:
    """Word an estimate in whole minutes, or from two hours on in hours."""
    if seconds < 2 * 3600:
        return counted(math.ceil(seconds / 60), "minute")
    return counted(round(seconds / 3600, 1), "hour")


def _length_of_close(settings: Settings, teams: int, workers: int) -> HostCheck:
    game = find_game(settings.game)
    finalists, kind = min(teams, settings.finalists), finals_kind(game)
    seconds = 0.0
    for each, runs in (
        (settings.run_settings["closing"], teams * len(game.conditions)),
        (settings.run_settings[kind], finalists * (finalists - 1 if kind == "pairing" else 1)),
    ):
        trial_ms = each.rules["steps"] * each.step_ms + each.reserve_ms
        seconds += runs * each.trials * trial_ms / 1000
    return HostCheck(
        None,
        f"If all {teams} teams use their whole cap, the close and finals take "
        f"{duration(seconds / workers)} on {counted(workers, 'worker')}; "
        "bots that sleep can take "
        f"{WALL_FACTOR} times that",
    )
