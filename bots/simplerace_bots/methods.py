"""The learners by name."""

from simplerace_bots import race
from simplerace_bots.method import Method
from simplerace_bots.weights import Weights

METHODS = {**race.METHODS}


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise ValueError(f"there is no method {name!r:.40}; choose from {', '.join(METHODS)}")
    return METHODS[name]


def check_fit(file: Weights) -> None:
    if {len(row) for row in (file.weights, *file.rivals)} != {find_method(file.method).policy.size}:
        raise ValueError(f"its weights do not fit {file.method}; train it again")
