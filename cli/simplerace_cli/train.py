"""`simplerace train`."""

from pathlib import Path
from statistics import fmean
from typing import Annotated

from typer import Argument, Exit, Option

from simplerace_cli import training
from simplerace_cli.terminal import err, game_flag, note, progress_bar, say
from simplerace_cli.training import SMOOTHING


def train(
    method: Annotated[
        str,
        Argument(
            metavar="METHOD",
            help="The learning method, such as mlp, td or neat. Give an unknown name to see them "
            "all.",
        ),
    ],
    out: Annotated[
        Path,
        Option(
            metavar="FILE",
            help="The weights file to write. If it exists, training continues from it.",
        ),
    ],
    seed: Annotated[
        int,
        Option(
            min=0,
            metavar="N",
            help="The seed that decides all randomness. The same seed gives the same bot.",
        ),
    ] = 1,
    generations: Annotated[
        int | None,
        Option(
            min=1,
            max=100_000,
            metavar="N",
            help="How many generations to train in total, including those already in the "
            "file. Each method has its own default.",
        ),
    ] = None,
) -> None:
    """Train a bot with one of the built-in learning methods.

    You can stop with Ctrl-C, and run the same command later to continue.
    """
    learner = training.find_learner(method)
    generations = generations or learner.generations
    file = training.earlier_weights(out, method, seed)
    if not err.is_terminal:
        note("Compiling")
    try:
        with progress_bar() as bar:
            task = bar.add_task("Compiling", total=generations)
            for newest in training.train(method, seed, generations, file, out):
                file, status = newest, f"Generation {len(newest.curve)}: {newest.curve[-1]:5.2f}"
                bar.update(task, completed=len(file.curve), description=status)
                if not err.is_terminal and len(file.curve) % SMOOTHING == 0:
                    note(status)
    except KeyboardInterrupt:
        note("Stopped. Run the same command to go on." if file else "Stopped, with nothing saved.")
        raise Exit(130) from None
    finally:
        if file:
            plot = training.plot(file, learner.measure, out.with_name(f"{out.name}.png"))
    assert file
    say(f"Wrote {out} and {plot}. The curve ends near {fmean(file.curve[-SMOOTHING:]):.4g}.")
    say(f"Measure it with: simplerace score {out}{game_flag(learner.policy.game.name)}")
