"""Copies of a league: a whole one for its organiser, and a public one that anyone can verify."""

import json
import shutil
import sqlite3
import tomllib
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from simplerace_errors import UserError
from simplerace_league import settings, standings
from simplerace_league.entries import archive_of
from simplerace_league.league import DATABASE, League
from simplerace_league.records import Run
from simplerace_league.results import replays_of, trials_of

FORMAT = "simplerace-export"
RESULTS = "results.json"


def backup(league: League, out: Path) -> None:
    """Safe while the league runs: entries are written before their rows, and never change."""
    (out / DATABASE).touch(mode=0o600)
    (out / "entries").mkdir(mode=0o700)
    with closing(sqlite3.connect(out / DATABASE)) as copy:
        league.db.backup(copy)
        contents = copy.execute(
            "SELECT DISTINCT content FROM entries WHERE kind = 'code'"
        ).fetchall()
    for (content,) in contents:
        shutil.copy(archive_of(league, content), out / "entries")
    keys = tomllib.loads((league.folder / settings.FILE).read_text("utf-8-sig"))
    for name in (settings.FILE, *settings.map_files(keys).values()):
        if (league.folder / name).is_file():  # not a built-in map
            shutil.copy(league.folder / name, out)


def export(league: League, out: Path) -> None:
    """The standings under aliases, and the replays that prove them. No names, logs or code."""
    with league.transaction("DEFERRED"):
        records = league.records()
        table = standings.standings(league, aliases=True)
        qualifiers = standings.qualifying(league, final=True)
        runs = [
            *(
                records.run_of("closing", entry)
                for row, entry in qualifiers
                if row.score is not None
            ),
            *standings.finals_runs(league, standings.finalists(league)),
        ]
        pending = any(row.verdict == "pending" for row, _ in qualifiers)
        if not records.closed or pending or not all(run and not run.left for run in runs):
            raise UserError("the league is not played out; run `simplerace league finals` first")
        (out / "replays").mkdir()
        results = {
            "format": FORMAT,
            "version": 1,
            "standings": asdict(table),
            "runs": [_export_run(league, run, out) for run in runs if run],
        }
    (out / RESULTS).write_text(json.dumps(results, indent=1), encoding="utf-8")


def _export_run(league: League, run: Run, out: Path) -> dict[str, Any]:
    teams = [league.records().teams[entry.team] for entry in run.entries]
    files = []
    for replay in replays_of(league, run):
        files.append(f"replays/{run.id}-{replay.trials[0].trial}.replay")
        (out / files[-1]).write_bytes(replay.to_bytes())
    sides = [trials_of(league, run, side) for side in range(len(teams))]
    return {
        "kind": run.kind,
        "teams": [team.alias for team in teams],
        "team_numbers": [team.id for team in teams],
        "seed": hex(run.seed),
        "sittings": run.sittings,
        "trials": run.terms.trials,
        "rules": run.terms.rules,
        "replays": files,
        # A failed trial scores the worst, and has no replay if no bot was left in it.
        "faults": [
            {str(each.trial): each.verdict for each in side if each.verdict != "ok"}
            for side in sides
        ],
    }
