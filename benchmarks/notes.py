"""What a drawing at every step costs `simplerace score`, where nobody will look at it."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from harness import SCRIPTS

ROOT = Path(__file__).parent.parent
DRAWING = "draw(Circle(s.waypoint_x, s.waypoint_y, 5))"
LINES = {"plain": "", "drawing": DRAWING, "guarded": f"if is_watched(): {DRAWING}"}


def seconds_to_score(bot: Path) -> float:
    command = [str(SCRIPTS / "simplerace"), "score", str(bot), "--seed", "1"]
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def examples(page: str) -> list[str]:
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def tutorials_bot() -> str:
    """Its last bot, without its own drawing. Each step's block replaces what came before."""
    lines = "\n".join(examples("docs/tutorial.md")).splitlines()
    kept = (line for line in lines if not re.match(r"\s*(draw|run)\(|if __name__", line))
    return "\n".join([*kept, "run(act)"])


def measure(source: str, folder: Path, turns: int) -> None:
    before, _, after = source.rpartition("return ")
    indent = before.rpartition("\n")[2]
    bots = {name: folder / f"{name}.py" for name in LINES}
    for name, line in LINES.items():
        changed = f"{before}{line}\n{indent}return {after}"
        bots[name].write_text(f"from simplerace import Circle, draw, is_watched\n{changed}")
    seconds_to_score(bots["plain"])  # which may compile the rules
    timed = [{name: seconds_to_score(bot) for name, bot in bots.items()} for _ in range(turns)]
    for name in bots:
        ratios = [turn[name] / turn["plain"] for turn in timed]
        print(
            f"{name:8} {median(turn[name] for turn in timed):.2f} s, {median(ratios):.2f} times "
            f"the plain bot's (from {min(ratios):.2f} to {max(ratios):.2f})"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for title, bot in ("README", examples("README.md")[0]), ("tutorial", tutorials_bot()):
            print(f"The {title}'s bot")
            measure(bot, Path(name), turns=int(sys.argv[1]) if sys.argv[1:] else 7)
