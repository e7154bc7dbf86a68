"""What is remembered for a while, in bounded memory."""

import time
from collections.abc import Callable
from typing import Generic, TypeVar

from simplerace_web.middleware import Refusal

Value = TypeVar("Value")


class Expiring(Generic[Value]):
    """When it is full it refuses more, since to forget a nonce would let it be used again."""

    def __init__(self, what: str, most: int, seconds: float, now: Callable[[], float] = time.time):
        self._what, self._most, self._seconds, self._now = what, most, seconds, now
        self._kept: dict[str, tuple[float, Value]] = {}  # the oldest first

    def add(self, key: str, value: Value) -> None:
        while self._kept and self.get(oldest := next(iter(self._kept))) is None:
            del self._kept[oldest]
        if len(self._kept) >= self._most:
            raise Refusal(429, f"there are {self._most:,} recent {self._what}", "try again later")
        self._kept[key] = self._now() + self._seconds, value

    def get(self, key: str) -> Value | None:
        ends, value = self._kept.get(key, (0, None))
        return value if self._now() < ends else None

    def pop(self, key: str) -> Value | None:
        value = self.get(key)
        self._kept.pop(key, None)
        return value
