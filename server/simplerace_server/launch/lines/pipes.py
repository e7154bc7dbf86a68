"""A bot's standard input and output. uvloop would make sockets of them, which /dev/stdin is not."""

import asyncio
import os
import sys
from contextlib import ExitStack
from typing import IO, Any


class Pipes:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._its_input, self._input = _pipe(bot_reads=True)
        self._its_output, self._output = _pipe(bot_reads=False)
        for end in (self._its_input, self._input, self._its_output, self._output):
            stack.callback(end.close)
        self.stdin, self.stdout = self._its_input.fileno(), self._its_output.fileno()

    async def connect(self, reader: asyncio.Protocol) -> asyncio.WriteTransport:
        """Call this once the bot has been given `stdin` and `stdout`."""
        loop = asyncio.get_running_loop()
        self._its_output.close()
        writing, _ = await loop.connect_write_pipe(asyncio.BaseProtocol, self._input)
        self._stack.callback(_abort, writing)
        reading, _ = await loop.connect_read_pipe(lambda: reader, self._output)
        self._stack.callback(reading.close)
        return writing

    def has_unread_input(self) -> bool:
        """Windows cannot tell, and says no."""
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
