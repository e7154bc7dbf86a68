"""What this machine offers."""

import os
from pathlib import Path


def cores() -> int:
    """Count the cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cache_folder() -> Path:
    cache = os.environ.get("SIMPLERACE_CACHE") or "~/.cache/simplerace"
    return Path(os.path.expanduser(cache))  # noqa: PTH111, as Path raises without a home
