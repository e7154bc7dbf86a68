"""Bytes to messages and back, in both encodings. How the bytes arrive makes no difference."""

import json
from struct import Struct
from typing import Any

from simplerace_protocol import Fault

Message = dict[str, Any]

_LENGTH = Struct(">I")


class Msgpack:
    """A 4-byte big-endian length, then one map."""

    def __init__(self, limit: int) -> None:
        import msgpack  # not at the top, as the SDK also runs in a browser, which lacks it

        self.limit = limit
        self._unpack = msgpack.unpackb
        self.rows_limit = 0  # bytes allowed on top of `limit`, in `rows` alone
        self.notes_limit = 0  # and on top of both, in a message that has `notes`
        self._pack = msgpack.Packer(buf_size=1024).pack  # type: ignore[call-arg]

    def encode(self, message: Message) -> bytes:
        body: bytes = self._pack(message)
        return _LENGTH.pack(len(body)) + body

    def take(self, buffer: bytearray) -> Message | None:
        """Remove and return the first message, or None while it is incomplete."""
        if len(buffer) < 4:
            return None
        (size,) = _LENGTH.unpack_from(buffer)
        if size > self.limit + self.rows_limit + self.notes_limit:
            raise self._too_large(size)
        if len(buffer) < 4 + size:
            return None
        try:
            message = _typed(self._unpack(buffer[4 : 4 + size]))
        except (ValueError, TypeError):
            raise Fault(
                "bad_message",
                "a message was not valid msgpack, or nested too deeply",
                "send its length as 4 big-endian bytes, then exactly one map with string keys",
            ) from None
        del buffer[: 4 + size]
        if size > self.limit:
            rows = message.get("rows")
            rest = size - (min(len(rows), self.rows_limit) if isinstance(rows, bytes) else 0)
            if rest > self.limit + (self.notes_limit if "notes" in message else 0):
                raise self._too_large(size)
        return message

    def _too_large(self, size: int) -> Fault:
        return Fault(
            "too_large",
            f"a message of {size} bytes is over the limit of {self.limit}, not counting its rows "
            f"and {self.notes_limit} bytes of notes",
            "check that its length comes first, as 4 big-endian bytes",
        )


class JsonLines:
    """One JSON object a line."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.notes_limit = 0  # bytes allowed on top of `limit`, in a message that has `notes`

    def encode(self, message: Message) -> bytes:
        return json.dumps(message, separators=(",", ":")).encode() + b"\n"

    def take(self, buffer: bytearray) -> Message | None:
        if buffer[:1].isspace():
            buffer[:] = buffer.lstrip()
        most = self.limit + self.notes_limit
        end = buffer.find(b"\n", 0, most + 1)
        if end < 0:
            if len(buffer) > most:
                raise _no_newline(most)
            return None
        line = buffer[:end]
        del buffer[: end + 1]
        try:
            message = _typed(json.loads(line.decode()))
        except (ValueError, RecursionError):
            raise Fault(
                "bad_message",
                f"the line {bytes(line[:60])!r} is not valid JSON, or nested too deeply",
                "send one object a line, in UTF-8",
            ) from None
        if end > self.limit and "notes" not in message:
            raise _no_newline(self.limit)
        return message


def _no_newline(limit: int) -> Fault:
    return Fault(
        "too_large", f"there was no newline within {limit} bytes", "end each message with one"
    )


def codec_for(first_byte: int, limit: int) -> Msgpack | JsonLines | None:
    """The encoding that a client's first byte announces. None is text of some other protocol."""
    if first_byte == ord("{"):
        return JsonLines(limit)
    return None if 0x20 <= first_byte < 0x7F else Msgpack(limit)


def _typed(message: object) -> Message:
    if type(message) is dict and type(message.get("type")) is str:
        return message
    raise Fault("bad_message", 'a message must be a map with a "type", such as "hello" or "act"')
