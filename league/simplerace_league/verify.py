"""Checking an export from its own files: the seed's hash, every score, and the ranks."""

import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from simplerace_errors import UserError
from simplerace_games import find_game
from simplerace_games.game import Game
from simplerace_league import ranking
from simplerace_league.archive import FORMAT, RESULTS
from simplerace_league.records import finals_seed, legs_of, seed_hash, sitting_seed
from simplerace_league.results import Trial
from simplerace_league.standings import Standings
from simplerace_protocol.messages import MAX_TRIALS, Seed, parse_seed
from simplerace_protocol.validation import Strict, stored_fields
from simplerace_server.replay import MAX_BYTES, Replay, recompute


class ExportedRun(Strict):
    kind: Literal["closing", "pairing", "heats"]
    teams: list[str] = Field(min_length=1, max_length=2)
    team_numbers: list[int]
    seed: Seed
    sittings: int = Field(ge=0, le=10_000)
    trials: int = Field(ge=1, le=MAX_TRIALS)
    rules: dict[str, Any]
    replays: list[str]
    faults: list[dict[str, str]]


def _read(export: Path, name: str) -> bytes:
    """From a folder or a zip of one."""
    if ".." in Path(name).parts or Path(name).is_absolute():
        raise UserError(f"{name!r:.80} is outside the export")
    try:
        if export.is_dir():
            with (export / name).open("rb") as file:
                return file.read(MAX_BYTES)
        with zipfile.ZipFile(export) as archive, archive.open(name) as member:
            return member.read(MAX_BYTES)
    except (FileNotFoundError, KeyError, zipfile.BadZipFile):
        raise UserError(f"{export} has no {name:.80}; `league export` makes a whole one") from None


def read_results(export: Path) -> tuple[Standings, list[ExportedRun]]:
    damaged = f"{RESULTS} is damaged; get the export again"
    results = stored_fields(json.loads, _read(export, RESULTS), FORMAT, damaged)
    try:
        table = TypeAdapter(Standings).validate_python(results["standings"])
        return table, [ExportedRun.parse(run) for run in results["runs"]]
    except (ValidationError, KeyError, TypeError):
        raise UserError(damaged) from None


def verify(
    export: Path,
    executor: Executor,
    track: Callable[[Iterator[Any], int], Iterable[Any]] = lambda items, _: items,
) -> Standings:
    """Raises a UserError at the first thing that does not hold."""
    table, runs = read_results(export)
    game, seed = find_game(table.game), parse_seed(table.seed)
    _require(seed_hash(seed) == table.seed_hash, "the closing seed does not match its hash")
    for kind in ("closing", "pairing", "heats"):
        terms = [(run.trials, run.rules) for run in runs if run.kind == kind]
        _require(terms == terms[:1] * len(terms), f"the {kind} runs have different terms")

    rows = {row.team: row for row in table.qualifying}
    scores, pairings, in_heats = {}, [], {}
    replayed = executor.map(partial(_replay_run, export, game.name), runs)
    for run, sides in zip(runs, track(replayed, len(runs)), strict=True):
        who = " v ".join(run.teams)
        _require(rows.keys() >= set(run.teams), f"{who} is not in the standings")
        if run.kind == "closing":
            common = run.seed == seed
            _require(common != rows[who].fresh_seed, f"{who} was not scored on the stated seed")
            scores[who] = ranking.score_of(game, sides[0])
        else:
            derived = len(run.team_numbers) == len(sides) and finals_seed(seed, run.team_numbers)
            _require(
                run.seed == derived, f"the seed of {who} does not follow from the closing seed"
            )
            if run.kind == "pairing":
                pairings.append(ranking.pairing_of(game, run.teams, sides))
            else:
                in_heats[who] = sides[0]
    for team, row in rows.items():
        score = scores.get(team, ranking.Score())
        _require(
            (row.score, row.trials) == (score.score, score.trials),
            f"{team} is listed with {row.score}, but its replays give {score.score}",
        )
    size = table.heats[0].trials if table.heats else 1
    fit = all(0 < size * (len(in_heats) - 1) <= len(each) for each in in_heats.values())
    _require(fit, "the heats do not fit their runs")
    heats = ranking.heats_of(
        game, {team: in_heats[team] for team in rows if team in in_heats}, size
    )
    _require(heats == table.heats, "a heat's result does not follow from its replays")
    _check_ranks(game, table, pairings)
    return table


def _check_ranks(game: Game, table: Standings, pairings: list[ranking.Pairing]) -> None:
    again = ranking.rank_qualifiers(game, [replace(row, rank=None) for row in table.qualifying])
    _require(again == table.qualifying, "the qualifying ranks do not follow from the scores")
    outcomes = [
        [(each.teams, each.totals, each.wins) for each in listed]
        for listed in (pairings, table.pairings)
    ]
    _require(outcomes[0] == outcomes[1], "a pairing's result does not follow from its replays")
    finalists = [
        ranking.Qualifier(team=row.team, score=row.qualifying_score, entry="", version=0)
        for row in table.finals
    ]
    named = {team for each in pairings for team in each.teams}
    named |= {team for each in table.heats for team in each.teams}
    _require(named <= {row.team for row in finalists}, "a pairing's team is not a finalist")
    places = ranking.rank_finalists(game, finalists, pairings, table.heats)
    _require(
        list(map(asdict, places)) == list(map(asdict, table.finals))
        and table.champion == ranking.champion_of(places, pairings, table.heats),
        "the finals' ranks do not follow from the pairings",
    )


def _replay_run(export: Path, game_name: str, run: ExportedRun) -> list[list[Trial]]:
    game, who = find_game(game_name), " v ".join(run.teams)
    legs, house = legs_of(game, run.kind, run.trials)
    lineups = {trial: leg.lineup for leg in legs for trial in leg.trials}
    seeds = {sitting_seed(run.seed, each) for each in range(max(1, run.sittings))}
    sides = range(2 if run.kind == "pairing" else 1)
    _require(len(run.teams) == len(run.faults) == len(sides), f"the run of {who} is malformed")
    scores: dict[tuple[int, int], float] = {}
    for name in run.replays:
        try:
            replay = Replay.from_bytes(_read(export, name))
            same = replay.seed in seeds and (replay.game, replay.rules) == (game.name, run.rules)
            _require(same, "it has another seed or other rules than its run")
            for trial, true_scores in recompute(replay):
                lineup = lineups.get(trial.trial, ())
                _require(len(lineup) == len(trial.seats), f"trial {trial.trial} does not belong")
                for player, seat, score in zip(lineup, trial.seats, true_scores, strict=True):
                    _require(score == seat.score, f"trial {trial.trial} really scores {score:g}")
                    if player in sides:
                        scores[player, trial.trial] = score
                    else:
                        _require(seat.house == house[player - 1], "it has the wrong house bot")
        except UserError as error:
            raise UserError(f"{name:.80}, of {who}: {error}") from None
    for side in sides:
        for trial_number in lineups:
            known = (side, trial_number) in scores or str(trial_number) in run.faults[side]
            _require(known, f"trial {trial_number} of {who} has no replay")
    worst = game.worst_score(game.rules(run.rules))
    return [
        [
            Trial(n, scores.get((side, n), worst), 0, run.faults[side].get(str(n), "ok"))
            for n in lineups
        ]
        for side in sides
    ]


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise UserError(otherwise)
