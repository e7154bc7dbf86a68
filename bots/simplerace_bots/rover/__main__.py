"""`python -m simplerace_bots.rover` plays the planner."""

import gc

from simplerace import run
from simplerace_bots.rover.planner import Planner, compile_search

compile_search()  # before the clock starts
gc.freeze()  # or a full collection would walk all of numba, within a step
run(Planner, name="planner", game="rover")
