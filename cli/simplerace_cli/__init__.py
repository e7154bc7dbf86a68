"""The two commands: parse, wire together, print."""

import atexit
import gc
import os

# Importing and compiling make many objects and little garbage, so collecting often is slow there.
gc.set_threshold(50_000)
atexit.register(gc.freeze)  # nor is it worth doing on the way out

# When numpy is imported, here or in a bot, its idle threads would spin on cores that the jobs need.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # they sleep after 2^20 cycles
