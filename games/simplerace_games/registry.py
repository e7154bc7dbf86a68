"""The installed games. Each, built-in or not, is an entry point that names a `Game`."""

import traceback
from collections.abc import Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from simplerace_games.game import Game
from simplerace_protocol.errors import UserError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

DEFAULT_GAME = "simplerace"
GROUP = "simplerace.games"


@cache
def entry_points() -> "dict[str, list[EntryPoint]]":
    """List the games by name: the default, the other built-in ones, and then the plug-ins."""
    from importlib import metadata  # slow to import, and most bots never need it

    found: dict[str, list[EntryPoint]] = {}
    for each in sorted(
        metadata.entry_points(group=GROUP),
        key=lambda each: (each.name != DEFAULT_GAME, not is_ours(each), each.name),
    ):
        found.setdefault(each.name, []).append(each)
    return found


def is_ours(entry: "EntryPoint") -> bool:
    return entry.value.startswith(f"{__package__}.")


def built_in_games() -> Iterator[Game]:
    """List the built-in games, importing each only when its turn comes."""
    return (each.load() for same in entry_points().values() for each in same if is_ours(each))


@cache
def package_of(entry: "EntryPoint") -> str:
    return entry.dist.name if entry.dist else entry.module


@cache
def _load(name: str) -> Game | str:
    """The game, or why it cannot be used."""
    entry, *others = entry_points()[name]
    if others:
        packages = " and ".join(each.dist.name for each in (entry, *others) if each.dist)
        return f"the packages {packages} each have a game {name!r:.40}; uninstall one of them"
    try:
        game = entry.load()
    except (Exception, SystemExit) as error:
        problem = describe_error(error)
    else:
        if isinstance(game, Game) and game.name == name:
            return game
        problem = f"its entry point must name what make_game(name={name!r:.40}, …) returns"
    return (
        f"the game {name!r:.40} in the package {package_of(entry)} does not load: {problem}. "
        "Correct that package, or uninstall it"
    )


def describe_error(error: BaseException) -> str:
    """One line, with the last place in a plug-in's own code."""
    kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
    text = " ".join(f"{kind}{error}".split())[:400]
    for frame, line in reversed([*traceback.walk_tb(error.__traceback__)]):
        if not frame.f_globals.get("__name__", "").startswith(("simplerace", "importlib")):
            return f"{text} ({frame.f_code.co_filename}, line {line})"
    return text


class _Games(Mapping[str, Game]):
    """The games by name. Each is imported when first looked up, and a broken one is refused."""

    def __getitem__(self, name: str) -> Game:
        if name not in self:
            raise KeyError(name)
        if isinstance(game := _load(name), str):
            raise UserError("broken_game", game)
        return game

    def __contains__(self, name: object) -> bool:
        return name in entry_points()

    def __iter__(self) -> Iterator[str]:
        return iter(entry_points())

    def __len__(self) -> int:
        return len(entry_points())


GAMES = _Games()


def find_game(name: str) -> Game:
    if name not in GAMES:
        raise UserError(
            "no_such_game",
            f"there is no game {name!r:.40}",
            f"choose from {', '.join(GAMES)}, or install the package that has it",
        )
    return GAMES[name]


class Origin(NamedTuple):
    """What a league, a job or a replay records of its game."""

    game: str
    package: str | None  # None for a built-in game
    rules_version: int | None = None  # None if any will do

    @classmethod
    def of(cls, game: Game) -> "Origin":
        entries = entry_points().get(game.name, [])
        package = next((package_of(each) for each in entries if not is_ours(each)), None)
        return cls(game.name, package, game.rules_version)

    def find(self) -> Game:
        """Find the game, or say what to install. The subject of that error is "it"."""
        if self.package and self.game not in GAMES:
            raise UserError(
                "missing_game",
                f"it needs the game {self.game!r:.40}, which is not installed",
                f"get the package {self.package!r:.80} from its author, and install it with pip",
            )
        game = find_game(self.game)
        if self.rules_version in (None, game.rules_version):
            return game
        if not self.package:
            raise UserError(
                "other_rules_version",
                f"it has version {self.rules_version} of the rules, and this simplerace has "
                f"{game.rules_version}",
                "update to open it",
            )
        raise UserError(
            "other_rules_version",
            f"it needs version {self.rules_version} of the rules of {game.name}, and version "
            f"{game.rules_version} is installed",
            f"install the release of the package {self.package!r:.80} that has those rules",
        )
