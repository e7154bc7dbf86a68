"""The games: rules, sensors and house bots. Nothing here does I/O or reads a clock."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from simplerace_errors import UserError
from simplerace_games.game import Game

DEFAULT_GAME = "simplerace"
_NAMES = (DEFAULT_GAME, "hockey", "circuit", "rover")  # each is also its package's name


class _Games(Mapping[str, Game]):
    """A game is imported when it is first looked up, so that a bot starts quickly."""

    def __getitem__(self, name: str) -> Game:
        if name not in _NAMES:
            raise KeyError(name)
        game: Game = import_module(f"{__name__}.{name}").GAME
        return game

    def __iter__(self) -> Iterator[str]:
        return iter(_NAMES)

    def __len__(self) -> int:
        return len(_NAMES)


GAMES = _Games()


def find_game(name: str) -> Game:
    if name not in GAMES:
        raise UserError(f"there is no game {name!r:.40}; choose from {', '.join(GAMES)}")
    return GAMES[name]
