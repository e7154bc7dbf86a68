"""The leagues that one server runs. Each is a folder, and is known by that folder's name."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from pathlib import Path

from simplerace_league.service import Service
from simplerace_league.settings import host
from simplerace_league.settings.text import Keys
from simplerace_league.store.database import StorageError
from simplerace_league.store.folder import DATABASE, League
from simplerace_protocol import Fault
from simplerace_protocol.errors import UserError
from simplerace_server.connection import Connection

log = logging.getLogger(__name__)

MAX_LEAGUES = 200
SCAN_SECONDS = 5
TOP = "league"  # the league in this folder has its pages at the top, and not under its name
# The first parts of the server's own addresses.
RESERVED = {
    *("admin", "api", "drive", "editor", "health", "leagues", "libraries", "lti", "manual"),
    *("parts", "sign-in", "sign-out", "sign-up", "sockets", "staff", "starters", "static"),
    *("team", "watch", "wheels"),
}

Start = Callable[[Path], AbstractAsyncContextManager[Service]]
# Work that lasts as long as a league is open, such as its pages. It takes the league's name.
Attachment = Callable[[str, Service], AbstractAsyncContextManager[object]]


def check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
        raise UserError(
            "bad_name",
            f"{name!r:.60} cannot be a part of a league's address",
            "use up to 40 small letters, digits and hyphens, such as ai-2027",
            field="name",
        )
    if name in RESERVED:
        cause = f"the server uses the address /{name} itself"
        raise UserError("bad_name", cause, "choose another name", field="name")


def path_of(name: str) -> str:
    """Where a league's pages are, with no slash at the end."""
    return "" if name == TOP else f"/{name}"


