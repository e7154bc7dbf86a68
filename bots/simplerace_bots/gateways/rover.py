"""A gateway for a client of the 2008 contest. Those keep their own time, so it keeps the pace."""

import select
import socket
import time
from contextlib import suppress

from simplerace import run
from simplerace_bots.gateways import main
from simplerace_games.rover import Action, Sensors, legacy
from simplerace_protocol.errors import UserError

FRAME_SECONDS = 0.0995  # a little short, so that a real-time match never waits for us
LISTEN_SECONDS = 0.07
NEXT_TRIAL_SECONDS = 20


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
            self._controls, self._partial = legacy.apply_commands(
                self._controls, self._partial + data
            )

    def tell(self, s: Sensors) -> None:
        self._listen(self._due)
        if s.running and s.time == 0:  # commands between runs have no effect
            self._controls = Action()
        first_message = b"" if self.has_begun else legacy.init_message(s)
        self._socket.sendall(first_message + legacy.messages(s, self._controls))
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
