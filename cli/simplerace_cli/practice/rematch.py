"""A race against a replay, and its scores beside the recorded ones."""

import json
from dataclasses import astuple, fields
from pathlib import Path
from statistics import fmean

from simplerace_cli.practice.printing import MOST_ROWS, mean_of, print_seed
from simplerace_cli.practice.runs import Result
from simplerace_cli.replays import read_confirmed
from simplerace_cli.terminal import note, print_csv, print_table, say
from simplerace_protocol.messages import to_wire
from simplerace_protocol.records import TrialResult
from simplerace_server.play.practice import BotResult
from simplerace_server.play.rematch import RecordedScores, recorded_scores
from simplerace_server.play.replay import Replay, own_seats


def is_replay(name: str) -> bool:
    """Tell a replay from a bot by its suffix, or else by the key with which it begins."""
    path = Path(name)
    if not path.is_file():
        return path.suffix == ".replay" and not path.is_dir()
    with path.open("rb") as file:
        return path.suffix == ".replay" or b"\xa6format\xb1simplerace-replay" in file.read(32)


def read(name: str) -> Replay:
    recorded, _ = read_confirmed(Path(name), [], lambda trials, _: trials)
    return recorded


def report(result: Result, replay: Replay, side: str | None, as_json: bool, as_csv: bool) -> None:
    name, outcome = result.bots[0].name, result.outcomes[0]
    seats = own_seats(replay, side, bot=name)
    side = replay.trials[0].seats[seats[0]].name
    by_trial = recorded_scores(replay, seats)
    before = [by_trial[each.trial] for each in outcome.trials]
    if as_json:
        rivals = [each.opponent_score for each in before if each.opponent_score is not None]
        recorded = {
            "side": side,
            "mean": fmean(each.score for each in before),
            "opponent_mean": fmean(rivals) if rivals else None,
        }
        print(json.dumps(to_wire(outcome.done) | {"recorded": recorded}))
    elif as_csv:
        headings = [each.name for each in fields(TrialResult)]
        headings += [f"recorded_{field}" for field in RecordedScores._fields]
        pairs = zip(outcome.trials, before, strict=True)
        print_csv(headings, ([*astuple(now), *then] for now, then in pairs))
    else:
        _print(name, outcome, before)
    note(f"{name} played in place of the recorded side {side}.")
    has_recorded_opponent = any(
        number != own and not seat.house
        for trial, own in zip(replay.trials, seats, strict=True)
        for number, seat in enumerate(trial.seats)
    )
    if has_recorded_opponent:
        note("The opponent repeats its recorded actions, so it no longer reacts to your bot.")


def _print(name: str, outcome: BotResult, before: list[RecordedScores]) -> None:
    trials = outcome.trials
    headings = [name, "Recorded"]
    columns: list[list[float | None]] = [
        [each.score for each in trials],
        [each.score for each in before],
    ]
    if outcome.done.opponent_mean is not None:
        headings += ["Opponent", "Recorded"]
        columns.append([each.opponent_score for each in trials])
        columns.append([each.opponent_score for each in before])
    rows: list[list[object]] = []
    if len(trials) <= MOST_ROWS:
        for each, *scores in zip(trials, *columns, strict=True):
            cells = (None if score is None else f"{score:g}" for score in scores)
            rows.append([each.trial, *cells, each.late_steps])
    if len(trials) > 1:
        means = (mean_of([each for each in column if each is not None]) for column in columns)
        rows.append([f"Mean of {len(trials)}", *means, outcome.done.late_steps])
    print_table(["Trial", *headings, "Late steps"], rows)
    say("")
    if faults := {each.opponent_verdict for each in trials} - {"ok", None}:
        say(f"The opponent failed in the recording ({faults.pop()}), and loses those trials again")
    print_seed(outcome.done)
