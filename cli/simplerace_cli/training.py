"""Training a bot into a weights file, and plotting its progress. numba is imported late."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from simplerace_bots.weights import MAX_BYTES, Weights, read_weights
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
        raise UserError("tbd", f"{path}: {error}") from None
    return file


def earlier_weights(out: Path, method: str, seed: int) -> Weights | None:
    """Those of an earlier run into the same file, from which training goes on."""
    if not out.parent.is_dir() or out.suffix.lower() in (".py", ".zip"):
        raise UserError(
            "tbd", f"cannot write {out}", "name a file such as bot.json, in a folder that exists"
        )
    file = load_weights(out) if out.exists() else None
    if file and (file.method, file.seed) != (method, seed):
        raise UserError(
            "tbd",
            f"{out} holds {file.method} with seed {file.seed}",
            "give that method and seed to continue it, or name another file",
        )
    return file


def train(
    method: str, seed: int, generations: int, earlier: Weights | None, out: Path
) -> Iterator[Weights]:
    """Yields each generation once it is saved."""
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
