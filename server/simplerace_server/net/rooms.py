"""Two bots that name one room race each other. Each league has its own rooms."""

import asyncio
from typing import Any, NamedTuple

from simplerace_games.game import Game
from simplerace_protocol import Fault
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import Play
from simplerace_server.connection import Connection
from simplerace_server.play.practice import Plan, plan

WAIT_MINUTES = 10


class _Waiter(NamedTuple):
    connection: Connection
    game: Game
    met: "asyncio.Future[object]"


def _key(room: str, connection: Connection) -> tuple[str, str]:
    """Bots without a token share the rooms of the league at the top, whose path is empty."""
    return connection.league_path or "", room


class Rooms:
    def __init__(self) -> None:
        self._waiting: dict[tuple[str, str], _Waiter] = {}

    async def meet(
        self, room: str, connection: Connection, game: Game
    ) -> tuple[Plan, list[Connection]] | None:
        """Pair two bots. The second to come gets the match to run, and the first gets None."""
        first = self._waiting.get(_key(room, connection))
        if first is None or first.connection.ended.done():
            await self._wait(room, connection, game)
            return None
        if first.game is not game:
            raise UserError(
                "room_mismatch",
                f"room {room!r} is playing {first.game.name}",
                "choose another name",
            )
        hellos = first.connection.hello, connection.hello
        request = agree(hellos[0].play, hellos[1].play)
        planned = plan(game, request, [hello.name for hello in hellos])
        del self._waiting[_key(room, connection)]
        first.met.set_result(None)
        return planned, [first.connection, connection]

    async def _wait(self, room: str, connection: Connection, game: Game) -> None:
        waiter = _Waiter(connection, game, asyncio.get_running_loop().create_future())
        self._waiting[_key(room, connection)] = waiter
        try:
            reason = f"waiting for another bot to join room {room!r}"
            if not await connection.wait_for(waiter.met, reason, 60 * WAIT_MINUTES):
                raise Fault(
                    "timeout",
                    f"nobody joined room {room!r} within {WAIT_MINUTES} minutes",
                    "check its spelling, and that you both have a token of one league, or none",
                )
        finally:
            if self._waiting.get(_key(room, connection)) is waiter:
                del self._waiting[_key(room, connection)]


def agree(first: Play, second: Play) -> Play:
    """The settings that either gave. A seed counts only if both gave it, or one would know it."""
    given = [each.model_dump(exclude_unset=True, exclude={"seed"}) for each in (first, second)]
    rules = _merge(*(each.pop("rules", {}) for each in given))
    both_gave_a_seed = first.seed is not None and second.seed is not None
    if both_gave_a_seed and first.seed != second.seed:
        raise UserError(
            "room_mismatch", "the bot in this room gave another seed", "give the same one, or none"
        )
    seed = first.seed if both_gave_a_seed else None
    return Play.parse({**_merge(*given), "rules": rules, "seed": seed})


def _merge(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    merged = {key: value for key, value in first.items() if value is not None}
    for key, value in second.items():
        if value is not None and merged.setdefault(key, value) != value:
            raise UserError(
                "room_mismatch",
                f"{key} is {value!r}, but the bot in this room asked for {merged[key]!r}",
                "ask for the same, or leave it out",
            )
    return merged
