"""`simplerace replay`."""

import tempfile
import webbrowser
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

from typer import Argument, Option

from simplerace_cli.outputs import check_output
from simplerace_cli.printed_notes import print_notes
from simplerace_cli.terminal import has_web, note, out, print_table, progress_bar, say
from simplerace_protocol.errors import UserError
from simplerace_server.play.replay import RecordedTrial, Replay, recompute

MOST_TRIALS_SHOWN = 20

Scores = dict[tuple[str, int], list[float]]  # by the bot's name and seat
Track = Callable[[Iterable[Any], int], Iterable[Any]]  # shows progress through so many items


def replay(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE",
            help="The replay. It comes from --replay, or from a league's report or export.",
        ),
    ],
    other: Annotated[
        Path | None,
        Argument(
            metavar="OTHER",
            help="Another bot's replay of the same trials. The two are then shown together.",
        ),
    ] = None,
    html: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Save the viewer as a single page in this file instead of opening it.",
        ),
    ] = None,
    trial: Annotated[
        list[int] | None,
        Option(metavar="N", help="Show only this trial. You can repeat this option."),
    ] = None,
    notes: Annotated[
        bool,
        Option(
            "--notes",
            help="Print the bots' notes, one a line, instead of the scores and the viewer.",
        ),
    ] = False,
    bot: Annotated[
        str | None,
        Option(
            "--bot",
            metavar="BOT",
            help="Give this bot the recorded sensors, while the recorded actions drive. This shows "
            "its notes, and the step at which it first decides otherwise.",
        ),
    ] = None,
    side: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Whose sensors the --bot gets. By default it is your team, or else the side with "
            "the bot's name, or else the first.",
        ),
    ] = None,
    debug: Annotated[
        bool,
        Option(
            "--debug",
            help="Give the --bot one trial at a time, show what it prints, and let it stop at "
            "breakpoints.",
        ),
    ] = False,
    view: Annotated[
        bool | None,
        Option(
            "--open/--no-open",
            help="Whether to open the viewer in a browser. By default it opens if you run this "
            "in a terminal.",
        ),
    ] = None,
) -> None:
    """Check a replay, and show it in a browser.

    The trials are played again from the seed and the recorded actions, which confirms their scores.
    """
    files = [file, other] if other else [file]
    if bot and other:
        raise UserError("conflicting_options", "--bot takes one replay", "leave out the second")
    if (side or debug) and not bot:
        raise UserError("missing_option", "--side and --debug are for a bot", "add --bot BOT")
    check_output(html, "page", [*files, bot])
    found = [_read(each, trial or [], quiet=notes) for each in files]
    failure = None
    if bot:
        from simplerace_cli import shadowing  # which loads all that starts a bot

        kept = found[0].trials if notes else found[0].trials[:MOST_TRIALS_SHOWN]
        noted = {each.trial for each in kept}
        shadowed = shadowing.shadow(found[0], bot, side, noted, debug=debug)
        shadowing.report(shadowed, found[0].game, note if notes else say)
        trials = [each.with_new_notes() for each in shadowed.trials]
        found, failure = [found[0].model_copy(update={"trials": trials})], shadowed.failure
    for each in found if notes else []:
        print_notes(each.trials, are_fresh=bool(bot))
    names = [each.name if other is None or file.name != other.name else str(each) for each in files]
    if found[0].trials and (not notes or html or view):
        show(" and ".join(names), found, names, html, view)
    if bot and failure:
        shadowing.explain_failure(failure, file, bot, side, debug=debug)
        raise failure


def _read(file: Path, trials: Sequence[int], *, quiet: bool) -> Replay:
    with progress_bar() as bar:
        shown, scores_of = read_confirmed(
            file, trials, lambda items, total: bar.track(items, total, description="Recomputing")
        )
    if quiet:
        return shown
    rows = [[*who, len(scores), f"{fmean(scores):.2f}"] for who, scores in scores_of.items()]
    print_table(["Bot", "Seat", "Trials", "Mean score"], rows)
    say(f"\nConfirmed: every score follows from seed {shown.seed:#x} and the recorded actions.")
    return shown


def show(
    title: str,
    runs: Sequence[Replay],
    names: Sequence[str],
    html: Path | None = None,
    view: bool | None = None,
) -> None:
    """Show one replay, or two together. For two, the page is written even if it is not opened."""
    trials = common_trials(runs)
    opens = out.is_terminal and not html if view is None else view
    if not (html or opens or len(runs) > 1):
        return
    if not has_web("there is no viewer", required=bool(html or view)):
        return
    from simplerace_web.render import replay_file
    from simplerace_web.viewer_frames import animation_of

    animations = []
    for first, *second in trials[:MOST_TRIALS_SHOWN]:
        animations.append(animation_of(runs[0], first))
        if second:
            animations[-1] |= {"other": animation_of(runs[1], second[0]), "labels": list(names)}
    path = html or Path(tempfile.mkdtemp(prefix="simplerace-"), "replay.html")
    path.write_text(replay_file(title, animations), encoding="utf-8")
    more = f", with the first {len(animations)} trials; --trial N picks another"
    say(f"The viewer is in {path}{more if len(trials) > len(animations) else ''}")
    if opens:
        webbrowser.open(path.resolve().as_uri())


def read_confirmed(file: Path, trials: Sequence[int], track: Track) -> tuple[Replay, Scores]:
    """The replay, with only these trials if any are given, and the scores of all its trials."""
    try:
        recorded = Replay.from_file(file)
        wanted = [each for each in recorded.trials if not trials or each.trial in trials]
        if missing := set(trials) - {each.trial for each in wanted}:
            raise UserError(
                "no_such_trial",
                f"it has no trial {min(missing)}",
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
