"""How the planner does on 100 generated maps, and on any .wrld files that are named."""

import gc
import sys
import time
from array import array
from collections.abc import Iterable
from pathlib import Path

import simplerace
from simplerace_bots.rover.planner import Planner, compile_search
from simplerace_games.rover import GAME, Sensors
from simplerace_games.rover.batch import RoverBatch
from simplerace_games.rover.rows import HOME


def report(name: str, text: str, numbers: Iterable[int]) -> None:
    rules, ends, errors, seconds = GAME.rules({"map": text}), list[Sensors](), [], []
    for number in numbers:
        trial, planner, playing = RoverBatch(rules, 2027, [number], [None]), Planner(), True
        planner.start(simplerace.Trial(number, 0, GAME.public_rules(rules)["rules"]))
        while playing:
            s, began = trial.seen, time.perf_counter()
            trial.actions[0][:] = array("d", planner.act(s))
            seconds.append(time.perf_counter() - began)
            if s.outcome:
                ends.append(s)
            if s.outcome and s.runs == 1:
                pairs = zip(
                    planner.estimator.handling(s), trial.world.vehicle_params.handling, strict=True
                )
                errors += [abs(found / true - 1) for found, true in pairs]
            playing = trial.step()
    print(
        f"{name}: home in {sum(s.outcome == HOME for s in ends)} of {len(ends)} runs, the first "
        f"ending at {ends[0].time:.0f} ms; worst estimate after one run {max(errors):.1%} off; "
        f"{1000 * sum(seconds) / len(seconds):.1f} ms a frame, at most {1000 * max(seconds):.0f}"
    )


if __name__ == "__main__":
    compile_search()
    gc.freeze()
    for file in map(Path, sys.argv[1:]):
        report(file.stem, file.read_text("utf-8"), [0])
    report("generated", "generated", range(100))
