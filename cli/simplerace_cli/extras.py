"""The optional parts of the install."""

import logging
from importlib.util import find_spec

from simplerace_protocol.errors import UserError

log = logging.getLogger(__name__)

_PACKAGES = {
    "train": ["numba", "numpy", "matplotlib", "gymnasium", "pettingzoo"],
    "web": ["aiohttp", "jinja2"],
}


def require(extra: str, consequence: str) -> None:
    """Raises a UserError that begins with `consequence`, unless the extra is installed."""
    if not all(map(find_spec, _PACKAGES[extra])):
        raise UserError(
            f"{consequence}, because the {extra} extra is not installed: "
            f"pip install {' '.join(_PACKAGES[extra])}"
        )


def is_installed(extra: str, consequence: str, *, required: bool) -> bool:
    """If it is missing, that is a warning, or an error if the user asked for what it gives."""
    try:
        require(extra, consequence)
    except UserError as error:
        if required:
            raise
        log.warning("%s", error)
        return False
    return True
