"""The manual's PPO example for three seeds, and its entry. It needs Stable-Baselines3."""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import SCRIPTS

PAGE = Path(__file__).parent.parent / "docs/learning.md"


def measure(seed: int, folder: Path) -> None:
    training, bot = re.findall(r"^```python\n(.*?)^```", PAGE.read_text("utf-8"), re.S | re.M)
    began = time.perf_counter()
    code = training.replace("seed=1,", f"seed={seed},")
    score = float(subprocess.check_output([sys.executable, "-c", code], cwd=folder))
    seconds = time.perf_counter() - began
    (folder / "bot.py").write_text(bot)

    def simplerace(*words: str) -> str:
        return subprocess.check_output([SCRIPTS / "simplerace", *words], cwd=folder, text=True)

    entry = json.loads(simplerace("score", ".", "--seed", "2027", "--json"))
    print(
        f"seed {seed}: {score:.2f} after {seconds:.0f} s; "
        f"the entry scores {entry['mean']:.2f} ± {entry['ci95']:.2f}\n"
        + simplerace("check", ".").splitlines()[-1],
        flush=True,
    )


if __name__ == "__main__":
    for each in map(int, sys.argv[1:] or ["1", "2", "3"]):
        with tempfile.TemporaryDirectory() as scratch:
            measure(each, Path(scratch))
