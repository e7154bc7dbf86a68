"""From a BOT on the command line to a running process, and what to say when it fails."""

import asyncio
import logging
import math
import shlex
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Coroutine
from contextlib import ExitStack, asynccontextmanager
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from simplerace_bots import builtin
from simplerace_bots.weights import checked_weights
from simplerace_cli.practice import building, copying, ignoring
from simplerace_cli.terminal import game_flag
from simplerace_games import find_game
from simplerace_games.registry import built_in_games
from simplerace_protocol.address import Address, parse_address
from simplerace_protocol.errors import UserError
from simplerace_server.clock import run_loop
from simplerace_server.launch import bundle, legacy, starting, verdicts
from simplerace_server.launch.bundle.ignored import OWN_FILE
from simplerace_server.launch.processes import Process
from simplerace_server.launch.starting import Launched, LaunchFailed, Program
from simplerace_server.launch.verdicts import Failure, Moment

log = logging.getLogger(__name__)
CONNECT_SECONDS = 60
FINAL_OUTPUT_SECONDS = 2

Result = TypeVar("Result")


class BotFailed(UserError):
    def __init__(
        self,
        code: str,
        cause: str,
        remedy: str = "",
        *,
        output: str = "",
        trial: int | None = None,
        played: bool = False,
    ) -> None:
        super().__init__(code, cause, remedy)
        self.output, self.trial, self.played = output, trial, played


def failed(
    program: Program,
    process: Process,
    failure: Failure,
    moment: Moment | None = None,
    *,
    played: bool = False,
) -> BotFailed:
    """A bot's failure as a command's error, in the words that a league would use."""
    output = process.log.text().rstrip()
    exit_code = process.exit.result() if process.exit.done() else None
    raised = verdicts.last_exception(output, exit_code, (program.folder or Path()).resolve())
    failure = verdicts.with_exception(failure, raised, moment)
    if left_out := copying.file_left_out(output, program):
        remedy = (
            f"{left_out} would not be handed in, so move it into the bot's folder, and give that "
            "folder as the bot"
        )
        has_folder = program.folder and (program.folder / bundle.MANIFEST).exists()
        if has_folder and program.original and program.original in left_out.parents:
            name = left_out.relative_to(program.original).as_posix()
            remedy = (
                f"{left_out} would not be handed in. If .gitignore names it, write the line "
                f"!{name} in the file {program.original / OWN_FILE}"
            )
        failure = failure._replace(remedy=remedy)
    return BotFailed(
        failure.verdict,
        f"{program.name} failed: {copying.with_own_paths(failure.cause, program)}",
        failure.remedy,
        output=copying.with_own_paths(output, program),
        trial=moment.trial if moment else None,
        played=played,
    )


def is_local(bot: str, game: str) -> bool:
    return bot in builtin.descriptions(game) or bot.startswith("legacy:") or Path(bot).exists()


def find_program(bot: str, game: str, cleanup: ExitStack, *, as_handed_in: bool = False) -> Program:
    """Find a bot. It runs where it is, or `as_handed_in` in a copy of the files a league gets."""
    path, names = Path(bot), builtin.descriptions(game)
    if bot in names:
        return Program(bot, builtin.command(game, bot), is_builtin=True)
    if bot.startswith("legacy:"):
        older = legacy.protocol_of(game)
        at = _legacy_address(bot)
        command = [*legacy.gateway_command(game, bot), at.host, str(at.port)]
        return Program(bot, command, waits_for=f"a client of {older.name} on {at.host}:{at.port}")
    if not path.exists():
        listing = f"simplerace bots{game_flag(game)}"
        close = get_close_matches(bot, names, n=1)
        hint = f"did you mean {close[0]}?" if close else f"`{listing}` lists the built-in ones"
        for other in built_in_games():
            if bot in builtin.descriptions(other.name):
                hint = f"it plays {other.name}, so add --game {other.name}"
        if Path(f"{bot}.py").is_file():
            hint = f"did you mean {bot}.py?"
        raise UserError("no_such_bot", f"{bot!r} is not a file, a folder or a built-in bot", hint)
    name = "".join(filter(str.isprintable, path.resolve().stem))[:64] or "bot"
    found = _find_bot(path, game)
    found.manifest.check_fit(find_game(game))
    folder = found.place and found.place.resolve()
    script = original = None
    if folder and folder.is_file():
        folder, script = folder.parent, folder.name
    if as_handed_in or folder is None:
        selection = ignoring.select(found)
        if doubt := selection.why_incomplete():
            log.warning("%s", doubt.within("As it would be handed in").sentence)
        found = selection.found
        files = {script: found.files()["bot.py"]} if script else found.files()
        original, folder = folder, cleanup.enter_context(copying.copy_of(files, folder))
        copying.warn_of_full_paths(files, original or path.resolve())
    if script:
        command = [sys.executable, str(folder / script)]
        return Program(name, command, folder=folder, original=original)
    return Program.of(name, found.manifest, game, folder)._replace(original=original)


