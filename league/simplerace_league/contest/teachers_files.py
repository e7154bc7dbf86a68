"""For teachers: the gradebook, and the sources for a plagiarism checker."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import TextIO

from simplerace_league.spreadsheet import write_csv
from simplerace_league.store.folder import League
from simplerace_league.times import iso_time
from simplerace_server.launch import bundle


def write_gradebook(league: League, file: TextIO) -> None:
    """A row for every student, and for each team with none, unless a roster left it behind."""
    tables = league.tables()
    zone = league.settings.zone
    table = tables.standings(final=bool(tables.status.closed))
    students = defaultdict(list)
    for each in league.people.students():
        students[each.team].append([each.student_id, each.name, each.email])
    qualifiers = {row.team: row for row in table.qualifying}
    finals = {row.team: row.rank for row in table.finals}
    conditions = list(league.game.conditions)
    header = [
        *("student_id", "name", "email", "team", "alias", "verdict", "run", "version", "received"),
        *("score", "ci95", "rank", *conditions, "late_steps", "finals_rank", "fresh_seed"),
        "extension",
    ]
    rows = []
    for team in tables.teams.values():
        if team.is_benchmark or team.awaits_approval:
            continue
        result: list[object] = ["no_entry"]
        if row := qualifiers.get(team.name):
            figures = [row.score, row.ci95]
            means = [row.conditions.get(name, {}).get("mean") for name in conditions]
            result = [
                row.verdict,
                "provisional" if table.provisional else "closing",
                row.version,
                iso_time(team.versions[row.version - 1].received, zone),
                *map(_rounded, figures),
                row.rank,
                *map(_rounded, means),
                row.late_steps,
                finals.get(team.name),
                row.fresh_seed,
            ]
        nobody = [["", "", ""]] if row or not students else []
        for student in students.get(team.id, nobody):
            cells = [*student, team.name, team.alias, *result]
            extension = iso_time(team.extension, zone) if team.extension else None
            rows.append([*cells, *[None] * (len(header) - len(cells) - 1), extension])
    write_csv(file, header, rows)


def _rounded(figure: float | None) -> float | None:
    return None if figure is None else round(figure, 4)


def folder_names(teams: Mapping[int, str]) -> dict[int, str]:
    """For each team, a name that is safe and distinct on any file system."""
    names: dict[int, str] = {}
    taken = {"con", "prn", "aux", "nul"}  # devices, on Windows
    for team, own_name in teams.items():
        name = re.sub(r"[^\w-]+", "_", own_name).strip("_-")[:50] or "team"
        if name.casefold() in taken:
            name = f"{name}.{team}"
        taken.add(name.casefold())
        names[team] = name
    return names


def write_sources(league: League, out: Path) -> list[list[str]]:
    """Write each team's version that counts. Returns the groups of teams with identical entries."""
    teams = league.read.teams().values()
    zone = league.settings.zone
    names = folder_names({team.id: team.name for team in teams})
    by_contents: dict[object, list[str]] = defaultdict(list)
    rows = []
    for team in teams:
        entry = team.counting_version()
        if entry and entry.kind == "code" and not entry.erased:
            files = bundle.read_zip(league.archive_path(entry.content))
            bundle.write_files(files, out / names[team.id])
            # Renaming a file or changing its line ends does not make it another entry.
            code = [
                data.replace(b"\r\n", b"\n") for name, data in files.items() if name != "bot.toml"
            ]
            group = by_contents[hash(frozenset(code)) if code else entry.content]
            group.append(team.name)
            rows.append((team, entry, group))
    with (out / "entries.csv").open("w", encoding="utf-8-sig", newline="") as file:
        write_csv(
            file,
            ["team", "folder", "version", "received", "sha256", "identical_to"],
            [
                [
                    *(team.name, names[team.id], entry.version, iso_time(entry.received, zone)),
                    entry.content,
                    "; ".join(other for other in group if other != team.name),
                ]
                for team, entry, group in rows
            ],
        )
    return [group for group in by_contents.values() if len(group) > 1]
