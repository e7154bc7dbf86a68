"""A hosted entry as one side of a match. Each of its starts has a sandbox of its own."""

from contextlib import AsyncExitStack
from dataclasses import replace

from simplerace_league.sandbox.bubblewrap import Host
from simplerace_league.sandbox.hosted_bot import HostedBot, HostFault, Source
from simplerace_protocol.messages import Done
from simplerace_server.launch.playing import Entrant
from simplerace_server.launch.verdicts import Failure, Moment
from simplerace_server.play.budget import Cap
from simplerace_server.play.match import Match, Player


class HostedEntrant(Entrant):
    def __init__(
        self, player: Player, source: Source, host: Host, cap: Cap, *, blames_host_for_kill: bool
    ) -> None:
        """Prepare a bot. `player` gives its name, and whether the match is played for it."""
        super().__init__(player)
        self._source, self._host, self._cap = source, host, cap
        self._blames_host_for_kill = blames_host_for_kill
        self._stack = AsyncExitStack()
        self._bot: HostedBot | None = None
        self._failed_bot: HostedBot | None = None

    def logs(self) -> tuple[str, str]:
        """The logs of the build and the run, from its first failure or else its last start."""
        bot = self._failed_bot or self._bot
        return bot.logs() if bot else ("", "")

    async def seat(self, match: Match) -> Player:
        self._bot = HostedBot(self._source, self._host, self._stack)
        player = await self._bot.seat(replace(match, cap=self._cap))
        player.name, player.is_entrant = self.player.name, self.player.is_entrant
        return player

    async def diagnose(self, moment: Moment | None) -> Failure:
        assert self._bot
        failure = await self._bot.diagnose(moment)
        if self._bot.was_killed and self._blames_host_for_kill:
            raise HostFault("something outside the league killed a bot")
        self._failed_bot = self._failed_bot or self._bot
        return failure

    async def finish(self, done: Done) -> None:
        assert self._bot
        await self._bot.finish(done.model_copy(update={"seed": None}))

    async def stop(self) -> None:
        await self._stack.aclose()
