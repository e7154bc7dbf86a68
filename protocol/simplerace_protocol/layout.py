"""A shortcut for one-lane frames, whose msgpack is the same bytes with other numbers between.

Filling and reading those gaps is much quicker than going through a map.
"""

from collections.abc import Sequence
from struct import Struct
from typing import Any

from simplerace_protocol.framing import Message

GROUPS = ("first_person", "third_person")
_FALSE, _TRUE = 0xC2, 0xC3
# For each kind of gap: msgpack's tag before it, and the bits of it that never change.
_GAPS = {"I": (b"\xce", bytes(4)), "d": (b"\xcb", bytes(8)), "B": (b"", b"\xfe")}


class FrameLayout:
    def __init__(self, example: Message) -> None:
        """Take the sensors' order, and which are flags, from an example of a `frame`."""
        import msgpack  # not at the top, as the SDK also runs in a browser, which lacks it

        pack = msgpack.Packer()
        ahead = pack.pack_map_header(5) + pack.pack("type") + pack.pack("frame")
        fields = [(ahead + pack.pack("tick"), "I"), (pack.pack("step"), "I")]
        ahead = b""
        for group in GROUPS:
            ahead += pack.pack(group) + pack.pack_map_header(len(example[group]))
            for name, value in example[group].items():
                fields.append((ahead + pack.pack(name), "B" if type(value) is bool else "d"))
                ahead = b""
        fixed, gaps = [key + _GAPS[gap][0] for key, gap in fields], [gap for _, gap in fields]
        size = sum(map(len, fixed)) + Struct(f">{''.join(gaps)}").size + len(ahead)
        fixed[0] = size.to_bytes(4) + fixed[0]
        pairs = list(zip(fixed, gaps, strict=True))

        self._flags = [at for at, gap in enumerate(gaps) if gap == "B"]
        self._parts: list[Any] = [*(part for each in fixed for part in (each, 0)), ahead]
        self._writer = Struct(f">{''.join(f'{len(key)}s{gap}' for key, gap in pairs)}{len(ahead)}s")
        self._reader = Struct(f">{''.join(f'{len(key)}x{gap}' for key, gap in pairs)}{len(ahead)}x")
        mask = b"".join(b"\xff" * len(key) + _GAPS[gap][1] for key, gap in pairs)
        self._mask = int.from_bytes(mask + b"\xff" * len(ahead))
        self._unchanging = int.from_bytes(self.pack(0, 0, [0.0] * (len(gaps) - 2)))

    def pack(self, tick: int, step: int, sensors: Sequence[float]) -> bytes:
        """The whole message, with its length."""
        parts = self._parts
        parts[1], parts[3], parts[5::2] = tick, step, sensors
        for at in self._flags:
            parts[2 * at + 1] = _TRUE if parts[2 * at + 1] else _FALSE
        return self._writer.pack(*parts)

    def unpack(self, data: bytes | bytearray) -> list[Any] | None:
        """Tick, step and sensors, or None unless the bytes are just one frame of this layout."""
        if len(data) != self._reader.size or int.from_bytes(data) & self._mask != self._unchanging:
            return None
        values = [*self._reader.unpack(data)]
        for at in self._flags:
            values[at] = 1.0 if values[at] == _TRUE else 0.0
        return values
