"""A gateway for a client of the 2007 text protocol."""

import select
import socket

from simplerace import Action, Sensors, run
from simplerace_bots.gateways import main
from simplerace_protocol.errors import UserError

MAX_LINE_BYTES = 256
FIRST_ANSWER_SECONDS = 1
SECOND_ANSWER_SECONDS = 0.4


RESET = b"reset\n"

_COMMANDS = {
    str(command).encode(): Action(command // 3 - 1, command % 3 - 1) for command in range(9)
}


def data_line(s: Sensors) -> bytes:
    numbers = (
        *(s.speed, s.angle_to_waypoint, s.distance_to_waypoint),
        *(s.angle_to_next_waypoint, s.distance_to_next_waypoint),
        *(s.angle_to_opponent, s.distance_to_opponent),
        *(s.x, s.y, s.vx, s.vy, s.heading),
        *(s.opponent_x, s.opponent_y, s.opponent_vx, s.opponent_vy, s.opponent_heading),
        *(s.waypoint_x, s.waypoint_y, s.next_waypoint_x, s.next_waypoint_y),
    )
    words = ["data", "true" if s.opponent_present else "false", *map(repr, numbers)]
    return f"{' '.join(words)} \n".encode()


def parse_command(line: bytes) -> Action:
    if line.strip() not in _COMMANDS:
        raise UserError(
            "bad_client_message",
            f"the client sent {line[:40]!r}",
            "send a line with one digit, 0 to 8",
        )
    return _COMMANDS[line.strip()]


class Client:
    """The connection to a client.

    The stock Java client answers `reset` too, and others don't. Only waiting tells which.
    """

    def __init__(self, connection: socket.socket) -> None:
        self._socket, self._buffer = connection, b""
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(RESET)
        self._is_fresh = True
        self._answers_reset: bool | None = None
        if self._says_more_within(FIRST_ANSWER_SECONDS):
            self._answers_reset = bool(self._line())

    def reset(self) -> None:
        if not self._is_fresh:
            self._socket.sendall(RESET)
            if self._answers_reset:
                self._line()

    def ask(self, s: Sensors) -> Action:
        self._is_fresh = False
        self._socket.sendall(data_line(s))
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
        return parse_command(line)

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
