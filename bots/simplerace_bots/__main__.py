"""`python -m simplerace_bots FILE` plays a weights file."""

import sys
from pathlib import Path

import numpy

from simplerace import Action, Rules, Sensors, Trial, run
from simplerace_bots.methods import METHODS
from simplerace_bots.policy import Array, drive
from simplerace_bots.weights import read_weights


def main(path: Path) -> None:
    file = read_weights(path.read_bytes())
    policy, weights = METHODS[file.method].policy, numpy.array([file.weights])
    kernel = drive(policy)

    class Driver:
        def start(self, trial: Trial) -> None:
            self.rules = tuple(Rules(**trial.rules))
            self.memory: Array | None = None

        def act(self, s: Sensors) -> Array:
            sensors = numpy.stack(s, axis=1)
            if self.memory is None:
                self.memory = numpy.zeros((len(sensors), policy.memory))
            actions = numpy.empty((len(sensors), len(Action._fields)))
            kernel(self.rules, sensors.ravel(), actions.ravel(), weights, self.memory)
            return actions.T

    warm = Driver()  # compile before the clock starts
    warm.start(Trial(0, 0, {}))
    warm.act(Sensors._make(numpy.ones((len(Sensors._fields), 1))))
    run(Driver, arrays=True, name=file.method)


main(Path(sys.argv[1]))
