"""A trial's randomness. It is a keyed hash, so what a bot has seen says nothing of the rest."""

import hashlib
import struct


def random_bytes(seed: int, trial: int, purpose: str, count: int) -> bytes:
    return hashlib.shake_256(f"{seed:x}/{trial}/{purpose}".encode()).digest(count)


def random_fractions(seed: int, trial: int, purpose: str, count: int) -> list[float]:
    """Numbers that are uniform in [0, 1)."""
    words = struct.unpack(f"<{count}I", random_bytes(seed, trial, purpose, 4 * count))
    return [word / 2**32 for word in words]
