"""The manual's search of 819 steps with `simulate` on arrays, beside as many single calls."""

import re
import time
from pathlib import Path
from typing import Any

from simplerace import Action, Sensors, evaluate, simulate

PAGES = Path(__file__).parent.parent / "docs"
TRIALS, SEARCHED = 20, 9 + 81 + 729

if __name__ == "__main__":
    text = "".join(page.read_text("utf-8") for page in PAGES.rglob("*.md"))
    (code,) = re.findall(r"^```python\n([^`]*def search\([^`]*)^run\(", text, re.M)
    names: dict[str, Any] = {}
    exec(code, names)
    began = time.process_time()
    done = evaluate(names["search"], trials=TRIALS, seed=2027)
    arrays = (time.process_time() - began) / done["trials"]  # in ms, as a trial has 1000 steps
    s, began = Sensors._make([1.0] * len(Sensors._fields)), time.process_time()
    for _ in range(20 * SEARCHED):
        simulate(s, Action(1, 1))
    single = 1000 * (time.process_time() - began) / 20
    print(f"{arrays:.2f} ms a step, {single / arrays:.0f} times as fast as single calls")
    print(f"CompetitionScore {done['mean']:.1f} ± {done['ci95']:.1f}")
