"""The learners by name."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module

from simplerace_bots.method import Method
from simplerace_bots.weights import Weights
from simplerace_games.registry import built_in_games
from simplerace_protocol.errors import UserError


def all_methods() -> Iterator[tuple[str, Method]]:
    """List the learners, importing a game's only when their turn comes."""
    for game in built_in_games():
        if game.bots_module:
            yield from getattr(import_module(game.bots_module), "METHODS", {}).items()


@cache
def find_method(name: str) -> Method:
    if found := next((method for each, method in all_methods() if each == name), None):
        return found
    known = ", ".join(each for each, _ in all_methods())
    raise UserError("no_such_method", f"there is no method {name!r:.40}", f"choose from {known}")


def check_fit(file: Weights, game: str | None = None) -> None:
    method = find_method(file.method)
    policy, sizes = method.policy, {len(row) for row in (file.weights, *file.rivals)}
    if sizes not in ({policy.size}, {method.early_size}):
        raise UserError("bad_weights", f"its weights do not fit {file.method}", "train it again")
    if game and game != policy.game.name:
        raise UserError("wrong_game", f"it plays {policy.game.name}, not {game}", "name that game")
