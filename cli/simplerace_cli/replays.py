"""`simplerace replay`."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Annotated

from typer import Argument

from simplerace_cli.terminal import print_table, progress_bar, say
from simplerace_server.replay import MAX_BYTES, Replay, recompute


def replay(file: Annotated[Path, Argument(help="A file from --replay.")]) -> None:
    """Recompute a replay from its seed and actions, and confirm its scores."""
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES >> 20} MB, which no replay is")
        _confirm(Replay.from_bytes(file.read_bytes()))
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


def _confirm(recorded: Replay) -> None:
    scores_of = defaultdict(list)
    with progress_bar() as bar:
        trials = bar.track(recompute(recorded), len(recorded.trials), description="Recomputing")
        for trial, scores in trials:
            for number, (seat, score) in enumerate(zip(trial.seats, scores, strict=True)):
                if score != seat.score:
                    raise ValueError(
                        f"in trial {trial.trial}, {seat.name} is recorded with {seat.score:g} but "
                        f"its actions score {score:g}; the file was changed or damaged"
                    )
                scores_of[seat.name, number].append(score)
    rows = [[*who, len(scores), f"{fmean(scores):.2f}"] for who, scores in scores_of.items()]
    print_table(["Bot", "Seat", "Trials", "Mean score"], rows)
    say(f"\nConfirmed: every score follows from seed {recorded.seed:#x} and the recorded actions.")
