"""Reading the replays that a user names, and confirming their scores."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from simplerace_protocol.errors import UserError
from simplerace_server.play.replay import MAX_BYTES, RecordedTrial, Replay, recompute

Scores = dict[tuple[str, int], list[float]]  # by the bot's name and seat
Track = Callable[[Iterable[Any], int], Iterable[Any]]  # shows progress through so many items


def read_confirmed(file: Path, trial: int | None, track: Track) -> tuple[Replay, Scores]:
    """The replay, with only this trial if one is given, and the scores of all its trials."""
    try:
        if file.stat().st_size > MAX_BYTES:
            raise UserError(
                "replay_too_large",
                f"it is over {MAX_BYTES >> 20} MB, too large for a replay",
                "name another file",
            )
        recorded = Replay.from_bytes(file.read_bytes())
        wanted = [each for each in recorded.trials if trial in (None, each.trial)]
        if not wanted:
            raise UserError(
                "no_such_trial",
                f"it has no trial {trial}",
                f"use --trial {recorded.trials[0].trial} for its first one",
            )
        return recorded.model_copy(update={"trials": wanted}), _confirmed_scores(recorded, track)
    except UserError as error:
        raise UserError(error.code, f"{file}: {error.cause}", error.remedy) from None


def _confirmed_scores(recorded: Replay, track: Track) -> Scores:
    scores_of: Scores = defaultdict(list)
    for trial, scores in track(recompute(recorded), len(recorded.trials)):
        for number, (seat, score) in enumerate(zip(trial.seats, scores, strict=True)):
            if score != seat.score:
                raise UserError(
                    "wrong_score",
                    f"in trial {trial.trial}, {seat.name} is recorded with {seat.score:g} but "
                    f"its actions score {score:g}",
                    "the file was changed or damaged",
                )
            scores_of[seat.name, number].append(score)
    return scores_of


def common_trials(runs: Sequence[Replay]) -> list[list[RecordedTrial]]:
    first, *others = runs
    for key in ("game", "seed", "rules"):
        if any(getattr(each, key) != getattr(first, key) for each in others):
            raise UserError(
                "replays_differ",
                f"the two replays differ in their {key}",
                "record both with the same --seed and rules",
            )
    by_number = [{each.trial: each for each in run.trials} for run in others]
    common = [
        [each, *(other[each.trial] for other in by_number)]
        for each in first.trials
        if all(each.trial in other for other in by_number)
    ]
    if not common:
        raise UserError(
            "replays_differ", "the two replays have no trial in common", "record the same trials"
        )
    return common
