"""The optional parts of the install."""

from importlib.util import find_spec

_PACKAGES = {
    "fast": ["numba", "numpy"],
    "train": ["numba", "numpy", "matplotlib", "gymnasium", "pettingzoo"],
    "web": ["aiohttp", "jinja2"],
}


def missing(extra: str) -> str | None:
    """What to install, unless it is there."""
    if all(map(find_spec, _PACKAGES[extra])):
        return None
    return f"the {extra} extra is not installed: pip install {' '.join(_PACKAGES[extra])}"
