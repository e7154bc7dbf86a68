"""The optional parts of the install."""

from importlib.util import find_spec
from typing import Literal

from simplerace_protocol.errors import UserError

Extra = Literal["fast", "web", "sheets", "train", "cluster", "lti"]

_PACKAGES: dict[Extra, list[str]] = {
    "fast": ["numba", "numpy"],
    "web": ["aiohttp", "jinja2"],
    "sheets": ["python_calamine"],
    "train": ["numba", "numpy", "matplotlib", "gymnasium", "pettingzoo"],
    "cluster": ["distributed"],
    "lti": ["aiohttp", "jinja2", "joserfc"],
}


def has_extra(extra: Extra) -> bool:
    return all(map(find_spec, _PACKAGES[extra]))


def missing_extra(extra: Extra, consequence: str) -> UserError:
    return UserError(
        "missing_extra",
        f"{consequence}, because the {extra} extra is not installed",
        # The newest numba has no wheel for an Intel Mac.
        f"run pip install {' '.join(_PACKAGES[extra])} --prefer-binary",
    )


def require_extra(extra: Extra, consequence: str) -> None:
    if not has_extra(extra):
        raise missing_extra(extra, consequence)
