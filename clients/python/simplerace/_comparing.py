"""Which of two bots is better, for `simplerace.compare` and its command."""

import secrets
from typing import Any

from simplerace._learning import evaluate
from simplerace._scoring import Evaluation
from simplerace_games import find_game
from simplerace_protocol.errors import UserError
from simplerace_protocol.messages import MAX_TRIALS
from simplerace_server.play.comparison import Comparison, Paired, compare_trials
from simplerace_server.play.scoring import with_interval

TRIALS_LISTED = 6


class ComparisonResult(dict[str, Any]):
    """The keys of `compare --json`, with `rows` for the trials."""

    def __init__(self, found: Comparison, a: Evaluation, b: Evaluation) -> None:
        names = [a.name, b.name] if a.name != b.name else ["A", "B"]
        super().__init__(
            bots=names,
            difference=found.difference.mean,
            ci95=found.difference.ci95,
            verdict=found.verdict,
            summary=_summary(found, names),
            trials=len(found.trials),
            seed=a.options["seed"],
            conditions={
                name: {"difference": each.mean, "ci95": each.ci95}
                for name, each in found.conditions.items()
            },
            most_different=[_row(each) for each in found.most_different(TRIALS_LISTED)],
            a=a,
            b=b,
        )
        self.rows = [_row(each) for each in found.trials]

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self["summary"])


def compare(a: Any, b: Any, options: dict[str, Any]) -> ComparisonResult:
    played = [each for each in (a, b) if isinstance(each, Evaluation)]
    if "replay" in options and options["replay"] not in (True, False, None):
        raise UserError(
            "bad_option",
            "two bots cannot save their replays in one file",
            'give replay=True, and then call result["a"].replay.save(path)',
        )
    if len(played) == 2 and options:
        raise UserError(
            "conflicting_options",
            "both bots have been played already",
            f"leave out {', '.join(options)}",
        )
    shared = played[0].options if played else {"seed": secrets.randbits(128)}
    options = shared | {key: value for key, value in options.items() if value is not None}
    a, b = (each if isinstance(each, Evaluation) else evaluate(each, **options) for each in (a, b))
    _require_same_trials(a, b)
    trials = [
        Paired(one["trial"], one["condition"] or "", one["score"], other["score"])
        for one, other in zip(a.rows, b.rows, strict=True)
    ]
    higher_wins = find_game(a.options["game"]).higher_wins
    return ComparisonResult(compare_trials(trials, higher_wins=higher_wins), a, b)


def _require_same_trials(a: Evaluation, b: Evaluation) -> None:
    ours, theirs = (each.options | {"opponent": each.opponent} for each in (a, b))
    if differing := [key for key in ours if ours[key] != theirs[key]]:
        raise UserError(
            "trials_differ",
            f"the two results differ in their {' and '.join(differing)}",
            "play both bots with the same game, seed, rules, trials and opponent",
        )


def _row(trial: Paired) -> dict[str, Any]:
    return trial._asdict() | {"difference": trial.difference}


def _summary(found: Comparison, names: list[str]) -> str:
    lead, width = abs(found.difference.mean), found.difference.ci95
    if found.verdict == "same":
        return "The two bots scored the same in every trial."
    if found.verdict != "unclear":
        better, worse = names if found.verdict == "a" else names[::-1]
        return f"{better} is better than {worse}, by {with_interval(lead, width)} a trial."
    if width is None:
        return "That is too few trials to tell which bot is better."
    text = f"These trials cannot tell which is better, as {lead:.2f} ± {width:.2f} could be chance."
    if (needed := found.trials_needed()) > MAX_TRIALS:
        return f"{text} Any real difference is probably under {lead + width:.2f}."
    return f"{text} If the difference is real, raising trials to {needed} should show it."
