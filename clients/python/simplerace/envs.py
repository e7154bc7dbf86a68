"""Gymnasium and PettingZoo environments, on the server's own rules. They need the `train` extra."""

from importlib.util import find_spec

if not all(map(find_spec, ("gymnasium", "pettingzoo"))):
    raise ImportError(
        "the train extra is not installed: pip install numba matplotlib gymnasium pettingzoo"
    )

from simplerace_bots.learning.envs import RaceEnv, RaceParallelEnv, RaceVectorEnv

__all__ = ["RaceEnv", "RaceParallelEnv", "RaceVectorEnv"]
