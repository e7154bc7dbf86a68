"""Long work that goes on without its page. One task runs at a time, and its result is kept a while.

A task has a folder, with its news in it from the start. Erasing a student removes that folder,
from whichever process, and so ends the task.
"""

import asyncio
import json
import logging
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import simplerace_web.operations  # noqa: F401  # a task's process needs them too
from simplerace_league.operations import File, operations
from simplerace_league.people.callers import Caller
from simplerace_league.play.coordinator import SERVERS_NICENESS
from simplerace_league.service import Service
from simplerace_league.store.folder import DOWNLOADS
from simplerace_protocol.errors import UserError
from simplerace_protocol.files import write_atomically
from simplerace_server.launch.workers import WorkerEnded, Workers
from simplerace_web.middleware import Refusal

log = logging.getLogger(__name__)
KEPT_SECONDS = 3600
MAX_SECONDS = 6 * 3600
MAX_BYTES = 10 * 1000**3  # of all tasks together
SPARE_BYTES = 500 * 1000**2  # of the disk, which are left for the league
POLL_SECONDS = 1.0
NEWS = "news.json"
MARKER = "wanted"  # only the server writes it, so a process at work cannot bring it back


@dataclass
class TaskNews:
    """What a task says of itself. It can name students, so it is kept only in the task's folder."""

    file: str | None = None
    done: int | None = None
    total: int | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    findings: list[dict[str, Any]] = field(default_factory=list)
    error: str | None = None

    def save(self, folder: Path) -> None:
        write_atomically(folder / NEWS, json.dumps(asdict(self)).encode())


async def _make(
    service: Service, kind: str, caller: Caller, folder: Path, values: dict[str, Any]
) -> None:
    """Run the operation, in a process of its own, and leave its result in the folder."""
    operation, draft = operations()[kind], folder / kind
    if progress := operation.argument_from("progress"):
        values[progress.name] = lambda done, total: TaskNews(done=done, total=total).save(folder)
    if out := operation.argument_from("folder"):
        values[out.name] = draft
        draft.mkdir()
    result = await service.run(operation, caller, values)
    news = TaskNews(notes=result.sentences, warnings=result.warnings)
    if out:
        news.file = Path(shutil.make_archive(str(draft), "zip", draft)).name
        shutil.rmtree(draft)
    elif isinstance(result, File):
        news.file = result.name
        (folder / news.file).write_bytes(result.read())
    else:
        news.file = f"{kind}.json"
        (folder / news.file).write_bytes(text := operation.as_json(service.league, result))
        news.findings = json.loads(text).get("findings", [])
    news.save(folder)


@dataclass
class Task:
    kind: str
    who: str
    folder: Path
    began: float
    ended: float | None = None
    size: int = 0  # in bytes
    running: asyncio.Task[None] = field(init=False)

    def news(self) -> TaskNews | None:
        """None if it was erased."""
        if not (self.folder / MARKER).exists():
            return None
        with suppress(FileNotFoundError):
            return TaskNews(**json.loads((self.folder / NEWS).read_bytes()))
        return None


class Tasks:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._folder = service.league.folder / DOWNLOADS
        self._changing = asyncio.Lock()
        self.by_kind: dict[str, Task] = {}

    async def clear(self) -> None:
        """End all tasks, and remove what they or an earlier server left."""
        for kind in list(self.by_kind):
            await self.discard(kind)
        await asyncio.to_thread(shutil.rmtree, self._folder, ignore_errors=True)

    async def start(self, kind: str, caller: Caller, values: Mapping[str, object]) -> None:
        async with self._changing:
            for each in self.by_kind.values():
                if each.ended is None:
                    raise Refusal(
                        409,
                        f"the task {each.kind}, which {each.who} started, is still running",
                        "wait for it, or stop it",
                    )
            await self._discard(kind)
            task = Task(kind, caller.name, self._folder / kind, self._service.league.now())
            await asyncio.to_thread(self._prepare, task)
            task.running = asyncio.create_task(self._run_and_keep(task, caller, values))
            self.by_kind[kind] = task

    async def discard(self, kind: str) -> None:
        async with self._changing:
            await self._discard(kind)

    async def _discard(self, kind: str) -> None:
        if task := self.by_kind.pop(kind, None):
            task.running.cancel()
            await asyncio.wait([task.running])
            await asyncio.to_thread(shutil.rmtree, task.folder, ignore_errors=True)

    def _prepare(self, task: Task) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        task.folder.mkdir(exist_ok=True)
        (task.folder / MARKER).touch()
        TaskNews().save(task.folder)

    async def _run_and_keep(self, task: Task, caller: Caller, values: Mapping[str, object]) -> None:
        error = None
        try:
            async with self._service.scheduler.task_slots:
                await self._run(task, caller, values)
        except WorkerEnded:
            error = "its process was ended from outside, perhaps for lack of memory; try again"
        except UserError as problem:
            error = str(problem)
        except OSError as problem:
            error = f"the server could not read or write a file ({problem.strerror})"
        except Exception:
            log.exception("The task %s failed", task.kind)
            error = "the server has a bug, which its log shows"
        try:
            await asyncio.to_thread(_finish, task, error)
        except OSError as problem:
            log.error("The task %s could not be stored: %s", task.kind, problem)
        task.ended = self._service.league.now()
        while self._service.league.now() < task.ended + KEPT_SECONDS:
            await asyncio.sleep(POLL_SECONDS)
        async with self._changing:
            del self.by_kind[task.kind]
            await asyncio.to_thread(shutil.rmtree, task.folder, ignore_errors=True)

    async def _run(self, task: Task, caller: Caller, values: Mapping[str, object]) -> None:
        # A process of its own takes no turns and no memory from the server.
        workers = Workers(1, niceness=SERVERS_NICENESS)
        work = workers.run(self._service.in_a_worker(_make, task.kind, caller, task.folder, values))
        try:
            while not work.done():
                await asyncio.wait([work], timeout=POLL_SECONDS)
                others = sum(each.size for each in self.by_kind.values() if each is not task)
                await asyncio.to_thread(self._check, task, others)
            work.result()
        finally:
            work.cancel()
            await asyncio.to_thread(workers.close)
            await asyncio.gather(work, return_exceptions=True)

    def _check(self, task: Task, bytes_of_others: int) -> None:
        if not (task.folder / MARKER).exists():
            raise UserError("erased", "a student was erased meanwhile")
        task.size = _size_of(task.folder)
        if task.size + bytes_of_others > MAX_BYTES:
            raise UserError(
                "too_large",
                f"the downloads may take {MAX_BYTES / 1000000000.0:g} GB together",
                "delete the others, or use the command on the server",
            )
        if task.size > 1000**2 and shutil.disk_usage(task.folder).free < SPARE_BYTES:
            raise UserError(
                "disk_full", "the disk is too full for that", "delete other downloads, or make room"
            )
        if self._service.league.now() - task.began > MAX_SECONDS:
            raise UserError(
                "too_long",
                f"it took over {MAX_SECONDS // 3600} hours",
                "use the command on the server",
            )


def _finish(task: Task, error: str | None) -> None:
    if not (task.folder / MARKER).exists():
        shutil.rmtree(task.folder, ignore_errors=True)
    elif error:
        for path in task.folder.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            elif path.name not in (MARKER, NEWS):
                path.unlink()
        TaskNews(error=error).save(task.folder)
    task.size = _size_of(task.folder)


def _size_of(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in {*names} - {NEWS}:
            with suppress(FileNotFoundError):  # its process is at work
                size += Path(parent, name).stat().st_size
    return size
