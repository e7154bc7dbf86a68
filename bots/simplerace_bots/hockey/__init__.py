"""The learners of hockey."""

from simplerace_bots.hockey import mirrored, paper

METHODS = paper.METHODS | mirrored.METHODS
