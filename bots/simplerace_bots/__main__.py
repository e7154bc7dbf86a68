"""`python -m simplerace_bots FILE` plays a weights file."""

import gc
import sys
from pathlib import Path

from simplerace import run
from simplerace_bots.method import find_method
from simplerace_bots.playing import WeightsBot
from simplerace_bots.weights import read_weights

gc.set_threshold(50_000)  # compiling makes many objects and little garbage
file = read_weights(Path(sys.argv[1]).read_bytes())
bot = WeightsBot(file).as_bot()
gc.freeze()  # or a full collection would walk all of numba, within a step
run(bot, name=file.method, game=find_method(file.method).policy.game.name)
