"""`python -m simplerace_bots FILE` plays a weights file."""

import gc
import sys
from pathlib import Path
from typing import Any

import numpy

from simplerace import Trial, run
from simplerace_bots.methods import find_method
from simplerace_bots.policy import Array, drive, rule_values
from simplerace_bots.weights import read_weights


def main(path: Path) -> None:
    gc.set_threshold(50_000)  # compiling makes many objects and little garbage
    file = read_weights(path.read_bytes())
    policy, weights = find_method(file.method).policy, numpy.array([file.weights])
    game, kernel = policy.game, drive(policy)

    class Driver:
        def start(self, trial: Trial) -> None:
            self.rules = rule_values(game.rules(trial.rules))
            self.memory: Array | None = None

        def act(self, s: Any) -> Array:
            sensors = numpy.stack(s, axis=1)
            if self.memory is None:
                self.memory = numpy.zeros((len(sensors), policy.memory))
            actions = numpy.empty((len(sensors), len(game.actions)))
            kernel(self.rules, sensors.ravel(), actions.ravel(), weights, self.memory)
            return actions.T

    warm = Driver()  # compile before the clock starts
    warm.start(Trial(0, 0, {}))
    warm.act(numpy.ones((len(game.sensors), 1)))
    gc.freeze()  # or a full collection would walk all of numba, within a step
    run(Driver, arrays=True, name=file.method, game=game.name)


main(Path(sys.argv[1]))
