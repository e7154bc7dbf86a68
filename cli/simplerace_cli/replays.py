"""`simplerace replay`."""

import tempfile
import webbrowser
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated

from typer import Argument, Option

from simplerace_cli.replay_files import common_trials, read_confirmed
from simplerace_cli.terminal import has_web, out, print_table, progress_bar, say
from simplerace_server.play.replay import Replay

MOST_TRIALS_SHOWN = 20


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
    trial: Annotated[int | None, Option(metavar="N", help="Show only this trial.")] = None,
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
    found = [_read(each, trial) for each in files]
    names = [each.name if other is None or file.name != other.name else str(each) for each in files]
    show(" and ".join(names), found, names, html, view)


def _read(file: Path, trial: int | None) -> Replay:
    with progress_bar() as bar:
        shown, scores_of = read_confirmed(
            file, trial, lambda trials, total: bar.track(trials, total, description="Recomputing")
        )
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
