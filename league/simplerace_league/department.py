"""The leagues that one server runs. Each is a folder, and is known by that folder's name."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from simplerace_league.background import in_background
from simplerace_league.bot_router import BotRouter
from simplerace_league.league_names import TOP, check_name, path_of
from simplerace_league.service import Service
from simplerace_league.settings import host
from simplerace_league.settings.text import Keys
from simplerace_league.store.database import StorageError
from simplerace_league.store.folder import DATABASE, League
from simplerace_league.store.locks import Lock
from simplerace_protocol.errors import UserError
from simplerace_protocol.files import write_atomically

log = logging.getLogger(__name__)

MAX_LEAGUES = 200
SCAN_SECONDS = 5
SERVED = ".served"  # the names of the open leagues, which a restart opens before any copies
RETRY_SECONDS = 60  # for a broken league whose files stay as they are


Start = Callable[[Path], AbstractAsyncContextManager[Service]]
# Work that lasts as long as a league is open, such as its pages. It takes the league's name.
Attachment = Callable[[str, Service], AbstractAsyncContextManager[object]]


class _Failure(NamedTuple):
    retry_at: float
    leagues: dict[str, int]  # those in the folder, since a copy opens once its original has left
    files: set[object]


class Department:
    """A league that cannot be opened is listed in `broken`, and the others go on."""

    def __init__(self, start: Start, folder: Path | None = None, sub_path: str = "") -> None:
        """Without a `folder`, it has only the leagues that are added. `sub_path` is a proxy's."""
        self.folder, self._sub_path = folder, sub_path
        self.services: dict[str, Service] = {}
        self.bots = BotRouter(self.services)
        self.broken: dict[str, str] = {}  # with the reason
        # What server.toml sets, why it cannot be read now, and the leagues that did not take it.
        self.host_values: Keys = host.read_host_settings(folder) if folder else {}
        self.host_problem: str | None = None
        self.outdated: dict[str, str] = {}
        self.now: Callable[[], float] = time.monotonic
        self._failures: dict[str, _Failure] = {}
        self._start = start
        self._stacks: dict[str, AsyncExitStack] = {}
        self._attached: dict[Attachment, dict[str, AsyncExitStack]] = {}
        self._changing = asyncio.Lock()
        self._inodes: dict[str, int] = {}  # of the databases, to notice one that is replaced

    def check_can_open(self, name: str) -> None:
        check_name(name, self._sub_path)
        if len(self.services) >= MAX_LEAGUES:
            raise UserError("too_many", f"a server runs {MAX_LEAGUES} leagues", "archive one")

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
            self._failures.pop(name, None)
            await asyncio.to_thread(then)

    async def close(self) -> None:
        async with self._changing:
            await asyncio.gather(*map(self._close, [*self.services]))

    async def scan(self) -> None:
        """Open the leagues that are new in the folder, and close those that have left it."""
        if self.folder is None:
            return
        async with self._changing:
            found = await asyncio.to_thread(_inodes_of_leagues, self.folder)
            for name, _ in self._inodes.items() - found.items():
                await self._close(name)
            await self._follow_host_settings(self.folder)
            served = await asyncio.to_thread(_read_served, self.folder)
            for name in sorted(found, key=lambda name: name not in served):
                if name not in self.services:
                    await self._try_to_open(name, self.folder / name, found)
            if served != self.services.keys():
                await asyncio.to_thread(_write_served, self.folder, [*self.services])
            for name in self.broken.keys() - (found.keys() - self.services.keys()):
                del self.broken[name], self._failures[name]

    async def _try_to_open(self, name: str, folder: Path, leagues: dict[str, int]) -> None:
        """Open a league or list it as broken. It does neither if that has just failed."""
        last = self._failures.get(name)
        is_recent = last and self.now() < last.retry_at and last.leagues == leagues
        if last and is_recent and last.files == await asyncio.to_thread(_file_stamps, folder):
            return
        try:
            await self._open(name, folder)
        except Exception as error:
            if self.broken.get(name) != str(error):
                is_a_bug = not isinstance(error, UserError | OSError)
                log.error("The league %s is not served: %s", name, error, exc_info=is_a_bug)
            files = await asyncio.to_thread(_file_stamps, folder)  # which opening may have changed
            self._failures[name] = _Failure(self.now() + RETRY_SECONDS, leagues, files)
            self.broken[name] = str(error)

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

    async def _open(self, name: str, folder: Path) -> None:
        self.check_can_open(name)
        if self.folder and folder.is_symlink():
            cause = "it is a link, so its files could not be hidden from other leagues' bots"
            raise UserError("linked_league", cause, "move the league's folder here")
        async with AsyncExitStack() as stack:
            service = await stack.enter_async_context(self._start(folder))
            self._refuse_a_copy(service.league)
            self._inodes[name] = service.league.db.path.stat().st_ino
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
            del self._inodes[name]
            async with self._stacks.pop(name) as stack:
                for stacks in self._attached.values():
                    stack.push_async_callback(stacks.pop(name, AsyncExitStack()).aclose)
                await self.bots.dismiss(name)


def _read_served(folder: Path) -> set[str]:
    with suppress(OSError):
        return set((folder / SERVED).read_text("ascii", errors="replace").split())
    return set()


def _write_served(folder: Path, names: list[str]) -> None:
    with suppress(OSError):  # a full disk must not stop the leagues, and the next scan tries again
        write_atomically(folder / SERVED, "\n".join(names).encode())


def _file_stamps(folder: Path) -> set[object]:
    """What changes with a league's own files. Any reader touches those beside the database."""
    stamps = set[object]()
    with suppress(OSError):
        for each in folder.iterdir():
            if not each.name.startswith(f"{DATABASE}-"):
                found = each.stat()
                stamps.add((each.name, found.st_ctime_ns, found.st_size))
    return stamps


def _inodes_of_leagues(folder: Path) -> dict[str, int]:
    """A name with a dot is left alone, as it is one of a league that was put aside."""
    found = {}
    for each in sorted(folder.glob("*"), key=lambda each: (each.name != TOP, each.name)):
        with suppress(OSError):  # it is no league
            if "." not in each.name:
                found[each.name] = (each / DATABASE).stat().st_ino
    return found


def claim(folder: Path) -> Lock:
    """Make a folder of leagues if need be, and take it for this server alone."""
    if (folder / DATABASE).exists():
        remedy = "serve it as a single league, or move it into a new folder and name that"
        raise UserError("not_a_folder_of_leagues", f"{folder} is a league itself", remedy)
    if folder.is_file():
        raise UserError("not_a_folder_of_leagues", f"{folder} is a file", "name a folder")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (lock := Lock(folder, "department")).acquire():
        raise UserError("league_in_use", f"another server has {folder}", "stop it first")
    return lock


def playing(name: str, service: Service) -> AbstractAsyncContextManager[None]:
    """An attachment that plays whatever is due."""
    return in_background(service.play_until_cancelled())
