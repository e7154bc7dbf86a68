"""The downloads that take long to make. Each is made in a process of its own, by `make`."""

import json
import shutil
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from simplerace_league import queries
from simplerace_league.queries import Caller
from simplerace_league.service import Service
from simplerace_protocol.errors import UserError
from simplerace_web.site import export_with_pages

OUTCOME = "outcome.json"


@dataclass
class Outcome:
    """It can name students, so it is kept only in the folder that erasing clears."""

    file: str | None = None
    done: int | None = None
    total: int | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    findings: list[dict[str, Any]] = field(default_factory=list)
    error: str | None = None

    def save(self, folder: Path) -> None:
        draft = folder / f"{OUTCOME}.new"
        draft.write_text(json.dumps(asdict(self)))
        draft.replace(folder / OUTCOME)


class Work(NamedTuple):
    service: Service
    caller: Caller
    folder: Path
    upload: bytes
    outcome: Outcome

    def progress(self, done: int, total: int) -> None:
        self.outcome.done, self.outcome.total = done, total
        self.outcome.save(self.folder)

    def write(self, name: str, data: bytes) -> None:
        (self.folder / name).write_bytes(data)
        self.outcome.file = name

    def write_zip(self, name: str, fill: Callable[[Path], object]) -> None:
        draft = self.folder / name
        draft.mkdir()
        fill(draft)
        self.outcome.file = Path(shutil.make_archive(str(draft), "zip", draft)).name
        shutil.rmtree(draft)


async def _course_import(work: Work) -> None:
    done = queries.gradebook_into(work.service.league, work.caller, work.upload)
    work.write(f"marks-to-import{done.suffix}", done.data)
    work.outcome.notes = [f"It is for {done.system}. Students in it: {done.students}.", *done.steps]
    work.outcome.warnings = done.warnings


async def _reports(work: Work) -> None:
    league = work.service.league
    work.write_zip(
        "reports", lambda out: queries.write_reports(league, work.caller, out, count=work.progress)
    )
    if queries.phase(league, work.caller) == "closed":
        work.outcome.warnings = ["Its replays hold the closing seed; publish before you share it."]


async def _sources(work: Work) -> None:
    def fill(out: Path) -> None:
        identical = queries.write_sources(work.service.league, work.caller, out)
        work.outcome.notes = [f"Identical entries: {', '.join(group)}" for group in identical]

    work.write_zip("sources", fill)


async def _similar(work: Work) -> None:
    found = await work.service.similar(work.caller, report=work.progress)
    work.write("similar.json", json.dumps(found.as_json(), indent=2).encode())
    flagged = sum(pair.flagged for pair in found.pairs)
    work.outcome.notes = [f"Teams compared: {found.compared}. Pairs flagged: {flagged}."]


async def _export(work: Work) -> None:
    league = work.service.league
    if queries.phase(league, work.caller) != "published":
        work.outcome.warnings = [
            "It holds the closing seed and results, so publish before you share it."
        ]
    work.write_zip("export", lambda out: export_with_pages(league, work.caller, out))


async def _backup(work: Work) -> None:
    work.write_zip("backup", lambda out: queries.backup(work.service.league, work.caller, out))


async def _doctor(work: Work) -> None:
    async for finding in work.service.examine_host():
        work.outcome.findings.append(finding._asdict())
        work.outcome.save(work.folder)


KINDS: dict[str, Callable[[Work], Awaitable[None]]] = {
    "course-import": _course_import,
    "reports": _reports,
    "sources": _sources,
    "similar": _similar,
    "export": _export,
    "backup": _backup,
    "doctor": _doctor,
}


async def make(service: Service, kind: str, caller: Caller, folder: Path, upload: bytes) -> None:
    outcome = Outcome()
    try:
        await KINDS[kind](Work(service, caller, folder, upload, outcome))
    except UserError as error:
        raise UserError(
            "tbd", str(error)
        ) from None  # a subclass may not cross to the server's process
    outcome.save(folder)
