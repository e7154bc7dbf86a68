"""Handing in: who may, until when, and how an entry's files are kept."""

import hashlib
import io
import os
import tempfile
import zipfile
from pathlib import Path

from simplerace_errors import UserError
from simplerace_league.league import League
from simplerace_league.records import Entry, EntryKind, Records, Team
from simplerace_league.teams import show_time
from simplerace_server import bundle
from simplerace_server.bundle import Files

MAX_VERSIONS = 500
MAX_UPLOAD_BYTES = 50 * 1024**2
MAX_TEAM_BYTES = 2 * 1024**3  # all of one team's versions, zipped


def why_refused(league: League, team: Team, moment: float) -> str | None:
    """Why a version that comes at this moment is not taken."""
    settings, records = league.settings, league.records()
    if team.disqualified is not None:
        return f"{team.name} is disqualified"
    if team.extension and moment <= team.extension:
        return None
    updates_close = settings.updates_close.timestamp() if settings.updates_close else None
    closed = min(filter(None, [updates_close, records.closed]), default=None)
    remedy = "only the organiser can give an extension (`simplerace league extend`)"
    if closed and moment > closed:
        return f"the league closed at {show_time(closed)}; {remedy}"
    first = not records.versions[team.id]
    if first and settings.entries_close and moment > settings.entries_close.timestamp():
        return f"first entries closed at {show_time(settings.entries_close.timestamp())}; {remedy}"
    return None


def read_bot(path: Path) -> Files:
    """The files of a .py file, a zip or a folder."""
    if path.is_dir():
        return _read_folder(path)
    bundle.check_size(1, path.stat().st_size)
    if path.suffix.lower() == ".zip":
        return bundle.read_zip(path)
    if path.suffix.lower() == ".py":
        return {"bot.py": path.read_bytes()}
    raise UserError(f"{path.name!r:.80} is not a bot; hand in a .py file, weights, zip or folder")


def _read_folder(folder: Path) -> Files:
    files: Files = {}
    size = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = set(folders) - bundle.CLUTTER
        for name in {*folders, *names} - bundle.CLUTTER:
            path = Path(parent, name)
            if path.is_symlink():  # it could point at the league's own files
                raise UserError(f"{path} is a link; put the file itself in")
            if path.is_file():
                size += path.stat().st_size
                bundle.check_size(len(files) + 1, size)
                files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return files


def pack(files: Files) -> tuple[str, bytes]:
    """The hash of an entry's names and contents, and a zip that is sure to have a bot.toml."""
    if bundle.MANIFEST not in files:
        files = files | {bundle.MANIFEST: bundle.default_manifest(list(files))}
    bundle.parse_manifest(files[bundle.MANIFEST])
    listing, packed = hashlib.sha256(), io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name in sorted(files):
            data = bundle.runnable(name, files[name])
            listing.update(f"{hashlib.sha256(data).hexdigest()}  {name}\n".encode())
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return listing.hexdigest(), packed.getvalue()


def archive_of(league: League, content: str) -> Path:
    return league.folder / "entries" / f"{content}.zip"


def hand_in(league: League, team: Team, content: str, archive: bytes, received: float) -> Entry:
    """Take what `pack` made. The file is safely on disk before its receipt exists."""
    _check(league, team, "code", len(archive), received)
    path = archive_of(league, content)
    if not path.exists():
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            with Path(scratch, path.name).open("wb") as file:
                file.write(archive)
                file.flush()
                os.fsync(file.fileno())
            Path(file.name).replace(path)
    return add_version(league, team, "code", content, len(archive), received)


def add_version(
    league: League, team: Team, kind: EntryKind, content: str, size: int, received: float
) -> Entry:
    with league.transaction():
        _check(league, team, kind, size, received)
        version = len(league.records().versions[team.id]) + 1
        row = league.db.execute(
            "INSERT INTO entries (team, version, received, kind, content, size) "
            "VALUES (?, ?, ?, ?, ?, ?) RETURNING *",
            [team.id, version, received, kind, content, size],
        ).fetchall()[0]
        league.set_fact("game", league.game.name)
    return Entry(*row)


def _check(league: League, team: Team, kind: EntryKind, size: int, received: float) -> None:
    way = league.settings.entry
    if (kind, way) == ("code", "connected"):
        raise UserError("this league takes no uploads; connect your bot with mode qualify")
    if (kind, way) == ("connected", "hosted"):
        raise UserError("this league takes no connected bots; hand in your bot's folder")
    if reason := why_refused(league, team, received):
        raise UserError(reason)
    versions = league.records().versions[team.id]
    if len(versions) >= MAX_VERSIONS or size + sum(each.size for each in versions) > MAX_TEAM_BYTES:
        raise UserError(
            f"a team may hand in {MAX_VERSIONS} versions and {MAX_TEAM_BYTES >> 30} GB in all; "
            "the organiser can choose which of yours counts"
        )


def receipt(team: Team, entry: Entry) -> str:
    what = f"SHA-256 {entry.content}" if entry.kind == "code" else f"{entry.kind} {entry.content}"
    return f"Receipt: {team.name}, version {entry.version}, {show_time(entry.received)}, {what}"


def update_problem(records: Records, team: Team) -> str | None:
    """If the team's latest version did not start: why, and what counts in its place."""
    versions, standing = records.versions[team.id], records.standing(team)
    if not standing or not versions[-1].failed:
        return None
    stands = f"version {standing.version} still stands"
    if standing.failed:
        stands = "`league choose` must pick another" if team.chosen else "no version works"
    return f"version {versions[-1].version} failed, so {stands}: {versions[-1].problem}"
