"""A trial's randomness. It is a keyed hash, so what a bot has seen says nothing of the rest."""

import hashlib
import sys
from array import array
from collections.abc import Iterable

WORD_RANGE = 2**32


def random_bytes(seed: int, trial: int, purpose: str, count: int) -> bytes:
    return hashlib.shake_256(f"{seed:x}/{trial}/{purpose}".encode()).digest(count)


def random_words(trials: Iterable[tuple[int, int]], purpose: str, count: int) -> "array[int]":
    """For each seed and trial in turn, `count` whole numbers that are uniform below WORD_RANGE."""
    words = array("I", b"".join([random_bytes(*each, purpose, 4 * count) for each in trials]))
    if sys.byteorder == "big":
        words.byteswap()
    return words


def random_fractions(seed: int, trial: int, purpose: str, count: int) -> list[float]:
    """Numbers that are uniform in [0, 1)."""
    return [word / WORD_RANGE for word in random_words([(seed, trial)], purpose, count)]
