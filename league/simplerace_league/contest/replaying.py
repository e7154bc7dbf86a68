"""Reading an export, and playing the recorded actions of its runs again."""

import json
import zipfile
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from simplerace_games import find_game
from simplerace_games.registry import Origin
from simplerace_league.contest.archive import FORMAT, RESULTS, ExportedDecisions, ExportedRun
from simplerace_league.contest.seeds import attempt_seed
from simplerace_league.contest.standings import Standings
from simplerace_league.records import TrialScore, blocks_of
from simplerace_protocol.errors import UserError
from simplerace_protocol.validation import stored_fields
from simplerace_server.play.replay import MAX_BYTES, Replay, recompute


class Export(NamedTuple):
    standings: Standings
    runs: list[ExportedRun]
    decisions: ExportedDecisions | None


def _read(export: Path, name: str) -> bytes:
    """Read a file of an export, which is a folder or a zip of one."""
    if ".." in Path(name).parts or Path(name).is_absolute():
        raise UserError(
            "damaged_export", f"{name!r:.80} is outside the export", "get the export again"
        )
    try:
        if export.is_dir():
            with (export / name).open("rb") as file:
                return file.read(MAX_BYTES)
        with zipfile.ZipFile(export) as archive, archive.open(name) as member:
            return member.read(MAX_BYTES)
    except (FileNotFoundError, KeyError, zipfile.BadZipFile):
        raise UserError(
            "damaged_export",
            f"{export} has no {name:.80}",
            "get a complete export",
            operation="export",
        ) from None


def read_export(export: Path) -> Export:
    damaged = f"{RESULTS} is damaged; get the export again"
    results = stored_fields(json.loads, _read(export, RESULTS), FORMAT, damaged)
    decisions = {key: results[key] for key in ExportedDecisions.model_fields if key in results}
    try:
        if "origin" in results:  # release 1.0.0 did not record it
            _require_game(TypeAdapter(Origin).validate_python(results["origin"]))
        runs = TypeAdapter(list[object]).validate_python(results.get("runs"))
        return Export(
            TypeAdapter(Standings).validate_python(results.get("standings")),
            [ExportedRun.parse(run) for run in runs],
            ExportedDecisions.parse(decisions) if decisions else None,
        )
    except ValidationError:
        raise UserError("damaged_export", f"{RESULTS} is damaged", "get the export again") from None


def _require_game(origin: Origin) -> None:
    try:
        origin.find()
    except UserError as error:
        raise error.within("as for this export") from None


def replay_run(export: Path, game_name: str, run: ExportedRun) -> list[list[TrialScore]]:
    """Play a run's recorded actions again, and return each side's trials as they really score."""
    game, who = find_game(game_name), " v ".join(run.teams)
    blocks, house = blocks_of(game, run.kind, run.trials)
    lineups = {trial: block.lineup for block in blocks for trial in block.trials}
    seeds = {attempt_seed(run.seed, each) for each in range(max(1, run.sittings))}
    sides = range(2 if run.kind in ("pairing", "ladder") else 1)
    require(len(run.teams) == len(run.faults) == len(sides), f"the run of {who} is malformed")
    scores: dict[tuple[int, int], float] = {}
    for name in run.replays:
        try:
            replay = Replay.from_bytes(_read(export, name))
            same = replay.seed in seeds and (replay.game, replay.rules) == (game.name, run.rules)
            require(same, "it has another seed or other rules than its run")
            for trial, true_scores in recompute(replay):
                lineup = lineups.get(trial.trial, ())
                require(len(lineup) == len(trial.seats), f"trial {trial.trial} does not belong")
                for player, seat, score in zip(lineup, trial.seats, true_scores, strict=True):
                    require(score == seat.score, f"trial {trial.trial} really scores {score:g}")
                    if player in sides:
                        scores[player, trial.trial] = score
                    else:
                        require(seat.house == house[player - 1], "it has the wrong house bot")
        except UserError as error:
            raise error.within(f"in {name:.80} of {who}") from None
    for side in sides:
        for trial_number in lineups:
            known = (side, trial_number) in scores or str(trial_number) in run.faults[side]
            require(known, f"trial {trial_number} of {who} has no replay")
    worst = game.worst_score(game.rules(run.rules))
    return [
        [
            TrialScore(
                n,
                scores.get((side, n), worst),
                late_steps=0,
                verdict=run.faults[side].get(str(n), "ok"),
            )
            for n in lineups
        ]
        for side in sides
    ]


def require(condition: object, cause: str, remedy: str = "") -> None:
    if not condition:
        raise UserError("unconfirmed_results", cause, remedy)