class Department:
    """A league that cannot be opened is listed in `broken`, and the others go on."""

    def __init__(self, start: Start, folder: Path | None = None) -> None:
        """Without a `folder`, it has only the leagues that are added to it."""
        self.folder = folder
        self.services: dict[str, Service] = {}
        self.broken: dict[str, str] = {}  # with the reason
        # What server.toml sets, why it cannot be read now, and the leagues that did not take it.
        self.host_values: Keys = host.read_host_settings(folder) if folder else {}
        self.host_problem: str | None = None
        self.outdated: dict[str, str] = {}
        self._start = start
        self._stacks: dict[str, AsyncExitStack] = {}
        self._attached: dict[Attachment, dict[str, AsyncExitStack]] = {}
        self._changing = asyncio.Lock()

    def titles(self) -> dict[str, str]:
        """List the titles of the open leagues by their paths."""
        return {path_of(name): e.league.settings.name for name, e in sorted(self.services.items())}

    async def set_host_settings(self, values: Keys) -> None:
        """Store what runs on the host, and give it to every open league."""
        assert self.folder
        async with self._changing:
            await asyncio.to_thread(host.save_host_settings, self.folder, values)
            await self._follow_host_settings(self.folder)

    async def add(self, name: str, folder: Path) -> Service:
        """Open a league, or raise why it cannot be opened."""
        async with self._changing:
            if name not in self.services:
                await self._open(name, folder)
            return self.services[name]

    async def remove(self, name: str, then: Callable[[], object] = lambda: None) -> None:
        """Close a league. `then` runs on a thread, before a scan could open it again."""
        async with self._changing:
            await self._close(name)
            self.broken.pop(name, None)
            await asyncio.to_thread(then)

    async def close(self) -> None:
        async with self._changing:
            await asyncio.gather(*map(self._close, [*self.services]))

    async def scan(self) -> None:
        """Open the leagues that are new in the folder, and close those that have left it."""
        if self.folder is None:
            return
        async with self._changing:
            found = await asyncio.to_thread(_league_names, self.folder)
            for name in self.services.keys() - found:
                await self._close(name)
            await self._follow_host_settings(self.folder)
            before, self.broken = self.broken, {}
            for name in (each for each in found if each not in self.services):
                try:
                    await self._open(name, self.folder / name)
                except Exception as error:
                    self.broken[name] = str(error)
                    if before.get(name) != str(error):
                        is_a_bug = not isinstance(error, UserError | OSError)
                        log.error("The league %s is not served: %s", name, error, exc_info=is_a_bug)

    async def keep_scanning(self) -> None:
        while True:
            await asyncio.sleep(SCAN_SECONDS)
            try:
                await self.scan()
            except OSError as error:
                log.error("The folder of the leagues cannot be read: %s", error)

    @asynccontextmanager
    async def attaching(self, attachment: Attachment) -> AsyncIterator[None]:
        """Give this to every league that is open now, or is opened before the block ends."""
        stacks = self._attached[attachment] = {}
        try:
            async with self._changing:
                for name in self.services.keys() - stacks.keys():
                    await self._attach(attachment, name)
            yield
        finally:
            del self._attached[attachment]
            await asyncio.gather(*(each.aclose() for each in stacks.values()))

    async def name_for(self, token: str) -> str | None:
        """Find the league in which this is a team's token."""

        async def ask(name: str, service: Service) -> str | None:
            return name if await service.connected_teams.knows(token) else None

        asked = [asyncio.create_task(ask(*each)) for each in self.services.items()]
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
        return await self.name_for(token) is not None

    async def serve(self, connection: Connection) -> bool:
        """Hand a bot to the league of its token. With none, it means the league at the top."""
        token = connection.hello.token
        service = self.services.get((await self.name_for(token) if token else TOP) or "")
        return await service.connected_teams.serve(connection) if service else False

    async def _open(self, name: str, folder: Path) -> None:
        check_name(name)
        if len(self.services) >= MAX_LEAGUES:
            raise UserError("too_many", f"a server runs {MAX_LEAGUES} leagues", "archive one")
        async with AsyncExitStack() as stack:
            service = await stack.enter_async_context(self._start(folder))
            self._refuse_a_copy(service.league)
            if self.folder:
                await service.change(host.apply_host_settings, self.host_values)
            else:
                await service.change(host.release_host_settings)
            self.services[name], self._stacks[name] = service, stack.pop_all()
        try:
            for attachment in [*self._attached]:
                await self._attach(attachment, name)
        except BaseException:
            await self._close(name)
            raise

    async def _follow_host_settings(self, folder: Path) -> None:
        """Pass on a change of server.toml. A league that cannot take it is tried again later."""
        before = self.host_values
        try:
            self.host_values = await asyncio.to_thread(host.read_host_settings, folder)
            self.host_problem = None
        except (UserError, OSError) as error:
            if self.host_problem != str(error):
                log.error("The leagues keep their settings: %s", error)
            self.host_problem = str(error)
        outdated = {}
        for name, service in self.services.items():
            if self.host_values != before or name in self.outdated:
                try:
                    await service.change(host.apply_host_settings, self.host_values)
                except (UserError, StorageError, OSError) as error:
                    outdated[name] = str(error)
        self.outdated = outdated

    def _refuse_a_copy(self, league: League) -> None:
        for name, service in self.services.items():
            if service.league.id == league.id:
                raise UserError(
                    "copied_league",
                    f"it is a copy of the league {name}, and so has the same tokens",
                    "move one of them out of this folder",
                )

    async def _attach(self, attachment: Attachment, name: str) -> None:
        stack = self._attached[attachment][name] = AsyncExitStack()
        await stack.enter_async_context(attachment(name, self.services[name]))

    async def _close(self, name: str) -> None:
        if self.services.pop(name, None):
            async with self._stacks.pop(name) as stack:
                for stacks in self._attached.values():
                    stack.push_async_callback(stacks.pop(name, AsyncExitStack()).aclose)


def _league_names(folder: Path) -> list[str]:
    """A name with a dot is left alone, as it is one of a league that was put aside."""
    found = (each.parent.name for each in folder.glob(f"*/{DATABASE}"))
    return sorted((name for name in found if "." not in name), key=lambda name: (name != TOP, name))


@asynccontextmanager
async def playing(name: str, service: Service) -> AsyncIterator[None]:
    """An attachment that plays whatever is due."""
    task = asyncio.create_task(service.play_until_cancelled())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
