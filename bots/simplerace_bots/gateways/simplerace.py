"""A gateway for a client of the 2007 text protocol."""

import select
import socket

from simplerace import Action, Sensors, run
from simplerace_bots.gateways import main
from simplerace_games.simplerace import legacy
from simplerace_protocol.errors import UserError

MAX_LINE_BYTES = 256
FIRST_ANSWER_SECONDS = 1
SECOND_ANSWER_SECONDS = 0.4


class Client:
    """The connection to a client.

    The stock Java client answers `reset` too, and others don't. Only waiting tells which.
    """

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
            raise UserError(
                "bad_client_message",
                "the client sent more lines than it was asked for",
                "send one a step",
            )
        return legacy.parse_command(line)

    def _says_more_within(self, seconds: float) -> bool:
        return bool(self._buffer or select.select([self._socket], [], [], seconds)[0])

    def _line(self) -> bytes:
        while b"\n" not in self._buffer and len(self._buffer) < MAX_LINE_BYTES:
            if not (data := self._socket.recv(MAX_LINE_BYTES)):
                raise ConnectionError("the client closed its connection")
            self._buffer += data
        line, newline, self._buffer = self._buffer.partition(b"\n")
        return line + newline


def serve(name: str, listener: socket.socket) -> None:
    with listener:
        connection, _ = listener.accept()
    with connection:
        client = Client(connection)

        class Gateway:
            def __init__(self) -> None:
                client.reset()

            def act(self, s: Sensors) -> Action:
                return client.ask(s)

        run(Gateway, name=name, lanes=1)


if __name__ == "__main__":
    main(serve)