def _legacy_address(bot: str) -> Address:
    where = bot.removeprefix("legacy:")
    try:
        if 0 < int(where.rpartition(":")[2]) < 65536:
            return parse_address(where if ":" in where else f"127.0.0.1:{where}")
    except ValueError:
        pass
    raise UserError(
        "bad_address",
        f"{bot!r:.60} names no port from 1 to 65535",
        "write it as legacy:6524, or as legacy:0.0.0.0:6524 to let in a client on another machine",
    )


def _find_bot(path: Path, game: str | None) -> bundle.Found:
    return bundle.find_bot(path, partial(checked_weights, game))


def selection_of(path: Path, game: str | None = None) -> ignoring.Selection:
    """Choose the files to hand in. It refuses to guess about an ignored one that the code names."""
    selection = ignoring.select(_find_bot(path, game))
    if doubt := selection.why_incomplete():
        raise doubt
    # A practice run keeps the classes, which save it a build.
    return selection._replace(found=ignoring.without_classes(selection.found))


def files_to_hand_in(path: Path, game: str | None = None) -> bundle.Files:
    return selection_of(path, game).found.files()


async def build(program: Program) -> None:
    try:
        await building.build(program)
    except LaunchFailed as error:
        raise failed(program, error.process, verdicts.of_launch(error, program)) from None


@asynccontextmanager
async def started(program: Program, debug: bool) -> AsyncIterator[Launched]:
    async with starting.start(program, interactive=debug) as launched:
        if program.waits_for:
            log.info("Waiting for %s", program.waits_for)
        yield launched


async def wait_for_hello(
    program: Program, launched: Launched, hello: Coroutine[Any, Any, Result], debug: bool
) -> Result:
    process = launched.process
    # A built-in bot compiles itself on its first run, which can take minutes on a busy laptop.
    seconds = math.inf if debug or program.waits_for or program.is_builtin else CONNECT_SECONDS
    try:
        return await starting.before_exit(process, hello, seconds)
    except LaunchFailed as error:
        await process.wait_for_output(FINAL_OUTPUT_SECONDS)
        failure = verdicts.of_launch(error, program)
    if launched.lacked_token:
        failure = Failure("start_failed", "it sent no token", "send SIMPLERACE_TOKEN in hello")
    raise failed(program, process, failure)


def run_until_signalled(work: Coroutine[Any, Any, Result]) -> Result:
    """Run the work on a new event loop.

    A kill or a closed terminal acts as Ctrl-C does, or a stuck bot would run on for ever.
    """

    async def cancellable() -> Result:
        loop, task = asyncio.get_running_loop(), asyncio.create_task(work)
        with ExitStack() as handlers:
            for number in signal.Signals:
                is_ending = number.name in ("SIGTERM", "SIGHUP")
                if is_ending and signal.getsignal(number) == signal.SIG_DFL:
                    signal.signal(number, lambda *_: loop.call_soon_threadsafe(task.cancel))
                    handlers.callback(signal.signal, number, signal.SIG_DFL)
            return await task

    try:
        return run_loop(cancellable())
    except (asyncio.CancelledError, KeyboardInterrupt):
        raise SystemExit(130) from None


def command_line(words: list[str]) -> str:
    """Join words into a command, quoted for this system's shell."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
