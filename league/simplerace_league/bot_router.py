"""Hands each bot that connects to a server to the league of its token."""

import asyncio
import logging
from collections.abc import Mapping
from weakref import WeakKeyDictionary

from simplerace_league.league_names import TOP, path_of
from simplerace_league.service import Service
from simplerace_league.store.database import StorageError
from simplerace_protocol import Fault
from simplerace_server.connection import Connection

log = logging.getLogger(__name__)

STORING_SECONDS = 1  # for the trials that connected bots had finished when their league closed


class BotRouter:
    def __init__(self, services: Mapping[str, Service]) -> None:
        """`services` holds the leagues that are open at each moment, by their names."""
        self._services = services
        # The bots with a league's token, and when the league has done with each.
        self._bots = WeakKeyDictionary[Connection, asyncio.Future[None]]()

    async def _name_for(self, token: str) -> str | None:
        """Find the league in which this is a team's token."""

        async def ask(name: str, service: Service) -> str | None:
            return name if await service.connected_teams.knows(token) else None

        asked = [asyncio.create_task(ask(*each)) for each in self._services.items()]
        trouble = None
        try:
            for answer in asyncio.as_completed(asked):
                try:
                    if name := await answer:
                        return name
                except StorageError as error:  # which must not keep other leagues' teams out
                    trouble = error
            if trouble:
                raise Fault("busy", "a league's database cannot be read now", "tell the organiser")
            return None
        finally:
            for each in asked:
                each.cancel()

    async def knows(self, token: str) -> bool:
        return await self._name_for(token) is not None

    async def serve(self, connection: Connection) -> bool:
        """Hand a bot to the league of its token. With none, it means the league at the top."""
        token = connection.hello.token
        name = await self._name_for(token) if token else TOP
        if name is None or name not in self._services:
            if token:
                raise _no_longer_served()
            return False
        connection.league_path = path_of(name) if token else None
        served = self._bots[connection] = asyncio.get_running_loop().create_future()
        try:
            return await self._services[name].connected_teams.serve(connection)
        except StorageError as error:
            log.error("The league %s failed a bot: %s", name, error)
            raise Fault("busy", "the league cannot store that now", "tell the organiser") from None
        finally:
            served.set_result(None)

    async def dismiss(self, name: str) -> None:
        """End the connections of a league's bots."""
        path = path_of(name)
        bots = {bot: served for bot, served in self._bots.items() if bot.league_path == path}
        for bot in bots:
            bot.finish(_no_longer_served())
        if bots:
            await asyncio.wait(bots.values(), timeout=STORING_SECONDS)


def _no_longer_served() -> Fault:
    return Fault("shutdown", "the server no longer runs this league", "ask the organiser")
