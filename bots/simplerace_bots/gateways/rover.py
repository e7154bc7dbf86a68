"""A gateway for a client of the 2008 contest. Those keep their own time, so it keeps the pace."""

import select
import socket
import time
from contextlib import suppress

from simplerace import run
from simplerace_bots.gateways import main
from simplerace_games.rover import Action, Sensors
from simplerace_games.rover.rows import CRATER, HOME, MARTIAN, Thing
from simplerace_protocol.errors import UserError

FRAME_SECONDS = 0.0995  # a little short, so that a real-time match never waits for us
LISTEN_SECONDS = 0.07
NEXT_TRIAL_SECONDS = 20


_PEDALS, _STEERINGS = {b"": 0, b"a": 1, b"b": -1}, {b"": 0, b"l": 1, b"r": -1}
_COMMANDS = {p + s: (_PEDALS[p], _STEERINGS[s]) for p in _PEDALS for s in _STEERINGS}
_ENDINGS = {HOME: "S", MARTIAN: "K", CRATER: "C"}


def init_message(s: Sensors) -> bytes:
    return (
        f"I {s.size:.3f} {s.size:.3f} {s.time_limit:.0f} {s.rear_view:.3f} {s.front_view:.3f} "
        f"{s.max_speed:.3f} {s.soft_turn:.1f} {s.hard_turn:.1f} ;"
    ).encode()


def _described(t: Thing) -> str:
    rest = f"{t.heading:.1f} {t.speed:.3f}" if t.kind == "martian" else f"{t.radius:.3f}"
    return f"{t.kind[0]} {t.x:.3f} {t.y:.3f} {rest} "


def messages(s: Sensors, controls: Action) -> bytes:
    """All that happened since the frame before."""
    state = "b-a"[int(controls.pedal) + 1] + "Rr-lL"[int(controls.steering) + 2]
    seen = "".join(map(_described, s.objects))

    def telemetry(time: float, x: float, y: float, heading: float, speed: float) -> str:
        return f"T {time:.0f} {state} {x:.3f} {y:.3f} {heading:.1f} {speed:.3f} {seen};"

    text = ""
    if s.bounce_time >= 0:
        text += f"B {s.bounce_time:.0f} ;"
        text += telemetry(s.bounce_time, s.bounce_x, s.bounce_y, s.bounce_heading, s.bounce_speed)
    if s.running:
        text += telemetry(s.time, s.x, s.y, s.heading, s.speed)
    if s.outcome in _ENDINGS:
        text += f"{_ENDINGS[int(s.outcome)]} {s.time:.0f} ;"
    if s.outcome:
        text += f"E {s.time:.0f} {s.run_score:.0f} ;"
    return text.encode()


def apply_commands(controls: Action, stream: bytes) -> tuple[Action, bytes]:
    """The controls after its whole commands, and what is left. An illegal command does nothing."""
    *commands, rest = stream.split(b";")
    pedal, steering = controls
    for command in commands:
        press, turn = _COMMANDS.get(command, (0, 0))
        pedal, steering = min(max(pedal + press, -1), 1), min(max(steering + turn, -2), 2)
    return Action(pedal, steering), rest[:3]  # any longer is illegal whatever follows


class Client:
    """One connection, which is one trial."""

    def __init__(self, listener: socket.socket) -> None:
        try:
            self._socket, _ = listener.accept()
        except TimeoutError:
            raise UserError(
                "silent_client", "no client came for the next trial", "start one for each"
            ) from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.settimeout(NEXT_TRIAL_SECONDS)
        self._controls, self._partial = Action(), b""
        self._due = 0.0
        self.has_begun = False

    def _listen(self, until: float) -> None:
        while (left := until - time.monotonic()) > 0 and select.select(
            [self._socket], [], [], left
        )[0]:
            if not (data := self._socket.recv(4096)):
                raise ConnectionError("the client closed its connection before the last run ended")
            self._controls, self._partial = apply_commands(self._controls, self._partial + data)

    def tell(self, s: Sensors) -> None:
        self._listen(self._due)
        if s.running and s.time == 0:  # commands between runs have no effect
            self._controls = Action()
        first_message = b"" if self.has_begun else init_message(s)
        self._socket.sendall(first_message + messages(s, self._controls))
        self.has_begun = True
        self._due = max(self._due, time.monotonic() - 0.005) + FRAME_SECONDS

    def answer(self) -> Action:
        self._listen(self._due - FRAME_SECONDS + LISTEN_SECONDS)
        return self._controls

    def close(self) -> None:
        """Close after reading all input, or a reset could keep the client from the end."""
        with self._socket, suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
            self._listen(time.monotonic() + 0.5)


def serve(name: str, listener: socket.socket) -> None:
    client = Client(listener)
    listener.settimeout(NEXT_TRIAL_SECONDS)

    class Gateway:
        def __init__(self) -> None:
            nonlocal client
            if client.has_begun:
                client.close()
                client = Client(listener)

        def act(self, s: Sensors) -> Action:
            client.tell(s)
            return client.answer() if s.running else Action()

    try:
        run(Gateway, name=name, lanes=1)
    finally:
        client.close()


if __name__ == "__main__":
    main(serve)
