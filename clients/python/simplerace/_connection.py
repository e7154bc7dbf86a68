"""A blocking connection to a server."""

import socket
from contextlib import suppress
from typing import Any

from simplerace_protocol import MAX_SERVER_BYTES, Fault
from simplerace_protocol.address import parse_address
from simplerace_protocol.framing import Message, Msgpack
from simplerace_protocol.layout import FrameLayout

CONNECT_SECONDS = 10
READ_BYTES = 256 * 1024


class SimpleraceError(Exception):
    """The server refused or ended the run, or was not there. `code` is the protocol's."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    def __str__(self) -> str:
        return f"{self.args[1]} ({self.code})"


class ServerConnection:
    def __init__(self, server: str) -> None:
        self._server = server
        self._codec = Msgpack(MAX_SERVER_BYTES)
        self._buffer, self._read_space = bytearray(), memoryview(bytearray(READ_BYTES))
        try:
            host, port, tls = parse_address(server)
            self._socket = socket.create_connection((host, port), CONNECT_SECONDS)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if tls:
                import ssl  # slow to import, and seldom needed

                context = ssl.create_default_context()
                self._socket = context.wrap_socket(self._socket, server_hostname=host)
        except (OSError, ValueError) as error:
            raise SimpleraceError(
                "closed",
                f"cannot connect to {server}: {error}. Start simplerace-server there, "
                "or let `simplerace score YOUR_BOT.py` start one",
            ) from None
        self._socket.settimeout(None)

    def close(self) -> None:
        self._socket.close()

    def send(self, message: Message) -> None:
        try:  # noqa: SIM105 (every step comes through here)
            self._socket.sendall(self._codec.encode(message))
        except OSError:
            pass  # the next read gives the server's reason

    def receive(self) -> Message:
        while not self._buffer or (message := self._take()) is None:
            self._read()
        return message

    def receive_laid_out(self, layout: FrameLayout) -> list[Any] | None:
        """The values of the next message if it is a frame of this layout. Else it stays unread."""
        if not self._buffer:
            self._read()
        if values := layout.unpack(self._buffer):
            self._buffer.clear()
        return values

    def _read(self) -> None:
        try:
            size = self._socket.recv_into(self._read_space)
        except OSError:
            size = 0
        if not size:
            raise SimpleraceError(
                "closed",
                f"{self._server} closed the connection before the run was done; "
                "if that server uses TLS, write tls:// before its address",
            )
        self._buffer += self._read_space[:size]

    def newest(self, frame: Message) -> Message:
        """Skip the frames that have arrived since this one, up to the end of its trial."""
        self._socket.setblocking(False)
        with suppress(OSError):
            while data := self._socket.recv(READ_BYTES):
                self._buffer += data
        self._socket.setblocking(True)
        while (later := self._take()) is not None:
            if later["type"] in ("end", "start", "done", "error"):
                self._buffer[:0] = self._codec.encode(later)
                break
            if later["type"] == "frame":
                frame = later
        return frame

    def _take(self) -> Message | None:
        try:
            return self._codec.take(self._buffer)
        except Fault:
            raise SimpleraceError(
                "bad_message", f"{self._server} is not a simplerace server's port for bots"
            ) from None
