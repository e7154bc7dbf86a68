"""`simplerace train`, and reading the weights files that it writes."""

from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from simplerace_bots.weights import MAX_BYTES, Weights, read_weights
from simplerace_cli import extras
from simplerace_cli.terminal import err, game_flag, note, progress_bar, say
from simplerace_errors import UserError

if TYPE_CHECKING:
    from simplerace_bots.method import Measure

SMOOTHING = 10  # generations


def load_weights(path: Path, game: str | None = None) -> Weights:
    try:
        with path.open("rb") as stream:
            file = read_weights(stream.read(MAX_BYTES))
        if reason := extras.missing("fast"):
            raise UserError(reason)
        from simplerace_bots.methods import check_fit

        check_fit(file, game)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    return file


def train(
    method: Annotated[
        str,
        Argument(metavar="METHOD", help="Such as mlp, td or neat. Any other word lists them all."),
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The weights. If it exists, go on from it.")],
    seed: Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same bot.")] = 1,
    generations: Annotated[
        int | None,
        Option(min=1, max=100_000, metavar="N", help="In all; by default the method's own number."),
    ] = None,
) -> None:
    """Train a bot. Stop with Ctrl-C, and run the same command to go on."""
    if reason := extras.missing("train"):
        raise UserError(reason)
    from simplerace_bots import method as learning
    from simplerace_bots.methods import find_method

    learner = find_method(method)
    generations = generations or learner.generations
    if not out.parent.is_dir() or out.suffix.lower() in (".py", ".zip"):
        raise UserError(
            f"cannot write {out}; name a file such as bot.json, in a folder that exists"
        )
    file = load_weights(out) if out.exists() else None
    if file and (file.method, file.seed) != (method, seed):
        raise UserError(f"{out} holds {file.method} with seed {file.seed}; name another file")
    draft = out.with_name(f".{out.name}.new")
    if not err.is_terminal:
        note("Compiling")
    try:
        with progress_bar() as bar:
            task = bar.add_task("Compiling", total=generations)
            for newest in learning.train(method, learner, seed, generations, file):
                draft.write_text(newest.model_dump_json(), encoding="utf-8")
                draft.replace(out)
                file, status = newest, f"Generation {len(newest.curve)}: {newest.curve[-1]:5.2f}"
                bar.update(task, completed=len(file.curve), description=status)
                if not err.is_terminal and len(file.curve) % SMOOTHING == 0:
                    note(status)
    except KeyboardInterrupt:
        note("Stopped. Run the same command to go on." if file else "Stopped, with nothing saved.")
        raise Exit(130) from None
    finally:
        if file:
            plot = _plot(file, learner.measure, out.with_name(f"{out.name}.png"))
    assert file
    say(f"Wrote {out} and {plot}. The curve ends near {fmean(file.curve[-SMOOTHING:]):.4g}.")
    say(f"Measure it with: simplerace score {out}{game_flag(learner.policy.game.name)}")


def _plot(file: Weights, measure: "Measure", path: Path) -> Path:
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
