"""The learners of circuit."""

from simplerace_bots.circuit import differential, throttle

METHODS = {
    "differential": differential.METHOD,
    "q-iterative": throttle.ITERATIVE,
    "q-traditional": throttle.TRADITIONAL,
}
