"""A trial's randomness. It is a keyed hash, so what a bot has seen says nothing of the rest."""

import hashlib
import struct

WORD_RANGE = 2**32


def random_bytes(seed: int, trial: int, purpose: str, count: int) -> bytes:
    return hashlib.shake_256(f"{seed:x}/{trial}/{purpose}".encode()).digest(count)


def random_words(seed: int, trial: int, purpose: str, count: int) -> tuple[int, ...]:
    """Whole numbers that are uniform below WORD_RANGE."""
    return struct.unpack(f"<{count}I", random_bytes(seed, trial, purpose, 4 * count))


def random_fractions(seed: int, trial: int, purpose: str, count: int) -> list[float]:
    """Numbers that are uniform in [0, 1)."""
    return [word / WORD_RANGE for word in random_words(seed, trial, purpose, count)]
