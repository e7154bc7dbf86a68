"""`legacy:PORT`: an ordinary bot that asks a client of the 2007 text protocol what to do."""

import select
import socket
import sys

from simplerace import Action, Sensors, run
from simplerace_games.simplerace import legacy
from simplerace_protocol.address import Address, parse_address

MAX_LINE_BYTES = 256
FIRST_ANSWER_SECONDS = 1
SECOND_ANSWER_SECONDS = 0.4


def address_of(bot: str) -> Address:
    where = bot.removeprefix("legacy:")
    try:
        if 0 < int(where.rpartition(":")[2]) < 65536:
            return parse_address(where if ":" in where else f"127.0.0.1:{where}")
    except ValueError:
        pass
    raise ValueError(f"{bot!r:.60} names no port; write legacy:6524, or legacy:0.0.0.0:6524")


class Client:
    """The stock Java client answers `reset` too, and others don't. Only waiting tells which."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket, self._buffer = connection, b""
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(legacy.RESET)
        self._is_fresh = True
        self._answers_reset: bool | None = None
        if self._says_more_within(FIRST_ANSWER_SECONDS):
            self._answers_reset = bool(self._line())

    def reset(self) -> None:
        if not self._is_fresh:
            self._socket.sendall(legacy.RESET)
            if self._answers_reset:
                self._line()

    def ask(self, s: Sensors) -> Action:
        self._is_fresh = False
        self._socket.sendall(legacy.data_line(s))
        line = self._line()
        if self._answers_reset is None:  # it may only have been slow to start
            self._answers_reset = self._says_more_within(SECOND_ANSWER_SECONDS)
            if self._answers_reset:
                line = self._line()
        if self._buffer.strip():
            raise ValueError("the client sent more lines than it was asked for; send one a step")
        return legacy.parse_command(line)

    def _says_more_within(self, seconds: float) -> bool:
        return bool(self._buffer or select.select([self._socket], [], [], seconds)[0])

    def _line(self) -> bytes:
        while b"\n" not in self._buffer and len(self._buffer) < MAX_LINE_BYTES:
            if not (data := self._socket.recv(MAX_LINE_BYTES)):
                raise ValueError("the client closed its connection")
            self._buffer += data
        line, newline, self._buffer = self._buffer.partition(b"\n")
        return line + newline


def main(bot: str) -> None:
    host, port, _ = address_of(bot)
    with socket.create_server((host, port)) as listener:
        connection, _ = listener.accept()
    with connection:
        client = Client(connection)

        class Gateway:
            def __init__(self) -> None:
                client.reset()

            def act(self, s: Sensors) -> Action:
                return client.ask(s)

        run(Gateway, name=bot, lanes=1)


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except (ValueError, OSError) as error:
        sys.exit(f"{sys.argv[1]}: {error}")
