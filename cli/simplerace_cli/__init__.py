"""The two commands: parse, wire together, print."""

import atexit
import gc

# Importing and compiling make many objects and little garbage, so collecting often is slow there.
gc.set_threshold(50_000)
atexit.register(gc.freeze)  # nor is it worth doing on the way out


def collect_garbage_often() -> None:
    """For long work: rare collections make long pauses, and let memory grow between them."""
    gc.set_threshold(700)
