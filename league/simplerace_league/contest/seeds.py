"""The closing seed's hash, and the seeds that follow from it."""

import hashlib
from collections.abc import Sequence


def seed_hash(seed: int) -> str:
    """The commitment to a seed: SHA-256 of its text, as in `printf 0x1f | sha256sum`."""
    return hashlib.sha256(hex(seed).encode()).hexdigest()


def derived_seed(seed: int, purpose: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{seed:#x} {purpose}".encode()).digest()[:16])


def finals_seed(closing_seed: int, teams: Sequence[int]) -> int:
    purpose = "heats" if len(teams) == 1 else f"pairing {' '.join(map(str, teams))}"
    return derived_seed(closing_seed, purpose)


def attempt_seed(seed: int, earlier_attempts: int) -> int:
    """Derive an attempt's seed. A bot that comes back has seen how its unfinished trials begin."""
    # Stored replays depend on this text.
    return derived_seed(seed, f"sitting {earlier_attempts}") if earlier_attempts else seed
