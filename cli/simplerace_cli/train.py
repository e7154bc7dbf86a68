"""`simplerace train`. numba is imported late."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from simplerace_bots.weights import MAX_BYTES, Weights, read_weights
from simplerace_cli.terminal import err, game_flag, note, progress_bar, say
from simplerace_protocol.errors import UserError
from simplerace_protocol.extras import require_extra
from simplerace_protocol.files import write_atomically

if TYPE_CHECKING:
    from simplerace_bots.method import Measure, Method

SMOOTHING = 10  # generations


def find_learner(method: str) -> "Method":
    require_extra("train", "no bot can be trained")
    from simplerace_bots.method import find_method

    return find_method(method)


def load_weights(path: Path) -> Weights:
    from simplerace_bots.method import check_fit

    try:
        with path.open("rb") as stream:
            file = read_weights(stream.read(MAX_BYTES))
        check_fit(file, None)
    except UserError as error:
        raise UserError(error.code, f"{path}: {error.cause}", error.remedy) from None
    return file


def earlier_weights(out: Path, method: str, seed: int) -> Weights | None:
    """Read the weights of an earlier run into the same file, from which training goes on."""
    if not out.parent.is_dir() or out.suffix.lower() in (".py", ".zip"):
        raise UserError(
            "bad_output_file",
            f"cannot write {out}",
            "name a file such as bot.json, in a folder that exists",
        )
    file = load_weights(out) if out.exists() else None
    if file and (file.method, file.seed) != (method, seed):
        raise UserError(
            "other_training",
            f"{out} holds {file.method} with seed {file.seed}",
            "give that method and seed to continue it, or name another file",
        )
    return file


def _train_and_save(
    method: str, seed: int, generations: int, earlier: Weights | None, out: Path
) -> Iterator[Weights]:
    """Train, and yield each generation once it is saved."""
    from simplerace_bots import method as learning

    for newest in learning.train(method, find_learner(method), seed, generations, earlier):
        write_atomically(out, newest.model_dump_json().encode())
        yield newest


def plot(file: Weights, measure: "Measure", path: Path) -> Path:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(title=file.command, xlabel="Generation", ylabel=measure.label)
    numbers = range(1, len(file.curve) + 1)
    smooth = [fmean(file.curve[max(0, end - SMOOTHING) : end]) for end in numbers]
    axes.plot(numbers, file.curve, ".", alpha=0.4, label="on a few unseen trials")
    axes.plot(numbers, smooth, color="C0", label=f"mean of the last {SMOOTHING}")
    axes.axhline(measure.mark, color="grey", linestyle="--", label=measure.mark_label)
    axes.legend(loc="lower right")
    figure.savefig(path)
    return path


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
    learner = find_learner(method)
    generations = generations or learner.generations
    file = earlier_weights(out, method, seed)
    if not err.is_terminal:
        note("Compiling")
    try:
        with progress_bar() as bar:
            task = bar.add_task("Compiling", total=generations)
            for newest in _train_and_save(method, seed, generations, file, out):
                file, status = newest, f"Generation {len(newest.curve)}: {newest.curve[-1]:5.2f}"
                bar.update(task, completed=len(file.curve), description=status)
                if not err.is_terminal and len(file.curve) % SMOOTHING == 0:
                    note(status)
    except KeyboardInterrupt:
        note("Stopped. Run the same command to go on." if file else "Stopped, with nothing saved.")
        raise Exit(130) from None
    finally:
        if file:
            picture = plot(file, learner.measure, out.with_name(f"{out.name}.png"))
    assert file
    say(f"Wrote {out} and {picture}. The curve ends near {fmean(file.curve[-SMOOTHING:]):.4g}.")
    say(f"Measure it with: simplerace score {out}{game_flag(learner.policy.game.name)}")
