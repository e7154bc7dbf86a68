"""The results of a score or a race, for people and for programs."""

import json
from collections.abc import Sequence
from dataclasses import astuple, fields
from itertools import groupby

from simplerace_cli.terminal import print_csv, print_table, say, warn, with_interval
from simplerace_protocol.messages import Done, to_wire
from simplerace_protocol.records import TrialResult
from simplerace_server.play.match import Match
from simplerace_server.play.practice import VERSION, BotResult
from simplerace_server.play.scoring import estimate

MOST_ROWS = 20


def print_json(outcome: BotResult) -> None:
    print(json.dumps(to_wire(outcome.done)))


def print_trials(outcome: BotResult, match: Match) -> None:
    rows = ([*astuple(each), match.condition_of(each.trial)] for each in outcome.trials)
    print_csv([*(each.name for each in fields(TrialResult)), "condition"], rows)


def print_score(name: str, outcome: BotResult, match: Match) -> None:
    rows = []
    for condition, group in groupby(outcome.trials, lambda each: match.condition_of(each.trial)):
        results = list(group)
        rivals = [each.opponent_score for each in results if each.opponent_score is not None]
        own = mean_of([each.score for each in results])
        late = sum(each.late_steps for each in results)
        rows.append([condition, len(results), own, mean_of(rivals) if rivals else None, late])
    print_table(["Condition", "Trials", name, "Opponent", "Late steps"], rows)
    done = outcome.done
    say("")
    if done.competition_score is not None:
        caveat = "" if done.standard else ", not comparable: the rules or trials were changed"
        caveat += "" if match.game.higher_wins else "; lower wins"
        say(f"CompetitionScore {with_interval(done.mean, done.ci95)} (95% interval){caveat}")
    if (milliseconds := outcome.ms_a_step) is not None:
        say(f"Time a step {milliseconds:.4f} ms (a league's default cap is {match.game.cap_ms} ms)")
    print_seed(done)


def print_race(names: Sequence[str], outcome: BotResult) -> None:
    trials = outcome.trials
    own = [each.score for each in trials]
    rivals = [each.opponent_score for each in trials if each.opponent_score is not None]
    columns = [own, rivals] if rivals else [own]
    rows: list[list[object]] = []
    if len(trials) <= MOST_ROWS:
        for each, *scores in zip(trials, *columns, strict=True):
            rows.append([each.trial, *(f"{score:g}" for score in scores), each.late_steps])
    if len(trials) > 1:
        rows.append([f"Mean of {len(trials)}", *map(mean_of, columns), outcome.done.late_steps])
    print_table(["Trial", *names[: len(columns)], "Late steps"], rows)
    say("")
    if rivals and len(trials) > 1:
        lead = estimate([ours - theirs for ours, theirs in zip(own, rivals, strict=True)])
        unclear = ", which could be chance" if abs(lead.mean) <= (lead.ci95 or 0) else ""
        say(f"Difference {with_interval(lead.mean, lead.ci95)} (95% interval){unclear}")
    if faults := {each.opponent_verdict for each in trials} - {"ok", None}:
        say(f"The opponent failed ({faults.pop()}), and lost its unfinished trials")
    print_seed(outcome.done)


def print_many_bots(names: Sequence[str], outcomes: Sequence[BotResult]) -> None:
    rows = [
        [name, with_interval(each.done.mean, each.done.ci95), each.done.late_steps]
        for name, each in zip(names, outcomes, strict=True)
    ]
    print_table(["Bot", "Mean score", "Late steps"], rows)
    say("")
    print_seed(outcomes[0].done)


def warn_if_slow(outcome: BotResult, cap_ms: float, *, is_score: bool) -> None:
    """Warn of late steps, and of a score that is above the cap.

    A short race says more about the machine's load than about the bot's speed.
    """
    if late := outcome.done.late_steps:
        warn(f"{late:,} steps were late: the bot's answer did not come in time to drive them.")
    if is_score and (milliseconds := outcome.ms_a_step or 0) > cap_ms:
        warn(
            f"{milliseconds:.2f} ms a step is above a league's default cap of {cap_ms} ms, "
            "where the bot would be late and lose those steps. Few trials or a busy machine "
            "overstate it."
        )


def mean_of(scores: Sequence[float]) -> str:
    summary = estimate(scores)
    return with_interval(summary.mean, summary.ci95)


def print_seed(done: Done) -> None:
    if done.seed:
        say(f"Seed {done.seed}, rules version {done.rules_version}, simplerace {VERSION}")
