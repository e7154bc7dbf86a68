"""A bot in the server's own match loop, in this process."""

from collections.abc import Coroutine
from typing import Any, TypeVar

from simplerace._bots import LaneBots
from simplerace._connection import SimpleraceError
from simplerace_games.game import Rows
from simplerace_protocol import Fault
from simplerace_server.play.frames import frames_of
from simplerace_server.play.match import Match, Player

Result = TypeVar("Result")


class LocalBot(Player):
    """The SDK's bots, given the messages that a connection would bring them."""

    def __init__(self, bots: LaneBots, match: Match) -> None:
        super().__init__("bot")
        self._bots, self._match, self._frames = bots, match, frames_of(match.game.name)

    def start(self, trials: range, seat: int, sensors: Rows, actions: Rows) -> None:
        self._count, self._sensors, self._actions = len(trials), sensors, actions
        public = self._match.game.public_rules(self._match.rules)
        lanes = {"trial": trials[0], "lanes": len(trials), "notes": [*self.notes.of_lane]}
        self._bots.start({**lanes, "seat": seat, **public})

    def ask(self, step: int) -> None:
        reply = self._bots.answer(self._frames.frame(step, step, self._sensors))
        if "notes" in reply:
            self.notes.take(step, reply["notes"])
        try:
            self._actions[:] = self._frames.actions(reply, self._count)
        except Fault as fault:
            raise SimpleraceError(fault.code, fault.message) from None

    def keep_unsent_notes(self, step: int) -> None:
        """Keep the notes of a step in which the bot raised an error."""
        self.notes.take(step, self._bots.unsent_notes())


def finish(match: Coroutine[Any, Any, Result]) -> Result:
    """Run a match with no event loop, as local players never wait. It works in a notebook."""
    try:
        while True:
            match.send(None)
    except StopIteration as ended:
        return ended.value  # type: ignore[no-any-return]
