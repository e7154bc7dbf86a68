"""The two commands: parse, wire together, print."""

import atexit
import gc

# Importing and compiling make many objects and little garbage, so collecting often is slow there.
gc.set_threshold(50_000)
atexit.register(gc.freeze)  # nor is it worth doing on the way out
