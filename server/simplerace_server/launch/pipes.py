"""A bot's standard input and output, and telling one that waits for input from a slow one.

They are pipes of our own, as uvloop would make sockets of them, which /dev/stdin is not.
"""

import asyncio
import os
import sys
from contextlib import ExitStack
from typing import IO, Any

from simplerace_server.clock import Clock
from simplerace_server.launch import process_tree
from simplerace_server.launch.process_tree import ProcessTree
from simplerace_server.launch.translator import Translator

HEADER_POLL_SECONDS = 0.01
CHECK_SECONDS = 0.25
CHECKS_WHILE_READING = 4
CHECKS_WHILE_SLEEPING = 32  # where the system does not say what it waits for
FINAL_OUTPUT_SECONDS = 1


class Pipes:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._its_input, self._input = _pipe(bot_reads=True)
        self._its_output, self._output = _pipe(bot_reads=False)
        stack.callback(self._its_input.close)
        stack.callback(self._its_output.close)
        self._our_ends = stack.enter_context(ExitStack())
        self._our_ends.callback(self._input.close)
        self._our_ends.callback(self._output.close)
        self.stdin, self.stdout = self._its_input.fileno(), self._its_output.fileno()

    async def connect(self, reader: asyncio.Protocol) -> asyncio.WriteTransport:
        """Connect our ends, once the bot has been given `stdin` and `stdout`."""
        loop = asyncio.get_running_loop()
        self._its_output.close()
        writing, _ = await loop.connect_write_pipe(asyncio.BaseProtocol, self._input)
        self._stack.callback(_abort, writing)
        reading, _ = await loop.connect_read_pipe(lambda: reader, self._output)
        self._stack.callback(reading.close)
        # The transports close them, a moment later. By then a number could be the next bot's.
        self._our_ends.pop_all()
        return writing

    def has_unread_input(self) -> bool:
        """Say whether the bot has input left to read. Windows cannot tell, and says no."""
        if sys.platform == "win32":
            return False
        import fcntl
        import termios

        return any(fcntl.ioctl(self._its_input, termios.FIONREAD, bytes(4)))


def _abort(writing: asyncio.WriteTransport) -> None:
    if not writing.is_closing() or writing.get_write_buffer_size():
        writing.abort()


def _pipe(*, bot_reads: bool) -> tuple[IO[bytes], Any]:
    """The bot's end, and ours."""
    if sys.platform == "win32":
        import msvcrt
        from asyncio.windows_utils import PipeHandle, pipe

        # The loop needs its end to be overlapped, and reads even the one that it writes to.
        ours, its = pipe(duplex=True, overlapped=(True, False))
        return os.fdopen(msvcrt.open_osfhandle(its, 0), "r+b", 0), PipeHandle(ours)
    read, write = os.pipe()
    if sys.platform == "linux":  # other systems have no sandbox, and may refuse this for a pipe
        os.fchmod(read, 0o666)  # in a sandbox the bot is another user, who may open /dev/stdin
    ends = os.fdopen(read, "rb", 0), os.fdopen(write, "wb", 0)
    return ends if bot_reads else (ends[1], ends[0])


async def until_it_reads(translator: Translator, pipes: Pipes, clock: Clock) -> None:
    """Wait until the bot has read the column names, which is its hello."""
    while pipes.has_unread_input() and not translator.bytes_received:
        await clock.wait(HEADER_POLL_SECONDS)
    await clock.wait(HEADER_POLL_SECONDS)  # an answer to them is best told apart now


async def watch(
    translator: Translator,
    pid: int,
    exited: "asyncio.Future[int]",
    clock: Clock,
    *,
    may_sleep: bool,
) -> None:
    tree = ProcessTree(pid) if process_tree.AVAILABLE else None
    received = reading = sleeping = 0
    while reading < CHECKS_WHILE_READING and (may_sleep or sleeping < CHECKS_WHILE_SLEEPING):
        await clock.wait(CHECK_SECONDS, until=exited)
        if exited.done():  # a child of it may keep its output open
            await clock.wait(FINAL_OUTPUT_SECONDS)
            translator.connection_lost(None)
            return
        is_idle = bool(translator.owed) and received == translator.bytes_received
        received = translator.bytes_received
        if is_idle and tree:
            tree.scan()
            is_idle = tree.is_idle()
        sleeping = sleeping + 1 if is_idle and not translator.answered else 0
        reading = reading + 1 if is_idle and tree and tree.waits_for_input() else 0
    translator.end_input()
    await clock.wait(FINAL_OUTPUT_SECONDS)
    translator.explain_stall()
