"""Taking people out of the database, and out of the files beside it."""

import shutil
import time
import zlib
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

import msgpack

from simplerace_league.people.mentions import ERASED
from simplerace_league.people.students import Student
from simplerace_league.records import SAME_AS
from simplerace_league.sandbox import builds
from simplerace_league.store.database import Database, StorageError
from simplerace_league.store.folder import DATABASE, DOWNLOADS, ENTRIES, League

READERS_SECONDS = 60  # how long a purge waits for those who still read the old pages

_TEAM_OF_LOG = (
    "(SELECT team FROM runs JOIN entries ON entries.id = iif(side, rival, entry) "
    "WHERE runs.id = run)"
)
# Every column of free text, with the team that its row is about.
_TEXTS = [
    ("teams", "disqualified", "id"),
    ("entries", "problem", "team"),
    ("entries", "label", "team"),
    ("runs", "voided", "(SELECT team FROM entries WHERE entries.id = entry)"),
    ("logs", "problem", _TEAM_OF_LOG),
    ("logs", "build_log", _TEAM_OF_LOG),
    ("logs", "run_log", _TEAM_OF_LOG),
    ("history", "name", "team"),
    ("history", "new_name", "team"),
    ("history", "reason", "team"),
    (
        "decisions",
        "reason",
        "ifnull(team, (SELECT team FROM memberships WHERE person = student AND until IS NULL))",
    ),
]


def forget_students(db: Database, students: Iterable[Student]) -> None:
    """Their memberships, credentials, decisions and marks go with them."""
    numbers = [[each.number] for each in students]
    db.for_each("UPDATE history SET reason = '' WHERE about = ?", numbers)
    db.for_each("DELETE FROM people WHERE id = ?", numbers)


def rename_removed_team(db: Database, team_id: int, name: str) -> None:
    db.rows("UPDATE teams SET removed = ? WHERE id = ?", name, team_id)


def forget_receipt_names(db: Database, entry_ids: Iterable[int]) -> None:
    query = "UPDATE entries SET receipt_team = NULL WHERE id = ?"
    db.for_each(query, [[each] for each in entry_ids])


def forget_bot_names(db: Database, entry_ids: Iterable[int]) -> None:
    query = "UPDATE entries SET content = ? WHERE id = ?"
    db.for_each(query, [[ERASED, each] for each in entry_ids])


def erase_code(db: Database, team_ids: Collection[int]) -> None:
    """The zips stay until `purge`. A built-in bot is nobody's code, and can still be played."""
    db.for_each(  # versions with the same files stay one player on the ladder
        "UPDATE entries SET erased = 1, content = ? || first FROM (SELECT team AS owner, "
        "content AS hash, min(id) AS first FROM entries WHERE team = ? AND kind = 'code' "
        "AND NOT erased GROUP BY content HAVING count(*) > 1) "
        "WHERE team = owner AND content = hash",
        [[ERASED + SAME_AS, each] for each in team_ids],
    )
    db.for_each(
        "UPDATE entries SET erased = 1, content = ? "
        "WHERE team = ? AND kind != 'builtin' AND NOT erased",
        [[ERASED, each] for each in team_ids],
    )
    db.for_each("UPDATE entries SET label = '' WHERE team = ?", [[each] for each in team_ids])
    db.rows(
        "UPDATE logs SET build_log = '', run_log = '', problem = iif(problem IS NULL, NULL, ?) "
        "WHERE (SELECT erased FROM runs JOIN entries ON entries.id = iif(side, rival, entry) "
        "WHERE runs.id = run)",
        ERASED,
    )
    db.rows("DELETE FROM notes WHERE entry IN (SELECT id FROM entries WHERE erased)")
    db.rows("UPDATE entries SET problem = ? WHERE erased AND problem IS NOT NULL", ERASED)


def is_erased(db: Database, entry_id: int) -> bool:
    return bool(db.value("SELECT erased FROM entries WHERE id = ?", entry_id))


def rewrite_texts(db: Database, rewrite: Callable[[str, int | None, str], str]) -> None:
    """`rewrite` takes the column, the team and the text. Logs can be large, so it goes in steps."""
    for table, column, team in _TEXTS:
        last = 0
        while rows := db.rows(
            f"SELECT rowid, {team}, {column} FROM {table} "
            f"WHERE rowid > ? AND {column} != '' ORDER BY rowid LIMIT 500",
            last,
        ):
            last = rows[-1][0]
            db.for_each(
                f"UPDATE {table} SET {column} = ? WHERE rowid = ?",
                [
                    (new, row)
                    for row, owner, text in rows
                    if (new := rewrite(f"{table}.{column}", owner, text)) != text
                ],
            )


def delete_notes(db: Database, must_go: Callable[[int, str], bool]) -> None:
    """`must_go` takes the team, and all the text in the notes of one trial."""
    for row, team in db.rows("SELECT notes.rowid, team FROM notes JOIN entries ON id = entry"):
        packed = zlib.decompress(db.value("SELECT data FROM notes WHERE rowid = ?", row))
        texts = {value for note in msgpack.unpackb(packed) for value in note if type(value) is str}
        if must_go(team, "\n".join(texts)):
            db.rows("DELETE FROM notes WHERE rowid = ?", row)


def old_databases(folder: Path) -> list[Path]:
    """The copies that upgrades left, with their drafts and journals."""
    return sorted(
        [
            *folder.glob("league.v[0-9]*.sqlite*"),
            *folder.glob(f"{DATABASE}.new*"),
            *folder.glob("tmp*/league*.sqlite*"),
        ]
    )


def other_files(folder: Path) -> list[Path]:
    """All that is neither a database, an entry, a download nor a lock."""
    own = {
        *old_databases(folder),
        *folder.glob("tmp*/"),
        *folder.glob(".*.lock"),
        folder / ENTRIES,
        folder / DOWNLOADS,
    }
    own |= {folder / f"{DATABASE}{ending}" for ending in ("", "-wal", "-shm")}
    return sorted({*folder.iterdir()} - own)


def purge(league: League) -> None:
    """Remove what no row needs: zips, builds, downloads, old copies, free pages and the log."""
    db = league.db
    # First, as that ends a download in the making, which would be in the way as a reader.
    shutil.rmtree(league.folder / DOWNLOADS, ignore_errors=True)
    with db.writing():  # an upload saves its zip inside its own transaction
        rows = db.rows("SELECT DISTINCT content FROM entries WHERE kind = 'code' AND NOT erased")
        needed = {league.archive_path(content) for (content,) in rows}
        for path in {*(league.folder / ENTRIES).iterdir()} - needed:
            if path.suffix == ".zip":
                path.unlink()
            elif path.is_dir() and path.name.startswith("tmp"):  # an upload that was cut short
                shutil.rmtree(path)
    for path in old_databases(league.folder):
        path.unlink()
    builds.forget()
    db.rows("VACUUM")
    began = time.monotonic()
    while db.value("PRAGMA wal_checkpoint(TRUNCATE)"):  # 1 while somebody is in the way
        if time.monotonic() - began >= READERS_SECONDS:
            raise StorageError(
                "storage",
                "another program is still reading the database, so the erased text is still "
                "in its file",
                "stop that program, and run the same command again",
            )
        time.sleep(0.05)
    if league.settings.cluster:
        builds.forget_on_cluster(league.settings.cluster)
