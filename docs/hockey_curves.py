"""Trains hockey's learners into a folder, going on from what it holds, and draws their curves."""

import subprocess
import sys
from pathlib import Path

from matplotlib.figure import Figure

from simplerace_bots.hockey.paper import MUTANTS
from simplerace_bots.weights import read_weights

PAPER = {  # thousands of mutants, and net goals in 100
    "linear": [(110, 15), (450, 50)],
    "feed-forward": [(110, 15), (180, 80)],
    "elman": [(100, 20), (180, 60)],
}

figure = Figure(figsize=(10, 3.4), layout="constrained")
for axes, (method, published) in zip(
    figure.subplots(1, 3, sharey=True), PAPER.items(), strict=True
):
    for seed in (1, 2, 3):
        out = Path(sys.argv[1], f"{method}-{seed}.json")
        subprocess.run(
            ["simplerace", "train", method, "--seed", str(seed), "--out", out], check=True
        )
        curve = read_weights(out.read_bytes()).curve
        thousands = [MUTANTS * (number + 1) / 1000 for number in range(len(curve))]
        axes.plot(thousands, [100 * score for score in curve], linewidth=1, label=f"seed {seed}")
    axes.plot(*zip(*published, strict=True), "kx", markersize=8, label="1998")
    axes.set(title=method, xlabel="Thousands of mutants", ylim=(-5, 100))
figure.axes[0].set_ylabel("Net goals in 100 solo games")
figure.axes[0].legend(loc="upper left")
figure.savefig(Path(__file__).parent / "images/hockey-curves.png")
