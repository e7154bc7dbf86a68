"""The public export: the standings under aliases, and all that `verify` needs to derive them."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from simplerace_games.registry import Origin
from simplerace_league.contest import schedule
from simplerace_league.contest.replays import replays_of
from simplerace_league.records import Entry, EntryKind, Run, Teams
from simplerace_league.store.folder import League
from simplerace_league.times import iso_time
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import MAX_TRIALS, Seed
from simplerace_protocol.validation import Strict

FORMAT = "simplerace-export"
RESULTS = "results.json"


class ExportedRun(Strict):
    kind: Literal["closing", "pairing", "heats", "ladder"]
    teams: list[str] = Field(min_length=1, max_length=2)
    team_numbers: list[int]
    seed: Seed
    sittings: int = Field(ge=0, le=10_000)  # its attempts
    trials: int = Field(ge=1, le=64 * MAX_TRIALS)
    rules: dict[str, Any]
    replays: list[str]
    faults: list[dict[str, str]]  # for each side, the verdicts of the trials that failed


class ExportedEntry(Strict):
    team: str
    team_number: int
    version: int
    kind: EntryKind
    failed: bool  # it never started, so it is no finalist
    after_publishing: bool
    erased: bool = False  # the ladder gave it no more matches
    benchmark: bool = False


class Disqualification(Strict):
    team: str
    time: str
    undone: str | None = None


class Rejudge(Strict):
    team: str | None = None  # None for all teams
    time: str


class ExportedLadder(Strict):
    matches: int = Field(ge=1)  # for each version
    bots: list[str] = Field(min_length=1)  # the first is the anchor
    chooses_finalists: bool
    ladder: list[dict[str, Any]]
    runs: list[ExportedRun]


class ExportedDecisions(Strict):
    """What decides the finals beside the scores. Exports of release 1.0.0 lack it."""

    finalists: int = Field(ge=0, le=64)
    entries: list[ExportedEntry]  # in the order in which they came
    disqualifications: list[Disqualification]
    rejudges: list[Rejudge]
    # Of teams that handed in again after `publish`: the closing runs that the finals go by.
    earlier_runs: list[ExportedRun]
    ladder: ExportedLadder | None = None


def export(league: League, out: Path) -> None:
    """It holds no real names, logs or code, and no reasons, which could name a person."""
    tables = league.tables(aliases=True)
    status, teams = tables.status, tables.teams
    if not schedule.has_played_everything(tables) or tables.ladder().missing_builtin_teams():
        raise UserError(
            "not_finished",
            "the closing runs and finals are not finished",
            "close the league, and wait until they are played",
            operation="close",
        )
    (out / "replays").mkdir()
    placings = tables.qualifying(final=True)
    runs = [*(each.run for each in placings), *tables.finals_runs(tables.finalists())]
    counting = {each.entry for each in placings}
    at_publishing = tables.qualifying(final=True, until=status.published)
    earlier = [each for each in at_publishing if each.entry not in counting]
    entries = sorted([*counting, *(each.entry for each in earlier)], key=_order_of_receipt)
    results = {
        "format": FORMAT,
        "version": 1,
        "origin": Origin.of(league.game)._asdict(),
        "standings": asdict(tables.standings(final=True)),
        "runs": [_export_run(league, run, out) for run in runs if run],
        "finalists": status.finalists,
        "entries": [_export_entry(teams, entry, status.published) for entry in entries],
        "earlier_runs": [_export_run(league, each.run, out) for each in earlier if each.run],
        **_organisers_decisions(league, teams),
    }
    if rules := status.ladder:
        ladder = tables.ladder()
        results["ladder"] = {
            "matches": rules.matches,
            "bots": rules.bots,
            "chooses_finalists": rules.chooses_finalists,
            "ladder": [asdict(row) for row in ladder.rows.values()],
            "runs": [
                _export_run(league, run, out)
                | {"teams": [ladder.rows[player].team for player in ladder.sides(run)]}
                for run in ladder.matches
                if not run.left
            ],
        }
    with (out / RESULTS).open("w", encoding="utf-8") as file:
        json.dump(results, file, indent=1)


def _order_of_receipt(entry: Entry) -> tuple[float, int]:
    return entry.received, entry.team


def _export_entry(teams: Teams, entry: Entry, published: float | None) -> dict[str, Any]:
    return {
        "team": teams[entry.team].alias,
        "team_number": entry.team,
        "version": entry.version,
        "kind": entry.kind,
        "failed": entry.failed,
        "erased": bool(entry.erased),
        "after_publishing": bool(published and entry.received > published),
        "benchmark": teams[entry.team].is_benchmark,
    }


def _export_run(league: League, run: Run, out: Path) -> dict[str, Any]:
    teams = [league.team_with_id(entry.team) for entry in run.entries]
    files = []
    for replay in replays_of(league, run):
        files.append(f"replays/{run.id}-{replay.first_trial}.replay")
        (out / files[-1]).write_bytes(replay.data)
    is_clean = run.kind == "closing" and league.read.score(run).verdict == "ok"
    sides = [[] if is_clean else league.read.trials(run, side) for side in range(len(teams))]
    return {
        "kind": run.kind,
        "teams": [team.alias for team in teams],
        "team_numbers": [team.id for team in teams],
        "seed": hex(run.seed),
        "sittings": run.attempts,
        "trials": run.settings.trials,
        "rules": run.settings.rules,
        "replays": files,
        # A failed trial scores the worst, and has no replay if no bot was left in it.
        "faults": [
            {str(each.trial): each.verdict for each in side if each.verdict != "ok"}
            for side in sides
        ],
    }


def _organisers_decisions(league: League, teams: Teams) -> dict[str, list[dict[str, Any]]]:
    disqualifications: list[dict[str, Any]] = []
    rejudges = []
    for event in league.read.events("rejudge", "disqualify", "reinstate"):
        if event.team and event.team not in teams:  # it was removed or merged
            continue
        alias = teams[event.team].alias if event.team else None
        when = iso_time(event.time, league.settings.zone)
        if event.action == "rejudge":
            rejudges.append({"team": alias, "time": when})
        elif event.action == "disqualify" and alias:
            disqualifications.append({"team": alias, "time": when, "undone": None})
        elif event.action == "reinstate":
            for each in disqualifications:
                if each["team"] == alias and not each["undone"]:
                    each["undone"] = when
    return {"disqualifications": disqualifications, "rejudges": rejudges}
