"""The learners by name."""

from simplerace_bots import circuit, hockey, hockey_mirrored, race
from simplerace_bots.method import Method
from simplerace_bots.weights import Weights
from simplerace_errors import UserError

METHODS = race.METHODS | hockey.METHODS | hockey_mirrored.METHODS | circuit.METHODS


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise UserError(f"there is no method {name!r:.40}; choose from {', '.join(METHODS)}")
    return METHODS[name]


def check_fit(file: Weights, game: str | None = None) -> None:
    method = find_method(file.method)
    policy, sizes = method.policy, {len(row) for row in (file.weights, *file.rivals)}
    if sizes not in ({policy.size}, {method.early_size}):
        raise UserError(f"its weights do not fit {file.method}; train it again")
    if game and game != policy.game.name:
        raise UserError(f"it plays {policy.game.name}, not {game}; name that game")
