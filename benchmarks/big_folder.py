"""Makes a big league as release 1.0.0 stores it, from copies of one team that really played.

Only each team's latest version keeps its provisional replays, which saves gigabytes.
"""

import hashlib
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from harness import SCRIPTS
from releases import installed

VERSIONS = 20
BOT = """
from simplerace import Action, run
run(lambda s: Action(1 if s.speed < {limit} else 0, -1 if s.angle_to_waypoint > 0 else 1))
"""


def token_of(team: int) -> str:
    return f"sr_{team:032x}"


def make(folder: Path, teams: int, *, closed: bool) -> None:
    release = installed("d5e0187").env  # 1.0.0, whose tables the statements below fill

    def league(command: str, *arguments: str) -> None:
        line = [str(SCRIPTS / "simplerace"), "league", command, str(folder), *arguments]
        subprocess.run(line, env=release, check=True, capture_output=True)

    league("init")
    (folder / "bot.py").write_text(BOT.format(limit=7))
    league("add", "team 1", str(folder / "bot.py"))
    league("run")
    if closed:
        league("finals")
    with closing(sqlite3.connect(folder / "league.sqlite")) as db, db:
        runs = db.execute("SELECT id, kind FROM runs").fetchall()
        for team in range(1, teams + 1):
            db.execute(
                "REPLACE INTO teams (id, name, alias, token_hash) VALUES (?1, ?2, ?2, ?3)",
                [team, f"team {team}", hashlib.sha256(token_of(team).encode()).hexdigest()],
            )
            for version in range(1 + (team == 1), VERSIONS + 1):
                _copy_version(db, team, version, runs)
    if closed:
        league("finals")


def _copy_version(
    db: sqlite3.Connection, team: int, version: int, runs: list[tuple[int, str]]
) -> None:
    entry = db.execute(
        "INSERT INTO entries SELECT NULL, ?, ?, received, kind, content, size, started, problem "
        "FROM entries WHERE id = 1",
        [team, version],
    ).lastrowid
    is_latest = version == VERSIONS
    for original in (run for run, kind in runs if kind == "provisional" or is_latest):
        copy = db.execute(
            "INSERT INTO runs SELECT NULL, kind, ?, rival, seed, terms, sittings, voided "
            "FROM runs WHERE id = ?",
            [entry, original],
        ).lastrowid
        for table, columns in (
            ("jobs", "first, count, " + ("replay" if is_latest else "NULL")),
            ("trials", "side, trial, score, late_steps, verdict"),
            ("logs", "side, first, ms_a_step, problem, build_log, run_log"),
        ):
            query = f"INSERT INTO {table} SELECT ?, {columns} FROM {table} WHERE run = ?"
            db.execute(query, [copy, original])
